"""From the ``cv`` argument to a validation scheme."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import PlsError
from ..formula import Design
from ..outcomes.base import Outcome
from ..resampling.splits import Scheme
from .options import count

#: For an error about groups, which the user may not have given.
FOUND_GROUPS = "Without groups=, replicates are the groups; fit.notes names them."


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "get_n_splits")


def gives_labels(cv: Any) -> bool:
    """Whether ``cv`` is a fold per row, or the name of a column of them."""
    if isinstance(cv, str):
        return cv != "loo"
    return hasattr(cv, "__len__") and not is_splitter(cv)


def draws_folds(cv: Any) -> bool:
    """Whether the splits are ours to choose, and so to keep replicates together."""
    return not (gives_labels(cv) or is_splitter(cv))


def _as_labels(scheme: Scheme) -> Scheme:
    """Run a splitter once, if it holds out each row once and trains on the rest."""
    try:
        pairs = scheme.pairs()
    except ValueError as error:
        raise PlsError(
            f"The splitter given as cv= refused these rows: {error}"
        ) from None
    if any(np.max(rows, initial=0) >= scheme.n for pair in pairs for rows in pair):
        raise PlsError(
            f"The splitter given as cv= names rows beyond the {scheme.n} in use, since "
            "some were left out. Pass the fold labels themselves as cv=."
        )
    labels = np.full(scheme.n, -1)
    for fold, (train, test) in enumerate(pairs):
        units = np.arange(scheme.n) if scheme.groups is None else scheme.groups
        if np.isin(units[test], units[train]).any():
            raise PlsError(
                "The splitter given as cv= trains and tests on the same group or row. "
                "Use a group-aware splitter such as GroupKFold, or a fold count. "
                + FOUND_GROUPS
            )
        labels[test] = fold
    partition = sum(len(test) for _, test in pairs) == scheme.n and labels.min() >= 0
    if partition and all(len(train) + len(test) == scheme.n for train, test in pairs):
        return replace(scheme, splitter=None, labels=labels)
    return scheme


def scheme_for(
    cv: Any, labels: Array | None, plain: Scheme, outcome: Outcome
) -> Scheme:
    """``plain`` carries the rows, groups, strata and seed."""
    groups, strata = plain.groups, plain.strata
    units = plain.n if groups is None else len(np.unique(groups))
    if labels is not None:
        if (
            groups is not None
            and len(np.unique(np.stack([groups, labels]), axis=1).T) > units
        ):
            raise PlsError(
                "The folds given as cv= split a group between training and testing. "
                f"Give each group one fold, or pass a fold count. {FOUND_GROUPS}"
            )
        scheme = replace(plain, labels=labels)
    elif is_splitter(cv):
        scheme = _as_labels(replace(plain, splitter=cv))
    elif isinstance(cv, str):
        scheme = plain
    else:
        other = ', "loo", one fold label per row, a splitter or None'
        folds = min(count("cv", cv, 2, other), units)
        if outcome.needs_training_rows and strata is not None:
            folds = min(folds, max(int(strata.sum()) // 2, 3), max(plain.n // 3, 2))
        return replace(plain, count=folds)
    singly = scheme.labels is not None and len(np.unique(scheme.labels)) == plain.n
    if outcome.needs_training_rows and (scheme.leaves_one_out or singly):
        raise PlsError(
            'cv="loo" cannot judge a survival model, since concordance needs pairs of '
            "held-out rows. Give a fold count, such as cv=10."
        )
    return scheme


def describe(scheme: Scheme, folds: int, repeats: int = 1) -> str:
    if scheme.leaves_one_out:
        return (
            "leave-one-out"
            if scheme.groups is None
            else f"leave one of {folds} groups out"
        )
    if not scheme.drawn:
        return f"{folds} given folds"
    text = f"{folds} {'random' if scheme.strata is None else 'stratified'} folds"
    if scheme.groups is not None:
        text += " of whole groups"
    return (
        text
        + (f" × {repeats} repeats" if repeats > 1 else "")
        + f", seed {scheme.seed}"
    )


def require_classes_to_spare(design: Design, scheme: Scheme) -> None:
    """A class must be trained on while some of it is held out."""
    classes = design.blueprint.classes
    if classes is None:
        return
    codes = design.y[:, 0].astype(int)
    units, kind = np.arange(scheme.n), "row"
    if scheme.groups is not None:
        units, kind = scheme.groups, "group"
    if scheme.labels is not None:
        units, kind = scheme.labels, "fold"
    lone = [c for k, c in enumerate(classes) if np.ptp(units[codes == k]) == 0]
    if lone:
        raise PlsError(
            f"Class {', '.join(map(repr, lone))} of {design.blueprint.y_names[0]!r} "
            f"{'each lie' if len(lone) > 1 else 'lies'} in a single {kind}, so "
            "validation could never both train on it and test it. Merge or drop such "
            "classes, or give ncomp with cv=None."
        )
