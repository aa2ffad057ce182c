"""Each rule on a constructed step that has its fault, and on look-alikes that do not."""

import contextlib
import functools
import json
import zlib

import pytest

from support.explanation import US, explained, op, product, steps_of
from support.export import FILL, PAGEABLE_TO_GPU, PINNED_TO_GPU, TO_HOST

PHASE, SCOPE, OP = 2, 3, 4
GEMM = "nvjet_tst_128x256"
POINTWISE = "void at::native::vectorized_elementwise_kernel<4>()"
SOFTMAX = "void softmax_warp_forward<float>()"
REDUCE = "void at::native::reduce_kernel<512, 1>()"
GATHER = "void at::native::vectorized_gather_kernel<16, long>()"
SCATTER = "void at::native::indexFuncLargeIndex<float>()"
CAST = "void at::native::vectorized_elementwise_kernel<4, at::native::bfloat16_copy_kernel_cuda>()"
CAT = "void at::native::CatArrayBatchedCopy<float>()"
CONVOLUTION = "sm90_xmma_fprop_implicit_gemm"
TO_NHWC = "void cudnn::engines_precompiled::nchwToNhwcKernel<float>()"
FOREACH = "void at::native::multi_tensor_apply_kernel<{}>()"
ALL_REDUCE = "ncclDevKernel_AllReduce"


class Step:
    """What a case writes its step with. Times are in microseconds."""

    def __init__(self, export):
        self.export = export

    def run(self, name, kernel, duration, line="model.py:1", host=0, **options):
        export = self.export
        export.now += host * US
        site = 2 * zlib.crc32(f"{name} {line}".encode()) + 10**6 + 1
        export.string(f"kernmark-site-1 {site} {line}\n{{}}")
        export.push(name, OP, site)
        if work := options.pop("work", None):
            export.mark_work(**work)
        export.launch(kernel, duration * US, **options)
        export.pop()

    @contextlib.contextmanager
    def inside(self, name, kind=PHASE):
        self.export.push(name, kind)
        yield
        self.export.pop()

    def read(self, line="train.py:9", name="item"):
        self.run(name, TO_HOST, 1, line)
        self.export.synchronise()

    def body(self, duration=1000):
        """Work that no rule has anything to say about."""
        with self.inside("body", SCOPE):
            self.run("gelu", POINTWISE, 1, "model.py:90")
            self.run("mm", GEMM, duration, "model.py:91")


def found_in(build, export, case):
    export.add_gpus()
    return explained(build, steps_of(export, lambda export, _: case(Step(export))))


def attention(step, first="bmm", middle=("softmax", SOFTMAX), second=100):
    step.run(first, GEMM, 100, "model.py:10")
    step.run("mul", POINTWISE, 200, "model.py:11")
    step.run(*middle, 400, "model.py:12")
    step.run(first, GEMM, second, "model.py:13")
    step.body()


def xla_attention(step, kernel="fusion_softmax"):
    for name, duration in (("gemm_fusion_dot_1", 100), (kernel, 400), ("gemm_fusion_dot_2", 100)):
        step.export.launch(name, duration * US)


def chain(step, kernel=POINTWISE, duration=100, between=False):
    for number, name in enumerate(["mul", "add", "tanh", "div", "sub"]):
        step.run(name, kernel, duration, f"model.py:{20 + number // 3}")
        if between:
            step.run("mm", GEMM, 100)
    step.run("mm", GEMM, 10 * duration, "model.py:30")


def messages(step, first="index_select", last=SCATTER):
    step.run(first, GATHER, 300, "conv.py:5")
    step.run("mul", POINTWISE, 200, "conv.py:6")
    step.run("index_add_", last, 500, "conv.py:7")
    step.run("mm", GEMM, 1000)


def optimizer(step, functors=("Lerp", "Mul", "Sqrt", "Div")):
    step.body()
    with step.inside("optimizer"):
        for functor in functors:
            step.run("_foreach_" + functor, FOREACH.format(functor), 100, "train.py:40")


def convolutions(step, conversion=100, name="conv2d"):
    step.run(name, TO_NHWC, conversion, "model.py:50")
    step.run(name, CONVOLUTION, 900, "model.py:50")
    step.body(1)


