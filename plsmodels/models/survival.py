"""The fit of ``plscox``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import PlsError, require_choice
from ..formula import Rows
from ..outcomes.cox import CoxLikelihood, deviance_residuals
from ..outcomes.methods import COX_METHODS
from ..outcomes.risk_groups import Trend, group_curves, risk_groups
from ..outcomes.survival import Baseline, Survival, shrunken
from ..outcomes.survival_measures import OverTime, concordance, default_times
from . import second_stage
from .data import Data
from .fit import Fit
from .options import Options, count, flag
from .presenters import Numbers
from .results import RiskGroups
from .training import Plan


def group_names(k: int) -> list[str]:
    usual = {2: ["low", "high"], 3: ["low", "middle", "high"]}
    return usual.get(k) or [f"risk{g}" for g in range(1, k + 1)]


def _times(times: Any) -> Array:
    try:
        values = np.atleast_1d(np.asarray(times, dtype=float))
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.ndim != 1 or not len(values) or not (values >= 0).all():
        raise PlsError(
            f"times={times!r} is not allowed. Give one or more times of at least 0."
        )
    return values


class SurvivalFit(Fit):
    """What ``plscox`` returns."""

    call = "plscox"
    _outcome: Survival

    @classmethod
    def _outcome_kind(cls, options: Options) -> str:
        return "survival"

    @classmethod
    def _plan(cls, data: Data, options: Options) -> Plan:
        name, calibrate = options["method"], flag("calibrate", options["calibrate"])
        require_choice("method", name, COX_METHODS)
        strata = len(data.design.blueprint.strata_levels or [None])
        outcome = Survival(strata, name == "two_stage", calibrate)
        return Plan(
            outcome, COX_METHODS[name], Numbers(["lp"]), {"calibrate": calibrate}
        )

    @property
    def _link_names(self) -> Any:
        return ["log_hazard_ratio"]

    @property
    def _response_names(self) -> Any:
        return ["time" if self._outcome.on_time else "deviance_residual"]

    def _title(self) -> str:
        return f"{self._trained.recipe.method.title} Cox regression"

    def _facts(self) -> list[str]:
        trained, outcome = self._trained, self._outcome
        text = (
            f"Events: {trained.design.y[:, 1] @ trained.study.weights:g}    Ties: Efron"
        )
        if outcome.stratum_count > 1:
            text += f"    Strata: {outcome.stratum_count}"
        if self._calibrates(self.ncomp):
            text += f"    Calibration factor: {self.calibration_factor:.3g}"
        return [text + "    NOT CONVERGED" * (not self.converged)]

    @property
    def calibration_factor(self) -> float:
        """What shrinks the components' part of the risk in survival curves."""
        return self._factor(self.ncomp)

    @property
    def observed(self) -> pd.DataFrame:
        """The ``time`` and ``event`` of the training rows."""
        time, event = self._trained.design.y.T
        return pd.DataFrame({"time": time, "event": event > 0}, self._index)

    def _calibrated(self, link: Callable[[int], Array], size: int) -> Array:
        return shrunken(np.concatenate([link(size), link(0)]), self._factor(size))

    def _baseline(self, size: int) -> Baseline:
        def compute() -> Baseline:
            solution = self._trained.solution
            eta = self._calibrated(solution.link, size)[None]
            return Baseline.of(
                solution.task.likelihood, eta, self._outcome.stratum_count
            )[0]

        return self._kept(f"baseline {size}", compute)

    @staticmethod
    def _strata(rows: Rows) -> Array:
        return (
            np.zeros(len(rows.index), dtype=int) if rows.strata is None else rows.strata
        )

    def predict(
        self,
        newdata: Any = None,
        *,
        ncomp: int | None = None,
        type: str | None = None,
        times: Any = None,
    ) -> Any:
        """One prediction per row of ``newdata``, or of the fit's own table.

        ``type`` is ``"lp"`` (default), centred at the training means, where higher is
        worse; ``"risk"``, its exponential; ``"survival"``, a step function with a
        column for each of ``times`` (by default the training event times); or
        ``"median"``, infinite if the curve stays above a half. The last two are
        calibrated unless ``calibrate=False``. Past the last training event a curve
        stays level.
        """
        type = "lp" if type is None else type
        require_choice("type", type, ("lp", "risk", "survival", "median"))
        if times is not None and type != "survival":
            raise PlsError(
                f'times= cannot be used with type={type!r}. Pass type="survival".'
            )
        size, (rows, link) = self._size(ncomp, 0), self._scored(newdata)
        if type in ("lp", "risk"):
            eta = link(size)[0]
            return pd.Series(
                eta if type == "lp" else np.exp(np.minimum(eta, 700)),
                rows.index,
                name=type,
            )
        eta, baseline = self._calibrated(link, size), self._baseline(size)
        if type == "median":
            medians = np.where(
                np.isnan(eta), np.nan, baseline.median(eta, self._strata(rows))
            )
            return pd.Series(medians, rows.index, name="median")
        if times is None:
            times = np.unique(
                np.concatenate([curve.times for curve in baseline.hazards])
            )
            if len(times) * len(eta) > 2e8:
                raise PlsError(
                    f"Curves for {len(eta):,} rows at all {len(times):,} event times "
                    f"would take {8e-9 * len(times) * len(eta):,.0f} GB. Give times=."
                )
        curves = baseline.survival(eta, self._strata(rows), _times(times))
        return pd.DataFrame(
            curves.T, rows.index, pd.Index(np.atleast_1d(times), name="time")
        )

    def residuals(
        self, *, ncomp: int | None = None, type: str = "martingale"
    ) -> pd.Series:
        """``"martingale"`` or ``"deviance"`` residuals, not times the weights."""
        require_choice("type", type, ("martingale", "deviance"))
        solution, event = self._trained.solution, self._trained.design.y[:, 1]
        expected = solution.task.likelihood.expected(
            solution.link(self._size(ncomp, 0))
        )[0]
        values = (
            event - expected
            if type == "martingale"
            else deviance_residuals(event, expected)
        )
        return pd.Series(values, self._index, name=type)

    def hazard_ratios(self, *, ncomp: int | None = None) -> pd.DataFrame:
        """Per unit and per training standard deviation, for covariates and predictors.

        Report ``calibrated`` and ``calibrated_per_sd``: those of the model behind the
        survival curves, which a validated fit has. ``hazard_ratio`` and
        ``hazard_ratio_per_sd`` are those of ``coef``, and on wide data are inflated,
        the covariates' too. ``ncomp=0`` gives the covariates alone. There are no
        p-values: the components were built from the outcome.
        """
        size = self._size(ncomp, 0)
        models = {"hazard_ratio": self.coef(ncomp=size)}
        if size and self._calibrates(size):
            alone = self.coef(ncomp=0)
            added = models["hazard_ratio"] - alone
            models["calibrated"] = alone + self._factor(size) * added
        sd = self._scaling.deviations[self._outcome.absorbed :]
        columns: dict[str, pd.Series] = {}
        for name, coef in models.items():
            columns |= {name: coef, f"{name}_per_sd": coef * sd}
        return np.exp(pd.concat(columns, axis=1).clip(upper=700))  # type: ignore[return-value]

    def _calibrates(self, size: int) -> bool:
        """Whether it is meant to, and has the validation for it."""
        if self._rows is None:
            known = self._results.get(f"factor {size}") is not None
        else:
            known = self._rows.validated
        return self._outcome.calibrate and known

    def _effects(self, size: int) -> pd.DataFrame:
        ratios = self.hazard_ratios(ncomp=size).iloc[:, -2:]
        if "calibrated" in ratios:
            ratios = ratios.set_axis(["calibrated_hr", "calibrated_hr_per_sd"], axis=1)
        return pd.concat([super()._effects(size), ratios], axis=1)

    @property
    def _usual_times(self) -> Array:
        return self._kept("times", lambda: default_times(*self._trained.design.y.T))

    def _judge(
        self,
        link: Callable[[int], Array],
        y: Array,
        strata: Array,
        weights: Array,
        size: int,
        curves: bool,
    ) -> dict[str, float]:
        eta, clock = link(size), OverTime(y[0], y[1], weights, self._usual_times)
        likelihood = CoxLikelihood.of_outcome(y, strata, weights)
        brier = np.nan
        if curves:
            survival = self._baseline(size).survival(
                self._calibrated(link, size), strata, clock.times
            )
            brier = float(clock.integrated(clock.brier(survival)))
        return {
            "concordance": concordance(
                eta[None], y[:1], y[1:], strata[None], weights
            ).item(),
            "loglik": likelihood.value(eta).item(),
            "brier": brier,
            "auc": float(clock.averaged(clock.auc(eta[0]))),
        }

    def _test_rows(
        self, newdata: Any, size: int
    ) -> tuple[Callable[[int], Array], Array, Array]:
        rows, usable, _, y = self._judged(newdata, size)
        return lambda a: self._link(rows, a)[:, usable], y, self._strata(rows)[usable]

    def evaluate(self, newdata: Any, *, ncomp: int | None = None) -> pd.Series:
        """Concordance, partial log-likelihood, Brier score and AUC on a test set.

        The last two are averaged over the deciles of the training event times.
        """
        size = self._size(ncomp, 0)
        link, y, strata = self._test_rows(newdata, size)
        return pd.Series(
            self._judge(link, y, strata, np.ones(len(strata)), size, True), name="test"
        )

    def _training_measures(self) -> dict[str, float]:
        trained = self._trained
        target = trained.study.target
        curves = trained.validated or not self._outcome.calibrate
        return self._judge(
            trained.solution.link,
            target.y[0],
            target.strata[0],
            trained.study.weights,
            self.ncomp,
            curves,
        )

    def accuracy_over_time(
        self, newdata: Any = None, *, times: Any = None
    ) -> pd.DataFrame:
        """The Brier score and time-dependent AUC, held out or on a test set.

        ``brier_km`` is the score of the judged rows' own Kaplan-Meier curve. Censoring
        is estimated on those rows too. ``times`` defaults to the deciles of the event
        times.
        """
        grid = self._usual_times if times is None else _times(times)
        if newdata is None:
            held, outcome = self._trained.honest, self._outcome
            clock = outcome.over_time(held, grid)
            risk = outcome.standardised(held)[0, 0]
            survival = outcome.curves(held, grid)[0]
        else:
            link, y, strata = self._test_rows(newdata, self.ncomp)
            clock = OverTime(y[0], y[1], np.ones(len(strata)), grid)
            risk = link(self.ncomp)[0]
            survival = self._baseline(self.ncomp).survival(
                self._calibrated(link, self.ncomp), strata, grid
            )
        plain = np.broadcast_to(clock.survival[:, None], survival.shape)
        columns = {
            "brier": clock.brier(survival),
            "brier_km": clock.brier(plain),
            "auc": clock.auc(risk),
        }
        return pd.DataFrame(columns, pd.Index(grid, name="time"))

    def risk_groups(
        self, k: int = 2, *, n: int = 999, seed: int | None = None
    ) -> RiskGroups:
        """Form ``k`` groups by out-of-fold risk, with Kaplan-Meier curves.

        A row's group comes from its place among the training rows of the fold that held
        it out. The p-value compares the log-rank trend with that of ``n`` shuffled
        outcomes; with ``adjust()`` it tests what the predictors add to the covariates'
        groups.
        """
        names, trained = group_names(count("k", k, 2)), self._trained
        test = self._permute(Trend(k), "trend", n, seed)
        held = trained.honest
        order = np.argsort(held.row, kind="stable")
        group = risk_groups(held, k)[0, 0]
        time, event = held.y[0, 0]
        times, survival, at_risk, table = group_curves(
            time, event, held.weight, group, k
        )
        labels = pd.Categorical.from_codes(group[order], pd.Index(names), ordered=True)
        columns = pd.Index(names, name="group")
        index = pd.Index(times, name="time")
        sizes = pd.DataFrame(table, columns)
        if (trained.study.weights % 1 == 0).all():
            sizes = sizes.astype({"n": int, "events": int})
            at_risk = at_risk.astype(int)
        return RiskGroups(
            pd.Series(labels, self._index[held.row[order]], name="group"),
            sizes,
            pd.DataFrame(survival.T, index, columns),
            pd.DataFrame(at_risk.T, index, columns),
            test.p_value,
            test,
            trained.token,
        )

    @property
    def cox(self) -> Any:
        """The lifelines ``CoxPHFitter`` on the covariates and the unit-variance scores.

        The scores are uncorrelated with the covariates, so a covariate's effect here
        includes what it shares with the predictors; ``coef`` holds those fixed instead.
        The standard errors and p-values ignore that the scores came from the outcome.
        """
        trained = self._trained
        return self._kept(
            "cox",
            lambda: second_stage.cox(
                trained, second_stage.cox_frame(trained, self.scores())
            ),
        )

    def proportional_hazards(self) -> pd.DataFrame:
        """Score tests that the effects of the covariates and components are constant.

        This is the test of Grambsch & Therneau (1994) against the Kaplan-Meier time
        scale, as R's ``cox.zph`` computes it; the last row tests all the terms
        together. Scores fitted to the outcome fail it far too often, so the components
        enter as one out-of-fold score. With ``calibrate=False`` each training score has
        a row instead.
        """
        from scipy.special import chdtrc

        trained, names = self._trained, ["components"]
        if self._outcome.calibrate:
            trained.scheme("This test", ", or pass calibrate=False")
            statistics = self._outcome.held_out_drift(trained.held(self.ncomp))
        else:
            solution, scores = trained.solution, self.scores()
            terms = np.column_stack([trained.design.rows.z, scores]).T
            names = scores.columns.tolist()
            eta = solution.link(self.ncomp)
            statistics = solution.task.likelihood.drift(terms, eta)
        names = [*self._blueprint.z_names, *names]
        freedom = [1] * len(names) + [len(names)]
        return pd.DataFrame(
            {"chi2": statistics, "df": freedom, "p_value": chdtrc(freedom, statistics)},
            pd.Index([*names, "all"], name="term"),
        )
