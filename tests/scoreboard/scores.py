"""Compares what `explain` has predicted for a workload with what its fixes have gained."""

import math
from dataclasses import dataclass

from scoreboard.workloads import FINDINGS

#: Of the bare step. A fix must gain this, and more than two bare runs differ, to have made it faster.
LEAST_GAIN = 0.01


def is_advised(fix, finding):
    kind, words = FINDINGS[fix]
    return finding["kind"] == kind and words in f"{finding['advice']} {finding['code']}"


@dataclass
class Score:
    name: str
    #: The JSON of `explain`.
    found: dict
    #: Steps in nanoseconds: of each bare run, and by fix.
    bare: list
    fixed: dict

    @property
    def bare_ns(self):
        return sum(self.bare) / len(self.bare)

    def gain(self, fix):
        return self.bare_ns - self.fixed[fix]

    @property
    def noise_ns(self):
        return max(max(self.bare) - min(self.bare), LEAST_GAIN * self.bare_ns)

    def rank_of(self, fix):
        """Among the findings, from 1. None if it is not among them."""
        return next((rank for rank, each in enumerate(self.found["findings"], 1) if is_advised(fix, each)), None)

    @property
    def best(self):
        """Fixes whose gains differ by less than two bare runs do are equally good."""
        most = max(map(self.gain, self.fixed), default=0)
        equal = (fix for fix in self.fixed if self.gain(fix) >= most - self.noise_ns)
        return min(equal, key=lambda fix: self.rank_of(fix) or math.inf, default=None)

    @property
    def rank(self):
        return self.rank_of(self.best) if self.best else None

    @property
    def predicted_ns(self):
        return self.found["findings"][self.rank - 1]["saves_ns"] if self.rank else 0

    @property
    def ratio(self):
        return self.predicted_ns / max(self.gain(self.best), 1)

    @property
    def first_finding(self):
        """What following it does: "faster", "no faster", "not tried", or "none" if there is no finding."""
        if not self.found["findings"]:
            return "none"
        gains = [self.gain(fix) for fix in self.fixed if is_advised(fix, self.found["findings"][0])]
        return "not tried" if not gains else "faster" if max(gains) > self.noise_ns else "no faster"

    @property
    def replay_error(self):
        return abs(self.found["replay"]["replayed_ns"] / self.found["step"]["wall_ns"] - 1)

    def row(self):
        first = self.found["findings"][0]["kind"] + ": " if self.found["findings"] else ""
        best = (
            [self.best, self.rank or "missed", f"{self.predicted_ns / 1e6:.3g}", f"{self.gain(self.best) / 1e6:.3g}"]
            if self.best
            else [""] * 4
        )
        return [self.name, f"{self.bare_ns / 1e6:.3g}", *best, first + self.first_finding]


def report(scores):
    """A Markdown table, and the totals."""
    heading = ["workload", "bare, ms", "best fix", "its rank", "predicted gain", "measured gain", "first finding"]
    rows = [heading, ["---"] * len(heading), *(score.row() for score in scores)]
    faulty = [score for score in scores if score.best]

    def count(among, holds):
        return f"{sum(map(holds, among))} of {len(among)}"

    advised = [score for score in scores if score.first_finding != "none"]
    return "\n".join(
        [
            *("| " + " | ".join(map(str, row)) + " |" for row in rows),
            "",
            f"The best fix is first: {count(faulty, lambda score: score.rank == 1)}",
            f"It is among the first three: {count(faulty, lambda score: score.rank in (1, 2, 3))}",
            f"Its gain is predicted within 25%: {count(faulty, lambda score: abs(score.ratio - 1) <= 0.25)}",
            f"It is predicted at twice or more: {count(faulty, lambda score: score.ratio >= 2)}",
            f"The first finding makes the step faster: {count(advised, lambda score: score.first_finding == 'faster')}",
            f"The replay is within 3% of the step: {count(scores, lambda score: score.replay_error <= 0.03)}",
        ]
    )