def autocast(step, phase="inference", name="linear"):
    with step.inside(phase):
        step.run(name, CAST, 100, "model.py:60")
        step.run("linear", GEMM, 900, "model.py:60")


def growing_cache(step, name="cat", phase="inference"):
    with step.inside(phase):
        step.run(name, CAT, 400, "cache.py:3")
        step.run("mm", GEMM, 600)


def averages(step, trips=50, module="ema", kernel=POINTWISE):
    step.body(100)
    for trip in range(trips):
        with step.inside(module.format(trip), SCOPE):
            step.run("lerp_", kernel, 2, "train.py:70", host=20)


def experts(step, picks_rows=True):
    for _ in range(16):
        step.run("index", GATHER if picks_rows else POINTWISE, 2, "moe.py:5", host=20)
        step.run("linear", GEMM, 4, "moe.py:6", host=20)
        step.run("index_add_", SCATTER if picks_rows else POINTWISE, 2, "moe.py:7", host=20)


def micro_batches(step, duration=3, updates=False):
    for _ in range(4):
        for phase in ["forward", "backward"] + ["optimizer"] * updates:
            with step.inside(phase):
                step.run("mm", GEMM, duration, host=20)
                step.run("gelu", POINTWISE, 1, host=20)


def outside_jit(step, ops=40, host=50):
    step.export.launch("gemm_fusion_dot", 500 * US)
    for number in range(ops):
        step.export.now += host * US
        step.export.launch("wrapped_add" if number % 2 else "wrapped_multiply", 2 * US)


def graph_break(step, breaks=True, second="forward"):
    with step.inside("forward"):
        step.run("buf0 = gelu", "triton_poi_fused_0", 500, host=100)
        if breaks:
            step.read("model.py:80")
    with step.inside(second):
        step.run("buf1 = tanh", "triton_poi_fused_1", 500, host=200)


def checkpoints(step, phase="recompute", kernel=GEMM):
    for name, each in (("forward", GEMM), (phase, kernel), ("backward", GEMM)):
        with step.inside(name):
            step.run("linear", each, 300, "model.py:33")


def matmul(step, duration=2000, **work):
    step.run("mm", GEMM, duration, "model.py:44", work=product(**work))


def reads_the_loss(step, host=300, reads=True):
    step.run("mm", GEMM, 1000, host=host)
    if reads:
        step.read()


def uploads(step, copy, duration=200, is_hidden=False):
    export, start = step.export, step.export.gpu_now
    export.stream = 8 if is_hidden else 7
    step.run("to", copy, duration, "train.py:5")
    export.stream, export.gpu_now = 7, start if is_hidden else export.gpu_now
    step.run("mm", GEMM, 1000)


def communicates(step, duration=400, is_hidden=False):
    export, start = step.export, step.export.gpu_now
    export.stream = 8
    step.run("allreduce", ALL_REDUCE, duration, "train.py:6")
    export.stream, export.gpu_now = 7, start if is_hidden else export.gpu_now
    step.run("mm", GEMM, 1000)


def loads(step, host=1400, name="enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"):
    step.export.push(name, domain="")
    step.export.now += host * US
    step.export.pop(domain="")
    step.run("mm", GEMM, 1000)


def frees(step, host=1400, call="cudaFree_v3020"):
    step.export.enter(call)
    step.export.now += host * US
    step.export.leave()
    step.run("mm", GEMM, 1000)


def small_layers(step, duration=5, host=20):
    for layer in range(50):
        with step.inside(f"layers.{layer}", SCOPE):
            step.run("linear", GEMM, duration, "model.py:7", host=host)
            step.run("relu", POINTWISE, 1, "model.py:7", host=1)


