"""The statsmodels and lifelines fits on the scores.

Both start from the batched solver's estimate: from zero, lifelines stalls on strong
scores and statsmodels can report convergence where no estimate exists.
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import PlsError
from ..outcomes.families import Family, Multinomial
from ..outcomes.glm import firth_adjustment
from .training import Trained


def _terms(trained: Trained, scores: pd.DataFrame) -> pd.DataFrame:
    """The covariates and the scores, by position."""
    design = trained.design
    covariates = pd.DataFrame(
        design.rows.z, columns=list(map(str, design.blueprint.z_names))
    )
    return pd.concat([covariates, scores.reset_index(drop=True)], axis=1)


def _coefficients(terms: Array, eta: Array) -> Array:
    """Those that rebuild the linear predictors (d, n) from the terms (n, J)."""
    lengths = np.linalg.norm(terms, axis=0)
    return np.linalg.lstsq(terms / lengths, eta.T, rcond=None)[0] / lengths[:, None]


def _multinomial(terms: pd.DataFrame, y: Array, logits: Array, weights: Array) -> Any:
    from statsmodels.discrete.discrete_model import MNLogit

    if (weights % 1).any():
        raise PlsError(
            "statsmodels' MNLogit takes no fractional weights. Use coef(), or "
            "whole-number weights."
        )
    start = _coefficients(terms.to_numpy(), logits[1:] - logits[:1])
    copies = np.repeat(np.arange(len(terms)), weights.astype(int))
    model = MNLogit(
        pd.DataFrame(y.T[copies]), terms.iloc[copies].reset_index(drop=True)
    )
    return model.fit(start.ravel("F"), maxiter=1, disp=False, warn_convergence=False)


def glm(trained: Trained, scores: pd.DataFrame, family: Family, firth: bool) -> Any:
    """Firth's fit is the maximum-likelihood fit to an adjusted response."""
    from statsmodels.genmod.generalized_linear_model import GLM

    terms = _terms(trained, scores)
    terms.insert(0, "Intercept", 1.0, allow_duplicates=True)
    target, weights = trained.study.target, trained.study.weights
    eta, y = trained.solution.link(trained.ncomp), family.code(target.y)[0]
    if firth:
        y = y + firth_adjustment(
            family, np.linalg.qr(terms.to_numpy())[0].T, eta, weights
        )
    with warnings.catch_warnings():  # the fit has already spoken of any separation
        warnings.simplefilter("ignore")
        if isinstance(family, Multinomial):
            return _multinomial(
                terms, family.logits(y) + 1 / family.count, family.logits(eta), weights
            )
        offset = target.offset[0] if target.offset.any() else None
        start = _coefficients(terms.to_numpy(), eta - target.offset)[:, 0]
        response = pd.Series(
            y[0], scores.index, name=str(trained.design.blueprint.y_names[0])
        )
        model = GLM(
            response,
            terms.set_axis(scores.index),
            family.statsmodels(),
            offset,
            freq_weights=weights,
        )
        return model.fit(start, maxiter=25 if trained.converged else 1, tol=1e-10)


def cox_frame(trained: Trained, scores: pd.DataFrame) -> pd.DataFrame:
    """The scores are at unit variance, as lifelines warns of small ones."""
    frame, target = _terms(trained, scores / scores.std()), trained.study.target
    frame["(time)"], frame["(event)"] = target.y[0, 0], target.y[0, 1] > 0
    if (trained.study.weights != 1).any():
        frame["(weight)"] = trained.study.weights
    if (levels := trained.design.blueprint.strata_levels) is not None:
        frame["(stratum)"] = np.array(levels)[target.strata[0]]
    return frame


def cox(trained: Trained, frame: pd.DataFrame) -> Any:
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError

    if trained.design.blueprint.has_offset:
        raise PlsError(
            "lifelines takes no offset. Use coef(), or move the offset() into adjust()."
        )
    terms = frame.iloc[:, : frame.columns.get_loc("(time)")]  # type: ignore[misc]
    with_level = np.column_stack(
        [
            np.ones(len(terms)),
            terms,
            trained.study.target.z[0, 1 : trained.outcome.absorbed].T,
        ]
    )
    start = _coefficients(with_level, trained.solution.link(trained.ncomp))[
        1 : terms.shape[1] + 1, 0
    ]
    with warnings.catch_warnings():  # the fit has already spoken of any failure
        warnings.simplefilter("ignore")
        try:
            return CoxPHFitter().fit(
                frame,
                "(time)",
                "(event)",
                weights_col="(weight)" if "(weight)" in frame else None,
                strata="(stratum)" if "(stratum)" in frame else None,
                initial_point=start * terms.std().to_numpy(),
                fit_options={"precision": 1e-12},
            )
        except ConvergenceError:
            raise PlsError(
                "lifelines cannot fit these scores: the likelihood is monotone, or "
                "some covariates are collinear. Use fewer components or covariates."
            ) from None
