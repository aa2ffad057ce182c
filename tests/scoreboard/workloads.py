"""The scored programs, each with the fixes that tuning guides and public projects have for it."""

from dataclasses import dataclass

#: A fix is a flag of the programs. Its finding has this kind, and these words in its advice or code.
FINDINGS = {
    "amp": ("slow_matmul", "autocast"),
    "bfloat16": ("layout", "bfloat16"),
    "channels-last": ("layout", "channels_last"),
    "compile": ("fusion", "Compile"),
    "cudnn": ("unfused_attention", ""),
    "foreach": ("op_loop", "foreach"),
    "fused": ("fusion", "fused=True"),
    "graph": ("host_bound", "Capture the"),
    "grouped": ("op_loop", "grouped"),
    "jit": ("uncompiled", ""),
    "keep-buffers": ("allocator", ""),
    "keep-cache": ("allocator", ""),
    "no-check": ("uncompiled", ""),
    "no-checkpointing": ("recompute", ""),
    "no-collect": ("garbage_collection", ""),
    "no-cudnn-attention": ("recompile", "enable_cudnn_sdp"),
    "no-sync": ("sync", ""),
    "one-batch": ("op_loop", "micro-batch"),
    "pad": ("recompile", "Pad"),
    "pad-vocab": ("slow_matmul", "Pad"),
    "pin": ("pageable_copy", ""),
    "reduce-overhead": ("host_bound", "reduce-overhead"),
    "sdpa": ("unfused_attention", ""),
    "sparse": ("fusion", "sparse"),
    "workers": ("input", ""),
}


@dataclass
class Workload:
    command: str
    fixes: str

    @property
    def gigabytes(self):
        """About what the program takes of the GPU's memory."""
        file, *flags = self.command.split()
        is_lean = {"sdpa", "cudnn", "short"} & set(flags)
        usual = {"gpt.py": 24, "attention_jax.py": 28, "finetune.py": 11, "graph_network.py": 11, "resnet.py": 9}
        small = {"dcgan.py": 2, "lengths.py": 2, "frames.cu": 1}
        return (usual | small).get(file, 6) // (2 if is_lean else 1)


WORKLOADS = {
    # The rules were developed on recordings of the first five.
    "GPT-2, autocast": Workload("gpt.py amp", "sdpa pad-vocab fused compile no-sync"),
    "GPT-2, fused attention": Workload("gpt.py amp sdpa pad-vocab fused", "compile no-sync graph"),
    "ResNet-50": Workload("resnet.py workers pin", "channels-last compile"),
    "DCGAN": Workload("dcgan.py", "graph no-sync channels-last fused"),
    "varying lengths": Workload("lengths.py", "no-cudnn-attention pad no-check"),
    "GPT-2, float32": Workload("gpt.py", "amp sdpa pad-vocab compile"),
    "ResNet-50, no workers": Workload("resnet.py channels-last", "workers pin"),
    "mixture of experts": Workload("moe.py", "grouped fused"),
    "graph breaks": Workload("lengths.py pad", "no-check reduce-overhead"),
    # These programs were written after the rules.
    "micro-batches": Workload("finetune.py no-collect keep-cache", "one-batch no-checkpointing"),
    "checkpointing": Workload(
        "finetune.py one-batch no-collect keep-cache", "no-checkpointing compile reduce-overhead"
    ),
    "emptied cache": Workload("finetune.py one-batch no-checkpointing", "no-collect keep-cache"),
    "self-distillation": Workload("distil.py", "foreach reduce-overhead"),
    "graph network": Workload("graph_network.py", "sparse compile"),
    "BERT inference": Workload("embed.py", "sdpa bfloat16 compile"),
    "JAX, long sequences": Workload("attention_jax.py", "cudnn jit"),
    "JAX, short sequences": Workload("attention_jax.py short", "cudnn jit"),
    "CUDA, large frames": Workload("frames.cu", "pin keep-buffers"),
    "CUDA, thumbnails": Workload("frames.cu thumbnails keep-buffers", "graph pin"),
    # These have every known fix.
    "tuned GPT-2": Workload("gpt.py amp sdpa pad-vocab fused reduce-overhead no-sync", ""),
    "tuned DCGAN": Workload("dcgan.py graph channels-last fused", ""),
    "tuned JAX": Workload("attention_jax.py cudnn jit", ""),
}
