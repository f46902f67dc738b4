"""Plots with a mark for each predictor, however many there are."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from . import style
from .crowds import CROWD
from .style import BLUE, GREY, INK, RED

#: How many predictors a list names unless told otherwise.
LISTED = 20
#: 900, "900.5 nm" or log(900).
_POSITION = re.compile(
    r"(?:\w+\()*[`'\"]?(-?\d+(?:\.\d*)?)\s*(?:nm|cm-1|ppm)?[`'\"]?\)*$"
)


def positions(labels: pd.Index) -> Any:
    """The labels as numbers if they step along an axis, as gene numbers do not."""
    found = takewhile(bool, map(_POSITION.match, map(str, labels.tolist())))
    values = np.array([float(match[1]) for match in found if match])
    if len(values) < max(len(labels), 10):
        return None
    steps = np.diff(np.sort(values))
    if not (steps > 0).all():
        return None
    return values if (abs(np.diff(np.log(steps))) < 0.5).mean() > 0.7 else None


def largest(table: pd.DataFrame, top: int) -> Any:
    """The places of the rows furthest from zero; not of unselected ones, at zero."""
    sizes = (table.to_numpy() ** 2).sum(1)
    return np.argsort(-sizes, kind="stable")[: min(top, np.count_nonzero(sizes) or 1)]


def _spectrum(ax: Axes, x: Any, table: pd.DataFrame, limits: Any) -> list[Any]:
    order = np.argsort(x)
    steps = np.diff(x[order])
    # No line crosses a region that was left out.
    beside = np.minimum(np.append(steps[1:], np.inf), np.append(np.inf, steps[:-1]))
    breaks = np.flatnonzero(steps > 3 * beside) + 1

    def along(values: Any) -> Any:
        return np.insert(np.asarray(values, float)[order], breaks, np.nan, axis=0)

    handles = [
        ax.plot(along(x), values, **style.line_look(k, 1.1))[0]
        for k, values in enumerate(along(table).T)
    ]
    if limits is not None:
        band = ax.fill_between(along(x), *along(limits).T, color=BLUE, alpha=0.25, lw=0)
        band.set_rasterized(len(x) > 5000)
    ax.margins(x=0.01)
    if len(x) > CROWD:  # long numbers, and perhaps a legend beside the axes
        ax.locator_params(axis="x", nbins=5)
    if x[0] > x[-1]:
        ax.xaxis.set_inverted(True)
    return handles


def dots(ax: Axes, table: pd.DataFrame, limits: pd.DataFrame | None) -> list[Any]:
    """A line for each row of the table, from the top, with any interval."""
    rows, count = np.arange(len(table)), table.shape[1]
    shifts = (np.arange(count) - (count - 1) / 2) * 0.5 / count
    handles = [
        ax.plot(values, rows + shifts[k], ls="", ms=4.5, **style.marker_look(k))[0]
        for k, values in enumerate(table.to_numpy().T)
    ]
    if limits is not None:
        ax.hlines(rows, *limits.to_numpy().T, color=BLUE, linewidth=1.2)
    style.name_ticks(ax.yaxis, table.index)
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.grid(axis="y", color="#EEEEEE")
    ax.set_axisbelow(True)
    return handles


def profile(
    ax: Axes,
    table: pd.DataFrame,
    limits: pd.DataFrame | None = None,
    *,
    top: int | None,
    title: str,
    quantity: str,
    reference: float = 0,
) -> None:
    """Lines along a wavelength axis; or else, or given ``top``, the largest by name."""
    x = positions(table.index) if top is None else None
    if x is not None:
        handles = _spectrum(ax, x, table, limits)
        style.guide(ax, y=reference)
        style.titles(ax, title, "Wavelength or channel", quantity)
    else:
        shown = largest(table, top or LISTED)
        handles = dots(
            ax, table.iloc[shown], None if limits is None else limits.iloc[shown]
        )
        style.guide(ax, x=reference)
        ax.locator_params(axis="x", nbins=5)
        if len(shown) < len(table):
            title += f": largest {len(shown)} of {len(table):,}"
        style.titles(ax, title, quantity, "")
    if len(handles) > 1:
        entries = dict(zip(table.columns, handles))
        style.legend(ax, entries, "beside" if x is None else "best")


def forest(
    ax: Axes,
    ratios: pd.DataFrame,
    limits: pd.DataFrame | None,
    above: int,
    title: str,
    quantity: str,
) -> None:
    """Ratios on a log axis, with a rule under the first ``above``, and their values."""
    ax.set_xscale("log")
    dots(ax, ratios, limits)
    style.guide(ax, 1, above - 0.5 if above else None)
    low, high = ax.get_xlim()
    ticks: Any = ticker.MaxNLocator(5, steps=[1, 2, 5, 10])
    if high > 4 * low:
        ticks = ticker.LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,))
    ax.xaxis.set(
        major_locator=ticks, major_formatter="{x:g}", minor_locator=ticker.NullLocator()
    )
    # Effects spread over thousands of predictors differ from 1 only in late decimals.
    effect = np.median(np.abs(ratios.to_numpy() - 1))
    digits = int(np.clip(1 - np.floor(np.log10(effect or 1)), 2, 5))
    for row, value in enumerate(ratios.to_numpy(float)[:, 0]):
        form = f".{digits}f" if value < 1e4 else ".2e"
        text = f"{value:{form}}"
        if limits is not None:
            lower, upper = limits.to_numpy(float)[row]
            text += f" ({lower:{form}} to {upper:{form}})"
        margin = ax.get_yaxis_transform()
        ax.text(1.02, row, text, transform=margin, va="center", **style.SMALL)
    style.titles(ax, title, quantity, "")


def cloud(ax: Axes, table: pd.DataFrame, named: Any, title: str) -> None:
    """A point for each predictor; those at the places ``named`` are labelled."""
    points, crowd = table.to_numpy(), len(table) > 1000
    size, alpha = style.area(len(table)), 0.3 if crowd else 0.7
    # Not thinned: faint points show their density only if all are drawn.
    x, y = points.T
    ax.scatter(x, y, size, BLUE, alpha=alpha, linewidths=0, rasterized=crowd)
    style.scatter(ax, points[named], s=max(size, 12), color=INK)
    ax.margins(0.18, 0.08)
    style.guide(ax, 0, 0)
    style.titles(ax, title, *map(str, table.columns))
    style.name_points(ax, table.iloc[named])


def correlation_circle(
    ax: Axes, table: pd.DataFrame, responses: pd.DataFrame, top: int, title: str
) -> None:
    """The circles mark all, and half, of a variable's variance."""
    for radius, dash in ((1, "-"), (0.5**0.5, ":")):
        ax.add_patch(Circle((0, 0), radius, fill=False, color=GREY, ls=dash, lw=0.8))
    ax.set(xlim=(-1.3, 1.3), ylim=(-1.15, 1.15), aspect="equal")
    named = largest(table, top)
    cloud(ax, table, named[:0], title)
    style.scatter(ax, table.to_numpy()[named], s=14, color=INK)
    if len(responses):
        marks = style.scatter(ax, responses.to_numpy(), s=36, color=RED, marker="^")
        style.legend(ax, {"response": marks}, "lower left")
    style.name_points(ax, pd.concat([responses, table.iloc[named]]))


