"""Compiles a training step of Flax and optax, with a scan over its layers. The tests find a line by its comment."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from h100 import array


class Block(nn.Module):
    @nn.compact
    def __call__(self, x, _):
        y = nn.Dense(256, name="up")(x)  # up
        return nn.Dense(128, name="down")(jnp.sin(y)), None  # down


class Model(nn.Module):
    @nn.compact
    def __call__(self, x):
        layers = nn.scan(nn.remat(Block), variable_axes={"params": 0}, split_rngs={"params": True}, length=4)
        return layers(name="layers")(x, None)[0]


model, optimizer = Model(), optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))


@jax.jit
def train_step(weights, state, x):
    gradients = jax.grad(lambda weights: optax.l2_loss(model.apply(weights, x)).sum())(weights)
    updates, state = optimizer.update(gradients, state, weights)  # update
    return optax.apply_updates(weights, updates), state  # apply


@jax.jit
def evaluate(x):
    return optax.l2_loss(x).sum()  # evaluate


weights = jax.eval_shape(model.init, jax.random.key(0), jnp.ones((64, 128)))
shapes = weights, jax.eval_shape(optimizer.init, weights), array(64, 128)
train_step.lower(*jax.tree.map(lambda each: array(*each.shape, dtype=each.dtype), shapes)).compile()
evaluate.lower(array(64, 128)).compile()
