"""X as a SciPy sparse matrix, of which only small blocks are ever dense."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import BLOCK, Array, spans, weighted_gram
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

    def row_gram(self, scale: Array | None) -> Array:
        by_column = self.x.T.tocsr()
        squares = np.ones((1, self.shape[1])) if scale is None else scale**2
        return np.array([_gram(by_column, each) for each in squares])

    def _gram_of(self, rows: Array, weights: Array) -> Array:
        each = zip(rows, weights, strict=True)
        return np.array([_gram(self.x[own], w) for own, w in each])

    def columns(self, index: Array) -> Array:
        distinct, place = np.unique(index, return_inverse=True)
        if index.shape == self.shape[1:] and index.size * self.shape[0] > 50 * BLOCK:
            raise PlsError(
                "For this many components of these data, the method would make the "
                'sparse matrix dense. Lower ncomp, or use select= or method="pls".'
            )
        return self.x[:, distinct].T.toarray(order="C")[place.reshape(index.shape)]


def _gram(x: Any, weights: Array) -> Array:
    """``x' W x`` of a CSR array: by sparse products, or else by small dense blocks."""
    (n, p), stored = x.shape, np.diff(x.indptr).astype(float)
    if 100 * stored @ stored < n * p * p:  # BLAS does 100 products in the time of one
        weighted = x.copy()
        weighted.data *= np.repeat(weights, np.diff(x.indptr))
        return (x.T.tocsr() @ weighted).toarray()
    gram = np.zeros((p, p))
    for rows in spans(n, max(BLOCK // p, 256)):
        gram += weighted_gram(x[rows].toarray(), weights[rows])
    return gram


def _shift_full_columns(x: Any) -> Array:
    """Only a column without zeros can have a mean that dwarfs its spread."""
    n, p = x.shape
    parts = list(spans(x.nnz, 5 * BLOCK))
    stored = sum((np.bincount(x.indices[part], minlength=p) for part in parts), 0)
    origin = np.where(stored == n, typical_row(x[[0, n // 2, n - 1]].toarray()), 0.0)
    for part in parts if origin.any() else []:
        x.data[part] -= origin[x.indices[part]]
    return origin
