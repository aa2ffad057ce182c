"""What JAX compiles for an H100: live, through `kernmark map`, and then through the shim."""

import json
import re
import shutil
from pathlib import Path

import pytest

from kernmark.emitters import xla
from support.compilers import PROGRAMS, PYTHON_SETTINGS
from support.files import comment_at
from support.memory import memory_in
from support.puppet import Puppet

ENVIRONMENT = {"JAX_SKIP_CUDA_CONSTRAINTS_CHECK": 1, **PYTHON_SETTINGS}


def compile_in(build, jax, folder, script="compile_jax.py", **variables):
    command = ["run", "--profiler=none", "-o", "out", "--", jax, PROGRAMS / script]
    assert "kernmark:" not in build.kernmark(*command, cwd=folder, env=ENVIRONMENT | variables).stderr
    return folder


@pytest.fixture(scope="module")
def folder(build, jax, tmp_path_factory):
    made = compile_in(build, jax, tmp_path_factory.mktemp("jax"), XLA_FLAGS="--xla_dump_to=dump")
    build.kernmark("map", "xla", "dump", "--link-code", "-o", "map.json", cwd=made)
    return made


def kernels_of(folder, module):
    """In the order of the thunks. A library call is called `library`."""
    text = next(folder.glob(f"dump/*{module}.thunk_sequence.txt")).read_text()
    return [
        name or "library" for name in re.findall(r"Kernel +\[.*?\] (?:kernel=)?(\w+)|: k(?:Fft|Gemm|CublasLt)", text)
    ]


def places(build, tmp_path, folder, kernels):
    """The labels without their program, and the ops of each."""
    labels = Puppet(build, tmp_path).run(" ".join(kernels), map=folder / "out/maps").labels()
    assert all(" = " in label for label in labels), labels
    return [(label.partition("/")[2].rpartition("/")[0], label.rpartition(" = ")[2].split()) for label in labels]


def test_a_training_step(build, folder, tmp_path):
    kernels = kernels_of(folder, "jit_train_step")
    found = places(build, tmp_path, folder, kernels * 2)
    assert found[: len(kernels)] == found[len(kernels) :]
    assert {place for place, _ in found} == {
        "forward/layer0",
        "forward/layer1",
        "backward/layer0",
        "backward/layer1",
        "update",
    }
    products = [place for (place, _), kernel in zip(found, kernels, strict=False) if re.match("gemm|library", kernel)]
    # The first layer needs no gradient of its input.
    assert sorted(products) == ["backward/layer0", *["backward/layer1"] * 2, "forward/layer0", "forward/layer1"]
    assert products[:2] == ["forward/layer0", "forward/layer1"]
    assert any(place == "forward/layer0" and "reduce_sum" in ops for place, ops in found)


def test_a_loop_a_branch_and_a_library_call(build, folder, tmp_path):
    choose, condition, *body, sort, _, fft, magnitude = kernels_of(folder, "jit_irregular")
    launches = [choose, condition, *[*body, condition] * 3, sort, fft, magnitude]
    found = places(build, tmp_path, folder, launches)
    assert [place.split("/")[0] for place, _ in found] == [
        "choose",
        *["smooth"] * (len(launches) - 4),
        "choose",
        *["spectrum"] * 2,
    ]
    assert [ops for _, ops in found[-3:-1]] == [["sort"], ["fft"]]


def test_flax_and_optax_have_clean_paths_and_the_users_lines(build, jax, tmp_path):
    programs = programs_in(*compile_in(build, jax, tmp_path, "compile_flax.py").glob("out/maps/*"))
    sites = [site for program in programs for site in program["launches"] if "source" in site]
    assert {site["source"].partition(":")[0].rpartition("/")[2] for site in sites} == {"compile_flax.py"}
    found = [(site, comment_at(PROGRAMS / "compile_flax.py", site["source"])) for site in sites]
    # One product is fused into the sine's gradient, which is the block's own op.
    products = {(site["phase"], *site["scope"], remark) for site, remark in found if "dot_general" in site["ops"]}
    products.discard(("backward", "Model", "layers", "down"))
    assert products == {
        *((phase, "Model", "layers", name, name) for phase in ("forward", "backward") for name in ("up", "down")),
        ("recompute", "Model", "layers", "up", "up"),
    }
    assert {remark for site, remark in found if site.get("phase") == "optimizer"} == {"update", "apply"}
    assert {site.get("phase") for site, remark in found if remark in ("update", "apply")} == {"optimizer"}
    assert {site.get("phase") for site, remark in found if remark == "evaluate"} == {None}
    loops = {
        (site["phase"], json.dumps(site["attributes"]["counted_loops"]))
        for site, _ in found
        if "dot_general" in site["ops"]
    }
    assert loops == {
        (phase, json.dumps([{"trips": 4, "depth": 1, "name": "layers", "reversed": phase != "forward"}]))
        for phase in ("forward", "recompute", "backward")
    }


