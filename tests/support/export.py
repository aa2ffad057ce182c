"""Writes SQLite files with the tables and columns of nsys's export."""

import itertools
import json
import math
import sqlite3

SCHEMA = """
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL
  (start, end, deviceId, streamId, correlationId, globalPid, graphNodeId, demangledName, mangledName);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (start, end, deviceId, streamId, correlationId, globalPid, graphNodeId);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY
  (start, end, deviceId, streamId, correlationId, globalPid, graphNodeId, copyKind, srcKind, dstKind, bytes);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, deviceId, streamId, correlationId, globalPid, graphNodeId);
CREATE TABLE NVTX_EVENTS (start, end, eventType, category, text, globalTid, textId, domainId, uint64Value);
CREATE TABLE TARGET_INFO_GPU (id, computeMajor, computeMinor, smCount, clockRate, memoryBandwidth, name, uuid);
CREATE TABLE TARGET_INFO_GPU_METRICS (typeId, metricId, metricName);
CREATE TABLE GPU_METRICS (timestamp, typeId, metricId, value);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
CREATE TABLE CUDA_GRAPH_NODE_EVENTS (start, globalTid, graphNodeId, originalGraphNodeId);
"""
MARK, RANGE, STARTED_RANGE, DOMAIN = 34, 59, 60, 75
FILL, WHOLE_GRAPH = object(), object()
#: A copy's direction, the kinds of memory that it reads and writes, and its size.
PAGEABLE_TO_GPU, PINNED_TO_GPU, TO_HOST = (1, 0, 2, 2_000_000), (1, 1, 2, 2_000_000), (2, 2, 1, 4)
ON_DEVICE = (8, 2, 2, 2_000_000)
_UNITS = ("DRAM Read Bandwidth", "DRAM Write Bandwidth", "SMs Active", "Tensor Active", "SM Issue")
METRICS = (*(f"{unit} [Throughput %]" for unit in _UNITS), "GPC Clock Frequency [MHz]")


