"""The advice on recordings from a GPU, against what a stopwatch has shown for the same programs' fixes."""

import json
from pathlib import Path

import jsonschema
import pytest

from scoreboard.scores import Score, is_advised, report
from scoreboard.workloads import FINDINGS, WORKLOADS
from support.build import FIXTURES, ROOT
from support.explanation import explained

MS = 10**6
#: The bare step in milliseconds, and the step with each fix that was timed. A range counts by its middle.
STOPWATCH = {
    "gpt-amp": (77, {"compile": 38.5, "sdpa": 46, "pad-vocab": 64}),
    "resnet-amp": (57, {"channels-last": 39}),
    "gan": (10.6, {"graph": 5.6}),
    "train": (26.5, {"pad-vocab": 9.1}),
}
#: The runs in the fixture `scoreboard`.
SCORED = [
    *("BERT-inference", "graph-network", "JAX-long-sequences", "graph-breaks", "checkpointing", "emptied-cache"),
    *("CUDA-large-frames", "CUDA-thumbnails"),
]
NAMES = [*STOPWATCH, "gpt-fixed", "gan-graph"]


@pytest.fixture
def trace_of(extracted):
    folder = extracted("advice")
    return lambda name: FIXTURES / "recordings/format-2-train.kmrec" if name == "train" else folder / name


@pytest.mark.parametrize("name", STOPWATCH)
def test_the_fixes_come_in_order_with_their_gains(build, trace_of, name):
    bare, fixed = STOPWATCH[name]
    findings = explained(build, trace_of(name))["findings"][:3]
    timed = [(fix, each) for each in findings for fix in fixed if is_advised(fix, each)]
    assert ([fix for fix, _ in timed], timed[0][1]) == (list(fixed), findings[0])
    for fix, finding in timed:
        assert finding["saves_ns"] / MS == pytest.approx(bare - fixed[fix], rel=0.25)


def test_compiling_also_gains_what_attentions_softmax_loses(build, extracted):
    folder = extracted("scoreboard") / "BERT-inference"
    found = explained(build, folder)
    score = Score("", found, **json.loads(folder.with_suffix(".json").read_text()))
    (compiling,) = (each for each in found["findings"] if is_advised("compile", each))
    assert score.gain("compile") / 2 < compiling["saves_ns"] < score.gain("compile")


@pytest.mark.parametrize("name", SCORED)
def test_the_best_fix_of_a_scored_run_is_first(build, extracted, name):
    folder = extracted("scoreboard") / name
    score = Score(name, explained(build, folder), **json.loads(folder.with_suffix(".json").read_text()))
    assert (score.rank, score.first_finding) == (1, "faster")
    assert score.ratio == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("name", ["tuned-DCGAN", "tuned-JAX"])
def test_a_tuned_program_gets_no_advice(build, extracted, name):
    assert explained(build, extracted("scoreboard") / name)["findings"] == []


def test_a_librarys_sync_leaves_the_graph_to_the_compiler(build, extracted):
    """transformers reads its mask on the host. `Module.compile` would do nothing for one of PyTorch's own modules."""
    first = explained(build, extracted("scoreboard") / "checkpointing")["findings"][0]
    assert first["code"] == 'model = torch.compile(model, mode="reduce-overhead")'


def test_a_step_that_the_gpu_bounds_is_not_called_host_bound_first(build, extracted):
    findings = explained(build, extracted("counters") / "training")["findings"]
    assert findings[0]["kind"] == "fusion"
    assert not any("stopwatch.py" in each["evidence"] for each in findings)


@pytest.mark.parametrize("name", NAMES)
def test_an_unchanged_replay_has_the_steps_length(build, trace_of, name):
    found = explained(build, trace_of(name))
    assert found["replay"]["replayed_ns"] == pytest.approx(found["step"]["wall_ns"], rel=0.03)


