import shutil
import zipfile

import pytest

from support.build import FIXTURES

WRAPPERS = FIXTURES / "inductor"
FORWARD = WRAPPERS / "partitioned_forward.py"


def outline(program):
    return [(site["kernel"], " ".join(site.get("buffers", [])), " ".join(site["ops"])) for site in program["launches"]]


def test_order_buffers_ops_and_library_calls(make_map):
    (program,) = make_map("inductor", FORWARD)["programs"]
    assert program["phase"] == "forward"
    assert outline(program) == [
        ("triton_per_fused_native_layer_norm_0", "buf3 buf0 buf4", "native_layer_norm"),
        ("*", "buf5", "addmm"),
        ("triton_per_fused_gelu_native_layer_norm_1", "buf9 buf6 buf10", "gelu native_layer_norm"),
        ("*", "buf11", "addmm"),
        ("triton_poi_fused_gelu_2", "buf12", "gelu"),
    ]


def test_branches_loops_and_a_users_kernel(make_map):
    (program,) = make_map("inductor", WRAPPERS / "control_flow.py")["programs"]
    assert program["phase"] == "inference"
    assert outline(program)[1] == ("scale_kernel", "buf0", "scale_kernel")
    links = {index: site["next"] for index, site in enumerate(program["launches"]) if "next" in site}
    assert links == {2: [3, 5], 4: [6], 7: [8, 10, 14], 9: [10, 14], 13: [10, 14]}
    assert outline(program)[15] == ("*", "buf12", "sort")


def test_an_aotinductor_package(build, make_map, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt2", "w") as package:
        package.write(WRAPPERS / "aoti.wrapper.cpp", "model/data/aotinductor/model/c.wrapper.cpp")
    (program,) = make_map("inductor", tmp_path / "model.pt2")["programs"]
    assert outline(program) == [
        ("triton_per_fused_native_layer_norm_0", "buf3", "native_layer_norm"),
        ("*", "buf4", "mm"),
        ("triton_per_fused_addmm_gelu_native_layer_norm_1", "buf8", "addmm gelu native_layer_norm"),
        ("*", "buf9", "mm"),
        ("triton_poi_fused_addmm_gelu_2", "buf10", "addmm gelu"),
    ]
    (tmp_path / "model.pt2").write_bytes((tmp_path / "model.pt2").read_bytes()[:900])
    assert "no whole .pt2 package" in build.kernmark("map", "inductor", tmp_path / "model.pt2", check=False).stderr


def test_a_cache_folder_is_searched_and_nothing_in_it_runs(make_map, tmp_path):
    cache = tmp_path / "caché dir"
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    other_rank = FORWARD.read_text().replace("set_device(0)", "set_device(1)")
    backward = (WRAPPERS / "partitioned_backward.py").read_text()
    for folder, text in {"ab": FORWARD.read_text(), "cd": other_rank, "ef": backward, "gh": "kernel = 1"}.items():
        (cache / folder).mkdir(parents=True)
        (cache / folder / "c.py").write_text(trap + text)
    assert [program["phase"] for program in make_map("inductor", cache)["programs"]] == ["forward", "backward"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_wrapper_saved_on_windows(make_map, tmp_path, encoding):
    (tmp_path / FORWARD.name).write_bytes(FORWARD.read_text().replace("\n", "\r\n").encode(encoding))
    assert make_map("inductor", tmp_path / FORWARD.name) == make_map("inductor", FORWARD)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no such file"),
        ("print(1)", "no Inductor wrapper"),
        (FORWARD.read_text()[:5000], "not valid Python"),
        (FORWARD.read_text().split("        del partition0_args")[0], "cut off"),
        ("\0", "not valid Python"),
    ],
    ids=["missing", "foreign", "cut in a string", "cut at a line", "binary"],
)
def test_bad_input_is_named_and_the_old_map_kept(build, tmp_path, text, cause):
    if text:
        (tmp_path / "bad.py").write_text(text)
    (tmp_path / "map.json").write_text("old")
    result = build.kernmark("map", "inductor", "bad.py", "-o", "map.json", check=False, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith("kernmark: bad.py")
    assert cause in result.stderr
    assert (tmp_path / "map.json").read_text() == "old"


def test_one_broken_wrapper_does_not_lose_the_others(build, tmp_path):
    shutil.copy(FORWARD, tmp_path)
    (tmp_path / "broken.py").write_text(FORWARD.read_text()[:5000])
    result = build.kernmark("map", "inductor", tmp_path, check=False)
    assert result.returncode == 1
    assert "broken.py" in result.stderr
    assert '"phase": "forward"' in result.stdout


def test_an_input_is_never_overwritten(build, tmp_path):
    copy = shutil.copy(FORWARD, tmp_path)
    assert "this is an input" in build.kernmark("map", "inductor", copy, "-o", copy, check=False).stderr
    assert (tmp_path / FORWARD.name).read_text() == FORWARD.read_text()
