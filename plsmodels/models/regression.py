"""The fit of ``plsr``."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, ratio
from ..components.methods import METHODS
from ..components.task import Method
from ..errors import PlsError, require_choice
from ..outcomes.linear import Linear
from .data import Data
from .fit import Fit, refuse_terms
from .options import Options, flag, fraction
from .presenters import Numbers, labelled
from .training import Plan


def method_for(name: str, responses: int, choices: Any, what: str) -> Method:
    require_choice("method", name, choices)
    if METHODS[name].one_response and responses > 1:
        raise PlsError(f'method={name!r} serves {what}. Use method="pls".')
    return METHODS[name]


class RegressionFit(Fit):
    """What ``plsr`` returns."""

    call = "plsr"

    @classmethod
    def _outcome_kind(cls, options: Options) -> str:
        return "numeric"

    @classmethod
    def _plan(cls, data: Data, options: Options) -> Plan:
        blueprint = data.design.blueprint
        refuse_terms(blueprint, "plsr")
        names, scale_y = blueprint.y_names, flag("scale_y", options["scale_y"])
        what = f"one response at a time, not {len(names)}"
        method = method_for(options["method"], len(names), METHODS, what)
        outcome = Linear(tuple(map(str, names)), scale_y)
        return Plan(outcome, method, Numbers(list(names)), {"scale_y": scale_y})

    def _title(self) -> str:
        return f"{self._trained.recipe.method.title} regression"

    def _prediction_error(self, size: int) -> Array:
        """Each response's RMSEP, then the degrees of freedom."""

        def compute() -> Array:
            trained = self._trained
            trained.scheme("A prediction interval")
            held = trained.honest if size == self.ncomp else trained.held(size)
            rmsep = np.sqrt(held.mean((held.flat - held.y) ** 2))[0, 0]
            groups = trained.plain.groups
            return np.append(
                rmsep,
                (held.weight.sum() if groups is None else len(np.unique(groups))) - 1,
            )

        return self._kept(f"prediction error {size}", compute)

    def predict(
        self,
        newdata: Any = None,
        *,
        ncomp: int | None = None,
        type: str | None = None,
        interval: str | None = None,
        level: float | None = None,
    ) -> Any:
        """One prediction per row of ``newdata``, or of the fit's own table.

        Columns are matched by name, and a row that cannot be scored is NaN.
        ``interval="prediction"`` gives ``fit``, ``lower`` and ``upper``: a t quantile
        at ``level`` (0.95) times the cross-validated RMSEP, the same width for every
        row.
        """
        require_choice("type", type or "response", ("response",))
        size, names = self._size(ncomp, 0), self._blueprint.y_names
        rows, link = self._scored(newdata)
        if interval is None:
            if level is not None:
                raise PlsError(f'level={level!r} needs interval="prediction".')
            return labelled(link(size), rows.index, names)
        from scipy.special import stdtrit

        require_choice("interval", interval, ("prediction",))
        level = fraction("level", 0.95 if level is None else level)
        *rmsep, freedom = self._prediction_error(size)
        reach = stdtrit(freedom, (1 + level) / 2) * np.outer(rmsep, [0, -1, 1])
        values = (link(size)[:, None] + reach[..., None]).reshape(reach.size, -1)
        parts = ["fit", "lower", "upper"]
        return labelled(
            values,
            rows.index,
            parts if len(names) == 1 else pd.MultiIndex.from_product([names, parts]),
        )

    def residuals(self, *, ncomp: int | None = None) -> Any:
        """Observed less fitted, for the training rows."""
        return self.observed - self.fitted(ncomp=ncomp).to_numpy()

    def evaluate(self, newdata: Any, *, ncomp: int | None = None) -> pd.Series:
        """``rmsep`` and ``q2`` (about the test mean) of a test set; and per response:

        ``bias``, the mean of predicted less observed; ``sep``, the standard deviation
        of those errors; ``rpd``, the response's standard deviation over ``sep``; and
        ``rpiq``, its interquartile range over ``rmsep``.
        """
        size = self._size(ncomp, 0)
        _, _, predicted, y = self._judged(newdata, size)
        n, errors = y.shape[1], predicted - y
        measures = self._measures(predicted, y, np.zeros(n, int), np.ones(n), size)
        sep = errors.std(1) * np.sqrt(n / (n - 1) if n > 1 else np.nan)
        quartiles = np.percentile(y, [25, 75], axis=1)
        extra = {
            "bias": errors.mean(1),
            "sep": sep,
            "rpd": ratio(y.std(1), errors.std(1), np.nan),
            "rpiq": ratio(
                quartiles[1] - quartiles[0], np.sqrt((errors**2).mean(1)), np.nan
            ),
        }
        suffixes = (
            [""] if len(y) == 1 else [f"_{name}" for name in self._blueprint.y_names]
        )
        for name, values in extra.items():
            measures |= {
                name + suffix: value
                for suffix, value in zip(suffixes, values, strict=True)
            }
        return pd.Series(measures, name="test")
