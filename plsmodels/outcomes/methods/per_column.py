"""One fit per predictor and component (Bastien et al. 2005; Li & Gui 2004).

A predictor's weight is its slope when what is left of it joins the earlier scores.
Li & Gui multiply that by its variance, which makes the exact analogue of PLS1.
"""

from __future__ import annotations

import numpy as np

from ...arrays import BLOCK, Array, dot, spans, unit
from ...components.path import Path
from ...components.task import Task
from ..likelihood import flat


def per_column(task: Task, ncomp: int, *, by_variance: bool = False) -> Path:
    likelihood, operator, shape = task.likelihood, task.operator, task.problems.shape
    path = Path(task.space("products"), ncomp)
    weights, n = task.problems.weights[:, :, None], task.y.shape[-1]
    start: Array | None = None
    for _ in range(ncomp):
        shared = likelihood.features(path)
        if start is None:
            start = likelihood.start(shared)
        base = likelihood.fit(shared, likelihood.extend(start, shared.shape[1]))
        start = np.where(base.converged[:, None, None], base.coef, 0.0)
        slopes = np.zeros((len(shared), operator.width))
        for cols in spans(
            operator.width, BLOCK // 3 // (len(shared) * n * (shared.shape[1] + 2))
        ):
            columns = operator.dense(cols)
            left = path.orthogonal(columns)
            squares = dot(left * weights, left)
            left *= (squares > 1e-20 * dot(columns * weights, columns))[..., None]
            slopes[:, cols], existed = likelihood.slopes(
                shared, base, flat(left, shape)
            )
            path.separated[..., path.ncomp] |= ~existed.reshape(shape)
            if by_variance:
                slopes[:, cols] *= flat(squares, shape)
        path.add(unit(slopes).reshape(*shape, 1, -1))
    return path
