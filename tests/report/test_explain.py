"""The account of a step and its findings, on constructed traces with one fault each."""

import pytest

from support.explanation import US, explained, findings, op, product, steps_of
from support.export import ON_DEVICE, PAGEABLE_TO_GPU, PINNED_TO_GPU, TO_HOST


def in_microseconds(account):
    return {name.removesuffix("_ns"): round(time / US) for name, time in account.items()}


def test_overlap_counts_once(build, export):
    def work(export, _):
        start = export.gpu_now
        op(export, "product", 100)
        # A collective starts halfway through the product, and a copy halfway through the collective.
        export.stream, export.gpu_now = 8, start + 50 * US
        op(export, "allreduce", 100, "ncclDevKernel_AllReduce")
        export.stream, export.gpu_now = 9, start + 100 * US
        op(export, "copy", 80, PINNED_TO_GPU)
        export.stream = 7
        op(export, "update", 10, gap=7 * US)

    found = explained(build, steps_of(export, work))
    assert in_microseconds(found["account"]) == {"compute": 110, "communication": 50, "copy": 30, "idle": 7}
    # The update waits for the copy, so a shorter collective would gain nothing.
    assert findings(found) == [("exposed_copy", 30)]
    assert found["copies"] == {"bytes_per_step": 2e6, "pageable_bytes_per_step": 0}
    assert [site["label"] for site in found["sites"]] == ["product", "update"]


def test_each_device_has_its_own_account(build, export):
    def work(export, _):
        start = export.gpu_now
        export.device = 1
        op(export, "small", 40)
        export.device, export.gpu_now = 0, start
        op(export, "large", 100)

    found = explained(build, steps_of(export, work))
    assert [in_microseconds(each["account"])["idle"] for each in found["devices"]] == [0, 60]
    assert in_microseconds(found["account"]) == {"compute": 70, "communication": 0, "copy": 0, "idle": 30}


def healthy(export, _):
    op(export, "product", 1000)
    export.synchronise()


def reads_the_loss(export, _):
    op(export, "product", 1000)
    op(export, "item", 1, TO_HOST)
    export.synchronise()
    export.now += 300 * US


def is_host_bound(export, _):
    """The wait at its end is over at once, so it is not to blame."""
    for _ in range(10):
        export.now += 30 * US
        op(export, "add", 2)
    export.now += 30 * US
    export.synchronise()


def waits_for_data(export, _):
    export.push("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", domain="")
    export.now += 400 * US
    export.pop(domain="")
    healthy(export, 0)


def copies_from_pageable_memory(export, _):
    op(export, "to", 200, PAGEABLE_TO_GPU, gap=50 * US)
    op(export, "product", 1000)


def compiles_again(export, step):
    export.now += 90_000 * US * (step == 7)
    for _ in range(20):
        op(export, "product", 50)
    op(export, "fused", 1, "for_a_new_shape" if step >= 7 else "kernel")
    export.synchronise()


