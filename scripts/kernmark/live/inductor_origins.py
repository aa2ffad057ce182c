"""Adds module paths and source lines to a wrapper's sites.

Only Inductor's scheduler knows them, and it runs on a cache miss only, so they are saved beside the wrapper.
The model may have been renamed or moved since, and still hit the cache. So what is saved is translated
through Dynamo's graph, which is traced afresh in every process.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.live.fx_origins import Origin, origin_of, scope_of
from kernmark.live.output import harmless, say_once
from kernmark.maps import Program, Site, write_whole

#: The buffers that a scheduler node writes, and the origins of what it computes.
Scheduled = tuple[set[str], list[Origin]]


@dataclass
class _Traced:
    name: str
    origins: dict[str, Origin]  # by the name of Dynamo's node


# A backward graph is compiled later, but under its forward graph's compile id.
_traced_by_compile_id: dict[str, _Traced] = {}


def _lowering() -> Any:
    from torch._inductor.virtualized import V

    graph = V.graph
    while getattr(graph, "parent", None) is not None:
        graph = graph.parent
    return graph


def _computing_nodes(operation: Any, calls_to_come: set[Any]) -> list[Any]:
    """Inductor's origins also hold views, constants that all layers share, and the call that will read the result."""
    if call := _library_call(operation):
        return [call]
    nodes = [node for node in operation.get_origins() if node.op == "call_function"]
    computing = (node for node in nodes if node.all_input_nodes and not getattr(node.target, "is_view", False))
    return [node for node in computing if node not in calls_to_come] or nodes


def _library_call(operation: Any) -> Any:
    return (getattr(operation, "fx_node", None) or operation.get_origin_node()) if operation.is_extern() else None


def note_schedule(scheduler: Any) -> None:
    schedule = vars(_lowering()).setdefault("_kernmark_schedule", [])
    steps = [[part for part in fused.get_nodes() if part.node is not None] for fused in scheduler.nodes]
    calls_to_come = {_library_call(part.node) for parts in steps for part in parts}
    for parts in steps:
        outputs = [output for part in parts for output in part.get_outputs()]
        names = {name for output in outputs for name in (output.get_name(), *output.get_mutations())}
        names |= {scheduler.mutation_real_name.get(name, name) for name in names}
        nodes = {node for part in parts for node in _computing_nodes(part.node, calls_to_come)}
        calls_to_come -= {_library_call(part.node) for part in parts}
        origins = (origin_of(node) for node in sorted(nodes, key=lambda node: node._sort_key))
        schedule.append((names, [origin for origin in origins if origin]))


def _traced() -> _Traced | None:
    from torch._dynamo.symbolic_convert import tls
    from torch._guards import CompileContext

    compile_id = CompileContext.current_compile_id()
    tracer = getattr(tls, "current_tx", None)
    if str(compile_id) not in _traced_by_compile_id and compile_id and tracer:
        code = tracer.output.root_tx.f_code
        nodes = [node for node in tracer.output.graph.nodes if node.op != "placeholder"]
        roots = (stack for node in nodes for stack in node.meta.get("nn_module_stack", {}).values())
        # A built-in module is compiled through a wrapper function of Dynamo's own.
        root = next((kind.__name__ for path, kind in roots if path == "L['fn']"), None)
        name = root or re.sub(
            r"^.*<locals>\.|\.forward$|^torch_dynamo_resume_in_|_at_\d+$",
            "",
            getattr(code, "co_qualname", code.co_name),
        )
        number = f"{compile_id.frame_id}.{compile_id.frame_compile_id}".removesuffix(".0")
        origins = {node.name: origin for node in nodes if (origin := origin_of(node))}
        _traced_by_compile_id[str(compile_id)] = _Traced(name if number == "0" else f"{name} #{number}", origins)
    return _traced_by_compile_id.get(str(compile_id))


def _origins_by_site(sites: list[Site], schedule: list[Scheduled]) -> list[list[Origin]]:
    """A buffer that is updated in place has several writers; they come in the same order in both."""
    writers: dict[str, list[int]] = {}
    for position, (names, _) in enumerate(schedule):
        for name in names:
            writers.setdefault(name, []).append(position)
    writes: dict[str, list[Site]] = {}
    for site in sites:
        for name in site.buffers:
            writes.setdefault(name, []).append(site)

    def positions(site: Site, name: str) -> list[int]:
        found = writers.get(name, [])
        return [found[writes[name].index(site)]] if len(found) == len(writes[name]) else found

    by_site = [sorted({position for name in site.buffers for position in positions(site, name)}) for site in sites]
    return [[origin for position in found for origin in schedule[position][1]] for found in by_site]


def _translated(saved: dict[str, Any], now: dict[str, Origin]) -> list[list[Origin]]:
    """An origin that cannot be translated for certain is taken for the compiled function's own."""
    tables: list[dict[str, str]] = []
    for part in range(len(Origin._fields)):
        found: dict[str, set[str]] = {}
        for name, old in saved["traced"].items():
            if name in now:
                found.setdefault(old[part], set()).add(now[name][part])
        table = {origin[part]: origin[part] for origin in now.values()}
        tables.append(table | {old: new.pop() if len(new) == 1 else "" for old, new in found.items()})
    modules, sources = tables
    return [
        [Origin(modules.get(module, ""), sources.get(source, "")) for module, source in site] for site in saved["sites"]
    ]


def _origins(program: Program, wrapper: Wrapper, path: Path, traced: dict[str, Origin]) -> list[list[Origin]]:
    saved_file = path.with_suffix(".kernmark-origins")
    if schedule := getattr(_lowering(), "_kernmark_schedule", None):
        origins = _origins_by_site(program.sites, schedule)
        write_whole(saved_file, json.dumps({"format": 1, "traced": traced, "sites": origins}))
        return origins
    with harmless(f"a {saved_file.suffix} file in Inductor's cache is damaged, and is not used"):
        saved = json.loads(saved_file.read_text()) if saved_file.exists() else {}
        if saved.get("format") == 1 and len(saved["sites"]) == len(program.sites):
            return _translated(saved, traced)
    if program.phase == "backward":
        say_once(
            "Inductor's cache lacks what kernmark saves in it, so backward graphs have no module paths. "
            "Run once with an empty TORCHINDUCTOR_CACHE_DIR to get them"
        )
        return [[] for _ in program.sites]
    # A forward wrapper's comments name Dynamo's nodes.
    return [[traced[name] for name in names if name in traced] for names in wrapper.source_nodes]


def add_origins(program: Program, wrapper: Wrapper, path: Path) -> None:
    traced = _traced()
    for site, origins in zip(
        program.sites, _origins(program, wrapper, path, traced.origins if traced else {}), strict=True
    ):
        site.scope = scope_of(origin.module for origin in origins)
        site.source = next((origin.source for origin in reversed(origins) if origin.source), None)
    if traced:
        program.name = traced.name
