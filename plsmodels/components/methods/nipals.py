"""NIPALS for X with gaps: every product becomes a slope over the observed cells.

X is never deflated. With G marking the gaps, the observed part of a rank-one term
tp' contributes (1 - G)∘tp', so each sum is a dense product less a sparse one.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array, dot, flip, ratio, sign_of_largest, unit
from ..path import Path
from ..task import Task
from .pls import response_mixes


class GappedPath(Path):
    """Its scores are not quite orthogonal, and its loadings are slopes."""

    def __init__(self, task: Task, ncomp: int) -> None:
        super().__init__(task.space("products"), ncomp)
        problems = task.problems
        self._gaps = problems.matrix.gaps
        self._row_weights = problems.weights[:, :, None]
        # X ≈ basis' × slopes. The first term is the column means.
        self._slopes = np.zeros((*self.basis.shape[:3], task.operator.width))
        mean = task.operator.slopes(problems.moments[0][:, :, None])
        self._slopes[:, :, :1] = mean * self.triangle[:, :, :1, :1]

    def _observed(self, values: Array, *, by_row: bool) -> Array:
        flat = values.reshape(-1, values.shape[-1])
        missed = (self._gaps @ flat.T).T if by_row else flat @ self._gaps
        sums = flat.sum(-1, keepdims=True) - missed
        return sums.reshape(*values.shape[:-1], -1)

    def _slope(self, top: Array, values: Array, *, by_row: bool) -> Array:
        bottom = self._observed(values, by_row=by_row)
        return ratio(top, bottom * (bottom > 1e-13 * values.sum(-1, keepdims=True)))

    def on_columns(self, u: Array) -> Array:
        """The slope of each deflated column on ``u``."""
        j, weighted = self.length, u * self._row_weights
        explained = self._observed(self.basis[:, :, :j] * weighted, by_row=False)
        top = self.space.weights(weighted)
        top -= (self._slopes[:, :, :j] * explained).sum(2, keepdims=True)
        return self._slope(top, u * weighted, by_row=False)

    def on_rows(self, w: Array) -> Array:
        """The slope of each deflated row on ``w``."""
        j = self.length
        explained = self._observed(self._slopes[:, :, :j] * w, by_row=True)
        top = self.space.scores(w)
        top -= (self.basis[:, :, :j] * explained).sum(2, keepdims=True)
        return self._slope(top, w * w, by_row=True)

    def take(self, weight: Array, score: Array) -> None:
        j = self.length
        square = dot(score, score * self._row_weights)[:, :, 0]
        self.alive = self.alive & (square > self.space.score_noise)
        norm = np.sqrt(square * self.alive)
        score = score * ratio(1.0, norm)[..., None, None]
        self._slopes[:, :, j : j + 1] = self.on_columns(score)
        # How a complete row's raw score splits over the earlier ones.
        self.triangle[:, :, j, :j] = (weight @ flip(self._slopes[:, :, :j]))[:, :, 0]
        self.triangle[:, :, j, j] = norm
        self.basis[:, :, j : j + 1] = score
        self.dual[:, :, j : j + 1] = score * self._row_weights
        self.coef[..., j : j + 1] = self.residual @ flip(score)
        self.residual -= self.coef[..., j : j + 1] * self.dual[:, :, j : j + 1]
        self._weights.append(weight)
        self.length += 1

    def loadings(self) -> Array:
        return self._slopes[:, :, self.k : self.length]

    def captured(self, loadings: Array) -> Array:
        squares = (self.basis * self.dual)[:, :, self.k : self.length]
        return dot(loadings**2, self._observed(squares, by_row=False))


def nipals(task: Task, ncomp: int) -> Path:
    path = GappedPath(task, ncomp)
    for _ in range(ncomp):
        y = ratio(path.residual, task.problems.weights[:, :, None])
        cross = path.space.weights(path.residual)  # a start, as if gaps were means
        mix = response_mixes(cross, cross)[:, :, :1]
        for _ in range(1000):
            weight = unit(path.on_columns(mix @ y))
            score = path.on_rows(weight)
            update = unit(score @ flip(path.residual))
            update *= sign_of_largest(update)
            settled = (np.abs(update - mix).max((2, 3)) < 1e-11) | ~update.any((2, 3))
            if settled.all():
                break
            mix = update
        path.converged &= settled
        path.take(weight, score)
    return path
