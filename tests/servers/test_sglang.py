"""The real SGLang on the stand-in driver."""

from support.engines import check_labels
from support.explanation import explained


def test_layers_and_steps(build, sglang, tmp_path):
    own = sglang.serve(tmp_path, "with_sglang.py", "llama")
    modules = ["self_attn/qkv_proj", "self_attn/attn", "self_attn/o_proj", "mlp/gate_up_proj", "mlp/down_proj"]
    launches = check_labels(build, tmp_path / "run", modules)
    assert {each["source"].split(":")[0] for each in launches if "_proj" in each["scope"]} == {
        "sglang/srt/models/llama.py"
    }
    phases = explained(build, tmp_path / "run")["serving"]["phases"]
    assert {each["phase"] for each in phases} >= {"prefill", "decode"}
    assert sum(each["steps"] for each in phases) == own
