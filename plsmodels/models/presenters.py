"""Predictions as pandas objects under the user's labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array


def labelled(values: Array, index: pd.Index, names: Any) -> Any:
    """(d, m) as a Series for one name, and a DataFrame for several."""
    if len(names) == 1:
        return pd.Series(values[0], index, name=names[0])
    return pd.DataFrame(values.T, index, names)


@dataclass(frozen=True)
class Numbers:
    names: list[Any]
    types = ("response",)

    def present(self, values: Array, index: pd.Index, type: str | None = None) -> Any:
        return labelled(values[: len(self.names)], index, self.names)


@dataclass(frozen=True)
class ClassLabels:
    """Inside, the class that is modelled is always the second of two."""

    name: Any
    classes: pd.Index
    swapped: bool
    default: str
    probabilities: bool

    @property
    def types(self) -> tuple[str, ...]:
        return (self.default, "class", "prob") if self.probabilities else ("class",)

    @property
    def inside(self) -> pd.Index:
        return self.classes[::-1] if self.swapped else self.classes

    def code(self, y: Array) -> Array:
        return 1 - y if self.swapped else y

    def present(self, logp: Array, index: pd.Index, type: str | None = None) -> Any:
        """``logp`` is (K, m), NaN for a row that cannot be scored."""
        type = type or self.default
        if type == "response" and len(self.classes) == 2:
            return pd.Series(np.exp(logp[1]), index, name=self.inside[1])
        if self.swapped:
            logp = logp[::-1]
        if type != "class":
            return pd.DataFrame(np.exp(logp).T, index, self.classes)
        labels = pd.Series(self.classes.take(logp.argmax(0)), index, name=self.name)
        unscored = np.isnan(logp[0])
        return labels.astype(object).mask(unscored) if unscored.any() else labels


Presenter = Numbers | ClassLabels
