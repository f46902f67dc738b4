"""The model on the fixed terms alone, where every likelihood method starts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...components.operators import Whole
from ...components.path import Path
from ...components.problems import Problems
from ...components.task import Task
from ..likelihood import Likelihood


@dataclass(frozen=True)
class NullFit:
    eta: Array  # (B, L, n), without the offset
    converged: Array  # (B,)


def fit_fixed_terms(problems: Problems, likelihood: Likelihood) -> NullFit:
    nothing = np.zeros((1, 1, 0, problems.matrix.shape[0]))
    path = Path(Task(Whole(problems, 0.0), nothing).space("products"), 0)
    features = likelihood.features(path)
    estimate = likelihood.fit(features, likelihood.start(features))
    return NullFit(estimate.coef @ features, estimate.converged)


def null_fit(problems: Problems, likelihood: Likelihood) -> NullFit:
    key = ("null", id(likelihood))
    return problems.once(key, lambda: fit_fixed_terms(problems, likelihood))
