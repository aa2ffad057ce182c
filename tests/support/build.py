import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"


def run(command, env=None, check=True, timeout=500, **options):
    """`env` adds to the environment; a value of None removes a variable."""
    merged = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    command = [str(word) for word in command]
    result = subprocess.run(
        command, env=merged, capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )
    assert not check or result.returncode == 0, f"{command}\n{result.stdout[-3000:]}\n{result.stderr[-6000:]}"
    return result


class Build:
    def __init__(self, folder):
        self.folder = folder
        self.shim = folder / "libkernmark.so"
        self.command = folder / "kernmark"

    def kernmark(self, *arguments, **options):
        return run([self.command, *arguments], **options)


def site(kernel, buffer=None, scope="", **keys):
    return {"kernel": kernel, "buffers": [buffer] if buffer else [], "scope": scope.split(), **keys}


def program(name, phase, *sites):
    return {"name": name, "phase": phase, "launches": list(sites)}


def write_map(path, *programs, kernels=()):
    path.write_text(json.dumps({"kernmark": 1, "programs": programs, "kernels": kernels}))
    return path
