"""The real vLLM on the stand-in driver. No kernel runs, so labels and steps are real, and times are not."""

import threading

import pytest

from support.engines import check_labels, check_lines
from support.explanation import explained
from support.launches import exported
from support.vllm_server import paused_server

PROJECTIONS = ["self_attn/qkv_proj", "self_attn/o_proj", "mlp/gate_up_proj", "mlp/down_proj"]
DENSE = [*PROJECTIONS, "self_attn/attn", "post_attention_layernorm"]
SETTINGS = {
    "load_format": "dummy",
    "max_model_len": 512,
    "max_num_seqs": 8,
    "max_num_batched_tokens": 128,
    "kv_cache_memory_bytes": 1 << 26,
    "gpu_memory_utilization": 0.08,
}


def check_steps(build, run, own):
    found = explained(build, run)
    phases = {each["phase"]: each for each in found["serving"]["phases"]}
    assert sum(each["steps"] for each in phases.values()) == own
    assert phases.keys() == {"prefill", "mixed", "decode"}
    return found["serving"], phases


@pytest.mark.parametrize(
    ("settings", "is_padded"),
    [
        ({"enforce_eager": True}, False),
        ({"compilation_config": {"mode": 0, "cudagraph_mode": "FULL_DECODE_ONLY"}}, True),
    ],
    ids=["eager", "full graphs"],
)
def test_without_the_compiler(build, vllm, tmp_path, settings, is_padded):
    own = vllm.serve(tmp_path, "with_vllm.py", "dense", **SETTINGS, **settings)
    check_lines(check_labels(build, tmp_path / "run", [*DENSE, "mlp/act_fn"]))
    serving, phases = check_steps(build, tmp_path / "run", own)
    assert (phases["decode"]["padding_share"] > 0, phases["prefill"]["padding_share"]) == (is_padded, 0)
    # Two bytes for each of 4 layers' weights and the head's, and a little for the KV cache.
    weights = 2 * (4 * 256 * (512 + 256 + 1024 + 512) + 2048 * 256)
    assert weights < serving["decode_read_bytes"] < 1.05 * weights


def test_from_a_checkout(build, vllm, tmp_path, monkeypatch):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/vllm").symlink_to(vllm.packages / "vllm")
    monkeypatch.setitem(vllm.environment, "PYTHONPATH", f"{vllm.environment['PYTHONPATH']}:{tmp_path / 'checkout'}")
    vllm.serve(tmp_path, "with_vllm.py", "dense", **SETTINGS, enforce_eager=True)
    check_lines(check_labels(build, tmp_path / "run", DENSE))


def test_a_cold_start_of_quantised_experts(build, vllm, tmp_path):
    own = vllm.serve(tmp_path, "with_vllm.py", "experts", **SETTINGS, moe_backend="triton", quantization="fp8")
    check_lines(check_labels(build, tmp_path / "run", [*PROJECTIONS[:2], "self_attn/attn", "mlp/experts"]))
    serving, _ = check_steps(build, tmp_path / "run", own)
    assert serving["decode_read_bytes"] is None


def test_a_server_that_starts_from_a_cache_made_without_kernmark(build, vllm, tmp_path):
    vllm.serve(tmp_path, "with_vllm.py", "dense", with_kernmark=False, **SETTINGS)
    models = sorted((vllm.folder / "vllm").rglob("rank_0_0/model"))
    job = tmp_path / "job"
    with paused_server(vllm.command, vllm.python, vllm.model("dense"), SETTINGS, job, vllm.environment) as server:
        is_done = threading.Event()

        def load(length):
            while not is_done.wait(0.02):
                server.ask([length])

        server.ask([100])
        users = [threading.Thread(target=load, args=[length]) for length in (10, 50, 100)]
        for user in users:
            user.start()
        screen = build.kernmark("record", job, "--seconds=3").stdout
        is_done.set()
        for user in users:
            user.join()
    assert sorted((vllm.folder / "vllm").rglob("rank_0_0/model")) == models != []
    assert "the engine's steps" in screen
    assert len(screen.splitlines()) <= 40
    whole = explained(build, job)["steps"]
    steps = f"--steps={whole[1]['number']}:{whole[-2]['number']}"
    check_lines(check_labels(build, job, DENSE, steps))
    assert {each["phase"] for each in exported(build, job, steps)} == {"input", "inference", "sampling"}
