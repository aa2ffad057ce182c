"""The typed API: frames, saved paths and steps, from the calls through to the table of launches."""

import pytest

from support.build import program, site, write_map
from support.launches import column, exported

ALL_KINDS = "user=u { program_frame=p { phase=f { module=m { function=g { op=o { a } } } } } }"


@pytest.fixture(autouse=True)
def _without_kernel_ranges(monkeypatch):
    monkeypatch.setenv("KERNMARK_GRANULARITY", "buffer")


def test_a_frame_gets_a_range_only_when_something_is_launched_in_it(puppet):
    script = "module=m { module=idle { op=none { } } op=o { a b } module=idle { } module=n { c } } d"
    assert puppet.run_unharmed(script).timeline() == "[m [o a b ] [n c ] ] d"


def test_each_kind_has_the_category_of_its_level(puppet):
    pushes = puppet.run(ALL_KINDS).of("push")
    assert [(push.text, push.field("category")) for push in pushes] == list(
        zip("upfmgo", [3, 1, 2, 3, 3, 4], strict=True)
    )


@pytest.mark.parametrize(("granularity", "label"), [("program", "p"), ("phase", "p/f"), ("scope", "u/p/f/m/g")])
def test_the_granularity_holds_for_frames(puppet, granularity, label):
    assert puppet.run(ALL_KINDS, granularity=granularity).labels() == [label]


def test_kinds_reach_the_table(launches):
    (launch,) = launches(ALL_KINDS)
    assert launch["path"] == "user:u program:p phase:f module:m function:g op:o"
    assert [launch[name] for name in ("program", "phase", "scope", "buffer")] == ["p", "f", "u/m/g", "o"]


def test_a_graph_keeps_the_frames_of_its_capture(launches):
    found = launches(f"capture=g {{ {ALL_KINDS} function=h {{ b }} }} instantiate=e {{ g }} user=v {{ replay=e }}")
    assert column(found, "path") == ["user:v user:u program:p phase:f module:m function:g op:o", "user:v function:h"]


def test_an_op_around_a_replay_is_one_site_run(launches):
    found = launches("capture=g { a b } instantiate=e { g } repeat=2 { op=o { replay=e } }")
    assert [(launch["buffer"], launch["site_run"]) for launch in found] == [("o", 1), ("o", 1), ("o", 2), ("o", 2)]


def test_a_maps_labels_go_inside_the_frames(launches, model):
    assert launches("range=r { scope=s { a b a b } }", model)[3]["path"] == (
        "app_range:r user:s program:p phase:f module:l1 op:y1"
    )
    found = launches("program_frame=net { phase=backward { module=block { a b a b } } }", model)
    assert found[3]["path"] == "program:net phase:backward module:block module:l1 op:y1"


def test_each_entry_of_a_program_frame_is_an_invocation(launches):
    assert column(launches("repeat=2 { program_frame=p { a module=m { b } } } c"), "invocation") == [1, 1, 2, 2, None]


def test_scopes_and_frames_nest_in_each_other(puppet):
    assert puppet.run("module=m { scope=s { module=n { a } b } scope=t { } } scope=u { }").timeline() == (
        "[m [s [n a ] b ] [t ] ] [u ]"
    )


def test_a_path_is_restored_on_another_thread(launches):
    script = "scope=s { module=m { save } } thread { module=own { a restore { b op=o { c } } d } } e"
    expected = ["module:own", "user:s module:m", "user:s module:m op:o", "module:own", ""]
    assert column(launches(script), "path") == expected


def test_the_empty_path_can_be_restored(puppet):
    assert puppet.run("save module=m { a restore { b } c }").labels() == ["m", "", "m"]


def test_misuse_does_no_harm(puppet):
    outcome = puppet.run("leave module=m { no_kind=x { a } module= { b } c } leave d")
    assert outcome.labels() == ["m", "m/(unnamed)", "m", ""]


def test_frames_end_with_their_thread_and_are_not_closed_by_a_child(puppet):
    assert puppet.run("module=m { a exit=0 }").timeline() == "[m a ]"
    assert puppet.run("module=m { a fork { b exit=0 } c }").labels_by_thread() == [["m", "m"], [""]]


def test_nothing_happens_without_the_shim_or_a_profiler(puppet):
    script = f"{ALL_KINDS} save restore {{ b }} end_step"
    assert puppet.run(script, preload=[]).timeline() == puppet.run(script, tool=False).timeline() == "a b"


@pytest.mark.unsanitized
def test_a_path_that_was_seen_neither_allocates_nor_locks(puppet):
    step = f"{ALL_KINDS} module=m {{ save }} restore {{ b }}"
    preload = [puppet.build.shim, puppet.programs / "libspy.so"]
    outcome = puppet.run(f"repeat=2 {{ {step} }} spy {{ repeat=10 {{ {step} }} }}", preload=preload, journal=False)
    assert outcome.result.stdout == "allocations and locks: 0\n"


def test_steps_count_for_the_whole_process(launches):
    found = launches("a end_step b thread { c end_step } d end_step end_step e")
    assert column(found, "step") == [1, 2, 2, 3, 5]
    assert set(column(found, "path")) == {""}


def test_a_program_that_marks_no_step_has_none(launches):
    assert column(launches("a b"), "step") == [None, None]


def test_steps_go_on_across_periods_and_pauses(build, record):
    recorded = record("init a period b end_step c period d stop end_step x end_step start e end_step f")
    assert column(exported(build, recorded.folder), "step") == [1, 1, 2, 2, 4, 5]
    assert column(exported(build, recorded.files[-1]), "step") == [4, 5]


def test_an_invocation_and_a_site_run_go_on_in_the_next_period(build, record, tmp_path):
    model = write_map(tmp_path / "map.json", program("p", "f", site("a", "x"), site("*", "y"), site("b", "z")))
    recorded = record("init repeat=2 { a gemm period reduce b }", "-m", model)
    found = exported(build, recorded.folder)
    assert column(found, "buffer") == list("xyyz") * 2
    assert column(found, "site_run") == [1, 2, 2, 3, 4, 5, 5, 6]
    assert [row["launches"] for row in build.report(recorded.folder, "--invocations")] == [4, 4]


def test_the_reports_matcher_goes_on_in_the_next_period_unless_launches_were_missed(build, record, model):
    following = record("init a b period a b")
    assert column(exported(build, following.folder, "--map", model), "buffer") == ["x0", "y0", "x1", "y1"]
    # It must not take the third launch for the second layer's, as if nothing had run during the pause.
    paused = record("init a b stop a b start a b a b")
    assert column(exported(build, paused.folder, "--map", model), "buffer") == ["x0", "y0", "x0", "y0", "x1", "y1"]
