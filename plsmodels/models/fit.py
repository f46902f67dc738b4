"""The fit object that all four calls return."""

from __future__ import annotations

import os
from typing import Any, Self

import numpy as np
import pandas as pd

from ..arrays import Array
from ..components.problems import Target
from ..components.weightings import Training
from ..errors import (
    DataError,
    DataWarning,
    FormulaError,
    PlsError,
    require_choice,
    suggest,
    warn,
)
from ..formula import Blueprint, Rows
from ..outcomes.base import HeldOut
from ..reporting.summary import Section, Summary
from . import summaries
from .core import About
from .data import Data
from .diagnostics import Diagnostics
from .folds import draws_folds, gives_labels
from .options import Options, check_common
from .presenters import labelled
from .training import Plan, Trained
from .validation import out_of_fold, settings_of


def refuse_terms(blueprint: Blueprint, call: str, *, offset: bool = False) -> None:
    if blueprint.strata_levels is not None:
        raise FormulaError(
            f"strata() belongs to plscox, not {call}. Use adjust() for a factor."
        )
    if offset and blueprint.has_offset:
        raise FormulaError(
            f"offset() has no meaning in {call}. Use adjust() for a covariate."
        )


class Fit(Diagnostics):
    """A fitted PLS model. Everything it returns is pandas, under the user's labels."""

    @classmethod
    def _outcome_kind(cls, options: Options) -> str:
        """What the formula layer should make of the left side."""
        raise NotImplementedError

    @classmethod
    def _plan(cls, data: Data, options: Options) -> Plan:
        raise NotImplementedError

    @classmethod
    def _create(cls, table: Any, options: Options, data: Data | None = None) -> Any:
        check_common(options)
        data = data or Data.read(table, options, cls._outcome_kind(options))
        plan = cls._plan(data, options)
        trained = Trained(data, options, plan)
        settings = {
            name: options[name] for name in ("method", "scale", "missing", "seed")
        }
        settings |= (
            {"rule": trained.procedure.rule}
            | settings_of(trained.recipe)
            | plan.settings
        )
        about = About(
            trained.ncomp,
            len(data.design.y),
            trained.converged,
            data.design.notes + trained.notes,
            settings,
            plan.method.scores,
        )
        kind = plan.fit_class or cls
        return kind(data.design.blueprint, plan.outcome, plan.presenter, about, trained)

    def update(self, **changes: Any) -> Self:
        """Fit again with some arguments changed.

        A change of ``formula``, ``data``, ``groups``, ``weights``, ``subset``,
        ``missing`` or ``family`` reads the table as it now is, as does one of ``cv`` to
        or from given folds. Any other uses the fit's own copy.
        """
        trained = self._trained
        known = [*trained.options, "data"]
        for name in changes:
            if name not in known:
                raise PlsError(
                    f"{self.call} has no argument {name!r}." + suggest(name, known)
                )
        options, data = {**trained.options, **changes}, trained.data
        table = options.pop("data", data.table)
        if (
            "ncomp" in changes
            and "max_ncomp" not in changes
            and not isinstance(options["ncomp"], str)
        ):
            options["max_ncomp"] = None
        schemes = options["cv"], trained.options["cv"]
        new_folds = "cv" in changes and (
            any(map(gives_labels, schemes)) or len(set(map(draws_folds, schemes))) > 1
        )
        stale = new_folds or any(name in changes for name in Data.SHAPED_BY)
        return self._create(table, options, None if stale else data)

    def predict(
        self, newdata: Any = None, *, ncomp: int | None = None, type: str | None = None
    ) -> Any:
        raise NotImplementedError

    def fitted(self, *, ncomp: int | None = None, type: str | None = None) -> Any:
        """The training rows' predictions, of any ``type`` that ``predict`` takes."""
        return self.predict(ncomp=ncomp, type=type).iloc[self._trained.design.used]

    def _predictions(self, eta: Array) -> Array:
        """Linear predictors (d, m) as what is measured and presented."""
        with np.errstate(invalid="ignore"):
            return self._outcome.finish(eta)

    def _response(self, newdata: Any) -> Array:
        return self._blueprint.response(newdata).T

    def _judged(self, newdata: Any, size: int) -> tuple[Rows, Array, Array, Array]:
        """Which new rows can be judged, and their linear predictors and outcomes."""
        rows, y = self._blueprint.apply(newdata), self._response(newdata)
        usable = rows.complete & ~np.isnan(y).any(0)
        if not usable.any():
            raise DataError(
                "No new row has both an outcome and usable predictors. Use predict() "
                "for rows without an outcome."
            )
        if lost := int((~rows.complete & ~np.isnan(y).any(0)).sum()):
            warn(
                f"{lost} of the new rows lack a predictor and were not evaluated.",
                DataWarning,
            )
        return rows, usable, self._link(rows, size)[:, usable], y[:, usable]

    def _measures(
        self, eta: Array, y: Array, strata: Array, weights: Array, size: int
    ) -> dict[str, float]:
        n = y.shape[1]
        target = Target(
            y[None], np.ones((1, 1, n)), np.zeros((1, n)), strata[None], np.zeros(1)
        )
        held = HeldOut(
            self._predictions(eta)[None, None, None],
            np.arange(n)[None],
            weights[None],
            target,
            Training.whole(weights),
            np.full((1, 1, 1), self._factor(size)),
        )
        return self._outcome.row(held)

    def evaluate(self, newdata: Any, *, ncomp: int | None = None) -> pd.Series:
        """The measures of ``cv.table`` on a test set. Every row counts once."""
        size = self._size(ncomp, 0)
        _, _, eta, y = self._judged(newdata, size)
        n = y.shape[1]
        return pd.Series(
            self._measures(eta, y, np.zeros(n, int), np.ones(n), size), name="test"
        )

    def _training_measures(self) -> dict[str, float]:
        trained = self._trained
        held = trained.as_held_out(
            self._predictions(trained.solution.link(self.ncomp))[None]
        )
        return self._outcome.row(held)

    @property
    def observed(self) -> Any:
        """The outcome of the training rows."""
        return labelled(
            self._trained.design.y.T.copy(), self._index, self._blueprint.y_names
        )

    def held_out(self, *, type: str | None = None) -> Any:
        """Each training row's prediction from folds that never saw it.

        Nested if the fit chose anything, so these are the summary's held-out figures.
        """
        if type is not None:
            require_choice("type", type, self._presenter.types)
        trained = self._trained
        return self._presenter.present(
            *out_of_fold(trained.honest, trained.procedure, self._index), type
        )

    def _title(self) -> str:
        raise NotImplementedError

    def _facts(self) -> list[str]:
        """Lines of the summary that only this model has."""
        return []

    def _sections(self, labels: bool) -> list[Section]:
        """Tables of the summary that only this model has; row ``labels`` or not."""
        return []

    def _effects(self, size: int) -> pd.DataFrame:
        """What the summary shows of each coefficient."""
        if self._predictor(self.ncomp).quadratic is not None:
            return pd.DataFrame(index=self._coefficient_terms)
        coef = self.coef(ncomp=size)
        return coef.to_frame("estimate") if coef.ndim == 1 else coef

    def summary(self) -> Summary:
        """Held-out and training figures, the components, and the top predictors.

        After any automatic choice the held-out figures are nested.
        """
        return self._kept("summary", lambda: summaries.summarise(self, labels=True))

    def plot(self, kind: str | None = None, **options: Any) -> Any:
        """Draw one plot on ``ax=`` and return the axes; alone, a four-panel overview.

        The manual's page on plots lists the kinds and their options.
        """
        from .plotting import plot

        return plot(self, kind, **options)

    def report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write a self-contained HTML page of data, methods, results and figures."""
        from .report import write_report

        write_report(self, path, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without any training rows, for ``plsmodels.load``."""
        from .saving import save

        save(self, path)

    def __repr__(self) -> str:
        formula = self.formula if len(self.formula) < 60 else self.formula[:56] + " ..."
        return (
            f"<{self.call} fit: {formula}; {self.nobs} rows, {len(self._terms)} "
            f"predictors, ncomp={self.ncomp}, method={self.settings['method']!r}>"
        )
