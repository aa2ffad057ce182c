import csv
import io
import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"


def environment_with(env):
    """`env` adds to the environment; a value of None removes a variable."""
    return {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}


def run(command, env=None, check=True, timeout=500, **options):
    merged = environment_with(env)
    command = [str(word) for word in command]
    result = subprocess.run(
        command, env=merged, capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )
    if check and result.returncode != 0:
        without_progress = re.sub(r"(?m)^\[\d/\d\] .*\n", "", result.stdout)
        raise AssertionError(
            f"{command}: status {result.returncode}\n{without_progress[-3000:]}\n{result.stderr[-5000:]}"
        )
    return result


class Build:
    def __init__(self, folder):
        self.folder = folder
        self.shim = folder / "libkernmark.so"
        self.command = folder / "kernmark"

    def kernmark(self, *arguments, **options):
        return run([self.command, *arguments], **options)

    def report(self, *arguments, **options):
        """The rows of the CSV report, which must come with no warning."""
        result = self.kernmark("report", "--format=csv", *arguments, **options)
        assert result.stderr == ""
        rows = csv.DictReader(io.StringIO(result.stdout))
        return [
            {key: int(value) if key.endswith(("launches", "_ns")) else value for key, value in row.items()}
            for row in rows
        ]


def site(kernel, buffer=None, scope="", **keys):
    return {"kernel": kernel, "buffers": [buffer] if buffer else [], "scope": scope.split(), **keys}


def program(name, phase, *sites):
    return {"name": name, "phase": phase, "launches": list(sites)}


def write_map(path, *programs, kernels=()):
    path.write_text(json.dumps({"kernmark": 1, "programs": programs, "kernels": kernels}))
    return path
