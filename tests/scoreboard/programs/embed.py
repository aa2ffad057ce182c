"""Embeds batches of text with transformers' BERT, under autocast and with its eager attention."""

import sys

import torch
import transformers
from stopwatch import Stopwatch

FLAGS = set(sys.argv[1:])
with torch.device("cuda"):
    attention = "sdpa" if "sdpa" in FLAGS else "eager"
    model = transformers.AutoModel.from_config(transformers.BertConfig(), attn_implementation=attention).eval()
if "bfloat16" in FLAGS:
    model.bfloat16()
if "compile" in FLAGS:
    model.compile()
for _ in Stopwatch(torch.cuda.synchronize).iterations(24):
    tokens = torch.randint(30522, (64, 512)).cuda()
    with torch.inference_mode(), torch.autocast("cuda", torch.bfloat16, enabled="bfloat16" not in FLAGS):
        embeddings = model(tokens).last_hidden_state.mean(1).cpu()
