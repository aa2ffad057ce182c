"""The environment variables, and what happens to good and bad maps."""

import os

import pytest

from support.build import program, site, write_map


@pytest.mark.parametrize(
    ("granularity", "label"),
    [
        (None, "p/f/l0/x0"),
        ("off", ""),
        ("program", "p"),
        ("phase", "p/f"),
        (" SCOPE ", "p/f/l0"),
        ("kernel", "p/f/l0/x0/a"),
        ("phase, kernel", "f/a"),
    ],
)
def test_granularity(puppet, model, granularity, label):
    assert puppet.run_unharmed("a", map=model, granularity=granularity).labels() == [label]


def test_without_a_map_kernels_are_named(puppet):
    assert puppet.run_unharmed("_Z5saxpyifPKfPf").labels() == ["saxpy(int, float, float const*, float*)"]


def test_wrong_words_are_named_once_and_defaults_apply(puppet, model, model_labels):
    outcome = puppet.run("a b a b thread { a }", map=model, granularity="bufer", log="loud")
    assert outcome.labels() == [*model_labels, model_labels[0]]
    granularity, log = outcome.messages
    assert granularity.startswith("kernmark: KERNMARK_GRANULARITY: 'bufer'")
    assert log.startswith("kernmark: KERNMARK_LOG: 'loud'")


def test_ranges_are_registered_and_categorised(puppet, model):
    outcome = puppet.run("repeat=3 { a b a b }", map=model, granularity="kernel")
    assert [event.text for event in outcome.of("domain")] == ["kernmark"]
    assert [(event.details, event.text) for event in outcome.of("category")] == [
        ("1", "program"), ("2", "phase"), ("3", "scope"), ("4", "buffer"), ("5", "kernel"),
    ]  # fmt: skip
    assert [push.field("category") for push in outcome.of("push")[:5]] == [1, 2, 3, 4, 5]
    assert all(push.field("registered") for push in outcome.of("push"))
    assert sorted(event.text for event in outcome.of("string")) == sorted({push.text for push in outcome.of("push")})


def test_without_a_profiler_the_shim_only_forwards(puppet):
    outcome = puppet.run_unharmed("a b", tool=False, map="/no/such/map")
    assert [event.kind for event in outcome.events] == ["launch", "launch"]


@pytest.mark.parametrize("tool", [True, False])
def test_info_counts_launches(puppet, tmp_path, tool):
    sites = [site("a", "x"), site("*", "m"), site("*", "n"), site("b", "y")]
    path = write_map(tmp_path / "m.json", program("p", "f", *sites))
    outcome = puppet.run("a gemm b rare often often fail entry=cuGraphLaunch g", map=path, log="info", tool=tool)
    assert outcome.messages == [
        "kernmark: 6 launches: 2 exact, 1 partly labelled, 3 unknown; 1 graph launches",
        "kernmark:   unknown 2 x often",
        "kernmark:   unknown 1 x rare",
    ]


def test_debug_explains_each_decision(puppet, model):
    first, second, *_ = puppet.run("a other", map=model, log="debug").messages
    assert first == "kernmark: a: p > f > l0 > x0 (exact: starts the program)"
    assert second.startswith("kernmark: other: p > f (unknown: no map names this kernel")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "bad.json: cannot be read: No such file"),
        ('{"kernmark": 1,\n"programs": [', "bad.json:2:14: the file ends in the middle"),
        ('{"kernmark": 1, "programs": 3}', 'bad.json:1:29: "programs" must be a list'),
        ('{"kernmark": 2}', "bad.json:1:14: the map has format 2, newer"),
        ("pipe", "bad.json: is not a regular file"),
        ("huge", "bad.json: is larger than the limit of 512 MiB"),
    ],
)
def test_a_bad_map_is_named_once_and_the_others_apply(puppet, model, model_labels, tmp_path, content, cause):
    bad = tmp_path / "bad.json"
    if content == "pipe":
        os.mkfifo(bad)
    elif content:
        bad.write_text(content)
    if content == "huge":
        os.truncate(bad, 1 << 40)
    outcome = puppet.run("a b a b sleep=50 thread { a b a b }", map=f"{bad}::{model}")
    assert outcome.labels() == model_labels * 2
    assert len(outcome.messages) == 1
    assert cause in outcome.messages[0]
    checked = puppet.build.kernmark("check", bad, model, check=False)
    assert checked.returncode == 1
    assert cause in checked.stderr
    assert "model.json: ok: 1 program with 4 sites" in checked.stdout


def test_a_map_that_arrives_before_a_new_kernel_applies_at_once(puppet, model, model_labels, tmp_path):
    (tmp_path / "maps").mkdir()
    outcome = puppet.run(f"other 'shell=cp {model} maps' a b a b", map="maps")
    assert outcome.labels() == ["", *model_labels]


def test_a_map_that_arrives_mid_run_labels_a_kernel_seen_before(puppet, model, model_labels, tmp_path):
    (tmp_path / "maps").mkdir()
    outcome = puppet.run(f"a b 'shell=cp {model} maps' sleep=2100 a b a b", map="maps")
    assert outcome.labels() == ["", "", *model_labels]


def test_a_half_written_map_applies_once_it_is_whole(puppet, model, model_labels, tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/model.json").write_text(model.read_text()[:30])
    outcome = puppet.run(f"other 'shell=cp {model} maps' a b a b", map="maps")
    assert outcome.labels() == ["", *model_labels]
    assert len(outcome.messages) == 1


def test_a_relative_path_survives_chdir(puppet, model, model_labels):
    assert puppet.run_unharmed("a b chdir=/ other a b", map=model.name).labels() == [
        *model_labels[:2],
        "p/f",
        *model_labels[2:],
    ]


def test_paths_with_spaces_and_any_letters(puppet, model, model_labels, tmp_path):
    folder = tmp_path / "mes cartes é 地图"
    folder.mkdir()
    moved = model.rename(folder / "modèle (1).json")
    for path in (moved, folder):
        assert puppet.run_unharmed("a b a b", map=path).labels() == model_labels
        assert str(moved) in puppet.build.kernmark("check", path).stdout


def test_hostile_labels_reach_nvtx_unchanged_and_the_terminal_spelled_out(puppet, tmp_path):
    text = "%s%n{0}\x1b[2J\n<script>'\"\\"
    hostile = write_map(
        tmp_path / "hostile.json", program(text, text, {"kernel": "a", "scope": [text], "buffers": [text]})
    )
    outcome = puppet.run("a", map=hostile, log="debug")
    assert [push.text for push in outcome.of("push")] == [text] * 4
    assert "%s%n{0}\\x1b[2J\\x0a" in outcome.result.stderr
    assert all(line.startswith("kernmark: ") for line in outcome.messages)
