"""What the fits of ``plsda`` and of ``gpls`` on classes have in common."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, ratio
from ..components.screens import CLASS_SCREENS
from ..errors import PlsError, require_choice
from ..formula import Blueprint
from ..outcomes.classes import log_softmax
from ..reporting.summary import Section
from .fit import Fit
from .options import Options
from .presenters import ClassLabels, labelled

#: How many misclassified rows a summary names.
NAMED = 30


def class_labels(
    blueprint: Blueprint, options: Options, default: str, probabilities: bool = True
) -> ClassLabels:
    classes, positive = blueprint.classes, options["positive"]
    assert classes is not None
    name, listed = blueprint.y_names[0], ", ".join(map(repr, classes))
    if positive is not None and len(classes) > 2:
        raise PlsError(
            f"positive= needs two classes, but {name!r} has {listed}. Leave it out."
        )
    if positive is not None and not any(
        np.isscalar(positive) and positive == c for c in classes
    ):
        raise PlsError(
            f"positive={positive!r} is not a class of {name!r}. Use one of {listed}."
        )
    return ClassLabels(
        name,
        classes,
        positive is not None and bool(positive == classes[0]),
        default,
        probabilities,
    )


def screen_for(options: Options, count: int) -> str:
    screen = options["screen"]
    if screen is None:
        return "welch" if count == 2 else "f"
    require_choice("screen", screen, CLASS_SCREENS)
    if screen == "welch" and count > 2:
        raise PlsError(
            f'screen="welch" compares two classes, not {count}. Use "f" or "pairwise".'
        )
    return screen


class ClassFit(Fit):
    _presenter: ClassLabels

    @property
    def classes(self) -> pd.Index:
        """The class labels, in the order of the probability columns."""
        return self._presenter.classes

    @property
    def positive(self) -> Any:
        """With two classes, the one whose odds are modelled; otherwise None."""
        return self._presenter.inside[1] if len(self.classes) == 2 else None

    @property
    def _link_names(self) -> Any:
        return self.classes if self.positive is None else [self.positive]

    @property
    def observed(self) -> pd.Series:
        """The classes of the training rows."""
        codes = self._trained.design.y[:, 0].astype(int)
        return pd.Series(
            self.classes.take(codes), self._index, name=self._presenter.name
        )

    def _response(self, newdata: Any) -> Array:
        return self._presenter.code(super()._response(newdata))

    def _present(self, eta: Array, index: pd.Index, size: int, type: str) -> Any:
        if type == "link":
            return labelled(self._shown(eta), index, self._link_names)
        logp = self._predictions(eta)
        if type != "class":
            with np.errstate(invalid="ignore"):
                logp = log_softmax(self._factor(size) * logp)
        return self._presenter.present(logp, index, type)

    def _outcomes_and_guesses(
        self, newdata: Any
    ) -> tuple[Array, Array, Array, pd.Index]:
        """Codes in the order of ``classes``, with the rows' weights and labels."""
        code = self._presenter.code
        if newdata is None:
            held = self._trained.honest
            order = np.argsort(held.row, kind="stable")
            y, logp = held.y[0, 0, 0, order], held.flat[0, 0][:, order]
            weights, index = held.weight[order], self._index[held.row[order]]
        else:
            rows, usable, eta, (y,) = self._judged(newdata, self.ncomp)
            logp = self._predictions(eta)
            weights = np.ones(len(y))
            index = rows.index[usable]
        return code(y).astype(int), code(logp.argmax(0)), weights, index

    def confusion(self, newdata: Any = None) -> pd.DataFrame:
        """Counts by observed (rows) and predicted class: held out, or of new rows."""
        y, guess, weights, _ = self._outcomes_and_guesses(newdata)
        count = len(self.classes)
        counts = np.bincount(y * count + guess, weights, count**2).reshape(count, count)
        counts = counts.astype(int) if (counts % 1 == 0).all() else counts
        return pd.DataFrame(
            counts, self.classes.rename("observed"), self.classes.rename("predicted")
        )

    def misclassified(self, newdata: Any = None) -> pd.DataFrame:
        """The rows that were classed wrongly when held out, or among new rows."""
        y, guess, _, index = self._outcomes_and_guesses(newdata)
        wrong = y != guess
        columns = {
            "observed": self.classes.take(y[wrong]),
            "predicted": self.classes.take(guess[wrong]),
        }
        return pd.DataFrame(
            {name: each.array for name, each in columns.items()}, index[wrong]
        )

    def _facts(self) -> list[str]:
        sizes = np.bincount(
            self._trained.design.y[:, 0].astype(int), self._trained.study.weights
        )
        listed = ", ".join(
            f"{label} ({size:g})"
            for label, size in zip(self.classes, sizes, strict=True)
        )
        return [
            f"Classes: {listed}"
            + ("" if self.positive is None else f"    Positive: {self.positive}")
        ]

    def _misclassified_names(self) -> list[str]:
        """The first few labels; with its place, one that several rows share."""
        design, held = self._trained.design, self._trained.honest
        rows = np.sort(held.row[held.flat[0, 0].argmax(0) != held.y[0, 0, 0]])[:NAMED]
        index, places = design.origin.index, design.origin.rows[rows]
        shared = index.duplicated(keep=False)
        return [f"{index[i]}" + f" (iloc {i})" * shared[i].item() for i in places]

    def _sections(self, labels: bool) -> list[Section]:
        counts, wrong, text = self.confusion(), self.misclassified().index, []
        if self.positive is not None:
            right = ratio(np.diag(counts), counts.to_numpy().sum(1), np.nan)
            specificity, sensitivity = right[self._presenter.code(np.arange(2))]
            text = [f"Sensitivity {sensitivity:.3f}, specificity {specificity:.3f}"]
        if labels and len(wrong):
            names, left = ", ".join(self._misclassified_names()), len(wrong) - NAMED
            more = f", and {left} more in .misclassified()" * (left > 0)
            text.append(f"Misclassified ({len(wrong)}): {names}{more}")
        return [Section("confusion", "Held-out confusion matrix", counts, text)]
