"""Survival over time."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from . import style
from .crowds import few_times

#: More curves than this cannot be told apart, so they go unnamed.
NAMED = 12


def curves(ax: Axes, table: pd.DataFrame, title: str) -> None:
    """A step function of the index for each column."""
    named = table.shape[1] <= NAMED
    crowd = {"color": style.BLUE, "linewidth": 0.6, "alpha": 0.4}
    table, lines = table.iloc[few_times(table.index.to_numpy())], []
    for k, values in enumerate(table.to_numpy().T):
        look = style.line_look(k) if named else crowd
        lines += ax.step(table.index, values, where="post", **look)
    ax.set(xlim=(0, 1.02 * table.index.max()), ylim=(0, 1.02))
    style.titles(ax, title, "Time", "Survival probability")
    if named:  # a Series, since rows may share a label
        style.legend(ax, pd.Series(lines, table.columns))


def kaplan_meier(
    ax: Axes, table: pd.DataFrame, at_risk: pd.DataFrame, title: str
) -> None:
    """Curves with a tick at each censoring, above the numbers at risk."""
    curves(ax, table, title)
    times = table.index.to_numpy()
    ticks = [t for t in MaxNLocator(6).tick_values(0, times[-1]) if 0 <= t <= times[-1]]
    ax.set_xticks(ticks)

    def write(text: str, x: float, line: int, shift: int = 0, **looks: Any) -> None:
        ax.annotate(
            text,
            (x, 0),
            (shift, -42 - 11 * line),
            xycoords=ax.get_xaxis_transform(),
            textcoords="offset points",
            annotation_clip=False,
            **looks,
            **style.SMALL,
        )

    write("At risk", 0, 0, -16, ha="right", fontweight="bold")
    for k, name in enumerate(table):
        survival, present = table[name].to_numpy(), np.append(at_risk[name], 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            survivors = present[:-1] * survival / np.append(1, survival[:-1])
        censored = survivors - present[1:] > 1e-9 * present[0]
        marked = np.flatnonzero(censored)[few_times(times[censored])]
        ax.plot(times[marked], survival[marked], "|", ms=5, color=style.color(k))
        write(style.short(name), 0, k + 1, -16, ha="right", color=style.color(k))
        for tick in ticks:
            write(
                f"{present[np.searchsorted(times, tick)]:.0f}", tick, k + 1, ha="center"
            )
