"""Each kind of statement and kernel in a wrapper. tests/compilers checks the same on each release's real output."""

import textwrap
from pathlib import Path

import pytest

from kernmark.emitters.inductor.wrapper import Wrapper
from support.build import FIXTURES


def wrapper(statements, definitions=""):
    body = textwrap.indent(textwrap.dedent(statements).strip(), " " * 8)
    return f"# AOT ID: ['0_inference']\n{definitions}\ndef call(args):\n    with torch.cuda._DeviceGuard(0):\n{body}\n    return ()\n"


def read(statements, definitions=""):
    made = Wrapper(wrapper(statements, definitions), Path("cache/ab/wrapper.py"))
    return [(site.kernel, " ".join(site.buffers), " ".join(site.ops)) for site in made.program().sites], made.problems


def kernel(heuristic, parameters, body, name="k", helpers=""):
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return f"{helpers}\n@triton_heuristics.{heuristic}(configs=[])\n@triton.jit\ndef {name}({parameters}):\n{body}\n"


def as_string(source, name="k"):
    """As before PyTorch 2.16."""
    return f"{name} = async_compile.triton({name!r}, {source!r}, device_str='cuda')\n"


@pytest.mark.parametrize(
    "statement",
    [
        "buf1 = torch.ops.aten.view.dtype(buf0, torch.int32)",
        "buf1 = torch.ops.aten.view_as_real.default(buf0)",
        "buf1 = torch.ops.aten.empty_like.default(buf0)",
        "torch.ops.aten.set_.source_Tensor(arg0_1, buf0)",
        "torch.ops.inductor.resize_storage_bytes_.default(buf0, 0)",
        "buf1 = torch.ops._c10d_functional.wait_tensor.default(buf0)",
        "assert_size_stride(buf0, (4,), (1,), 'torch.ops.aten.mm.default')",
        "u0 = buf0.item()",
        "s0 = buf0.size()[0]",
        "buf1 = reinterpret_tensor(buf0, (max(1, s0),), (1,), 0); del buf0",
        "if not (u0 >= 0):\n    raise RuntimeError('u0 >= 0')",
    ],
)
def test_a_statement_that_launches_nothing_is_no_site(statement):
    assert read(statement) == ([], [])


@pytest.mark.parametrize(
    ("statement", "buffers", "op"),
    [
        ("buf1 = torch.ops.higher_order.graphsafe_run_with_rng_state(torch.ops.aten.attend.default, buf0, rng_state=s)", "buf1", "attend"),
        ("buf1 = torch._prims.rng_prims.run_and_save_rng_state(torch.ops.aten.rand.default, [4])", "buf1", "rand"),
        ("buf1 = torch.ops.higher_order.with_effects(token, torch.ops.mine.log.default, buf0)", "buf1", "log"),
        ("torch.ops._c10d_functional.all_reduce_.default(buf0, 'sum', '0')", "buf0", "all_reduce_"),
        ("buf1.copy_(buf0, False)", "buf1", "copy_"),
        ("extern_kernels.mm(buf0, buf0, out=reinterpret_tensor(buf2, (4,), (1,), 0))", "buf2", "mm"),
        ("buf1 = torch.ops.mine.view.default(buf0)", "buf1", "view"),
    ],
)  # fmt: skip
def test_a_library_call_goes_by_the_op_that_runs(statement, buffers, op):
    assert read(statement) == ([("*", buffers, op)], [])


@pytest.mark.parametrize(
    ("statement", "definitions", "problem"),
    [
        ("buf1 = new_backend.launch(buf0)", "", "does not know new_backend.launch()"),
        ("k.run(buf0)", "k = async_compile.novel('k', 'source')", "made by async_compile.novel"),
        ("k.run(buf0)", as_string("def other(): pass"), "no function k"),
        ("if buf0.sum():\n    pass", "", "buf0.sum() may launch inside a condition"),
        ("match buf0:\n    case _:\n        pass", "", "cannot follow a Match statement"),
    ],
)
def test_what_is_not_understood_is_named_and_fails_the_command(build, tmp_path, statement, definitions, problem):
    (tmp_path / "w.py").write_text(wrapper(f"{statement}\nextern_kernels.mm(buf0, buf0, out=buf9)", definitions))
    result = build.kernmark("map", "inductor", "w.py", cwd=tmp_path, check=False)
    assert (result.returncode, result.stderr.split(":")[1]) == (1, " w.py")
    assert problem in result.stderr
    assert '"buf9"' in result.stdout


