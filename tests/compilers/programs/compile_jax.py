"""Compiles a JAX training step for an H100 that is not there. It knows nothing of kernmark."""

import jax
import jax.numpy as jnp
from h100 import array


def loss(weights, x):
    for index, weight in enumerate(weights):
        with jax.named_scope(f"layer{index}"):
            x = jax.nn.softmax(jnp.tanh(x @ weight))
    return jnp.sum(x * x)


@jax.jit
def train_step(weights, x):
    gradients = jax.grad(loss)(weights, x)
    with jax.named_scope("update"):
        return [weight - gradient for weight, gradient in zip(weights, gradients, strict=True)]


@jax.jit
def irregular(x, rounds):
    with jax.named_scope("smooth"):
        x = jax.lax.fori_loop(0, rounds, lambda _, x: jnp.sin(x) + jnp.roll(x, 1, 0), x)
    with jax.named_scope("choose"):
        x = jax.lax.cond(rounds > 2, jnp.sort, lambda x: jnp.cumsum(x, 1), x)
    with jax.named_scope("spectrum"):
        return jnp.abs(jnp.fft.rfft(x))


train_step.lower([array(256, 256)] * 2, array(128, 256)).compile()
irregular.lower(array(64, 64), array(dtype=jnp.int32)).compile()
