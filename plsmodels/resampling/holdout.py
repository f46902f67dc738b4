"""Held-out predictions: plain, nested, and over random splits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, spans
from ..outcomes.base import HeldOut
from .budget import piece_shape
from .procedure import Procedure
from .splits import Scheme, Splits
from .study import Study
from .workers import ALONE, Workers


@dataclass(frozen=True)
class Run:
    """One procedure's held-out predictions, and which of the fits converged."""

    held: HeldOut
    converged: Array  # (F, P, C)


def _predict_piece(
    study: Study, procedures: Sequence[Procedure], splits: Splits, orders: Array | None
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
        found[i, j] = recipe.predict(problems, procedures[i].sizes, splits.rows)
        previous = recipe
    problems.forget()
    results = []
    for i, procedure in enumerate(procedures):
        parts = zip(*(found[i, j] for j in range(len(procedure.recipes))), strict=True)
        predictions, converged = (_joined(part, 2) for part in parts)
        results.append((predictions, converged))
    return results


def _joined(parts: Sequence[Array], axis: int) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def hold_out(
    study: Study,
    procedures: Sequence[Procedure],
    splits: Splits,
    workers: Workers = ALONE,
    orders: Array | None = None,
) -> list[Run]:
    """Fit every candidate to every training set, and predict what it left out."""
    step = piece_shape(study, procedures, 1 if orders is None else len(orders))[0]
    step = -(-len(splits) // -(-len(splits) // step))  # pieces of equal size
    pieces = [
        (study, procedures, splits[folds], orders) for folds in spans(len(splits), step)
    ]
    target = study.target if orders is None else study.target.take(orders)
    runs = []
    for parts in zip(*workers.map(_predict_piece, pieces), strict=True):
        predictions, converged = (_joined(part, 0) for part in zip(*parts, strict=True))
        held = HeldOut(
            predictions, splits.rows, splits.weights, target, splits.training
        )
        runs.append(Run(held, converged))
    return runs


def _part(held: HeldOut, folds: slice, splits: Splits) -> HeldOut:
    predictions = held.predictions[folds]
    if predictions.shape[-1] == held.rows.shape[-1]:
        predictions = predictions[..., : splits.rows.shape[1]]
    return HeldOut(
        predictions, splits.rows, splits.weights, held.target, splits.training
    )


def _choose_inside(
    study: Study, procedure: Procedure, scheme: Scheme, outer: Splits, limits: list[int]
) -> tuple[Array, Array]:
    """For each outer fold and limit, the chosen candidate and its calibration."""
    inner = []
    for fold in range(len(outer)):
        kept = outer.kept(fold)
        inner.append(scheme.take(kept).split(study.weights[kept]).inside(outer, fold))
    (run,) = hold_out(study, [procedure], Splits.joined(inner))
    chosen, factors, at = [], [], 0
    for splits in inner:
        held = _part(run.held, slice(at, at := at + len(splits)), splits)
        chosen.append(procedure.candidate(*procedure.choose(held, limits))[0])
        distinct, place = np.unique(chosen[-1], return_inverse=True)
        factors.append(procedure.outcome.final_factor(held.pick(distinct))[place])
    return np.array(chosen), np.array(factors)


def nest(
    study: Study,
    procedure: Procedure,
    inner: Scheme,
    held: HeldOut,
    limits: list[int],
    workers: Workers = ALONE,
) -> tuple[HeldOut, Array]:
    """Make every choice again inside each fold of ``held``, for each ``ncomp`` limit.

    Also gives the candidates (F, limits) that the folds chose.
    """
    outer = Splits(held.training, held.rows, held.weights)
    step = max(1, piece_shape(study, [procedure], 1)[0] // len(outer))
    pieces = [
        (study, procedure, inner, outer[f], limits)
        for f in spans(len(outer), min(step, 32))
    ]
    chosen, factors = map(
        np.concatenate, zip(*workers.map(_choose_inside, pieces), strict=True)
    )
    predictions = np.take_along_axis(
        held.predictions, chosen[:, None, :, None, None], 2
    )
    return replace(held, predictions=predictions, factor=factors[:, None]), chosen


def honest(
    study: Study,
    procedure: Procedure,
    inner: Scheme,
    held: HeldOut,
    workers: Workers = ALONE,
) -> HeldOut:
    """The predictions of the procedure as a whole: nested if it chooses anything."""
    if procedure.chooses:
        return nest(study, procedure, inner, held, [procedure.ncomp], workers)[0]
    return held.pick([procedure.candidate(0, procedure.ncomp)])


def _validate_half(
    study: Study, procedures: Sequence[Procedure], scheme: Scheme, rows: Array
) -> list[tuple[int, float, dict[str, float]]]:
    """What each procedure chooses on these rows, its factor, and its validation."""
    study, scheme = study.take(rows), scheme.take(rows)
    found = []
    runs = hold_out(study, procedures, scheme.split(study.weights))
    for procedure, run in zip(procedures, runs, strict=True):
        outcome = procedure.outcome
        chosen = procedure.candidate(*procedure.choose(run.held, [procedure.ncomp]))[0]
        factor = outcome.final_factor(run.held.pick(chosen))[0]
        table = outcome.row(honest(study, procedure, scheme.inner(), run.held))
        found.append((int(chosen[0]), factor, table))
    return found


def rerandomize(
    study: Study,
    procedures: Sequence[Procedure],
    scheme: Scheme | None,
    halves: Splits,
    workers: Workers,
) -> list[list[dict[str, float]]]:
    """For each procedure and split: the training half's validation, and the test."""
    procedures = [replace(procedure, every_size=False) for procedure in procedures]
    inside: list[list[tuple[int, float, dict[str, float]]]]
    if scheme is None:
        inside = [[(0, 1.0, {})] * len(procedures)] * len(halves)
    else:
        pieces = [
            (study, procedures, scheme, halves.kept(s)) for s in range(len(halves))
        ]
        inside = list(workers.map(_validate_half, pieces))
    tables = []
    for i, run in enumerate(hold_out(study, procedures, halves, workers)):
        procedure, rows = procedures[i], []
        for s, (chosen, factor, validation) in enumerate(each[i] for each in inside):
            one = slice(s, s + 1)
            test = _part(run.held, one, halves[one]).pick([chosen])
            tested = procedure.outcome.row(
                replace(test, factor=np.full((1, 1, 1), factor))
            )
            rows.append(
                {"ncomp": procedure.sizes[chosen % len(procedure.sizes)]}
                | {f"cv_{name}": value for name, value in validation.items()}
                | {f"test_{name}": value for name, value in tested.items()}
            )
        tables.append(rows)
    return tables
