"""Products with XS, where S holds each problem's column scales.

An operator maps between vectors over the rows and weights over the columns.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from ..arrays import EPS, Array, dot, flip, gram_of, ratio, take_rows
from ..threads import cached
from .problems import Problems
from .weightings import Training

#: The power of the standard deviation that each ``scale=`` divides by.
SCALINGS = {False: 0.0, "pareto": 0.5, True: 1.0}


def multipliers(scatter: Array, counts: Array, power: float) -> Array:
    """What each column is multiplied by. A constant column gets zero."""
    if not power:
        return (scatter > 0).astype(float)
    inverse = ratio(np.maximum(counts - 1, 0), scatter)
    inverse **= power / 2
    return inverse


def per_fold(vectors: Array, matrices: Array) -> Array:
    """``vectors @ matrices``, as one large product wherever a matrix is shared."""
    if matrices.shape[1] > 1:
        return vectors @ matrices
    folds = len(matrices)
    vectors = np.broadcast_to(vectors, (max(folds, len(vectors)), *vectors.shape[1:]))
    product = vectors.reshape(folds, -1, vectors.shape[-1]) @ matrices[:, 0]
    return product.reshape(*vectors.shape[:-1], -1)


class Operator(ABC):
    """The scaled predictors of a batch; ``width`` of them in each problem."""

    problems: Problems
    width: int
    power: float
    #: Whether the scale of some column rests on a difference of near-equal numbers.
    doubtful = False

    def afresh(self) -> Operator:
        """The same operator, with nothing taken from a Gram matrix."""
        return self

    @abstractmethod
    def columns(self, v: Array) -> Array:
        """``v XS``: (F, P, J, n) to (F, P, J, width)."""

    @abstractmethod
    def rows(self, w: Array, rows: Array | None = None) -> Array:
        """``w SX'``: (F, P, J, width) to (F, P, J, n), or to ``rows`` (F, m) only."""

    def kernel(self, v: Array) -> Array:
        """``v XS²X'``, by products."""
        return self.rows(self.columns(v))

    @abstractmethod
    def dense(self, cols: slice) -> Array:
        """Some scaled columns themselves: (F or 1, P or 1, count, n)."""

    @abstractmethod
    def widen(self, w: Array) -> Array:
        """Place weights (F, P, J, width) among all p predictors."""

    @abstractmethod
    def slopes(self, w: Array) -> Array:
        """Weights on the scaled columns as slopes on all p, in original units."""

    @property
    def variance(self) -> Array:
        """The summed variance of the scaled columns."""
        problems = self.problems
        squares = self.slopes(np.ones((*problems.shape, 1, self.width)))[:, :, 0] ** 2
        return dot(squares, problems.moments[1]) / (problems.total - 1)

    @property
    @abstractmethod
    def row_gram(self) -> Array:
        """``XS²X'``: (F or 1, P or 1, n, n)."""

    @abstractmethod
    def cross_products(self, v: Array) -> tuple[Array, Array]:
        """``v W XS`` and ``SX' W XS``. The first of ``v`` is the intercept."""

    @property
    @abstractmethod
    def size(self) -> Array:
        """About the weighted sum of squares of XS: the yardstick of rounding error."""

    @property
    @abstractmethod
    def grain(self) -> Array:
        """The sum of squares of the rounding already in the data's large means."""


