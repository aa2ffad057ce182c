"""vLLM on a GPU, from a cold and from a warm cache, against its own time per token."""

import json

import pytest

from support.build import ROOT
from support.engines import LAYERS, check_labels
from support.explanation import explained

#: As in tests/bench/serving.py, whose worker this runs.
TOKENS = 100
ROUNDS = 4
SIZES = {"hidden_size": 4096, "intermediate_size": 12288, "num_attention_heads": 32, "num_key_value_heads": 8}
pytestmark = pytest.mark.quiet_gpu


def test_layers_steps_and_the_time_per_token(build, python_with, tmp_path, record_property):
    config = {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3", "torch_dtype": "bfloat16", **SIZES}
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": LAYERS}))
    command = [python_with("vllm"), ROOT / "tests/bench/serving.py", "--worker", tmp_path]
    env = {"VLLM_CACHE_ROOT": tmp_path / "cache"}
    run = ["run", "--profiler=cupti", "-o"]
    for start in ("cold", "warm"):
        output = build.kernmark(*run, tmp_path / start, "--", *command, env=env, input="\n" * ROUNDS).stdout
        own_ns = 1e9 * float(output.split("\nresult ")[-1].split()[0])
        launches = check_labels(build, tmp_path / start, ["self_attn/qkv_proj", "self_attn/attn", "mlp/down_proj"])
        named = (each for each in launches if each["scope"] not in ("", "model") or each["phase"] != "inference")
        assert sum(each["gpu_ns"] for each in named) >= 0.95 * sum(each["gpu_ns"] for each in launches)
        phases = {each["phase"]: each for each in explained(build, tmp_path / start)["serving"]["phases"]}
        # A request that arrives after the first step has begun ends a step later.
        assert ROUNDS * TOKENS <= sum(each["steps"] for each in phases.values()) <= ROUNDS * (TOKENS + 2)
        record_property(start, f"{phases['decode']['p50_ns'] / own_ns:.3f}")
        assert phases["decode"]["p50_ns"] == pytest.approx(own_ns, rel=0.05)
