"""Adds module paths and source lines to a wrapper's sites, for one use of the wrapper.

Only Inductor's scheduler knows where a site came from, and it does not run on a cache hit. So its answer is saved
beside the wrapper, together with the origins of the graph that was compiled. The next use may be another layer or
another model, and its origins are found by position in the graph that is being compiled then.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from kernmark.emitters.inductor.cpp_wrapper import is_cpp_wrapper
from kernmark.live.output import say_once, warn_on_error
from kernmark.live.pytorch import inductor_costs, inductor_schedule
from kernmark.live.pytorch.fx_origins import Origin, is_inside, scope_of, shared_path
from kernmark.live.pytorch.fx_outline import Outline
from kernmark.live.pytorch.inductor_requests import Request
from kernmark.live.pytorch.inductor_schedule import Work
from kernmark.maps import Program, Site, write_whole

_FORMAT = 5


def is_of_model(wrapper: str) -> bool:
    """Inductor also loads small wrappers of its own, to time fusions."""
    return "AOT ID:" in wrapper or is_cpp_wrapper(wrapper)


def _file_for(wrapper: Path, graph: Outline) -> Path:
    return wrapper.with_suffix(f".{graph.signature}.kernmark-origins")


def _save(wrapper: Path, graph: Outline, sites: list[Work]) -> None:
    saved = {"format": _FORMAT, "graph": [op.origin for op in graph.ops], "sites": sites}
    with warn_on_error("module paths cannot be saved in Inductor's cache"):
        write_whole(_file_for(wrapper, graph), json.dumps(saved))


def load(wrapper: Path, graph: Outline) -> list[Work] | None:
    """In the names of `graph`. None if nothing usable was saved for a graph like it."""
    try:
        saved = json.loads(_file_for(wrapper, graph).read_text())
        if saved["format"] != _FORMAT:
            return None
        pairs = list(zip((Origin(*old) for old in saved["graph"]), graph.ops, strict=True))
        modules, sources = _tables([(old, [op.origin]) for old, op in pairs])

        def renamed(origins: list[Origin]) -> list[Origin]:
            return [
                Origin(new, _only(sources.get(source, set())))
                for module, source in origins
                for new in _find(modules, module)
            ]

        return [
            Work(renamed(origins), again, renamed(callers), cost and inductor_costs.Cost(*cost))
            for origins, again, callers, cost in saved["sites"]
        ]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _tables(pairs: list[tuple[Origin, list[Origin]]]) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """What each module and each source line on the left of the pairs corresponds to on the right."""
    modules: dict[str, set[str]] = {}
    sources: dict[str, set[str]] = {}
    for old, places in pairs:
        modules.setdefault(old.module, set()).update(place.module for place in places)
        sources.setdefault(old.source, set()).update(place.source for place in places)
    return modules, sources


def _find(modules: dict[str, set[str]], module: str) -> list[str]:
    """A module that has no op of its own in the graph is taken for the compiled function itself."""
    return sorted(modules.get(module, {""})) if module else [""]


def _only(values: set[str]) -> str:
    return next(iter(values)) if len(values) == 1 else ""


def _work(wrapper: Path, scheduled: Callable[[], list[Work]], request: Request, piece: Outline) -> list[Work] | None:
    if not request.inner:
        return load(wrapper, piece)
    sites: list[Work] | None
    if inductor_schedule.is_compiling():
        sites = scheduled()
        _save(wrapper, request.inner, sites)
    else:
        sites = load(wrapper, request.inner)
    # Next time, AOTAutograd's cache will load the wrapper without making the inner graph.
    if sites is not None:
        _save(wrapper, piece, sites)
    return sites


def work_of(
    program: Program, subgraph_results: dict[Site, list[str]], wrapper: Path, request: Request
) -> list[Work] | None:
    """Also for a program with no sites, since a wrapper with nothing saved would be compiled again in every run."""
    if not request.piece:
        return None
    sites = _work(
        wrapper, lambda: inductor_schedule.work_by_site(program.sites, subgraph_results), request, request.piece
    )
    if sites is not None and len(sites) == len(program.sites):
        return sites
    if program.sites:
        say_once(
            "some graphs from Inductor's cache have no module paths, and could not be compiled again to learn them"
        )
    return None


def add_origins(program: Program, sites: list[Work], piece: Outline, root: str) -> None:
    """The sites get what is true of every place where the piece may run."""
    modules, sources = _tables([(op.origin, op.places) for op in piece.ops])
    for site, work in zip(program.sites, sites, strict=True):
        caller = "" if piece.is_shared else shared_path(origin.module for origin in work.callers)
        found = (_find(modules, origin.module) for origin in work.origins)
        paths = (shared_path([path for path in each if is_inside(path, caller)] or each) for each in found)
        site.scope = scope_of(path[len(root) :].lstrip(".") if is_inside(path, root) else path for path in paths)
        lines = (_only(sources.get(origin.source, set())) for origin in reversed(work.origins) if origin.source)
        site.set_source(next(filter(None, lines), None))
        site.phase = "recompute" if work.is_recompute else None
        if work.cost:
            inductor_costs.add_to(site, work.cost)
