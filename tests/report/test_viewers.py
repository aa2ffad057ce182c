"""The Perfetto trace against Perfetto's own schema, and the flame graph in a real browser."""

import html
import json
import re
import shutil
from collections import defaultdict

import pytest

from support.build import run


def perfetto_slices(build, tmp_path, *arguments):
    """By track name: (start, end, path)."""
    schema = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    build.kernmark("report", *arguments, "--format=perfetto", "-o", tmp_path / "trace.pftrace")
    trace = schema.Trace.FromString((tmp_path / "trace.pftrace").read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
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


def in_browser(build, tmp_path, arguments, script):
    """The value of `script`, run in the page once it has drawn itself."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    page = build.kernmark("report", *arguments, "--format=html").stdout
    assert not re.search(r"(src|href)=\"?(https?:)?//", page)
    probe = f"<script>const all = () => [...graph.children]; document.title = JSON.stringify((() => {{ {script} }})());</script>"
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


def test_hostile_labels_stay_text_in_the_page(build, hostile_trace, tmp_path):
    trace, text = hostile_trace
    script = "return [document.images.length, all().slice(1).map((frame) => frame.textContent)];"
    assert in_browser(build, tmp_path, [trace], script) == [0, [text] * 5]
