import re
from collections import Counter


def counts(build, *arguments):
    """Launches by label and kernel, such as "p/f/l0/x0/a"."""
    found = Counter()
    for row in build.report(*arguments):
        parts = (row[column] for column in ("program", "phase", "scope", "buffer", "kernel"))
        found["/".join(filter(None, parts))] += row["launches"]
    return dict(found)


class Recorded:
    """What `kernmark run --profiler cupti` left."""

    def __init__(self, build, folder, result):
        self.build = build
        self.folder = folder
        self.result = result
        self.files = sorted(folder.glob("*.kmrec"))
        self.messages = re.findall(r"(?m)^kernmark: (.*)", result.stderr)

    def counts(self, *options):
        return counts(self.build, self.folder, *options)

    def periods(self):
        return [counts(self.build, file) for file in self.files]
