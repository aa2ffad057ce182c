"""Small files that tests write, and the programs whose lines they look up."""


def shell_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def comment_at(file, line):
    """The comment at the end of a line of Python. `line` is its number, or a source such as "train.py:12"."""
    number = int(str(line).rpartition(":")[2])
    return file.read_text().split("\n")[number - 1].partition("# ")[2]