def test_a_module_from_the_cache_has_the_same_sites_without_its_thunk_sequence(build, folder, tmp_path):
    """Loading needs a GPU, so this takes from a compilation the two things that XLA gives then."""
    (metadata,) = folder.glob("dump/*jit_irregular.thunk_metadata.txt")
    (hlo,) = folder.glob("dump/*jit_irregular.*gpu_after_optimizations.txt")
    (tmp_path / "out/maps").mkdir(parents=True)
    xla.read_loaded_module(Path(shutil.copy(metadata, tmp_path)), hlo).write(tmp_path / "out/maps/loaded.json")
    choose, condition, *body, _, _, _, magnitude = kernels_of(folder, "jit_irregular")
    launches = [choose, condition, *[*body, condition] * 2]
    *loop, (last, _) = places(build, tmp_path, tmp_path, [*launches, magnitude])
    assert (loop, last) == (places(build, tmp_path / "out", folder, launches), "spectrum")


def programs_in(*files):
    """With the line of code that each site points to, in place of where that is."""
    programs = []
    for file in files:
        found = [each for each in json.loads(file.read_text())["programs"] if each["name"] != "XLA autotuner"]
        programs += found
        for attributes in (
            site["attributes"] for program in found for site in program["launches"] if "attributes" in site
        ):
            lines = (file.parent / attributes.pop("code_file")).read_text().split("\n")
            attributes["instruction"] = lines[attributes.pop("code_line") - 1].split(" = ")[0]
    return sorted(programs, key=str)


def test_the_maps_are_the_same_from_a_dump_and_with_no_flags(build, jax, folder, tmp_path):
    offline = programs_in(folder / "map.json")
    assert [program["name"] for program in offline] == ["jit_irregular", "jit_train_step"]
    assert programs_in(*folder.glob("out/maps/*")) == offline
    assert programs_in(*compile_in(build, jax, tmp_path).glob("out/maps/*")) == offline


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("tempfile.tempdir = '/proc/nowhere'", "some XLA modules have no map"),
        ("import kernmark.live.xla as emitter; del emitter.xla", "some XLA modules have no map"),
    ],
    ids=["no temporary folder", "a fault in the emitter"],
)
def test_trouble_in_the_emitter_does_not_stop_the_program(build, jax, tmp_path, change, message):
    script = f"import jax, tempfile; {change}; print(jax.jit(lambda x: x + 1)(1))"
    result = build.kernmark(
        "run", "--profiler=none", "--", jax, "-c", script, cwd=tmp_path, env={"JAX_PLATFORMS": "cpu"}
    )
    assert (result.stdout, result.stderr.count(message)) == ("2\n", 1)


def test_the_memory_of_a_step_is_the_compilers_plan(build, jax, tmp_path):
    """XLA's pool is written by hand, since nothing is allocated without a GPU."""
    compile_in(build, jax, tmp_path, XLA_FLAGS="--xla_dump_to=dump", KERNMARK_MEMORY_FILES=tmp_path / "trace")
    (plan,) = tmp_path.glob("trace-*-xla.kmmem")
    process = json.loads(plan.read_text())["process_id"]
    pool = {"allocator": "driver", "total": 80 << 30, "peak": {"rows": [{"kind": "other", "bytes": 60 << 30}]}}
    profile = {"kernmark_memory": 1, "process_id": process, "devices": [pool]}
    (tmp_path / f"trace-{process}-1.kmmem").write_text(json.dumps(profile))
    found = memory_in(build, tmp_path)
    assert (found["allocator"], found["reserved_bytes"]) == ("xla", 60 << 30)

    ranges = next(tmp_path.glob("dump/*train_step*live-range.txt")).read_text()
    at_xlas_peak = sum(map(int, re.findall(r": (\d+) bytes \(cumulative", ranges)))
    assignment = next(tmp_path.glob("dump/*train_step*buffer-assignment.txt")).read_text()
    assert at_xlas_peak <= found["peak_bytes"] <= sum(map(int, re.findall(r"allocation \d+: size (\d+)", assignment)))
    assert max(point["activations"] for point in found["curve"]) >= 128 * 256 * 4
    assert found["kinds"]["other"] >= (2 * 256 + 128) * 256 * 4
    assert any(re.match(r"jit_train_step > forward > layer0 > ", row["label"]) for row in found["rows"])
