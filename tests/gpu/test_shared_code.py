"""Models whose layers share compiled code, with a cache that was filled without kernmark.

The truth is the order of launches in nsys's own export: forward runs the layers upwards, and backward downwards.
"""

import itertools
import json
import re
from collections import Counter

import pytest

from support.build import run
from support.gpu import PROGRAMS, labelled_counts, results
from support.nsys import BUFFER, PHASE, PROGRAM, SCOPE

STEPS = 4


def torchrun(python):
    return [python, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


def is_compiled(launch):
    """An eager op's range names no buffer, and compile-time autotuning has no range."""
    return " = " in launch.enclosing.get(BUFFER, [""])[0]


@pytest.fixture
def after_a_plain_run(build, nsys, tmp_path):
    def profile(command):
        env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache"}
        plain = run(command, env)
        trace = nsys.through_run(build, tmp_path / "out", command, env)
        assert results(trace.result) == results(plain)
        return trace, env

    return profile


def test_twelve_blocks_under_ddp(build, python_with, after_a_plain_run, tmp_path):
    command = [*torchrun(python_with("torch")), PROGRAMS / "train_distributed.py"]
    trace, env = after_a_plain_run(command)
    launches = [each.enclosing for each in trace.launches() if is_compiled(each)]
    places = [(each[PHASE][0], each.get(SCOPE, [""])[0]) for each in launches]
    forward = [("forward", f"layers.{layer}") for layer in range(12)]
    backward = [("backward", f"layers.{layer}") for layer in reversed(range(12))]
    assert [place for place, _ in itertools.groupby(places)] == (forward + backward) * STEPS
    counts = Counter(places)
    assert len({counts[place] for place in forward}) == len({counts[place] for place in backward}) == 1
    assert {each[PROGRAM][0].split(" #")[0] for each in launches} == {"Stack"}

    # NCCL's ranges use NVTX's payload extension. The two profilers must close them alike.
    build.kernmark("run", "--profiler=cupti", "-o", tmp_path / "recorded", "--", *command, env=env)
    assert labelled_counts(build, tmp_path / "recorded") == labelled_counts(build, tmp_path / "out")
    manifest = json.loads((tmp_path / "recorded/manifest").read_text())
    assert "NVIDIA" in manifest["ranks"][0]["devices"][0]
    assert "PyTorch" in manifest["ranks"][0]["versions"]


@pytest.mark.parametrize(
    ("script", "library", "program", "kernel", "op", "module", "layers", "later_phases"),
    [
        ("train_llama.py", "transformers", "LlamaForCausalLM", "flash|fmha|sdpa", "_scaled_dot_product", "model.layers.{}.self_attn", 4, ["recompute", "backward"]),
        ("train_flex.py", "torch", "Model", "triton_tem", "flex_attention", "layers.{}.attention", 3, ["backward"]),
    ],
    ids=["llama", "flex"],
)  # fmt: skip
def test_attention_is_named_and_placed(
    python_with, after_a_plain_run, script, library, program, kernel, op, module, layers, later_phases
):
    trace, _ = after_a_plain_run([python_with(library), PROGRAMS / script])
    # Autotuning also launches these kernels, outside any program.
    launches = [each for each in trace.launches() if re.search(kernel, each.kernel) and PROGRAM in each.enclosing]
    assert all(op in each.enclosing[BUFFER][0].partition(" = ")[2] for each in launches)
    assert {each.enclosing[PROGRAM][0].split(" #")[0] for each in launches} == {program}
    places = [(each.enclosing[PHASE][0], ".".join(each.enclosing.get(SCOPE, []))) for each in launches]
    step = [("forward", module.format(layer)) for layer in range(layers)]
    step += [(phase, module.format(layer)) for layer in reversed(range(layers)) for phase in later_phases]
    assert [place for place, _ in itertools.groupby(places)] == step * STEPS
