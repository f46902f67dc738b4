"""The training rows of a formula, and what validation needs to redo them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, suggest
from .blueprint import Blueprint, Rows
from .evaluate import Evaluator
from .per_row import given_cells, label_codes, names_column


@dataclass
class Origin:
    """What is remembered of the table, as private copies."""

    index: pd.Index  # of all its rows, before any subset
    rows: np.ndarray  # the training rows among them
    columns: dict[str, Any]  # those that may be named later as groups or folds
    inputs: dict[int, Any] | None  # the training rows, if anything is learnt from them
    gappy: bool


@dataclass
class Design:
    rows: Rows
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None
    folds: np.ndarray | None
    blueprint: Blueprint
    index: pd.Index  # the table's rows after subset
    used: np.ndarray  # the training rows, as positions in index
    spare: Rows | None  # rows without an outcome or a weight that can still be scored
    spare_positions: np.ndarray
    notes: list[str]
    origin: Origin

    @property
    def learns(self) -> bool:
        """Whether anything in x or z depends on which rows train the model."""
        return self.origin.inputs is not None

    def relearn(self, weights: np.ndarray) -> tuple[Any, np.ndarray]:
        """Fresh x and z of all training rows, learning from the weighted ones alone."""
        origin = self.origin
        assert origin.inputs is not None, "there is nothing to learn"
        index, rows = origin.index[origin.rows], np.arange(len(origin.rows))
        weights = np.asarray(weights, float)
        evaluator = Evaluator(
            self.blueprint.inputs, origin.inputs, index, rows, {}, weights
        )
        fresh = self.blueprint.compute(evaluator, origin.gappy, share=False)
        return fresh.x, fresh.z

    def per_row(self, value: Any, argument: str) -> np.ndarray:
        """Codes for the training rows, from a column's name or a label per row."""
        origin = self.origin
        if not names_column(value):
            cells = given_cells(value, argument, origin.index)
        elif (cells := origin.columns.get(str(value))) is None:
            raise DataError(
                f"{argument}={value!r} is not a column of labels that the fit kept."
                f"{suggest(value, origin.columns)} Pass one value per table row, "
                f"or refit with {argument}={value!r}."
            )
        return label_codes(cells, argument, origin.rows, origin.index)
