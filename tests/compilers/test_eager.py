"""The whole step: eager ops, the layers around compiled code, the optimizer, communication and captured graphs.

The expected labels follow from programs/eager.py.
"""

import itertools
import re
from collections import Counter, defaultdict

import pytest

from support.build import ROOT, run
from support.compilers import PROGRAMS, PYTHON_SETTINGS
from support.explanation import explained
from support.export import export_journal
from support.files import comment_at
from support.launches import column, exported

SCRIPT = PROGRAMS / "eager.py"


def forward(phase, *blocks, program="Stack"):
    return [f"{program}/{phase}/{block}/{name}".replace("//", "/") for block in blocks for name in ("up", "down")]


def backward(*blocks):
    """A product has one gradient for its weight, and one for its input."""
    return [f"Stack/backward/{block}/{name}" for block in blocks for name in ("down", "down", "up", "up")]


FIRST, SECOND = "layers.0", "layers.1"
TRAINING = forward("forward", FIRST, SECOND) + backward(SECOND, FIRST)
CHECKPOINTED = forward("forward", FIRST, SECOND) + [
    label for block in (SECOND, FIRST) for label in forward("recompute", block) + backward(block)
]
#: The labels of each case's matrix products, in order.
PRODUCTS = {
    **dict.fromkeys(["plain", "tied_weights", "compiled_layers", "optimized_modules", "ddp", "fsdp"], TRAINING),
    **dict.fromkeys(["checkpointed", "reentrant", "wrapped_for_checkpoints"], CHECKPOINTED),
    **dict.fromkeys(["compiled_and_checkpointed", "checkpointed_and_compiled"], CHECKPOINTED),
    **dict.fromkeys(["through_forward", "layer_removed", "cpp_wrapper"], forward("inference", FIRST, SECOND)),
    **dict.fromkeys(["with_optimizer", "with_closure"], forward("forward", FIRST) + backward(FIRST)),
    "one_layer_twice": forward("inference", "layers", "layers"),
    "with_function_modules": [*forward("inference", FIRST), "Stack/inference"],
    "sequential": [f"Sliced/inference/parts.{part}" for part in (0, 1, 2, 1, 2)],
    "models_come_and_go": [*(block := forward("forward", "", program="Block")), "Other/forward/head", *block],
    "after_an_exception": ["Stack/inference/layers.0/up", *forward("inference", "", program="Block")],
    "graphed_without_weights": [f"Stack/inference/layers.{layer}" for layer in (0, 0, 1, 1, 2, 2)],
    "captured": [
        label
        for program in ("Stack", "Stack (graph 1)", "Stack (graph 2)", "Stack (graph 2)")
        for label in forward("inference", FIRST, program=program)
    ],
    "captures_its_layers": [
        *forward("inference", FIRST, program="Stack (graph 3)"),
        *forward("inference", SECOND, program="Stack (graph 4)"),
    ],
}
CASES = [*PRODUCTS, "two_threads", "in_scope", "with_hooks_around_the_update"]


def by_case(build, outcome):
    """The launches in each case's range, on whichever thread."""
    cases = defaultdict(list)
    for launch in sorted(exported(build, outcome.folder), key=lambda launch: launch["call_ns"]):
        case, _, launch["scope"] = launch["scope"].partition("/")
        cases[case if launch["path"].startswith("app_range:") else None].append(launch)
    return cases


def label_of(launch, *more):
    return "/".join(filter(None, (launch[key] for key in ("program", "phase", "scope", *more))))


def products(launches):
    return [label_of(launch) for launch in launches if launch["kernel"] == "gemm"]


@pytest.fixture(scope="module")
def recorded(pytorch, tmp_path_factory):
    return pytorch.run(tmp_path_factory.mktemp("eager"), "out", SCRIPT, *CASES, profiler="cupti")


@pytest.fixture(scope="module")
def cases(build, recorded):
    return by_case(build, recorded)


@pytest.mark.parametrize("case", PRODUCTS)
def test_each_product_has_its_module(cases, case):
    assert products(cases[case]) == PRODUCTS[case]


