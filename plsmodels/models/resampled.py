"""The questions a fit answers by being fitted again, many times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import PlsError, require_choice
from ..outcomes.base import HeldOut, Outcome, as_loss
from ..resampling import permutation
from ..resampling.nesting import nest
from ..resampling.rerandomization import rerandomize
from ..resampling.splits import Scheme, Splits
from . import folds
from .extractors import Extractors
from .options import count, flag, fraction
from .results import AddedValue, PermutationTest, Rerandomization
from .validation import CrossValidation, Repeat


@dataclass(frozen=True)
class _Measure:
    """A permutation statistic: a measure of the chosen model, or its gain."""

    outcome: Outcome
    name: str
    gain: bool

    def __call__(self, held: HeldOut) -> Array:
        if not self.gain:
            return self.outcome.measure(held.pick([1]), self.name)[:, 0]
        return np.diff(self.outcome.measure(held, self.name))[:, 0]


class Resampled(Extractors):
    """``seed`` defaults to the fit's, and ``groups`` never straddle a split."""

    def _reseeded(self, scheme: Scheme, seed: int | None, groups: Any = None) -> Scheme:
        if groups is not None:
            scheme = replace(
                scheme, groups=self._trained.design.per_row(groups, "groups")
            )
        return scheme if seed is None else replace(scheme, seed=count("seed", seed, 0))

    def _scheme_for(
        self, cv: Any, groups: Any, seed: int | None, repeats: int
    ) -> Scheme:
        """``cv=None`` means the fit's own."""
        trained = self._trained
        if cv is None:
            scheme = self._reseeded(trained.scheme(), seed)
        else:
            labels = (
                trained.design.per_row(cv, "cv") if folds.gives_labels(cv) else None
            )
            plain = self._reseeded(trained.plain, seed, groups)
            scheme = folds.scheme_for(cv, labels, plain, self._outcome)
        if count("repeats", repeats) > 1 and not scheme.drawn:
            raise PlsError(
                f"repeats={repeats} would repeat the same folds. Give cv a fold count."
            )
        folds.require_classes_to_spare(trained.design, scheme)
        return scheme

    def _validation(
        self, scheme: Scheme, helds: list[HeldOut], nested: bool
    ) -> CrossValidation:
        trained = self._trained
        procedure, sizes = trained.procedure, trained.procedure.sizes
        repeats = []
        for r, held in enumerate(helds):
            if nested:
                workers = trained.workers("Nesting")
                found = nest(
                    trained.study, procedure, scheme.inner(r), held, sizes, workers
                )
                repeats.append(Repeat(held, *found))
            else:
                own = slice(
                    trained.choice * len(sizes), (trained.choice + 1) * len(sizes)
                )
                repeats.append(Repeat(held, held.pick(own)))
        text = folds.describe(scheme, len(helds[0].rows), len(helds))
        return CrossValidation(
            repeats,
            procedure,
            self.ncomp,
            self._presenter,
            self._index,
            text,
            trained.token,
        )

    @property
    def cv(self) -> CrossValidation:
        """The validation named by the fit's ``cv`` argument: run once, then kept."""
        trained = self._trained
        return self._kept(
            "cv", lambda: self._validation(trained.scheme(), [trained.run.held], False)
        )

    def cross_validate(
        self,
        cv: Any = 10,
        *,
        repeats: int = 1,
        groups: Any = None,
        nested: bool = False,
        seed: int | None = None,
    ) -> CrossValidation:
        """Validate under another scheme.

        Parameters
        ----------
        cv
            A fold count, ``"loo"``, a fold label per row, or a scikit-learn splitter.
        repeats
            How often to draw the folds afresh; the table then gives the spread.
        groups
            A column or a label per row, in place of the fit's own groups.
        nested
            Make every automatic choice, and the calibration, again inside each fold.
        """
        trained = self._trained
        if cv is None:
            raise PlsError('cv=None is no validation. Give a fold count or "loo".')
        scheme = self._scheme_for(cv, groups, seed, repeats)
        cheaper = "fewer folds or repeats"
        trained.require_feasible(
            scheme, repeats, "This validation", cheaper, nested=flag("nested", nested)
        )
        helds = [
            trained.hold_out(scheme.split(trained.study.weights, r)).held
            for r in range(repeats)
        ]
        return self._validation(scheme, helds, nested)

    def _permute(
        self,
        statistic: permutation.Statistic,
        name: str,
        n: int,
        seed: int | None,
        *,
        baseline: bool = False,
    ) -> PermutationTest:
        trained = self._trained
        scheme = self._reseeded(trained.scheme("A permutation test"), seed)
        trained.require_feasible(
            scheme, count("n", n), "This permutation test", "a smaller n or fewer folds"
        )
        procedure = replace(trained.procedure, every_size=baseline).measuring(name)
        workers = trained.workers("Permuting")
        values = permutation.permute(
            trained.study, procedure, scheme, statistic, n, workers
        )
        null = pd.Series(values[1:], pd.RangeIndex(1, n + 1, name="shuffle"), name=name)
        return PermutationTest(
            permutation.p_value(as_loss(name, values)),
            float(values[0]),
            null,
            name,
            trained.token,
            procedure.chooses,
            bool(len(self._blueprint.z_names)),
        )

    def _evidence(self, measure: str | None) -> str:
        measure = self._outcome.evidence if measure is None else measure
        require_choice("measure", measure, self._outcome.measures)
        return measure

    def permutation_test(
        self, n: int = 999, *, measure: str | None = None, seed: int | None = None
    ) -> PermutationTest:
        """Test whether the predictors carry a signal, by ``n`` shuffles of the outcome.

        Each shuffle repeats the fit's whole validation, with its selection and
        automatic choices. With ``adjust()``, the test is of what the predictors carry
        beyond the covariates. ``measure`` defaults to ``q2``, ``auc`` for classes,
        ``deviance`` for counts, or ``concordance``.
        """
        name = self._evidence(measure)
        return self._permute(_Measure(self._outcome, name, False), name, n, seed)

    def added_value(
        self, n: int = 999, *, measure: str | None = None, seed: int | None = None
    ) -> AddedValue:
        """Held-out performance of ``adjust()``'s terms, alone and with components."""
        if not len(self._blueprint.z_names):
            raise PlsError(
                "added_value() compares with the adjust() covariates, and the formula "
                "has none. Add adjust(...), or use permutation_test()."
            )
        trained, outcome = self._trained, self._outcome
        usual = outcome.evidence if outcome.evidence in outcome.comparable else None
        name = self._evidence(measure or usual or outcome.comparable[0])
        test = self._permute(
            _Measure(outcome, name, True), name, n, seed, baseline=True
        )
        rows = [outcome.row(trained.held(0)), outcome.row(trained.honest)]
        table = pd.DataFrame(
            rows, ["covariates", "with predictors"], outcome.comparable
        )
        table.loc["difference"] = table.iloc[1] - table.iloc[0]
        return AddedValue(table, test.p_value, test)

    def rerandomize(
        self,
        n: int = 100,
        train_size: float = 0.5,
        *,
        stratify: bool = True,
        seed: int | None = None,
    ) -> Rerandomization:
        """Repeat the whole analysis on ``n`` random splits into training and test rows.

        The ``cv_`` columns validate the training part under the fit's own scheme,
        nested if it chooses anything; the ``test_`` columns score the rest.
        ``stratify`` keeps the shares of the classes or events.
        """
        trained = self._trained
        scheme = self._scheme_for(None, None, seed, 1) if trained.validated else None
        plain = self._reseeded(trained.plain, seed)
        (table,), halves = rerandomize_all(
            [self], plain, scheme, n, train_size, stratify
        )
        training = pd.DataFrame(halves.training.weights.T > 0, self._index, table.index)
        return Rerandomization(table, training, train_size)


