"""Fine-tunes transformers' Llama with settings for a small card: checkpointing, tiny micro-batches, an emptied cache."""

import gc
import sys

import torch
import transformers
from stopwatch import Stopwatch

FLAGS = set(sys.argv[1:])
BATCH, LENGTH = 16, 512
config = transformers.LlamaConfig(
    vocab_size=32000, hidden_size=1024, intermediate_size=2816, num_hidden_layers=8, num_attention_heads=16
)
with torch.device("cuda"):
    model = transformers.LlamaForCausalLM(config).bfloat16().train()
if "no-checkpointing" not in FLAGS:
    model.gradient_checkpointing_enable()
if FLAGS & {"compile", "reduce-overhead"}:
    model.compile(mode="reduce-overhead" if "reduce-overhead" in FLAGS else None)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
for _ in Stopwatch(torch.cuda.synchronize).iterations(14 if "one-batch" in FLAGS else 9):
    batch = torch.randint(32000, (BATCH, LENGTH), device="cuda")
    for tokens in batch.split(BATCH if "one-batch" in FLAGS else 1):
        model(input_ids=tokens, labels=tokens, use_cache=False).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if "no-collect" not in FLAGS:
        gc.collect()
    if "keep-cache" not in FLAGS:
        torch.cuda.empty_cache()
