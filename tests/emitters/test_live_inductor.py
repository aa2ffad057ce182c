"""The live emitter under the real PyTorch, on its CPU back end, where library calls are the only sites."""

import json
import re
from types import SimpleNamespace

import pytest

from kernmark.live.fx_origins import module_path, origin_of, scope_of
from support.build import run
from support.puppet import Outcome

MODEL = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Sequential(nn.Linear(8, 8), nn.GELU()) for _ in range(2))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x

torch.manual_seed(0)
loss = torch.compile(Net())(torch.ones(4, 8)).sum()
loss.backward()
print(loss.item(), torch._dynamo.utils.counters["inductor"]["fxgraph_cache_hit"])
"""


@pytest.mark.parametrize(
    ("expressions", "scope"),
    [
        (["L['self'].layers[7].mlp"], ["layers.7", "mlp"]),
        (["L['self']._modules['layers']._modules['7']", "getattr(L['fn'].layers, '7').norm"], ["layers.7"]),
        (["L['teacher'].h[1]", "L['teacher'].h[11]"], ["teacher", "h"]),
        (["L['self'].layer3[4].relu", "L['self'].layer3[5].relu"], ["layer3"]),
        (["L['self'].layer3[4]", "L['self'].layer4[4]"], []),
        (["L['self'].layer3[4]", "L['self']"], []),
        ([], []),
        (["L['self'].layers[slice(None, 2, None)]._modules['0']"], ["layers.0"]),
    ],
)
def test_module_paths(expressions, scope):
    assert scope_of(map(module_path, expressions)) == scope


def test_a_sum_of_gradients_has_no_origin_but_a_root_op_has():
    meta = {
        "stack_trace": '  File "/a/model.py", line 5, in forward\n  File "/a/site-packages/torch/nn.py", line 9, in f'
    }
    assert origin_of(SimpleNamespace(meta=meta)) == ("", "model.py:5")
    assert origin_of(SimpleNamespace(meta=meta | {"is_gradient_acc": True})) is None


@pytest.fixture
def profiled(build, python_with, tmp_path):
    python = python_with("torch")

    def start(name, text=MODEL, cache="cache", with_kernmark=True):
        (tmp_path / "model.py").write_text(text)
        prefix = [build.command, "run", "--profiler=none", "-o", name, "--"] if with_kernmark else []
        env = {
            "TORCHINDUCTOR_CACHE_DIR": tmp_path / cache,
            "KERNMARK_TEST_JOURNAL": tmp_path / f"{name}.journal",
            "NVTX_INJECTION64_PATH": build.folder / "tests/standin/libnvtx_tool.so",
        }
        outcome = Outcome(run([*prefix, python, "model.py"], env, cwd=tmp_path), tmp_path / f"{name}.journal")
        programs = [json.loads(path.read_text())["programs"][0] for path in (tmp_path / name).glob("maps/*.json")]
        return outcome, {
            p["phase"]: sorted((site.get("scope"), site.get("source")) for site in p["launches"]) for p in programs
        }

    return start


def expected(container="layers", line=12):
    sites = [([f"{container}.{layer}", "0"], f"model.py:{line}") for layer in (0, 1)]
    return {"forward": sites, "backward": [*sites, sites[1]]}


def test_cold_and_warm_caches_and_a_model_that_was_edited(profiled, tmp_path):
    cold, sites = profiled("cold")
    assert sites == expected()
    assert cold.timeline().startswith(
        "[Net [forward [layers.0 [0 [buf0 = addmm ] ] ] [layers.1 [0 [buf2 = addmm ] ] ] ] ] [Net [backward"
    )
    warm, sites = profiled("warm")
    assert (sites, warm.timeline()) == (expected(), cold.timeline())
    assert warm.result.stdout.split() == [cold.result.stdout.split()[0], "2"]
    assert profiled("edited", "\n" + MODEL.replace("layers", "stack"))[1] == expected("stack", 13)

    for saved in (tmp_path / "cache").rglob("*.kernmark-origins"):
        saved.write_text(saved.read_text()[:20])
    damaged, sites = profiled("damaged")
    assert sites["forward"] == expected()["forward"]
    said = "".join(damaged.messages)
    assert [said.count(part) for part in ("is damaged", "Run once with an empty", "lacks a hook")] == [1, 1, 0], said


def test_generated_code_and_cache_keys_stay_as_they_are(profiled, tmp_path):
    def generated():
        files = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
        return {path.parent if "fxgraph" in path.parts or "aotautograd" in path.parts else (path, path.read_bytes())
                for path in files if path.suffix in (".py", ".cpp", "")}  # fmt: skip

    profiled("with")
    with_kernmark = generated()
    (tmp_path / "cache").rename(tmp_path / "first")
    profiled("without", with_kernmark=False)
    assert generated() == with_kernmark
    assert len(with_kernmark) >= 4

    outcome, _ = profiled("filled_without")
    assert "[Net [forward [layers.0 [0 [buf0 = addmm" in outcome.timeline()
    assert sum("backward graphs have no module paths" in line for line in outcome.messages) == 1


def test_a_missing_hook_is_named_once_and_the_wrappers_text_serves(profiled):
    sabotage = "import kernmark.live.inductor_origins as origins; del origins.origin_of"
    outcome, _ = profiled("run", sabotage + MODEL)
    assert sum("lacks a hook" in line for line in outcome.messages) == 1
    assert " [forward [buf0 = addmm ] [buf2 = addmm ] ] ]" in outcome.timeline()


def test_graph_breaks_recompiles_exceptions_and_scopes(profiled):
    script = """
import torch, kernmark

@torch.library.custom_op("test::check", mutates_args=())
def check(x: torch.Tensor) -> torch.Tensor:
    if len(x) == 3:
        raise ValueError("in mid-graph")
    return x.clone()
check.register_fake(torch.empty_like)

@torch.compile(dynamic=False)
def step(x):
    x = x @ x
    torch._dynamo.graph_break()
    return check(x) @ x

for size in (2, 3, 2):
    try:
        with kernmark.scope(str(size)):
            step(torch.ones(size, size))
    except ValueError:
        pass
torch.compile(kernmark.scope("traced")(lambda x: x + 1), fullgraph=True, backend="eager")(torch.ones(1))
"""
    outcome, _ = profiled("run", script)
    whole = "[2 [step [inference [buf0 = mm ] ] ] [step #1 [inference [buf0 = check ] [buf2 = mm ] ] ] ]"
    cut = "[3 [step #0.1 [inference [buf0 = mm ] ] ] [step #1.1 [inference [buf0 = check ] ] ] ]"
    assert re.sub(r"buf[12] = mm", "buf2 = mm", outcome.timeline()) == f"{whole} {cut} {whole}"


def test_a_constant_that_layers_share_does_not_cost_fused_kernels_their_module(profiled):
    """CPU kernels are no sites, so this reads what the emitter noted of the schedule."""
    spy = """
from kernmark.live import inductor_origins as origins
note = origins.note_schedule
def note_and_print(scheduler):
    note(scheduler)
    for _, found in origins._lowering()._kernmark_schedule:
        print("scope", *origins.scope_of(origin.module for origin in found))
origins.note_schedule = note_and_print
"""
    outcome, _ = profiled("run", spy + MODEL.replace("nn.GELU()", "nn.BatchNorm1d(8), nn.ReLU()"))
    scopes = [line.split()[1:2] for line in outcome.result.stdout.splitlines() if line.startswith("scope")]
    assert len(scopes) > 10
    assert all(scopes)
