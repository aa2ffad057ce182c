"""What tests/gpu/programs/frames.cu does, as a table of launches must show it."""

from support.build import FIXTURES

MAP = FIXTURES / "traces/steps.json"
_COMPILED = "program:net phase:forward module:layer op:"
_STEP = [
    ("first", _COMPILED + "x", "", {}),
    ("twin", _COMPILED + "y", "net.py:2", {"grid": 2}),
    ("twin", _COMPILED + "y", "net.py:3", {"grid": 3}),
    ("eager", "module:layer function:worker op:add", "", {}),
]
EXPECTED = [(step, *launch) for step in (1, 2, 3) for launch in _STEP]


def described(launches):
    return [tuple(launch[name] for name in ("step", "kernel", "path", "source", "attributes")) for launch in launches]