like = functools.partial
#: The finding, words of its remedy, its line, its saving in microseconds, the case, and then the look-alikes.
RULES = {
    "attention": ("unfused_attention", "scaled_dot_product", "model.py:12", 680, attention, {
        "a router": like(attention, first="linear"),
        "a loss": like(attention, middle=("log_softmax", SOFTMAX)),
        "unlike matmuls": like(attention, second=900),
    }),
    "attention in JAX": ("unfused_attention", "jax.nn.dot_product", None, 480, xla_attention, {
        "an activation": like(xla_attention, kernel="loop_tanh_fusion"),
        "a loss": like(xla_attention, kernel="fusion_log_softmax"),
    }),
    "chain": ("fusion", "compile", "model.py:20", 400, chain, {
        "between matmuls": like(chain, between=True),
        "small kernels": like(chain, duration=3),
        "another library's": like(chain, kernel="void flashinfer::elementwise_kernel()"),
    }),
    "gather and scatter": ("fusion", "sparse", "conv.py:7", 800, messages, {
        "an embedding": like(messages, first="embedding"),
        "no scatter": like(messages, last=REDUCE),
    }),
    "optimizer": ("fusion", "fused=True", "train.py:40", 220, optimizer, {
        "fused": like(optimizer, functors=["FusedAdam"] * 4),
        "plain SGD": like(optimizer, functors=["Add"] * 4),
    }),
    "NCHW": ("layout", "channels_last", "model.py:50", 100, convolutions, {
        "a first layer's": like(convolutions, conversion=10),
        "one dimension": like(convolutions, name="conv1d"),
    }),
    "casts": ("layout", "bfloat16", "model.py:60", 100, autocast, {
        "in training": like(autocast, phase="backward"),
        "asked for": like(autocast, name="to"),
    }),
    "concatenation": ("layout", "Allocate the whole", "cache.py:3", 200, growing_cache, {
        "autograd's": like(growing_cache, phase="backward"),
        "inside another op": like(growing_cache, name="stack"),
    }),
    "parameters": ("op_loop", "foreach", "train.py:70", 882, averages, {
        "few": like(averages, trips=6),
        "layers": like(averages, module="layers.{}"),
        "a recurrent net": like(averages, kernel=GEMM),
    }),
    "experts": ("op_loop", "grouped_mm", "moe.py:6", 855, experts, {
        "a recurrent net": like(experts, picks_rows=False),
        "layers": small_layers,
    }),
    "micro-batches": ("op_loop", "micro-batch larger", "model.py:1", 233, micro_batches, {
        "large ones": like(micro_batches, duration=1000),
        "an update after each": like(micro_batches, updates=True),
    }),
    "outside jit": ("uncompiled", "jax.jit", None, 1500, outside_jit, {
        "few": like(outside_jit, ops=5, host=400),
        "one program's kernels": like(outside_jit, host=2),
    }),
    "graph break": ("uncompiled", "fullgraph", "model.py:80", 200, graph_break, {
        "none": like(graph_break, breaks=False),
        "between passes": like(graph_break, second="backward"),
    }),
    "checkpointing": ("recompute", "checkpoint", "model.py:33", 300, checkpoints, {
        "only an activation": like(checkpoints, kernel=POINTWISE),
        "a second pass": like(checkpoints, phase="forward"),
    }),
    "float32": ("slow_matmul", "TF32", "model.py:44", 1667, like(matmul, dtype="float32"), {
        "bfloat16": matmul,
        "small": like(matmul, dtype="float32", flops=1e8),
    }),
    "odd size": ("slow_matmul", "Pad", "model.py:44", 1833, like(matmul, unaligned_size=50257), {
        "fast anyway": like(matmul, duration=150, unaligned_size=50257),
        "aligned": matmul,
    }),
    "item": ("sync", "every few steps", "train.py:9", 300, reads_the_loss, {
        "a short gap": like(reads_the_loss, host=10),
        "no wait": like(reads_the_loss, reads=False),
    }),
    "pageable": ("pageable_copy", "pinned", "train.py:5", 160, like(uploads, copy=PAGEABLE_TO_GPU), {
        "pinned": like(uploads, copy=PINNED_TO_GPU),
        "as fast as pinned": like(uploads, copy=PAGEABLE_TO_GPU, duration=45),
    }),
    "pinned": ("exposed_copy", "second stream", "train.py:5", 200, like(uploads, copy=PINNED_TO_GPU), {
        "hidden": like(uploads, copy=PINNED_TO_GPU, is_hidden=True),
        "short": like(uploads, copy=PINNED_TO_GPU, duration=10),
    }),
    "collective": ("exposed_communication", "Overlap", "train.py:6", 200, communicates, {
        "hidden": like(communicates, is_hidden=True),
        "short": like(communicates, duration=20),
    }),
    "loader": ("input", "num_workers", None, 400, loads, {
        "hidden": like(loads, host=900),
        "other code": like(loads, name="log"),
    }),
    "cudaFree": ("allocator", "Allocate once", None, 400, frees, {
        "hidden": like(frees, host=900),
        "from a pool": like(frees, call="cudaFreeAsync"),
    }),
    "launches": ("host_bound", "CUDAGraph", "model.py:7", 735, small_layers, {
        "long kernels": like(small_layers, duration=50),
        "a fast host": like(small_layers, host=3),
    }),
}  # fmt: skip


