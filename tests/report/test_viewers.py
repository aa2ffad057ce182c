"""The Perfetto trace against Perfetto's own schema, and the pages in a real browser."""

import html
import json
import re
import shutil
from collections import defaultdict

import pytest

from support.build import FIXTURES, program, run, site, write_map
from support.explanation import US, explained, op, product, steps_of
from support.export import Export


def perfetto_trace(build, tmp_path, *arguments):
    schema = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    build.kernmark("report", *arguments, "--format=perfetto", "-o", tmp_path / "trace.pftrace")
    trace = schema.Trace.FromString((tmp_path / "trace.pftrace").read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    return trace


def perfetto_slices(build, tmp_path, *arguments):
    """By track name: (start, end, path)."""
    trace = perfetto_trace(build, tmp_path, *arguments)
    tracks, names, stacks, slices = {}, {}, defaultdict(list), defaultdict(list)
    for packet in trace.packet:
        names |= {entry.iid: entry.name for entry in packet.interned_data.event_names}
        tracks[packet.track_descriptor.uuid] = packet.track_descriptor.name
        event = packet.track_event
        stack = stacks[event.track_uuid]
        if event.type == event.TYPE_SLICE_BEGIN:
            stack.append((packet.timestamp, names[event.name_iid]))
        elif event.type == event.TYPE_SLICE_END:
            path = "/".join(name for _, name in stack)
            slices[tracks[event.track_uuid]].append((stack.pop()[0], packet.timestamp, path))
    assert not any(stacks.values())
    return slices


def test_each_replay_has_its_own_slices(build, export, model, tmp_path):
    for _ in range(2):
        export.launch("start", 100, node=(1, 0))
        export.operation("gemm", 100, node=(1, 1))
        export.operation("reduce", 100, node=(1, 2))
        export.operation("act", 100, node=(1, 3), gap=-50)
        export.operation("act", 100, node=(1, 4))
    slices = perfetto_slices(build, tmp_path, export.close(), "--map", model)
    main = slices["GPU 0, stream 7"]
    assert [(start, end) for start, end, path in main if path == "net"] == [(20, 470), (470, 920)]
    assert [(start, end) for start, end, path in main if path.endswith("buf0 = mm")] == [(120, 320), (570, 770)]
    assert (270, 370, "net/forward/layers.0/out0 = gelu/act") in slices["GPU 0, stream 7, lane 2"]


def test_hostile_labels_stay_text_in_perfetto(build, hostile_trace, tmp_path):
    trace, text = hostile_trace
    assert perfetto_slices(build, tmp_path, trace)["GPU 0, stream 7"][-1][2] == text


def waits_after_a_product(export, _):
    export.now += 50 * US
    op(export, "mm", 125, work=product())
    op(export, "add", 80, "other", work={"bytes": 2e7})
    export.synchronise()


def test_the_timeline_has_steps_waits_and_an_arrow_from_each_launch(build, export, tmp_path):
    trace = steps_of(export, waits_after_a_product, 3)
    slices = perfetto_slices(build, tmp_path, trace, "--steps=2:")
    assert [(end - start, path) for start, end, path in slices["steps"]] == [(205 * US, f"step {n}") for n in (2, 3)]
    assert [path for *_, path in slices["the host waits"]] == ["for the GPU"] * 2
    packets = perfetto_trace(build, tmp_path, trace).packet
    tracks = {packet.track_descriptor.uuid: packet.track_descriptor.name for packet in packets}
    calls = {packet.track_event.flow_ids[0]: packet for packet in packets if packet.track_event.flow_ids}
    kernels = [packet for packet in packets if packet.track_event.terminating_flow_ids]
    assert len(calls) == len(kernels) == 6
    for kernel in kernels:
        call = calls[kernel.track_event.terminating_flow_ids[0]]
        assert (tracks[call.track_event.track_uuid], call.timestamp < kernel.timestamp) == ("host thread 1", True)
    arguments = {each.name: each.string_value or each.double_value for each in kernels[0].track_event.debug_annotations}
    assert arguments == {"shapes": "m=1 n=2 k=3", "dtype": "bfloat16", "flops": 4096e7, "bytes": 1e6}


def in_browser(build, tmp_path, arguments, script, command="report"):
    """The value of `script`, run in the page once it has drawn itself."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    page = build.kernmark(command, *arguments, "--format=html").stdout
    assert not re.search(r"(src|href)=\"?(https?:)?//", page)
    probe = f"<script>const all = () => [...graph.children]; onload = () => document.title = JSON.stringify((() => {{ {script} }})());</script>"
    (tmp_path / "page.html").write_text(page + probe)
    options = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    dom = run([browser, *options, (tmp_path / "page.html").as_uri()]).stdout
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom, re.DOTALL)[1]))


def test_the_flame_graph_draws_zooms_and_searches(build, plain_trace, model, tmp_path):
    script = """
        const width = (name) => Math.round(parseFloat(all().find((frame) => frame.ariaLabel === name)?.style.width));
        const before = width("layers.1");
        all().find((frame) => frame.ariaLabel === "layers.1").click();
        search.value = "GELU"; search.oninput();
        return [before, width("layers.1"), width("mlp"), width("layers.0"), matches.textContent, details.textContent];"""
    assert in_browser(build, tmp_path, [plain_trace(), "--map", model, "--skip=1"], script) == [
        45, 100, 80, None, "18.2% matches",
        "net > forward > layers.1\n5.00 us · 45.5% · 6 launches · 2.00 TFLOP/s · 100 GB/s",
    ]  # fmt: skip


def test_the_memory_page_stacks_the_kinds_and_keeps_labels_text(build, tmp_path):
    stored = (FIXTURES / "memory/format-1-out-of-memory.kmmem").read_text()
    (tmp_path / "trace-1-1.kmmem").write_text(stored.replace('"Net"', '"</script><img src=x>"'))
    script = """
        const frames = [...byId("flame").contentDocument.querySelectorAll(".frame")].map((each) => each.ariaLabel);
        const areas = [...document.querySelectorAll("#curve polygon")].map((each) => each.textContent);
        return [document.images.length, frames.slice(0, 4), areas.length, byId("failure").querySelector("b").textContent];"""
    assert in_browser(build, tmp_path, [tmp_path], script, "memory") == [
        0, ["the peak", "activations", "</script><img src=x>", "forward"], 6, "live_tensors: ",
    ]  # fmt: skip


def test_hostile_labels_stay_text_in_the_page(build, hostile_trace, tmp_path):
    trace, text = hostile_trace
    script = "return [document.images.length, all().slice(1).map((frame) => frame.textContent)];"
    assert in_browser(build, tmp_path, [trace], script) == [0, [text] * 5]


TEXTS = "const texts = (selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent);"


def test_the_page_of_a_step_draws_every_part_and_sorts_its_sites(build, export, tmp_path):
    export.add_gpus()
    script = """
        const byTime = texts("#sites td:first-child");
        [...document.querySelectorAll("#sites th button")].find((each) => each.textContent === "lost").click();
        return [texts("h1"), texts("#findings b"), byTime, texts("#sites td:first-child"), texts("#steps circle").length,
                texts("#roofline circle"), byId("flame").contentDocument.querySelectorAll(".frame").length];"""
    assert in_browser(build, tmp_path, [steps_of(export, waits_after_a_product)], TEXTS + script, "explain") == [
        ["A step takes 255 us"], ["sync: 255 us → about 205 us. "], ["mm", "add"], ["add", "mm"], 9,
        ["mm\n125 us, 328 TFLOP/s"], 5,
    ]  # fmt: skip


def test_the_timeline_has_the_host_beside_the_gpu_and_explains_a_gap(build, export, tmp_path):
    script = """
        const row = (name) => [...document.querySelectorAll(`#timeline [aria-label="${name}"] rect`)];
        const shares = (name) => row(name).map((each) => Math.round(each.getAttribute("width") / 11.7)).filter(Boolean);
        const whole = ["host", "GPU", "GPU idle"].map(shares);
        row("GPU idle").at(-1).onpointerenter();
        const svg = byId("timeline").firstChild, box = svg.getBoundingClientRect();
        for (const [type, x] of [["pointerdown", 0.9], ["pointerup", 1]])
          svg.dispatchEvent(new PointerEvent(type, { clientX: box.left + x * box.width }));
        return [whole, pointed.textContent, texts("#gaps td"), shares("GPU")];"""
    trace = steps_of(export, waits_after_a_product)
    reason = "the host had waited for the GPU, so nothing was queued"
    assert in_browser(build, tmp_path, [trace], TEXTS + script, "explain") == [
        [[80], [49, 31], [20]], f"GPU idle, 50.0 us: {reason}. add", [reason, "50.0 us", "add"], [100],
    ]  # fmt: skip


def test_the_chart_has_every_kind_of_step(build, export, tmp_path):
    def work(export, step):
        for name in "abcd" if step % 4 else "wxyz":
            op(export, name, 100, name)

    script = """
        const colours = [...document.querySelectorAll("#steps circle")].map((each) => each.getAttribute("fill"));
        return [...new Set(colours)].map((colour) => colours.filter((each) => each === colour).length);"""
    trace = steps_of(export, work, 24)
    steady = [kind["step"]["steady"] for kind in explained(build, trace)["kinds"]]
    assert len(steady) == 2
    assert in_browser(build, tmp_path, [trace], script, "explain") == steady


def test_each_line_of_the_source_has_its_time(build, export, tmp_path):
    (tmp_path / "model.py").write_text("a = f(x)\nsecret = 1\nb = g(a,\n      '<img src=x>')\n")

    def site_at(kernel, line):
        places = {"source_file": str(tmp_path / "model.py"), "source_line": line}
        return site(kernel, kernel, source=f"model.py:{line}", attributes=places)

    model = write_map(tmp_path / "map.json", program("p", "f", site_at("f", 1), site_at("g", 3)))
    trace = steps_of(export, lambda export, _: (export.launch("f", 300 * US), export.launch("g", 100 * US)))
    script = 'return [[...document.querySelectorAll("#source tbody tr")].map((row) => [...row.cells].map((cell) => cell.textContent)), document.images.length];'
    assert in_browser(build, tmp_path, [trace, "--map", model], script, "explain") == [
        [["300 us", "", "1", "a = f(x)"], ["100 us", "", "3", "b = g(a,"], ["", "", "4", "      '<img src=x>')"]], 0,
    ]  # fmt: skip


def test_a_sites_source_stands_beside_its_generated_kernel(build, export, tmp_path):
    (tmp_path / "model.py").write_text("def f(x):\n    return x < 1  # </script><img src=x>\n")
    (tmp_path / "wrapper.py").write_text("def other():\n'''\ndef fused(a):\n    body\n'''\nfused.run(a)\n")
    places = {"source_file": str(tmp_path / "model.py"), "source_line": 2, "code_file": "wrapper.py", "code_line": 6}
    model = write_map(tmp_path / "map.json", program("p", "f", site("fused", "buf0", attributes=places)))
    export.launch("fused")
    script = 'return [texts("mark"), texts("pre")[1], document.images.length];'
    assert in_browser(build, tmp_path, [export.close(), "--map", model], TEXTS + script, "explain") == [
        ["    2      return x < 1  # </script><img src=x>\n"], "    3  def fused(a):\n    4      body\n", 0,
    ]  # fmt: skip


def test_the_page_of_a_diff(build, hostile_trace, tmp_path):
    # A diff takes the numbers in a buffer's name for the compiler's.
    text = hostile_trace[1].replace("(1)", "()")

    def trace(name, duration):
        return steps_of(Export(tmp_path / name), lambda export, _: op(export, text, duration))

    script = 'return [texts("h1")[0].split(",")[0], texts("td").slice(0, 5), document.images.length];'
    assert in_browser(build, tmp_path, [trace("a", 100), trace("b", 110)], TEXTS + script, "diff") == [
        "A step takes 100 us in A and 110 us in B: +10.0%", [text, "100 us", "110 us", "+10.0 us", "+10.0%"], 0,
    ]  # fmt: skip


def test_perfetto_has_tracks_of_counters_and_clocks(build, extracted, tmp_path):
    packets = perfetto_trace(build, tmp_path, extracted("counters") / "scan").packet
    tracks = {
        each.track_descriptor.uuid: each.track_descriptor.name
        for each in packets
        if each.track_descriptor.HasField("counter")
    }
    highest = defaultdict(float)
    for event in (each.track_event for each in packets if each.track_event.type == each.track_event.TYPE_COUNTER):
        name = tracks[event.track_uuid].removeprefix("GPU 0, ")
        highest[name] = max(highest[name], event.double_counter_value)
    assert len(highest) == 8
    assert (highest["SMs active, %"], highest["clock, MHz"]) == pytest.approx((100, 1980), rel=0.01)


def test_the_page_has_counters_under_its_timeline_and_beside_each_site(build, extracted, tmp_path):
    script = """
        const tracks = [...document.querySelectorAll("#timeline path")];
        const cells = (row) => [...row.children].map((cell) => cell.textContent);
        const [heading, first] = [...document.querySelectorAll("#sites tr")].map(cells);
        return [tracks.map((path) => [path.parentNode.ariaLabel, path.getBBox().height > 15]), first[heading.findIndex((text) => text.startsWith("bound"))]];"""
    assert in_browser(build, tmp_path, [extracted("counters") / "scan"], script, "explain") == [
        [["DRAM", True], ["tensor cores", True], ["SMs", True]],
        "parallelism",
    ]
