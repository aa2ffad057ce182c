"""The unprofiled step that `explain` gives, against a bare run's own timer, in turns. Needs a GPU and nsys."""

import argparse
import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from turns import measure, parse_options, take_turns

VARIANTS = {
    "bare": None,
    "recorder": ["--profiler=cupti"],
    "nsys": ["--profiler=nsys"],
    "--every 20": ["--every=20"],
}
#: In these steps, all processes run at once.
WARM_UP = 12
WITHOUT_STEP_MARKS = ("Qwen2 inference", "--every 20")


def training(model, loss_of, **options):
    import torch

    optimizer = torch.optim.AdamW(model.parameters(), **options)

    def step():
        with torch.autocast("cuda", torch.bfloat16):
            loss = loss_of(model)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()

    return step


def language_model(kind, width, layers, batch, **config):
    import torch
    import transformers

    sizes = {"hidden_size": width, "intermediate_size": width * 43 // 16, "num_hidden_layers": layers}
    heads = dict.fromkeys(["num_attention_heads", "num_key_value_heads"], width // 64)
    described = transformers.AutoConfig.for_model(kind, vocab_size=4096, use_cache=False, **sizes, **heads, **config)
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(described), torch.randint(1, 4096, batch)


def language_training(*arguments, **config):
    model, tokens = language_model(*arguments, **config)
    return training(model, lambda model: model(input_ids=tokens, labels=tokens).loss, fused=True)


def inference():
    import torch

    model, tokens = language_model("qwen2", 256, 12, (1, 32))
    return torch.no_grad()(lambda: model(input_ids=tokens).logits[0, -1].argmax().item())


def resnet():
    import torch
    import torchvision

    images, labels = torch.randn(8, 3, 32, 32, device="cuda"), torch.zeros(8, dtype=torch.long, device="cuda")
    model = torchvision.models.resnet34(num_classes=10).cuda()
    return training(model, lambda model: torch.nn.functional.cross_entropy(model(images), labels))


def gan(is_captured=False):
    import torch
    from torch import nn

    def network(*widths):
        blocks = [(nn.Linear(a, b), nn.LayerNorm(b), nn.LeakyReLU()) for a, b in itertools.pairwise(widths)]
        return nn.Sequential(*itertools.chain(*blocks), nn.Linear(widths[-1], widths[-1])).cuda()

    generator, critic = network(*[128] * 7), network(*[128] * 7)
    optimizers = [torch.optim.Adam(each.parameters(), capturable=is_captured) for each in (critic, generator)]
    real = torch.randn(64, 128, device="cuda")

    def update():
        fake = generator(torch.randn_like(real))
        losses = (lambda: critic(fake.detach()).mean() - critic(real).mean(), lambda: -critic(fake).mean())
        for optimizer, loss in zip(optimizers, losses, strict=True):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()

    if is_captured:
        with torch.cuda.stream(torch.cuda.Stream()):
            update()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            update()
    return lambda: (graph.replay() if is_captured else update(), torch.cuda.synchronize(), update)


WORKLOADS = {
    "Llama": lambda: language_training("llama", 256, 8, (2, 64)),
    "Mixtral": lambda: language_training("mixtral", 256, 2, (2, 64), experts_implementation="eager"),
    "Qwen2 inference": inference,
    "ResNet-34": resnet,
    "GAN": gan,
    "captured GAN": lambda: gan(is_captured=True),
    "GPU-bound Llama": lambda: language_training("llama", 2048, 2, (24, 1024)),
}


def work(name, address):
    """A turn's first step holds the wait for it, so `explain` takes it for a stall, and the timer leaves it out."""
    step = WORKLOADS[name.split(": ")[0]]()
    take_turns(name, address, {"step": step}, contextlib.nullcontext, WARM_UP, lambda times: statistics.mean(times[1:]))


def main():
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--keep", type=Path, help="a new folder for the runs")
    options = parse_options(__doc__, rounds=5, processes=2, steps=21, parents=[own])
    if options.worker:
        return work(*options.worker)
    chosen = [each for each in WORKLOADS if each not in options.skip]
    with tempfile.TemporaryDirectory() as scratch:
        # The large one's processes would not fit beside the others.
        for _, workloads in itertools.groupby(chosen, key=lambda each: each.startswith("GPU-bound")):
            compare(list(workloads), options.keep or Path(scratch), options)
    return 0


def compare(workloads, root, options):
    folders, timers = defaultdict(list), defaultdict(list)

    def prefix_for(name, output):
        workload, variant = name.split(": ")
        if not VARIANTS[variant]:
            return []
        folders[name].append(root / f"{workload.replace(' ', '-')}-{Path(output).name}")
        return [options.build / "kernmark", "run", *VARIANTS[variant], "-o", folders[name][-1], "--"]

    def explained(folder):
        command = [options.build / "kernmark", "explain", folder, "--format=json", f"--steps={WARM_UP + 2}:"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["step"]

    variants = [each for each in VARIANTS if each not in options.skip]
    names = [": ".join(pair) for pair in itertools.product(workloads, variants) if pair != WITHOUT_STEP_MARKS]
    for name, turns in measure(names, prefix_for, options):
        timers[name].append(statistics.mean(turn["step"] for turn in turns) * 1e9)
    if options.keep:
        (root / f"{workloads[0]}.json").write_text(json.dumps(timers))
    with ThreadPoolExecutor() as pool:
        steps = {name: pool.map(explained, runs) for name, runs in folders.items()}
    for workload in workloads:
        bare = statistics.mean(timers[f"{workload}: bare"])

        def ratios(times, bare=bare):
            return f"{statistics.mean(times) / bare:.3f}x ({min(times) / bare:.3f} to {max(times) / bare:.3f})"

        print(f"{workload}: {bare / 1e6:.2f} ms bare, {ratios(timers[f'{workload}: bare'])}")
        for variant in (each for each in variants if f"{workload}: {each}" in steps):
            found = list(steps[f"{workload}: {variant}"])
            print(
                f"  {variant:11} its timer {ratios(timers[f'{workload}: {variant}'])},",
                *(f"{key} {ratios([step[key] for step in found])}" for key in ("wall_ns", "unprofiled_ns")),
                flush=True,
            )


if __name__ == "__main__":
    sys.exit(main())
