"""PLS1 and PLS2: each weight is the leading left singular vector of X'(residual)."""

from __future__ import annotations

from ...arrays import Array, eigen, flip, sign_of_largest
from ..path import Path
from ..task import Task


def response_mixes(covectors: Array, images: Array) -> Array:
    """The right singular vectors of X'D as rows, with largest entries positive."""
    mixes = eigen(covectors @ flip(images))[1]
    return mixes * sign_of_largest(mixes)


def follow_strongest(path: Path, covectors: Array) -> None:
    """Add the component of greatest covariance with any mix of these covectors."""
    space = path.space
    if covectors.shape[2] == 1:
        path.follow(covectors)
    elif space.by_products:  # mix first, so that only one weight goes back through X
        weights = space.weights(covectors)
        mix = response_mixes(weights, weights)[:, :, :1]
        path.follow(mix @ covectors, space.scores(mix @ weights))
    else:
        images = space.kernel(covectors)
        mix = response_mixes(covectors, images)[:, :, :1]
        path.follow(mix @ covectors, mix @ images)


def grow(path: Path, ncomp: int) -> Path:
    for _ in range(ncomp):
        follow_strongest(path, path.residual.copy())
    return path


def pls(task: Task, ncomp: int) -> Path:
    return grow(task.start(ncomp), ncomp)
