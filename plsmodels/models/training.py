"""The part of a fit that needs its rows: fitting, choosing and validating."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..components.methods import METHODS, NIPALS
from ..components.task import Method
from ..components.weightings import Training
from ..errors import ConvergenceWarning, DataError, PlsError, RankWarning, warn
from ..outcomes.base import HeldOut, Outcome
from ..outcomes.recipe import Recipe
from ..outcomes.solution import Solution
from ..resampling.budget import require_feasible
from ..resampling.holdout import Run, hold_out
from ..resampling.nesting import honest
from ..resampling.splits import Scheme, Splits
from ..resampling.workers import Workers
from . import folds
from .convergence import review
from .data import Data
from .options import Options, procedure_for, refuse_unused
from .presenters import ClassLabels, Presenter


@dataclass(frozen=True)
class Plan:
    """What one of the four calls makes of its own arguments."""

    outcome: Outcome
    method: Method
    presenter: Presenter
    settings: dict[str, Any]  # its own arguments, with the defaults filled in
    fit_class: Any = None  # if it depends on the data
    check: Callable[[Trained], None] | None = None  # refuses what the folds rule out


def _method_for_gaps(method: Method, options: Options, data: Data) -> Method:
    if options["missing"] != "nipals":
        return method
    remedy = 'Use missing="impute"'
    if method.extract is not METHODS["pls"].extract or method.scores != "deflated":
        raise PlsError(
            f'missing="nipals" cannot serve method={options["method"]!r}, only plain '
            f"PLS on a response. {remedy}."
        )
    if data.study.target.z.shape[1] > 1:
        raise PlsError(f'missing="nipals" cannot serve adjust() or strata(). {remedy}.')
    refuse_unused(options, "select", 'with missing="nipals" (it can with "impute")')
    return (
        method
        if data.study.matrix.gaps is None
        else replace(NIPALS, title=f"{method.title} (NIPALS)")
    )


class Trained:
    """Constructing one makes every choice and fits the model."""

    def __init__(self, data: Data, options: Options, plan: Plan) -> None:
        data.vet(options)
        self.data, self.design, self.study = data, data.design, data.study
        self.options = options
        self.outcome, self.presenter = plan.outcome, plan.presenter
        if isinstance(plan.presenter, ClassLabels):
            self.study = data.with_response(plan.presenter.code(data.study.target.y))
        self.notes: list[str] = []
        #: Marks this fit's results, so that another's cannot be shown as its own.
        self.token = os.urandom(8).hex()

        method = _method_for_gaps(plan.method, options, data)
        width = self.study.matrix.shape[1]
        self.procedure = procedure_for(options, self.outcome, method, width)
        self.plain, self._scheme = self._schemes()
        if plan.check is not None:
            plan.check(self)
        asked = self.procedure.ncomp
        self.procedure = replace(self.procedure, ncomp=self._most_components())
        self._take_over_rows()
        self.choice, self.ncomp = self._choose()
        self._fit(asked)

    def _schemes(self) -> tuple[Scheme, Scheme | None]:
        """The rows, groups, strata and seed alone; and under the ``cv`` argument."""
        design, cv = self.design, self.options["cv"]
        plain = Scheme(
            len(design.y),
            groups=design.groups,
            strata=self.outcome.strata(self.study.target),
            seed=self.procedure.seed,
        )
        if cv is None:
            refuse_unused(self.options, "rule", "with cv=None")
            return plain, None
        return plain, folds.scheme_for(cv, design.folds, plain, self.outcome)

    def _take_over_rows(self) -> None:
        """Refuse a hopeless job; or else copy X, laid out for its folds."""
        study, scheme = self.study, self._scheme
        cheaper = "fewer rows or columns"
        require_feasible(study, self.procedure, 1, 0, "This fit", cheaper)
        if scheme is not None:
            cheaper = "a fold count such as cv=10, or cv=None"
            self.require_feasible(scheme, 1, "Its validation", cheaper)
        study.settle(scheme)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "solution"}

    def workers(self, label: str) -> Workers:
        return Workers(self.options["n_jobs"], label)

    def scheme(self, purpose: str = "Validation", remedy: str = "") -> Scheme:
        if self._scheme is None:
            raise PlsError(
                f"{purpose} needs cross-validation, but cv=None. Give cv a fold "
                f"count{remedy}."
            )
        folds.require_classes_to_spare(self.design, self._scheme)
        return self._scheme

    @property
    def validated(self) -> bool:
        return self._scheme is not None

    def require_feasible(
        self,
        scheme: Scheme,
        times: int,
        job: str,
        cheaper: str,
        *,
        nested: bool = False,
    ) -> None:
        count = scheme.size
        fits = times * count * ((count + 1) // 2 if nested else 1)
        # Measuring the predictions takes a few arrays of their size.
        kept = self.procedure.predicted(scheme.n, count)
        kept += 2 * self.procedure.predicted(scheme.n, 1)
        require_feasible(self.study, self.procedure, fits, kept, job, cheaper)

    def _most_components(self) -> int:
        """What was asked, cut to what the shapes allow the widest candidate."""
        study, outcome, procedure = self.study, self.outcome, self.procedure
        n, p = study.matrix.shape
        width = max(recipe.select or p for recipe in procedure.recipes)
        training = Training.whole(study.weights)
        if procedure.auto:
            training = self.splits.training
            n -= int(np.count_nonzero(training.removed, axis=1).max())
        most = min(width, max(n - study.target.z.shape[1], 1)) * outcome.blocks
        if procedure.recipes[0].method.per_response:
            most = min(most, outcome.width)
        if (limit := outcome.most_components(study.target, training)) is not None:
            most = min(most, limit)
        return max(1, min(most, procedure.ncomp))

    @cached_property
    def splits(self) -> Splits:
        purpose, remedy = "Validation", ""
        if self.procedure.auto:
            purpose, remedy = 'ncomp="auto"', ", or give ncomp a number"
        elif self.procedure.chooses:
            name = self.procedure.recipes[0].method.parameter or "select"
            purpose, remedy = f"Tuning {name}", f", or give {name} a single value"
        return self.scheme(purpose, remedy).split(self.study.weights)

    def hold_out(self, splits: Splits) -> Run:
        (run,) = hold_out(
            self.study, [self.procedure], splits, self.workers("Validating")
        )
        return run

    @cached_property
    def run(self) -> Run:
        return self.hold_out(self.splits)

    @cached_property
    def honest(self) -> HeldOut:
        """Held-out predictions of the whole procedure, nested if it made a choice."""
        held, scheme = self.run.held, self.scheme()
        if self.procedure.chooses:
            cheaper = "a fold count such as cv=10, or a fixed ncomp"
            self.require_feasible(scheme, 1, "Nested validation", cheaper, nested=True)
        return honest(
            self.study, self.procedure, scheme.inner(), held, self.workers("Nesting")
        )

    def held(self, size: int) -> HeldOut:
        """Out-of-fold predictions of the chosen recipe at one size."""
        return self.run.held.pick([self.procedure.candidate(self.choice, size)])

    def _choose(self) -> tuple[int, int]:
        """The recipe and the number of components."""
        procedure = self.procedure
        if not procedure.chooses:
            return 0, procedure.ncomp
        held = self.run.held
        recipe, size = (
            each.item() for each in procedure.choose(held, [procedure.ncomp])
        )
        if procedure.auto and size == 1 and procedure.best(held)[1][0] == 0:
            note = (
                "No component clearly beat the baseline without components. The fit "
                "has one so that it can be inspected; do not rely on its predictions."
            )
            by_error = procedure.measure == "error"
            if by_error and self.outcome.measure(held.pick([0]), "error") < 0.25:
                note = note.replace("predictions", "predicted classes") + (
                    " With classes this unequal the probabilities can still be useful: "
                    'see log_loss, and try rule="log_loss".'
                )
            self.notes.append(note)
        return recipe, size

    @property
    def recipe(self) -> Recipe:
        return self.procedure.recipes[self.choice]

    @cached_property
    def solution(self) -> Solution:
        return Solution(self.recipe, self.study.whole(), self.procedure.ncomp)

    def _tell(self, message: str, category: Any) -> None:
        self.notes.append(message)
        warn(message, category)

    def _fit(self, asked: int) -> None:
        """Fit, and cut ``ncomp`` to what the data turn out to support."""
        solution = self.solution
        self.ncomp = solution.supported(self.ncomp)
        if self.ncomp == 0:
            raise DataError(
                "No component can be built: the predictors are constant or exactly "
                "unrelated to the outcome, or adjust() explains one of the two "
                "entirely. Check the formula and the rows in use."
            )
        if self.ncomp < asked and not self.procedure.auto:
            self._tell(
                f"ncomp={asked}, but the data support only {self.ncomp} "
                f"component{'s' * (self.ncomp > 1)}, so the fit has {self.ncomp}.",
                RankWarning,
            )
        n, p = self.study.matrix.shape
        if self.recipe.method.if_wide and (self.recipe.select or p) >= n - 1:
            self._tell(self.recipe.method.if_wide, RankWarning)
        covariates = list(self.design.blueprint.z_names)
        self.ncomp, self.converged, messages = review(solution, self.ncomp, covariates)
        for message in messages:
            self._tell(message, ConvergenceWarning)
        if not self.procedure.chooses:  # validate the size that was fitted
            self.procedure = replace(self.procedure, ncomp=self.ncomp)

    def as_held_out(self, predictions: Array) -> HeldOut:
        """Predictions (C, d, n) for the training rows themselves, ready to measure."""
        weights = self.study.weights
        rows = np.arange(len(weights))[None]
        return HeldOut(
            predictions[None, None],
            rows,
            weights[None],
            self.study.target,
            Training.whole(weights),
        )
