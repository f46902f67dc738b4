"""Plots of what each predictor does."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ...errors import PlsError, suggest
from ...reporting.plots import style
from ...reporting.plots import terms as draw
from ..fit import Fit
from ..options import count, flag
from ..results import Uncertainty
from ..survival import SurvivalFit
from .common import Drawing, how_many, require_result, response_among

_LIMITS = ["lower", "upper"]


def _quantity(fit: Fit, name: Any) -> str:
    """What a coefficient is a change in."""
    if fit.call == "plscox":
        return "log hazard"
    if (positive := getattr(fit, "positive", None)) is not None:
        scale = "score" if fit.settings.get("classifier") == "max" else "log-odds"
        scale = "uncalibrated " * fit._outcome.calibrate + scale
        return f"{scale} of {style.short(positive)}"
    if fit._blueprint.classes is not None:
        return f"the score of {style.short(name)}"
    return "log " * (fit.settings.get("family") == "poisson") + style.short(name)


def _checked(fit: Fit, intervals: Any) -> str:
    """A line that names the intervals, if they are this fit's."""
    if intervals is None:
        return ""
    require_result(
        fit, "intervals", intervals, Uncertainty, "bootstrap() or jackknife()"
    )
    vip, theirs = fit.vip(), intervals.vip["estimate"]
    if not (vip.index.equals(theirs.index) and np.allclose(vip, theirs)):
        raise PlsError(
            "intervals= comes from another fit, or another ncomp. Pass this fit's "
            "bootstrap() or jackknife()."
        )
    return f"\n{100 * intervals.level:g}% intervals: {intervals.method.lower()}"


def _column(fit: Fit, values: Any, name: Any) -> pd.DataFrame:
    """By place, since pandas would read a class called True as a mask."""
    place = list(fit._link_names).index(name)
    return pd.DataFrame(values).iloc[:, place].to_frame("estimate")


def _effects(fit: Fit, name: Any, intervals: Any) -> tuple[pd.DataFrame, Any]:
    """Raw coefficients of covariates and predictors with any limits, and their sd."""
    size = len(fit._blueprint.z_names) + len(fit._terms)
    table = _column(fit, fit.coef(), name).iloc[-size:]
    sd = fit._scaling.deviations[-size:]
    if intervals is not None:
        own = intervals.coef
        own = (own.loc[name] if own.index.nlevels > 1 else own).iloc[-size:]
        limits = own[_LIMITS].to_numpy()
        # A jackknife may be of the scaled coefficients.
        if not np.allclose(own["estimate"], table["estimate"], atol=0):
            limits = limits / np.where(sd > 0, sd, 1)[:, None]
        table[_LIMITS] = limits
    return table, sd


def _split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    return table[["estimate"]], table[_LIMITS] if "lower" in table else None


def coefficients(
    fit: Fit,
    intervals: Any = None,
    response: Any = None,
    scaled: bool | None = None,
    top: int | None = None,
) -> Drawing:
    note, name = _checked(fit, intervals), response_among(fit._link_names, response)
    table, sd = _effects(fit, name, intervals)
    scaled, top = flag("scaled", scaled, bool(fit.settings["scale"])), how_many(top)
    table = (table.mul(sd, axis=0) if scaled else table).iloc[-len(fit._terms) :]
    quantity = (
        f"Change in {_quantity(fit, name)} per {'sd' if scaled else 'unit'}{note}"
    )
    return lambda ax: draw.profile(
        ax, *_split(table), top=top, title="Coefficients", quantity=quantity
    )


def vip(fit: Fit, intervals: Any = None, top: int | None = None) -> Drawing:
    quantity, top = "VIP" + _checked(fit, intervals), how_many(top)
    table = fit.vip().to_frame("estimate") if intervals is None else intervals.vip
    return lambda ax: draw.profile(
        ax, *_split(table), top=top, title="Importance", quantity=quantity, reference=1
    )


def selectivity(fit: Fit, response: Any = None, top: int | None = None) -> Drawing:
    name, top = response_among(fit._link_names, response), how_many(top)
    table = _column(fit, fit.selectivity_ratio(), name)
    quantity = f"Selectivity ratio for {_quantity(fit, name)}"
    return lambda ax: draw.profile(
        ax, table, top=top, title="Selectivity", quantity=quantity
    )


def forest(fit: Fit, intervals: Any = None, top: int = 15) -> Drawing:
    note, fixed = _checked(fit, intervals), len(fit._blueprint.z_names)
    table, sd = _effects(fit, fit._link_names[0], intervals)
    kind = {"binomial": "Odds", "poisson": "Rate"}.get(fit.settings.get("family", ""))
    title = f"{kind or 'Hazard'} ratios"
    if isinstance(fit, SurvivalFit) and fit._calibrates(fit.ncomp):
        # The intervals are of the coefficients themselves.
        title = f"{'Unc' if note else 'C'}alibrated hazard ratios"
        if not note:
            table["estimate"] = np.log(fit.hazard_ratios()["calibrated"].to_numpy())
    covariates = table.iloc[:fixed]
    table = table.mul(sd, axis=0).iloc[fixed:]
    shown = table.iloc[draw.largest(table[["estimate"]], count("top", top))]
    ratios: Any = np.exp(pd.concat([covariates, shown]).clip(-100, 100))
    quantity = f"{kind or 'Hazard'} ratio per sd"
    quantity += " (above the rule, per unit)" * bool(fixed) + note
    if kind == "Odds":
        title += f" for {style.short(fit._link_names[0])}"
    if len(shown) < len(table):
        title += f": largest {len(shown)} of {len(table):,}"
    return lambda ax: draw.forest(ax, *_split(ratios), fixed, title, quantity)


def splines(fit: Fit, terms: Any = None, response: Any = None) -> Drawing:
    name, table = response_among(fit._link_names, response), fit.spline_curves()
    table = table.iloc[:, [0, 1 + list(fit._link_names).index(name)]]
    effects = table.iloc[:, 1].groupby(level=0, sort=False)
    ranges, title = effects.max() - effects.min(), "Spline curves"
    if terms is None:
        terms = ranges.nlargest(5).index
        title += f": widest 5 of {len(ranges):,}" * (len(ranges) > 5)
    curves = {}
    for term in list(terms) if np.ndim(terms) == 1 and len(terms) else [terms]:
        if not (np.isscalar(term) and term in ranges.index):
            raise PlsError(
                f"terms={term!r} has no spline. Use labels of spline_importance()."
                + suggest(term, ranges.index)
            )
        curves[term] = table.loc[[term]].set_index("value").iloc[:, 0]
    quantity = f"Contribution to {_quantity(fit, name)}"
    return lambda ax: draw.splines(ax, curves, title, quantity)
