"""Several fits, scored on identical splits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PlsError, require_choice
from ..outcomes.classes import Classes
from ..reporting.summary import Section, Summary
from ..resampling.holdout import hold_out
from ..resampling.nesting import honest
from ..resampling.study import Study
from . import folds
from .fit import Fit
from .options import count
from .resampled import rerandomize_all
from .results import Printable


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Printable):
    """``table`` has a row per fit; ``splits`` one per fit and repeat or split."""

    table: pd.DataFrame
    splits: pd.DataFrame
    scheme: str

    def wide(self, measure: str) -> pd.DataFrame:
        """One measure, with the first part of the fits' tuple labels down the side."""
        require_choice("measure", measure, self.table.columns)
        column = self.table[measure]
        if column.index.nlevels == 1:
            return column.to_frame().T
        rows, columns = column.index.get_level_values(0), column.droplevel(0).index
        table = column.unstack(list(range(1, column.index.nlevels)))
        return table.reindex(index=rows.unique(), columns=columns.unique())

    def summary(self) -> Summary:
        table = self.table.copy()
        if table.index.nlevels > 2:
            table.index = pd.Index(
                [", ".join(map(str, label)) for label in table.index]
            )
        return Summary(
            f"Comparison on identical splits: {self.scheme}",
            [],
            [Section("table", "", table)],
        )


def _labelled(fits: Any) -> dict[Any, Fit]:
    given = (
        list(fits.values() if isinstance(fits, Mapping) else fits)
        if isinstance(fits, Mapping | Sequence)
        else []
    )
    if not given or not all(isinstance(fit, Fit) for fit in given):
        raise PlsError("compare takes a list of fits, or a dict from labels to fits.")
    if isinstance(fits, Mapping):
        return dict(fits)
    return {
        f"{i}: {fit.call} {fit.settings['method']}": fit
        for i, fit in enumerate(given, 1)
    }


def _require_same_rows(fits: dict[Any, Fit]) -> None:
    (lead_label, lead), *others = fits.items()
    a = lead._trained.design
    for label, fit in others:
        b = fit._trained.design
        same = {
            "rows": a.rows.index.equals(b.rows.index),
            "outcome": np.array_equal(a.y, b.y)
            and set(lead._outcome.measures) & set(fit._outcome.measures),
            "weights": np.array_equal(a.weights, b.weights),
            "groups": np.array_equal(a.groups, b.groups),  # type: ignore[arg-type]
        }
        for what in (name for name, holds in same.items() if not holds):
            raise PlsError(
                f"Fits {lead_label!r} and {label!r} differ in their {what}, so they "
                "cannot share splits. Fit them to the same rows, with the same "
                "outcome, weights and groups."
                + f" {folds.FOUND_GROUPS}"
                * (what == "groups")
            )


def _same_study(a: Study, b: Study) -> bool:
    if a.relearn or b.relearn or a.matrix.shape != b.matrix.shape:
        return False
    pairs = zip(vars(a.target).values(), vars(b.target).values(), strict=True)
    return all(np.array_equal(*pair) for pair in pairs) and a.matrix.equals(b.matrix)


def _teams(fits: list[Fit]) -> list[list[Fit]]:
    """Fits to the same arrays share their screening and components."""
    teams: list[list[Fit]] = []
    for fit in fits:
        team = next(
            (t for t in teams if _same_study(t[0]._trained.study, fit._trained.study)),
            None,
        )
        if team is None:
            teams.append([fit])
        else:
            team.append(fit)
    return teams


def _cross_validate(team: list[Fit], scheme: Any, repeats: int) -> list[pd.DataFrame]:
    lead = team[0]._trained
    study, workers = lead.study, lead.workers("Comparing")
    procedures = [replace(fit._trained.procedure, every_size=False) for fit in team]
    for fit, procedure in zip(team, procedures, strict=True):
        fit._trained.require_feasible(
            scheme, repeats, "This comparison", "fewer folds", nested=procedure.chooses
        )
    tables: list[list[dict[str, float]]] = [[] for _ in team]
    for repeat in range(repeats):
        runs = hold_out(study, procedures, scheme.split(study.weights, repeat), workers)
        for fit, procedure, run, rows in zip(
            team, procedures, runs, tables, strict=True
        ):
            held = honest(study, procedure, scheme.inner(repeat), run.held, workers)
            rows.append({"ncomp": fit.ncomp} | procedure.outcome.row(held))
            if isinstance(procedure.outcome, Classes):
                rows[-1]["correct"] = round(
                    (1 - rows[-1]["error"]) * held.weight.sum(), 9
                )
    return [
        pd.DataFrame(rows, pd.RangeIndex(1, repeats + 1, name="repeat"))
        for rows in tables
    ]


