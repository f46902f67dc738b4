"""A fit's picture of the predictors, against which any row can be measured."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import BLOCK, Array, dot, eigen, ratio, spans
from ..components.problems import Problems
from ..components.report import Components, Scaling, fill_gaps, in_original_units
from .solution import Predictor, Solution


def _whitener(vectors: Array, weights: Array) -> Array:
    """What takes these rows (J, n) to an orthonormal basis of their span."""
    whiten = np.diag(ratio(1.0, np.sqrt(dot(vectors**2, weights))))
    for _ in range(2):  # the second round restores the digits that a Gram matrix loses
        basis = whiten @ vectors
        values, turn = eigen(basis * weights @ basis.T)
        kept = values > 1e-14
        whiten = turn[kept] / np.sqrt(values[kept, None]) @ whiten
    return whiten


def own_rows(problems: Problems, rows: Array) -> tuple[Callable[[slice], Array], Array]:
    """Some of the training table's rows, as ``Geometry.distances`` takes them."""
    z = problems.target.z[0][:, rows] + problems.target.z_origin[:, None]
    return lambda part: problems.matrix.original(rows[part]), z


@dataclass(frozen=True)
class Geometry:
    """X ≈ fixed terms + scores, by least squares over the training rows."""

    scorer: Predictor  # rows to scores (S, m), orthonormal times the root of n - 1
    on_z: Array  # (k, p): scaled X on the fixed terms as given
    on_scores: Array  # (S, p)
    multiplier: Array  # (p,), zero for a predictor that is not in the model
    #: For scoring rows with gaps.
    filling: tuple[Scaling, Components] | None

    @classmethod
    def of(cls, solution: Solution, size: int, *, gaps: bool) -> Geometry:
        problems, report = solution.problems, solution.report(size)
        matrix = problems.matrix
        target = problems.target
        weights = problems.weights[0, 0]
        z, freedom = target.z[0], weights.sum() - 1
        onto_z = _whitener(z, weights)
        onto_z = onto_z.T @ (onto_z @ z) * weights
        scores = report.scores[0, 0].reshape(-1, len(weights))
        adjust = scores @ onto_z.T
        scores = scores - adjust @ z
        whiten = _whitener(scores, weights) * np.sqrt(freedom)
        adjust[:, 0] -= adjust @ target.z_origin
        on_z, on_x = (a[0, 0] for a in in_original_units(report.path, report.on_basis))
        scorer = Predictor(whiten @ (on_z - adjust), whiten @ on_x)

        operator = solution.task.operator
        multiplier = operator.slopes(np.ones((1, 1, 1, operator.width)))[0, 0, 0]
        filling = (solution.scaling(), solution.components(size)) if gaps else None
        if filling and matrix.gaps is not None:
            on_z = filling[0].center[None]
            on_scores = np.linalg.pinv(whiten).T @ filling[1].loadings[:, 0]
        else:
            onto_scores = whiten @ scores * (weights / freedom)
            both = matrix.left(np.vstack([onto_z, onto_scores]))
            on_z, on_scores = both[: len(z)], both[len(z) :] * multiplier
            on_z[0] += matrix.origin - target.z_origin @ on_z
        return cls(scorer, on_z * multiplier, on_scores, multiplier, filling)

    def negligible(self, scaling: Scaling) -> float:
        """A squared residual no larger than rounding makes."""
        sizes = (np.abs(scaling.center) + 1e3 * scaling.sd) * self.multiplier
        return float(1e-24 * sizes @ sizes)

    def split(self, x: Array, z: Array) -> tuple[Array, Array]:
        """Dense rows (m, p) as their scores (S, m) and scaled residuals (m, p)."""
        scores = self.scorer(fill_gaps(x, *self.filling) if self.filling else x, z)
        residuals = x * self.multiplier
        residuals -= np.vstack([z, scores]).T @ np.vstack([self.on_z, self.on_scores])
        return scores, np.nan_to_num(residuals) if self.filling else residuals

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
