"""All of a step's GPU time, for stock models under both profilers.

The truth of an eager case is PyTorch's own profiler, with hooks, in a run of its own. Hooks would change what is
compiled, so there it is the order of the launches: forward runs the layers upwards, and backward downwards.
"""

import itertools
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.build import run
from support.gpu import PROGRAMS, is_copy, results
from support.launches import exported
from support.profiler_truth import kernels_by_module

LAYERS, STEADY = 3, 2
FAMILIES = ("llama", "mixtral")


def steady_part(launches):
    launches.sort(key=lambda launch: launch["start_ns"])
    first, last = (index for index, launch in enumerate(launches) if "spin_kernel" in launch["kernel"])
    return launches[first + 1 : last]


def module_of(launch):
    return ".".join(re.findall(r"module:(\S+)", launch["path"]))


def share(launches, has_it):
    return sum(launch["gpu_ns"] for launch in launches if has_it(launch)) / sum(each["gpu_ns"] for each in launches)


@pytest.fixture
def profiled(build, nsys, python_with, tmp_path, record_property):
    """Gives the steady launches under each profiler, once their results and their coverage have been checked."""

    def start(case, *libraries, with_truth=False):
        for library in libraries:
            python_with(library)
        command = [python_with("transformers"), PROGRAMS / "whole_step.py", case]
        env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache", "TORCHINDUCTOR_COMPILE_THREADS": 2}

        def under(profiler):
            return build.kernmark("run", "--profiler", profiler, "-o", tmp_path / profiler, "--", *command, env=env)

        with ThreadPoolExecutor() as pool:
            recorded = pool.submit(under, "cupti")
            # A compiled case fills its cache first, so that the other two runs have the same kernels.
            if not with_truth:
                recorded.result()
            traced = pool.submit(under, "nsys")
            plain = run(command + [tmp_path / "events.json"] * with_truth, env)
        assert results(recorded.result()) == results(traced.result()) == results(plain)

        found = {profiler: steady_part(exported(build, tmp_path / profiler)) for profiler in ("cupti", "nsys")}
        for profiler, launches in found.items():
            phases = share(launches, lambda launch: launch["phase"])
            places = share(launches, lambda launch: module_of(launch) or launch["source"])
            modules = share(launches, module_of)
            record_property(profiler, f"phase {phases:.2%}, module or line {places:.2%}, module {modules:.2%}")
            assert phases >= 0.98
            assert places >= 0.95
        return list(found.values())

    return start


def counted_like_the_profiler(launches):
    """The profiler links no forward op to the nodes that store gradients."""
    kernels = (
        each for each in launches if module_of(each) and not is_copy(each) and "AccumulateGrad" not in each["buffer"]
    )
    return Counter((each["phase"].replace("inference", "forward"), module_of(each)) for each in kernels)


def layers_in_order(launches, phase):
    """Of the attention's kernels, each of which can be told by its name."""
    attention = [each for each in launches if re.search("flash|fmha|sdpa", each["kernel"]) and each["phase"] == phase]
    return [module for module, _ in itertools.groupby(map(module_of, attention))]


UPWARDS = [f"model.layers.{layer}.self_attn" for layer in range(LAYERS)]


@pytest.mark.parametrize("case", [f"{family}-{mode}" for family in FAMILIES for mode in ("eager", "checkpointed")])
def test_eager_training(profiled, tmp_path, case):
    for launches in profiled(case, with_truth=True):
        assert counted_like_the_profiler(launches) == kernels_by_module(tmp_path / "events.json")
        assert {each["phase"] for each in launches if "multi_tensor_apply" in each["kernel"]} == {"optimizer"}
        assert {each["step"] for each in launches if each["phase"] == "backward"} == {4, 5}


@pytest.mark.parametrize("case", [f"{family}-{mode}" for family in FAMILIES for mode in ("compiled", "fsdp", "ddp")])
def test_compiled_training(profiled, case):
    for launches in profiled(case):
        assert layers_in_order(launches, "forward") == UPWARDS * STEADY
        assert layers_in_order(launches, "recompute") == layers_in_order(launches, "backward") == UPWARDS[::-1] * STEADY
        assert ("communication" in {each["phase"] for each in launches}) == (not case.endswith("compiled"))


def test_a_vision_model_under_lightning(profiled, tmp_path):
    for launches in profiled("vision", "timm", "lightning", with_truth=True):
        assert counted_like_the_profiler(launches) == kernels_by_module(tmp_path / "events.json")
        assert {each["program"] for each in launches if module_of(each)} == {"Classifier"}


def test_generate(profiled, tmp_path):
    for launches in profiled("generate-dynamic", with_truth=True):
        assert counted_like_the_profiler(launches) == kernels_by_module(tmp_path / "events.json")


@pytest.mark.parametrize("case", ["generate-static", "batching"])
def test_serving(profiled, case):
    for launches in profiled(case):
        order = layers_in_order(launches, "inference")
        assert order == UPWARDS * (len(order) // LAYERS)
        assert len(order) >= 6 * LAYERS


def test_a_captured_graph_for_each_batch_size(profiled, tmp_path):
    for launches in profiled("decode", with_truth=True):
        assert counted_like_the_profiler(launches) == kernels_by_module(tmp_path / "events.json")
        calls = Counter(program for program, _ in {(each["program"], each["invocation"]) for each in launches})
        graphs = {f"LlamaForCausalLM (graph {number})": size for number, size in enumerate((1, 2, 4), 1)}
        assert calls == {"LlamaForCausalLM": 1, **graphs}
