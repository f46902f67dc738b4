"""One or several continuous responses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ratio
from ..components.path import Path
from ..components.problems import Problems
from ..components.task import Task
from .base import Head, HeldOut, Outcome, leading, spread


def standard_deviations(problems: Problems, y: Array) -> Array:
    """Of each response in each problem (F, P, q); 1 where it is constant."""
    weights, total = problems.weights[:, :, None], problems.total[..., None]
    centred = y - ((y * weights).sum(-1) / total)[..., None]
    sd = np.sqrt((centred**2 * weights).sum(-1) / (total - 1))
    return np.where(sd > 1e-14 * np.abs(y).max(-1), sd, 1.0)


@dataclass(frozen=True)
class Linear(Outcome):
    names: tuple[str, ...]
    scale_y: bool = False

    criterion = "rmsep"
    rule = "one_se"

    @property
    def closed_form(self) -> bool:
        return True

    @property
    def measures(self) -> tuple[str, ...]:
        each = self.names if len(self.names) > 1 else ()
        return ("rmsep", "q2", *(f"{m}_{y}" for m in ("rmsep", "q2") for y in each))

    @property
    def evidence(self) -> str:
        return "q2"

    @property
    def width(self) -> int:
        return len(self.names)

    def _shifted(self, problems: Problems) -> tuple[Array, Array]:
        """The response less one of its values, so that a large mean costs no digits."""
        y = problems.target.y - problems.target.offset[:, None]
        return (y - y[..., :1])[None], y[..., 0]

    def response_unit(self, problems: Problems) -> Array | float:
        if not self.scale_y:
            return 1.0
        return standard_deviations(problems, self._shifted(problems)[0])

    def response(self, problems: Problems) -> Array:
        y = self._shifted(problems)[0]
        return (
            y / np.asarray(self.response_unit(problems))[..., None]
            if self.scale_y
            else y
        )

    def regress(self, path: Path, task: Task, sizes: Sequence[int]) -> Head:
        coef = path.coef * np.asarray(self.response_unit(task.problems))[..., None]
        coef[..., 0] += self._shifted(task.problems)[1] * path.triangle[:, :, :1, 0]
        coef = leading(coef, path.k, sizes)
        return Head(coef, np.ones(coef.shape[:3], dtype=bool))

    def _variance(self, held: HeldOut) -> Array:
        return held.mean((held.y - held.mean(held.y)[..., None]) ** 2)

    def _pooling(self, held: HeldOut) -> Array:
        """Responses count as they do in the fit: by their variance, or equally."""
        variance = self._variance(held)
        if self.scale_y and len(self.names) > 1:
            return ratio(1.0, variance) / len(self.names)
        return np.full(variance.shape, 1 / len(self.names))

    def table(
        self, held: HeldOut, names: Sequence[str] | None = None
    ) -> dict[str, Array]:
        errors = held.flat - held.y
        mse, variance = held.mean(np.square(errors, out=errors)), self._variance(held)
        pooling = self._pooling(held)
        pooled = (mse * pooling).sum(-1)
        columns = [
            np.sqrt(pooled),
            1 - ratio(pooled, (variance * pooling).sum(-1), np.nan),
            *np.moveaxis(np.sqrt(mse), -1, 0),
            *np.moveaxis(1 - ratio(mse, variance, np.nan), -1, 0),
        ]
        table = dict(zip(self.measures, columns, strict=False))
        return {name: table[name] for name in names or table}

    def measure(self, held: HeldOut, name: str) -> Array:
        return self.table(held, [name])[name]

    def _errors(self, held: HeldOut) -> Array:
        return (held.flat - held.y) * np.sqrt(self._pooling(held))[..., None]

    def losses(self, held: HeldOut) -> tuple[Array, Array]:
        return (self._errors(held) ** 2).sum(2), held.weight

    def standard_error(self, held: HeldOut) -> Array:
        # R's pls takes the standard error of the mean residual.
        return np.sqrt((spread(self._errors(held), held.weight) ** 2).sum(-1))
