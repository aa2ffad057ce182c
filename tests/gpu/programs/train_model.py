"""train_model.py gpt2|resnet50 MODE [TRUTH]: trains a stock model with random weights. It knows nothing of kernmark."""

import sys

import torch

name, mode, *truth_file = sys.argv[1:]
torch.manual_seed(0)
torch.use_deterministic_algorithms(True, warn_only=True)
torch.utils.deterministic.fill_uninitialized_memory = False

if name == "gpt2":
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(use_cache=False)).cuda()
    tokens = torch.randint(0, 50257, (4, 256), device="cuda")
    compiled = torch.compile(model, mode=mode)

    def compute_loss():
        return compiled(input_ids=tokens, labels=tokens).loss
else:
    from torchvision.models import resnet50

    model = resnet50().cuda().to(memory_format=torch.channels_last)
    images = torch.randn(8, 3, 128, 128, device="cuda").contiguous(memory_format=torch.channels_last)
    compiled = torch.compile(model, mode=mode)

    def compute_loss():
        return compiled(images).square().mean()


optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)


def step():
    optimizer.zero_grad()
    loss = compute_loss()
    loss.backward()
    optimizer.step()
    return loss.item()


for _ in range(7):
    print("result", step().hex())
if truth_file:
    import line_truth

    line_truth.record(model, step, truth_file[0])
