"""The tracker under ASan and UBSan. Triton does not load there, so these are the cases that compile nothing."""

import pytest

from support.compilers import PROGRAMS
from support.launches import exported

pytestmark = pytest.mark.variants("address")

EAGER_CASES = """plain tied_weights fsdp checkpointed reentrant wrapped_for_checkpoints through_forward layer_removed
with_optimizer with_closure one_layer_twice with_function_modules sequential models_come_and_go after_an_exception captured
two_threads in_scope with_hooks_around_the_update""".split()  # noqa: SIM905
RUNS = {
    "eager.py": EAGER_CASES,
    "hazards.py": ["range_ends_elsewhere"],
    "fills_memory.py": ["survives"],
    "long_loops.py": ["late_kernel_in_backward", "renumbered"],
}


@pytest.mark.parametrize("script", RUNS)
def test_it_labels_ops_and_no_sanitizer_complains(build, pytorch, tmp_path, script):
    # With shapes, the op hooks stay on.
    shapes = "off" if script == "long_loops.py" else "on"
    outcome = pytorch.run(tmp_path, "out", PROGRAMS / script, *RUNS[script], profiler="cupti", KERNMARK_SHAPES=shapes)
    assert any(each["buffer"] for each in exported(build, outcome.folder))
