"""SGLang."""

from __future__ import annotations

import functools
import sys
from typing import Any

from kernmark.live import engines

LAYOUT = engines.Layout(
    models=("srt/models/",),
    input=("srt/managers/scheduler.py:get_next_batch_to_run", "srt/managers/scheduler.py:run_batch"),
    sampling=("srt/model_executor/model_runner.py:sample", "srt/layers/sampler.py", "srt/sampling/"),
)


@functools.cache
def _bytes_to_read(runner: Any) -> tuple[int, int]:
    """Those of the weights, and those for each token of context. Experts and windows are read only in part."""
    pool = runner.token_to_kv_pool
    has_experts = any(hasattr(module, "experts") for module in runner.model.modules())
    if has_experts or runner.sliding_window_size or type(pool).__name__ != "MHATokenToKVPool":
        return 0, 0
    return engines.bytes_of_weights(runner.model), int(sum(pool.get_kv_size_bytes()) // (pool.size + pool.page_size))


def _batch_of(batch: Any, scheduler: Any) -> engines.Batch:
    runner, requests = scheduler.tp_worker.model_runner, len(batch.reqs)
    if batch.forward_mode.is_decode():
        padded = engines.padded_to(getattr(runner.decode_cuda_graph_runner, "capture_bs", ()), requests)
        of_weights, of_token = _bytes_to_read(runner)
        context = sum(request.seqlen for request in batch.reqs)
        return engines.Batch(requests, requests, padded, requests, read_bytes=of_weights + of_token * context)
    tokens, decoding = batch.extend_num_tokens or requests, len(batch.decoding_reqs or ())
    padded = engines.padded_to(getattr(runner.prefill_cuda_graph_runner, "capture_num_tokens", ()), tokens)
    return engines.Batch(requests, tokens, padded, decoding, waiting=len(scheduler.running_batch.reqs))


def install() -> None:
    scheduler_class = sys.modules["sglang.srt.managers.scheduler"].Scheduler

    @engines.wrap(scheduler_class, "run_batch")
    def run(method: Any, scheduler: Any, batch: Any, *arguments: Any, **keywords: Any) -> Any:
        # With data parallelism, a rank that has no request runs empty batches for the others' sake.
        if getattr(batch, "reqs", None):
            engines.begin_step(lambda: _batch_of(batch, scheduler))
        return method(scheduler, batch, *arguments, **keywords)

    @engines.wrap(scheduler_class, "on_idle")
    def idle(method: Any, *arguments: Any, **keywords: Any) -> Any:
        engines.begin_idling()
        return method(*arguments, **keywords)
