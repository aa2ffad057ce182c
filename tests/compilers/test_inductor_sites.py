"""Each kind of launch site, as Inductor generates it for CUDA: live, and through `kernmark map`."""

import json
import re

import pytest

from kernmark.emitters.inductor.library_calls import VIEW_OPERATORS
from support.build import run
from support.compilers import PROGRAMS, PYTHON_SETTINGS
from support.files import comment_at

SITE = r"\w*buf\d+(?: \w*buf\d+)*"
SDPA = "_scaled_dot_product_flash_attention"
#: What each case launches inside its program, as patterns for "scope/label|kernel". They follow from sites.py.
EXPECTED = {
    "users_kernel": [f"{SITE} = zeros\\|triton_poi.*", r"buf0 buf1 = scale\|scale", f"{SITE} = mm\\|gemm"],
    "library_calls_only": [r"buf0 = mm\|gemm", r"buf1 = mm\|gemm"],
    "dynamic_shapes": [
        r"buf0 = sin\|triton_poi.*", r"buf1 = mm\|gemm", f"{SITE} = .*softmax\\|triton_red.*", *[f"{SITE} = sort\\|_Z.*"] * 3,
    ] * 2,
    "multi_kernel": [r"buf0 = sum\|triton_(red|per).*"],
    "shared_kernel_names": [r"buf0 = sin\|triton_", r"buf1 = mm\|gemm", r"buf2 = cos\|triton_"],
    "control_flow": [f"{SITE} = sum gt\\|triton.*", f"{SITE} = .*cos\\|triton.*", f"{SITE} = mm\\|gemm", f"{SITE} = add\\|triton.*"],
}  # fmt: skip
CASES = [*EXPECTED, "flex", "checkpointed_attention", "norm_before_a_product"]


@pytest.fixture(scope="module")
def live(pytorch, tmp_path_factory):
    """With the maps' labels alone, as `kernmark map` gives them."""
    return pytorch.run(
        tmp_path_factory.mktemp("sites"),
        "live",
        PROGRAMS / "sites.py",
        *CASES,
        KERNMARK_EAGER="off",
        KERNMARK_CALLERS="off",
    )


def labelled(outcome, case):
    """As (phase, the rest of the label, kernel)."""
    return [(*label.split("/", 2)[1:], kernel) for label, kernel in outcome.by_case()[case] if label.count("/") > 1]


def test_all_is_understood(live):
    assert live.messages == []
    # Only the inputs' fills and the sums of gradients are eager.
    unlabelled = {kernel for launches in live.by_case().values() for label, kernel in launches if not label}
    assert all(re.search("FillFunctor|CUDAFunctor_add", kernel) for kernel in unlabelled)


@pytest.mark.parametrize("case", EXPECTED)
def test_sites(live, case):
    launches = [f"{label}|{kernel}" for _, label, kernel in labelled(live, case)]
    assert len(launches) == len(EXPECTED[case]), launches
    assert all(map(re.fullmatch, EXPECTED[case], launches)), launches


def test_flex_attention_is_named_and_has_the_buffers_that_it_stores(live):
    templates = [
        (phase, *label.split("/")) for phase, label, kernel in labelled(live, "flex") if "triton_tem" in kernel
    ]
    assert [each[:2] for each in templates] == [
        ("forward", "layers.0"), ("forward", "layers.1"), ("backward", "layers.1"), ("backward", "layers.0"),
    ]  # fmt: skip
    for phase, _, site in templates:
        buffers, ops = (part.split() for part in site.split(" = "))
        assert ("flex_attention" if phase == "forward" else "flex_attention_backward") in ops
        # Forward writes its result, the log-sum-exp and, in later releases, the maxima. Backward writes three gradients.
        assert len(buffers) in ((2, 3) if phase == "forward" else (3,))


def test_attention_under_a_checkpoint_goes_by_its_own_op(live):
    launches = labelled(live, "checkpointed_attention")
    found = [(phase, re.sub(f"{SITE} = ", "", label)) for phase, label, kernel in launches if "flash" in kernel]
    forward = [(phase, f"layers.{layer}/{SDPA}") for phase in ("forward", "recompute") for layer in (0, 1)]
    assert sorted(found) == sorted(forward + [("backward", f"layers.{layer}/{SDPA}_backward") for layer in (0, 1)] * 3)


