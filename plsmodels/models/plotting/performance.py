"""Plots of performance: held out unless told otherwise."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import PlsError, require_choice
from ...outcomes import risk_groups as grouping
from ...outcomes.classes import log_odds
from ...outcomes.survival_measures import OverTime
from ...reporting.plots import performance as draw
from ...reporting.plots import rows, style
from ...reporting.plots import survival as over_time
from ...reporting.plots.crowds import few_times
from ..classes import ClassFit
from ..fit import Fit
from ..options import count, number, refuse_unused
from ..results import PermutationTest, RiskGroups
from ..survival import SurvivalFit, group_names
from ..validation import CrossValidation
from .common import Drawing, measure_name, require_result, response_among
from .judged import equal_groups, held_out, judged, quantiles, reliability

#: The most survival curves that one plot draws.
CURVES = 200


def validation(fit: Fit, measure: str | None = None, result: Any = None) -> Drawing:
    cv, outcome = fit.cv if result is None else result, fit._outcome
    require_result(fit, "result", cv, CrossValidation, "cross_validate()")
    procedure, table = cv._procedure, cv.table
    if measure is None:
        measure = procedure.measure
    require_choice("measure", measure, [m for m in outcome.measures if m in table])
    curve, nested = table[measure], None
    if (
        measure == "auc"
        and isinstance(fit, ClassFit)
        and not len(fit._blueprint.z_names)
    ):
        curve = curve.iloc[1:]  # a constant's pooled AUC only reflects the folds
    tuning = procedure.chooses and not cv.nested
    if tuning and result is None:
        nested = outcome.measure(fit._trained.honest, measure).item()
    title = f"{'Nested cross' if cv.nested else 'Cross'}-validation: {cv.scheme}"
    label = "tuning (optimistic)" if tuning else "held out"
    name = measure_name(measure)
    return lambda ax: draw.by_components(
        ax,
        curve.to_frame(label),
        table[f"{measure}_sd"].loc[curve.index] if f"{measure}_sd" in table else None,
        cv._own,
        nested,
        title=title,
        quantity=name[0].upper() + name[1:],
    )


def permutation(fit: Fit, result: Any = None) -> Drawing:
    test = fit.permutation_test() if result is None else result
    require_result(fit, "result", test, PermutationTest, "permutation_test()")
    name = measure_name(test.measure)
    return lambda ax: draw.permutation(ax, test.null, test.observed, test.p_value, name)


def _pairs(
    fit: Fit, newdata: Any, training: bool, response: Any
) -> tuple[Any, str, str]:
    names = list(fit._blueprint.y_names)
    name, found = response_among(names, response), judged(fit, newdata, training)
    y, values = found.y[names.index(name)], found.values[names.index(name)]
    table = pd.DataFrame({"observed": y, "predicted": values, "weight": found.weights})
    return table, style.short(name), found.source


def predicted(
    fit: Fit, newdata: Any = None, training: bool = False, response: Any = None
) -> Drawing:
    table, name, source = _pairs(fit, newdata, training, response)
    return lambda ax: rows.agreement(ax, table, name, f"Predictions: {source}")


def residuals(
    fit: Fit, newdata: Any = None, training: bool = False, response: Any = None
) -> Drawing:
    table, name, source = _pairs(fit, newdata, training, response)
    table["residual"] = table.observed - table.predicted
    quantity = "Observed − predicted"
    if fit.settings.get("family") == "poisson":
        table["residual"] /= np.sqrt(table.predicted)
        quantity = "Pearson residual"
    return lambda ax: rows.residuals(ax, table, name, f"Residuals: {source}", quantity)


def _classes(fit: Any, y: Array, response: Any, time: Any) -> dict[Any, int]:
    """The classes to judge against the rest, with their codes."""
    refuse_unused({"time": time}, "time", "with classes")
    names = list(fit._link_names)
    names = names if response is None else [response_among(names, response)]
    codes = {name: list(fit._presenter.inside).index(name) for name in names}
    if not (codes := {name: k for name, k in codes.items() if 0 < (y == k).mean() < 1}):
        raise PlsError(
            "This plot needs rows both in and outside the class. Pass more new rows."
        )
    return codes


def _at_time(
    fit: Any, newdata: Any, training: bool, response: Any, time: Any, curves: bool
) -> tuple[Array, Array, Array, float, str]:
    """Risk scores or survival at a time; outcomes, weights, the time and source."""
    if response is not None or training:
        raise PlsError(
            "response= and training= have no use in plscox. Leave them out; this "
            "plot shows held-out rows, or newdata=."
        )
    usual = fit._usual_times
    at = float(f"{usual[len(usual) // 2]:.2g}") if time is None and len(usual) else time
    times = np.array([number("time", at, lambda t: t > 0, "a positive time")])
    if newdata is None:
        held, source = held_out(fit, ", or pass newdata=")
        y, weights, values = held.y[0, 0], held.weight, fit._outcome.standardised(held)
        values = (fit._outcome.curves(held, times) if curves else values)[0, 0]
    else:
        link, y, strata = fit._test_rows(newdata, fit.ncomp)
        weights, source, values = np.ones(len(strata)), "new rows", link(fit.ncomp)[0]
        if curves:
            eta = fit._calibrated(link, fit.ncomp)
            values = fit._baseline(fit.ncomp).survival(eta, strata, times)[0]
    if not (y[1, y[0] <= at].any() and (y[0] > at).any()):
        raise PlsError(
            f"time={at:g} needs an event by then, and a row followed for longer. Give "
            f"a time within the follow-up, which ends at {y[0].max():g}."
        )
    return values, y, weights, at, source


def roc(
    fit: Fit,
    newdata: Any = None,
    training: bool = False,
    response: Any = None,
    time: float | None = None,
) -> Drawing:
    if isinstance(fit, SurvivalFit):
        risk, y, weights, at, source = _at_time(
            fit, newdata, training, response, time, False
        )
        clock = OverTime(y[0], y[1], weights, np.array([at]))
        parts = {f"event by time {at:g}": (risk, clock.cases[0], clock.controls[0])}
    else:
        found = judged(fit, newdata, training)
        y, weights, source = found.y[0], found.weights, found.source
        # As in the summary's AUC: before calibration, whose factor differs by fold.
        odds = log_odds(found.values)
        parts = {
            name: (odds[k], weights * (y == k), weights * (y != k))
            for name, k in _classes(fit, y, response, time).items()
        }
    columns = ["score", "case", "control"]
    tables = {
        k: pd.DataFrame(np.transpose(v), columns=columns) for k, v in parts.items()
    }
    return lambda ax: draw.roc(ax, tables, f"ROC: {source}")


def confusion(fit: Any, newdata: Any = None, training: bool = False) -> Drawing:
    found = judged(fit, newdata, training)
    code, size = fit._presenter.code, len(fit.classes)
    cells = code(found.y[0]).astype(int) * size + code(found.values.argmax(0))
    counts = np.bincount(cells, found.weights, size**2).reshape(size, size)
    table = pd.DataFrame(counts, fit.classes, fit.classes)
    return lambda ax: draw.confusion(ax, table, f"Confusion matrix: {found.source}")


def calibration(
    fit: Fit,
    newdata: Any = None,
    training: bool = False,
    response: Any = None,
    time: float | None = None,
    bins: int | None = None,
) -> Drawing:
    at: float | None = None
    if isinstance(fit, SurvivalFit):
        alive, y, weights, at, source = _at_time(
            fit, newdata, training, response, time, True
        )
        parts = {f"survival to time {at:g}": (alive, y)}
    else:
        found = judged(fit, newdata, training, calibrated=True)
        y, weights, source = found.y[0], found.weights, found.source
        codes = _classes(fit, y, response, time)
        parts = {name: (np.exp(found.values[k]), y == k) for name, k in codes.items()}
    usual = int(np.clip(np.sqrt(weights.sum() / 4), 3, 10))
    size = usual if bins is None else count("bins", bins, 2)
    tables = {}
    for name, (p, truth) in parts.items():
        # Among many classes, bins of equal size would all but one lie at zero.
        group = np.minimum(p * size // 1, size - 1)
        if len(parts) == 1:
            group = equal_groups(p, p, weights, size)
        tables[name] = reliability(p, weights, group, truth, at)
    of = style.short(next(iter(parts))) if len(parts) == 1 else "the class"
    return lambda ax: draw.calibration(ax, tables, f"Calibration: {source}", of)


def _new_risk_groups(fit: SurvivalFit, newdata: Any, k: int) -> tuple[Array, ...]:
    """Cut at the training rows' quantiles, after centring within each stratum."""
    trained = fit._trained
    own, strata = trained.solution.link(fit.ncomp)[0], trained.study.target.strata[0]
    weights = trained.study.weights
    link, y, theirs = fit._test_rows(newdata, fit.ncomp)
    means = np.bincount(strata, own * weights) / np.bincount(strata, weights)
    risk = link(fit.ncomp)[0] - means[theirs]
    group = equal_groups(risk.round(11), (own - means[strata]).round(11), weights, k)
    return y, np.ones(len(risk)), group


