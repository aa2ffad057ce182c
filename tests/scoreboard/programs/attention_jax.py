"""Trains a stack of attention layers in JAX, with momentum that is applied leaf by leaf."""

import sys

import jax
import jax.numpy as jnp
from stopwatch import Stopwatch

FLAGS = set(sys.argv[1:])
BATCH, LENGTH, LAYERS = (2, 128, 24) if "short" in FLAGS else (8, 2048, 6)
WIDTH, HEADS = 768, 12


def attend(q, k, v):
    if "cudnn" in FLAGS:
        return jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation="cudnn")
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * (WIDTH // HEADS) ** -0.5
    scores = jnp.where(jnp.tri(LENGTH, dtype=bool), scores, -jnp.inf)
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v)


@jax.jit
@jax.grad
def gradient(layers, inputs):
    x = inputs
    for layer in layers:
        q, k, v = ((x @ layer[name]).reshape(BATCH, LENGTH, HEADS, -1) for name in "qkv")
        x = jax.nn.standardize(x + attend(q, k, v).reshape(x.shape) @ layer["o"])
    return jnp.square(x - inputs).mean()


def update(layers, momenta, gradients):
    momenta = jax.tree.map(lambda momentum, new: 0.9 * momentum + new, momenta, gradients)
    return jax.tree.map(lambda weight, momentum: weight - 0.01 * momentum, layers, momenta), momenta


if "jit" in FLAGS:
    update = jax.jit(update)
keys = iter(jax.random.split(jax.random.key(0), 4 * LAYERS + 1))
layers = [
    {name: 0.02 * jax.random.normal(next(keys), (WIDTH, WIDTH), jnp.bfloat16) for name in "qkvo"} for _ in range(LAYERS)
]
momenta = jax.tree.map(jnp.zeros_like, layers)
inputs = jax.random.normal(next(keys), (BATCH, LENGTH, WIDTH), jnp.bfloat16)
watch = Stopwatch(lambda: jax.block_until_ready(layers))
for _ in watch.iterations(30):
    layers, momenta = update(layers, momenta, gradient(layers, inputs))
