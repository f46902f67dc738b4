"""X as a SciPy sparse matrix, of which only small blocks are ever dense."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import BLOCK, Array, spans
from ..errors import PlsError
from .matrix import Matrix, typical_row


class SparseMatrix(Matrix):
    """A private CSR array. Those of its arrays that are writeable are taken over."""

    def __init__(self, x: Any, origin: Array | None = None) -> None:
        self.shape = n, p = x.shape
        if origin is None:
            own = (
                np.require(a, requirements="W") for a in (x.data, x.indices, x.indptr)
            )
            x = type(x)(tuple(own), shape=x.shape)
            origin = _shift_full_columns(x)
        self.x, self.origin = x, origin
        # A stored cell costs about ten dense ones.
        self.pass_cost = 10 * x.nnz / (n * p)
        if min(n, p) ** 2 > max(x.nnz / 4, 1e6):  # a Gram matrix would outgrow X
            self.route = "products"

    @property
    def stored(self) -> int:
        return int(self.x.nnz)

    def take(self, rows: Array) -> SparseMatrix:
        return SparseMatrix(self.x[rows], self.origin)

    def original(self, rows: Array) -> Array:
        return self.x[rows].toarray() + self.origin

    def left(self, v: Array) -> Array:
        return np.ascontiguousarray((self.x.T @ v.T).T)

    def right(self, w: Array) -> Array:
        return np.ascontiguousarray((self.x @ w.T).T)

    def left_on(self, rows: Array, v: Array) -> Array:
        return np.array([each @ self.x[own] for own, each in zip(rows, v, strict=True)])

    def right_on(self, rows: Array, w: Array) -> Array:
        return np.array(
            [each @ self.x[own].T for own, each in zip(rows, w, strict=True)]
        )

    def settle(self, folds: Array | None) -> None:
        n, p = self.shape
        if self._folds is None and folds is not None and folds.max() < min(20, n // p):
            self._folds = folds

    def moments(self, weights: Array) -> tuple[Array, Array]:
        n, p = self.shape
        squares = np.zeros((p, len(weights)))
        for rows in spans(n, 5 * BLOCK * n // max(self.x.nnz, 1)):
            block = self.x[rows]
            block.data = np.square(block.data)
            squares += block.T @ weights[:, rows].T
        return self.left(weights), np.ascontiguousarray(squares.T)

    def _column_blocks(self) -> Iterator[tuple[slice, Array]]:
        n, p = self.shape
        by_column = self.x.tocsc()
        for cols in spans(p, max(BLOCK // n, 256)):
            yield cols, by_column[:, cols].toarray()

    def row_gram(self, scale: Array | None) -> Array:
        n, p = self.shape
        scale = np.ones((1, p)) if scale is None else scale
        grams = np.zeros((len(scale), n, n))
        for cols, block in self._column_blocks():
            for gram, each in zip(grams, scale, strict=True):
                scaled = block * each[cols]
                gram += scaled @ scaled.T
        return grams

    def _gram_of(self, rows: Array, weights: Array) -> Array:
        p = self.shape[1]
        grams = np.zeros((len(rows), p, p))
        for gram, own, w in zip(grams, rows, weights, strict=True):
            for part in spans(len(own), max(BLOCK // p, 256)):
                block = self.x[own[part]].toarray()
                gram += (block.T if (w[part] == 1).all() else block.T * w[part]) @ block
        return grams

    def columns(self, index: Array) -> Array:
        distinct, place = np.unique(index, return_inverse=True)
        if index.shape == self.shape[1:] and index.size * self.shape[0] > 50 * BLOCK:
            raise PlsError(
                "For this many components of these data, the method would make the "
                'sparse matrix dense. Lower ncomp, or use select= or method="pls".'
            )
        return self.x[:, distinct].T.toarray(order="C")[place.reshape(index.shape)]


def _shift_full_columns(x: Any) -> Array:
    """Only a column without zeros can have a mean that dwarfs its spread."""
    n, p = x.shape
    parts = list(spans(x.nnz, 5 * BLOCK))
    stored = sum((np.bincount(x.indices[part], minlength=p) for part in parts), 0)
    origin = np.where(stored == n, typical_row(x[[0, n // 2, n - 1]].toarray()), 0.0)
    for part in parts if origin.any() else []:
        x.data[part] -= origin[x.indices[part]]
    return origin
