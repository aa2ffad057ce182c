"""Which of a Triton kernel's parameters it writes through.

Templates and users' kernels have no naming convention for outputs, so each pointer is followed from its parameter
to the stores: through variables, block pointers, tensor descriptors and helper functions.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping

#: The parameters that a value may point into.
Pointees = frozenset[str]

_NONE: Pointees = frozenset()


def parameters_of(function: ast.FunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def stored_parameters(kernel: ast.FunctionDef, helpers: Mapping[str, ast.FunctionDef]) -> Pointees:
    """Integers that are part of a stored address, such as strides, are among them."""
    return _Walk(kernel, helpers, {kernel.name: None}).stored


class _Walk:
    def __init__(
        self, function: ast.FunctionDef, helpers: Mapping[str, ast.FunctionDef], walked: dict[str, _Walk | None]
    ) -> None:
        self._helpers = helpers
        self._walked = walked
        self._variables = {parameter.arg: frozenset({parameter.arg}) for parameter in parameters_of(function)}
        self.stored = self.returned = _NONE
        self._block(function.body)

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, value)
            case ast.AugAssign(target=ast.Name(id=name), value=value):
                self._variables[name] = self._variables.get(name, _NONE) | self._pointees(value)
            case ast.Return(value=ast.expr() as value):
                self.returned |= self._pointees(value)
            case ast.Expr(value=value):
                self._pointees(value)
            case ast.If(body=body, orelse=otherwise):
                self._either(body, otherwise)
            case ast.For(body=body) | ast.While(body=body):
                # A second trip sees what the first one assigned.
                self._either(body, [])
                self._either(body, [])
            case ast.With(body=body):
                self._block(body)

    def _either(self, first: list[ast.stmt], second: list[ast.stmt]) -> None:
        before = dict(self._variables)
        self._block(first)
        after_first, self._variables = self._variables, before
        self._block(second)
        for name, pointees in after_first.items():
            self._variables[name] = self._variables.get(name, _NONE) | pointees

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        pairs = [(target, value)]
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs = list(zip(target.elts, value.elts, strict=False))
        for names, pointees in [(names, self._pointees(part)) for names, part in pairs]:
            self._variables.update({node.id: pointees for node in ast.walk(names) if isinstance(node, ast.Name)})

    def _pointees(self, node: ast.AST) -> Pointees:
        match node:
            case ast.Name(id=name):
                return self._variables.get(name, _NONE)
            case ast.Attribute(attr="dtype" | "type" | "shape"):
                return _NONE
            case ast.Call(func=ast.Name(id=name)) if name in self._helpers:
                return self._helper_call(self._helpers[name], node)
            case ast.Call():
                return self._builtin_call(node)
        return _NONE.union(*map(self._pointees, ast.iter_child_nodes(node)))

    def _builtin_call(self, call: ast.Call) -> Pointees:
        name = ast.unparse(call.func).rpartition(".")[2]
        operands: list[ast.expr] = [*call.args, *(keyword.value for keyword in call.keywords)]
        # A descriptor's methods act on the descriptor, and functions on their first argument.
        if isinstance(call.func, ast.Attribute) and self._pointees(call.func.value):
            operands.insert(0, call.func.value)
        elif named := [
            keyword.value for keyword in call.keywords if keyword.arg in ("pointer", "desc", "desc_pointer")
        ]:
            operands = named + operands
        pointees = list(map(self._pointees, operands)) or [_NONE]
        if "store" in name or name.startswith("atomic_") or name == "scatter":
            self.stored |= pointees[0]
            return _NONE
        return _NONE if "load" in name or name == "gather" else _NONE.union(*pointees)

    def _helper_call(self, helper: ast.FunctionDef, call: ast.Call) -> Pointees:
        names = [parameter.arg for parameter in parameters_of(helper)]
        passed = dict(zip(names, map(self._pointees, call.args), strict=False))
        passed |= {keyword.arg or "": self._pointees(keyword.value) for keyword in call.keywords}
        if helper.name not in self._walked:
            self._walked[helper.name] = None
            self._walked[helper.name] = _Walk(helper, self._helpers, self._walked)
        # There is no result yet for a function that calls itself.
        if not (walk := self._walked[helper.name]):
            return _NONE
        self.stored = self.stored.union(*(passed.get(name, _NONE) for name in walk.stored))
        return _NONE.union(*(passed.get(name, _NONE) for name in walk.returned))