def test_dynamo_does_the_same_without_kernmark(pytorch, recorded):
    compiled = [case for case in CASES if re.search("compiled|optimized|ddp|graphed|cpp", case)]
    plain = pytorch.run(recorded.folder.parent, "plain", SCRIPT, *compiled, with_kernmark=False)
    assert plain.result.stdout == recorded.result.stdout
    assert "'graph_break': {}" in plain.result.stdout
    assert "unique_graphs" in plain.result.stdout


def test_backward_and_the_loss_have_the_op_and_the_line(cases):
    remarks = [(each, comment_at(SCRIPT, each["attributes"]["source_line"])) for each in cases["plain"]]
    assert [
        (label_of(each, "buffer"), remark) for each, remark in remarks if remark and SECOND not in each["scope"]
    ] == [
        ("Stack/forward/layers.0/up/linear", "up"),
        ("Stack/forward/layers.0/sin", "the sine"),
        ("forward/tanh", "the loss"),
        ("forward/sum", "the loss"),
        ("backward/tanh_backward", "the loss"),
        ("Stack/backward/layers.0/cos", "the sine"),
        ("Stack/backward/layers.0/mul", "the sine"),
        ("Stack/backward/layers.0/up/mm", "up"),
        ("Stack/backward/layers.0/up/mm", "up"),
        ("Stack/backward/layers.0/up/add_", "up"),
    ]
    assert all(each["source"] == f"eager.py:{each['attributes']['source_line']}" for each in cases["plain"])
    assert {each["attributes"]["source_file"] for each in cases["plain"]} == {str(SCRIPT)}


def test_a_tied_weights_gradient_belongs_to_neither_layer(cases):
    assert label_of(cases["tied_weights"][-1], "buffer") == "Stack/backward/add_"


def test_scopes_and_ranges_reach_autograds_thread(cases):
    assert len(set(column(cases["in_scope"], "thread"))) == 2
    assert products(cases["in_scope"]) == [label.replace("layers", "train/layers") for label in TRAINING]


def test_other_threads_have_paths_of_their_own(cases):
    assert products(cases["two_threads"]) == forward("inference", FIRST)
    assert [each["program"] for each in cases[None] if each["kernel"] == "gemm"].count("First") == 4


@pytest.mark.parametrize("case", ["with_optimizer", "with_closure"])
def test_the_optimizer_includes_clipping(cases, case):
    phases = [phase for phase, _ in itertools.groupby(column(cases[case], "phase"))]
    assert phases == ["", "forward", "backward", "optimizer"]
    assert [each["buffer"] for each in cases[case] if each["phase"] == "optimizer"] == ["clamp_"] * 2 + ["add_"] * 2


def test_a_gradients_norm_and_an_average_of_the_weights_have_no_phase(cases):
    phases = {each["buffer"]: each["phase"] for each in cases["with_hooks_around_the_update"]}
    assert (phases["sub"], phases["linalg_vector_norm"], phases["lerp_"]) == ("forward", "", "")


def test_fsdps_copies_have_the_layer_that_they_are_for(cases):
    """In backward, the first layer's weights are gathered before the second layer runs."""
    places = [(each["phase"], each["scope"].partition("/")[0]) for each in cases["fsdp"] if each["scope"]]
    copies = "communication"
    assert [place for place, _ in itertools.groupby(places)] == [
        (copies, FIRST), ("forward", FIRST), (copies, SECOND), ("forward", SECOND), (copies, SECOND), (copies, FIRST),
        ("backward", SECOND), (copies, SECOND), (copies, FIRST), ("backward", FIRST), (copies, FIRST),
    ]  # fmt: skip


