"""Trains a small Hugging Face Llama with checkpointing and SDPA. It knows nothing of kernmark."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=4096,
    hidden_size=512,
    intermediate_size=1024,
    num_hidden_layers=4,
    num_attention_heads=8,
    attention_dropout=0.1,
    use_cache=False,
    attn_implementation="sdpa",
)
model = LlamaForCausalLM(config).cuda().train()
model.gradient_checkpointing_enable({"use_reentrant": False})
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
compiled = torch.compile(model)
tokens = torch.randint(0, 4096, (4, 256), device="cuda")
for _ in range(4):
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = compiled(input_ids=tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
print("result", f"{loss.item():.1f}")
