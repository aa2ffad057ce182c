"""Labels while the op hooks are off, beside those of the same program with the hooks on throughout."""

import itertools
from collections import defaultdict

import pytest

from support.compilers import PROGRAMS
from support.files import comment_at
from support.launches import exported

SCRIPT = PROGRAMS / "long_loops.py"
STEADY = """plain tied_weights checkpointed reentrant compiled_layers compiled_and_checkpointed ddp fsdp with_optimizer
with_hooks_around_the_update in_scope sequential dynamic_shapes validation given_gradient
loader_and_ranges late_range""".split()  # noqa: SIM905
BY_CHANCE = ["experts", "branches"]
LATE = ["late_branch", "late_kernel_in_backward", "late_capture", "renumbered"]
COLUMNS = ("kernel", "path", "source", "user_source", "invocation")


class Run:
    def __init__(self, launches, recalled_steps):
        self.launches, self.recalled_steps = launches, recalled_steps
        starts = [True, *(a["site_run"] != b["site_run"] for a, b in itertools.pairwise(launches))]
        self.labels = [(*map(each.get, COLUMNS), start) for each, start in zip(launches, starts, strict=True)]


@pytest.fixture(scope="module")
def runs(build, pytorch, tmp_path_factory):
    """For each case, the run that has learned and the one that has not."""
    cases = [*STEADY, *BY_CHANCE, *LATE, "one_line_for_two_ops"]
    outcome = pytorch.run(tmp_path_factory.mktemp("learning"), "out", SCRIPT, *cases, profiler="cupti")
    by_process, found = defaultdict(list), defaultdict(dict)
    for launch in sorted(exported(build, outcome.folder), key=lambda each: (each["call_ns"], each["start_ns"])):
        if launch["path"].startswith("app_range:loop"):
            by_process[launch["process"].split()[-1]].append(launch)
    for case, setting, process, recalled in map(str.split, outcome.result.stdout.splitlines()):
        found[case][setting] = Run(by_process[process], int(recalled))
    return {case: (both["on"], both["off"]) for case, both in found.items()}


def differences(learned, followed):
    pairs = zip(learned.launches, followed.launches, learned.labels, followed.labels, strict=True)
    return [(own, other) for own, other, label, others_label in pairs if label != others_label]


def assert_only_less(pairs):
    for own, other in pairs:
        assert own["buffer"] in (other["buffer"], "unnamed op", "")
        assert own["phase"] in (other["phase"], "")
        assert (own["program"], own["scope"]) in ((other["program"], other["scope"]), ("", "loop"))
        assert own["source"] in (other["source"], "")
        assert own["invocation"] in (other["invocation"], None)


@pytest.mark.parametrize("case", STEADY)
def test_steady_steps_keep_their_labels(runs, case):
    learned, followed = runs[case]
    assert (learned.recalled_steps > 50, followed.recalled_steps) == (True, 0)
    assert differences(learned, followed) == []


@pytest.mark.parametrize("case", BY_CHANCE)
def test_a_path_that_depends_on_data_gets_no_wrong_label(runs, case):
    learned, followed = runs[case]
    assert learned.recalled_steps > 0
    assert len(differences(learned, followed)) < len(learned.labels) / 1000
    assert_only_less(differences(learned, followed))


def test_a_new_op_keeps_its_module_and_line_and_is_then_learned(runs):
    missed, *others = differences(*runs["late_branch"])
    assert [each["buffer"] for each in missed] == ["unnamed op", "exp"]
    assert comment_at(SCRIPT, missed[0]["attributes"]["source_line"]) == "new"
    assert len(others) < 3
    assert_only_less([missed, *others])


def test_a_miss_in_backward_keeps_the_modules_of_the_pass(runs):
    found = differences(*runs["late_kernel_in_backward"])
    assert {other["buffer"] for _, other in found} == {"add_"}
    assert_only_less(found)


def test_a_layer_that_has_moved_gets_its_new_name_at_once(runs):
    """Two ops of that call are late, and so is their backward."""
    learned, followed = runs["renumbered"]
    assert any("layers.2" in each["scope"] for each in learned.launches)
    assert len({own["site_run"] for own, _ in differences(learned, followed)}) <= 8


def test_a_capture_turns_the_hooks_on_beforehand(runs):
    learned, followed = runs["late_capture"]
    assert learned.recalled_steps > 0
    assert [own for own, _ in differences(learned, followed) if own["graph_node"]] == []
    assert any(each["graph_node"] and each["buffer"] == "linear" for each in learned.launches)


def test_ops_that_a_launch_cannot_tell_apart_keep_the_hooks_on(runs):
    learned, followed = runs["one_line_for_two_ops"]
    assert (learned.recalled_steps, differences(learned, followed)) == (0, [])