def test_a_collective_has_its_name_and_size(pytorch, tmp_path):
    """NCCL cannot run here. This announces a collective as PyTorch's process group does, and its `Work` outlives it."""
    (tmp_path / "collective.cpp").write_text("""
#include <ATen/cuda/Sleep.h>
#include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>
#include <torch/csrc/distributed/c10d/Work.hpp>
extern "C" [[gnu::visibility("default")]] void* begin() {
  const std::vector<int64_t> none;
  RECORD_PARAM_COMMS(0, std::make_tuple("0", "default"), 0, "allreduce", 1 << 18, 1 << 18, at::kFloat, none, none, 0, 1, 1);
  auto* work = new c10d::Work(0, c10d::OpType::ALLREDUCE, "nccl:all_reduce");
  at::cuda::sleep(1);
  return work;
}
extern "C" [[gnu::visibility("default")]] void gather() {
  const std::vector<int64_t> none;
  RECORD_PARAM_COMMS(0, std::make_tuple("0", "default"), 0, "allGatherSingleImpl", 8, 8, at::kFloat, none, none, 0, 1, 1);
  at::cuda::sleep(1);
}""")
    script = """
import ctypes, subprocess, torch
from kernmark.live.pytorch.hooks import flags_for
link = ["-shared", "-fPIC", f"-L{torch.__path__[0]}/lib", "-ltorch_cuda", "-ltorch_cpu", "-lc10"]
subprocess.run(["g++", *flags_for(torch), "-O0", "collective.cpp", *link, "-o", "collective.so"], check=True)
torch.cuda.init()
ctypes.CDLL("./collective.so").begin()
torch.cuda._sleep(1)
ctypes.CDLL("./collective.so").gather()"""
    outcome = pytorch.run(tmp_path, "out", "-c", script, KERNMARK_CALLERS="off")
    assert (
        re.sub(r"_Z\S+", "kernel", outcome.timeline())
        == "[communication [allreduce 1.0 MiB kernel ] ] kernel [communication [allgather 32 B kernel ] ]"
    )


@pytest.mark.parametrize("case", ["with_closure", "own_steps"])
def test_steps_and_invocations(build, pytorch, tmp_path, case):
    found = by_case(build, pytorch.run(tmp_path, "out", SCRIPT, case, profiler="cupti"))
    for number, launches in enumerate((found[None], found[case]), 1):
        assert {(each["step"], each["invocation"]) for each in launches if each["program"]} == {(number, number)}
        assert {each["step"] for each in launches if each["phase"] == "optimizer"} == {number}


def test_at_a_coarse_granularity_the_report_takes_no_eager_op_for_compiled_code(build, pytorch, recorded, cases):
    case = "checkpointed_and_compiled"
    coarse = pytorch.run(recorded.folder.parent, "coarse", SCRIPT, case, profiler="cupti", KERNMARK_GRANULARITY="phase")
    pairs = list(zip(by_case(build, coarse)[case], cases[case], strict=True))
    assert all(found["phase"] == full["phase"] for found, full in pairs)
    assert {found["buffer"] for found, full in pairs if " = " not in full["buffer"]} == {""}
    assert all(found["buffer"] == full["buffer"] for found, full in pairs if full["kernel"].startswith("triton"))


def test_a_copy_from_the_host_is_input_unless_it_is_the_models_weights(build, pytorch, tmp_path):
    script = "import torch; torch.cuda.init(); torch.nn.Linear(2, 2, bias=False).cuda(); torch.ones(2).cuda().cpu()"
    # The stand-in runtime passes no copy on to the driver, so here the shim must come before it.
    outcome = pytorch.run(tmp_path, "out", "-c", script, LD_PRELOAD=f"{build.shim}:{pytorch.environment['LD_PRELOAD']}")
    assert outcome.timeline() == "[to ] [input [to ] ] [to ]"


def test_without_a_compiler_forward_keeps_its_modules(pytorch, tmp_path):
    outcome = pytorch.run(tmp_path, "out", SCRIPT, "plain", XDG_CACHE_HOME=tmp_path, CXX="no-such-compiler")
    assert ["no-such-compiler was not found" in line for line in outcome.messages] == [True]
    labels = Counter(label for label, kernel in outcome.by_case()["plain"] if kernel == "gemm")
    assert labels == Counter(forward("forward", FIRST, SECOND) + ["backward"] * 8)


