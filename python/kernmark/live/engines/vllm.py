"""vLLM."""

from __future__ import annotations

import sys
from typing import Any

from kernmark.live import engines
from kernmark.live.output import warn_on_error

_RUNNERS = ("v1/worker/gpu/model_runner.py", "v1/worker/gpu_model_runner.py")
LAYOUT = engines.Layout(
    models=("model_executor/models/", "models/"),
    input=tuple(f"{runner}:execute_model" for runner in _RUNNERS),
    sampling=("v1/sample/", *(f"{runner}:sample_tokens" for runner in _RUNNERS)),
)


def _bytes_to_read(worker: Any) -> tuple[int, int]:
    """Those of the weights, and those for each token of context. Experts and windows are read only in part."""
    model, parallel = worker.model_config, worker.parallel_config
    cache_dtype = worker.cache_config.cache_dtype
    size = model.dtype.itemsize if cache_dtype == "auto" else 1 if cache_dtype.startswith("fp8") else 0
    if model.is_moe or model.is_hybrid or model.use_mla or model.get_sliding_window() or not size:
        return 0, 0
    values = 2 * model.get_num_layers(parallel) * model.get_num_kv_heads(parallel) * model.get_head_size()
    return engines.bytes_of_weights(worker.get_model()), values * size


def _batch_of(scheduled: Any, worker: Any, of_weights: int, of_token: int) -> engines.Batch:
    running, tokens = scheduled.scheduled_cached_reqs, scheduled.total_num_scheduled_tokens
    requests, decoding = len(scheduled.num_scheduled_tokens), sum(map(bool, running.num_output_tokens))
    config = worker.vllm_config.compilation_config
    mode = config.cudagraph_mode.decode_mode() if decoding == requests else config.cudagraph_mode.mixed_mode()
    padded = engines.padded_to(config.cudagraph_capture_sizes if mode.name != "NONE" else (), tokens)
    read_bytes = of_weights + of_token * sum(running.num_computed_tokens) if decoding == requests else 0
    return engines.Batch(requests, tokens, padded, decoding, read_bytes=read_bytes)


def install() -> None:
    worker_class = sys.modules["vllm.v1.worker.gpu_worker"].Worker
    # By the worker. Its warm-up runs made-up requests, which are no steps.
    started: dict[int, tuple[int, int]] = {}

    @engines.wrap(worker_class, "compile_or_warm_up_model")
    def warm_up(method: Any, worker: Any, *arguments: Any, **keywords: Any) -> Any:
        started.pop(id(worker), None)
        result = method(worker, *arguments, **keywords)
        started[id(worker)] = 0, 0
        with warn_on_error("it is not known how much a decode step must read", costs_labels=False):
            started[id(worker)] = _bytes_to_read(worker)
        return result

    @engines.wrap(worker_class, "execute_model")
    def execute(method: Any, worker: Any, scheduler_output: Any, *arguments: Any, **keywords: Any) -> Any:
        has_work = getattr(scheduler_output, "total_num_scheduled_tokens", 0) > 0
        if has_work and id(worker) in started:
            engines.begin_step(lambda: _batch_of(scheduler_output, worker, *started[id(worker)]))
        result = method(worker, scheduler_output, *arguments, **keywords)
        # An empty batch tells the worker that its last request has ended.
        if not has_work:
            engines.begin_idling()
        return result
