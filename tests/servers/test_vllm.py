"""The real vLLM on the stand-in driver. No kernel runs, so labels and steps are real, and times are not."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
import time
import urllib.request

import pytest

from support.engines import check_labels
from support.explanation import explained
from support.launches import exported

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


def check_lines(launches, folder="vllm/model_executor/models/"):
    products = (each for each in launches if each["scope"].endswith(("_proj", "lm_head")))
    lines = {each["scope"].split("/")[-1]: each["source"] for each in products}
    assert all(line.startswith(f"{folder}qwen") for line in lines.values())
    assert len(set(lines.values())) == len(lines) > 1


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
    check_lines(check_labels(build, tmp_path / "run", DENSE), "checkout/vllm/model_executor/models/")


def test_a_cold_start_of_quantised_experts(build, vllm, tmp_path):
    own = vllm.serve(tmp_path, "with_vllm.py", "experts", **SETTINGS, moe_backend="triton", quantization="fp8")
    check_lines(check_labels(build, tmp_path / "run", [*PROJECTIONS[:2], "self_attn/attn", "mlp/experts"]))
    serving, _ = check_steps(build, tmp_path / "run", own)
    assert serving["decode_read_bytes"] is None


@contextlib.contextmanager
def paused_server(vllm, job):
    """Gives a function that sends one request."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [f"--{key.replace('_', '-')}={value}" for key, value in SETTINGS.items()]
    options += ["--skip-tokenizer-init", "--no-enable-prefix-caching", "--host=127.0.0.1", f"--port={port}"]
    command = [vllm.command, "run", "--paused", "-o", job, "--", "vllm", "serve", vllm.model("dense"), *options]
    env = {key: str(value) for key, value in (os.environ | vllm.environment).items() if value is not None}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(length):
        body = json.dumps({"prompt": [7] * length, "max_tokens": 20, "temperature": 0, "ignore_eos": True}).encode()
        address = f"http://127.0.0.1:{port}/v1/completions"
        opener.open(urllib.request.Request(address, body, {"Content-Type": "application/json"}), timeout=120).read()

    log = job.with_suffix(".log")
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True) as server,
    ):
        try:
            deadline = time.monotonic() + 600
            while "Application startup complete" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield ask
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def test_a_server_that_starts_from_a_cache_made_without_kernmark(build, vllm, tmp_path):
    vllm.serve(tmp_path, "with_vllm.py", "dense", with_kernmark=False, **SETTINGS)
    models = sorted((vllm.folder / "vllm").rglob("rank_0_0/model"))
    job = tmp_path / "job"
    with paused_server(vllm, job) as ask:
        is_done = threading.Event()

        def load(length):
            while not is_done.wait(0.02):
                ask(length)

        ask(100)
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
