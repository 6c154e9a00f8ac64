"""Dropout from a hash of each row's identity, so that the mask is the same however rows are laid out."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, UInt32


def _scramble(bits: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):  # MurmurHash3's finishing constants.
        bits = (bits ^ (bits >> shift)) * jnp.uint32(factor)
    return bits ^ (bits >> 16)


def uniform(identities: Int[Array, "*rows"], width: int, salt: UInt32[ArrayLike, ""]) -> Float[Array, "*rows width"]:
    rows = _scramble(identities.astype(jnp.uint32) + _scramble(jnp.asarray(salt, jnp.uint32)))
    columns = jnp.arange(width, dtype=jnp.uint32).reshape((1,) * rows.ndim + (width,))
    return (_scramble(rows[..., None] + columns) >> 8).astype(jnp.int32) * jnp.float32(2.0**-24)


def dropout(
    values: Float[Array, "*rows width"],
    identities: Int[Array, "*rows"],
    rate: Float[ArrayLike, ""],
    salt: UInt32[ArrayLike, ""],
) -> Float[Array, "*rows width"]:
    return values * jnp.where(uniform(identities, values.shape[-1], salt) < rate, 0, 1 / (1 - rate))
