"""Traces of torch.profiler. These are constructed, and tests/compilers/test_torch_profiler.py reads real ones."""

import gzip
import json

import pytest

from support.build import FIXTURES
from support.explanation import US, explained
from support.kineto import START, Profile
from support.launches import column, exported

STORED = FIXTURES / "torch-profiler/made-up.json"


@pytest.fixture
def profile():
    return Profile()


@pytest.fixture
def labels(build, profile, tmp_path):
    def of_launches(*keys):
        launches = exported(build, profile.save(tmp_path / "trace.json"))
        keys = keys or ("program", "phase", "scope", "buffer")
        return ["/".join(filter(None, (str(each[key] or "") for key in keys))) for each in launches]

    return of_launches


def forward(profile, sequence=None):
    """Two blocks of two linear layers each. Gives the next sequence number."""
    with profile.module("DistributedDataParallel_0"), profile.module("Net_0"), profile.function("net.py(20): forward"):
        for block in range(2):
            with profile.module(f"Block_{block}"), profile.function("net.py(9): forward"):
                for layer in (2 * block, 2 * block + 1):
                    with (
                        profile.module(f"Linear_{layer}"),
                        profile.function("torch/nn/modules/linear.py(124): forward"),
                    ):
                        with profile.op("aten::linear", sequence):
                            profile.run("addmm", sequence)
                        sequence = sequence and sequence + 1
    return sequence


def test_a_training_step_has_its_modules_phases_and_lines(profile, labels):
    with profile.function("train.py(3): main"):
        with profile.op("aten::to"):
            profile.launch("Memcpy HtoD (Pinned -> Device)", call="cudaMemcpyAsync")
        sequence = forward(profile, 1)
        profile.run("gt", sequence)
        profile.run("sum", sequence)
        for node in (sequence, 4, 1):
            with profile.node("SomeBackward0", node):
                profile.run("mm")
        with profile.range("Optimizer.step#SGD.step"):
            profile.run("_foreach_add_")
    assert labels("program", "phase", "scope", "buffer", "source") == [
        "input/to/train.py:3",
        *(f"Net/forward/Block.{block}/Linear.{layer}/linear/net.py:9" for block in (0, 1) for layer in (0, 1)),
        "gt/train.py:3",
        "forward/sum/train.py:3",
        "backward/mm/train.py:3",
        "Net/backward/Block.1/Linear.1/mm/net.py:9",
        "Net/backward/Block.0/Linear.0/mm/net.py:9",
        "optimizer/_foreach_add_/train.py:3",
    ]


def test_a_call_that_makes_no_node_is_inference_and_so_is_what_follows(profile, labels):
    for _ in range(2):
        forward(profile)
        profile.run("argmax")
    assert labels("program", "phase", "invocation") == [
        label for call in (1, 2) for label in [f"Net/inference/{call}"] * 4 + ["inference"]
    ]


def test_a_recompute_has_the_place_of_its_forward_pass(profile, labels):
    forward(profile, 1)
    with profile.node("AddmmBackward0", 4), profile.function("torch/utils/checkpoint.py(1): unpack_hook"):  # noqa: SIM117
        with profile.module("Block_1"), profile.module("Linear_2"):
            profile.run("linear", 1)
    with profile.node("AddmmBackward0", 1):
        profile.run("mm")
    assert labels()[-2:] == ["Net/recompute/Block.1/Linear.0/linear", "Net/backward/Block.0/Linear.0/mm"]


@pytest.mark.parametrize(
    ("second_derivative", "label"), [(False, "Net/recompute/mm"), (True, "Net/backward/Block.1/Linear.1/mm")]
)
def test_without_its_functions_a_recompute_shows_by_its_gradients(profile, labels, second_derivative, label):
    forward(profile, 1)
    with profile.node("AddmmBackward0", 4):
        profile.run("mm", 77)
    if second_derivative:
        with profile.node("MmBackward0", 77, forward_thread=2):
            pass
    assert labels()[-1] == label


def test_a_node_that_either_of_two_threads_may_have_made_gets_no_module(profile, labels):
    for profile.thread, name in ((100, "First_0"), (102, "Second_0")):
        with profile.module(name):
            profile.run("sin", 5)
    with profile.node("SinBackward0", 5):
        profile.run("cos")
    assert labels()[-1] == "backward/cos"


def test_ranges_reach_autograds_thread_and_pytorchs_own_are_left_out(profile, labels):
    with profile.range("my step"):
        with profile.range("DistributedDataParallel.forward"):
            profile.run("sin", 1)
        with profile.node("SinBackward0", 1):
            profile.run("cos")
    assert labels() == ["forward/my step/sin", "backward/my step/cos"]