def risk_groups(
    fit: SurvivalFit, result: Any = None, k: int | None = None, newdata: Any = None
) -> Drawing:
    if result is not None:
        require_result(fit, "result", result, RiskGroups, "risk_groups()")
        for name, value in {"k": k, "newdata": newdata}.items():
            if value is not None:
                raise PlsError(f"{name}= cannot be used with result=. Give one.")
        curves, at_risk = result.curves, result.at_risk
        beyond = " beyond the covariates" * result.test._adjusted
        source = f"held out\npermutation p = {result.p_value:.3g}{beyond}"
    else:
        k = count("k", 2 if k is None else k, 2)
        if newdata is None:
            held, source = held_out(fit, ", or pass newdata=")
            y, weights = held.y[0, 0], held.weight
            group = grouping.risk_groups(held, k)[0, 0]
        else:
            (y, weights, group), source = _new_risk_groups(fit, newdata, k), "new rows"
        times, *parts, _ = grouping.group_curves(y[0], y[1], weights, group, k)
        names = group_names(k)
        curves, at_risk = (pd.DataFrame(each.T, times, names) for each in parts[:2])
    return lambda ax: over_time.kaplan_meier(
        ax, curves, at_risk, f"Risk groups: {source}"
    )


def survival(fit: SurvivalFit, newdata: Any = None) -> Drawing:
    if newdata is None:
        link, study = fit._trained.solution.link, fit._trained.study
        chosen = quantiles(link(fit.ncomp)[0], study.weights, [0.1, 0.5, 0.9])
        eta, strata = fit._calibrated(link, fit.ncomp), study.target.strata[0]
        names: Any = [f"{share}th percentile of risk" for share in (10, 50, 90)]
        source = "three training rows"
    else:
        new, new_link = fit._scored(newdata)
        eta, strata = fit._calibrated(new_link, fit.ncomp), fit._strata(new)
        chosen, source = np.flatnonzero(new.complete), "new rows"
        if not len(chosen):
            raise PlsError("No new row can be scored. Fill in the missing predictors.")
        if len(chosen) > CURVES:
            source = f"{CURVES} of {len(chosen):,} new rows,\nevenly spread by risk"
            ranks = np.linspace(0, len(chosen) - 1, CURVES).astype(int)
            chosen = chosen[np.argsort(eta[chosen])[ranks]]
        names = new.index[chosen]
    baseline = fit._baseline(fit.ncomp)
    times = np.unique(np.concatenate([[0], *(each.times for each in baseline.hazards)]))
    times = times[few_times(times)]
    alive = baseline.survival(eta[chosen], strata[chosen], times)
    table = pd.DataFrame(alive, times, names)
    return lambda ax: over_time.curves(ax, table, f"Predicted survival of {source}")