def arrows(ax: Axes, loadings: pd.DataFrame, reach: float, top: int) -> None:
    """The longest loadings over a score plot, stretched alike to ``reach``."""
    tips = loadings.iloc[largest(loadings, top)]
    tips = tips * reach / np.hypot(*tips.to_numpy()[0])
    shape = {"arrowstyle": "->", "color": INK, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
    for tip in tips.to_numpy():
        ax.annotate("", tuple(tip), (0, 0), arrowprops=shape)
    ax.update_datalim(1.25 * tips.to_numpy())
    ax.autoscale_view()
    style.name_points(ax, tips)


def splines(ax: Axes, curves: dict[Any, pd.Series], title: str, quantity: str) -> None:
    """Each predictor's effect by its value; several share an axis of their ranges."""
    entries, along = {}, "Position in the predictor's training range (%)"
    for k, (name, curve) in enumerate(curves.items()):
        x = curve.index.to_numpy(float)
        if len(curves) == 1:
            along = style.short(name)
        else:
            x = 100 * (x - x[0]) / (np.ptp(x) or 1)
        (entries[name],) = ax.plot(x, curve, **style.line_look(k))
    style.guide(ax, y=0)
    style.titles(ax, title, along, quantity)
    if len(curves) > 1:
        style.legend(ax, entries)
