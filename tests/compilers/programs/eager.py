"""eager.py CASE...: models that run eagerly, wholly or in part. Only the cases about its API know of kernmark."""

import copy
import gc
import sys
import threading
import weakref

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook
from torch.distributed.fsdp import fully_shard
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.checkpoint import checkpoint

WIDTH = 64


def linear():
    return nn.Linear(WIDTH, WIDTH, bias=False)


def batch():
    return torch.ones(4, WIDTH, device="cuda", requires_grad=True)


def training(model):
    def step():
        loss = model(batch()).tanh().sum()  # the loss
        loss.backward()

    model.cuda()
    return step


def inference(model):
    return torch.no_grad()(lambda: model.cuda()(batch()))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = linear(), linear()

    def forward(self, x):
        x = self.up(x)  # up
        x = x.sin()  # the sine
        return self.down(x).cos()


class Stack(nn.Module):
    def __init__(self, layers, call=lambda layer, x: layer(x)):
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.call = call

    def forward(self, x):
        for layer in self.layers:
            x = self.call(layer, x)
        return x


def stack(count=2, **options):
    return Stack([Block() for _ in range(count)], **options)


def each_layer_compiled(model):
    for layer in model.layers:
        layer.compile(fullgraph=True)
    return model


def plain():
    return training(stack())


def checkpointed():
    return training(stack(call=lambda layer, x: checkpoint(layer, x, use_reentrant=False)))


def reentrant():
    return training(stack(call=lambda layer, x: checkpoint(layer, x, use_reentrant=True)))


def wrapped_for_checkpoints():
    return training(Stack([checkpoint_wrapper(Block()) for _ in range(2)]))


def compiled_layers():
    return training(each_layer_compiled(stack()))


def optimized_modules():
    return training(Stack([torch.compile(Block()) for _ in range(2)]))


def compiled_and_checkpointed():
    return training(each_layer_compiled(stack(call=lambda layer, x: checkpoint(layer, x, use_reentrant=True))))


def checkpointed_and_compiled():
    return training(
        torch.compile(stack(call=lambda layer, x: checkpoint(layer, x, use_reentrant=False)), fullgraph=True)
    )


def graphed_without_weights():
    """The layers share one CUDA graph, since nothing in it differs between them."""
    square = torch.compile(lambda x: x @ x.T @ x, mode="reduce-overhead")

    class Square(nn.Module):
        def forward(self, x):
            torch.compiler.cudagraph_mark_step_begin()
            return square(x).clone()

    return inference(Stack([Square() for _ in range(3)]))


def cpp_wrapper():
    return inference(torch.compile(stack(), options={"cpp_wrapper": True}))


def join_group():
    if not dist.is_initialized():
        dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())


def ddp():
    join_group()
    model = nn.parallel.DistributedDataParallel(each_layer_compiled(stack().cuda()), init_sync=False)
    model.register_comm_hook(None, noop_hook)
    return training(model)


def fsdp():
    join_group()
    model = stack().cuda()
    for module in (*model.layers, model):
        fully_shard(module, mp_policy=dist.fsdp.MixedPrecisionPolicy(param_dtype=torch.bfloat16))
    return training(model)


def through_forward():
    model = stack().cuda()
    return torch.no_grad()(lambda: model.forward(batch()))


def one_layer_twice():
    return inference(Stack([Block()] * 2))


def tied_weights():
    model = stack()
    model.layers[1].up.weight = model.layers[0].up.weight
    return training(model)


def sequential():
    class Sliced(nn.Module):
        def __init__(self):
            super().__init__()
            self.parts = nn.Sequential(linear(), linear(), linear())

        def forward(self, x):
            return self.parts[1:](self.parts(x))

    return inference(Sliced())


def with_function_modules():
    """As Hugging Face's `kernels` wraps a function."""
    members = {"__qualname__": "_create_func_module.<locals>.Func", "forward": lambda self, call, x: call(x)}
    wrapper = type("Func", (nn.Module,), members)
    outer, inner, weight = wrapper(), wrapper(), torch.ones(WIDTH, WIDTH, device="cuda")
    return inference(Stack([Block()], call=lambda layer, x: outer(lambda x: inner(weight.mm, layer(x).T), x)))


def with_hooks_around_the_update():
    """As under Lightning: the step is the optimizer's closure, and an average of the weights follows it."""
    model, teacher = stack(1).cuda(), stack(1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def closure():
        output = model(batch())
        with torch.no_grad():
            target = teacher(batch())
        (output - target).sum().backward()
        model.layers[0].up.weight.grad.norm()

    def step():
        optimizer.step(closure)
        with torch.no_grad():
            teacher.layers[0].up.weight.lerp_(model.layers[0].up.weight, 0.1)

    return step


def layer_removed():
    model = stack(4)

    def step():
        del model.layers[0]
        inference(model)()

    return step


def models_come_and_go():
    """The second model is likely to get the addresses of the first."""

    class Other(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = linear()

        def forward(self, x):
            return self.head(x)

    def step():
        for make in (Block, Other, lambda: copy.deepcopy(Block())):
            model = make().cuda()
            output = model(batch())
            references = [weakref.ref(each) for each in (output, *model.modules(), *model.parameters())]
            del model, output
            assert not any(reference() for reference in references)

    gc.disable()
    return step


def after_an_exception():
    def fail(layer, x):
        layer.up(x)
        raise ValueError

    def step():
        try:
            inference(stack(call=fail))()
        except ValueError as error:
            kept.append(error)
        inference(Block())()

    kept = []
    return step


def two_threads():
    """Each thread waits inside its model until the other is inside its own."""
    meeting = threading.Barrier(2)

    class First(Stack):
        pass

    def meet(layer, x):
        meeting.wait()
        return layer(x)

    def step():
        other = threading.Thread(target=inference(First([Block()], meet)))
        other.start()
        inference(stack(1, call=meet))()
        other.join()

    return step


def with_optimizer(use_closure=False):
    model = stack(1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=False)

    def step():
        training(model)()
        nn.utils.clip_grad_value_(model.parameters(), 1, foreach=False)

    return (lambda: optimizer.step(step)) if use_closure else (lambda: (step(), optimizer.step()))


def with_closure():
    return with_optimizer(use_closure=True)


def own_steps():
    import kernmark

    step = with_optimizer()
    return lambda: (step(), batch(), kernmark.step())


def in_scope():
    import kernmark

    return kernmark.scope("train")(plain())


def captured():
    model, graphs = stack(1).cuda(), []
    with torch.no_grad():
        for size in (1, 2):
            given = torch.ones(size, WIDTH, device="cuda")
            graphs.append(torch.cuda.CUDAGraph())
            with torch.cuda.graph(graphs[-1]):
                model(given).tanh()
    return lambda: (inference(model)(), graphs[0].replay(), graphs[1].replay(), graphs[1].replay())


def captures_its_layers():
    """As an engine's piecewise graphs. PyTorch turns gradients on while it prepares a capture's random numbers."""
    graphs = {}

    def replayed(layer, x):
        if layer not in graphs:
            graphs[layer] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graphs[layer]):
                layer(nn.functional.dropout(x))
        graphs[layer].replay()
        return x

    return torch.inference_mode()(inference(stack(call=replayed)))


if __name__ == "__main__":
    for case in sys.argv[1:]:
        torch.compiler.reset()
        run_step = globals()[case]()
        run_step()
        with torch.cuda.nvtx.range(case):
            run_step()
    print({name: dict(torch._dynamo.utils.counters[name]) for name in ("frames", "stats", "graph_break")})
