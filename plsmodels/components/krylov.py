"""The leading eigenvectors of large symmetric operators, by block Lanczos iteration."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Array, dot, eigen, flip

#: A block this much larger than what is wanted widens the gap that sets the pace.
SPARE = 3
#: About how many steps it takes, if the eigenvalues fall off as they do in real data.
USUAL_STEPS = 15


def most_steps(size: int, count: int) -> int:
    """After this many, a full decomposition would have been about as quick."""
    return min(40, size // (3 * (count + SPARE)))


def _orthonormal(vectors: Array, basis: Array) -> Array:
    # Twice, since where the vectors run out QR makes up others, in any direction.
    for _ in range(2):
        vectors = vectors - (vectors @ flip(basis)) @ basis
        vectors = flip(np.linalg.qr(flip(vectors))[0])
    return vectors


def leading_eigen(
    apply: Callable[[Array], Array], shape: tuple[int, ...], count: int
) -> tuple[Array, Array] | None:
    """As ``eigen`` gives them, for vectors of ``shape`` (F, P, m); None if too slow."""
    *batch, size = shape
    step, steps = count + SPARE, most_steps(size, count)
    basis, images = np.empty((2, *batch, steps * step, size))
    image = np.random.default_rng(0).normal(size=(step, size))
    for end in range(step, steps * step + 1, step):
        new = slice(end - step, end)
        basis[..., new, :] = _orthonormal(image, basis[..., : new.start, :])
        image = images[..., new, :] = apply(basis[..., new, :])
        known, mapped = basis[..., :end, :], images[..., :end, :]
        values, turn = eigen(known @ flip(mapped))
        values, turn = values[..., :count], turn[..., :count, :]
        vectors = turn @ known
        missed = turn @ mapped - values[..., None] * vectors
        allowed = 1e-12 * values + 1e-14 * values[..., :1]
        if (dot(missed, missed) <= allowed**2).all():
            return values, vectors
    return None
