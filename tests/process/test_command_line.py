import re

import pytest

COMMANDS = ["run", "map", "check", "report", "diff", "doctor"]


def test_the_help_lists_every_command(build):
    text = build.kernmark("--help").stdout
    assert re.findall(r"(?m)^  ([a-z]+)  ", text) == COMMANDS
    assert "  kernmark run -- " in text


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example(build, command):
    assert re.search(rf"Examples?:\n *kernmark {command}\b", build.kernmark(command, "--help").stdout)
