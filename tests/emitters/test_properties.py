"""The emitters' text parsers read back whatever structure is printed for them."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from kernmark.emitters.brackets import split_outside_brackets
from kernmark.emitters.files import read_text
from kernmark.emitters.inductor.wrapper import Wrapper
from kernmark.emitters.iree.locations import Locations
from kernmark.emitters.xla.hlo import phase_of, scope_of
from kernmark.emitters.xla.thunks import Thunk, read_thunks

seeded = settings(derandomize=True, database=None, deadline=None)
names = st.text("abcxyz_019", min_size=1, max_size=6).map("n{}".format)


@seeded
@given(
    st.lists(st.recursive(names, lambda inner: st.lists(inner).map(lambda items: f"({','.join(items)})")), min_size=1)
)
def test_lists_split_at_their_own_commas(items):
    assert split_outside_brackets(",".join(items), ",", "(", ")") == items


@seeded
@given(
    lines=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\ufeff"))),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_text_is_the_same_however_it_was_saved(tmp_path_factory, lines, encoding, end):
    file = tmp_path_factory.getbasetemp() / "saved.txt"
    file.write_bytes(end.join(lines).encode(encoding))
    assert read_text(file) == "\n".join(lines)


@seeded
@given(
    st.lists(st.lists(names, min_size=1), min_size=1),
    st.sampled_from(["{}", "jvp({})", "transpose(jvp({}))"]),
    st.booleans(),
)
def test_xla_scopes_come_out_of_their_transformations(groups, transformation, is_mapped):
    parts = [transformation.format(("vmap({})" if is_mapped else "{}").format("/".join(group))) for group in groups]
    op_name = "/".join(["jit(step)", *parts, "dot_general"])
    assert scope_of(op_name) == [name for group in groups for name in group]
    assert phase_of(op_name) == {"{": None, "j": "forward", "t": "backward"}[transformation[0]]


def nested_thunks(inner):
    parts = st.dictionaries(st.sampled_from(["condition", "body", "true_branch"]), st.lists(inner, min_size=1))
    return st.builds(Thunk, st.integers(0, 999), st.just("kWhile"), st.none(), parts)


def thunk_lines(thunks, indent):
    for thunk in thunks:
        detail = f"{thunk.kernel} grid: [1, 1, 1]" if thunk.kernel else ""
        yield f"{indent}{thunk.number:03}: {thunk.kind} [source | sink] {detail}"
        for heading, part in thunk.parts.items():
            yield f"{indent}  {heading}:"
            yield from thunk_lines(part, indent + "    ")


@seeded
@given(
    st.lists(
        st.recursive(
            st.builds(Thunk, st.integers(0, 999), st.just("kCustomKernel"), names), nested_thunks, max_leaves=12
        )
    )
)
def test_xla_thunks_keep_their_nesting(tmp_path_factory, thunks):
    file = tmp_path_factory.getbasetemp() / "thunks.txt"
    file.write_text("\n".join(thunk_lines(thunks, "")))
    assert read_thunks(file) == thunks


@seeded
@given(
    st.lists(
        st.tuples(st.text("ab ()[]#.:<>", min_size=1), st.integers(1, 9999), st.booleans()), min_size=1, max_size=8
    )
)
def test_iree_call_stacks_are_the_same_with_or_without_aliases(frames):
    aliases, location = [], None
    for name, line, is_aliased in frames:
        frame = f'"{name}"("model.py":{line}:4)'
        location = f"callsite({frame} at {location})" if location else frame
        if is_aliased:
            aliases.append(f"#loc{len(aliases)} = loc({location})")
            location = f"#loc{len(aliases) - 1}"
    assert Locations("\n".join(aliases)).stack(location) == [(name, f"model.py:{line}") for name, line, _ in frames]


@seeded
@given(
    st.lists(
        st.tuples(st.none() | st.integers(0, 2), st.lists(names, min_size=1, unique=True), st.booleans()), min_size=1
    )
)
def test_an_inductor_wrapper_gives_its_calls_in_order(calls):
    source = "def triton_poi_{0}(in_ptr0, out_ptr0, XBLOCK: tl.constexpr):\\n  pass"
    lines = [f"triton_poi_{n} = async_compile.triton('triton_poi_{n}', '{source.format(n)}')" for n in range(3)]
    lines += ["def call(args):", "    with torch.cuda._DeviceGuard(0):"]
    expected = []
    for index, (kernel, ops, has_noise) in enumerate(calls):
        statements = [f"buf{index} = empty_strided_cuda((4,), (1,))", "del buf0", ""] if has_noise else []
        statements.append(f"# Source Nodes: [x], Original ATen: [{', '.join(f'aten.{op}' for op in ops)}]")
        if kernel is None:
            statements.append(f"extern_kernels.mm(arg0, arg1, out=buf{index})")
        else:
            statements.append(f"triton_poi_{kernel}.run(arg0, buf{index}, stream=stream0)")
        lines += [f"        {statement}" for statement in statements]
        expected.append(
            ("*", [f"buf{index}"], ["mm"]) if kernel is None else (f"triton_poi_{kernel}", [f"buf{index}"], ops)
        )
    sites = Wrapper("\n".join([*lines, "    return ()"]), Path("wrapper.py")).program().sites
    assert [(site.kernel, site.buffers, site.ops) for site in sites] == expected
