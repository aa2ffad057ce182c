"""The rules on real PyTorch's ops, kernels and lines. No kernel runs, so the gains say nothing."""

import pytest

from support.compilers import PROGRAMS
from support.explanation import explained

#: Findings about the host depend on how busy this machine is.
BY_STRUCTURE = ("op_loop", "unfused_attention", "recompute")


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("experts", [("op_loop", "grouped")]),
        ("averages", [("op_loop", "foreach")]),
        ("micro-batches", [("op_loop", "micro-batch")]),
        ("attention", [("unfused_attention", "fused call")]),
        ("checkpointing", [("recompute", "checkpointing")]),
        ("recurrent", []),
        ("router", []),
    ],
)
def test_a_rule_knows_pytorchs_own_kernels(build, pytorch, tmp_path, case, expected):
    pytorch.run(tmp_path, "run", PROGRAMS / "faults.py", case, profiler="cupti")
    findings = [each for each in explained(build, tmp_path / "run")["findings"] if each["kind"] in BY_STRUCTURE]
    assert [each["kind"] for each in findings] == [kind for kind, _ in expected]
    lines = (PROGRAMS / "faults.py").read_text().splitlines()
    for finding, (_, words) in zip(findings, expected, strict=True):
        assert words in finding["advice"]
        assert case == "micro-batches" or lines[int(finding["source"].split(":")[1]) - 1].endswith(f"# {case}")
