"""A JAX training step with named layers, recomputation, a loop and a conditional."""

import jax
import jax.numpy as jnp


def layer(x, w):
    return jnp.tanh(x @ w)


def loss(weights, x):
    for index, w in enumerate(weights):
        with jax.named_scope(f"layer{index}"):
            x = (jax.checkpoint(layer) if index == 1 else layer)(x, w)
    return jnp.mean(x * x)


@jax.jit
def train_step(weights, x, rounds):
    with jax.named_scope("smooth"):
        x = jax.lax.fori_loop(0, rounds, lambda _, x: (x + jnp.roll(x, 1, axis=0)) / 2, x)
    with jax.named_scope("clip"):
        x = jax.lax.cond(rounds > 2, lambda x: jnp.sort(jnp.sin(x)), lambda x: jnp.cumsum(x, axis=1) / 99, x)
    value, gradients = jax.value_and_grad(loss)(weights, x)
    with jax.named_scope("update"):
        return value, [w - 0.1 * g for w, g in zip(weights, gradients, strict=True)]


keys = jax.random.split(jax.random.key(0), 5)
weights = [jax.random.normal(key, (256, 256)) / 16 for key in keys[:4]]
batch = jax.random.normal(keys[4], (128, 256))
for step in range(6):
    value, weights = train_step(weights, batch, 1 + step % 4)
    print("result", f"{float(value):.4f}")
