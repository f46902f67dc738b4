"""A batch of problems: one X under several row weightings and outcome arrangements."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..arrays import EPS, Array, flip, ratio, take_rows
from ..threads import cached
from .matrix import Matrix
from .weightings import Training

T = TypeVar("T")


@dataclass(frozen=True)
class Target:
    """All that is known of the rows besides X, in P arrangements."""

    y: Array  # (P, q, n)
    z: Array  # (P, k, n): the intercept, stratum indicators, then covariates
    offset: Array  # (P, n)
    strata: Array  # (P, n)
    z_origin: Array  # (k,): what was subtracted from z, to keep its products accurate

    def take(self, rows: Array) -> Target:
        """Arrange a single target in each of the P orders in ``rows`` (P, n)."""
        y, z = (values[0][:, rows].swapaxes(0, 1) for values in (self.y, self.z))
        return Target(y, z, self.offset[0][rows], self.strata[0][rows], self.z_origin)

    def only(self, arrangement: int) -> Target:
        parts = (self.y, self.z, self.offset, self.strata)
        y, z, offset, strata = (each[[arrangement]] for each in parts)
        return Target(y, z, offset, strata, self.z_origin)


class Problems:
    """F × P problems, and whatever has been worked out for them so far."""

    def __init__(self, matrix: Matrix, training: Training, target: Target) -> None:
        self.matrix, self.training, self.target = matrix, training, target
        self.shape = (len(training), len(target.y))
        self._known: dict[tuple[Hashable, ...], Any] = {}

    def once(self, key: tuple[Hashable, ...], compute: Callable[[], T]) -> T:
        """Share a result among the candidate models fitted to these problems."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def forget(self, kinds: set[str] | None = None) -> None:
        """Free the shared results of these kinds, or all: they refer back to here."""
        self._known = {
            k: v for k, v in self._known.items() if kinds and k[0] not in kinds
        }

    @property
    def weights(self) -> Array:
        """(F, 1, n)"""
        return self.training.weights[:, None]

    @property
    def total(self) -> Array:
        """(F, 1)"""
        return self.training.total[:, None]

    @cached
    def counts(self) -> Array:
        """The weight of each column's observed cells: (F, 1, p or 1)."""
        total, gaps = self.total[..., None], self.matrix.gaps
        return (
            total if gaps is None else total - (self.training.weights @ gaps)[:, None]
        )

    def left(self, v: Array) -> Array:
        """``v @ X`` for any leading axes."""
        return self.matrix.left(v.reshape(-1, v.shape[-1])).reshape(*v.shape[:-1], -1)

    def inner(self, a: Array, b: Array) -> Array:
        """Weighted inner products of two stacks of row vectors: (F, P, J, K)."""
        if len(a) > 1 or len(b) > 1 or 4 * self.training.rows.shape[1] > a.shape[-1]:
            return (a * self.weights[:, :, None]) @ flip(b)
        base, rows = self.training.base, self.training.rows
        left_out = take_rows(a, rows) * self.training.removed[:, None, None]
        return (a * base) @ flip(b) - left_out @ flip(take_rows(b, rows))

    def cross(self, v: Array) -> Array:
        """``v W X``: (F or 1, P, J, n) to (F, P, J, p)."""
        training = self.training
        if len(v) > 1 or training.reweights:
            return self.left(v * self.weights[:, :, None])
        sums = self.matrix.cross(v.reshape(-1, v.shape[-1]), training)
        return sums.reshape(len(sums), *v.shape[1:-1], -1)

    def scatter(
        self,
        sums: Array,
        squares: Array,
        scale: Array,
        columns: Array | slice = np.s_[:],
    ) -> Array:
        """Sums of squares about the mean; zero for what is constant up to rounding.

        ``scale`` is the size of the numbers that went into ``squares``.
        """
        counts = self._counts_of(columns)
        scatter = squares - sums**2 * ratio(1.0, counts)
        grain = counts * (4 * EPS * self.matrix.origin[columns]) ** 2
        scatter[scatter <= 256 * EPS * scale + grain] = 0
        return scatter

    def _counts_of(self, columns: Array | slice) -> Array:
        return self.counts if self.matrix.gaps is None else self.counts[..., columns]

    @cached
    def moments(self) -> tuple[Array, Array]:
        """Each column's mean (less the origin) and its scatter, both (F, 1, p)."""

        def finish(columns: slice, sums: Array, squares: Array) -> Array:
            sums, squares = sums[:, None], squares[:, None]
            mean = sums * ratio(1.0, self._counts_of(columns))
            return np.array([mean, self.scatter(sums, squares, squares, columns)])

        mean, scatter = self.matrix.from_moments(self.training.weights, finish)
        return mean, scatter