def test_it_can_be_turned_off(pytorch, tmp_path):
    launches = pytorch.run(tmp_path, "out", SCRIPT, "plain", KERNMARK_EAGER="0", KERNMARK_CALLERS="off").by_case()[
        "plain"
    ]
    assert {label for label, _ in launches} == {""}


@pytest.mark.parametrize("source", ["OP_HOOKS", "ALLOCATOR_HOOKS"])
def test_the_hooks_pass_clang_tidy(pytorch, source):
    """`scripts/lint` cannot check them, since they need PyTorch's headers."""
    script = (
        f"import torch; from kernmark.live.pytorch import hooks; print(hooks.{source}, '--', *hooks.flags_for(torch))"
    )
    arguments = run([pytorch.python, "-c", script], PYTHON_SETTINGS | {"PYTHONPATH": ROOT / "python"}).stdout.split()
    result = run(["clang-tidy-22", "--quiet", *arguments], check=False)
    assert (result.returncode, result.stdout) == (0, "")


def test_the_time_in_a_data_loader_is_a_finding_with_its_line(build, pytorch, tmp_path):
    script = PROGRAMS / "slow_loader.py"
    found = explained(build, pytorch.run(tmp_path, "out", script, profiler="cupti").folder)
    (finding,) = (each for each in found["findings"] if each["kind"] == "input")
    assert finding["ns_per_step"] >= 49_000_000
    assert comment_at(script, finding["source"]) == "the loader"


def test_a_synchronise_call_has_its_own_line(build, pytorch, tmp_path):
    script = PROGRAMS / "slow_loader.py"
    folder = pytorch.run(tmp_path, "out", script, profiler="cupti").folder
    build.kernmark("report", folder, "--format=perfetto", "-o", tmp_path / "timeline")
    line = script.read_text().split("\n").index("    torch.cuda.synchronize()  # the wait") + 1
    assert (tmp_path / "timeline").read_bytes().count(f"slow_loader.py:{line}".encode()) == 6


def test_steps_are_counted_and_graphs_labelled_while_nothing_is_recorded(build, pytorch, tmp_path):
    variables = {"KERNMARK_STEPS": "6:99", "KERNMARK_RECORDING_START": "manual"}
    outcome = pytorch.run(tmp_path, "out", PROGRAMS / "long_job.py", profiler="cupti", **variables)
    products = [each for each in exported(build, outcome.folder) if each["kernel"] == "gemm"]
    in_a_step = [*(f"forward/{n}" for n in "01"), *(f"backward/{n}" for n in "110"), *(f"inference/{n}" for n in "01")]
    assert [(each["step"], f"{each['phase']}/{each['scope']}") for each in products] == [
        (step, label) for step in (6, 7, 8) for label in in_a_step
    ]


def test_fsdps_stages_on_a_mesh_of_experts_have_their_layer(build, pytorch, tmp_path):
    script = """
import torch
from torch.profiler import record_function
class Experts(torch.nn.Module):
    def forward(self, x):
        with record_function("FSDP::pre_forward (0) [pg=8]"):
            return x.exp()
class Dense(torch.nn.Module):
    def forward(self, x):
        with record_function("FSDP::pre_forward (1) [pg=8]"):
            return x.exp()
x = torch.nn.Sequential(Experts(), Dense())(torch.ones(2, device="cuda"))
with record_function("FSDP::all_gather (1) [pg=8]"):
    x.sin()"""
    last = exported(build, pytorch.run(tmp_path, "out", "-c", script, profiler="cupti").folder)[-1]
    assert (last["phase"], last["scope"]) == ("communication", "1")


def test_the_recorder_and_nvtx_give_equal_rows(build, pytorch, recorded, tmp_path):
    def rows(trace):
        kernels = (each for each in exported(build, trace) if not each["kernel"].startswith("["))
        return Counter((each["path"], each["source"], each["invocation"]) for each in kernels)

    under_nvtx = export_journal(pytorch.run(tmp_path, "out", SCRIPT, *CASES), tmp_path / "out/trace.sqlite")
    assert rows(under_nvtx) == rows(recorded.folder)
