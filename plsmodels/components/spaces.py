"""Two ways to hold a score: by its value on each row, or by its coefficients.

The recurrence sees only a *metric* M, which turns a score t into the covector Mt
(so that t'Mu is the weighted inner product), and a *kernel*, which turns a covector
d into the score X(X'd) of the weight vector X'd.

============= ====================================== ==========
Space         metric                                 kernel
============= ====================================== ==========
RowSpace      W                                      XS²X'
ColumnSpace   [Z XS]'W[Z XS], as a matrix            identity
StreamedSpace the same, by two passes over X         identity
============= ====================================== ==========
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Array, dot, flip, take_rows
from .operators import Operator, per_fold

#: A squared length this small, relative to the data, is rounding error.
NOISE = 1e-28
#: The same for a length read off a Gram matrix, which squares the condition number.
GRAM_NOISE = 1e-13
#: Below this, a length read off a Gram matrix has too few digits to be trusted.
GRAM_DOUBT = 1e-7


class Metric(Protocol):
    """An inner product over the rows."""

    def __call__(self, scores: Array) -> Array: ...

    @property
    def diagonal(self) -> Array:
        """(F, P, n): each row's own weight, summed over the L blocks."""


@dataclass(frozen=True)
class RowWeights:
    """A weight per row; or an L × L block per row, shaped (F, P, L, L, n)."""

    values: Array

    def __call__(self, scores: Array) -> Array:
        blocks, n = self.values.shape[-2:]
        if blocks == 1:
            return scores * self.values[:, :, 0]
        stacked = scores.reshape(*scores.shape[:-1], blocks, n)
        weighted = np.einsum("...lmn,...jmn->...jln", self.values, stacked)
        return weighted.reshape(*weighted.shape[:-2], -1)

    @property
    def diagonal(self) -> Array:
        return np.einsum("...lln->...n", self.values)


class Space(ABC):
    """Vectors have shape (F, P, J, m)."""

    operator: Operator
    fixed: Array  # the k unshrunk terms, as scores
    response: Array  # the q responses, as covectors
    blocks = 1  # L
    by_products = False  # each use of the kernel is two passes over X
    weight_noise: Array  # (F, P): a smaller squared weight is rounding error
    score_noise: Array  # (F, P): likewise for the score of a unit weight
    collinear: Array  # (F, P, k): likewise for what is left of each fixed term

    @property
    def row_weights(self) -> Array:
        return self.operator.problems.weights

    @abstractmethod
    def metric(self, scores: Array) -> Array: ...

    @abstractmethod
    def kernel(self, covectors: Array) -> Array: ...

    @abstractmethod
    def weights(self, covectors: Array) -> Array:
        """X'd, over the operator's columns."""

    @abstractmethod
    def scores(self, weights: Array) -> Array:
        """Xw."""

    @abstractmethod
    def values(self, scores: Array, rows: Array | None = None) -> Array:
        """Scores on every row, or on ``rows`` (F, m): (F, P, J, L, n or m)."""

    @abstractmethod
    def doubts(self, covector: Array | None, weight: Array, score: Array) -> Array:
        """Which problems have lost too many digits, given two squared lengths."""


class RowSpace(Space):
    """For wide data. With ``gram``, nothing after XS²X' depends on p."""

    def __init__(
        self,
        operator: Operator,
        metric: Metric,
        response: Array,
        *,
        gram: bool,
        blocks: int = 1,
    ) -> None:
        problems = operator.problems
        self.operator, self._metric = operator, metric
        self.blocks, self.n = blocks, problems.matrix.shape[0]
        self.response = response
        self.by_products = not gram
        self._gram = operator.row_gram if gram else None
        self.fixed = problems.target.z[None]
        if blocks > 1:
            self.fixed = np.kron(np.eye(blocks), self.fixed)
        self._plain_size = operator.size * self.n / problems.total
        self._response_size = dot(response, response).sum(-1)
        self.weight_noise = NOISE * self._plain_size * self._response_size
        self.score_noise = 100 * NOISE * operator.size + operator.grain
        self.collinear = 1e-20 * dot(
            self.fixed**2, np.tile(problems.training.base, blocks)
        )

    def _each_block(self, apply: Callable[[Array], Array], vectors: Array) -> Array:
        if self.blocks == 1:
            return apply(vectors)
        count = vectors.shape[2]
        result = apply(vectors.reshape(*vectors.shape[:2], count * self.blocks, -1))
        return result.reshape(*result.shape[:2], count, -1)

    @property
    def row_weights(self) -> Array:
        return self._metric.diagonal

    def metric(self, scores: Array) -> Array:
        return self._metric(scores)

    def kernel(self, covectors: Array) -> Array:
        if (gram := self._gram) is None:
            return self._each_block(self.operator.kernel, covectors)
        return self._each_block(lambda d: per_fold(d, gram), covectors)

    def weights(self, covectors: Array) -> Array:
        return self._each_block(self.operator.columns, covectors)

    def scores(self, weights: Array) -> Array:
        return self._each_block(self.operator.rows, weights)

    def values(self, scores: Array, rows: Array | None = None) -> Array:
        values = scores.reshape(*scores.shape[:-1], self.blocks, self.n)
        return values if rows is None else take_rows(values, rows)

    def doubts(self, covector: Array | None, weight: Array, score: Array) -> Array:
        if self._gram is None or covector is None:
            return np.zeros(weight.shape, dtype=bool)
        left = dot(covector, covector)[..., 0]
        unexplained = left > 100 * NOISE * self._response_size
        return unexplained & (weight < GRAM_DOUBT * self._plain_size * left)


