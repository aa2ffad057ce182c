"""Runs the real nsys, and reads its export without any of kernmark's code."""

import csv
import os
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from support.build import run

PUSH_POP_RANGE = 59
#: The NVTX categories of kernmark's ranges.
PROGRAM, PHASE, SCOPE, BUFFER = 1, 2, 3, 4


class Nsys:
    def __init__(self, path):
        self.path = Path(path)
        self.on_path = {"PATH": f"{self.path.parent}:{os.environ['PATH']}"}

    def profile(self, output, command, env=None, flags=(), trace="cuda,nvtx"):
        options = ["-t", trace, "-s", "none", "--cpuctxsw=none", "--export=sqlite", "-f", "true", "-o", output]
        result = run([self.path, "profile", *options, *flags, *command], env)
        return Trace(Path(f"{output}.sqlite"), result)

    def through_run(self, build, folder, command, env=None, options=()):
        """The same through `kernmark run`, with its own flags."""
        result = build.kernmark(
            "run",
            "-o",
            folder,
            "--nsys-args=--export=sqlite",
            *options,
            "--",
            *command,
            env={**self.on_path, **(env or {})},
        )
        return Trace(folder / "trace.sqlite", result)

    def stats(self, trace, report):
        text = run([self.path, "stats", "-q", "-r", report, "-f", "csv", trace.path]).stdout
        return list(csv.DictReader(line for line in text.splitlines() if "," in line))


@dataclass
class Range:
    start: int
    end: int
    thread: int
    category: int
    text: str
    payload: int | None


@dataclass
class Launch:
    kernel: str
    api: str
    #: By category, the texts of the ranges that enclose the API call, and of those inside it.
    enclosing: dict
    inside: dict


class Trace:
    def __init__(self, path, result=None):
        self.path = path
        self.result = result
        self.database = sqlite3.connect(path, check_same_thread=False)

    def rows(self, query):
        return self.database.execute(query).fetchall()

    def ranges(self):
        """kernmark's ranges, outermost first."""
        return [
            Range(*row)
            for row in self.rows(f"""
                SELECT r.start, r.end, r.globalTid, r.category, s.value, r.uint64Value
                FROM NVTX_EVENTS r JOIN StringIds s ON s.id = r.textId
                JOIN NVTX_EVENTS d ON d.eventType = 75 AND d.text = 'kernmark' AND d.domainId = r.domainId
                                  AND d.globalTid >> 24 = r.globalTid >> 24
                WHERE r.eventType = {PUSH_POP_RANGE} ORDER BY r.start, r.end DESC""")
        ]

    def launches(self):
        """In the order of their API calls."""
        # Few ranges are long, so the others are filed by the millisecond.
        nearby, long = defaultdict(list), defaultdict(list)
        for found in self.ranges():
            if found.end - found.start > 1 << 20:
                long[found.thread].append(found)
            else:
                for moment in range((found.start >> 20) - 1, (found.end >> 20) + 2):
                    nearby[found.thread, moment].append(found)
        launches = []
        for start, end, thread, api, kernel in self.rows("""
                SELECT a.start, a.end, a.globalTid, n.value, s.value FROM CUPTI_ACTIVITY_KIND_KERNEL k
                JOIN CUPTI_ACTIVITY_KIND_RUNTIME a
                  ON a.correlationId = k.correlationId AND a.globalTid >> 24 = k.globalPid >> 24
                JOIN StringIds n ON n.id = a.nameId JOIN StringIds s ON s.id = k.shortName
                ORDER BY a.start, k.start"""):
            launch = Launch(kernel, api, {}, {})
            for found in (
                long[thread]
                + nearby[thread, start >> 20]
                + (nearby[thread, end >> 20] if (end >> 20) - (start >> 20) > 1 else [])
            ):
                if found.start <= start and end <= found.end:
                    launch.enclosing.setdefault(found.category, []).append(found.text)
                elif start <= found.start and found.end <= end:
                    launch.inside.setdefault(found.category, []).append(found.text)
            launches.append(launch)
        return launches
