"""Transcription factor activities (Boulesteix & Strimmer 2005)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import DataError, DataWarning, warn
from ..reporting.summary import Section, Summary
from .calls import plsr
from .regression import RegressionFit
from .results import Printable


@dataclass(frozen=True, repr=False, eq=False)
class Activities(Printable):
    """The result of ``tfa``.

    Attributes
    ----------
    activities
        Factors × conditions, in the original units.
    metafactors
        Conditions × components, in standardised units.
    fit
        The regression of expression on connectivity, with all its validation.
    """

    activities: pd.DataFrame
    metafactors: pd.DataFrame
    fit: RegressionFit

    def summary(self) -> Summary:
        factors, conditions = self.activities.shape
        facts = [
            f"Genes: {self.fit.nobs}    Factors: {factors}    Conditions: {conditions}",
            f"Components: {self.fit.ncomp}",
        ]
        table = self.activities.agg(["mean", "min", "max"], axis=1).assign(
            vip=self.fit.vip().to_numpy()
        )
        title = "Activity over the conditions (all in .activities)"
        section = Section("activities", title, table.nlargest(10, "vip"))
        return Summary("Transcription factor activities", facts, [section])


def _require_gene_table(name: str, table: Any) -> None:
    if not isinstance(table, pd.DataFrame) or isinstance(table.index, pd.RangeIndex):
        raise DataError(
            f"{name} must be a DataFrame with the gene labels as its index. Use "
            "set_index()."
        )
    if table.index.has_duplicates:
        gene = table.index[table.index.duplicated()][0]
        raise DataError(
            f"{name} has several rows for the gene {gene!r}. Average or drop the "
            "repeats."
        )


def tfa(
    connectivity: pd.DataFrame,
    expression: pd.DataFrame,
    ncomp: int | str = "auto",
    **options: Any,
) -> Activities:
    """Estimate each transcription factor's activity in each condition.

    Expression is regressed on connectivity by SIMPLS, with the genes as rows and both
    tables standardised. This is ``TFA.estimate`` of R's plsgenomics.

    Parameters
    ----------
    connectivity
        Genes × factors: how strongly each factor binds each gene.
    expression
        Genes × conditions. The two tables are aligned by their gene labels.
    ncomp, **options
        As in ``plsr``, except that ``"auto"`` takes the lowest cross-validated error.

    Examples
    --------
    >>> from plsmodels import datasets, tfa
    >>> tables = map(datasets.load, ["ecoli_connectivity", "ecoli_expression"])
    >>> tfa(*tables, ncomp=3).activities.shape
    (16, 23)
    """
    _require_gene_table("connectivity", connectivity)
    _require_gene_table("expression", expression)
    genes = connectivity.index.intersection(expression.index, sort=False)
    if len(genes) < 3:
        raise DataError(
            f"connectivity and expression share {len(genes)} gene labels. Both need a "
            "row per gene, under the same names; transpose a table that has the genes "
            "as columns."
        )
    if unmatched := len(connectivity) + len(expression) - 2 * len(genes):
        warn(
            f"{unmatched} gene(s) appear in only one of the tables and were left out.",
            DataWarning,
        )
    data = {
        "expression": expression.loc[genes],
        "connectivity": connectivity.loc[genes],
    }
    fixed: dict[str, Any] = {"method": "simpls", "scale": True, "scale_y": True}
    if ncomp == "auto":
        options.setdefault("rule", "min")
    fit = plsr("expression ~ connectivity", data, ncomp, **fixed, **options)
    activities = (
        pd.DataFrame(fit.coef())
        .iloc[1:]
        .set_axis(connectivity.columns)
        .set_axis(expression.columns, axis=1)
    )
    # The paper scales each weight, not each score, to length one.
    metafactors = fit.y_loadings() * (fit.projection() ** 2).sum() ** 0.5
    return Activities(activities, metafactors.set_axis(expression.columns), fit)
