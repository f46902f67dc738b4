"""Sparse PLS (Lê Cao et al. 2008): each weight keeps a fixed number of predictors."""

from __future__ import annotations

import numpy as np

from ...arrays import Array, dot, flip, sign_of_largest, soft_threshold, unit
from ..path import Path
from ..task import Task
from .pls import response_mixes


def _keep_largest(values: Array, keep: int) -> Array:
    width = values.shape[-1]
    if keep >= width:
        return unit(values)
    sizes = np.abs(values)
    threshold = np.partition(sizes, width - keep - 1, -1)[..., width - keep - 1, None]
    # Copies of the best column tie with the threshold; they must not all vanish.
    threshold = np.minimum(threshold, sizes.max(-1, keepdims=True) * (1 - 1e-9))
    return unit(soft_threshold(values, threshold))


def sparse(task: Task, ncomp: int) -> Path:
    path = task.start(ncomp, explicit=True)
    counts = task.parameter
    for keep in counts[:ncomp] if isinstance(counts, tuple) else [counts] * ncomp:
        cross = path.space.weights(path.residual)
        left = dot(cross, cross).sum(-1) > path.space.weight_noise
        cross = cross * left[..., None, None]
        mix = response_mixes(cross, cross)[:, :, :1]
        weight = _keep_largest(mix @ cross, keep)
        moving = np.full(left.shape, cross.shape[2] > 1)
        for _ in range(2000):
            if not moving.any():
                break
            old, own = weight[moving], cross[moving]
            mix = old @ flip(own)
            weight[moving] = new = _keep_largest(mix * sign_of_largest(mix) @ own, keep)
            moving[moving] = np.abs(new - old).max((1, 2)) > 1e-12
        path.converged &= ~moving
        path.add(weight)
    return path
