"""One recipe fitted to its problems, in the terms that users ask for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, ratio
from ..components.path import Path
from ..components.problems import Problems
from ..components.report import (
    Components,
    Report,
    Scaling,
    in_original_units,
    per_standard_deviation,
    total_sum_of_squares,
)
from ..components.screens import correlation
from .base import Head, Quadratic
from .recipe import Recipe


@dataclass(frozen=True)
class Predictor:
    """Rows in original units to linear predictors. Holds no training rows."""

    on_z: Array  # (d, k), the intercept first
    on_x: Array  # (d, p)
    #: If given, the linear map yields features, and this rule the class scores.
    quadratic: Quadratic | None = None

    def __call__(self, x: Any, z: Array) -> Array:
        """``x`` (m, p) and ``z`` (k, m) to (d, m)."""
        eta = np.asarray(x @ self.on_x.T).T + self.on_z @ z
        if self.quadratic is None:
            return eta
        return self.quadratic.constant[:, None] - self.quadratic.distances(eta).sum(1)


class Solution:
    """Serves every size up to ``largest``. ``estimates`` also takes a batch."""

    def __init__(self, recipe: Recipe, problems: Problems, largest: int) -> None:
        self.recipe, self.outcome, self.problems = recipe, recipe.outcome, problems
        self.task = recipe.task(problems, largest)
        self._paths: dict[int, Path] = {}
        self._heads: dict[Path, Head] = {}

    def __del__(self) -> None:
        self.problems.forget()  # or X would stay until the cycle collector runs

    def path(self, size: int) -> Path:
        size = self.task.largest if self.recipe.method.nested else max(size, 1)
        if size not in self._paths:
            self._paths[size] = self.recipe.path(self.task, size)
        return self._paths[size]

    def _head(self, path: Path) -> Head:
        if path not in self._heads:
            self._heads[path] = self.outcome.regress(
                path, self.task, range(path.ncomp + 1)
            )
        return self._heads[path]

    def head(self, size: int) -> Head:
        """The second stage of just this size."""
        path = self.path(size)
        place = [min(size, path.ncomp)]
        parts = vars(self._head(path)).values()
        return Head(*(None if part is None else part[:, :, place] for part in parts))  # type: ignore[arg-type]

    def _shown(self, size: int) -> Path:
        return self.path(size).shown or self.path(size)

    def supported(self, size: int) -> int:
        """How many of the first ``size`` components exist."""
        path = self._shown(size)
        return int(path.live[0, 0, path.k : path.k + size].sum())

    def converged(self, size: int) -> Array:
        """(F, P)"""
        return self.head(size).converged[..., 0] & self.path(size).converged

    def _coefficients(self, size: int) -> tuple[Array, Array]:
        on_z, on_x = in_original_units(self.path(size), self.head(size).coef[:, :, 0])
        if absorbed := self.outcome.absorbed:  # centre it; a baseline takes the rest
            on_z[..., :absorbed] = 0
            coef = np.concatenate([on_z, on_x], -1)[:, 0]
            on_z[:, 0, :, 0] = -per_standard_deviation(coef, self.problems)[..., 0]
        return on_z, on_x

    def predictor(self, size: int) -> Predictor:
        path = self.path(size)
        quadratic = self.outcome.quadratic(path, size)
        if quadratic is None:
            on_z, on_x = self._coefficients(size)
        else:
            features = np.eye(path.length)[None, None, : path.k + size]
            on_z, on_x = (part[:, :, 1:] for part in in_original_units(path, features))
        return Predictor(on_z[0, 0], on_x[0, 0], quadratic)

    def link(self, size: int) -> Array:
        """The linear predictors (d, n) of every row, with the offset."""
        path, target = self.path(size), self.problems.target
        head = self.head(size)
        eta = self.outcome.link(head, path, [min(size, path.ncomp)], None)[0, 0, 0]
        if absorbed := self.outcome.absorbed:
            fitted = in_original_units(path, head.coef[:, :, 0])[0]
            dropped = (fitted - self._coefficients(size)[0])[0, 0, :, :absorbed]
            eta = eta - dropped @ target.z[0, :absorbed]
        return eta

    def unexplained(self, size: int) -> Array:
        """The response less its regression on the scores: (q, n), in its own units."""
        path = self.path(size)
        used = slice(path.k + size)
        left = (
            self.task.y[0, 0] - path.coef[0, 0, :, used] @ path.values()[0, 0, used, 0]
        )
        return left * np.reshape(self.outcome.response_unit(self.problems), (-1, 1))

    def report(self, size: int, style: str | None = None) -> Report:
        return Report(self._shown(size), size, style or self.recipe.method.scores)

    def scaling(self) -> Scaling:
        return Scaling.of(self.task.operator)

    def _gains(self, size: int) -> Array:
        path = self._shown(size)
        return self.outcome.gains(path, self._head(path))[:, :, :size]

    def components(self, size: int, style: str | None = None) -> Components:
        path, report = self._shown(size), self.report(size, style)
        explained, totals = self.outcome.explained(path, self._head(path), self.task)
        explained, gains = explained[0, 0, :size], self._gains(size)
        if report.style == "opls":  # the predictive component takes it all
            explained = explained.sum(0) * (np.arange(size) == 0)[:, None]
        on_z, on_x = in_original_units(report.path, report.on_basis)
        blocks = path.space.blocks
        return Components(
            weights=report.weights[0, 0],
            projection=report.projection[0, 0],
            loadings=report.loadings[0, 0],
            score_intercepts=on_z.reshape(size, blocks, -1),
            score_slopes=on_x.reshape(size, blocks, -1),
            y_loadings=report.y_loadings[0, 0],
            x_explained=ratio(
                report.captured[0, 0], np.array(total_sum_of_squares(path))
            ),
            y_explained=ratio(explained.sum(-1), totals.sum()),
            y_explained_each=ratio(explained, totals[0, 0]),
            gains=gains[0, 0],
            vip_shares=report.vip_shares(gains.sum(-1))[0, 0],
        )

    def selectivity(self, slopes: Array) -> Array:
        """(d, p): r²/(1 - r²) of each predictor with each of X times these slopes."""
        scores = self.problems.matrix.right(slopes)[:, None, None, None]
        each = [
            correlation(self.problems, one).statistics["correlation"] for one in scores
        ]
        squares = np.concatenate(each)[:, 0] ** 2
        return ratio(squares, 1 - squares, np.inf)

    def estimates(self, size: int) -> tuple[Array, Array, Array]:
        """For each of F problems: coefficients (F, d, k + p), VIP and use (F, p)."""
        vip = self.report(size).vip(self._gains(size).sum(-1))
        on_z, on_x = self._coefficients(size)
        used: Array = np.any(on_x, axis=2) | (not self.recipe.selects)
        return np.concatenate([on_z, on_x], -1)[:, 0], vip[:, 0], used[:, 0]