def test_work_is_counted_once_for_each_op_from_its_shapes(build, profile, tmp_path):
    half = "c10::BFloat16"
    shapes = {"Input_Dims": [[32], [8, 16], [16, 32], [], []], "Input_type": [half] * 3 + ["Scalar"] * 2}
    for _ in range(2):
        profile.run("addmm", kernels=("gemm", "reduce"), **shapes)
    profile.run("add", Input_Dims=[[4, 8], [4, 8]], Input_Strides=[[8, 1], [0, 1]], Input_type=["float"] * 2)
    profile.run("cat", Input_Dims=[[[4], [4]], []], Input_type=["TensorList", "Scalar"])
    launches = exported(build, profile.save(tmp_path / "trace.json"))
    matmul = [(2 * 8 * 16 * 32, 2 * (128 + 512 + 256)), (None, None)]
    assert [(each["flops"], each["bytes"]) for each in launches] == [*matmul * 2, (None, 128 + 32 + 128), (None, None)]
    assert launches[0]["attributes"]["shapes"] == "m=8 n=32 k=16"


@pytest.mark.parametrize(("kernel", "findings"), [("sm90_xmma_gemm_f32f32_tf32f32", []), ("sgemm", ["slow_matmul"])])
def test_a_matmul_that_runs_in_tf32_is_not_told_to(build, profile, tmp_path, kernel, findings):
    for step in range(5):
        shapes = {"Input_Dims": [[1024, 1024]] * 2, "Input_type": ["float"] * 2}
        with profile.range(f"ProfilerStep#{step}"), profile.op("aten::mm", **shapes):
            profile.launch(kernel, duration=1000)
    found = explained(build, profile.save(tmp_path / "trace.json"), "--peak=tf32=400e12", "--peak=float32=60e12")
    assert column(found["findings"], "kind") == findings


@pytest.mark.parametrize(
    ("rows", "duration", "findings"), [(8192, 9000, ["slow_matmul"]), (8192, 1500, []), (64, 9000, [])]
)
def test_an_unaligned_matmul_is_found_without_the_clock(build, tmp_path, rows, duration, findings):
    profile = Profile(
        deviceProperties=[{"id": 0, "name": "NVIDIA H200", "computeMajor": 9, "computeMinor": 0, "numSms": 132}]
    )
    for step in range(5):
        shapes = {"Input_Dims": [[rows, 1024], [1024, 50257]], "Input_type": ["c10::BFloat16"] * 2}
        with profile.range(f"ProfilerStep#{step}"), profile.op("aten::mm", **shapes):
            profile.launch("gemm", duration=duration)
    assert column(explained(build, profile.save(tmp_path / "trace.json"))["findings"], "kind") == findings


@pytest.mark.parametrize(("strides", "size"), [([[50257, 1], [1024, 1]], 50257), ([[1, 8192], [1024, 1]], None)])
def test_a_matmuls_alignment_goes_by_its_strides(build, profile, tmp_path, strides, size):
    shapes = {"Input_Dims": [[8192, 50257], [50257, 1024]], "Input_type": ["c10::BFloat16"] * 2}
    with profile.op("aten::mm", **shapes, Input_Strides=strides):
        profile.launch("gemm")
    assert exported(build, profile.save(tmp_path / "trace.json"))[0]["attributes"].get("unaligned_size") == size


def steps(profile, count=4, duration=500, first=10):
    for step in range(first, first + count):
        with profile.range(f"ProfilerStep#{step}"):
            with profile.op("aten::mm"):
                profile.launch("gemm", duration=duration)
            details = {"Collective_name": "allreduce", "dtype": "Float", "In_msg_nelems": 1 << 18, "Group_size": 2}
            with profile.op("c10d::allreduce_"), profile.op("record_param_comms", Process_Group_Name="0", **details):  # noqa: SIM117
                with profile.range("nccl:all_reduce"):
                    profile.launch("ncclDevKernel_AllReduce_Sum_f32", duration=1000 - duration)
    return profile


def test_a_folder_of_ranks_has_steps_and_its_late_rank(build, tmp_path):
    for rank, duration in enumerate((300, 900)):
        steps(Profile(distributedInfo={"rank": rank}), duration=duration).save(
            tmp_path / f"host{rank}.pt.trace.json.gz"
        )
    (tmp_path / "config.json").write_text('{"layers": 2}')
    found = explained(build, tmp_path)
    assert (found["step"]["wall_ns"], column(found["steps"], "number")) == (1000 * US, [11, 12, 13])
    assert found["collectives"]["latest"] == "rank 1"
    assert {(each["rank"], each["phase"], each["buffer"]) for each in exported(build, tmp_path)} == {
        (rank, *label) for rank in (0, 1) for label in (("", "mm"), ("communication", "allreduce 1.0 MiB"))
    }


