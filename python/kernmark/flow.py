"""Turns branches and loops over sites into a program's `first` and `next` keys."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kernmark.maps import END, Program, Site


@dataclass(frozen=True)
class Span:
    """A stretch of a program: the sites that can come first and last in it, and whether none may run."""

    first: frozenset[int] = frozenset()
    last: frozenset[int] = frozenset()
    may_be_empty: bool = True


class FlowBuilder:
    def __init__(self) -> None:
        self._sites: list[Site] = []
        self._next: list[set[int]] = []

    def __len__(self) -> int:
        return len(self._sites)

    def sites_from(self, first: int) -> list[Site]:
        return self._sites[first:]

    def site(self, site: Site) -> Span:
        index = frozenset({len(self._sites)})
        self._sites.append(site)
        self._next.append(set())
        return Span(index, index, may_be_empty=False)

    def link(self, sources: Iterable[int], targets: Iterable[int]) -> None:
        for source in sources:
            self._next[source].update(targets)

    def sequence(self, spans: Iterable[Span]) -> Span:
        whole = Span()
        for span in spans:
            self.link(whole.last, span.first)
            whole = Span(
                whole.first | span.first if whole.may_be_empty else whole.first,
                whole.last | span.last if span.may_be_empty else span.last,
                whole.may_be_empty and span.may_be_empty,
            )
        return whole

    def choice(self, spans: Iterable[Span]) -> Span:
        branches = list(spans) or [Span()]
        return Span(
            frozenset().union(*(branch.first for branch in branches)),
            frozenset().union(*(branch.last for branch in branches)),
            any(branch.may_be_empty for branch in branches),
        )

    def optional(self, span: Span) -> Span:
        return Span(span.first, span.last, may_be_empty=True)

    def in_any_order(self, first: int) -> Span:
        """The sites from number `first` on, for control flow that is not worth following exactly."""
        sites = frozenset(range(first, len(self._sites)))
        return self.loop(Span(sites, sites))

    def graph(self, blocks: Mapping[str, Span], edges: list[tuple[str, str]], starts: list[str]) -> Span:
        """A state machine, which ends at any block with no edge out."""
        targets: dict[str, list[str]] = {block: [] for block in blocks}
        for source, target in edges:
            targets[source].append(target)

        def entered_by(names: list[str]) -> Span:
            first: set[int] = set()
            may_end, pending, seen = not names, list(names), set(names)
            while pending:
                block = pending.pop()
                first |= blocks[block].first
                if blocks[block].may_be_empty:
                    may_end = may_end or not targets[block]
                    pending += set(targets[block]) - seen
                    seen.update(targets[block])
            return Span(frozenset(first), may_be_empty=may_end)

        last: set[int] = set()
        for name, block in blocks.items():
            after = entered_by(targets[name])
            self.link(block.last, after.first)
            last |= block.last if after.may_be_empty else set()
        start = entered_by([name for name in starts if name in blocks])
        return Span(start.first, frozenset(last), start.may_be_empty)

    def loop(self, body: Span) -> Span:
        """The body, any number of times or never."""
        self.link(body.last, body.first)
        return self.optional(body)

    def program(self, name: str, phase: str | None, whole: Span) -> Program:
        for index, site in enumerate(self._sites):
            following: list[int | str] = [*sorted(self._next[index])]
            if index in whole.last or not following:
                following.append(END)
            usual = index + 1 if index + 1 < len(self._sites) else END
            site.next = None if following == [usual] else following
        first = sorted(whole.first)
        return Program(name, phase, self._sites, None if first == [0] else first)
