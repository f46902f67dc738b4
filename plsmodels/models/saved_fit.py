"""The content of a saved model as a fit that holds every result and no rows.

The file is not trusted: each part is checked against the formula before it is used.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..arrays import Array
from ..components.methods import METHODS
from ..components.report import Components, Scaling, importance
from ..errors import PlsError
from ..formula import Blueprint
from ..outcomes.base import Outcome, Quadratic
from ..outcomes.discriminant import CLASSIFIERS, Discriminant
from ..outcomes.generalised import GeneralisedClasses, GeneralisedNumbers
from ..outcomes.geometry import Geometry
from ..outcomes.linear import Linear
from ..outcomes.methods import COX_METHODS, GLM_METHODS
from ..outcomes.solution import Predictor
from ..outcomes.survival import Baseline, Survival
from ..outcomes.survival_measures import Steps
from ..reporting import json_values
from ..reporting.summary import Summary
from .archive import array_in, optional_array_in, require, value_in
from .classification import ClassificationFit
from .core import About
from .fit import Fit
from .generalised import GeneralisedClassFit, GeneralisedFit
from .presenters import ClassLabels, Numbers, Presenter
from .regression import RegressionFit
from .survival import SurvivalFit

_METHODS = {
    "plsr": METHODS,
    "plsda": METHODS,
    "gpls": GLM_METHODS,
    "plscox": COX_METHODS,
}
_NOT_VALIDATED = (
    "This needs cross-validation, which the saved fit lacked or could not run. Fit it "
    "again with a fold count for cv, or ask for what needs none: no interval, "
    'calibrate=False, or limits="moment".'
)
_NO_DISTANCES = (
    "outliers() and contributions() are not available for a model saved from Dask "
    "data. Fit a sample of the rows in memory for them."
)


def rebuild(content: Any) -> Fit:
    return _Reader(content).fit()


def _times(source: Any, name: Any) -> Array:
    times = array_in(source, name, None)
    require((np.diff(times) > 0).all(), "times")
    return times


def _summary(state: Any) -> Summary:
    texts = [state["title"], *state["facts"]]
    for section in state["sections"]:
        texts += [section["name"], section["title"], *section["text"]]
        texts += [mark for _, mark in section["marks"]]
        # A format or a data type could otherwise ask for any amount of memory.
        names = [spec for _, spec in section["formats"]]
        if (table := section["table"]) is not None:
            vectors = [*table["index"], *table["columns"], *table["data"]]
            names += [vector["dtype"] or "" for vector in vectors]
        require(not any(re.search(r"\d{3}|\(", name) for name in names), "table")
    require(all(type(text) is str for text in texts), "summary")
    summary = Summary.from_state(state)
    repr(summary)  # whatever cannot be shown fails now, not later
    return summary


class _Results(dict[str, Any]):
    """A saved fit's results. One that the fit refused is None, or else the reason."""

    def __getitem__(self, key: str) -> Any:
        result = super().__getitem__(key)
        if result is None or result is _NO_DISTANCES:
            raise PlsError(result or _NOT_VALIDATED)
        return result


