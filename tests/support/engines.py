"""Runs the real serving engines with no GPU, on tiny models with dummy weights, and on loopback only."""

import json
import os
from collections import Counter
from pathlib import Path

from support.build import ROOT
from support.compilers import NullGpu
from support.launches import exported

PROGRAMS = ROOT / "tests/servers/programs"
LAYERS = 4
LOCAL_ONLY = {
    # Without these, the engines look for their address by opening a socket towards a public one.
    **dict.fromkeys(["VLLM_HOST_IP", "SGLANG_HOST_IP"], "127.0.0.1"),
    **dict.fromkeys(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], "lo"),
    **dict.fromkeys(["VLLM_NO_USAGE_STATS", "DO_NOT_TRACK", "HF_HUB_OFFLINE", "FLASHINFER_NO_DOWNLOAD"], 1),
}
_COMMON = {
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "hidden_act": "silu",
    "vocab_size": 2048,
    "max_position_embeddings": 512,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
}
_MODELS = {
    "dense": {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3"},
    "experts": {
        "architectures": ["Qwen3MoeForCausalLM"],
        "model_type": "qwen3_moe",
        "moe_intermediate_size": 128,
        "num_experts": 8,
        "num_experts_per_tok": 2,
    },
    "llama": {"architectures": ["LlamaForCausalLM"], "model_type": "llama"},
}


class Engine(NullGpu):
    def __init__(self, build, python, folder):
        super().__init__(build, python, folder)
        (packages,) = python.parent.parent.glob("lib/python*/site-packages")
        self.folder, self.packages = folder, packages
        self.environment |= {
            "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": PROGRAMS / "startup",
            "CUDA_HOME": packages / "nvidia/cu13",
            "OMP_NUM_THREADS": 1,
            "VLLM_CACHE_ROOT": folder / "vllm",
            **LOCAL_ONLY,
            # These kernels would be compiled with nvcc.
            **dict.fromkeys(["VLLM_USE_FLASHINFER_SAMPLER", "VLLM_USE_DEEP_GEMM", "SGLANG_ENABLE_JIT_DEEPGEMM"], 0),
            "SGLANG_FORCE_FUSED_OP_BACKEND": "torch",
        }

    def model(self, name):
        """Its path is a part of vLLM's cache key."""
        (self.folder / name).mkdir(exist_ok=True)
        (self.folder / name / "config.json").write_text(json.dumps(_COMMON | _MODELS[name]))
        return self.folder / name

    def serve(self, folder, program, model, with_kernmark=True, **settings):
        """Gives the number of batches that its scheduler has made. The run is in the folder's `run`."""
        arguments = (PROGRAMS / program, self.model(model), json.dumps(settings))
        variables = {
            "KERNMARK_TEST_JOURNAL": None,
            "TORCHINDUCTOR_CACHE_DIR": None,
            "COUNT_OF_BATCHES": folder / "count",
        }
        ran = self.run(folder, "run", *arguments, with_kernmark=with_kernmark, profiler="cupti", **variables)
        assert [line for line in ran.messages if "full report" not in line] == []
        return int((folder / "count").read_text())


def check_labels(build, run, modules, steps="--steps=steady"):
    """All layers have equal launches, in at least those modules, and next to no launch lacks a place."""
    launches = exported(build, run, steps)
    by_layer = [Counter() for _ in range(LAYERS)]
    for each in launches:
        if each["scope"].removeprefix("model/").startswith("layers."):
            layer, _, module = each["scope"].split("layers.", 1)[1].partition("/")
            by_layer[int(layer)][module] += 1
    # The first layer has no residual to add, and its norm is fused with the embedding.
    assert by_layer[1] == by_layer[2] == by_layer[3]
    del by_layer[0]["input_layernorm"], by_layer[1]["input_layernorm"]
    assert by_layer[0] == by_layer[1]
    assert set(modules) <= by_layer[1].keys()
    is_named = [
        each["scope"] not in ("", "model") or each["phase"] in ("input", "sampling") or each["program"] == "Sampler"
        for each in launches
    ]
    assert sum(is_named) >= 0.95 * len(launches)
    return launches


def check_lines(launches):
    costly = (each for each in launches if each["scope"].endswith(("_proj", "lm_head", "/attn")))
    lines = {each["scope"].split("/")[-1]: each["source"] for each in costly}
    assert [line for line in lines.values() if not Path(line).name.startswith("qwen")] == []
    assert len(set(lines.values())) == len(lines) > 1
