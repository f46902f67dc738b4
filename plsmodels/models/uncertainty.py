"""Intervals for coefficients and VIP."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import ConvergenceWarning, warn
from ..resampling import estimates
from ..resampling.budget import require_feasible
from ..resampling.estimates import Estimates
from ..resampling.procedure import Procedure
from .folds import require_classes_to_spare
from .options import count, flag, fraction
from .resampled import Resampled
from .results import Uncertainty

#: Column names to values, for the coefficients (d × terms,) or the VIP (p,).
Columns = dict[str, Array]


class Intervals(Resampled):
    def _settled(
        self, ncomp: int | None, fits: int, job: str, cheaper: str
    ) -> Procedure:
        """The fit's own choices, fixed, if so many refits can be had."""
        trained = self._trained
        procedure = replace(
            trained.procedure,
            recipes=(trained.recipe,),
            ncomp=self._size(ncomp),
            auto=False,
        )
        kept = fits * len(self._terms) * (2 + self._outcome.width)
        require_feasible(trained.study, procedure, fits, kept, job, cheaper)
        return procedure

    def _has_coefficients(self) -> bool:
        return self._predictor(self.ncomp).quadratic is None

    def _point_estimates(self, size: int, scaled: bool) -> list[Array]:
        """The VIP and, if there are any, the coefficients of each response in turn."""
        found = [self.vip(ncomp=size).to_numpy()]
        if self._has_coefficients():
            found.append(np.ravel(self.coef(ncomp=size, scaled=scaled), "F"))
        return found

    def _draws(self, found: Estimates) -> list[Array]:
        """In the order of ``_point_estimates``, with the refits along the last axis."""
        coef = found.coef[:, self._outcome.absorbed :]
        if len(self._link_names) > 1:
            coef = self._shown(coef.reshape(len(coef), -1))
        coef = coef.reshape(-1, found.coef.shape[-1])
        return [found.vip, coef][: 1 + self._has_coefficients()]

    def _stretches(self, draws: list[Array], refits: Estimates) -> list[float]:
        """Predictors count per standard deviation, and the fixed terms not at all."""
        fixed = np.zeros(len(self._coefficient_terms) - len(self._terms))
        per_sd = np.tile(np.append(fixed, self._scaling.sd), len(self._link_names))
        units = np.ones(1), per_sd
        return list(map(estimates.shortfall, draws, self._draws(refits), units))

    def _uncertainty(
        self, tables: list[Columns], found: Estimates, level: float, method: str
    ) -> Uncertainty:
        vip = pd.DataFrame(tables[0], self._terms)[
            ["estimate", "std_error", "lower", "upper"]
        ]
        vip = vip.assign(lower=vip["lower"].clip(lower=0))
        coef, index, names = None, self._coefficient_terms, self._link_names
        if len(names) > 1:
            index = pd.MultiIndex.from_product(
                [names, index], names=["response", "term"]
            )
        if self._has_coefficients():
            coef = pd.DataFrame(tables[1], index)
        selection = pd.Series(found.used.round(12), self._terms, name="selection")
        notes = []
        if found.failed:
            notes.append(
                f"{found.failed} of the {found.vip.shape[1]} refits did not converge, "
                "which widens the coefficients' intervals. Use fewer components, or "
                "read the VIP."
            )
            warn(notes[0], ConvergenceWarning)
        return Uncertainty(
            coef, vip, selection, level, method, notes, self._trained.token
        )

    def bootstrap(
        self,
        n: int = 1000,
        *,
        level: float = 0.95,
        ncomp: int | None = None,
        groups: Any = None,
        seed: int | None = None,
    ) -> Uncertainty:
        """Intervals, in original units, from ``n`` resamples of the rows.

        Whole groups are resampled where there are any, and classes and events keep
        their shares. Selection is repeated each time; ``ncomp`` and tuned values stay
        as chosen. The intervals show how much the estimates vary between samples. PLS
        shrinks, so they are not intervals for the coefficients of a full regression.

        On wide data a repeated row adds next to nothing, so percentile intervals are
        too short and lie too near zero. Each is therefore widened to cover a t interval
        about the estimate, whose standard errors are raised, by one factor for all the
        predictors, to the level of a jackknife's (unless the fit selects predictors, or
        has 20 rows or more for each).
        """
        trained, n, level = self._trained, count("n", n, 10), fraction("level", level)
        procedure = self._settled(
            ncomp, n, "This bootstrap", "a smaller n, or jackknife()"
        )
        scheme = self._reseeded(trained.plain, seed, groups)
        require_classes_to_spare(trained.design, scheme)
        workers, study = trained.workers("Bootstrapping"), trained.study
        points = self._point_estimates(procedure.ncomp, False)
        folds = replace(scheme, count=estimates.YARDSTICK_FOLDS).split(study.weights)
        # A jackknife overstates the spread of a selection, which resamples vary enough,
        # and on tall data it would only add its own noise.
        units = scheme.n if scheme.groups is None else len(np.unique(scheme.groups))
        refits = None
        if not trained.recipe.selects and units < 20 * len(self._terms):
            refits = estimates.refit(study, procedure, folds.training, False, workers)
        found = estimates.bootstrap(study, procedure, scheme, n, workers)
        draws = self._draws(found)
        stretches = [1.0, 1.0] if refits is None else self._stretches(draws, refits)
        tables = [
            estimates.widened_percentiles(*each, len(folds) - 1, level)
            for each in zip(points, draws, stretches)
        ]
        return self._uncertainty(tables, found, level, f"Bootstrap of {n} resamples")

    def jackknife(
        self, *, level: float = 0.95, ncomp: int | None = None, scaled: bool = False
    ) -> Uncertainty:
        """Intervals from the fits of the validation folds (Martens & Martens 2000).

        ``scaled=True`` compares each fold's coefficients per its own standard
        deviation, as R's ``jack.test`` does for a scaled fit. The ``t`` and ``p_value``
        columns are indicative only.
        """
        trained = self._trained
        level = fraction("level", level)
        scaled = flag("scaled", scaled)
        trained.scheme("The jackknife")
        training = trained.splits.training
        procedure = self._settled(ncomp, len(training), "This jackknife", "fewer folds")
        found = estimates.refit(
            trained.study, procedure, training, scaled, trained.workers("Refitting")
        )
        parts = self._point_estimates(procedure.ncomp, scaled), self._draws(found)
        tables = [estimates.t_intervals(*each, level) for each in zip(*parts)]
        return self._uncertainty(
            tables, found, level, f"Jackknife of {len(training)} folds"
        )