@pytest.mark.parametrize(
    ("work", "expected", "label"),
    [
        (healthy, [], None),
        (reads_the_loss, [("sync", 300)], "item"),
        (is_host_bound, [("host_bound", 310)], "add"),
        (waits_for_data, [("input", 400)], "DataLoader"),
        (copies_from_pageable_memory, [("pageable_copy", 250)], "to"),
        (compiles_again, [("recompile", 10_000)], "product"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_planted_fault_is_the_only_finding(build, export, work, expected, label):
    found = explained(build, steps_of(export, work))
    assert findings(found) == expected
    assert [each["label"] for each in found["findings"]] == [label] * len(expected)
    assert all(each["advice"] and each["evidence"] for each in found["findings"])


def test_a_synchronise_call_with_a_mark_has_its_own_line(build, export):
    export.string("kernmark-site-1 77 train.py:41\n{}")

    def work(export, _):
        op(export, "product", 1000)
        export.mark("wait", 77)
        export.synchronise()
        export.now += 300 * US

    (finding,) = explained(build, steps_of(export, work))["findings"]
    assert (finding["kind"], finding["label"], finding["source"]) == ("sync", "synchronize", "train.py:41")


@pytest.mark.parametrize(
    ("call", "expected"),
    [("cudaFree_v3020", "allocator"), ("cudaFreeAsync", "host_bound"), ("cudaGetDevice", "host_bound")],
)
def test_a_trace_with_no_samples_still_shows_the_allocator(build, export, call, expected):
    def work(export, _):
        op(export, "product", 100)
        export.enter(call)
        export.now += 1000 * US
        export.leave()

    found = explained(build, steps_of(export, work))
    assert findings(found) == [(expected, 900)]
    assert found["findings"][0]["label"] == ("cudaFree" if expected == "allocator" else "product")


def test_syncs_and_the_time_to_launch_are_counted_by_place(build, export):
    export.string("kernmark-site-1 77 train.py:41\n{}")

    def work(export, _):
        for layer in range(3):
            export.push(f"layers.{layer}", 3)
            export.now += 200 * US
            export.push("item", 4, 77)
            # A blocking copy and the call after it are one wait.
            export.enter()
            export.operation(TO_HOST, US)
            export.now = export.gpu_now
            export.leave()
            export.synchronise()
            export.pop()
            export.pop()

    trace = steps_of(export, work)
    found = explained(build, trace)
    assert [(each["source"], each["syncs"], each["host_ns_per_step"]) for each in found["lines"]] == [
        ("train.py:41", 3, None)
    ]
    assert [(each["label"], round(each["host_ns_per_step"] / US)) for each in found["modules"]] == [("layers.*", 603)]
    assert "A step waits for the GPU 3 times, 3 of them at train.py:41." in build.kernmark("explain", trace).stdout


@pytest.mark.parametrize(("early", "expected"), [(3, "sync"), (100, "host_bound")])
def test_a_blocking_copy_may_seem_to_return_just_before_its_end(build, export, early, expected):
    def work(export, _):
        op(export, "product", 1000)
        export.enter()
        export.operation(PINNED_TO_GPU, 5 * US)
        export.now = export.gpu_now - early * US
        export.leave()
        export.now += 400 * US

    assert [each["kind"] for each in explained(build, steps_of(export, work))["findings"]] == [expected]


def test_steps_that_take_years_are_refused(build, export):
    trace = steps_of(export, lambda export, _: op(export, "product", 10**14))
    result = build.kernmark("explain", trace, check=False)
    assert (result.returncode, "clock is damaged" in result.stderr) == (1, True)


def long_wait_before(kernel):
    def work(export, step):
        if step == 7:
            export.now += 90_000 * US
            op(export, "once", 1, kernel)
        healthy(export, step)

    return work


def test_a_compilers_kernel_after_a_long_wait_is_a_recompilation(build, export):
    (finding,) = explained(build, steps_of(export, long_wait_before("triton_poi_fused_7")))["findings"]
    assert (finding["kind"], round(finding["ns_per_step"] / US)) == ("recompile", 10_000)
    assert "a compiler" in finding["evidence"]


def test_a_checkpoints_new_kernel_after_a_long_wait_is_none(build, export):
    found = explained(build, steps_of(export, long_wait_before("cast_to_half")))
    assert [each["kind"] for each in found["findings"]] == ["host_bound"]


@pytest.mark.parametrize(
    ("waits_before", "expected"), [("attention", "recompile"), ("embed", "host_bound"), ("mm", "host_bound")]
)
def test_only_a_wait_for_cudnn_inside_a_models_call_is_planning(build, export, waits_before, expected):
    def work(export, step):
        export.push("Net", 1, step)
        for name, kernel in (("embed", "cudnn_first"), ("attention", "cudnn_generated_sdpa"), ("mm", "gemm")):
            export.now += 50_000 * US * (name == waits_before)
            op(export, name, 100, kernel)
        export.pop()

    (finding,) = explained(build, steps_of(export, work))["findings"]
    assert (finding["kind"], "cuDNN" in finding["evidence"]) == (expected, expected == "recompile")


@pytest.mark.parametrize(("copy", "expected"), [(PINNED_TO_GPU, [("exposed_copy", 900)]), (ON_DEVICE, [])])
def test_a_step_of_copies_is_not_called_healthy(build, export, copy, expected):
    trace = steps_of(export, lambda export, _: (op(export, "to", 900, copy), op(export, "product", 100)))
    assert findings(explained(build, trace)) == expected
    assert "No fix that" not in build.kernmark("explain", trace).stdout


def test_matmuls_on_three_streams_save_no_more_than_the_step(build, export):
    def work(export, _):
        start = export.gpu_now
        for export.stream in (7, 8, 9):
            export.gpu_now = start
            op(export, "mm", 10_000, work=product("float32"))

    export.add_gpus()
    found = explained(build, steps_of(export, work))
    assert findings(found) == [("slow_matmul", 9667)]
    assert round(found["step"]["wall_ns"] / US) == 10_000


def test_a_wait_is_blamed_for_no_more_than_it_lasted(build, export):
    def work(export, _):
        op(export, "product", 100)
        export.synchronise()
        export.now += 1000 * US

    assert findings(explained(build, steps_of(export, work))) == [("host_bound", 900), ("sync", 100)]


def test_the_text_fits_one_screen_and_leads_with_the_step(build, export):
    def work(export, step):
        for fault in (reads_the_loss, is_host_bound, waits_for_data, copies_from_pageable_memory):
            fault(export, step)
        for name in "abcdef":
            op(export, name, 150, work=product())
            op(export, name.upper(), 150)
        for number in range(200):
            op(export, f"op_{chr(97 + number % 26) * (1 + number // 26)}", 1)

    export.add_gpus()
    lines = build.kernmark("explain", steps_of(export, work)).stdout.splitlines()
    assert len(lines) <= 40
    assert lines[0].startswith("A step takes ")
    assert lines[0].endswith("as the mean of 9 steps.")


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_label_stays_text(build, hostile_trace, form):
    text = build.kernmark("explain", hostile_trace[0], "--format", form).stdout
    assert "onerror" in text
    assert "\x1b" not in text
    assert form == "text" or "<" not in text.replace("\\<", "")
