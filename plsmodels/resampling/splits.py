"""Ways to divide the rows into training and held-out sets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array, by_label
from ..components.weightings import Training
from ..errors import PlsError


def _padded(parts: Sequence[Array], width: int | None = None) -> Array:
    """Stack vectors, or stacks of them, with zeros to make up the lengths."""
    stacks = [np.atleast_2d(part) for part in parts]
    width = width or max(stack.shape[1] for stack in stacks)
    out = np.zeros((sum(map(len, stacks)), width), dtype=stacks[0].dtype)
    at = 0
    for stack in stacks:
        out[at : at + len(stack), : stack.shape[1]] = stack
        at += len(stack)
    return out


@dataclass(frozen=True)
class Splits:
    training: Training
    rows: Array  # (F, m): the held-out rows
    weights: Array  # (F, m), zero in the padding

    @classmethod
    def of_labels(cls, base: Array, labels: Array) -> Splits:
        """Hold out each label in turn; rows labelled -1 always train."""
        rows, filled = by_label(labels)
        rows, filled = rows[filled[:, 0]], filled[filled[:, 0]]
        weights = base[rows] * filled
        return cls(Training(base, rows, weights), rows, weights)

    @classmethod
    def of_pairs(cls, base: Array, pairs: Sequence[tuple[Array, Array]]) -> Splits:
        """From (training rows, held-out rows)."""
        left = [np.setdiff1d(np.arange(len(base)), train) for train, _ in pairs]
        training = Training(base, _padded(left), _padded([base[rows] for rows in left]))
        tests = [test for _, test in pairs]
        return cls(training, _padded(tests), _padded([base[rows] for rows in tests]))

    @classmethod
    def joined(cls, parts: Sequence[Splits]) -> Splits:
        left = _padded([part.training.rows for part in parts])
        removed = _padded([part.training.removed for part in parts])
        rows, weights = (
            _padded([getattr(p, n) for p in parts]) for n in ("rows", "weights")
        )
        return cls(Training(parts[0].training.base, left, removed), rows, weights)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, folds: slice) -> Splits:
        return Splits(self.training[folds], self.rows[folds], self.weights[folds])

    def kept(self, fold: int) -> Array:
        """The training rows of one fold."""
        return np.flatnonzero(self.training[fold : fold + 1].weights[0])

    def paired(self, first: Array, second: Array) -> Splits:
        """Of folds that share no row: splits that hold out two at once."""
        rows, weights = (
            np.hstack([a[first], a[second]]) for a in (self.rows, self.weights)
        )
        return Splits(Training(self.training.base, rows, weights), rows, weights)

    def inside(self, outer: Splits, fold: int) -> Splits:
        """These splits of a fold's training rows, restated in terms of all the rows."""
        kept = outer.kept(fold)
        own = self.training
        left = outer.training[fold : fold + 1]
        rows = np.hstack([kept[own.rows], left.rows.repeat(len(self), 0)])
        removed = np.hstack([own.removed, left.removed.repeat(len(self), 0)])
        return Splits(Training(left.base, rows, removed), kept[self.rows], self.weights)


def shuffled_units(
    n: int, groups: Array | None, strata: Array | None, rng: Any
) -> Array:
    """Each row's unit's place in a random order that keeps every stratum together."""
    unit = np.arange(n)
    if groups is not None:
        _, first, unit = np.unique(groups, return_index=True, return_inverse=True)
        n, strata = len(first), None if strata is None else strata[first]
    order = rng.permutation(n)
    if strata is not None:
        # Strata go by first appearance, so that their coding does not matter.
        _, seen, which = np.unique(
            strata[order], return_index=True, return_inverse=True
        )
        order = order[np.argsort(seen[which], kind="stable")]
    places = np.empty(n, dtype=np.intp)
    places[order] = np.arange(n)
    return places[unit]


@dataclass(frozen=True)
class Scheme:
    """How to cross-validate: by a count of random folds, given labels or a splitter.

    With none of the three it leaves out one row, or one group, at a time.
    """

    n: int
    count: int | None = None
    labels: Array | None = None
    splitter: Any = None
    groups: Array | None = None
    strata: Array | None = None
    seed: int = 0

    @property
    def drawn(self) -> bool:
        return self.count is not None

    @property
    def leaves_one_out(self) -> bool:
        return not self.drawn and self.labels is None and self.splitter is None

    @property
    def size(self) -> int:
        """About how many folds it makes."""
        if self.splitter is not None:
            return len(self.pairs())
        return self.count or len(np.unique(self.fold_labels()))

    def take(self, rows: Array) -> Scheme:
        labels, groups, strata = (
            None if each is None else each[rows]
            for each in (self.labels, self.groups, self.strata)
        )
        scheme = replace(self, n=len(rows), labels=labels, groups=groups, strata=strata)
        if labels is not None and len(np.unique(labels)) < 2:
            return replace(scheme, count=10, labels=None)
        return scheme

    def fold_labels(self, repeat: int = 0) -> Array:
        if self.count is not None:
            rng = np.random.default_rng([self.seed, repeat])
            return shuffled_units(self.n, self.groups, self.strata, rng) % self.count
        if self.labels is not None:
            return self.labels
        return np.arange(self.n) if self.groups is None else self.groups

    def pairs(self) -> list[tuple[Array, Array]]:
        y = np.zeros(self.n) if self.strata is None else self.strata
        groups = () if self.groups is None else (self.groups,)
        return list(self.splitter.split(np.zeros((self.n, 1)), y, *groups))

    def split(self, base: Array, repeat: int = 0) -> Splits:
        if self.splitter is not None:
            return Splits.of_pairs(base, self.pairs())
        splits = Splits.of_labels(base, self.fold_labels(repeat))
        if len(splits) < 2 or self.n - splits.rows.shape[1] < 2:
            raise PlsError(
                "There are too few rows, groups or folds to validate on: some fold "
                "would train on under 2 rows. Nested validation needs 3 folds or more. "
                "Check groups= and cv=, or give ncomp with cv=None."
            )
        return splits

    def inner(self, repeat: int = 0) -> Scheme:
        """The scheme inside each fold: the other folds, if there are enough of them."""
        if self.count is None or self.count < 5:
            return self
        return replace(self, count=None, labels=self.fold_labels(repeat))

    def halves(self, base: Array, count: int, share: float, stratify: bool) -> Splits:
        """Random splits that train on this share of the units."""
        rng, parts = np.random.default_rng([self.seed, 2**31]), []
        for _ in range(count):
            places = shuffled_units(
                self.n, self.groups, self.strata if stratify else None, rng
            )
            # Spacing the training units evenly gives each stratum its share.
            units = places.max() + 1
            wanted = int(np.clip(round(share * units), 2, units - 1))
            phase = rng.integers(units)
            trains = ((places + 1) * wanted + phase) // units > (
                places * wanted + phase
            ) // units
            parts.append(Splits.of_labels(base, np.where(trains, -1, 0)))
        return Splits.joined(parts)
