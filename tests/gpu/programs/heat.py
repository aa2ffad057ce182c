"""A DaCe program with a time loop and a branch."""

import dace
import numpy as np

N = dace.symbol("N")


@dace.program
def heat(steps: dace.int32, a: dace.float64[N], b: dace.float64[N]):
    for t in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        if t % 2 == 0:
            a[1:-1] = b[1:-1] * 0.99
        else:
            a[1:-1] = b[1:-1] + 0.01
    b[:] = a * a


sdfg = heat.to_sdfg(simplify=True)
sdfg.apply_gpu_transformations()
compiled = sdfg.compile()
for steps in (5, 0, 2):
    a, b = np.arange(4096) / 4096, np.zeros(4096)
    compiled(steps=steps, a=a, b=b, N=4096)
    print("result", b.sum().hex())
