"""Arrays on an H100 that is not there, for JAX to compile for."""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax.experimental import topologies

description = Path(__file__).with_name("h100.textproto").read_text()
jax.devices("cpu")
device = topologies.get_topology_desc("h100", "cuda", target_config=description, topology="1x1x1").devices[0]


def array(*shape, dtype=jnp.float32):
    return jax.ShapeDtypeStruct(shape, dtype, sharding=jax.sharding.SingleDeviceSharding(device))