class Export:
    """Events are added in the order in which they happen; each takes the clock 10 ns on."""

    def __init__(self, path, pid=1):
        self.path = path
        self.database = sqlite3.connect(path)
        self.database.executescript(SCHEMA)
        self.pid, self.thread, self.device, self.stream = pid, 1, 0, 7
        self.now = self.gpu_now = 0
        self._strings, self._domains, self._open = {}, {"": None}, {}
        self._correlations = itertools.count(1)
        self._call = None

    def _tick(self):
        self.now += 10
        return self.now

    def _tid(self):
        return self.pid << 24 | self.thread

    def _insert(self, table, *values):
        return self.database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values).lastrowid

    def string(self, text):
        if text not in self._strings:
            self._strings[text] = self._insert("StringIds", None, text)
        return self._strings[text]

    def _event(self, kind, text, category, payload, domain):
        if domain not in self._domains:
            self._domains[domain] = len(self._domains)
            self._insert("NVTX_EVENTS", 0, None, DOMAIN, None, domain, self._tid(), None, self._domains[domain], None)
        text, text_id = (
            (None, self.string(text)) if domain == "kernmark" and not text.startswith("range ") else (text, None)
        )
        return self._insert(
            "NVTX_EVENTS",
            self._tick(),
            None,
            kind,
            category,
            text,
            self._tid(),
            text_id,
            self._domains[domain],
            payload,
        )

    def push(self, text, category=None, payload=None, domain="kernmark", kind=RANGE):
        self._open.setdefault((self.thread, domain), []).append(self._event(kind, text, category, payload, domain))

    def pop(self, domain="kernmark"):
        row = self._open[self.thread, domain].pop()
        self.database.execute("UPDATE NVTX_EVENTS SET end = ? WHERE rowid = ?", (self._tick(), row))

    def begin_step(self, number):
        """It stays open, since the next step's start says all that its end would."""
        self._event(STARTED_RANGE, f"step {number}", 6, number, "kernmark")

    def mark(self, text, payload=None):
        self._event(MARK, text, None, payload, "kernmark")

    def add_gpus(self):
        """Device 0 is the second of two. It does 409.6 TFLOP/s in bfloat16, and moves 1 TB/s."""
        self._insert("TARGET_INFO_GPU", 0, 7, 5, 20, 10**9, 10**11, "Tesla T4", "t4")
        self._insert("TARGET_INFO_GPU", 1, 9, 0, 100, 10**9, 10**12, "NVIDIA H100", "h100")
        self._insert("TARGET_INFO_CUDA_DEVICE", 1, 0, self.pid)

    def add_gpu(self, name, capability, multiprocessors, mhz):
        self._insert("TARGET_INFO_GPU", 0, *capability, multiprocessors, mhz * 10**6, 10**12, name, name)

    def add_gpu_metrics(self, rates, interval):
        """Samples the kernels so far, on device 0 of `add_gpus`. `rates` has each kernel's value of each of METRICS."""
        query = "SELECT start, end, value FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = demangledName"
        kernels = self.database.execute(query).fetchall()
        sums = [[0] * len(METRICS) for _ in range(max(end for _, end, _ in kernels) // interval + 2)]
        for start, end, name in kernels:
            for index in range(start // interval, end // interval + 1):
                share = (min(end, (index + 1) * interval) - max(start, index * interval)) / interval
                # The clock also runs between kernels.
                for metric, rate in enumerate([*rates[name][:-1], rates[name][-1] - 10**9]):
                    sums[index][metric] += share * rate
        for metric, name in enumerate(METRICS):
            self._insert("TARGET_INFO_GPU_METRICS", 1 << 48 | 1, metric, name)
        for index, values in enumerate(sums):
            for metric, value in enumerate([*values[:-1], values[-1] + 10**9]):
                self._insert("GPU_METRICS", index * interval, 1 << 48 | 1, metric, math.ceil(value))

    def mark_work(self, **attributes):
        """For the next launch."""
        text = json.dumps(attributes)
        number = self.last_work = 2 * self.string(text) + 100
        self.string(f"kernmark-site-1 {number} \n{text}")
        self.mark("work", number)

    def enter(self, api="cuLaunchKernel"):
        self._call = (self._tick(), next(self._correlations), self.string(api))

    def leave(self):
        start, correlation, name = self._call
        self._insert("CUPTI_ACTIVITY_KIND_RUNTIME", start, self._tick(), self._tid(), correlation, name)

    def operation(self, name, duration=100, node=None, gap=0, correlated=True):
        """Belongs to the last call that was entered. `node` is (graph, number)."""
        start = max(self.gpu_now, self.now) + gap
        self.gpu_now = start + duration
        common = (
            start,
            self.gpu_now,
            self.device,
            self.stream,
            self._call[1] if correlated else 0,
            self.pid << 24,
            node and node[0] << 32 | node[1],
        )
        if name in (FILL, WHOLE_GRAPH):
            self._insert("CUPTI_ACTIVITY_KIND_" + ("MEMSET" if name is FILL else "GRAPH_TRACE"), *common)
        elif isinstance(name, tuple):
            self._insert("CUPTI_ACTIVITY_KIND_MEMCPY", *common, *name)
        else:
            self._insert("CUPTI_ACTIVITY_KIND_KERNEL", *common, self.string(name), self.string(name))

    def launch(self, name, duration=100, **options):
        self.enter()
        self.leave()
        self.operation(name, duration, **options)

    def synchronise(self):
        self.enter("cudaStreamSynchronize_v3020")
        self.now = max(self.now, self.gpu_now)
        self.leave()

    def node_event(self, node, original=None):
        self._insert(
            "CUDA_GRAPH_NODE_EVENTS",
            self._tick(),
            self._tid(),
            node[0] << 32 | node[1],
            original and original[0] << 32 | original[1],
        )

    def close(self):
        self.database.commit()
        self.database.close()
        return self.path


def export_journal(outcome, path, static_runtime=False):
    """What nsys would have recorded of a run on the stand-in driver.

    With `static_runtime`, the API calls are those of the stand-in runtime, not the driver's.
    """
    export = Export(path)
    for event in outcome.events:
        export.thread = event.thread & 0xFFFFFF
        payload = event.field("payload") if event.kind in ("push", "mark", "start") else -1
        if event.kind == "string":
            export.string(event.text)
        elif event.kind == "push":
            export.push(event.text, event.field("category"), None if payload < 0 else payload, event.domain)
        elif event.kind == "pop":
            export.pop(event.domain)
        elif event.kind == "start":
            export.begin_step(payload)
        elif event.kind == "mark":
            export.mark(event.text, payload)
        elif event.kind == "enter" and static_runtime:
            export.enter()
        elif event.kind == "leave" and static_runtime:
            export.leave()
        elif event.kind in ("launch", "graph", "fill") and not static_runtime:
            export.enter()
            export.leave()
        if event.kind in ("launch", "fill", "node"):
            node = tuple(map(int, event.details.split(","))) if event.kind == "node" else None
            export.operation(PINNED_TO_GPU if event.text == "upload" else event.text or FILL, node=node)
    return export.close()
