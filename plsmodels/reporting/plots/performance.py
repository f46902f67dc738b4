"""Plots of how well predictions did."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from . import style
from .style import BLUE, GREY, INK, RED


def by_components(
    ax: Axes,
    table: pd.DataFrame,
    spread: pd.Series | None = None,
    chosen: int | None = None,
    nested: float | None = None,
    *,
    title: str,
    quantity: str,
) -> None:
    """A curve for each column. The first has the ``spread`` and the ``chosen`` size."""
    entries: dict[str, Any] = {}
    for k, (name, values) in enumerate(table.items()):
        look = style.line_look(k) | style.marker_look(k)
        (entries[str(name)],) = ax.plot(values.index, values, ms=4, **look)
    first = table.iloc[:, 0]
    if spread is not None:
        bars = ax.vlines(first.index, first - spread, first + spread, color=BLUE, lw=1)
        entries["± sd over repeats"] = bars
    if chosen is not None:
        ring = ax.scatter(chosen, first[chosen], 110, "none", edgecolors=INK, zorder=3)
        entries["the fit"] = ring
    if nested is not None:
        entries["the fit, nested"] = ax.axhline(nested, color=RED, ls="--", lw=1)
    ax.xaxis.set_major_locator(MaxNLocator(11, integer=True, min_n_ticks=1))
    style.titles(ax, title, "Components", quantity)
    style.legend(ax, entries)


def permutation(
    ax: Axes, null: pd.Series, observed: float, p_value: float, quantity: str
) -> None:
    values = null[np.isfinite(null)]
    bins = int(np.clip(np.sqrt(len(values)), 5, 30))
    bars = ax.hist(values, bins, color=BLUE, alpha=0.6, edgecolor="white", lw=0.5)[2]
    line = ax.axvline(observed, color=RED, linewidth=2)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    title = f"Permutation test: p = {p_value:.3g}"
    style.titles(ax, title, f"Cross-validated {quantity}", "Shuffles")
    entries = {
        f"{len(null)} shuffled outcomes": bars,
        f"observed, {observed:.3g}": line,
    }
    style.legend(ax, entries)


def _unit_square(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")


def roc(ax: Axes, tables: dict[Any, pd.DataFrame], title: str) -> None:
    """Each table has a ``score`` and a row's weight as ``case`` and as ``control``."""
    entries = {}
    for k, (name, table) in enumerate(tables.items()):
        passed = table.groupby("score").sum().iloc[::-1].cumsum()
        y, x = (
            np.append(0, passed[c] / passed[c].iloc[-1]) for c in ("case", "control")
        )
        area = np.diff(x) @ (y[1:] + y[:-1]) / 2
        label = f"{name} (AUC {area:.3f})"
        (entries[label],) = ax.plot(x, y, **style.line_look(k))
    _unit_square(ax)
    style.titles(ax, title, "1 − specificity", "Sensitivity")
    style.legend(ax, entries, "lower right")


def confusion(ax: Axes, counts: pd.DataFrame, title: str) -> None:
    """Shaded by the share of the observed class, so that a small class shows."""
    values, many = counts.to_numpy(float), len(counts) > 6
    shares = values / np.maximum(values.sum(1, keepdims=True), 1e-300)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(values):
        if value or not many:
            ink = "white" if shares[row, column] > 0.55 else INK
            text = f"{value:.0f}" if value % 1 == 0 else f"{value:.1f}"
            size = np.clip(130 / len(counts), 4, 10)
            ax.text(column, row, text, ha="center", va="center", c=ink, size=size)
    crowded = sum(len(style.short(name)) + 2 for name in counts) > 36
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    style.name_ticks(ax.xaxis, counts.columns, **(slant if crowded else {}))
    style.name_ticks(ax.yaxis, counts.index)
    style.titles(ax, title, "Predicted", "Observed")
    ax.spines[:].set_visible(True)


def calibration(ax: Axes, tables: dict[Any, pd.DataFrame], title: str, of: str) -> None:
    """A row per bin: ``predicted``, ``observed``, ``lower`` and ``upper``."""
    entries = {}
    for k, (name, table) in enumerate(tables.items()):
        x, look = table["predicted"], style.line_look(k) | style.marker_look(k)
        (entries[name],) = ax.plot(x, table["observed"], ms=5, **look)
        if len(tables) == 1:
            ax.vlines(x, table["lower"], table["upper"], color=BLUE, linewidth=1)
    _unit_square(ax)
    interval = ", 95% interval" * (len(tables) == 1)
    style.titles(
        ax, title, f"Predicted probability of {of}", f"Observed share{interval}"
    )
    if len(tables) > 1:
        style.legend(ax, entries, "upper left")