def advised(found, kind, words):
    return [each for each in found["findings"] if each["kind"] == kind and words in f"{each['advice']} {each['code']}"]


@pytest.mark.parametrize("name", RULES)
def test_a_fault_comes_first_with_its_line_and_gain(build, export, name):
    kind, words, line, saves, case, _ = RULES[name]
    found = found_in(build, export, case)
    (finding,) = advised(found, kind, words)
    assert (finding["source"], finding["saves_ns"] / US) == (line, pytest.approx(saves, rel=0.03))
    assert finding["saves_ns"] == pytest.approx(found["findings"][0]["saves_ns"], rel=0.001)
    assert (
        finding["saves_range_ns"][0] <= finding["saves_ns"] <= finding["saves_range_ns"][1] <= found["step"]["wall_ns"]
    )
    assert finding["ns_per_step"] <= found["step"]["wall_ns"]


@pytest.mark.parametrize(("name", "look_alike"), [(name, each) for name in RULES for each in RULES[name][-1]])
def test_a_look_alike_does_not_get_the_finding(build, export, name, look_alike):
    kind, words, *_, look_alikes = RULES[name]
    assert advised(found_in(build, export, look_alikes[look_alike]), kind, words) == []


def write_memory(folder, free_gib):
    """A batch takes 10 GiB, and checkpoints save 20."""
    rows = [{"kind": "activations", "bytes": 10 << 30}, {"kind": "parameters", "bytes": (70 - free_gib) << 30}]
    device = {"allocator": "pytorch", "total": 80 << 30, "recomputed": 20 << 30, "peak": {"rows": rows}}
    (folder / "trace-1-1.kmmem").write_text(json.dumps({"kernmark_memory": 1, "process_id": 1, "devices": [device]}))


@pytest.mark.parametrize(
    ("case", "kind", "free_gib", "words", "saves"),
    [
        (checkpoints, "recompute", 40, "Turn checkpointing off", 300),
        (checkpoints, "recompute", 10, "enough for 45% of the layers", 135),
        (checkpoints, "recompute", 0, None, None),
        (micro_batches, "op_loop", 60, "allows 4 times", 233),
        (micro_batches, "op_loop", 15, "allows 2 times", 155),
        (micro_batches, "op_loop", 5, None, None),
    ],
)
def test_advice_that_needs_memory_goes_by_the_headroom(build, export, tmp_path, case, kind, free_gib, words, saves):
    write_memory(tmp_path, free_gib)
    found = [each for each in found_in(build, export, case)["findings"] if each["kind"] == kind]
    assert [(words in f"{each['evidence']} {each['advice']}", each["saves_ns"] / US) for each in found] == (
        [(True, pytest.approx(saves, rel=0.03))] if words else []
    )


@pytest.mark.parametrize(("chain_us", "is_counted"), [(200, True), (10, False)])
def test_compiling_gains_the_padding_only_where_it_fuses_much_too(build, export, chain_us, is_counted):
    def case(step):
        with step.inside("forward"):
            matmul(step, unaligned_size=50257)
            chain(step, duration=chain_us)

    first = found_in(build, export, case)["findings"][0]
    assert (first["kind"], "compiler pads" in first["evidence"]) == (
        "fusion" if is_counted else "slow_matmul",
        is_counted,
    )


def test_the_modelled_steps_are_typical_of_the_run(build, export):
    """Three of these steps fill the model, and those in the middle are the slow ones."""

    def work(export, step):
        for _ in range(9000):
            export.launch(POINTWISE, (14 if step in (5, 6, 7) else 10) * US)

    found = explained(build, steps_of(export, work, count=12))
    assert found["replay"]["replayed_ns"] == pytest.approx(found["step"]["wall_ns"], rel=0.1)