class CoefficientSpace(Space):
    """For tall data: a score is its coefficients on the fixed terms, then on XS."""

    def __init__(
        self, operator: Operator, covectors: Array, squares: Array, mass: Array | float
    ) -> None:
        """``covectors`` are the fixed terms' and the responses'.

        ``squares`` (F, P) is the size of the responses, and ``mass`` the mean metric.
        """
        problems = operator.problems
        self.operator, self.z = operator, problems.target.z[None]
        self.k = k = self.z.shape[2] * self.blocks
        self._fixed_covectors, self.response = covectors[:, :, :k], covectors[:, :, k:]
        self.fixed = np.eye(k, covectors.shape[-1])[None, None]
        self._size = operator.size * mass
        self.weight_noise = NOISE * operator.size * squares
        self.score_noise = GRAM_NOISE * self._size + operator.grain * mass
        lengths = np.tile(dot(self.z**2, problems.training.base), self.blocks)
        self.collinear = GRAM_NOISE * lengths * np.asarray(mass)[..., None]

    def kernel(self, covectors: Array) -> Array:
        scores = covectors.copy()
        scores[..., : self.k] = 0
        return scores

    def weights(self, covectors: Array) -> Array:
        return covectors[..., self.k :]

    def scores(self, weights: Array) -> Array:
        return np.concatenate([np.zeros((*weights.shape[:-1], self.k)), weights], -1)

    def values(self, scores: Array, rows: Array | None = None) -> Array:
        stacked = (*scores.shape[:2], scores.shape[2] * self.blocks, -1)
        values = self.operator.rows(scores[..., self.k :].reshape(stacked), rows)
        on_z = scores[..., : self.k].reshape(stacked)
        if self.z.shape[2] == 1:  # the intercept alone
            values += on_z
        else:
            values += on_z @ (self.z if rows is None else take_rows(self.z, rows))
        return values.reshape(*scores.shape[:3], self.blocks, -1)

    def doubts(self, covector: Array | None, weight: Array, score: Array) -> Array:
        tried = True if covector is None else weight > self.weight_noise
        return (tried & (score < GRAM_DOUBT * self._size)) | self.operator.doubtful


class ColumnSpace(CoefficientSpace):
    """After X'WX, nothing depends on n."""

    def __init__(self, operator: Operator, y: Array) -> None:
        problems, z = operator.problems, operator.problems.target.z
        k = z.shape[1]
        known = np.concatenate([np.broadcast_to(z, (len(y), *z.shape)), y], 2)
        with_x, self.gram = operator.cross_products(known)
        inner = problems.inner(known, known)
        covectors = np.concatenate([inner[..., :k], with_x], -1)
        squares = np.einsum("...ii->...i", inner)[..., k:].sum(-1)
        super().__init__(operator, covectors, squares, 1.0)

    def metric(self, scores: Array) -> Array:
        on_z, on_x = scores[..., : self.k], scores[..., self.k :]
        out = on_z @ self._fixed_covectors
        out[..., : self.k] += on_x @ flip(self._fixed_covectors[..., self.k :])
        out[..., self.k :] += per_fold(on_x, self.gram)
        return out


class StreamedSpace(CoefficientSpace):
    """Holds so little that many problems can share each pass over X."""

    def __init__(self, rows: RowSpace) -> None:
        self._rows, self.blocks = rows, rows.blocks
        shape = rows.operator.problems.shape
        known = [
            self._pulled_back(np.broadcast_to(v, (*shape, *v.shape[2:])))
            for v in (rows.metric(rows.fixed), rows.response)
        ]
        super().__init__(
            rows.operator,
            np.concatenate(known, 2),
            dot(rows.response, rows.response).sum(-1),
            rows.row_weights.sum(-1) / (rows.operator.problems.total * self.blocks),
        )

    def _pulled_back(self, covectors: Array) -> Array:
        rows = self._rows
        return np.concatenate(
            [covectors @ flip(rows.fixed), rows.weights(covectors)], -1
        )

    @property
    def row_weights(self) -> Array:
        return self._rows.row_weights

    def metric(self, scores: Array) -> Array:
        if not scores[..., self.k :].any():
            return scores[..., : self.k] @ self._fixed_covectors
        values = self.values(scores).reshape(*scores.shape[:3], -1)
        return self._pulled_back(self._rows.metric(values))
