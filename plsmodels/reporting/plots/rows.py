"""Plots with a point for each row."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import style
from .style import BLUE, GREY, INK, RED

#: The share of a normal class that its ellipse holds.
COVERAGE = 0.95


def _ellipse(ax: Axes, points: Any, weights: Any, color: str) -> None:
    total = weights.sum()
    centre = weights @ points / total
    centred = points - centre
    variances, axes = np.linalg.eigh(centred.T * weights @ centred / (total - 1))
    radii = np.sqrt(-2 * np.log(1 - COVERAGE) * variances.clip(0))
    turn = np.linspace(0, 2 * np.pi, 121)
    outline = np.column_stack([np.cos(turn), np.sin(turn)]) * radii @ axes.T + centre
    ax.fill(*outline.T, facecolor=(color, 0.07), edgecolor=color, linewidth=0.8)


def _with_height(scores: pd.DataFrame, by: pd.Series, start: int) -> Any:
    """A lone score is drawn in a strip for each class, or against the number ``by``."""
    if scores.shape[1] == 2:
        return scores.to_numpy()
    if not isinstance(by.dtype, pd.CategoricalDtype):
        return np.column_stack([scores, by])
    jitter = np.random.default_rng(start).uniform(-0.22, 0.22, len(by))
    codes = np.where(by.isna(), len(by.cat.categories), by.cat.codes)
    return np.column_stack([scores, codes + jitter])


def scores(
    ax: Axes,
    table: pd.DataFrame,
    by: pd.Series,
    weights: Any,
    new: pd.DataFrame | None = None,
    new_by: pd.Series | None = None,
    *,
    ellipses: bool,
    title: str,
) -> None:
    """One or two columns of scores, coloured ``by`` a categorical or a number."""
    points, sizes = _with_height(table, by, 0), style.areas(weights)
    lone, entries = table.shape[1] == 1, {}
    dots: dict[str, Any] = {"alpha": 0.85 if new is None else 0.45}
    fresh: dict[str, Any] = {"s": 40, "edgecolors": INK, "linewidths": 1, "zorder": 3}
    unknown: Any = np.zeros((0, 2))
    if new is not None and new_by is not None:
        others, known = _with_height(new, new_by, 1), new_by.notna().to_numpy()
        unknown = others[~known]
    if isinstance(by.dtype, pd.CategoricalDtype):
        for k, name in enumerate(by.cat.categories):
            own, look = by.cat.codes.to_numpy() == k, style.marker_look(k)
            if own.any():
                drawn = style.scatter(ax, points[own], s=sizes[own], **look, **dots)
                entries[name] = drawn
            if ellipses and own.sum() > 2:
                _ellipse(ax, points[own], weights[own], look["color"])
            if new_by is not None:
                style.scatter(ax, others[new_by.cat.codes == k], **look, **fresh)
        if lone:
            names = [*by.cat.categories, *["new rows"] * bool(len(unknown))]
            style.name_ticks(ax.yaxis, names)
            ax.set_ylim(len(names) - 0.5, -0.5)
            entries = {}
    elif lone:
        style.scatter(ax, points, s=sizes, color=BLUE, **dots)
        if new_by is not None:
            style.scatter(ax, others[known], color=RED, **fresh)
            foot = ax.get_xaxis_transform()
            ax.plot(unknown[:, 0], [0.02] * len(unknown), "|", c=INK, transform=foot)
    else:
        scale = {"cmap": "viridis", "vmin": by.min(), "vmax": by.max()}
        drawn = style.scatter(ax, points, s=sizes, c=by.to_numpy(), **scale, **dots)
        bar = ax.figure.colorbar(drawn, ax=ax, aspect=30, pad=0.02)
        bar.set_label(style.short(by.name), fontsize=9, **style.LITERAL)
        bar.ax.tick_params(labelsize=8)
        if new_by is not None:
            style.scatter(
                ax, others[known], color=drawn.to_rgba(new_by[known]), **fresh
            )
    if new is not None:
        entries["new rows (outlined)"] = style.scatter(
            ax, unknown, color="none", **fresh
        )
    if entries:
        style.legend(ax, entries)
    style.guide(ax, 0, None if lone else 0)
    height = style.short(by.name) if lone else str(table.columns[1])
    style.titles(ax, title, str(table.columns[0]), height)


def _dots(ax: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    sizes = style.areas(table["weight"])
    style.scatter(ax, table[[x, y]], s=sizes, color=BLUE, alpha=0.75)


def agreement(ax: Axes, table: pd.DataFrame, name: str, title: str) -> None:
    """The columns ``observed``, ``predicted`` and ``weight``, on equal scales."""
    _dots(ax, table, "observed", "predicted")
    ends = [*ax.get_xlim(), *ax.get_ylim()]
    limits = min(ends), max(ends)
    ax.plot(limits, limits, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    squares = (table.predicted - table.observed) ** 2
    error = np.sqrt(np.average(squares, weights=table.weight))
    text = f"RMSE {error:.3g}"
    ax.text(0.04, 0.96, text, transform=ax.transAxes, va="top", **style.SMALL)
    style.titles(ax, title, f"Observed {name}", f"Predicted {name}")


def outlier_map(ax: Axes, table: pd.DataFrame, top: int, title: str) -> None:
    """T² against Q, naming the ``top`` flagged rows that lie furthest out."""
    table = table.dropna()
    flagged, points = table["outlier"].to_numpy(bool), table[["t2", "q"]]
    limits = table[["t2_limit", "q_limit"]].to_numpy()[0]
    size = style.area(len(table))
    style.scatter(ax, points[~flagged], s=size, color=BLUE, alpha=0.75)
    marks = style.scatter(ax, points[flagged], s=1.4 * size, color=RED, marker="^")
    for draw, limit in zip((ax.axvline, ax.axhline), limits):
        line = draw(limit, color=GREY, linestyle="--", linewidth=1)
    right, ceiling = 1.15 * np.maximum(points.max().to_numpy(), limits)
    ax.set(xlim=(0, right), ylim=(0, ceiling or 1))
    style.titles(ax, title, "Hotelling's T²", "Residual Q")
    style.legend(
        ax, {f"flagged ({flagged.sum():,} of {len(table):,})": marks, "limit": line}
    )
    excess = (points[flagged] / limits).max(axis=1).to_numpy()
    style.name_points(ax, points[flagged].iloc[np.argsort(-excess)[:top]])


def residuals(
    ax: Axes, table: pd.DataFrame, name: str, title: str, quantity: str
) -> None:
    """The column ``residual`` against ``predicted``."""
    _dots(ax, table, "predicted", "residual")
    style.guide(ax, y=0)
    style.titles(ax, title, f"Predicted {name}", quantity)
