"""SIMPLS (de Jong 1993): X'Y is kept orthogonal to the earlier X loadings."""

from __future__ import annotations

import numpy as np

from ...arrays import dot, flip, ratio
from ..path import Path
from ..task import Task
from .pls import follow_strongest


def simpls(task: Task, ncomp: int) -> Path:
    path = task.start(ncomp)
    cross = path.residual.copy()
    # Orthonormal loadings, held as covectors, and their images under the kernel.
    loadings = np.zeros_like(path.basis[:, :, :ncomp])
    images = np.zeros_like(loadings)
    for a in range(ncomp):
        follow_strongest(path, cross)
        loading = path.dual[:, :, path.length - 1 : path.length]
        for _ in range(2):
            loading = loading - (loading @ flip(images)) @ loadings
        image = path.space.kernel(loading)
        shrink = ratio(1.0, np.sqrt(np.abs(dot(loading, image))))[..., None]
        loadings[:, :, a : a + 1] = loading * shrink
        images[:, :, a : a + 1] = image * shrink
        cross = cross - (cross @ flip(images)) @ loadings
    return path
