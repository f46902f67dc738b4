"""Which of very many points are worth drawing. A few thousand are all drawn."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...arrays import Array

#: Beyond this many points, most lie under others and only cost time and file size.
CROWD = 10_000
#: Along the central 99% of a crowd, which makes a cell smaller than any marker.
CELLS = 200
#: A step function over time is sampled this often.
STEPS = 1000


def uncovered(points: Array) -> Array:
    """The places of the points (n, 2) that no later one in the same cell covers.

    The cells follow the bulk and not the extremes, so that zooming in past an outlier
    still shows a full cloud.
    """
    if len(points) <= CROWD:
        return np.arange(len(points))
    low, high = np.nanquantile(points[:: len(points) // CROWD], [0.005, 0.995], axis=0)
    with np.errstate(all="ignore"):
        cells = np.round((points - low) * (CELLS / (high - low)))
    x, y = np.where(high > low, cells, points).T
    return np.flatnonzero(~pd.DataFrame({"x": x, "y": y}).duplicated(keep="last"))


def few_times(times: Array) -> Array:
    """Places in ascending ``times``, spread evenly both by rank and along the axis."""
    if len(times) <= 2 * STEPS:
        return np.arange(len(times))
    by_rank = np.linspace(0, len(times) - 1, STEPS).astype(int)
    marks = np.linspace(times[0], times[-1], STEPS)
    return np.union1d(by_rank, np.searchsorted(times, marks, "right") - 1)