HELPERS = """
@triton.jit
def put(value, where):
    tl.store(where, value)

@triton.jit
def row(base, index):
    return base + index * 64
"""


@pytest.mark.parametrize("heuristic", ["user_autotune", "template"])
@pytest.mark.parametrize("form", [str, as_string])
@pytest.mark.parametrize(
    ("body", "written"),
    [
        ("tl.store(b + tl.arange(0, N), tl.load(a))", "buf1"),
        ("tl.store(value=tl.load(a), pointer=c)", "buf2"),
        ("OUT = b\nplace = OUT + tl.load(a)\ntl.store(place, 1)", "buf1"),
        ("tl.atomic_max(c, tl.load(a))\ntl.atomic_cas(b, 0, 1)", "buf1 buf2"),
        ("block = tl.make_block_ptr(base=c, shape=(N,))\nblock = tl.advance(block, (1,))\ntl.store(block, 1)", "buf2"),
        ("tl.make_tensor_descriptor(b, [N], [1], [N]).store([0], tl.load(a))", "buf1"),
        ("put(tl.load(a), where=row(c, 1))", "buf2"),
        ("p = b\nfor _ in range(N):\n    tl.store(p, 0)\n    p = c", "buf1 buf2"),
        ("p = a\ntl.load(p)\np = b\ntl.store(p, tl.zeros([N], a.dtype.element_ty))", "buf1"),
    ],
)
def test_every_way_to_store(heuristic, form, body, written):
    source = kernel(heuristic, "a, b, c, N: tl.constexpr", body, helpers=HELPERS)
    ((_, buffers, _),), problems = read("k.run(buf0, buf1, buf2, 1, 1, 1, stream=s)", form(source))
    assert (buffers, problems) == (written, [])


@pytest.mark.parametrize("arguments", ["arg0_1, 64, buf0", "arg0_1, buf0"], ids=["constants passed", "left out"])
def test_a_constant_before_a_pointer_does_not_shift_the_arguments(arguments):
    source = kernel("user_autotune", "x, N: tl.constexpr, y", "tl.store(y, tl.load(x))")
    assert read(f"k.run({arguments}, 1, 1, 1, stream=s)", as_string(source)) == ([("k", "buf0", "k")], [])


def test_a_users_kernel_has_the_name_that_the_driver_knows():
    source = kernel("user_autotune", "y", "tl.store(y, 0)", name="scale_0")
    assert read("scale_0.run(buf0, 1, 1, 1, stream=s)", source) == ([("scale", "buf0", "scale")], [])


def test_a_multi_kernel_is_either_of_its_kernels():
    definitions = "".join(as_string(kernel("reduction", "in_ptr0, out_ptr0", "pass", name), name) for name in "ab")
    definitions += "either = async_compile.multi_kernel('either', [a, b])"
    sites, _ = read("# Source Nodes: [sum_1], Original ATen: [aten.sum]\neither.run(arg0_1, buf0)", definitions)
    assert sites == [("a", "buf0", "sum"), ("b", "buf0", "sum")]


def test_wrappers_are_read_from_the_log_of_two_ranks(make_map, tmp_path):
    files = [FIXTURES / f"inductor/partitioned_{phase}.py" for phase in ("forward", "backward")]
    lines = [
        (
            number,
            f"[rank{pid}]:V1226 10:00:00.123456 {pid} torch/_inductor/graph.py:2345] [0/0] [__output_code] {line}\n",
        )
        for pid, file in enumerate(files)
        for number, line in enumerate(["Output code: ", *file.read_text().split("\n"), "Output code written to: /c.py"])
    ]
    (tmp_path / "train.log").write_text("loss 0.5\n" + "".join(line for _, line in sorted(lines)))
    assert make_map("inductor", tmp_path / "train.log") == make_map("inductor", *files)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        (wrapper("triton_.run(buf0)", "triton_ = async_compile.triton('source')"), "PyTorch 2.0"),
    ],
)
def test_a_wrapper_in_a_cache_that_cannot_be_read_is_named(build, tmp_path, text, cause):
    (tmp_path / "good.py").write_text(wrapper("extern_kernels.mm(buf0, buf0, out=buf9)"))
    (tmp_path / "bad.py").write_text(text)
    result = build.kernmark("map", "inductor", tmp_path, check=False)
    assert result.returncode == 1
    assert "bad.py: " in result.stderr
    assert cause in result.stderr
