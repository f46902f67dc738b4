"""The methods paragraph, written from what a fit really did."""

from __future__ import annotations

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from ..reporting.references import Citations
from .fit import Fit
from .generalised import GeneralisedFit
from .plotting.common import measure_name
from .results import PermutationTest, Uncertainty
from .validation import settings_of

_SCALING = {
    0.0: "centred but not scaled",
    0.5: "centred and Pareto-scaled",
    1.0: "centred and scaled to unit variance",
}
_MISSING = {
    "impute": "Missing predictor values were replaced by the training means.",
    "nipals": "Missing predictor values were passed over by the NIPALS algorithm.",
}
_SCREENS = {
    "welch": ("Welch's t, half from each tail", "Nguyen & Rocke 2002"),
    "f": ("the analysis-of-variance F", "Boulesteix 2004"),
    "pairwise": ("the number of pairs of classes that differ", "Nguyen & Rocke 2002b"),
}
_CLASSIFIERS = {
    "lda": "linear discriminant analysis of the scores",
    "qda": "quadratic discriminant analysis of the scores",
    "logistic": "logistic regression on the scores",
    "max": "the largest predicted indicator",
}


def _model(fit: Fit, cite: Citations) -> Iterator[str]:
    trained, settings = fit._trained, fit.settings
    method, total = trained.recipe.method, trained.study.weights.sum()
    name = fit._title()
    if fit.call == "gpls":
        name = f"{method.title} for the {settings['family']} family"
    elif not name.split()[0].isupper():
        name = name[0].lower() + name[1:]
    yield (
        f"The model was fitted by {name} {cite(method.source)} to {fit.nobs:,} "
        f"rows and {len(fit._terms):,} predictors, which were "
        f"{_SCALING[trained.recipe.power]}."
    )
    if method.reconstructed:
        yield (
            "The method was reconstructed from a published description, and has not "
            "been checked against another implementation."
        )
    if len(formula := " ".join(fit.formula.split())) < 200:
        yield f"Its formula was “{formula}”."
    if (trained.study.weights != 1).any():
        yield f"Rows carried frequency weights that sum to {total:g}."
    if settings.get("scale_y"):
        yield "The responses were scaled to unit variance."
    if trained.design.origin.gappy and settings["missing"] in _MISSING:
        yield _MISSING[settings["missing"]]
    if len(names := fit._blueprint.z_names):
        yield f"The model was adjusted for {', '.join(map(str, names))}."
    if fit._blueprint.has_offset:
        yield "The linear predictor included an offset."
    if strata := fit._blueprint.strata_levels:
        yield f"Each of {len(strata)} strata had its own baseline hazard."
    if (kept := trained.recipe.select) and kept < len(fit._terms):
        by = "correlation with the " + (
            "martingale residuals" if fit.call == "plscox" else "outcome"
        )
        if "screen" in settings:
            by, source = _SCREENS[settings["screen"]]
            by += " " + cite(source)
        by += ", after adjustment" * bool(len(names))
        yield f"A univariate screen kept {kept} predictors, ranked by {by}."
    if "classifier" in settings:
        text = f"Classes were assigned by {_CLASSIFIERS[settings['classifier']]}"
        if settings["firth"]:
            text += f", with a bias-reducing penalty {cite('Firth 1993')}"
        if settings["priors"]:
            pairs = zip(fit._presenter.inside, settings["priors"])  # type: ignore[union-attr]
            text += ", with priors " + ", ".join(f"{c} {p:.3g}" for c, p in pairs)
        yield text + "."
    if (positive := getattr(fit, "positive", None)) is not None:
        yield f"The positive class was {positive}."
    if fit.call == "plscox":
        yield f"Tied times were handled by Efron's approximation {cite('Efron 1977')}."
    if not fit.converged:
        yield "The fit did not converge."


def _choices(fit: Fit, cite: Citations) -> Iterator[str]:
    procedure, recipe = fit._trained.procedure, fit._trained.recipe
    rule, criterion = procedure.rule, measure_name(procedure.measure)
    if not procedure.auto:
        yield f"The number of components was fixed at {fit.ncomp}."
    else:
        how = f"the best cross-validated {criterion}"
        if rule == "one_se":
            how = f"the one-standard-error rule on the {criterion}"
        elif rule == "randomization":
            how = f"a randomisation test {cite('van der Voet 1994')}"
        yield (
            f"The number of components, {fit.ncomp}, was chosen from up to "
            f"{procedure.ncomp} by {how}."
        )
    for name, value in settings_of(recipe).items():
        tried = dict.fromkeys(settings_of(r).get(name) for r in procedure.recipes)
        if len(tried) > 1:
            listed = ", ".join(map(str, tried))
            yield f"Cross-validation chose {name} = {value} from {listed}."
        elif name != "select":
            yield f"The setting {name} was fixed at {value}."
    if isinstance(fit, GeneralisedFit) and fit._default_penalty() is not None:
        yield "The ridge penalty was the default, set from the predictors' variance."


def _validation(fit: Fit, cite: Citations) -> Iterator[str]:
    trained = fit._trained
    if not trained.validated:
        yield "The model was not cross-validated; training figures are optimistic."
        return
    yield (
        f"Performance was estimated by cross-validation ({fit.cv.scheme}), with every "
        "step that learns from the data repeated in each training fold."
    )
    if trained.procedure.chooses:
        yield "The validation was nested: each fold also made these choices for itself."
    if fit.call == "plscox":
        yield (
            "Concordance was averaged over the folds, and reported with the Brier "
            f"score {cite('Graf et al. 1999')} and time-dependent AUC "
            f"{cite('Uno et al. 2007')}."
        )
    if fit._outcome.calibrate:
        what = "Log-probabilities were"
        if fit.call == "plscox":
            what = (
                "For survival curves and calibrated hazard ratios, the components' "
                "part of the linear predictor was"
            )
        yield (
            f"{what} multiplied by a calibration factor of "
            f"{fit._factor(fit.ncomp):.3g}, fitted to out-of-fold predictions."
        )


def describe(
    fit: Fit, test: PermutationTest | None, intervals: Uncertainty | None, tested: Any
) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites. ``tested`` counts test rows."""
    from .. import __version__

    cite = Citations()
    text = [*_model(fit, cite), *_choices(fit, cite), *_validation(fit, cite)]
    if test is not None:
        text.append(
            f"The cross-validated {measure_name(test.measure)} was compared with "
            f"that of {len(test.null)} permutations, each repeating the selection and "
            "tuning."
        )
    if tested:
        text.append(f"The model was also evaluated on {tested:,} rows of a test set.")
    text.append(
        "Predictors were ranked by their variable importance in the projection, VIP "
        f"{cite('Wold et al. 1993')}."
    )
    if intervals is not None:
        text.append(
            f"A {intervals.method.lower()} gave {100 * intervals.level:g}% intervals, "
            "with the number of components held fixed; they describe the stability of "
            "shrunken estimates."
        )
    versions = ", ".join(f"{n} {version(n)}" for n in ("numpy", "scipy", "pandas"))
    text.append(
        f"The analysis used plsmodels {__version__} with Python "
        f"{platform.python_version()}, {versions}."
    )
    return " ".join(text), cite.listed()
