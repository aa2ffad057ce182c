"""sites.py CASE...: compiles and runs graphs that have each kind of launch site. It knows nothing of kernmark."""

import sys

import torch
import triton
import triton.language as tl
from torch import nn
from torch.nn.attention.flex_attention import flex_attention
from torch.utils.checkpoint import checkpoint


def tensor(*shape, **options):
    return torch.ones(*shape, device="cuda", **options)


@triton.jit
def put(target, value):
    tl.store(target + tl.arange(0, 64), value)


@triton.jit
def scale(source, block: tl.constexpr, factor, scaled, total):
    values = tl.load(source + tl.arange(0, block)) * tl.load(factor)
    place = scaled
    put(place, values)
    tl.atomic_add(total, tl.sum(values))


def users_kernel():
    @torch.compile
    def scaled(x, factor):
        result, total = torch.empty_like(x), torch.zeros(1, device=x.device)
        scale[(1,)](x, 64, factor, result, total)
        return result @ result, total

    return lambda: scaled(tensor(8, 8), tensor(1))


def library_calls_only():
    @torch.compile
    def products(x):
        return x @ x @ x

    return lambda: products(tensor(8, 8))


def dynamic_shapes():
    @torch.compile(dynamic=True)
    def ragged(x):
        return torch.softmax(x.sin() @ x.T, -1).sort().values.view(torch.int32)

    return lambda: [ragged(tensor(rows, 24)) for rows in (5, 9)]


def multi_kernel():
    # PyTorch 2.16 fails to load a multi-kernel from its own cache.
    @torch.compile(options={"triton.multi_kernel": 1, "fx_graph_cache": False})
    def totals(x):
        return x.sum(-1)

    return lambda: totals(tensor(8, 512))


def shared_kernel_names():
    @torch.compile(options={"triton.unique_kernel_names": False})
    def unnamed(x):
        return (x.sin() @ x).cos()

    return lambda: unnamed(tensor(8, 8))


def control_flow():
    @torch.compile(fullgraph=True)
    def branches(x, on_host):
        x = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos() @ x, (x,))
        return x + (on_host @ on_host).cuda()

    return lambda: branches(tensor(8, 8), torch.ones(8, 8))


class Attention(nn.Module):
    def __init__(self, attend):
        super().__init__()
        self.qkv = nn.Linear(64, 192, bias=False)
        self.attend = attend

    def forward(self, x):
        q, k, v = self.qkv(x).unsqueeze(1).chunk(3, -1)
        return self.attend(q, k, v).squeeze(1)


class Transformer(nn.Module):
    def __init__(self, attend, recomputes):
        super().__init__()
        self.layers = nn.ModuleList(Attention(attend) for _ in range(2))
        self.recomputes = recomputes

    def forward(self, x):
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=False) if self.recomputes else layer(x)
        return x


def training(model):
    compiled = torch.compile(model.cuda().half())
    return lambda: compiled(tensor(2, 128, 64, dtype=torch.half)).backward(tensor(2, 128, 64, dtype=torch.half))


def flex():
    return training(Transformer(flex_attention, recomputes=False))


def checkpointed_attention():
    def attend(q, k, v):
        return nn.functional.scaled_dot_product_attention(q, k, v, dropout_p=0.1)

    return training(Transformer(attend, recomputes=True))


def norm_before_a_product():
    @torch.compile
    def project(x, weight):
        variance = x.pow(2).mean(-1, keepdim=True)  # the reduction
        normal = x * torch.rsqrt(variance + 1)
        product = normal.half() @ weight
        active = product.t().sin()  # the last op
        return active.float()

    return lambda: project(tensor(64, 64), tensor(64, 64, dtype=torch.half))


torch.backends.cuda.enable_cudnn_sdp(False)
for case in sys.argv[1:]:
    step = globals()[case]()
    step()
    with torch.cuda.nvtx.range(case):
        step()
