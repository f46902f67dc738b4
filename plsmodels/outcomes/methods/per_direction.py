"""PLSM2 (Nguyen & Rocke 2004) and MPLS (Nguyen 2005), both reconstructed.

PLS1 sees its response only through the slopes on the left singular vectors of X.
These methods put the outcome's own one-variable slopes in their place.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...arrays import BLOCK, spans
from ...components.methods.pls import pls
from ...components.path import Path
from ...components.task import Task
from .ridge import singular_features


def per_direction(task: Task, ncomp: int) -> Path:
    likelihood = task.likelihood
    features, squares = singular_features(task)
    count, fixed = len(features), features.shape[1] - squares.shape[1]
    shared, directions = features[:, likelihood.absorbed : fixed], features[:, fixed:]
    base = likelihood.fit(shared, likelihood.start(shared))
    response = np.zeros((count, 1, features.shape[-1]))
    separated = np.zeros(count, dtype=bool)
    for some in spans(squares.shape[1], BLOCK // 3 // (response.size * (fixed + 1))):
        slopes, existed = likelihood.slopes(shared, base, directions[:, some])
        response += slopes[:, None] @ directions[:, some]
        separated |= ~existed
    path = pls(replace(task, y=response.reshape(*task.problems.shape, 1, -1)), ncomp)
    path.separated[..., 0] = separated.reshape(task.problems.shape)
    return path
