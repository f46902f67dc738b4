"""One fit per predictor and component (Bastien et al. 2005; Li & Gui 2004).

A predictor's weight is its slope when what is left of it joins the earlier scores.
Li & Gui multiply that by its variance, which makes the exact analogue of PLS1.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ...arrays import BLOCK, Array, dot, spans, unit
from ...components.path import Path
from ...components.task import Task
from ...threads import LARGE, in_threads
from ..likelihood import Likelihood, flat
from ..newton import Estimate


def _slopes(
    path: Path, likelihood: Likelihood, shared: Array, base: Estimate, cols: slice
) -> tuple[Array, Array, Array]:
    """Some columns' slopes and sums of squares (B, c), and if the slopes exist."""
    operator = path.space.operator
    weights, shape = operator.problems.weights[:, :, None], operator.problems.shape
    columns = operator.dense(cols)
    left = path.orthogonal(columns)
    squares = dot(left * weights, left)
    left *= (squares > 1e-20 * dot(columns * weights, columns))[..., None]
    slopes, existed = likelihood.slopes(shared, base, flat(left, shape))
    return slopes, flat(squares, shape), existed


def per_column(task: Task, ncomp: int, *, by_variance: bool = False) -> Path:
    likelihood, shape = task.likelihood, task.problems.shape
    path = Path(task.space("products"), ncomp)
    start: Array | None = None
    for a in range(ncomp):
        shared = likelihood.features(path)
        count, width, n = shared.shape
        start = (
            likelihood.start(shared)
            if start is None
            else likelihood.extend(start, width)
        )
        base = likelihood.fit(shared, start)
        start = np.where(base.converged[:, None, None], base.coef, 0.0)
        # Threads repay their hand-overs only on a large job, in larger blocks.
        size, p = count * n * (width + 2), task.operator.width
        large = size * p > LARGE // 2
        blocks = spans(p, BLOCK // (2 if large else 4) // size)
        fit = partial(_slopes, path, likelihood, shared, base)
        parts = (in_threads if large else map)(fit, blocks)
        slopes, squares, existed = zip(*parts, strict=True)
        weight = np.hstack(slopes) * (np.hstack(squares) if by_variance else 1)
        path.separated[..., a] = ~np.all(existed, 0).reshape(shape)
        path.add(unit(weight).reshape(*shape, 1, -1))
    return path
