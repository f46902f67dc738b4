"""The model on the fixed terms alone, where every likelihood method starts."""

from __future__ import annotations

from dataclasses import dataclass

from ...arrays import Array
from ...components.problems import Problems
from ...components.task import fixed_path
from ..likelihood import Likelihood, flat


@dataclass(frozen=True)
class NullFit:
    eta: Array  # (B, L, n), without the offset
    coef: Array  # (B, L, k), on the fixed terms as given
    converged: Array  # (B,); where not, Firth's fit stands in if there is one

    @property
    def penalty(self) -> Array:
        """(B, 1): a weak ridge for unit-variance covariates that have no estimate."""
        return 1.0 * ~self.converged[:, None]


def fit_fixed_terms(problems: Problems, likelihood: Likelihood) -> NullFit:
    path = fixed_path(problems)
    features = likelihood.features(path)
    estimate = likelihood.fit(features, likelihood.start(features))
    converged, estimate = estimate.converged, likelihood.rescue(estimate, features)[0]
    recipe = flat(path.recipe(), problems.shape)[:, likelihood.absorbed :]
    coef = estimate.coef * likelihood.root_total @ recipe
    return NullFit(estimate.coef @ features, coef, converged)


def null_fit(problems: Problems, likelihood: Likelihood) -> NullFit:
    key = ("null", id(likelihood))
    return problems.once(key, lambda: fit_fixed_terms(problems, likelihood))
