"""The training sets of a batch, as weights on the rows of one X."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..threads import cached


@dataclass(frozen=True)
class Training:
    """F weightings: ``base``, less ``removed[f]`` at ``rows[f]``.

    Stating what leaves keeps leave-one-out on tall data linear in the rows.
    """

    base: Array  # (n,)
    rows: Array  # (F, e), padded with any row
    removed: Array  # (F, e), zero in the padding

    @classmethod
    def whole(cls, base: Array) -> Training:
        return cls(base, np.zeros((1, 1), dtype=np.intp), np.zeros((1, 1)))

    @classmethod
    def of(cls, base: Array, weights: Array) -> Training:
        rows = np.broadcast_to(np.arange(len(base)), weights.shape)
        return cls(base, rows, base - weights)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, folds: slice | Array) -> Training:
        return replace(self, rows=self.rows[folds], removed=self.removed[folds])

    @cached
    def weights(self) -> Array:
        """(F, n)"""
        weights = np.tile(self.base, (len(self), 1))
        fold, place = np.nonzero(self.removed)
        weights[fold, self.rows[fold, place]] -= self.removed[fold, place]
        return weights

    @property
    def reweights(self) -> bool:
        """Whether so many rows change that sums are better taken afresh."""
        return 2 * self.rows.shape[1] >= len(self.base)

    def remaining(self) -> tuple[Array, Array]:
        """The rows (F, m) that have weight, and their weights; zero in the padding."""
        absent = self.weights == 0
        rows = np.argsort(absent, kind="stable")[:, : (~absent).sum(1).max()]
        return rows, np.take_along_axis(self.weights, rows, 1)

    def rows_by_class(self, codes: Array, count: int) -> Array:
        """(F, K): how many rows of each class train, if rows only ever leave whole."""
        slots = codes[self.rows] + count * np.arange(len(self))[:, None]
        left = np.bincount(slots[self.removed > 0], minlength=len(self) * count)
        return np.bincount(codes, minlength=count) - left.reshape(-1, count)

    @cached
    def total(self) -> Array:
        """(F,)"""
        return self.base.sum() - self.removed.sum(-1)
