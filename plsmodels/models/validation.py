"""The result of cross-validation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import PlsError, require_choice
from ..outcomes.base import HeldOut
from ..outcomes.classes import Classes
from ..outcomes.recipe import Recipe
from ..reporting.summary import Section, Summary
from ..resampling.procedure import Procedure
from .options import is_count
from .presenters import Presenter
from .results import Printable


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """The values of the arguments that can be tuned."""
    settings = {"select": recipe.select, recipe.method.parameter: recipe.parameter}
    return {
        name: value for name, value in settings.items() if name and value is not None
    }


def out_of_fold(
    held: HeldOut, procedure: Procedure, index: pd.Index
) -> tuple[Array, pd.Index]:
    """One candidate's predictions (d, N) in row order, and the rows' labels."""
    outcome = procedure.outcome
    values = outcome.calibrated(held) if isinstance(outcome, Classes) else held.flat
    order = np.argsort(held.row, kind="stable")
    return values[0, 0][:, order], index[held.row[order]]


@dataclass(frozen=True)
class Repeat:
    tuning: HeldOut  # every candidate
    shown: HeldOut  # one candidate for each row of the table
    chosen: Array | None = None  # (F, ncomp + 1), if nested


class CrossValidation(Printable):
    """Held-out performance, for each number of components.

    Everything that is learnt from the rows is learnt again in each training fold.
    If the validation is nested, so is every choice: row ``a`` of ``table`` is then
    the procedure that picks among up to ``a`` components, and its last row is the fit.

    Attributes
    ----------
    nested : bool
    scheme : str
        How the rows were split.
    """

    def __init__(
        self,
        repeats: list[Repeat],
        procedure: Procedure,
        ncomp: int,
        presenter: Presenter,
        index: pd.Index,
        scheme: str,
        token: str,
    ) -> None:
        self._token = token
        self._repeats, self._procedure = repeats, procedure
        self._presenter, self._index, self.scheme = presenter, index, scheme
        self.nested = repeats[0].chosen is not None
        self._own = procedure.ncomp if self.nested else ncomp

    @cached_property
    def _by_repeat(self) -> list[dict[str, Array]]:
        return [self._procedure.outcome.table(each.shown) for each in self._repeats]

    @property
    def _sizes(self) -> pd.Index:
        return pd.RangeIndex(self._procedure.ncomp + 1, name="ncomp")

    @property
    def by_repeat(self) -> pd.DataFrame:
        """``table`` for each repeat."""
        tables = [
            pd.DataFrame({k: v[0] for k, v in t.items()}, self._sizes)
            for t in self._by_repeat
        ]
        return pd.concat(tables, keys=range(1, len(tables) + 1), names=["repeat"])

    @property
    def table(self) -> pd.DataFrame:
        """The measures for 0 to ``ncomp`` components; with repeats, their mean and sd.

        Unless nested, its best row is optimistic, since it was picked for being best.
        """
        stacked = {
            k: np.concatenate([t[k] for t in self._by_repeat])
            for k in self._by_repeat[0]
        }
        columns = {name: values.mean(0) for name, values in stacked.items()}
        if len(self._repeats) > 1:
            columns |= {
                f"{name}_sd": values.std(0, ddof=1) for name, values in stacked.items()
            }
        return pd.DataFrame(columns, self._sizes)

    @property
    def performance(self) -> pd.Series:
        """The row of ``table`` that describes the fit."""
        return self.table.iloc[self._own].rename(
            "nested" if self.nested else "cross-validated"
        )

    @cached_property
    def best_ncomp(self) -> int:
        """The number of components by the fit's ``rule``: 0 if none beats the baseline.

        With repeats it is their median.
        """
        sizes = sorted(
            int(self._procedure.best(each.tuning)[1][0]) for each in self._repeats
        )
        return sizes[(len(sizes) - 1) // 2]

    @property
    def tuning(self) -> pd.DataFrame:
        """The measures of every candidate: each tuned value with each ``ncomp``."""
        procedure = self._procedure
        candidates = [
            settings_of(r) | {"ncomp": a}
            for r in procedure.recipes
            for a in procedure.sizes
        ]
        tables = [procedure.outcome.table(each.tuning) for each in self._repeats]
        measures = {
            name: np.mean([t[name][0] for t in tables], 0) for name in tables[0]
        }
        return pd.DataFrame(candidates).assign(**measures)

    @property
    def choices(self) -> pd.DataFrame:
        """What each fold of a nested validation chose for itself."""
        chosen, procedure = self._repeats[0].chosen, self._procedure
        if chosen is None:
            raise PlsError(
                "Only nested validation chooses in each fold. Pass nested=True."
            )
        pairs = zip(*np.divmod(chosen[:, -1], len(procedure.sizes)), strict=True)
        rows = [settings_of(procedure.recipes[r]) | {"ncomp": a} for r, a in pairs]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="fold"))

    @property
    def folds(self) -> pd.Series:
        """The fold, from 1, that held out each row (in the first repeat)."""
        held = self._repeats[0].shown
        order = np.argsort(held.row, kind="stable")
        return pd.Series(
            held.fold[order] + 1, self._index[held.row[order]], name="fold"
        )

    def predictions(
        self, ncomp: int | None = None, *, type: str | None = None, repeat: int = 1
    ) -> Any:
        """Each row's prediction from the fold that held it out.

        For classes, ``type`` is ``"class"`` or ``"prob"``. Survival gives the linear
        predictor, whose scale differs from fold to fold.
        """
        ncomp, most = self._own if ncomp is None else ncomp, self._procedure.ncomp
        if not (is_count(ncomp) and 0 <= ncomp <= most):
            raise PlsError(f"ncomp={ncomp!r} was not validated. Ask for 0 to {most}.")
        if not (is_count(repeat) and 1 <= repeat <= len(self._repeats)):
            raise PlsError(
                f"repeat={repeat!r} was not run. Ask for 1 to {len(self._repeats)}."
            )
        if type is not None:
            require_choice("type", type, self._presenter.types)
        held = self._repeats[repeat - 1].shown.pick([ncomp])
        return self._presenter.present(
            *out_of_fold(held, self._procedure, self._index), type
        )

    def summary(self) -> Summary:
        title = (
            f"{'Nested cross' if self.nested else 'Cross'}-validation: {self.scheme}"
        )
        marks = {self._own: "the fit"}
        text = []
        if self.nested and self._procedure.auto:
            text = [
                "Each row chooses, inside every fold, among up to that many components."
            ]
        elif self._procedure.chooses and not self.nested:
            text = [
                "These figures tuned the fit, so its row is optimistic. See "
                "nested=True."
            ]
        return Summary(title, [], [Section("table", "", self.table, text, marks=marks)])
