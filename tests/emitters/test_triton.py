import shutil

import pytest

from support.build import FIXTURES
from support.puppet import Puppet

CACHE = FIXTURES / "triton"


def test_specialisations_are_told_apart_by_their_images(build, make_map, tmp_path):
    kernels = make_map("triton", CACHE)["kernels"]
    assert sorted((site["kernel"], site["ops"][1], site["source"]) for site in kernels) == [
        ("scale", "f16", "kernels.py:7"),
        ("scale", "f32", "kernels.py:7"),
    ]
    cubins = sorted(CACHE.glob("*/scale.cubin"))
    other = tmp_path / "other.cubin"
    other.write_bytes(cubins[0].read_bytes().replace(b"scale", b"scalf"))
    script = " ".join(f"image={cubin} scale" for cubin in [*cubins, other])
    labels = Puppet(build, tmp_path).run_unharmed(script, map=tmp_path / "made.json").labels()
    assert labels == [" ".join(site["ops"]) for site in kernels] + [""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"name": ', "not valid JSON"), ('{"name": "k"}', "not the metadata of Triton 3"), ("[]", "not the metadata")],
)
def test_a_bad_entry_is_named(build, tmp_path, text, cause):
    shutil.copy(next(CACHE.glob("*/scale.cubin")), tmp_path)
    (tmp_path / "scale.json").write_text(text)
    result = build.kernmark("map", "triton", tmp_path, check=False)
    assert result.returncode == 1
    assert "scale.json" in result.stderr
    assert cause in result.stderr
