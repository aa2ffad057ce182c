"""`vllm serve` on a GPU, from a cold and from a warm cache, against its own metrics."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.engines import LAYERS, LOCAL_ONLY, check_labels, check_lines
from support.explanation import explained
from support.vllm_server import paused_server

#: Those of Qwen3-8B.
SIZES = {"hidden_size": 4096, "intermediate_size": 12288, "num_attention_heads": 32, "num_key_value_heads": 8}
SETTINGS = {"load_format": "dummy", "max_model_len": 512, "max_num_seqs": 16}
SETTINGS |= {"kv_cache_memory_bytes": 1 << 30, "gpu_memory_utilization": 0.05}
METRICS = ("iteration_tokens_total_count", "inter_token_latency_seconds_sum", "inter_token_latency_seconds_count")
SECONDS = 8
pytestmark = pytest.mark.quiet_gpu


def record_under_load(build, server, job):
    """Gives the engine's own count of its steps, and its time per token. The recording begins and ends with no load."""
    lengths = range(16, 25)
    server.ask(lengths)
    before = [server.metric(name) for name in METRICS]
    with ThreadPoolExecutor() as pool:
        recording = pool.submit(build.kernmark, "record", job, f"--seconds={SECONDS}")
        ends = time.monotonic() + SECONDS - 3
        time.sleep(2)
        while time.monotonic() < ends:
            server.ask(lengths, tokens=100)
    job.with_suffix(".txt").write_text(recording.result().stdout)
    steps, seconds, tokens = (server.metric(name) - old for name, old in zip(METRICS, before, strict=True))
    return steps, 1e9 * seconds / tokens


def test_layers_steps_and_the_time_per_token(build, python_with, tmp_path, record_property):
    config = {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3", "torch_dtype": "bfloat16", **SIZES}
    (model := tmp_path / "model").mkdir()
    (model / "config.json").write_text(json.dumps(config | {"num_hidden_layers": LAYERS}))
    env = LOCAL_ONLY | {"VLLM_CACHE_ROOT": tmp_path / "cache"}
    own = {}
    for start in ("cold", "warm"):
        with paused_server(build.command, python_with("vllm"), model, SETTINGS, tmp_path / start, env) as server:
            own[start] = record_under_load(build, server, tmp_path / start)
        record_property(f"{start}, by the engine", own[start])
    for start, (steps, token_ns) in own.items():
        launches = check_labels(build, tmp_path / start, ["self_attn/qkv_proj", "self_attn/attn", "mlp/down_proj"])
        check_lines(launches)
        named = (each for each in launches if each["scope"] not in ("", "model") or each["phase"] != "inference")
        share = sum(each["gpu_ns"] for each in named) / sum(each["gpu_ns"] for each in launches)
        serving = explained(build, tmp_path / start)["serving"]
        (decode,) = (each for each in serving["phases"] if each["phase"] == "decode")
        ratio = decode["share"] * serving["busy_ns"] / decode["steps"] / token_ns
        record_property(start, f"{share:.3f} named, decode {ratio:.3f}x")
        assert share >= 0.95
        assert sum(each["steps"] for each in serving["phases"]) == steps
        assert ratio == pytest.approx(1, abs=0.05)
