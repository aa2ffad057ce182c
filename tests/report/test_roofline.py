"""Each site against the device's peaks, on constructed traces."""

import pytest

from support.explanation import US, explained, findings, op, product, steps_of


def three_sites(export, _):
    op(export, "large", 125, work=product())
    op(export, "add", 80, work={"bytes": 2e7})
    op(export, "sort", 50)


def test_sites_are_ranked_by_the_time_that_they_lose(build, export):
    export.add_gpus()
    trace = steps_of(export, three_sites)
    found = explained(build, trace)
    assert [(site["label"], site["roofline_share"], site["lost_ns_per_step"]) for site in found["sites"]] == [
        ("large", pytest.approx(0.8), 25 * US),
        ("add", pytest.approx(0.25), 60 * US),
        ("sort", None, None),
    ]
    assert (found["work"]["ns_with_work_per_step"], found["findings"]) == (205 * US, [])
    text = build.kernmark("explain", trace).stdout
    assert text.index("250 GB/s") < text.index("328 TFLOP/s") < text.index("no known roofline") < text.index("sort")


def test_given_peaks_replace_the_devices(build, export):
    export.add_gpus()
    found = explained(build, steps_of(export, three_sites), "--peak", "bfloat16=8.192e14", "--peak=Memory=2e12")
    assert [site["roofline_share"] for site in found["sites"]] == [pytest.approx(0.4), pytest.approx(0.125), None]


def test_without_peaks_there_are_rates_but_no_roofline(build, export):
    trace = steps_of(export, three_sites)
    assert {site["roofline_share"] for site in explained(build, trace)["sites"]} == {None}
    assert "328 TFLOP/s" in build.kernmark("explain", trace).stdout


@pytest.mark.parametrize("setting", ["bf16=1e12", "memory", "memory=", "memory=-1", "memory=nan", "memory=3TB", "=5"])
def test_a_bad_peak_is_refused(build, export, setting):
    result = build.kernmark("explain", steps_of(export, three_sites), f"--peak={setting}", check=False)
    assert (result.returncode, "as in bfloat16=800e12" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("work", "duration", "cost", "cause"),
    [
        (product("float32"), 2000, 1667, "float32, without tensor cores"),
        (product(unaligned_size=50257), 500, 333, "its size 50257 is not a multiple of 8"),
        (product(unaligned_size=50257), 150, None, None),
        (product(), 2000, None, None),
        (product("float32", flops=1e8), 2000, None, None),
        (product("float32", work_kind="convolution"), 2000, None, None),
    ],
)
def test_a_slow_product_needs_a_cause_that_its_operands_show(build, export, work, duration, cost, cause):
    export.add_gpus()
    found = explained(build, steps_of(export, lambda export, _: op(export, "mm", duration, work=work)))
    assert findings(found) == ([("slow_matmul", cost)] if cost else [])
    assert all(cause in each["evidence"] and each["label"] == "mm" for each in found["findings"])


def test_a_mark_holds_for_one_launch_and_damaged_ones_give_nothing(build, export):
    export.mark_work(flops=5)
    for kernel in "ab":
        export.launch(kernel)
    export.mark_work(flops="many", dtype=[], shapes=3, bytes=-1)
    export.launch("c")
    export.string("kernmark-site-1 8 \n{")
    export.mark("work", 8)
    export.launch("d")
    sites = explained(build, export.close())["sites"]
    assert {site["label"]: site["flops_per_step"] for site in sites} == {"a": 5, "b": 0, "c": 0, "d": 0}
