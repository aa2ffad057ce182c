"""A site keeps its identity from the map, through the trace, to the table of launches."""

import json
import shutil

import pytest

from support.build import program, site, write_map
from support.launches import column, exported


@pytest.fixture
def twins(tmp_path):
    """Two sites that no label tells apart."""
    sites = [site("a", "x", source=f"model.py:{line}", attributes={"shape": [line, 2.5]}) for line in (1, 2)]
    return write_map(tmp_path / "twins.json", program("p", "f", site("first", "w"), *sites, site("last", "z")))


@pytest.mark.parametrize("tooltips", ["on", "off"])
@pytest.mark.parametrize(
    "script",
    [
        "first a a last",
        "program=p { site=0 first site=1 a site=2 a site=3 last }",
        "capture=g { first a a last } instantiate=e { g } replay=e",
    ],
    ids=["matched", "hinted", "graph"],
)
def test_sites_with_one_label_keep_their_own_details(launches, twins, script, tooltips):
    found = launches(script, twins, source_tooltips=tooltips)[1:3]
    assert column(found, "source") == ["model.py:1", "model.py:2"]
    assert column(found, "attributes") == [{"shape": [1, 2.5]}, {"shape": [2, 2.5]}]


def test_an_id_that_was_sent_once_holds_until_the_site_changes(launches, tmp_path):
    sites = [site(kernel, "x", source="model.py:1", attributes={"kernel": kernel}) for kernel in "ab"]
    model = write_map(tmp_path / "map.json", kernels=sites)
    found = launches("a a b b op=x { other } b thread { a } b", model, source_tooltips="on")
    assert [launch["attributes"].get("kernel") for launch in found] == [*"aabb", None, *"bab"]


def test_the_reports_matcher_finds_the_site_too(launches, twins):
    assert column(launches("first a a last", report_map=twins), "source") == ["", "model.py:1", "model.py:2", ""]


def test_an_edited_map_still_serves(launches, twins, tmp_path):
    edited = tmp_path / "edited.json"
    edited.write_text(twins.read_text().replace("model.py", "moved.py"))
    found = launches("first a a last", twins, report_map=edited)
    assert column(found, "source") == ["", "moved.py:1", "moved.py:2", ""]


@pytest.mark.plain_build
def test_a_run_folder_keeps_the_code_that_a_given_map_points_to(build, record, tmp_path):
    given = tmp_path / "given"
    given.mkdir()
    (given / "kernels.cu").write_text("generated")
    sites = [
        site(kernel, "x", attributes={"code_file": file}) for kernel, file in (("a", "kernels.cu"), ("b", "gone.cu"))
    ]
    folder = record("init a b", "-m", write_map(given / "map.json", kernels=sites)).folder
    shutil.rmtree(given)
    moved = folder.rename(tmp_path / "moved")
    kept, gone = column(exported(build, moved), "attributes")
    (copy,) = (moved / "code").iterdir()
    assert (kept["code_file"], copy.read_text()) == (str(copy), "generated")
    assert gone["code_file"].endswith("/gone.cu")

    build.kernmark("run", "--force", "--profiler=none", "-o", moved, "--", "true")
    assert not copy.exists()


def test_attributes_may_hold_comments_and_any_json(launches, tmp_path):
    attributes = {"text": 'é"\n', "nested": {"list": [1, None, True, -2, 1e-3]}, "large": 2**63, "code_file": 7}
    text = json.dumps({"kernmark": 1, "kernels": [site("a", "x", attributes=attributes)]})
    (tmp_path / "map.json").write_text(text.replace('"nested"', '/* } */ "nested"'))
    assert launches("a", tmp_path / "map.json")[0]["attributes"] == attributes
