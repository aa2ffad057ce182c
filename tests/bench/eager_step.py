"""What all labels cost on a CPU-bound eager Llama, beside other profilers and PyTorch's annotations. Needs a GPU."""

import contextlib
import ctypes
import os
import sys

from common import NSYS_PROFILE
from turns import compare, parse_options, take_turns

PAUSED_AGAIN = "paused after a recording"
NO_LEARNING = "kernmark cupti, every op"
NO_MEMORY = "kernmark cupti, no memory"
FLOOR_OFF_AGAIN = "CUPTI floor, off again"
BASELINES = {
    **dict.fromkeys(["unprofiled", "CUPTI floor", "kernmark cupti", "kernmark cupti --shapes"], "unprofiled"),
    **dict.fromkeys(["kernmark cupti --paused", PAUSED_AGAIN, FLOOR_OFF_AGAIN, NO_LEARNING, NO_MEMORY], "unprofiled"),
    **dict.fromkeys(["torch.profiler", "Proton"], "unprofiled"),
    **dict.fromkeys(["nsys alone", "kernmark nsys", "emit_nvtx"], "nsys alone"),
}


def work(variant, address):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 256, "intermediate_size": 688, "num_hidden_layers": 8, "num_attention_heads": 4}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=4096, eos_token_id=None, pad_token_id=0, **sizes)).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    tokens = torch.randint(1, 4096, (2, 64), device="cuda")

    def train():
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.cuda.synchronize()

    def generate():
        model.generate(tokens, max_new_tokens=3, do_sample=False)
        torch.cuda.synchronize()

    if variant == PAUSED_AGAIN:
        with torch.cuda.profiler.profile():
            train()

    if variant == FLOOR_OFF_AGAIN:
        train()
        ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).stop_counting()

    if variant == "Proton":
        import triton.profiler as proton

        proton.start(f"{address}-{os.getpid()}", context="python")

    around_turn = {
        "torch.profiler": lambda: torch.profiler.profile(with_stack=True, record_shapes=True),
        "emit_nvtx": lambda: torch.autograd.profiler.emit_nvtx(record_shapes=True),
    }.get(variant, contextlib.nullcontext)
    take_turns(variant, address, {"training": train, "generating": generate}, around_turn, warm_up=15)


def main():
    options = parse_options(__doc__, rounds=10, processes=3, steps=3)
    if options.worker:
        return work(*options.worker)

    def prefix_for(variant, output):
        if variant.startswith("CUPTI floor"):
            return ["env", f"CUDA_INJECTION64_PATH={options.build.resolve()}/tests/bench/libcupti_floor.so"]
        if variant == PAUSED_AGAIN:
            return prefix_for("kernmark cupti --paused", output)
        if variable := {NO_LEARNING: "KERNMARK_LEARN_OPS", NO_MEMORY: "KERNMARK_MEMORY"}.get(variant):
            return ["env", f"{variable}=off", *prefix_for("kernmark cupti", output)]
        if variant.startswith("kernmark"):
            return [options.build / "kernmark", "run", "--profiler", *variant.split()[1:], "-o", output, "--"]
        return [*NSYS_PROFILE, "-o", output] if BASELINES[variant] == "nsys alone" else []

    return compare(BASELINES, prefix_for, options)


if __name__ == "__main__":
    sys.exit(main())