class Whole(Operator):
    """All the columns, through products with the one shared matrix."""

    def __init__(self, problems: Problems, power: float) -> None:
        self.problems, self.power = problems, power
        self.width = problems.matrix.shape[1]

    def afresh(self) -> Operator:
        return Whole(self.problems, self.power)

    @cached
    def scale(self) -> Array | None:
        """(F, 1, 1, p), or None if unscaled."""
        if not self.power:
            return None
        problems = self.problems
        return multipliers(problems.moments[1], problems.counts, self.power)[:, :, None]

    def _scaled(self, w: Array) -> Array:
        return w if self.scale is None else w * self.scale

    def columns(self, v: Array) -> Array:
        return self._scaled(self.problems.left(v))

    def rows(self, w: Array, rows: Array | None = None) -> Array:
        w, matrix = self._scaled(w), self.problems.matrix
        if rows is None:
            scores = matrix.right(w.reshape(-1, self.width))
        else:
            scores = matrix.right_on(rows, w.reshape(len(w), -1, self.width))
        return scores.reshape(*w.shape[:-1], -1)

    def kernel(self, v: Array) -> Array:
        if self.scale is None:
            return super().kernel(v)
        by_fold = v.reshape(len(v), -1, v.shape[-1])
        return self.problems.matrix.there_and_back(by_fold, self.scale[:, 0]).reshape(
            v.shape
        )

    def dense(self, cols: slice) -> Array:
        block = self.problems.matrix.columns(np.arange(self.width)[cols])[None, None]
        return block if self.scale is None else block * flip(self.scale[..., cols])

    def widen(self, w: Array) -> Array:
        return w

    def slopes(self, w: Array) -> Array:
        return self._scaled(w)

    @cached
    def row_gram(self) -> Array:
        matrix = self.problems.matrix
        if self.scale is None:
            return matrix.kernel[:, None]
        return matrix.row_gram(self.scale[:, 0, 0])[:, None]

    def cross_products(self, v: Array) -> tuple[Array, Array]:
        problems, training = self.problems, self.problems.training
        if len(v) == 1:
            problems.matrix.foresee(v.reshape(-1, v.shape[-1]), training.base)
        gram, cross = problems.matrix.column_gram(training)[:, None], problems.cross(v)
        # The scales come free with these products, which saves a pass over X.
        squares = np.einsum("...ii->...i", gram)
        reference = np.diag(
            problems.matrix.column_gram(Training.whole(training.base))[0]
        )
        scatter = problems.scatter(cross[:, :1, 0], squares, reference)
        self.doubtful = bool(((scatter > 0) & (scatter < 1e-6 * reference)).any())
        scale = multipliers(scatter, problems.counts, self.power)[:, :, None]
        vars(self)["size"] = dot(scale[:, :, 0] ** 2, np.maximum(squares, reference))
        if self.power or not scale.all():
            self.scale = scale
            gram *= scale
            gram *= flip(scale)
        return self._scaled(cross), gram

    @cached
    def size(self) -> Array:
        problems = self.problems
        if self.scale is None:
            per_row = problems.matrix.sum_of_squares / problems.matrix.shape[0]
            return per_row * problems.total
        (mean, scatter), scale = problems.moments, self.scale[:, :, 0]
        of_means = np.einsum("...j,...j,...j,...j->...", scale, scale, mean, mean)
        of_scatter = np.einsum("...j,...j,...j->...", scale, scale, scatter)
        return of_scatter + problems.total * of_means

    @cached
    def grain(self) -> Array:
        origin = self._scaled(self.problems.matrix.origin[None, None, None])[:, :, 0]
        return self.problems.total * dot(origin, origin) * (2 * EPS) ** 2


class Selected(Operator):
    """A few columns per problem, gathered into arrays of their own."""

    def __init__(self, problems: Problems, power: float, chosen: Array) -> None:
        self.problems, self.power = problems, power
        self.chosen, self.width = chosen, chosen.shape[-1]
        self.block = problems.matrix.columns(chosen)
        weights = problems.weights[..., None]
        self._squares = (np.square(self.block) @ weights)[..., 0]
        sums = (self.block @ weights)[..., 0]
        scatter = problems.scatter(sums, self._squares, self._squares, chosen)
        self.scale = multipliers(scatter, problems.counts, power)
        self.block *= self.scale[..., None]

    def columns(self, v: Array) -> Array:
        return v @ flip(self.block)

    def rows(self, w: Array, rows: Array | None = None) -> Array:
        return w @ (self.block if rows is None else take_rows(self.block, rows))

    def dense(self, cols: slice) -> Array:
        return self.block[..., cols, :]

    def widen(self, w: Array) -> Array:
        wide = np.zeros((*w.shape[:-1], self.problems.matrix.shape[1]))
        np.put_along_axis(wide, self.chosen[:, :, None], w, -1)
        return wide

    def slopes(self, w: Array) -> Array:
        return self.widen(w * self.scale[:, :, None])

    @cached
    def row_gram(self) -> Array:
        return gram_of(flip(self.block))

    def cross_products(self, v: Array) -> tuple[Array, Array]:
        weighted = self.block * self.problems.weights[:, :, None]
        return v @ flip(weighted), self.block @ flip(weighted)

    @cached
    def size(self) -> Array:
        return dot(self.scale**2, self._squares)

    @cached
    def grain(self) -> Array:
        origin = self.problems.matrix.origin[self.chosen] * self.scale
        return self.problems.total * dot(origin, origin) * (2 * EPS) ** 2
