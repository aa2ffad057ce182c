"""CuPy from several functions. Only `smooth` takes a sine, and only `rank` sorts."""

import cupy


def smooth(values):
    return cupy.sin(values)


def rank(values):
    return cupy.sort(values)


def step(values):
    return rank(smooth(values))


values = cupy.arange(1 << 16, dtype=cupy.float32)
for _ in range(3):
    values = step(values)
print("result", float(values[0]))
