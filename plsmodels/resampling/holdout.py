"""Held-out predictions of every candidate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Array, joined
from ..outcomes.base import HeldOut
from .budget import even_spans, keeps_slopes, piece_shape
from .procedure import Procedure
from .splits import Splits
from .study import Study
from .workers import ALONE, Workers


@dataclass(frozen=True)
class Run:
    """One procedure's held-out predictions, and which of the fits converged."""

    held: HeldOut
    converged: Array  # (F, P, C)


def _predict_piece(
    study: Study,
    procedures: Sequence[Procedure],
    slopes: Sequence[bool],
    splits: Splits,
    orders: Array | None,
) -> list[tuple[Array, Array]]:
    problems = study.problems(splits.training, orders)
    jobs = [
        (i, j, r)
        for i, each in enumerate(procedures)
        for j, r in enumerate(each.recipes)
    ]
    found, previous = {}, None
    # Recipes with the same columns run together, and their arrays are then let go.
    for i, j, recipe in sorted(jobs, key=lambda job: -(job[2].select or 0)):
        if previous is not None and recipe.select != previous.select:
            problems.forget({"path", "selected"})
        rows = None if procedures[i].every_row else splits.rows
        found[i, j] = recipe.predict(problems, procedures[i].sizes, rows, slopes[i])
        previous = recipe
    problems.forget()
    results = []
    for i, procedure in enumerate(procedures):
        parts = zip(*(found[i, j] for j in range(len(procedure.recipes))), strict=True)
        predictions, converged = (joined(part, 2) for part in parts)
        results.append((predictions, converged))
    return results


def hold_out(
    study: Study,
    procedures: Sequence[Procedure],
    splits: Splits,
    workers: Workers = ALONE,
    orders: Array | None = None,
) -> list[Run]:
    """Fit every candidate to every training set, and predict what it left out."""
    arrangements = 1 if orders is None else len(orders)
    step = piece_shape(study, procedures, len(splits), arrangements)[0]
    parts = even_spans(len(splits), step)
    slopes = [keeps_slopes(study, each, splits) for each in procedures]
    pieces = [(study, procedures, slopes, splits[folds], orders) for folds in parts]
    target = study.target if orders is None else study.target.take(orders)
    runs = []
    for folds, found in zip(parts, workers.map(_predict_piece, pieces), strict=True):
        for i, results in enumerate(found):
            if not folds.start:
                predictions, converged = (
                    np.empty((len(splits), *a.shape[1:]), a.dtype) for a in results
                )
                held = HeldOut(
                    predictions, splits.rows, splits.weights, target, splits.training
                )
                if slopes[i]:
                    expand = partial(procedures[i].outcome.expand, study.matrix)
                    held = replace(held, expand=expand)
                runs.append(Run(held, converged))
            runs[i].held.predictions[folds], runs[i].converged[folds] = results
    return runs


def part_of(held: HeldOut, folds: slice, splits: Splits) -> HeldOut:
    """Some folds of a run on joined splits, as if it had been on ``splits`` alone."""
    predictions = held.predictions[folds]
    if held.expand is None and predictions.shape[-1] == held.rows.shape[-1]:
        predictions = predictions[..., : splits.rows.shape[1]]
    return replace(held, predictions=predictions, **vars(splits))
