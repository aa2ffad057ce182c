"""long_loops.py CASE...: runs each for many steps in two processes, with KERNMARK_LEARN_OPS on and off.

Each process prints its case, the setting, its id, and in how many steps the op hooks were off.
"""

import itertools
import os
import random
import sys

import eager
import torch
from eager import WIDTH, Block, Stack, batch, stack, training
from torch import nn

from kernmark import shim

STEPS = 300


class Experts(nn.Module):
    """The null GPU computes nothing, so chance does the routing."""

    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList(Block() for _ in range(4))

    def forward(self, x):
        for expert in self.experts:
            if random.random() < 0.6:
                x = x + expert(x[: random.randint(1, 4)]).sum(0)
        return x.relu()


def experts():
    return training(Stack([Experts(), Experts()]))


def branches():
    """Two ops on one line launch the same kernel, and views make nodes between the launches."""

    def call(layer, x):
        x = torch.mm(x, layer.up.weight) if random.random() < 0.5 else torch.matmul(x, layer.up.weight)
        if random.random() < 0.5:
            x = x[1:].expand(2, -1, -1)[0]
        return layer.down(x)

    return training(stack(call=call))


def late_branch():
    steps = itertools.count()

    def call(layer, x):
        return layer(x.exp() if next(steps) > STEPS else x)  # new

    return training(stack(call=call))


def late_kernel_in_backward():
    """One op of backward launches another kernel from the middle of the run on."""
    steps, model = itertools.count(), stack().cuda()

    def step():
        if next(steps) < STEPS // 2:
            model.layers[1].zero_grad()
        training(model)()

    return step


def late_range():
    steps, step = itertools.count(), eager.plain()

    def check():
        with torch.profiler.record_function("check"):
            batch().exp()

    return lambda: (step(), next(steps) == STEPS // 2 and check())


def renumbered():
    """The launches stay the same."""
    steps, model = itertools.count(), stack()
    step = training(model)
    return lambda: (next(steps) == STEPS // 2 and model.layers.insert(0, nn.Identity()), step())


def one_line_for_two_ops():
    """Nothing at the launch tells these apart."""
    weight = torch.ones(WIDTH, WIDTH, device="cuda")
    return training(stack(call=lambda layer, x: layer(random.choice([torch.mm, torch.matmul])(x, weight))))


def dynamic_shapes():
    model = stack().cuda()
    return lambda: model(torch.ones(random.randint(2, 40), WIDTH, device="cuda")).sum().backward()


def validation():
    model, steps = stack().cuda(), itertools.count()

    def step():
        with torch.set_grad_enabled(is_training := next(steps) % 5 > 0):
            output = model(batch()).tanh().sum()
        output.backward() if is_training else output.item()

    return step


def given_gradient():
    """Nothing is launched between the last node's making and its run."""
    model, gradient = stack().cuda(), torch.ones(2, WIDTH, device="cuda")
    return lambda: model(batch())[:2].backward(gradient)


def loader_and_ranges():
    model, steps = stack().cuda(), itertools.count()
    batches = itertools.chain.from_iterable(itertools.repeat(torch.utils.data.DataLoader(torch.ones(STEPS * 2, WIDTH))))

    def step():
        with torch.profiler.record_function(f"step_{next(steps)}"):
            torch.cuda._sleep(1)
            model(next(batches).cuda()).sum().item()
        torch.cuda.synchronize()

    return step


def late_capture():
    model, steps, graph = stack(1).cuda(), itertools.count(), torch.cuda.CUDAGraph()
    given = torch.ones(2, WIDTH, device="cuda")

    @torch.no_grad()
    def step():
        if (number := next(steps)) == STEPS - 2:
            with torch.cuda.graph(graph, capture_error_mode="relaxed"):
                model(given)
        graph.replay() if number >= STEPS - 2 else model(given)

    return step


def run(case, setting):
    os.environ["KERNMARK_LEARN_OPS"] = setting
    random.seed(1)
    step = (globals().get(case) or getattr(eager, case))()
    tracker, recalled = shim.extension("kernmark_pytorch"), 0
    step()
    with torch.cuda.nvtx.range("loop"):
        for _ in range(STEPS - 1):
            step()
            recalled += not tracker.follows_ops()
    print(case, setting, os.getpid(), recalled, flush=True)


for case, setting in itertools.product(sys.argv[1:], ("off", "on")):
    if os.fork() == 0:
        run(case, setting)
        # Python's shutdown takes longer than the steps.
        os._exit(0)
    assert os.wait()[1] == 0
