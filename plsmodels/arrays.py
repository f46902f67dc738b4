"""Array types and the few batched operations that every numerical layer shares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPS = float(np.finfo(float).eps)
#: Numbers in a working block: small enough for the cache, large enough for BLAS.
BLOCK = 400_000
#: OpenBLAS's threaded symmetric product crashes the process from a side of 15,000.
WIDEST_GRAM = 8192


def spans(length: int, step: int) -> Iterator[slice]:
    """Consecutive slices of at most ``step`` that cover ``range(length)``."""
    step = max(1, step)
    return (slice(at, min(at + step, length)) for at in range(0, length, step))


def joined(parts: Sequence[Array], axis: int) -> Array:
    """``np.concatenate``, without a copy of a single part."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def flip(matrices: Array) -> Array:
    """Transpose each matrix of a stack."""
    return matrices.swapaxes(-1, -2)


def gram_of(rows: Array, out: Array | None = None) -> Array:
    """``rows @ rows'``. With a single operand, BLAS does only half of the work."""
    if (count := rows.shape[-2]) <= WIDEST_GRAM:
        return np.matmul(rows, flip(rows), out=out)
    out = np.empty((*rows.shape[:-1], count)) if out is None else out
    a, b = slice(count // 2), slice(count // 2, count)
    gram_of(rows[..., a, :], out[..., a, a])
    gram_of(rows[..., b, :], out[..., b, b])
    np.matmul(rows[..., a, :], flip(rows[..., b, :]), out=out[..., a, b])
    out[..., b, a] = flip(out[..., a, b])
    return out


def weighted_gram(block: Array, weights: Array) -> Array:
    """``X' W X`` for a block of rows (..., m, p) and their weights (..., m)."""
    if (weights != 1).any():
        block = block * np.sqrt(weights)[..., None]
    return gram_of(flip(block))


def dot(a: Array, b: Array) -> Array:
    """Inner products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def ratio(top: Array | float, bottom: Array, fill: float = 0.0) -> Array:
    """``top / bottom`` where ``bottom`` is positive, and ``fill`` elsewhere."""
    out = np.full(np.broadcast(top, bottom).shape, fill)
    return np.divide(top, bottom, out=out, where=bottom > 0)


def unit(vectors: Array) -> Array:
    """Scale the last axis to length one; a zero vector stays zero."""
    return vectors * ratio(1.0, np.sqrt(dot(vectors, vectors)))[..., None]


def sign_of_largest(vectors: Array) -> Array:
    """The sign that makes each vector's largest entry positive, ready to multiply."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(-1)[..., None], -1)
    return np.where(largest < 0, -1.0, 1.0)


def eigen(symmetric: Array) -> tuple[Array, Array]:
    """Eigenvalues from the largest down, and the eigenvectors as rows."""
    values, vectors = np.linalg.eigh(symmetric)
    return values[..., ::-1], np.ascontiguousarray(flip(vectors)[..., ::-1, :])


def soft_threshold(values: Array, threshold: Array) -> Array:
    """Move each value towards zero by ``threshold``, and no further."""
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def take_rows(values: Array, rows: Array) -> Array:
    """Pick ``rows[f]`` from the last axis of ``values[f]`` (or of ``values[0]``)."""
    if len(values) == 1:
        return np.moveaxis(values[0][..., rows], -2, 0)
    folds = np.arange(len(rows))[:, None]
    return np.moveaxis(values[folds, ..., rows], 1, -1)


def by_label(labels: Array) -> tuple[Array, Array]:
    """The rows of each label from 0 up (F, m), and which of those are not padding."""
    small = labels.astype(np.int16) if labels.max() < 2**15 else labels  # sorts faster
    order = np.argsort(small, kind="stable")[np.count_nonzero(labels < 0) :]
    sizes = np.bincount(labels[order])
    filled = np.arange(sizes.max()) < sizes[:, None]
    rows = np.zeros(filled.shape, dtype=np.intp)
    rows[filled] = order
    return rows, filled


def add_diagonal(matrices: Array, values: Array | float) -> Array:
    """Add to the diagonal of each matrix of a stack, in place."""
    np.einsum("...ii->...i", matrices)[...] += values
    return matrices
