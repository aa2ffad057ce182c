"""Reads what `kernmark export` wrote, with no code of kernmark's."""

import contextlib
import json
import sqlite3
import tempfile


def read_launches(file):
    """The view's rows, each with its `path` as "kind:name" and its site's `attributes`."""
    with contextlib.closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        paths = {None: []}
        for frame in database.execute("SELECT * FROM frames ORDER BY id"):
            paths[frame["id"]] = [*paths[frame["parent"]], f"{frame['kind']}:{frame['name']}"]
        attributes = {id: json.loads(text or "{}") for id, text in database.execute("SELECT id, attributes FROM sites")}
        return [
            {**row, "path": " ".join(paths[row["frame"]]), "attributes": attributes.get(row["site"], {})}
            for row in database.execute("SELECT * FROM launches")
        ]


def exported(build, *arguments):
    """The export must come with no warning."""
    with tempfile.TemporaryDirectory() as folder:
        assert build.kernmark("export", *arguments, "-o", f"{folder}/launches.sqlite").stderr == ""
        return read_launches(f"{folder}/launches.sqlite")


def column(launches, name):
    return [launch[name] for launch in launches]