def test_a_call_that_begins_with_a_memset_keeps_its_work(build, export):
    def case(step):
        export.push("mm", OP)
        export.mark_work(**product(unaligned_size=50257))
        export.launch(FILL, US)
        export.mark("work", export.last_work | 1)
        export.launch(GEMM, 2000 * US)
        export.pop()

    found = found_in(build, export, case)
    assert (found["work"]["flops_per_step"], found["findings"][0]["kind"]) == (4096e7, "slow_matmul")


def test_a_faster_kernel_saves_nothing_while_the_host_is_the_limit(build, export):
    def case(step):
        matmul(step, dtype="float32")
        small_layers(step, host=100)

    assert [each["kind"] for each in found_in(build, export, case)["findings"]] == ["host_bound"]


def test_a_faster_kernel_saves_only_until_the_host_is_the_limit(build, export):
    def case(step):
        matmul(step, dtype="float32")
        small_layers(step, host=35)

    (finding,) = found_in(build, export, case)["findings"]
    assert (finding["kind"], finding["saves_ns"] / US) == ("slow_matmul", pytest.approx(2300 - 1800, rel=0.03))


def test_a_faster_kernel_saves_nothing_beside_a_longer_one(build, export):
    def case(step):
        start = export.gpu_now
        export.stream = 8
        matmul(step, dtype="float32")
        export.stream, export.gpu_now = 7, start
        step.body(2500)
        export.synchronise()

    assert found_in(build, export, case)["findings"] == []


def test_a_sync_names_the_others_that_must_go_with_it(build, export):
    def case(step):
        step.read("train.py:3")
        reads_the_loss(step)

    (finding,) = advised(found_in(build, export, case), "sync", "")
    assert {finding["source"], finding["evidence"].split(" at ")[-1].split()[0]} == {"train.py:3", "train.py:9"}


@pytest.mark.parametrize(
    ("name", "words", "uncertainty"),
    [("item", "move those out first", None), ("nonzero", "", "ops whose size depends on data")],
)
def test_a_graph_is_advised_with_what_blocks_it(build, export, name, words, uncertainty):
    def case(step):
        with step.inside("forward"):
            small_layers(step)
            step.read(name=name)
            step.run("mm", GEMM, 1)

    (finding,) = advised(found_in(build, export, case), "host_bound", "CUDAGraph")
    assert words in finding["evidence"]
    assert (finding["uncertainty"] and finding["uncertainty"].split(",")[0]) == uncertainty


@pytest.mark.parametrize(
    ("name", "kernel", "expected"),
    [("add", POINTWISE, "torch.cuda.graph"), ("buf0 = add", "triton_poi_fused_0", "reduce-overhead"),
     ("add.1", "loop_add_fusion", "jax.lax.scan"), ("relax", "relax", "cudaStreamBeginCapture")],
)  # fmt: skip
def test_the_remedy_fits_the_framework(build, export, name, kernel, expected):
    def work(export, _):
        for layer in range(50):
            export.now += 6 * US
            export.push(f"layers.{layer}", SCOPE)
            op(export, name, 2, kernel)
            export.pop()

    (finding,) = explained(build, steps_of(export, work))["findings"]
    assert (finding["kind"], expected in finding["code"]) == ("host_bound", True)


def test_a_modules_forward_and_backward_are_added_up(build, export):
    def case(step):
        for phase, duration in (("forward", 100), ("backward", 200)):
            for layer in range(2):
                with step.inside(phase), step.inside(f"layers.{layer}", SCOPE):
                    step.run("mm", GEMM, duration)
        with step.inside("optimizer"):
            step.run("_fused_adam_", "adam", 50, "train.py:8")

    found = found_in(build, export, case)

    def times(key, name):
        return [(each[name], round(each["ns_per_step"] / US)) for each in found[key]]

    assert times("phases", "name") == [("backward", 400), ("forward", 200), ("optimizer", 50)]
    assert times("modules", "label") == [("layers.*", 600), ("optimizer", 50)]
    assert times("lines", "source") == [("model.py:1", 600), ("train.py:8", 50)]
