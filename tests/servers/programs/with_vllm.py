"""with_vllm.py MODEL SETTINGS: runs vLLM on a fixed load. It does not import kernmark."""

import json
import sys

from vllm import LLM, SamplingParams

if __name__ == "__main__":
    settings = {"skip_tokenizer_init": True, "enable_prefix_caching": False}
    llm = LLM(sys.argv[1], **settings | json.loads(sys.argv[2]))
    # Five requests are padded to eight, and their prompts take more than one step.
    for batch, length in ((1, 12), (5, 40)):
        prompts = [{"prompt_token_ids": list(range(3 + row, 3 + row + length))} for row in range(batch)]
        llm.generate(prompts, SamplingParams(temperature=0, max_tokens=12, ignore_eos=True), use_tqdm=False)