def test_the_cycles_of_a_schedule_are_no_further_ranks(build, tmp_path):
    for rank, duration in enumerate((300, 900)):
        for first in (10, 30):
            profile = steps(Profile(distributedInfo={"rank": rank}), duration=duration, first=first)
            profile.save(tmp_path / f"host{rank}.{first}.pt.trace.json")
    found = explained(build, tmp_path)
    assert (len(found["devices"]), found["collectives"]["latest"]) == (2, "rank 1")


def test_work_from_before_the_profile_is_no_part_of_its_only_step(build, profile, tmp_path):
    profile.gpu_now += 50
    profile.on_gpu("earlier", correlation=1, duration=700)
    trace = steps(profile, count=1).save(tmp_path / "trace.json")
    assert explained(build, trace)["step"]["wall_ns"] == 1000 * US
    assert column(exported(build, trace), "call_ns")[0] is None
    assert "Steps are marked by torch.profiler's step()" in build.kernmark("explain", trace).stdout


def test_a_graphs_replays_are_steps(build, profile, tmp_path):
    for _ in range(9):
        profile.launch("a", "b", "a", "b", call="hipGraphLaunch", duration=100)
    assert explained(build, profile.save(tmp_path / "trace.json"))["step"]["wall_ns"] == 400 * US


def test_diff_compares_two_profiles(build, tmp_path):
    traces = []
    for duration in (1000, 1500):
        profile = Profile()
        for step in range(9):
            with profile.range(f"ProfilerStep#{step}"):
                profile.launch("k", duration=duration)
        traces.append(profile.save(tmp_path / f"{duration}.json"))
    assert build.kernmark("diff", *traces, "--gate=5", check=False).returncode == 3


def test_times_keep_their_nanoseconds(build, profile, tmp_path):
    profile.facts["baseTimeNanoseconds"] = 5
    profile.add("kernel", "k", "start", 0.001)
    trace = profile.save(tmp_path / "trace.json")
    trace.write_text(trace.read_text().replace('"start"', f"{START}.123"))
    assert [(each["start_ns"], each["gpu_ns"]) for each in exported(build, trace)] == [(START * 1000 + 128, 1)]


def test_a_runs_own_trace_comes_before_a_profile_beside_it(build, plain_trace, tmp_path):
    alone = build.report(plain_trace())
    (tmp_path / "trace.json").write_bytes(STORED.read_bytes())
    assert build.report(tmp_path) == alone


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + json.dumps(json.loads(text), indent=2).replace("\n", "\r\n").encode(),
        lambda text: json.dumps(json.loads(text), sort_keys=True).encode() + b"\n" * (1 << 19),
        lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
    ],
)
def test_a_file_that_was_saved_again(build, tmp_path, saved):
    (tmp_path / "trace").write_bytes(saved(STORED.read_bytes()))
    assert build.report(tmp_path / "trace") == build.report(STORED)


def nested(count):
    events = [{"ph": "X", "cat": "cpu_op", "name": "a", "ts": 1, "dur": 9}] * count
    return json.dumps({"traceEvents": [*events, {"ph": "X", "cat": "kernel", "ts": 1, "dur": 1}]}).encode()


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        (lambda text: text[:2000], "cut off at byte 2000"),
        (lambda text: gzip.compress(text)[:-20], "the gzip file is cut off"),
        (lambda text: gzip.compress(text)[:-8] + bytes(8), "cannot be unpacked"),
        (lambda text: text[:2000] + bytes(99) + text[2099:], "damaged at byte 2000"),
        (lambda text: text + text, "damaged at byte"),
        (lambda text: text.replace(b"traceEvents", b"nodes"), 'has no "traceEvents"'),
        (lambda text: text.replace(b'"cudaLaunchKernel", "pid": 100', b'"x", "pid": 1', 1), "several processes"),
        (lambda _: b'{"traceEvents": [{"name": "' + b"a" * (1 << 21), "longer than the limit of 1 MiB"),
        (lambda _: b'{"traceEvents": ' + b"[" * 99, "nested over 32 deep"),
        (lambda _: nested(3000), "over 2048 functions and ops are open"),
        (lambda _: b'{"traceEvents": []}', "ProfilerActivity.CUDA"),
    ],
)
def test_a_spoilt_file_is_refused_with_the_cause(build, tmp_path, spoilt, message):
    (tmp_path / "trace.json").write_bytes(spoilt(STORED.read_bytes()))
    result = build.kernmark("report", tmp_path / "trace.json", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
