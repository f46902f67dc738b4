"""X as a Dask array: each product is one pass, made of the dense products of blocks."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from ..arrays import Array, spans, weighted_gram
from ..errors import PlsError
from .dense_matrix import DenseMatrix
from .matrix import Matrix, typical_row


class DaskMatrix(Matrix):
    """Blocks of whole rows if X is tall, and of whole columns if it is wide."""

    remote = True

    def __init__(self, x: Any) -> None:
        self.shape = n, p = x.shape
        self.tall = n > p
        self.route = "columns" if self.tall else "rows"
        cut, whole = (0, 1) if self.tall else (1, 0)
        (few,) = _compute([x[[0, n // 2, n - 1]]])
        self.origin = typical_row(few)
        if x.numblocks[whole] > 1:
            limit = max(16 * x.chunksize[0] * x.chunksize[1], 2**20)
            x = x.rechunk(
                {cut: "auto", whole: -1}, block_size_limit=limit, method="tasks"
            )
        self.blocks = list(x.to_delayed().ravel())
        self.starts = np.cumsum([0, *x.chunks[cut]])
        self._spans = [slice(*ends) for ends in pairwise(self.starts.tolist())]
        self._most_grams = max(20, 4_000_000 // p**2)  # from one block in one pass

    def _pass(
        self, function: Callable[..., Array], *arguments: Iterable[Any], add: bool
    ) -> Any:
        """``function(block, ...)`` of every block: their sum, or else a list."""
        from dask import delayed

        origins = self._shared(self.origin) if self.tall else self._cut(self.origin)
        each = zip(self.blocks, origins, *arguments, strict=False)
        tasks = [delayed(_on_block)(function, *own) for own in each]
        if not add:
            return _compute(tasks)
        while len(tasks) > 1:  # in pairs, so that a worker holds few results at once
            pairs = zip(tasks[::2], tasks[1::2], strict=False)
            tasks = [a + b for a, b in pairs] + tasks[len(tasks) // 2 * 2 :]
        return np.array(_compute(tasks)[0])  # what Dask returns may be read-only

    def _cut(self, values: Array) -> list[Array]:
        return [np.ascontiguousarray(values[..., span]) for span in self._spans]

    def _shared(self, values: Array | None) -> Iterable[Any]:
        from dask import delayed

        return repeat(None if values is None else delayed(values))

    def _product(self, function: Callable[..., Array], v: Array, add: bool) -> Array:
        if add:
            return self._pass(function, self._cut(v), add=True)
        return np.concatenate(self._pass(function, self._shared(v), add=False), -1)

    def left(self, v: Array) -> Array:
        return self._product(DenseMatrix.left, v, self.tall)

    def right(self, w: Array) -> Array:
        return self._product(DenseMatrix.right, w, not self.tall)

    def moments(self, weights: Array) -> tuple[Array, Array]:
        sums, squares = self._product(_moments, weights, self.tall)
        return sums, squares

    def row_gram(self, scale: Array | None) -> Array:
        scales = self._shared(None) if scale is None else self._cut(scale)
        return self._pass(DenseMatrix.row_gram, scales, add=True)

    def _by_block(self, rows: Array) -> tuple[list[Array], list[Array]]:
        """Each block's places in ``rows.ravel()``, and their (fold, row) pairs."""
        owners = self.starts.searchsorted(rows.ravel(), "right") - 1
        ends = np.bincount(owners, minlength=len(self.blocks)).cumsum()
        places = np.split(np.argsort(owners, kind="stable"), ends[:-1])
        pairs = [
            np.array([at // rows.shape[1], rows.flat[at] - start], np.int32)
            for at, start in zip(places, self.starts, strict=False)
        ]
        return places, pairs

    def left_on(self, rows: Array, v: Array) -> Array:
        if not self.tall:
            return super().left_on(rows, v)
        places, pairs = self._by_block(rows)
        flat = v.swapaxes(0, 1).reshape(v.shape[1], -1)
        parts = [flat[:, at] for at in places]
        return self._pass(_left_on, pairs, parts, repeat(len(rows)), add=True)

    def right_on(self, rows: Array, w: Array) -> Array:
        if not self.tall:
            return super().right_on(rows, w)
        places, pairs = self._by_block(rows)
        out = np.empty((w.shape[1], rows.size))
        parts = self._pass(_right_on, pairs, self._shared(w), add=False)
        for at, part in zip(places, parts, strict=True):
            out[:, at] = part
        return out.reshape(-1, *rows.shape).swapaxes(0, 1)

    def settle(self, folds: Array | None) -> None:
        if self._folds is None and folds is not None and folds.max() < self._most_grams:
            self._folds = folds

    def _grams_by_fold(self, folds: Array, base: Array) -> Array:
        pairs = [
            np.array([own, np.arange(len(own))], np.int32) for own in self._cut(folds)
        ]
        return self._pass(
            _grams, pairs, self._cut(base), repeat(folds.max() + 1), add=True
        )

    def _gram_of(self, rows: Array, weights: Array) -> Array:
        if rows.shape[1] == 1:
            raise PlsError(
                "cv='loo' is not available for tall Dask data, since every row would "
                "need an X'X of its own. Give cv a fold count."
            )
        grams = []
        for some in spans(len(rows), self._most_grams):
            places, pairs = self._by_block(rows[some])
            parts = [weights[some].flat[at] for at in places]
            grams.append(
                self._pass(_grams, pairs, parts, repeat(len(rows[some])), add=True)
            )
        return np.concatenate(grams)

    def columns(self, index: Array) -> Array:
        distinct, place = np.unique(index, return_inverse=True)
        parts = np.split(distinct, distinct.searchsorted(self.starts[1:-1]))
        local = [part - start for part, start in zip(parts, self.starts, strict=False)]
        found = self._pass(DenseMatrix.columns, local, add=False)
        return np.concatenate(found)[place.reshape(index.shape)]

    def take(self, rows: Array) -> Matrix:
        raise PlsError(
            "rerandomize() is not available for Dask data, since every split would "
            "need passes of its own. Use cross_validate(repeats=)."
        )

    def original(self, rows: Array) -> Array:
        raise PlsError(
            "outliers() and contributions() need the training rows in memory, and "
            "these are Dask data. Fit a sample of the rows in memory for them."
        )


def _compute(tasks: list[Any]) -> tuple[Any, ...]:
    import dask

    with warnings.catch_warnings():
        # Vectors over the rows travel in the graph, from which a lost task is redone.
        warnings.filterwarnings("ignore", "Sending large graph")
        return dask.compute(*tasks)


def _on_block(
    function: Callable[..., Array], block: Array, origin: Array, *arguments: Any
) -> Array:
    return function(DenseMatrix(block - origin, origin), *arguments)


def _moments(block: DenseMatrix, weights: Array) -> Array:
    return np.array(block.moments(weights))


def _each_fold(block: DenseMatrix, pairs: Array) -> Iterable[tuple[int, Array, Array]]:
    folds, rows = pairs
    for fold in np.unique(folds):
        own = folds == fold
        yield fold, own, block.rows(rows[own])


def _left_on(block: DenseMatrix, pairs: Array, v: Array, count: int) -> Array:
    out = np.zeros((count, len(v), block.shape[1]))
    for fold, own, x in _each_fold(block, pairs):
        out[fold] = v[:, own] @ x
    return out


def _right_on(block: DenseMatrix, pairs: Array, w: Array) -> Array:
    out = np.empty((w.shape[1], pairs.shape[1]))
    for fold, own, x in _each_fold(block, pairs):
        out[:, own] = w[fold] @ x.T
    return out


def _grams(block: DenseMatrix, pairs: Array, weights: Array, count: int) -> Array:
    out = np.zeros((count, block.shape[1], block.shape[1]))
    for fold, own, x in _each_fold(block, pairs):
        out[fold] = weighted_gram(x, weights[own])
    return out
