"""Permutation tests of held-out performance.

The outcome moves together with its covariates, against the part of X that those
covariates do not explain. Selection and every automatic choice are made afresh.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array, spans
from ..errors import PlsError
from ..outcomes.base import HeldOut
from .budget import piece_shape
from .holdout import hold_out
from .procedure import Procedure
from .splits import Scheme, Splits
from .study import Study
from .workers import Workers

#: Held-out predictions without components and with the chosen ones, to (P,) values.
Statistic = Callable[[HeldOut], Array]


def _within(cells: Array, keys: Array) -> Array:
    """Orders (count, n) that shuffle the rows within each cell, by keys in [0, 1)."""
    orders = np.empty(keys.shape, dtype=np.intp)
    orders[:, np.argsort(cells, kind="stable")] = np.argsort(cells + keys)
    return orders


def _row_orders(scheme: Scheme, places: slice) -> Array:
    """Orders that leave the folds as good for each shuffle as for the real outcome.

    Stratified folds flatter the outcome they were balanced on, so each fold keeps its
    make-up. So do given folds, which may be sites or batches.
    """
    stream = np.random.PCG64([scheme.seed, 1]).advance(2 * scheme.n * places.start)
    keys = np.random.Generator(stream).random((places.stop - places.start, 2, scheme.n))
    if scheme.labels is not None:
        return _within(scheme.labels, keys[:, 0])
    if not scheme.drawn or scheme.strata is None:
        return np.argsort(keys[:, 0])
    alike = _within(scheme.strata, keys[:, 0])
    by_fold = _within(scheme.fold_labels(), keys[:, 1])
    return np.take_along_axis(alike, by_fold, 1)


def _group_order(study: Study, groups: Array, rng: np.random.Generator) -> Array:
    """Swap whole groups' outcomes. If they vary inside groups, shuffle there too."""
    target = study.target
    _, first, unit, sizes = np.unique(groups, True, True, True)
    known = np.vstack([target.y[0], target.z[0], target.offset])
    if (known == known[:, first[unit]]).all():
        return first[rng.permutation(len(first))[unit]]
    # Only groups of one size can trade places.
    order = np.empty(len(groups), dtype=np.intp)
    shuffled = np.lexsort(
        (rng.random(len(unit)), rng.random(len(first))[unit], sizes[unit])
    )
    order[np.lexsort((unit, sizes[unit]))] = shuffled
    return order


def _judge(procedure: Procedure, held: HeldOut, statistic: Statistic) -> Array:
    chosen = procedure.candidate(*procedure.choose(held, [procedure.ncomp]))
    both = np.hstack([np.zeros_like(chosen), chosen])[None, :, :, None, None]
    return statistic(
        replace(held, predictions=np.take_along_axis(held.predictions, both, 2))
    )


def _on_fixed_folds(
    study: Study,
    procedure: Procedure,
    scheme: Scheme,
    statistic: Statistic,
    splits: Splits,
    places: slice,
) -> Array:
    orders = _row_orders(scheme, places)
    if places.start == 0:
        orders[0] = np.arange(scheme.n)
    return _judge(
        procedure,
        hold_out(study, [procedure], splits, orders=orders)[0].held,
        statistic,
    )


def _on_fresh_folds(
    study: Study,
    procedure: Procedure,
    scheme: Scheme,
    statistic: Statistic,
    splits: Splits,
    places: slice,
) -> Array:
    values = []
    for place in range(places.start, places.stop):
        rng = np.random.default_rng([scheme.seed, 1, place])
        order, own = np.arange(scheme.n), splits
        if place and scheme.groups is None:
            order = rng.permutation(scheme.n)
        elif place and scheme.groups is not None:
            order = _group_order(study, scheme.groups, rng)
        if place and scheme.strata is not None:
            own = replace(scheme, strata=scheme.strata[order]).split(
                study.weights, place
            )
        (run,) = hold_out(study, [procedure], own, orders=order[None])
        values.append(_judge(procedure, run.held, statistic))
    return np.concatenate(values)


def _require_room(study: Study, scheme: Scheme) -> None:
    """Refuse when no shuffle could change the outcome."""
    y, rng = study.target.y[0], np.random.default_rng(0)
    if scheme.groups is not None:
        orders = np.array([_group_order(study, scheme.groups, rng) for _ in range(20)])
        cause = "the groups differ in size and their covariates vary inside them"
        remedy = "Average each group's rows, or keep an equal number from each"
    elif scheme.labels is not None:
        orders = _row_orders(scheme, slice(0, 20))
        cause = "it is constant within each given fold"
        remedy = "Pass those labels as groups="
    else:
        return
    if all((y[:, order] == y).all() for order in orders):
        raise PlsError(f"The outcome cannot be shuffled, because {cause}. {remedy}.")


def permute(
    study: Study,
    procedure: Procedure,
    scheme: Scheme,
    statistic: Statistic,
    count: int,
    workers: Workers,
) -> Array:
    """The statistic of the real outcome, then of ``count`` shuffles."""
    _require_room(study, scheme)
    study, splits = study.beyond_covariates(), scheme.split(study.weights)
    # Folds of a row or two leave too little to shuffle inside them.
    cramped = scheme.drawn and scheme.strata is not None and scheme.n < 4 * len(splits)
    if scheme.groups is not None or scheme.splitter is not None or cramped:
        run, step = _on_fresh_folds, 10
    else:
        # Each arrangement also has its own order and target, and copies of them.
        kept = procedure.predicted(scheme.n, len(splits)) + 12 * scheme.n
        step = piece_shape(study, [procedure], len(splits), count + 1)[1]
        step = min(step, study.matrix.room // kept, 500)
        run = _on_fixed_folds
    pieces = [
        (study, procedure, scheme, statistic, splits, s) for s in spans(count + 1, step)
    ]
    return np.concatenate(list(workers.map(run, pieces)))


def p_value(losses: Array) -> float:
    """The share of the arrangements that did as well as the first, real one."""
    slack = 1e-10 * abs(losses[0]) if np.isfinite(losses[0]) else 0
    return float(np.mean(losses <= losses[0] + slack))
