"""What the engines need, besides null_gpu.cpp, to run on the stand-in driver. Each patch follows its module's import."""

import importlib.abc
import importlib.util
import itertools
import os
import sys
from pathlib import Path
from types import SimpleNamespace


def answer_for_nvml(module):
    answers = {
        "nvmlInit": None,
        "nvmlShutdown": None,
        "nvmlDeviceGetCount": 1,
        "nvmlDeviceGetHandleByIndex": 0,
        "nvmlDeviceGetCudaComputeCapability": (9, 0),
        "nvmlDeviceGetName": "NVIDIA H100",
        "nvmlDeviceGetUUID": "GPU-0",
        "nvmlDeviceGetMemoryInfo": SimpleNamespace(total=80 << 30, free=80 << 30, used=0),
    }
    for name, answer in answers.items():
        setattr(module, name, lambda *_, answer=answer: answer)


def do_without_nccl(module):
    module.CudaPlatformBase.dist_backend = "gloo"


def sample_a_token(module):
    """No kernel counts the sampled tokens, so no request would end."""
    get_output = module.AsyncOutput.get_output

    def with_token(self):
        self.num_sampled_tokens_np[:] = 1
        self.sampled_token_ids[:] = 5
        return get_output(self)

    module.AsyncOutput.get_output = with_token


def count_devices(module):
    """Without NVML, PyTorch would start CUDA for that, and an engine could no longer fork."""
    module._device_count_nvml = lambda: 1


def tell_count_of_batches(module):
    """Only the scheduler's process has it."""
    process = module.Scheduler.process_batch_result

    def and_tell(self, *arguments):
        Path(os.environ["COUNT_OF_BATCHES"]).write_text(str(self.forward_ct))
        return process(self, *arguments)

    module.Scheduler.process_batch_result = and_tell


def tell_count_of_schedules(module):
    """The same for vLLM."""
    schedule, numbers = module.Scheduler.schedule, itertools.count(1)

    def and_tell(*arguments, **keywords):
        scheduled = schedule(*arguments, **keywords)
        if scheduled.total_num_scheduled_tokens > 0 and "COUNT_OF_BATCHES" in os.environ:
            Path(os.environ["COUNT_OF_BATCHES"]).write_text(str(next(numbers)))
        return scheduled

    module.Scheduler.schedule = and_tell


PATCHES = {
    "vllm.v1.core.sched.scheduler": tell_count_of_schedules,
    "sglang.srt.managers.scheduler": tell_count_of_batches,
    "torch.cuda": count_devices,
    "vllm.third_party.pynvml": answer_for_nvml,
    "vllm.platforms.cuda": do_without_nccl,
    "vllm.v1.worker.gpu.async_utils": sample_a_token,
}


class Finder(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if not (patch := PATCHES.pop(name, None)):
            return None
        spec = importlib.util.find_spec(name)
        run = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (run(module), patch(module))
        return spec


sys.meta_path.insert(0, Finder())
