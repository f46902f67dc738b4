"""Penalised PLS (Huang et al. 2004): soft-threshold the PLS1 slopes, refit their scale.

The threshold is ``shrinkage`` times the largest slope. Reconstructed; no peer checks
it.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array, soft_threshold, unit
from ..path import Path
from ..task import Task
from .pls import pls


def penalized(task: Task, ncomp: int) -> Path:
    def unpenalised() -> tuple[Path, Array]:
        path = pls(task, task.largest)
        leading = np.tri(path.length)[path.k :]
        return path, path.on_terms(path.coef * leading)[1]

    key = ("path", "unpenalised", task.operator, id(task.y), task.largest, task.precise)
    full, slopes = task.problems.once(key, unpenalised)
    slopes = slopes[:, :, ncomp - 1 : ncomp]
    threshold = task.parameter * np.abs(slopes).max(-1, keepdims=True)
    path = Path(full.space, 1)
    path.add(unit(soft_threshold(slopes, threshold)))
    path.shown = full
    path.doubtful |= full.doubtful
    return path
