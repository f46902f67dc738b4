"""The predictor matrix: the only code that touches all of X."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import BLOCK, Array, flip, spans
from ..errors import PlsError


def typical_row(x: Array) -> Array:
    """The median of three rows: exact for a constant column, deaf to one outlier."""
    a, b, c = x[0], x[len(x) // 2], x[-1]
    return np.fmax(np.fmin(a, b), np.fmin(np.fmax(a, b), c))


class Matrix(ABC):
    """X less ``origin``, behind the handful of products that the engine needs.

    The shift keeps products accurate when columns have large means. It need not be
    the mean: the intercept is projected out of every score.
    """

    shape: tuple[int, int]
    origin: Array
    #: The cost of a pass over X, relative to a dense matrix in memory.
    pass_cost: float = 1.0
    #: The one route that suits this matrix, if the others must not be taken.
    route: str | None = None
    #: Whether X lies outside this process, so that every pass over it counts.
    remote: bool = False
    #: A sparse (n, p) matrix that marks the missing cells, which X holds as zeros.
    gaps: Any = None

    @abstractmethod
    def left(self, v: Array) -> Array:
        """``v @ X`` for ``v`` of shape (J, n)."""

    @abstractmethod
    def right(self, w: Array) -> Array:
        """``w @ X'`` for ``w`` of shape (J, p)."""

    @abstractmethod
    def moments(self, weights: Array) -> tuple[Array, Array]:
        """``weights @ X`` and ``weights @ X**2`` for ``weights`` of shape (J, n)."""

    @abstractmethod
    def row_gram(self, scale: Array | None) -> Array:
        """``X S² X'`` for each row of ``scale``: (F, n, n), or (1, n, n) for None."""

    @abstractmethod
    def column_gram(self, base: Array, rows: Array, removed: Array) -> Array:
        """``X' W X`` (F, p, p), for weights ``base`` less ``removed`` at ``rows``."""

    @abstractmethod
    def columns(self, index: Array) -> Array:
        """The chosen columns as a new array of shape ``index.shape + (n,)``."""

    @abstractmethod
    def take(self, rows: Array) -> Matrix:
        """A matrix of these rows, with the same origin."""

    @abstractmethod
    def original(self, rows: Array) -> Array:
        """A few rows as they came: dense, unshifted, with NaN in any gaps."""

    def equals(self, other: Matrix) -> bool:
        """Whether the two are known to hold the same numbers."""
        return self is other

    def less(self, scores: Array, loadings: Array) -> Matrix:
        """A new matrix ``X - scores' loadings``."""
        raise PlsError(
            "A permutation test with adjust() or strata() needs X as a dense table in "
            "memory. Pass a pandas DataFrame, or leave the covariates out."
        )

    def left_on(self, rows: Array, v: Array) -> Array:
        """``v[f] @ X[rows[f]]``: (F, J, m) to (F, J, p)."""
        folds, count, _ = v.shape
        full = np.zeros((folds, self.shape[0], count))
        np.add.at(full, (np.arange(folds)[:, None], rows), flip(v))
        return self.left(flip(full).reshape(folds * count, -1)).reshape(
            folds, count, -1
        )

    def right_on(self, rows: Array, w: Array) -> Array:
        """``w[f] @ X[rows[f]]'``: (F, J, p) to (F, J, m)."""
        full = self.right(w.reshape(-1, w.shape[-1])).reshape(*w.shape[:2], -1)
        return np.take_along_axis(full, rows[:, None], -1)

    @cached_property
    def sum_of_squares(self) -> float:
        return float(self.moments(np.ones((1, self.shape[0])))[1].sum())

    @cached_property
    def kernel(self) -> Array:
        """``X X'``, which all unscaled problems share."""
        return self.row_gram(None)

    def expect_folds(self, labels: Array) -> None:  # noqa: B027
        """Learn that whole sets of rows with one label are likely to be left out."""


