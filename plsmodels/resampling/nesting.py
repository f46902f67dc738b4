"""Nested validation: every choice is made again inside each training fold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array, spans
from ..outcomes.base import HeldOut
from ..threads import in_threads
from .budget import nested_at_once
from .holdout import hold_out, part_of
from .procedure import Procedure
from .splits import Scheme, Splits
from .study import Study
from .workers import ALONE, Workers

#: Splits to their held-out predictions.
Validate = Callable[[Splits], HeldOut]
#: The place of an outer fold among those in hand, to its inner validation.
Inside = Callable[[int], HeldOut]


def _on_other_folds(
    validate: Validate, outer: Splits, folds: Array, every_row: bool
) -> Inside:
    """Fold g inside f trains on the same rows as f inside g, so one fit serves both."""
    count, width = outer.rows.shape
    own = folds[:, None]
    others = np.arange(count - 1) + (np.arange(count - 1) >= own)
    codes = np.minimum(own, others) * count + np.maximum(own, others)
    distinct, pairs = np.unique(codes, return_inverse=True)
    held = validate(outer.paired(*np.divmod(distinct, count)))

    def inside(place: int) -> HeldOut:
        pair, other = pairs.reshape(codes.shape)[place], others[place]
        if every_row or held.expand is not None:
            predictions = held.predictions[pair]
        else:
            halves = held.predictions.reshape(*held.predictions.shape[:-1], 2, width)
            predictions = halves[pair, ..., 1 * (other > folds[place]), :]
        inner = Splits(held.training[pair], outer.rows[other], outer.weights[other])
        return replace(held, predictions=predictions, **vars(inner))

    return inside


def _on_fresh_folds(
    validate: Validate, outer: Splits, folds: Array, scheme: Scheme
) -> Inside:
    inner = []
    for fold in folds:
        kept = outer.kept(fold)
        splits = scheme.take(kept).split(outer.training.base[kept])
        inner.append(splits.inside(outer, fold))
    held, ends = validate(Splits.joined(inner)), np.cumsum([0, *map(len, inner)])
    return lambda place: part_of(held, slice(*ends[place : place + 2]), inner[place])


def _choose_inside(
    study: Study,
    procedure: Procedure,
    scheme: Scheme,
    outer: Splits,
    folds: Array,
    limits: list[int],
    workers: Workers,
) -> list[tuple[Array, Array]]:
    """For some outer folds and each limit, the chosen candidate and its calibration."""

    def validate(splits: Splits) -> HeldOut:
        return hold_out(study, [procedure], splits, workers)[0].held

    if scheme.drawn or scheme.splitter is not None or len(outer) < 3:
        inside = _on_fresh_folds(validate, outer, folds, scheme)
    else:
        inside = _on_other_folds(validate, outer, folds, procedure.every_row)

    def choose(place: int) -> tuple[Array, Array]:
        held = inside(place)
        chosen = procedure.candidate(*procedure.choose(held, limits))[0]
        distinct, which = np.unique(chosen, return_inverse=True)
        return chosen, procedure.outcome.final_factor(held.pick(distinct))[which]

    places = range(len(folds))
    large = procedure.predicted(scheme.n, 1) > 100_000
    return in_threads(choose, places) if large else list(map(choose, places))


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
    procedure = procedure.measuring()
    parts = list(spans(len(outer), nested_at_once(study, procedure, inner.size)))
    # The workers share out the outer folds, or else the fits inside them.
    within, folds = workers if len(parts) == 1 else ALONE, np.arange(len(outer))
    pieces = [(study, procedure, inner, outer, folds[f], limits, within) for f in parts]
    found = [each for piece in workers.map(_choose_inside, pieces) for each in piece]
    chosen, factors = map(np.array, zip(*found, strict=True))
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
