import json

import jsonschema
import pytest

from support.build import ROOT


@pytest.fixture
def make_map(build, tmp_path):
    """Runs `kernmark map`, and requires that the result passes both the schema and `kernmark check`."""

    def make(compiler, *inputs):
        path = tmp_path / "made.json"
        build.kernmark("map", compiler, *inputs, "-o", path)
        build.kernmark("check", path)
        made = json.loads(path.read_text())
        jsonschema.validate(made, json.loads((ROOT / "docs/map.schema.json").read_text()))
        return made

    return make
