"""Small labelled results of resampling."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..reporting.summary import Section, Summary

#: The measures that have a fixed scale, and so a fixed number of decimals.
FORMATS: dict[Any, str] = dict.fromkeys(
    ["q2", "error", "balanced_error", "log_loss", "auc", "concordance", "brier"], ".3f"
)


class Printable(ABC):
    """Prints, renders and exports as its summary."""

    @abstractmethod
    def summary(self) -> Summary: ...

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_html(self) -> str:
        return self.summary().to_html()

    def to_latex(self) -> str:
        return self.summary().to_latex()

    def to_markdown(self) -> str:
        return self.summary().to_markdown()


@dataclass(frozen=True, repr=False, eq=False)
class PermutationTest(Printable):
    """How the real outcome's held-out ``measure`` compares with shuffled outcomes'.

    ``observed`` and each of ``null`` are taken at the candidate that validation chose,
    so they flatter alike. Use ``p_value`` as evidence, and the fit's summary for the
    size of the effect.
    """

    p_value: float
    observed: float
    null: pd.Series
    measure: str
    _token: str
    _tuned: bool
    _adjusted: bool

    def summary(self) -> Summary:
        low, middle, high = self.null.quantile([0.025, 0.5, 0.975])
        facts = [
            f"Observed {self.measure}: {self.observed:.3f}",
            f"Shuffled: median {middle:.3f}, 95% from {low:.3f} to {high:.3f}",
            f"p = {self.p_value:.4g}",
        ]
        if self._adjusted:
            facts[-1] += ", for a signal beyond the covariates"
        if self._tuned:
            facts.append(
                "Each figure is its best candidate's, so all are optimistic alike."
            )
        return Summary(f"Permutation test, {len(self.null)} shuffles", facts, [])


@dataclass(frozen=True, repr=False, eq=False)
class AddedValue(Printable):
    """Held-out performance without and with the components, and a permutation test."""

    table: pd.DataFrame
    p_value: float
    test: PermutationTest

    def summary(self) -> Summary:
        text = [
            f"p = {self.p_value:.4g} against no added value "
            f"({len(self.test.null)} shuffles, by the gain in {self.test.measure})."
        ]
        section = Section("performance", "", self.table, text, FORMATS)
        return Summary("What the predictors add, held out", [], [section])


@dataclass(frozen=True, repr=False, eq=False)
class Rerandomization(Printable):
    """``table`` has a row per random split: ``cv_`` and ``test_`` measures.

    ``training`` says, for each row of the data and each split, whether it trained.
    """

    table: pd.DataFrame
    training: pd.DataFrame
    train_size: float

    def summary(self) -> Summary:
        table = self.table.agg(["mean", "std", "min", "max"]).T.rename(
            columns={"std": "sd"}
        )
        title = f"{len(self.table)} random splits, training on {self.train_size:.0%}"
        return Summary(title, [], [Section("measures", "", table)])


@dataclass(frozen=True, repr=False, eq=False)
class Uncertainty(Printable):
    """Intervals for the coefficients and VIP, and how often each predictor was used.

    ``coef`` and ``vip`` have the columns ``estimate``, ``std_error``, ``lower`` and
    ``upper``. With several responses or classes, ``coef`` has a block of rows for each.
    """

    coef: pd.DataFrame | None
    vip: pd.DataFrame
    selection: pd.Series
    level: float
    method: str
    notes: list[str]
    _token: str

    def summary(self) -> Summary:
        top = self.vip["estimate"].nlargest(10).index
        parts = {"VIP": self.vip.loc[top, ["estimate", "lower", "upper"]]}
        if self.coef is not None and self.coef.index.nlevels == 1:
            parts["Coefficient"] = self.coef.loc[top, ["estimate", "lower", "upper"]]
        if self.selection.between(0, 0.9999, inclusive="neither").any():
            parts[""] = self.selection[top].to_frame("selected")
        title = f"Largest VIP ({len(top)} of {len(self.vip)}; all in .vip and .coef)"
        section = Section("largest", title, pd.concat(parts, axis=1), self.notes)
        return Summary(f"{self.method}: {100 * self.level:g}% intervals", [], [section])


@dataclass(frozen=True, repr=False, eq=False)
class RiskGroups(Printable):
    """Groups of rows by their out-of-fold risk.

    ``groups`` gives each row's; ``table`` the sizes, events and median survival;
    ``curves`` the Kaplan-Meier estimates and ``at_risk`` the numbers at risk, by time.
    """

    groups: pd.Series
    table: pd.DataFrame
    curves: pd.DataFrame
    at_risk: pd.DataFrame
    p_value: float
    test: PermutationTest
    _token: str

    def summary(self) -> Summary:
        text = [
            f"p = {self.p_value:.4g} for a trend across the groups "
            f"{'beyond the covariates ' * self.test._adjusted}"
            f"({len(self.test.null)} shuffles). A χ² log-rank p-value would be too "
            "small for out-of-fold groups."
        ]
        return Summary(
            "Out-of-fold risk groups", [], [Section("groups", "", self.table, text)]
        )