def test_a_fused_kernel_has_the_line_of_its_main_work_and_no_views(live):
    (program,) = (program for program in live.programs() if program["name"].startswith("project"))
    norm, _, activation = program["launches"]
    remarks = [comment_at(PROGRAMS / "sites.py", site["attributes"]["source_line"]) for site in (norm, activation)]
    assert remarks == ["the reduction", "the last op"]
    assert sorted(activation["ops"]) == ["_to_copy", "sin"]


def test_sites_point_to_their_source_and_to_a_copy_of_their_code(live):
    maps = live.folder / "maps"
    programs = [program for file in maps.iterdir() for program in json.loads(file.read_text()).get("programs", [])]
    sites = [site for program in programs for site in program["launches"]]
    assert str(PROGRAMS / "sites.py") in {site["attributes"].get("source_file") for site in sites}
    for site in sites:
        code = (maps / site["attributes"]["code_file"]).resolve()
        line = code.read_text().split("\n")[site["attributes"]["code_line"] - 1]
        assert code.parent == live.folder / "code"
        assert not site["kernel"].startswith("triton_") or ".run(" in line


def test_a_map_from_the_cache_gives_the_same_sites(build, pytorch, live):
    folder = live.folder.parent
    assert build.kernmark("map", "inductor", "cache", "-o", "map.json", cwd=folder).stderr.count("\n") == 1
    preload = f"{pytorch.environment['LD_PRELOAD']} {build.shim}"
    offline = pytorch.run(
        folder,
        "offline",
        PROGRAMS / "sites.py",
        *CASES,
        with_kernmark=False,
        LD_PRELOAD=preload,
        KERNMARK_MAP="map.json",
    )
    assert offline.messages == []
    assert [label for _, label, _ in labelled(offline, "dynamic_shapes")].count("buf1 = mm") == 2
    for case in CASES:
        pairs = zip(live.by_case()[case], offline.by_case()[case], strict=True)
        for (hinted, kernel), (inferred, _) in pairs:
            site, found = hinted.rpartition("/")[2], inferred.rpartition("/")[2]
            # Order alone cannot always place a library call, but it must never put one in the wrong place.
            if not kernel.startswith(("_Z", "gemm")) or (" = " in found and site):
                assert found == site, (case, kernel)


def test_an_aotinductor_wrapper(build, pytorch, tmp_path):
    """The C++ wrapper is written before it is compiled, which would take a CUDA toolkit and a minute."""
    script = """
import sys, torch
from torch import nn
from torch._inductor.codecache import AotCodeCompiler

def save(graph, wrapper_code, *_, **__):
    open("model.wrapper.cpp", "w").write(wrapper_code)
    sys.exit()

AotCodeCompiler.compile = save
model = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 128, bias=False), nn.GELU()).cuda()
with torch.no_grad():
    torch._inductor.aoti_compile_and_package(torch.export.export(model, (torch.ones(32, 64, device="cuda"),)))
"""
    launched = pytorch.run(tmp_path, "export", "-c", script, with_kernmark=False).of("launch")
    (program,) = json.loads(build.kernmark("map", "inductor", tmp_path / "model.wrapper.cpp").stdout)["programs"]
    assert [site["ops"] for site in program["launches"]] == [["native_layer_norm"], ["mm"], ["gelu"]]
    assert all(len(site["buffers"]) == 1 for site in program["launches"])
    # Exporting runs each kernel, to tune it.
    assert {site["kernel"] for site in program["launches"]} - {event.text for event in launched} == {"*"}


def test_operators_that_are_taken_for_views_are_views(pytorch):
    script = f"""
import torch
for name in {sorted(VIEW_OPERATORS)}:
    operator = getattr(torch.ops.aten, name)
    if not any(getattr(operator, overload).is_view for overload in operator.overloads()):
        print(name)
"""
    # These two have no alias in their schemas, although they copy nothing either.
    assert set(run([pytorch.python, "-c", script], PYTHON_SETTINGS).stdout.split()) <= {"_unsafe_view", "as_strided_"}
