"""Undeflated PLS: the weights are the leading left singular vectors of X'Y."""

from __future__ import annotations

import numpy as np

from ..path import Path
from ..task import Task
from .pls import response_mixes


def upls(task: Task, ncomp: int) -> Path:
    path = task.start(ncomp)
    images = path.space.kernel(path.residual)
    mixes = response_mixes(path.residual, images)
    covectors, images = mixes @ path.residual, mixes @ images
    for a in range(ncomp):
        if a < mixes.shape[2]:
            path.follow(covectors[:, :, a : a + 1], images[:, :, a : a + 1])
        else:
            path.follow(np.zeros_like(covectors[:, :, :1]))
    return path
