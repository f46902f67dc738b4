"""Plots of the components."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...arrays import Array, ratio
from ...errors import PlsError
from ...reporting.plots import performance, rows, style, terms
from ..classes import ClassFit
from ..fit import Fit
from ..options import count, flag, is_count
from ..survival import SurvivalFit
from .common import Drawing, how_many, response_among


def _columns(
    fit: Fit, components: Any, response: Any, usual: int, allowed: Any
) -> dict[Any, str]:
    """Columns of the scores or loadings, each with the label of its axis."""
    wanted = range(1, min(usual, fit.ncomp) + 1) if components is None else components
    if components is None and response is None and fit._outcome.blocks > 1:
        wanted = 1
    wanted = list(wanted) if np.ndim(wanted) == 1 else [wanted]
    valid = all(is_count(a) and 1 <= a <= fit.ncomp for a in wanted)
    names, classes = fit._component_names(fit.ncomp), list(fit._link_names)
    if valid and fit._outcome.blocks == 1:
        response_among([None], response)
        shares = fit.explained_variance()["x"]
        found: dict[Any, str] = {
            names[a - 1]: f"{names[a - 1]} ({shares[a]:.1%} of X)" for a in wanted
        }
    elif valid:
        # A multinomial component has scores for each class, so one can fill a plane.
        chosen = response if isinstance(response, list) else [response]
        if response is None and len(wanted) == 1:
            chosen = classes[:usual]
        pairs = [
            (names[a - 1], response_among(classes, c)) for a in wanted for c in chosen
        ]
        found = {pair: style.short(pair) for pair in pairs}
    if not valid or len(set(wanted)) < len(wanted) or len(found) not in allowed:
        raise PlsError(
            f"components={components!r} cannot be drawn. Give different whole numbers "
            f"from 1 to {fit.ncomp}; this plot shows "
            f"{' or '.join(map(str, sorted({min(allowed), max(allowed)})))} at once."
        )
    return found


def _pick(table: pd.DataFrame, columns: dict[Any, str]) -> pd.DataFrame:
    return table[list(columns)].set_axis(list(columns.values()), axis=1)


def _outcome_colors(fit: Fit, y: Array) -> pd.Series:
    """Classes, events or the first response; ``y`` is coded, and NaN if unknown."""
    name, names = fit._blueprint.y_names[0], None
    if isinstance(fit, ClassFit):
        names = fit.classes
    elif isinstance(fit, SurvivalFit):
        name, names, y = "", pd.Index(["censored", "event"]), y[:, 1:]
    if names is None:
        return pd.Series(y[:, 0], name=name)
    codes = np.nan_to_num(y[:, 0], nan=-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(names))), name=name)


def _given_colors(fit: Fit, color: Any) -> pd.Series:
    index, given = fit._index, pd.Series(color if np.ndim(color) == 1 else [])
    if isinstance(color, pd.Series) and not color.index.equals(index):
        given = given[~given.index.duplicated(keep=False)].reindex(index)
    if len(given) != len(index) or given.isna().any():
        raise PlsError(
            f"color= needs a value for each of the {len(index)} training rows. Pass a "
            "column of the table, such as data['batch'], without missing values."
        )
    given = given.rename("" if given.name is None else str(given.name))
    if given.dtype.kind in "iuf":
        return given.astype(float)
    return given.astype("category").cat.remove_unused_categories()


def scores(
    fit: Fit,
    components: Any = None,
    response: Any = None,
    newdata: Any = None,
    color: Any = None,
    ellipses: bool | None = None,
) -> Drawing:
    columns, new, new_by = _columns(fit, components, response, 2, (1, 2)), None, None
    if newdata is not None:
        new = _pick(fit.scores(newdata), columns)
        try:
            y = fit._blueprint.response(newdata)
        except PlsError:  # new rows need not have an outcome that the fit knows
            y = np.full((len(new), 2), np.nan)
        new_by = _outcome_colors(fit, y)
    if new is not None and new_by is not None and fit._rows is None and color is None:
        table, by, weights = new, new_by, np.ones(len(new))
        new, new_by, title = None, None, "Scores of new rows"
        if by.isna().any():
            by = pd.Series(["new rows"] * len(by), dtype="category", name="")
    else:
        trained, table = fit._trained, _pick(fit.scores(), columns)
        by, weights = _outcome_colors(fit, trained.design.y), trained.study.weights
        title = "Training scores" + " and new rows" * (new is not None)
        if fit.settings["method"] != "pca" and new is None:
            title += " (fitted to the outcome)"
    if color is not None:
        by = _given_colors(fit, color)
        new_by = None if new is None else by.iloc[:0].reindex(range(len(new)))
    possible = len(columns) == 2 and isinstance(by.dtype, pd.CategoricalDtype)
    usual = (
        possible
        and by.nunique() <= 7
        and (color is not None or isinstance(fit, ClassFit))
    )
    outlined = flag("ellipses", ellipses, usual)
    if outlined and not possible:
        raise PlsError(
            "ellipses=True needs two components and classes, or labels as color=. "
            "Leave it out."
        )
    return lambda ax: rows.scores(
        ax, table, by, weights, new, new_by, ellipses=outlined, title=title
    )


def _along_terms(
    fit: Fit, table: pd.DataFrame, components: Any, response: Any, top: Any, what: str
) -> Drawing:
    columns = _columns(fit, components, response, 2, range(1, table.shape[1] + 1))
    table, top = _pick(table, columns), how_many(top)
    quantity = f"{what} on {table.columns[0]}" if len(columns) == 1 else what
    return lambda ax: terms.profile(
        ax, table, top=top, title=f"{what}s", quantity=quantity
    )


def loadings(
    fit: Fit, components: Any = None, response: Any = None, top: int | None = None
) -> Drawing:
    return _along_terms(fit, fit.loadings(), components, response, top, "Loading")


def weights(
    fit: Fit, components: Any = None, response: Any = None, top: int | None = None
) -> Drawing:
    table = fit.loading_weights()
    return _along_terms(fit, table, components, response, top, "Loading weight")


def biplot(
    fit: Fit,
    components: Any = None,
    response: Any = None,
    color: Any = None,
    top: int = 8,
) -> Drawing:
    columns, top = _columns(fit, components, response, 2, (2,)), count("top", top)
    points = scores(fit, components, response, color=color, ellipses=False)
    tips, table = _pick(fit.loadings(), columns), _pick(fit.scores(), columns)
    reach = 0.9 * np.hypot(*table.to_numpy().T).max()

    def draw(ax: Axes) -> None:
        points(ax)
        part = f"largest {top} of {len(tips):,} " if top < len(tips) else ""
        style.titles(ax, f"Training scores and {part}loadings", *columns.values())
        terms.arrows(ax, tips, reach, top)

    return draw


def _centred(fit: Fit, table: Any) -> tuple[Array, Array]:
    """What multiplies a column to give its covariance with each of these; their sd."""
    weights, values = fit._trained.study.weights, np.asarray(table, float).T
    values = values - np.average(values, 1, weights)[:, None]
    dual = values * weights / (weights.sum() - 1)
    return dual, np.sqrt((dual * values).sum(1))


def _with_predictors(fit: Fit, table: pd.DataFrame) -> tuple[Array, Array]:
    """Covariances and correlations (A, p) of the scores with the predictors."""
    matrix = fit._trained.solution.problems.matrix
    if matrix.gaps is not None:
        raise PlsError('This plot needs complete columns. Refit with missing="impute".')
    dual, sd = _centred(fit, table)
    covariance = matrix.left(dual)
    return covariance, ratio(covariance, np.outer(sd, fit._scaling.sd))


def correlation(
    fit: Fit, components: Any = None, response: Any = None, top: int = 8
) -> Drawing:
    table = _pick(fit.scores(), _columns(fit, components, response, 2, (2,)))
    found = pd.DataFrame(_with_predictors(fit, table)[1].T, fit._terms, table.columns)
    outcomes, top = found.iloc[:0], count("top", top, 0)
    if fit.call == "plsr":
        y, (dual, sd) = fit._trained.design.y, _centred(fit, table)
        values = ratio(dual @ y, np.outer(sd, _centred(fit, y)[1]))
        outcomes = pd.DataFrame(values.T, fit._blueprint.y_names, table.columns)
    title = "Correlations with the training scores"
    return lambda ax: terms.correlation_circle(ax, found, outcomes, top, title)


def s_plot(
    fit: Fit, components: Any = None, response: Any = None, top: int = 8
) -> Drawing:
    columns = _columns(fit, components, response, 1, (1,))
    (covariance,), (r,) = _with_predictors(fit, _pick(fit.scores(), columns))
    # Standardised, the two are proportional and the S is a line: keep the raw units.
    if fit.settings["scale"] == "pareto":
        covariance = covariance * fit._scaling.multiplier
    name = style.short(next(iter(columns)))
    axes = {f"Covariance with {name}": covariance, f"Correlation with {name}": r}
    table = pd.DataFrame(axes, fit._terms)
    named = np.argsort(-covariance * r)[: count("top", top, 0)]
    return lambda ax: terms.cloud(ax, table, named, "S-plot of the training rows")


def variance(fit: Fit) -> Drawing:
    shares = 100 * fit.explained_variance()[["x_cumulative", "y_cumulative"]]
    table = shares.set_axis(["predictors", "outcome"], axis=1).reindex(
        range(fit.ncomp + 1), fill_value=0
    )
    return lambda ax: performance.by_components(
        ax, table, title="Explained in training", quantity="Cumulative %"
    )


def outliers(
    fit: Fit,
    newdata: Any = None,
    alpha: float = 0.05,
    limits: str = "calibrated",
    top: int = 8,
) -> Drawing:
    table, top = fit.outliers(newdata, alpha=alpha, limits=limits), count("top", top, 0)
    if table["t2"].isna().all():
        raise PlsError("No new row can be scored. Fill in the missing predictors.")
    return outlier_map(table, "training" if newdata is None else "new", alpha, top)


def outlier_map(
    table: pd.DataFrame, which: str = "training", alpha: float = 0.05, top: int = 8
) -> Drawing:
    """Of a table that ``outliers()`` gave, which takes a pass over X."""
    title = f"Outlier map of {which} rows, α = {alpha:g}"
    return lambda ax: rows.outlier_map(ax, table, top, title)
