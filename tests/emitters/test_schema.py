import json
import re

import jsonschema
import pytest

from support.build import FIXTURES, ROOT

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/map.schema.json").read_text()))


def test_stored_maps_fit_the_schema():
    for path in (FIXTURES / "maps/format-1.json", ROOT / "tests/demo/demo.kernmark.json"):
        assert SCHEMA.is_valid(json.loads(re.sub(r"^//.*", "", path.read_text())))


def test_the_stored_maps_use_every_key():
    parts = [SCHEMA.schema, *SCHEMA.schema["$defs"].values()]
    stored = "".join(path.read_text() for path in (FIXTURES / "maps").glob("*.json"))
    assert set(re.findall(r'"(\w+)":', stored)) == {key for part in parts for key in part.get("properties", {})}


@pytest.mark.parametrize("value", ["text", 0, -1, True, ["text"], [0], {}])
@pytest.mark.parametrize("key", SCHEMA.schema["$defs"]["site"]["properties"])
def test_the_schema_and_the_loader_agree(build, tmp_path, key, value):
    document = {"kernmark": 1, "programs": [{"name": "p", "launches": [{"kernel": "k", key: value}]}]}
    (tmp_path / "map.json").write_text(json.dumps(document))
    assert (build.kernmark("check", tmp_path, check=False).returncode == 0) == SCHEMA.is_valid(document)
