"""whole_step.py CASE [EVENTS]: stock models, trained or served as users do. It knows nothing of kernmark.

The steady part lies between two spin kernels. With EVENTS, it runs under PyTorch's profiler, with a hook on each module,
and the profiler's events are written to that file.
"""

import contextlib
import functools
import json
import sys

import torch
import torch.distributed as dist
import transformers
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

LAYERS, WARM_UP, STEADY = 3, 3, 2


def name_modules(model):
    """For the profiler, so that it can tell which module an op is in."""
    open_ranges = []

    def enter(name, *_):
        open_ranges.append(torch.profiler.record_function(f"module:{name}").__enter__())

    def leave(*_):
        open_ranges.pop().__exit__(None, None, None)

    for name, module in model.named_modules():
        module.register_forward_pre_hook(functools.partial(enter, name))
        module.register_forward_hook(leave, always_call=True)


def save_events(profiler, file):
    events = [event for event in profiler.events() if event.device_type == torch.autograd.DeviceType.CPU]
    positions = {id(event): position for position, event in enumerate(events)}
    rows = [
        {
            "name": event.name,
            "parent": positions.get(id(event.cpu_parent)),
            "start": event.time_range.start,
            "sequence": event.sequence_nr,
            "kernels": [kernel.name for kernel in event.kernels],
        }
        for event in events
    ]
    with open(file, "w") as output:
        json.dump(rows, output)


def mark():
    torch.cuda.synchronize()
    torch.cuda._sleep(1)
    torch.cuda.synchronize()


@contextlib.contextmanager
def steady(model):
    profiler = contextlib.nullcontext()
    if sys.argv[2:]:
        name_modules(model)
        profiler = torch.profiler.profile()
    mark()
    with profiler:
        yield
        torch.cuda.synchronize()
    mark()
    if sys.argv[2:]:
        save_events(profiler, sys.argv[2])


def language_model(family):
    sizes = {"vocab_size": 4096, "hidden_size": 512, "intermediate_size": 1024, "num_hidden_layers": LAYERS}
    sizes |= {"num_attention_heads": 8, "num_key_value_heads": 8, "eos_token_id": None, "pad_token_id": 0}
    config = transformers.LlamaConfig(**sizes) if family == "llama" else transformers.MixtralConfig(**sizes)
    return transformers.AutoModelForCausalLM.from_config(config).cuda()


def distributed(model, mode):
    dist.init_process_group("nccl", rank=0, world_size=1, store=dist.HashStore())
    for layer in model.model.layers:
        layer.compile()
    if mode == "ddp":
        return torch.nn.parallel.DistributedDataParallel(model, bucket_cap_mb=8)
    for module in (*model.model.layers, model):
        fully_shard(module, mp_policy=MixedPrecisionPolicy(param_dtype=torch.bfloat16))
    return model


def train(family, mode):
    model = language_model(family).train()
    # The experts' grouped products take nothing else.
    if family == "mixtral" and mode != "fsdp":
        model.bfloat16()
    if mode != "eager":
        model.gradient_checkpointing_enable({"use_reentrant": False})
    called = distributed(model, mode) if mode in ("ddp", "fsdp") else model
    called = torch.compile(called) if mode == "compiled" else called
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    batch = torch.randint(4096, (8, 256))

    def step():
        tokens = batch.cuda()
        with torch.autocast("cuda", torch.bfloat16):
            loss = called(input_ids=tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss

    losses = [step() for _ in range(WARM_UP)]
    with steady(model):
        losses += [step() for _ in range(STEADY)]
    if dist.is_initialized():
        dist.destroy_process_group()
    # Attention's backward adds in any order, so later losses differ in their last digits.
    return f"{losses[0].item():.3f} {losses[-1].item():.1f}"


def vision(_):
    import lightning
    import timm

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net, self.steady, self.losses = timm.create_model("resnet18"), contextlib.ExitStack(), []

        def on_train_batch_end(self, output, batch, index):
            self.losses.append(output["loss"])
            if index == WARM_UP - 1:
                self.steady.enter_context(steady(self))

        def on_train_epoch_end(self):
            self.steady.close()

        def training_step(self, batch, _):
            return torch.nn.functional.cross_entropy(self.net(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=1e-5, momentum=0.9)

    count = 32 * (WARM_UP + STEADY)
    images = torch.utils.data.TensorDataset(torch.randn(count, 3, 128, 128), torch.randint(1000, (count,)))
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    model = Classifier()
    trainer = lightning.Trainer(max_epochs=1, devices=1, precision="16-mixed", gradient_clip_val=1.0, **quiet)
    trainer.fit(model, torch.utils.data.DataLoader(images, batch_size=32))
    return f"{model.losses[0].item():.2f} {model.losses[-1].item():.1f}"


def generate(cache):
    model, prompt = language_model("llama").eval(), torch.randint(1, 4096, (2, 16), device="cuda")
    options = {"max_new_tokens": 6, "do_sample": False, "cache_implementation": cache}
    for _ in range(2):
        model.generate(prompt, **options)
    with steady(model):
        tokens = model.generate(prompt, **options)
    return tokens.tolist()


def batching(_):
    model, prompts = language_model("llama").eval(), [list(range(1, length)) for length in (5, 9, 17)]
    config = transformers.GenerationConfig(max_new_tokens=6, do_sample=False, eos_token_id=-1, pad_token_id=0)
    small = transformers.ContinuousBatchingConfig(num_blocks=32, max_batch_tokens=64)
    with model.continuous_batching_context_manager(config, continuous_batching_config=small) as server:

        def serve():
            requests = [server.add_request(prompt, max_new_tokens=6) for prompt in prompts]
            answers = {
                each.request_id: each.generated_tokens for each in (server.get_result(timeout=100) for _ in prompts)
            }
            return [answers[request] for request in requests]

        serve()
        with steady(model):
            return serve()


@torch.no_grad()
def decode(_):
    """Captures a graph for each batch size, and replays it that many times. The profiler gets the same calls eagerly."""
    model, steps, results = language_model("llama").eval(), {}, []
    for size in (1, 2, 4):
        cache = transformers.StaticCache(model.config, max_cache_len=64)
        prompt = torch.randint(1, 4096, (size, 8), device="cuda")
        token = model(prompt, past_key_values=cache).logits[:, -1:].argmax(-1)

        def step(token=token, cache=cache):
            token.copy_(model.forward(token, past_key_values=cache).logits.argmax(-1))

        step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        steps[size] = step if sys.argv[2:] else graph.replay
        results.append((token, cache))
    with steady(model):
        model(prompt, use_cache=False)
        for size, step in steps.items():
            for _ in range(size):
                step()
    return [token.tolist() for token, _ in results]


torch.manual_seed(0)
job, _, variant = sys.argv[1].partition("-")
print("result", train(job, variant) if job in ("llama", "mixtral") else globals()[job](variant))
