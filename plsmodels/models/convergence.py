"""What to tell the user when an iteration did not end well."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..outcomes.solution import Solution


def _second_stage(solution: Solution, ncomp: int) -> tuple[int, list[str]]:
    head = solution.head(ncomp)
    if head.firth is not None and head.firth.any():
        return ncomp, [
            "The scores separate the outcome, so maximum likelihood has no estimate "
            "and Firth's fit took its place. Prefer fewer components, or "
            'method="ridge".'
        ]
    if head.converged.all():
        return ncomp, []
    if not solution.outcome.absorbed:
        return ncomp, [
            "The fit on the scores did not converge: they separate the classes, so its "
            "coefficients and probabilities are arbitrary. Use firth=True, or fewer "
            "components."
        ]
    sound = [a for a in range(1, ncomp) if solution.head(a).converged.all()]
    cause = (
        f"With ncomp={len(sound) + 1} the model orders the events perfectly (monotone "
        "likelihood), so the Cox fit has no finite estimate and did not converge. "
    )
    if sound:
        return len(sound), [
            cause + f"The fit keeps ncomp={len(sound)}; fewer may predict better."
        ]
    return 1, [
        cause
        + "The ranking stands, but the hazard ratios are arbitrary. Use more events, "
        "or drop the predictor or covariate that separates them."
    ]


def _separating_covariate(solution: Solution, names: Sequence[object]) -> str | None:
    """The warning for a covariate that has no finite estimate by itself."""
    if not (names and (trouble := solution.outcome.separation(solution.problems))):
        return None
    covariates = solution.problems.target.z[0, -len(names) :]
    effects = solution.predictor(0).on_z[:, -len(names) :] * np.ptp(covariates, axis=1)
    return f"The covariate {names[np.abs(effects).max(0).argmax()]!r} {trouble}"


def review(
    solution: Solution, ncomp: int, covariates: Sequence[object]
) -> tuple[int, bool, list[str]]:
    """The number of components that can stand, whether all converged, and warnings."""
    converged = bool(solution.converged(ncomp).all())
    ncomp, messages = _second_stage(solution, ncomp)
    if capped := _separating_covariate(solution, covariates):
        converged, messages = False, [capped, *messages]
    path, method = solution.path(ncomp), solution.recipe.method
    if not path.converged.all():
        messages.append(
            f"{method.title} did not converge with ncomp={ncomp}, so its numbers are "
            f"those of its closest step. {method.remedy}."
        )
    if path.separated[..., :ncomp].any():
        messages.append(
            "Some predictors separate the outcome once they join the earlier scores, "
            "so their weights rest on a penalised or capped fit. Use fewer components, "
            "or the default method."
        )
    return ncomp, converged, messages
