"""What --skip and --from leave out."""

import pytest

from support.build import program, site, write_map


@pytest.fixture
def run_with_set_up(export, tmp_path):
    """As JAX does it: a small program runs twice before the step is tuned. Gives a report's arguments."""
    for kernel in ["seed", "scale"] * 2 + ["trial"] * 5 + ["first", "last", "log"] * 3 + ["seed", "scale"]:
        export.launch(kernel)
    programs = [
        program("normal", "", site("seed"), site("scale")),
        program("step", "forward", site("first"), site("last")),
    ]
    return export.close(), "--map", write_map(tmp_path / "map.json", *programs)


def launches(build, *arguments):
    return {row["kernel"]: row["launches"] for row in build.report(*arguments)}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--skip=1"], {"seed": 2, "scale": 2, "trial": 5, "first": 2, "last": 2, "log": 3}),
        (["--from=step"], {"seed": 1, "scale": 1, "first": 3, "last": 3, "log": 3}),
        (["--from=step", "--skip=1"], {"seed": 1, "scale": 1, "first": 2, "last": 2, "log": 2}),
        (["--from=normal", "--skip=2"], {"seed": 1, "scale": 1}),
    ],
)
def test_where_the_warm_up_ends(build, run_with_set_up, options, expected):
    assert launches(build, *run_with_set_up, *options) == expected


def test_an_invocation_that_began_earlier_is_left_out_whole(build, export):
    def launch_in(name, number, kernel):
        export.push(name, category=1, payload=number)
        export.launch(kernel)
        export.pop()

    launch_in("outer", 1, "before")
    launch_in("step", 1, "inside")
    launch_in("outer", 1, "after")
    launch_in("outer", 2, "again")
    assert launches(build, export.close(), "--from=step") == {"inside": 1, "again": 1}


def test_a_start_that_never_comes_names_its_cause(build, run_with_set_up):
    def refusal(*arguments):
        result = build.kernmark("report", *arguments, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        return result.stderr

    assert 'no program "stpe"; those that ran are normal, step' in refusal(*run_with_set_up, "--from=stpe")
    assert 'no program ""' in refusal(*run_with_set_up, "--from", "")
    assert '"step" did not run more than 3 times' in refusal(*run_with_set_up, "--from=step", "--skip=3")
    assert "give a map" in refusal(run_with_set_up[0], "--from=step")


def test_hostile_program_names_stay_text(build, hostile_trace):
    errors = build.kernmark("report", hostile_trace[0], "--from=step", check=False).stderr
    assert "those that ran are =cmd" in errors
    assert "\x1b" not in errors
    assert errors.count("\n") == 1
