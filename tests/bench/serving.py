"""vLLM's start-up and time per token: bare, paused and recording, in turns. Needs vLLM, and a GPU with room for three engines."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import ROOT

VARIANTS = {"bare": None, "paused": ["--paused"], "recording": []}
#: Those of Qwen3-8B.
SIZES = {"hidden_size": 4096, "intermediate_size": 12288, "num_attention_heads": 32, "num_key_value_heads": 8}
BATCH, TOKENS = 9, 100
ON_LOOPBACK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
OFFLINE = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}


def work(model):
    """Times one round for each line that it reads."""
    os.environ.update(ON_LOOPBACK | OFFLINE)
    from vllm import LLM, SamplingParams

    limits = {"max_model_len": 512, "max_num_seqs": 16, "kv_cache_memory_bytes": 1 << 30, "gpu_memory_utilization": 0.1}
    llm = LLM(model, load_format="dummy", skip_tokenizer_init=True, **limits)
    prompts = [{"prompt_token_ids": list(range(3 + row, 19 + row))} for row in range(BATCH)]
    print("\nresult 0", flush=True)
    for _ in sys.stdin:
        started = time.perf_counter()
        llm.generate(prompts, SamplingParams(temperature=0, max_tokens=TOKENS, ignore_eos=True), use_tqdm=False)
        print("\nresult", (time.perf_counter() - started) / TOKENS, flush=True)


class Engine:
    def __init__(self, prefix, model):
        started = time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [*prefix, sys.executable, __file__, "--worker", model]
        self.process = subprocess.Popen(command, **pipes)
        self.result()
        self.start_up = time.perf_counter() - started

    def result(self):
        return float(next(line for line in self.process.stdout if line.startswith("result ")).split()[1])

    def time_round(self):
        print(file=self.process.stdin, flush=True)
        return self.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--layers", type=int, default=36)
    parser.add_argument(
        "--model",
        type=Path,
        help="a folder for its config; vLLM's cache goes by this path, so a second run starts warm",
    )
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return work(options.worker)
    with tempfile.TemporaryDirectory() as folder:
        model = options.model or Path(folder)
        config = {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3", "torch_dtype": "bfloat16", **SIZES}
        if not (model / "config.json").exists():
            (model / "config.json").write_text(json.dumps(config | {"num_hidden_layers": options.layers}))
            # This one fills the cache.
            Engine([], model).process.communicate()

        def start(name):
            prefix = [options.build / "kernmark", "run", *(VARIANTS[name] or ()), "-o", f"{folder}/{name}", "--"]
            return Engine([] if VARIANTS[name] is None else prefix, model)

        # They start side by side, so that drift hits them alike.
        with ThreadPoolExecutor() as pool:
            engines = dict(zip(VARIANTS, pool.map(start, VARIANTS), strict=True))
        for engine in engines.values():
            engine.time_round()
        rounds = [{name: engine.time_round() for name, engine in engines.items()} for _ in range(options.rounds)]
        for engine in engines.values():
            engine.process.communicate()
    for name, engine in engines.items():
        ratios = [each[name] / each["bare"] for each in rounds]
        print(
            f"{name:10} starts in {engine.start_up:.1f} s, {engine.start_up / engines['bare'].start_up:.2f}x;",
            f"{1e3 * statistics.median(each[name] for each in rounds):.2f} ms a token, {statistics.median(ratios):.3f}x;",
            "by round:", *(f"{ratio:.2f}" for ratio in ratios),
        )  # fmt: skip
    return 0


if __name__ == "__main__":
    sys.exit(main())
