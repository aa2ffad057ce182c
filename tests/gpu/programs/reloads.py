"""Loads and unloads many modules, as an autotuner does. Kernel `k_N` runs once directly, and twice in a graph."""

import ctypes
import random

driver = ctypes.CDLL("libcuda.so.1")
ROUNDS, KERNELS = 12, 16


def call(function, *arguments):
    assert getattr(driver, function)(*arguments) == 0, function


def made_by(function, *arguments):
    handle = ctypes.c_void_p()
    call(function, ctypes.byref(handle), *arguments)
    return handle


def load(name):
    module = made_by("cuModuleLoadData", f".version 7.0\n.target sm_75\n.entry {name}() {{ ret; }}".encode())
    return module, made_by("cuModuleGetFunction", module, name.encode())


def launch(function):
    call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, stream, None, None)


call("cuInit", 0)
call("cuCtxSetCurrent", made_by("cuDevicePrimaryCtxRetain", 0))
stream = made_by("cuStreamCreate", 1)
random.seed(0)
for first in range(0, ROUNDS * KERNELS, KERNELS):
    # Names of one length make the allocator give a new kernel the memory of an old one.
    kernels = [load(f"k_{number:016}") for number in range(first, first + KERNELS)]
    for _, function in kernels[::2]:
        launch(function)
    call("cuStreamBeginCapture_v2", stream, 0)
    for _, function in kernels:
        launch(function)
    graph = ctypes.c_void_p()
    call("cuStreamEndCapture", stream, ctypes.byref(graph))
    executable = made_by("cuGraphInstantiateWithFlags", graph, ctypes.c_uint64(0))
    for _ in range(2):
        call("cuGraphLaunch", executable, stream)
    for _, function in kernels[1::2]:
        launch(function)
    call("cuStreamSynchronize", stream)
    call("cuGraphExecDestroy", executable)
    call("cuGraphDestroy", graph)
    for module, _ in random.sample(kernels, KERNELS):
        call("cuModuleUnload", module)
print("result", ROUNDS * KERNELS)