class DenseMatrix(Matrix):
    """A private, shifted copy of X. A writeable ``x`` is taken over and overwritten."""

    def __init__(self, x: Array, origin: Array | None = None) -> None:
        self.shape = x.shape
        if origin is None:
            origin = np.nan_to_num(typical_row(x))
            x = np.subtract(x, origin, out=x if x.flags.writeable else None)
        self.x, self.origin = x, origin
        self._folds = np.zeros(len(x), dtype=np.intp)
        self._fold_grams: tuple[Array, Array] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "_by_column"}

    def mark_gaps(self) -> None:
        """Record where X holds NaN."""
        missing = np.isnan(self.x)
        if missing.any():
            from scipy.sparse import csr_array

            self.gaps, self.x[missing] = csr_array(missing, dtype=float), 0.0

    def take(self, rows: Array) -> DenseMatrix:
        part = DenseMatrix(self.x[rows], self.origin)
        part.gaps = None if self.gaps is None else self.gaps[rows]
        return part

    def equals(self, other: Matrix) -> bool:
        if self is other or not isinstance(other, DenseMatrix):
            return self is other
        return (
            self.gaps is None and other.gaps is None and np.array_equal(self.x, other.x)
        )

    def original(self, rows: Array) -> Array:
        x = self.x[rows] + self.origin
        if self.gaps is not None:
            x[self.gaps[rows].nonzero()] = np.nan
        return x

    def left(self, v: Array) -> Array:
        return v @ self.x

    def right(self, w: Array) -> Array:
        return w @ self.x.T

    def _pieces(self, rows: Array) -> Iterator[tuple[slice, slice, Array]]:
        """Gather ``X[rows]`` in pieces of bounded size."""
        step = max(BLOCK // self.shape[1], 256)
        for folds in spans(len(rows), step // rows.shape[1]):
            for part in spans(rows.shape[1], step):
                yield folds, part, self.x[rows[folds, part]]

    def left_on(self, rows: Array, v: Array) -> Array:
        out = np.zeros((*v.shape[:2], self.shape[1]))
        for folds, part, block in self._pieces(rows):
            out[folds] += v[folds, :, part] @ block
        return out

    def right_on(self, rows: Array, w: Array) -> Array:
        out = np.empty((*w.shape[:2], rows.shape[1]))
        for folds, part, block in self._pieces(rows):
            out[folds, :, part] = w[folds] @ flip(block)
        return out

    def moments(self, weights: Array) -> tuple[Array, Array]:
        n, p = self.shape
        squares = np.zeros((len(weights), p))
        if n > p:
            for rows in spans(n, BLOCK // 4 // p):
                squares += weights[:, rows] @ np.square(self.x[rows])
        else:
            for cols in spans(p, max(BLOCK // 4 // n, 64)):
                squares[:, cols] = weights @ np.square(self.x[:, cols])
        return self.left(weights), squares

    @cached_property
    def sum_of_squares(self) -> float:
        flat = self.x.ravel("K")
        return float(flat @ flat)

    def row_gram(self, scale: Array | None) -> Array:
        if scale is None:
            return (self.x @ self.x.T)[None]
        n, p = self.shape
        grams = np.zeros((len(scale), n, n))
        for cols in spans(p, max(BLOCK // n, 1024)):
            for gram, each in zip(grams, scale, strict=True):
                block = self.x[:, cols] * each[cols]
                gram += block @ block.T
        return grams

    def _gram_of(self, rows: Array, weights: Array) -> Array:
        p = self.shape[1]
        grams = np.zeros((len(rows), p, p))
        for folds, part, block in self._pieces(rows):
            w = weights[folds, part, None]
            if w.min() < 0:
                grams[folds] += flip(block * w) @ block
                continue
            if (w != 1).any():
                block *= np.sqrt(w)
            grams[folds] += flip(block) @ block  # one operand: BLAS halves the work
        return grams

    def expect_folds(self, labels: Array) -> None:
        count = labels.max() + 1
        if count <= 20 and count * self.shape[1] ** 2 < max(self.x.size / 8, 4e6):
            self._folds, self._fold_grams = labels, None

    def column_gram(self, base: Array, rows: Array, removed: Array) -> Array:
        sizes = np.bincount(self._folds)
        if self._fold_grams is None or not np.array_equal(base, self._fold_grams[0]):
            members = (
                np.flatnonzero(self._folds == f)[None] for f in range(len(sizes))
            )
            grams = [self._gram_of(each, base[each]) for each in members]
            self._fold_grams = base, np.concatenate(grams)
        # A fold that leaves whole is simply not added; other rows are subtracted.
        slot = self._folds[rows] + len(sizes) * np.arange(len(rows))[:, None]
        gone = (removed == base[rows]) & (removed > 0)
        whole = np.bincount(slot[gone], minlength=len(rows) * len(sizes))
        whole = whole.reshape(len(rows), -1) == sizes
        grams = np.tensordot(1.0 - whole, self._fold_grams[1], 1)
        rest = np.where(whole.ravel()[slot], 0.0, removed)
        if rest.any():
            grams -= self._gram_of(rows, rest)
        return grams

    @cached_property
    def _by_column(self) -> Array:
        # Gathering contiguous columns is several times faster, if a copy is cheap.
        return np.ascontiguousarray(self.x.T) if self.x.size < 6e6 else self.x.T

    def columns(self, index: Array) -> Array:
        return self._by_column[index]

    def less(self, scores: Array, loadings: Array) -> DenseMatrix:
        x = scores.T @ loadings
        return DenseMatrix(np.subtract(self.x, x, out=x), self.origin)
