"""The fit of ``plsda``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..components.weightings import Training
from ..errors import PlsError, require_choice
from ..outcomes.discriminant import CLASSIFIERS, Discriminant
from ..outcomes.families import logistic_family
from . import second_stage
from .classes import ClassFit, class_labels, screen_for
from .data import Data
from .fit import refuse_terms
from .options import Options, flag, refuse_unused
from .presenters import ClassLabels, labelled
from .regression import method_for
from .training import Plan, Trained

_METHODS = ("pls", "simpls", "pca", "sparse", "opls")
_CLASSIFIER_NAMES = {
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis",
    "logistic": "logistic regression",
    "max": "the largest predicted indicator",
}


def _priors(given: Any, labels: ClassLabels) -> tuple[float, ...] | None:
    classes = labels.classes
    if given is None:
        return None
    if isinstance(given, str) and given == "equal":
        given = [1 / len(classes)] * len(classes)
    try:
        if isinstance(given, Mapping | pd.Series):
            given = [given[c] for c in classes] if len(given) == len(classes) else []
        values = np.array(given, dtype=float)
    except (KeyError, TypeError, ValueError):
        values = np.zeros(0)
    if (
        values.shape != (len(classes),)
        or not (values > 0).all()
        or abs(values.sum() - 1) > 0.02
    ):
        raise PlsError(
            f"priors= must give each of {', '.join(map(repr, classes))} a positive "
            "share, with a sum of 1. Pass a dict by class, a list in that order, or "
            '"equal".'
        )
    return tuple(values[::-1].tolist() if labels.swapped else values.tolist())


class ClassificationFit(ClassFit):
    """What ``plsda`` returns."""

    call = "plsda"
    _outcome: Discriminant

    @classmethod
    def _outcome_kind(cls, options: Options) -> str:
        return "classes"

    @classmethod
    def _plan(cls, data: Data, options: Options) -> Plan:
        blueprint, classifier = data.design.blueprint, options["classifier"]
        refuse_terms(blueprint, "plsda", offset=True)
        require_choice("classifier", classifier, CLASSIFIERS)
        reason = f"with classifier={classifier!r}"
        if classifier != "logistic":
            refuse_unused(options, "firth", reason)
        if classifier not in ("lda", "qda"):
            refuse_unused(options, "priors", reason)
        calibrate = flag("calibrate", options["calibrate"], classifier != "max")
        if classifier == "max" and calibrate:
            refuse_unused(
                options, "calibrate", f"{reason}, which gives no probabilities"
            )
        labels = class_labels(blueprint, options, "class", classifier != "max")
        count = len(labels.classes)
        method = method_for(
            options["method"], count - 1, _METHODS, f"two classes, not {count}"
        )
        settings = {
            "screen": screen_for(options, count),
            "classifier": classifier,
            "priors": _priors(options["priors"], labels),
            "firth": classifier == "logistic" and flag("firth", options["firth"], True),
            "calibrate": calibrate,
            "scale_y": flag("scale_y", options["scale_y"]),
        }
        check = _require_room_for_qda if classifier == "qda" else None
        return Plan(
            Discriminant(count, **settings), method, labels, settings, check=check
        )

    def _shown(self, eta: Array) -> Array:
        if self._outcome.classifier == "logistic":
            return logistic_family(len(self.classes)).logits(eta)
        return eta[1:] - eta[:1] if len(eta) == 2 else eta

    def _title(self) -> str:
        return f"{self._trained.recipe.method.title} discriminant analysis"

    def _facts(self) -> list[str]:
        outcome = self._outcome
        text = f"Classifier: {_CLASSIFIER_NAMES[outcome.classifier]}"
        if outcome.classifier == "logistic":
            text += " (Firth)" if outcome.firth else " (maximum likelihood)"
        if outcome.priors is not None:
            pairs = zip(self._presenter.inside, outcome.priors, strict=True)
            text += "; priors " + ", ".join(
                f"{label} {share:.3g}" for label, share in pairs
            )
        if outcome.calibrate and self._trained.validated:
            text += f"; calibration factor {self.calibration_factor:.3g}"
        return [*super()._facts(), text]

    @property
    def calibration_factor(self) -> float:
        """What the log-probabilities are multiplied by; 1 with ``calibrate=False``."""
        return self._factor(self.ncomp)

    def predict(
        self, newdata: Any = None, *, ncomp: int | None = None, type: str | None = None
    ) -> Any:
        """One prediction per row of ``newdata``, or of the fit's own table.

        ``type`` is ``"class"`` (default); ``"prob"``, a column per class, calibrated
        unless ``calibrate=False``; or ``"link"``, the uncalibrated discriminant that
        ``coef`` rebuilds: the log-odds of the positive class, or a score for each of
        several.
        """
        type = "class" if type is None else type
        if type == "prob" and self._outcome.classifier == "max":
            raise PlsError(
                'classifier="max" gives no probabilities. Use type="link" for its '
                'predicted indicators, or classifier="lda".'
            )
        require_choice("type", type, ("class", "prob", "link"))
        size, (rows, link) = self._size(ncomp, 0), self._scored(newdata)
        return self._present(link(size), rows.index, size, type)

    def residuals(self, *, ncomp: int | None = None) -> Any:
        """The class indicators less their regression on the scores."""
        size, trained = self._size(ncomp, 0), self._trained
        return labelled(
            trained.solution.unexplained(size), self._index, self._link_names
        )

    @property
    def glm(self) -> Any:
        """The statsmodels result of the logistic regression on the scores.

        Its standard errors and p-values ignore that the scores were built from the
        classes.
        """
        if self._outcome.classifier != "logistic":
            raise PlsError(
                'Only classifier="logistic" fits a GLM. Refit with '
                'update(classifier="logistic").'
            )
        family = logistic_family(len(self.classes))
        return self._kept(
            "glm",
            lambda: second_stage.glm(
                self._trained, self.scores(), family, self._outcome.firth
            ),
        )


def _require_room_for_qda(trained: Trained) -> None:
    """Each class needs more rows than there are features, in every training fold."""
    procedure, target = trained.procedure, trained.study.target
    needed = (1 if procedure.auto else procedure.ncomp) + target.z.shape[1]
    assert isinstance(trained.presenter, ClassLabels)
    labels = trained.presenter.inside
    training = (
        trained.splits.training
        if trained.validated
        else Training.whole(trained.study.weights)
    )
    fewest = training.rows_by_class(target.y[0, 0].astype(int), len(labels)).min(0)
    for label, rows in zip(labels, fewest, strict=True):
        if rows < needed:
            raise PlsError(
                f"Class {label!r} is too small for QDA: it has {rows} training row(s)"
                f"{' in some fold' * trained.validated}, and needs {needed}. Use fewer "
                'components or classifier="lda", or merge or drop the class.'
            )