def rerandomize_all(
    fits: Sequence[Resampled],
    plain: Scheme,
    scheme: Scheme | None,
    n: int,
    train_size: float,
    stratify: bool,
) -> tuple[list[pd.DataFrame], Splits]:
    """For fits of one study. ``plain`` draws the splits; ``scheme`` validates."""
    first = fits[0]._trained
    n, share = count("n", n), fraction("train_size", train_size)
    for trained in (fit._trained for fit in fits):
        if scheme is not None:
            cheaper = "a smaller n or fewer folds"
            trained.require_feasible(
                scheme, n, "Re-randomisation", cheaper, nested=trained.procedure.chooses
            )
        elif trained.procedure.chooses or trained.outcome.calibrate:
            raise PlsError(
                "Choosing and calibrating need cross-validation inside each split, but "
                "cv=None. Give cv a fold count, or fix ncomp and pass calibrate=False."
            )
    halves = plain.halves(first.study.weights, n, share, flag("stratify", stratify))
    procedures = [fit._trained.procedure for fit in fits]
    tables = rerandomize(
        first.study, procedures, scheme, halves, first.workers("Splitting")
    )
    sizes = {"n_train": halves.training.total, "n_test": halves.weights.sum(1)}
    if (first.study.weights == 1).all():
        sizes = {name: values.astype(int) for name, values in sizes.items()}
    index = pd.RangeIndex(1, n + 1, name="split")
    return [
        pd.concat([pd.DataFrame(sizes, index), pd.DataFrame(rows, index)], axis=1)
        for rows in tables
    ], halves
