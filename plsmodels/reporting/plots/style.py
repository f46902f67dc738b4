"""Colours, and text that is shown exactly as given. Nothing here touches rcParams."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .crowds import CROWD, uncovered

#: Okabe & Ito's colour-blind safe palette, without the yellow that white paper hides.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
BLUE, RED, INK, GREY = COLORS[0], COLORS[1], COLORS[-1], "#999999"
#: Their counts are coprime with the colours', so no look repeats for a long while.
MARKERS = "os^DvPX<>p"
DASHES = ("-", "--", "-.", ":")
#: The size of one plot, in inches.
PANEL = (5.4, 4.2)
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
SMALL: dict[str, Any] = {"fontsize": 8, **LITERAL}


def color(k: int) -> str:
    return COLORS[k % len(COLORS)]


def line_look(k: int, width: float = 1.5) -> dict[str, Any]:
    return {"color": color(k), "linestyle": DASHES[k % len(DASHES)], "linewidth": width}


def marker_look(k: int) -> dict[str, Any]:
    return {"color": color(k), "marker": MARKERS[k % len(MARKERS)]}


def short(label: Any, most: int = 32) -> str:
    """A long label loses its middle, since names often differ only at one end."""
    text = ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return text if len(text) <= most else f"{text[: most - 13]}…{text[-12:]}"


def area(count: int) -> float:
    """Of each of this many markers: smaller in a crowd."""
    return float(np.clip(6000 / count, 4, 26))


def areas(weights: Any) -> Any:
    """Marker areas in proportion to the rows' weights."""
    weights = np.asarray(weights, float)
    return np.clip(area(len(weights)) * weights / weights.mean(), 2, 250)


def scatter(ax: Axes, points: Any, **looks: Any) -> Any:
    """Points (n, 2), without outlines unless asked for.

    An array among ``looks`` has a value for each. A crowd is thinned, and is an image
    inside a PDF or SVG.
    """
    points = np.asarray(points, float)
    shown = uncovered(points)
    looks |= {k: v[shown] for k, v in looks.items() if isinstance(v, np.ndarray)}
    if len(sizes := np.unique(looks.get("s", []))) == 1:
        looks["s"] = sizes  # equal markers are stamped, which is several times faster
    looks = {"linewidths": 0, "rasterized": len(points) > CROWD, **looks}
    return ax.scatter(points[shown, 0], points[shown, 1], **looks)


def titles(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set_title(title, fontsize=10, **LITERAL)
    ax.set_xlabel(x, fontsize=9, **LITERAL)
    ax.set_ylabel(y, fontsize=9, **LITERAL)
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)


def guide(ax: Axes, x: float | None = None, y: float | None = None) -> None:
    for draw, at in ((ax.axvline, x), (ax.axhline, y)):
        if at is not None:
            draw(at, color=GREY, linewidth=0.7, zorder=0)


def name_ticks(axis: Any, labels: Iterable[Any], **looks: Any) -> None:
    names = [short(label) for label in labels]
    axis.set_ticks(range(len(names)), names, **LITERAL, **looks)


def legend(
    ax: Axes, entries: Mapping[Any, Any] | pd.Series, place: str = "best"
) -> None:
    """It goes beside the axes if it is long, or a free place is slow to find."""
    dense = place == "best" and any(len(each.get_path()) > CROWD for each in ax.lines)
    where: dict[str, Any] = {"loc": place}
    if place == "beside" or dense or len(entries) > 6:
        where = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.set_aspect("auto")  # with a fixed one the layout cuts the legend off
        where["ncols"] = -(-len(entries) // 20)
    labels, handles = zip(*entries.items())
    # Matplotlib drops a label that starts with an underscore, so they are set after.
    box = ax.legend(handles, ["-"] * len(labels), fontsize=8, **where)
    box.get_frame().set_linewidth(0.6)
    for text, label in zip(box.get_texts(), labels):
        text.set(text=short(label, 40), **LITERAL)


def name_points(ax: Axes, points: pd.DataFrame) -> None:
    """Label each (x, y) at the nearest free place, once the limits are final."""
    # The layout is not settled yet, so count on somewhat less room, in points.
    room = 0.85 * np.array(ax.bbox.size) * 72 / ax.figure.dpi
    ax.get_xlim(), ax.get_ylim()  # settles any pending autoscaling
    to_fraction = ax.transScale + ax.transLimits
    spots = to_fraction.transform(points.to_numpy(float)) * room
    taken = [(spot, np.full(2, 2.0)) for spot in spots]
    for label, xy, spot in zip(points.index, points.to_numpy(float), spots):
        text = short(label, 22)
        half, out = np.array([2.5 * len(text), 4.5]), np.where(spot > room / 2, 1, -1)
        for rise, side in product((0, 10, -10, 20, -20, 30, -30, 40, -40), (1, -1)):
            offset = out * [side * (6 + abs(rise) / 2), rise]
            centre = spot + offset + [np.sign(offset[0]) * half[0], 0]
            inside = (centre >= half).all() and (centre <= room - half).all()
            if inside and all((abs(centre - c) >= half + h).any() for c, h in taken):
                taken.append((centre, half))
                leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5}
                leader |= {"relpos": (int(offset[0] < 0), 0.5), "shrinkA": 0}
                ax.annotate(
                    text,
                    tuple(xy),
                    tuple(offset),
                    textcoords="offset points",
                    ha="left" if offset[0] > 0 else "right",
                    va="center",
                    color=INK,
                    arrowprops=leader if rise else None,
                    bbox={"color": "white", "alpha": 0.6, "pad": 0, "linewidth": 0},
                    **SMALL,
                ).set_in_layout(False)
                break
