"""counted.py CASE [once] [long] [fixed]: a transformer's training step, its captured decode step, or a scan that fills little of the GPU.

With `once`, it runs one step for Nsight Compute. `long` runs 100 times the steps. `fixed` follows the advice for the scan.
"""

import resource
import sys

import torch
from stopwatch import Stopwatch


def llama(width, layers):
    import transformers

    sizes = {"hidden_size": width, "intermediate_size": 3 * width, "num_attention_heads": width // 128}
    with torch.device("cuda"):
        config = transformers.LlamaConfig(vocab_size=32000, num_hidden_layers=layers, **sizes)
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def training():
    model, tokens = llama(2048, 1), torch.randint(32000, (16, 1024), device="cuda")
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step():
        model(input_ids=tokens, labels=tokens, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def decoding():
    model, tokens = llama(4096, 2).eval().requires_grad_(False), torch.randint(32000, (8, 1), device="cuda")

    def step():
        tokens.copy_(model(input_ids=tokens, use_cache=False).logits.argmax(-1))

    step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    return graph.replay


def scan():
    values = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)

    def step():
        doubled = values + values
        product = doubled @ values
        if "fixed" in sys.argv:
            return product.transpose(0, -1).contiguous().cumsum(-1).transpose(0, -1)
        return product.cumsum(0)  # scan

    return step


make_step, count = {"training": (training, 90), "decoding": (decoding, 5000), "scan": (scan, 700)}[sys.argv[1]]
step = make_step()
step()
if "once" in sys.argv:
    with torch.cuda.profiler.profile():
        step()
        torch.cuda.synchronize()
else:
    print("ready", flush=True)
    for _ in Stopwatch(torch.cuda.synchronize).iterations(count * (100 if "long" in sys.argv else 1)):
        step()
        torch.cuda.synchronize()
    print("resident", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10, flush=True)
