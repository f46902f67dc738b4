"""What every part of a fit object builds on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from ..arrays import Array
from ..components.report import Components, Scaling, fill_gaps
from ..errors import PlsError
from ..formula import Blueprint, Rows
from ..outcomes.base import Outcome
from ..outcomes.solution import Predictor
from .data import fixed_terms
from .options import is_count
from .presenters import Presenter
from .training import Trained

T = TypeVar("T")


@dataclass(frozen=True)
class About:
    """The facts of a fit."""

    ncomp: int
    nobs: int
    converged: bool
    notes: list[str]
    settings: dict[str, Any]
    score_style: str


class FitCore:
    """Results are worked out from the rows when first needed, then kept.

    A saved model is a fit with all of them kept and no rows.
    """

    call: ClassVar[str]

    def __init__(
        self,
        blueprint: Blueprint,
        outcome: Outcome,
        presenter: Presenter,
        about: About,
        trained: Trained | None,
    ) -> None:
        self._blueprint, self._outcome, self._presenter = blueprint, outcome, presenter
        self._about, self._rows = about, trained
        self._results: dict[str, Any] = {}

    @property
    def formula(self) -> str:
        return self._blueprint.formula

    @property
    def ncomp(self) -> int:
        """The number of components."""
        return self._about.ncomp

    @property
    def nobs(self) -> int:
        """The number of rows that trained the fit."""
        return self._about.nobs

    @property
    def converged(self) -> bool:
        """Whether every iteration behind the fit reached a finite estimate."""
        return self._about.converged

    @property
    def notes(self) -> list[str]:
        """What was left out, and any warnings; the summary repeats them."""
        return list(self._about.notes)

    @property
    def settings(self) -> dict[str, Any]:
        """The options in force, with the chosen value of anything that was tuned."""
        return dict(self._about.settings)

    @property
    def _trained(self) -> Trained:
        if self._rows is None:
            raise PlsError(
                "This needs the training rows, which a saved model does not hold. Pass "
                "new rows where the call takes them, or fit the model again."
            )
        return self._rows

    def _kept(self, key: str, compute: Callable[[], T]) -> T:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]

    def _size(self, ncomp: int | None, least: int = 1) -> int:
        if ncomp is None:
            return self.ncomp
        if not is_count(ncomp) or ncomp < least:
            raise PlsError(
                f"ncomp={ncomp!r} is not allowed. Give a whole number from {least} to "
                f"{self.ncomp}."
            )
        if ncomp > self.ncomp:
            raise PlsError(
                f"ncomp={ncomp}, but this fit has {self.ncomp} "
                f"component{'s' * (self.ncomp > 1)}. Ask for {self.ncomp} or fewer, or "
                f"refit with update(ncomp={ncomp})."
            )
        return int(ncomp)

    def _predictor(self, size: int) -> Predictor:
        return self._kept(
            f"predictor {size}", lambda: self._trained.solution.predictor(size)
        )

    def _components(self, size: int) -> Components:
        return self._kept(
            f"components {size}", lambda: self._trained.solution.components(size)
        )

    @property
    def _scaling(self) -> Scaling:
        return self._kept("scaling", lambda: self._trained.solution.scaling())

    def _factor(self, size: int) -> float:
        def compute() -> float:
            trained = self._trained
            trained.scheme("Calibrated output", ", or pass calibrate=False")
            return float(self._outcome.final_factor(trained.held(size))[0])

        return self._kept(f"factor {size}", compute) if self._outcome.calibrate else 1.0

    @property
    def _index(self) -> pd.Index:
        """The labels of the training rows."""
        return self._trained.design.rows.index

    def _complete(self, rows: Rows, size: int) -> Any:
        """X, with rows that have gaps replaced by ones that score the same."""
        if (
            self._blueprint.missing != "nipals"
            or not (gappy := np.isnan(rows.x).any(1)).any()
        ):
            return rows.x
        x = rows.x.copy()
        x[gappy] = fill_gaps(x[gappy], self._scaling, self._components(max(size, 1)))
        return x

    def _apply(self, predictor: Predictor, rows: Rows, size: int) -> Array:
        values = predictor(
            self._complete(rows, size), fixed_terms(rows, self._blueprint)
        )
        values[:, ~rows.complete] = np.nan
        return values

    def _link(self, rows: Rows, size: int) -> Array:
        """Linear predictors (d, m), NaN where a row cannot be scored."""
        eta = self._apply(self._predictor(size), rows, size)
        return eta if rows.offset is None else eta + rows.offset

    def _scored(self, newdata: Any) -> tuple[Rows, Callable[[int], Array]]:
        """New rows, or the table's own, and their linear predictors by size."""
        if newdata is not None:
            rows = self._blueprint.apply(newdata)
            return rows, lambda size: self._link(rows, size)
        trained = self._trained
        design, spare = trained.design, trained.design.spare
        if len(design.used) == len(design.index):
            return design.rows, trained.solution.link

        def spread(own: Array, others: Array | None, blank: float) -> Array:
            values = np.full(
                (*own.shape[:-1], len(design.index)), blank, dtype=own.dtype
            )
            values[..., design.used] = own
            if others is not None:
                values[..., design.spare_positions] = others
            return values

        strata = design.rows.strata
        if strata is not None:
            strata = spread(strata, spare.strata if spare else None, 0)
        complete = spread(
            design.rows.complete, spare.complete if spare else None, False
        )
        rows = Rows(None, design.rows.z, None, strata, design.index, complete)
        return rows, lambda size: spread(
            trained.solution.link(size),
            self._link(spare, size) if spare else None,
            np.nan,
        )
