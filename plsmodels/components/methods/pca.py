"""Principal components, which ignore the response except for their sign."""

from __future__ import annotations

import numpy as np

from ...arrays import Array, flip, sign_of_largest
from ..path import Path
from ..spaces import GRAM_DOUBT
from ..spectrum import Spectrum
from ..task import Task


def _by_svd(path: Path, ncomp: int) -> Array:
    """Right singular vectors without a Gram matrix: slow, but accurate."""
    operator = path.space.operator
    columns = path.orthogonal(operator.dense(slice(None)))
    columns *= np.sqrt(operator.problems.weights)[:, :, None]
    return flip(np.linalg.svd(columns, full_matrices=False)[0])[:, :, :ncomp]


def pca(task: Task, ncomp: int) -> Path:
    if task.precise:
        path = task.start(ncomp)
        weights = _by_svd(path, ncomp)
        weights *= sign_of_largest(weights @ flip(path.space.weights(path.residual)))
        for pick in np.eye(ncomp, weights.shape[2]):
            path.add(pick[None] @ weights)
        return path
    spectrum = Spectrum.leading(task, ncomp)
    path, found = spectrum.path, spectrum.values.shape[-1]
    signs = sign_of_largest(flip(spectrum.response))[..., 0]
    for pick in np.eye(ncomp, found):
        spectrum.follow(pick * signs)
    # Directions that the row count rules out are absent, not inaccurate.
    rank = (task.problems.weights > 0).sum(-1) - path.live[..., : path.k].sum(-1)
    possible = np.arange(found) < rank[..., None]
    faint = spectrum.values < GRAM_DOUBT * spectrum.values[..., :1]
    path.doubtful |= (faint & possible).any(-1)
    return path
