"""The predictor matrix: the only code that touches all of X."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import Array, by_label, flip, take_rows
from ..errors import PlsError
from ..threads import in_threads
from .weightings import Training

#: The numbers that one piece of a job may always hold (40 MB).
PIECE = 5_000_000
#: Some columns, and their sums and squares, which it may overwrite, to a statistic.
Finish = Callable[[slice, Array, Array], Array]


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
    #: The folds whose X'X are kept, to serve the fit and its validation alike.
    _folds: Array | None = None

    @property
    def stored(self) -> int:
        """How many numbers it holds."""
        return self.shape[0] * self.shape[1]

    @property
    def room(self) -> int:
        """How many numbers one batch may hold: more where passes over X are dear."""
        return 4 * PIECE if self.route == "products" else max(PIECE, self.stored // 2)

    @abstractmethod
    def left(self, v: Array) -> Array:
        """``v @ X`` for ``v`` of shape (J, n)."""

    @abstractmethod
    def right(self, w: Array) -> Array:
        """``w @ X'`` for ``w`` of shape (J, p)."""

    @abstractmethod
    def moments(self, weights: Array) -> tuple[Array, Array]:
        """``weights @ X`` and ``weights @ X**2`` for ``weights`` of shape (J, n)."""

    def there_and_back(self, v: Array, scale: Array) -> Array:
        """``v X S² X'`` for ``v`` (F, J, n) and ``scale`` (F, 1, p)."""
        w = self.left(v.reshape(-1, v.shape[-1])).reshape(*v.shape[:2], -1)
        w *= scale
        w *= scale
        return self.right(w.reshape(-1, w.shape[-1])).reshape(v.shape)

    def from_moments(self, weights: Array, finish: Finish) -> Array:
        """A statistic of each column's ``moments``."""
        return finish(np.s_[:], *self.moments(weights))

    @abstractmethod
    def row_gram(self, scale: Array | None) -> Array:
        """``X S² X'`` for each row of ``scale``: (F, n, n), or (1, n, n) for None."""

    @abstractmethod
    def _gram_of(self, rows: Array, weights: Array) -> Array:
        """``X' W X`` (F, p, p) over each set of ``rows`` (F, m)."""

    def _fold_labels(self) -> Array:
        return np.zeros(self.shape[0], np.intp) if self._folds is None else self._folds

    def _leaving(self, training: Training) -> tuple[Array, Array]:
        """Which of the K kept folds leave whole (F, K), and what else leaves (F, e)."""
        folds, rows, removed = self._fold_labels(), training.rows, training.removed
        sizes = np.bincount(folds)
        slot = folds[rows] + len(sizes) * np.arange(len(rows))[:, None]
        gone = (removed == training.base[rows]) & (removed > 0)
        whole = np.bincount(slot[gone], minlength=len(rows) * len(sizes))
        whole = whole.reshape(len(rows), -1) == sizes
        return whole, np.where(whole.ravel()[slot], 0.0, removed)

    def gram_passes(self, training: Training) -> float:
        """About how many times ``column_gram`` would do the work of one whole X'X."""
        if self._folds is None:
            return 1 + np.count_nonzero(training.removed) / self.shape[0]
        # The folds' sums serve the fit, and every piece of its validation.
        if not training.removed.any():
            return 0.6
        passes = min(len(training) / 10, 1)
        return passes + np.count_nonzero(self._leaving(training)[1]) / self.shape[0]

    def _grams_by_fold(self, folds: Array, base: Array) -> Array:
        members = (np.flatnonzero(folds == f)[None] for f in range(folds.max() + 1))
        return np.concatenate(
            in_threads(lambda own: self._gram_of(own, base[own]), members)
        )

    def _fold_by_fold(
        self,
        name: str,
        key: Array,
        compute: Callable[[Array], Array],
        training: Training,
    ) -> tuple[Array, Array]:
        """Sum what ``compute`` gives each fold, over the folds that do not leave whole.

        Also gives the weights (F, e) that are still to be subtracted.
        """
        kept = vars(self).get(name)
        if not (kept and kept[0] is self._folds and np.array_equal(key, kept[1])):
            kept = vars(self)[name] = self._folds, key, compute(self._fold_labels())
        if not training.removed.any():
            return np.repeat(kept[2].sum(0)[None], len(training), 0), training.removed
        whole, rest = self._leaving(training)
        return np.einsum("fk,k...->f...", 1.0 - whole, kept[2]), rest

    def foresee(self, v: Array, base: Array) -> None:  # noqa: B027
        """A hint that ``column_gram`` and the ``cross`` of ``v`` come next."""

    def column_gram(self, training: Training) -> Array:
        """``X' W X`` (F, p, p)."""
        each = partial(self._grams_by_fold, base=training.base)
        grams, rest = self._fold_by_fold("_fold_grams", training.base, each, training)
        if not rest.any():
            return grams
        if training.reweights:
            return self._gram_of(*training.remaining())
        return grams - self._gram_of(training.rows, rest)

    def cross(self, v: Array, training: Training) -> Array:
        """``v W X`` (F, J, p), for ``v`` of shape (J, n)."""
        weighted, rows = v * training.base, training.rows

        def each(folds: Array) -> Array:
            if self._folds is None:
                return self.left(weighted)[None]
            members, filled = by_label(folds)
            return self.left_on(
                members, take_rows(weighted[None], members) * filled[:, None]
            )

        sums, rest = self._fold_by_fold("_fold_cross", weighted, each, training)
        if rest.any():
            sums -= self.left_on(rows, take_rows(v[None], rows) * rest[:, None])
        return sums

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

    def settle(self, folds: Array | None) -> None:  # noqa: B027
        """Let go of the user's memory. Each fold is likely to be left out whole."""