def _with_counts(table: pd.DataFrame) -> pd.DataFrame:
    for part, size in (("cv", "n_train"), ("test", "n_test")):
        if f"{part}_error" in table:
            table[f"{part}_correct"] = (
                (1 - table[f"{part}_error"]) * table[size]
            ).round(9)
    return table.drop(columns=["n_train", "n_test"])


def _unpooled(table: pd.DataFrame) -> pd.DataFrame:
    """Without the figures that pool several responses, which ``scale_y`` reweighs."""
    pooled = table.filter(regex="^(cv_|test_)?(rmsep|q2)$").columns
    return (
        table.drop(columns=pooled) if len(table.filter(like="q2_").columns) else table
    )


def compare(
    fits: Mapping[Any, Fit] | Sequence[Fit],
    *,
    cv: Any = None,
    repeats: int = 1,
    n: int | None = None,
    train_size: float | None = None,
    stratify: bool | None = None,
    seed: int | None = None,
) -> Comparison:
    """Score several fits to the same rows on identical splits.

    Every fit is made again in each split, and nested if it chooses anything. The best
    of many rows is still optimistic; to choose among settings, tune them within one
    fit.

    Parameters
    ----------
    fits
        A list, or a dict from labels. Tuple labels suit ``Comparison.wide``.
    cv, repeats
        The validation, as in ``Fit.cross_validate``; by default the first fit's.
    n, train_size, stratify
        With ``n``, average over that many random splits, as in ``Fit.rerandomize``.

    Examples
    --------
    >>> from plsmodels import compare, datasets, plsr
    >>> pls = plsr("octane ~ .", datasets.load("gasoline"), ncomp=3, cv="loo")
    >>> compare({"PLS": pls, "PCR": pls.update(method="pca")}).table.round(2)
         ncomp  rmsep    q2
    PLS    3.0   0.26  0.97
    PCR    3.0   1.25  0.32
    """
    fits = _labelled(fits)
    _require_same_rows(fits)
    lead = next(iter(fits.values()))
    teams, trained = _teams(list(fits.values())), lead._trained
    scheme = (
        lead._scheme_for(cv, None, seed, repeats)
        if cv is not None or trained.validated or n is None
        else None
    )
    if n is None:
        if train_size is not None or stratify is not None:
            raise PlsError(
                "train_size= and stratify= belong to random splits. Give their number, "
                "n=."
            )
        assert scheme is not None
        found = [_cross_validate(team, scheme, repeats) for team in teams]
        text = folds.describe(scheme, len(scheme.split(trained.study.weights)), repeats)
    else:
        if repeats != 1:
            raise PlsError("repeats= cannot be used with n=. Raise n instead.")
        share = 0.5 if train_size is None else train_size
        stratify = stratify is None or stratify
        plain = lead._reseeded(trained.plain, seed)
        found = [
            list(
                map(
                    _with_counts,
                    rerandomize_all(team, plain, scheme, n, share, stratify)[0],
                )
            )
            for team in teams
        ]
        text = f"means of {count('n', n)} random splits, training on {share:.0%}"
    by_fit = {
        id(fit): table
        for team, tables in zip(teams, found, strict=True)
        for fit, table in zip(team, tables, strict=True)
    }
    tables = {label: by_fit[id(fit)] for label, fit in fits.items()}
    if len({fit.settings.get("scale_y") for fit in fits.values()}) > 1:
        tables = {label: _unpooled(table) for label, table in tables.items()}
    means = pd.DataFrame(
        [table.mean() for table in tables.values()], pd.Index(list(tables))
    )
    return Comparison(means, pd.concat(tables), text)
