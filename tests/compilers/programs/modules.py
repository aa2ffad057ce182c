"""modules.py CASE...: models whose compiled code is shared, cut up or wrapped. It knows nothing of kernmark."""

import functools
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook
from torch.fx.passes.split_module import split_module
from torch.testing._internal.distributed.fake_pg import FakeStore

WIDTH = 512


def linear():
    return nn.Linear(WIDTH, WIDTH, bias=False)


def batch(requires_grad=False):
    return torch.ones(4, WIDTH, device="cuda", requires_grad=requires_grad)


def training(model, **options):
    compiled = torch.compile(model.cuda(), **options)
    return lambda: compiled(batch(requires_grad=True)).backward(batch())


def inference(model, **options):
    compiled = torch.compile(model.cuda(), **options)
    return torch.no_grad()(lambda: compiled(batch()))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = linear(), linear()

    def forward(self, x):
        return self.down(self.up(x).sin())


class Stack(nn.Module):
    def __init__(self, block, count):
        super().__init__()
        self.layers = nn.ModuleList(block() for _ in range(count))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


def plain():
    return training(Stack(Block, 2))


def cuda_graphs():
    model = Stack(Block, 2)
    step = training(model, mode="reduce-overhead")

    def marked_step():
        torch.compiler.cudagraph_mark_step_begin()
        model.zero_grad()
        step()

    # The first two calls warm up and capture.
    marked_step()
    return marked_step


def ddp():
    dist.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    # Each weight takes 1 MiB, so the buckets cut the graph into equal pieces.
    model = nn.parallel.DistributedDataParallel(Stack(Block, 12).cuda(), bucket_cap_mb=4)
    model.register_comm_hook(None, noop_hook)
    return training(model)


def nested_region():
    class Region(Block):
        @torch.compiler.nested_compile_region
        def forward(self, x):
            return self.down(self.up(x).sin())

    return training(Stack(Region, 3), fullgraph=True)


def reused_pieces():
    """A backend that cuts the graph at each sine, and compiles only one of the pieces that are alike."""

    def backend(graph, _inputs):
        numbers, number = {}, 0
        for node in graph.graph.nodes:
            is_cut = node.target == "sin"
            numbers[node] = number + is_cut
            number += 2 * is_cut
        whole = split_module(graph, None, numbers.get, keep_original_order=True)
        compiled = {}
        for name, piece in list(whole.named_children()):
            calls = [node for node in piece.graph.nodes if node.op.startswith("call")]
            examples = [node.meta["example_value"] for node in piece.graph.nodes if node.op == "placeholder"]
            inputs = [torch.empty(example.shape, device="cuda") for example in examples]
            if calls[0].target != "sin":
                if len(calls) not in compiled:
                    compiled[len(calls)] = torch._inductor.compile(piece, inputs)
                vars(whole)[name] = compiled[len(calls)]
        return whole

    return inference(Stack(Block, 4), backend=backend, fullgraph=True)


def after_reset():
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = linear()

        def forward(self, x):
            return self.embed(x)

    class Decoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = linear()

        def forward(self, x):
            return self.head(x)

    def both():
        for model in (Encoder, Decoder):
            torch.compiler.reset()
            inference(model())()

    return both


def used_twice():
    class Twice(Block):
        def forward(self, x):
            return self.down(self.up(self.up(x).sin()).sin())

    return training(Twice())


def unusual_self():
    class Terse(Block):
        def forward(s, x):
            return s.down(s.up(x))

    return inference(Terse())


def logged(method):
    @functools.wraps(method)
    def wrapper(*arguments, **keywords):
        return method(*arguments, **keywords)

    return wrapper


def decorated_function():
    @torch.compile
    @logged
    def square(x):
        return x @ x.T

    return lambda: square(batch())


def decorated():
    class Decorated(Block):
        @logged
        def forward(self, x):
            return self.down(self.up(x))

    return inference(Decorated())


def wrapped_for_checkpoints():
    return inference(checkpoint_wrapper(Stack(lambda: checkpoint_wrapper(Block()), 1)))


def graph_break():
    class Broken(Block):
        def forward(self, x):
            x = self.up(x)
            torch._dynamo.graph_break()
            return self.down(x)

    return inference(Broken())


for case in sys.argv[1:]:
    torch.compiler.reset()
    step = globals()[case]()
    step()
    with torch.cuda.nvtx.range(case):
        step()
print("misses", torch._dynamo.utils.counters["inductor"]["fxgraph_cache_miss"])
