"""Long kernel names in a terminal. The names are spelt as nsys and as GCC's demangler spell them."""

FILL = "void at::native::vectorized_elementwise_kernel<(int)4, at::native::FillFunctor<{}>, std::array<char *, (unsigned long)1>>(int, T2, T3)"
COPY = (
    "void at::native::(anonymous namespace)::unrolled_kernel<128, at::native::copy_kernel(at::TensorIteratorBase&)"
    "::{{lambda()#3}}::operator()() const::{{lambda()#{}}}::operator()() const::{{lambda({})#1}}>(int, at::Offsets<2>)"
)


def titles(build, export, *names):
    for position, name in enumerate(names):
        export.launch(name, 1000 - position)
    trace = export.close()
    assert [row["kernel"] for row in build.report(trace)] == list(names)
    lines = build.kernmark("report", trace, "-g", "kernel").stdout.splitlines()[2:]
    return [line.partition("─ ")[2] for line in lines]


def test_a_long_name_keeps_its_function_and_its_arguments_words(build, export):
    names = [FILL.format("float"), FILL.format("c10::BFloat16"), COPY.format(7, "c10::Half"), "void tile<4>(int*)"]
    assert titles(build, export, *names) == [
        "vectorized_elementwise_kernel<4, FillFunctor, float>",
        "vectorized_elementwise_kernel<4, FillFunctor, BFloat16>",
        "unrolled_kernel<128, copy_kernel, Half>",
        "void tile<4>(int*)",
    ]


def test_the_words_that_others_share_go_first(build, export):
    shared = ", ".join(f"cute::SharedPolicy{number}" for number in range(30))
    found = titles(build, export, *(f"void cutlass::gemm<{shared}, {last}>(Params)" for last in ("Relu", "Gelu")))
    assert [title.rpartition(", ")[2] for title in found] == ["Relu>", "Gelu>"]
    assert all(title.startswith("gemm<SharedPolicy0, ") and len(title) <= 100 for title in found)


def test_no_two_kernels_look_the_same(build, export):
    names = [COPY.format(1, "float"), COPY.format(2, "float"), "é" * 75 + "_1", "é" * 75 + "_2", "<" * 150]
    copy, cut = "unrolled_kernel<128, copy_kernel, float>", "é" * 24 + "..." + "é" * 23
    assert titles(build, export, *names) == [copy, f"{copy} #2", f"{cut}_1", f"{cut}_2", "<" * 48 + "..." + "<" * 48]


def test_a_diff_shortens_them_only_in_a_terminal(build, export, plain_trace):
    export.launch(FILL.format("float"))
    traces = [plain_trace(), export.close()]
    assert "  vectorized_elementwise_kernel<4, FillFunctor, float>\n" in build.kernmark("diff", *traces).stdout
    assert FILL.format("float") in build.kernmark("diff", *traces, "--format=csv").stdout