class _Reader:
    def __init__(self, content: Any) -> None:
        self.content, self.call = content, content["model"]
        self.blueprint = blueprint = Blueprint.from_state(content["formula"])
        self.settings = {
            name: json_values.decode(v) for name, v in content["settings"].items()
        }
        self.method = _METHODS[self.call][self.settings["method"]]
        self.strata = len(blueprint.strata_levels or [None])
        self.p, self.k = len(blueprint.x_names), self.strata + len(blueprint.z_names)
        self.count = len(blueprint.left.classes or ())
        self.ncomp = len(content["sizes"]) - 1
        require(self.ncomp >= 1 and self.count != 1, "sizes")

    def _labels(self, default: str, probabilities: bool = True) -> ClassLabels:
        name, classes = self.blueprint.y_names[0], self.blueprint.classes
        swapped = value_in(self.content, "first_class_is_positive", bool)
        require(self.count == 2 or not swapped, "positive class")
        assert classes is not None
        return ClassLabels(name, classes, swapped, default, probabilities)

    def _model(self) -> tuple[type[Fit], Outcome, Presenter, int]:
        """The parts of the fit, and how many linear predictors it has."""
        settings, names, count = self.settings, self.blueprint.y_names, self.count
        outcome: Outcome
        match self.call, self.blueprint.outcome, settings.get("family"):
            case "plsr", "numeric", None:
                outcome = Linear(tuple(map(str, names)), settings["scale_y"])
                return RegressionFit, outcome, Numbers(names), len(names)
            case "plsda", "classes", None if settings["classifier"] in CLASSIFIERS:
                classifier = settings["classifier"]
                outcome = Discriminant(
                    count,
                    settings["screen"],
                    classifier=classifier,
                    priors=settings["priors"],
                    firth=settings["firth"],
                    calibrate=value_in(settings, "calibrate", bool),
                    scale_y=settings["scale_y"],
                )
                labels = self._labels("class", classifier != "max")
                width = count - (count == 2 or classifier == "logistic")
                return ClassificationFit, outcome, labels, width
            case "gpls", "classes", "binomial" | "multinomial" as family:
                require((family == "binomial") == (count == 2), "family")
                outcome = GeneralisedClasses(
                    count, settings["screen"], family, self.method.fits_outcome
                )
                return GeneralisedClassFit, outcome, self._labels("response"), count - 1
            case "gpls", "counts" | "numeric", "poisson" | "gaussian" as family:
                require(len(names) == 1, "response")
                outcome = GeneralisedNumbers(family, self.method.fits_outcome)
                return GeneralisedFit, outcome, Numbers(names), 1
            case "plscox", "survival", None:
                on_time = settings["method"] == "two_stage"
                calibrate = value_in(settings, "calibrate", bool)
                outcome = Survival(self.strata, on_time, calibrate)
                return SurvivalFit, outcome, Numbers(["lp"]), 1
        raise ValueError("the model does not suit its formula")

    def fit(self) -> Fit:
        content, k, p = self.content, self.k, self.p
        kind, outcome, presenter, width = self._model()
        notes = value_in(content, "notes", list)
        require(all(type(note) is str for note in notes), "notes")
        about = About(
            self.ncomp,
            value_in(content, "nobs", int),
            value_in(content, "converged", bool),
            notes,
            self.settings,
            self.method.scores,
        )
        fit = kind(self.blueprint, outcome, presenter, about, None)
        fit._results = kept = _Results()
        summary = content["summary"]
        kept["summary"] = None if summary is None else _summary(summary)
        kept["scaling"] = Scaling(
            array_in(content["scaling"], "means", k + p),
            array_in(content["scaling"], "deviations", k + p),
            array_in(content["scaling"], "multipliers", p),
        )
        for size, saved in enumerate(content["sizes"]):
            kept[f"predictor {size}"] = self._predictor(size, width)
            factor = saved["calibration"]
            require(factor is None or 0 <= factor <= 1, "calibration")
            kept[f"factor {size}"] = factor
            if self.call == "plsr":
                kept[f"prediction error {size}"] = optional_array_in(
                    saved, "prediction_error", width + 1
                )
            if self.call == "plscox":
                kept[f"baseline {size}"] = self._baseline(saved["baseline"])
            if size:
                kept[f"components {size}"] = self._components(size, fit)
            if "selectivity" in saved:
                kept[f"selectivity {size}"] = array_in(
                    saved, "selectivity", len(fit._link_names), p, finite=False
                )
        if self.call == "plscox":
            kept["times"] = _times(content, "evaluation_times")
        keys = [
            f"{name} {self.ncomp}"
            for name in ("geometry", "moments all", "moments held out")
        ]
        kept.update(zip(keys, self._distances(content["outliers"], fit)))
        return fit

    def _shared(self, size: int, part: str, rows: int) -> dict[str, Array]:
        """A size's arrays; one that is absent is the leading rows of the largest's."""
        sizes = self.content["sizes"]
        return {k: v[:rows] for k, v in sizes[-1][part].items()} | sizes[size][part]

    def _predictor(self, size: int, width: int) -> Predictor:
        rule = None
        if self.call == "plsda" and self.settings["classifier"] == "qda":
            saved, width = self.content["sizes"][size]["quadratic"], self.k - 1 + size
            rule = Quadratic(
                array_in(saved, "means", self.count, width),
                array_in(saved, "whiteners", self.count, width, width),
                array_in(saved, "constants", self.count),
            )
        saved = self._shared(size, "predictor", width)
        return Predictor(
            array_in(saved, "fixed", width, self.k),
            array_in(saved, "slopes", width, self.p),
            rule,
        )

    def _components(self, size: int, fit: Fit) -> Components:
        saved, own = self._shared(size, "components", size), self.content["sizes"][size]
        wide = size, fit._outcome.blocks, self.p

        def by_response(name: str) -> Array:
            values = array_in(saved, name, size, None, finite=False)
            require(values.shape[1] in (1, len(fit._response_names)), repr(name))
            return values

        weights, gains = array_in(saved, "weights", *wide), by_response("gains")
        if "vip_shares" in own:
            rows = 1 if self.method.scores == "opls" else size
            shares = array_in(own, "vip_shares", rows, self.p, finite=False)
        else:
            shares = importance(weights, gains.sum(1))
        return Components(
            weights=weights,
            projection=array_in(saved, "projection", *wide),
            loadings=array_in(saved, "loadings", *wide),
            score_intercepts=array_in(saved, "score_fixed", *wide[:2], self.k),
            score_slopes=array_in(saved, "score_slopes", *wide),
            y_loadings=by_response("y_loadings"),
            x_explained=array_in(saved, "x_explained", size, finite=False),
            y_explained=array_in(saved, "y_explained", size, finite=False),
            y_explained_each=by_response("y_explained_by_response"),
            gains=gains,
            vip_shares=shares,
        )

    def _baseline(self, saved: Any) -> Baseline | None:
        if saved is None:
            return None
        curves = []
        for stratum in range(self.strata):
            times = _times(self.content["event_times"], stratum)
            hazard = array_in(saved["hazards"], stratum, len(times) + 1, finite=False)
            curves.append(Steps(times, hazard))
        return Baseline(curves, value_in(saved, "level", float))

    def _distances(self, saved: Any, fit: Fit) -> list[Any]:
        """The geometry, and the moments of the training and the held-out distances."""
        if saved is None:
            return [_NO_DISTANCES] * 3
        k, p, scores = self.k, self.p, len(saved["on_scores"])
        gaps = self.blueprint.missing == "nipals"
        geometry = Geometry(
            scorer=Predictor(
                array_in(saved, "score_fixed", scores, k),
                array_in(saved, "score_slopes", scores, p),
            ),
            on_z=array_in(saved, "on_fixed", k, p),
            on_scores=array_in(saved, "on_scores", scores, p),
            multiplier=array_in(saved, "multipliers", p),
            filling=(fit._scaling, fit._components(self.ncomp)) if gaps else None,
        )
        training = array_in(saved, "training", 2, 4)
        return [geometry, training, optional_array_in(saved, "held_out", 2, 4)]