def test_no_gain_is_promised_beyond_what_a_bare_run_leaves_idle(build, trace_of):
    """Bare, its step took 29.8 ms, of which the GPU was busy for 23.5."""
    first = explained(build, trace_of("gpt-fixed"))["findings"][0]
    assert first["kind"] == "host_bound"
    assert first["saves_ns"] <= (29.8 - 23.5) * MS


def test_a_captured_step_is_not_told_to_capture(build, trace_of):
    assert "host_bound" not in [each["kind"] for each in explained(build, trace_of("gan-graph"))["findings"]]


def test_the_screen(build, trace_of):
    lines = build.kernmark("explain", trace_of("gpt-amp")).stdout.splitlines()
    assert len(lines) <= 40
    for expected in (
        "compute: backward 40.3 ms, forward 27.5 ms, optimizer 3.19 ms",
        "37.7 ms  48.4%       408  h.* > attn",
        "14.3 ms  18.4%        60  gpt.py:48",
        "The gain includes the unaligned matmuls, which the compiler pads.",
        "2. unfused_attention: 78.0 ms → about 50 ms.",
        "(gpt.py:48), then :47, :49, :46",
        "one fused call. Results change by rounding.",
        "y = F.scaled_dot_product_attention(q, k, v",
    ):
        assert any(expected in line for line in lines), expected


@pytest.mark.parametrize("name", NAMES)
def test_the_brief_form_is_short_follows_its_schema_and_agrees_with_the_whole(build, trace_of, name):
    text = build.kernmark("explain", trace_of(name), "--format=brief").stdout
    assert len(text.encode()) < 5000
    brief, whole = json.loads(text), explained(build, trace_of(name))
    jsonschema.validate(brief, json.loads((ROOT / "docs/brief.schema.json").read_text()))
    assert brief["step"].items() <= whole["step"].items()
    for short, full in zip(brief["findings"], whole["findings"][:3], strict=True):
        assert short.items() <= full.items()


def test_the_skill_is_in_the_package(build):
    skill = (Path(build.kernmark("--skill-path").stdout.strip()) / "SKILL.md").read_text()
    assert skill.startswith("---\nname: kernmark\n")


def test_fixes_that_differ_by_less_than_bare_runs_do_are_equally_good(build, trace_of):
    found = explained(build, trace_of("gpt-amp"))
    scores = (Score("", found, [76 * MS, 78 * MS], {"sdpa": ms * MS, "compile": 46 * MS}) for ms in (45, 43))
    assert [score.best for score in scores] == ["compile", "sdpa"]


def test_the_scoreboard_counts_hits_and_misses(build, trace_of):
    found = explained(build, trace_of("gpt-amp"))

    def score(name, **fixed):
        return Score(name, found, [76 * MS, 78 * MS], {fix.replace("_", "-"): ms * MS for fix, ms in fixed.items()})

    scores = [score("hit", compile=32), score("third", compile=76, pad_vocab=71), score("unknown", workers=50)]
    assert report(scores).splitlines()[2:] == [
        "| hit | 77 | compile | 1 | 43.7 | 45 | fusion: faster |",
        "| third | 77 | pad-vocab | 3 | 12.5 | 6 | fusion: no faster |",
        "| unknown | 77 | workers | missed | 0 | 27 | fusion: not tried |",
        "",
        "The best fix is first: 1 of 3",
        "It is among the first three: 2 of 3",
        "Its gain is predicted within 25%: 1 of 3",
        "It is predicted at twice or more: 1 of 3",
        "The first finding makes the step faster: 1 of 3",
        "The replay is within 3% of the step: 3 of 3",
    ]


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_scored_program_reads_each_of_its_flags(name):
    """It would ignore any other, and a fix would seem to gain nothing."""
    file, *flags = WORKLOADS[name].command.split()
    source = (ROOT / "tests/scoreboard/programs" / file).read_text()
    fixes = WORKLOADS[name].fixes.split()
    assert [flag for flag in flags + fixes if f'"{flag}"' not in source] == []
    assert set(fixes) <= FINDINGS.keys()
