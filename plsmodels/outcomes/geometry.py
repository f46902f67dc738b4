"""A fit's picture of the predictors, against which any row can be measured."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import BLOCK, Array, dot, ratio, spans
from ..components.report import Components, Scaling, fill_gaps
from .solution import Predictor, Solution


@dataclass(frozen=True)
class Geometry:
    """X ≈ fixed terms + scores, by least squares over the training rows."""

    scorer: Predictor  # rows to scores (S, m), orthonormal times the root of n - 1
    on_z: Array  # (k, p): scaled X on the fixed terms as given
    on_scores: Array  # (S, p)
    multiplier: Array  # (p,), zero for a predictor that is not in the model
    scaling: Scaling
    components: Components | None  # for scoring rows with gaps

    @classmethod
    def of(cls, solution: Solution, size: int, *, gaps: bool) -> Geometry:
        problems, found = solution.problems, solution.components(size)
        weights, target = problems.weights[0, 0], problems.target
        z, root = target.z[0], np.sqrt(weights)
        scores = solution.report(size).scores[0, 0].reshape(-1, len(weights))
        onto_z = np.linalg.pinv(z * root).T * root
        adjust = scores @ onto_z.T
        scores = scores - adjust @ z
        lengths = np.sqrt(dot(scores**2, weights))[:, None]
        turn, spread, _ = np.linalg.svd(
            ratio(scores, lengths) * root, full_matrices=False
        )
        whiten = ratio(
            turn[:, spread > 1e-7].T / spread[spread > 1e-7, None], lengths.T
        )
        whiten *= np.sqrt(weights.sum() - 1)
        adjust[:, 0] -= adjust @ target.z_origin
        scorer = Predictor(
            whiten @ (found.score_intercepts.reshape(adjust.shape) - adjust),
            whiten @ found.score_slopes.reshape(len(scores), -1),
        )
        operator = solution.task.operator
        multiplier = operator.slopes(np.ones((1, 1, 1, operator.width)))[0, 0, 0]
        if problems.matrix.gaps is None:
            on_z = problems.matrix.left(onto_z)
            on_z[0] += problems.matrix.origin - target.z_origin @ on_z
            on_scores = problems.matrix.left(whiten @ scores * weights) * multiplier
            on_scores /= weights.sum() - 1
        else:
            on_z = solution.scaling().center[None]
            on_scores = np.linalg.pinv(whiten).T @ found.loadings[:, 0]
        scaling = solution.scaling()
        return cls(
            scorer,
            on_z * multiplier,
            on_scores,
            multiplier,
            scaling,
            found if gaps else None,
        )

    @property
    def negligible(self) -> float:
        """A squared residual no larger than rounding makes."""
        sizes = (np.abs(self.scaling.center) + 1e3 * self.scaling.sd) * self.multiplier
        return float(1e-24 * sizes @ sizes)

    def split(self, x: Array, z: Array) -> tuple[Array, Array]:
        """Dense rows (m, p) as their scores (S, m) and scaled residuals (m, p)."""
        complete = (
            x
            if self.components is None
            else fill_gaps(x, self.scaling, self.components)
        )
        scores = self.scorer(complete, z)
        residuals = x * self.multiplier - np.vstack([z, scores]).T @ np.vstack(
            [self.on_z, self.on_scores]
        )
        return scores, residuals if self.components is None else np.nan_to_num(
            residuals
        )

    def contributions(self, x: Array, z: Array, statistic: str) -> Array:
        """Each predictor's additive part (m, p) of a row's ``"t2"`` or ``"q"``."""
        scores, residuals = self.split(x, z)
        if statistic == "q":
            return residuals**2
        beyond = residuals + scores.T @ self.on_scores
        return beyond * ratio(scores.T @ self.scorer.on_x, self.multiplier)

    def distances(self, fetch: Callable[[slice], Array], z: Array) -> Array:
        """T² and Q (2, m) of the rows that ``fetch(slice)`` gives a few at a time."""
        found = np.empty((2, z.shape[1]))
        for rows in spans(z.shape[1], max(BLOCK // len(self.multiplier), 16)):
            scores, residuals = self.split(fetch(rows), z[:, rows])
            found[:, rows] = (scores**2).sum(0), dot(residuals, residuals)
        return found
