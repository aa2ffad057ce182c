"""with_sglang.py MODEL SETTINGS: runs SGLang on a fixed load. It does not import kernmark."""

import json
import os
import sys
import tempfile

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE"] = f"file://{folder}/store"
        import sglang

        settings = {
            "load_format": "dummy",
            "skip_tokenizer_init": True,
            "context_length": 512,
            "max_total_tokens": 4096,
            "max_running_requests": 4,
            "host": "127.0.0.1",
            "attention_backend": "triton",
            "sampling_backend": "pytorch",
            "chunked_prefill_size": 64,
        }
        engine = sglang.Engine(model_path=sys.argv[1], **settings | json.loads(sys.argv[2]))
        for batch in (1, 3):
            prompts = [list(range(10 * batch + row, 10 * batch + row + 16)) for row in range(batch)]
            engine.generate(
                input_ids=prompts, sampling_params={"temperature": 0, "max_new_tokens": 12, "ignore_eos": True}
            )
        engine.shutdown()
