"""X as a NumPy array."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import BLOCK, Array, flip, gram_of, spans, weighted_gram
from ..threads import LARGE, in_threads
from .matrix import Finish, Matrix, typical_row


def _shifted(x: Array, origin: Array, order: Array | None) -> Array:
    """``x[order] - origin``, in place of ``x`` if that is writeable."""
    out = x if x.flags.writeable else np.empty_like(x)
    n, p = x.shape

    def by_rows(rows: slice) -> None:
        np.subtract(x[rows if order is None else order[rows]], origin, out=out[rows])

    def by_columns(cols: slice) -> None:
        if order is None:
            np.subtract(x.T[cols], origin[cols, None], out=out.T[cols])
        else:  # shifting first brings the block into the cache in order
            block = x.T[cols] - origin[cols, None]
            block.take(order, 1, out.T[cols], "wrap")

    if x.size < LARGE and order is None:
        np.subtract(x, origin, out=out)
    elif x.strides[0] < x.strides[1]:
        in_threads(by_columns, spans(p, BLOCK // 4 // n))
    else:
        in_threads(by_rows, spans(n, BLOCK // 8 // p))
    return out


def _rows_left_out(weights: Array) -> Array | None:
    """The row that each weighting lacks, if they differ in nothing else."""
    which, rows = np.nonzero(weights != weights.max(0))
    lone = np.array_equal(which, np.arange(len(weights)))
    return rows if lone and not weights[which, rows].any() else None


class DenseMatrix(Matrix):
    """A private, shifted copy of X. A writeable ``x`` is taken over and overwritten.

    The copy of a tall X is made in the order of the folds, so that each is a slice.
    """

    def __init__(self, x: Array, origin: Array | None = None) -> None:
        self.shape = x.shape
        if x.strides[1] < x.strides[0] and len(x) < x.shape[1]:
            self.pass_cost = 0.8  # BLAS is quickest along long runs of memory
        if origin is None:
            self._source, self.origin = x, np.nan_to_num(typical_row(x))
        else:
            self._x, self.origin = x, origin
        self._order: Array | None = None  # which row each stored row is
        self._place: Array | None = None  # and where each row is stored

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "_by_column"}

    @cached_property
    def _x(self) -> Array:
        return _shifted(vars(self).pop("_source"), self.origin, self._order)

    def settle(self, folds: Array | None) -> None:
        (n, p), source = self.shape, vars(self).get("_source")
        count = 0 if folds is None else folds.max() + 1
        suits = folds is not None and count <= 20 and BLOCK < n * p and count * p < n
        if suits and self._folds is None:
            self._folds = folds
        if source is None:
            return
        # Rows cannot be reordered in place, but are then cheap to gather.
        by_columns = source.strides[0] < source.strides[1]
        if self._folds is not None and (by_columns or not source.flags.writeable):
            self._order = np.argsort(self._folds.astype(np.int8), kind="stable")
            self._place = np.empty_like(self._order)
            self._place[self._order] = np.arange(n)
        self._x  # noqa: B018

    def _stored(self, v: Array) -> Array:
        """The last axis in the order of the stored rows."""
        return v if self._order is None else v.take(self._order, -1)

    def _restored(self, v: Array) -> Array:
        return v if self._place is None else v.take(self._place, -1)

    def rows(self, rows: Array) -> Array:
        """``X[rows]``, as a view if they are stored side by side."""
        places = rows if self._place is None else self._place[rows]
        first, last = places.flat[0], places.flat[-1]
        if last - first == places.size - 1 and (np.diff(places.ravel()) == 1).all():
            return self._x[first : last + 1].reshape(*rows.shape, -1)
        return self._x[places]

    def mark_gaps(self) -> None:
        """Record where X holds NaN."""
        missing = np.isnan(self._x)
        if missing.any():
            from scipy.sparse import csr_array

            self.gaps, self._x[missing] = csr_array(missing, dtype=float), 0.0

    def take(self, rows: Array) -> DenseMatrix:
        part = DenseMatrix(self.rows(rows), self.origin)
        part.gaps = None if self.gaps is None else self.gaps[rows]
        return part

    def equals(self, other: Matrix) -> bool:
        if self is other or not isinstance(other, DenseMatrix):
            return self is other
        plain = self.gaps is None and other.gaps is None
        pairs = (
            (self._order, other._order),
            (self.origin, other.origin),
            (self._x, other._x),
        )
        return plain and all(np.array_equal(*pair) for pair in pairs)  # type: ignore[arg-type]

    def original(self, rows: Array) -> Array:
        x = self.rows(rows) + self.origin
        if self.gaps is not None:
            x[self.gaps[rows].nonzero()] = np.nan
        return x

    def left(self, v: Array) -> Array:
        return self._stored(v) @ self._x

    def right(self, w: Array) -> Array:
        return self._restored(w @ self._x.T)

    def there_and_back(self, v: Array, scale: Array) -> Array:
        (n, p), count = self.shape, v.shape[0] * v.shape[1]
        if n > 500 or count < 4 or self._order is not None:
            return super().there_and_back(v, scale)
        # A block at a time, so that the way back finds everything in the cache.
        flat, out = v.reshape(count, n), np.zeros((count, n))
        for cols in spans(p, BLOCK // 2 // (n + count)):
            block = self._x[:, cols]
            w = (flat @ block).reshape(*v.shape[:2], -1)
            w *= np.square(scale[..., cols])
            out += w.reshape(count, -1) @ block.T
        return out.reshape(v.shape)

    def _pieces(self, rows: Array) -> list[tuple[slice, slice]]:
        """Parts of ``rows`` (F, m) whose rows of X take bounded memory."""
        step = max(BLOCK // self.shape[1], 256)
        folds = spans(len(rows), step // rows.shape[1])
        return [(some, part) for some in folds for part in spans(rows.shape[1], step)]

    def left_on(self, rows: Array, v: Array) -> Array:
        out = np.zeros((*v.shape[:2], self.shape[1]))
        pieces = self._pieces(rows)

        def product(piece: tuple[slice, slice]) -> Array:
            own, block = v[piece[0], :, piece[1]], self.rows(rows[piece])
            if own.shape[1] > 3:
                return own @ block
            return (own[:, :, None] @ block[:, None])[:, :, 0]  # faster one at a time

        sums = in_threads(product, pieces)
        for (folds, _), part in zip(pieces, sums, strict=True):
            out[folds] += part
        return out

    def right_on(self, rows: Array, w: Array) -> Array:
        out = np.empty((*w.shape[:2], rows.shape[1]))

        def fill(piece: tuple[slice, slice]) -> None:
            folds, part = piece
            out[folds, :, part] = w[folds] @ flip(self.rows(rows[folds, part]))

        in_threads(fill, self._pieces(rows))
        return out

    def _moments_of(self, weights: Array, cols: slice) -> tuple[Array, Array]:
        x = self._x[:, cols]
        first, *others = spans(len(x), BLOCK // 4 // x.shape[1])
        sums = weights[:, first] @ x[first]
        squares = weights[:, first] @ np.square(x[first])
        for rows in others:
            sums += weights[:, rows] @ x[rows]
            squares += weights[:, rows] @ np.square(x[rows])
        return sums, squares

    def _moments_less_one(
        self, weights: Array, rows: Array, cols: slice
    ) -> tuple[Array, Array]:
        """Of weightings that each lack one of ``rows``: by subtraction, if safe."""
        base = weights.max(0, keepdims=True)
        sums, squares = self._moments_of(base, cols)
        x = self._x[rows, cols]
        gone = x * base.T[rows]
        left = np.subtract(squares, np.multiply(x, gone, out=x), out=x)
        if (left.min(0) < squares / 16).any():  # one row holds most of a column
            return self._moments_of(weights, cols)
        return np.subtract(sums, gone, out=gone), left

    def from_moments(self, weights: Array, finish: Finish) -> Array:
        (n, p), weights = self.shape, self._stored(weights)
        moments = partial(self._moments_of, weights)
        if len(weights) > 20 and (rows := _rows_left_out(weights)) is not None:
            moments = partial(self._moments_less_one, weights, rows)

        def block(cols: slice) -> Array:  # small enough to finish in the cache
            return finish(cols, *moments(cols))

        blocks = spans(p, max(BLOCK // 2 // (n + 2 * len(weights)), 100))
        large = n * p > LARGE or len(weights) * p > BLOCK
        return np.concatenate(list((in_threads if large else map)(block, blocks)), -1)

    def moments(self, weights: Array) -> tuple[Array, Array]:
        sums, squares = self.from_moments(weights, lambda _, *both: np.array(both))
        return sums, squares

    @cached_property
    def sum_of_squares(self) -> float:
        if "kernel" in vars(self):
            return float(np.trace(self.kernel[0]))
        flat = self._x.ravel("K")
        return float(flat @ flat)

    def row_gram(self, scale: Array | None) -> Array:
        (n, p), x = self.shape, self._x
        if scale is None:
            grams = gram_of(x)[None]
        else:
            grams = np.zeros((len(scale), n, n))
            for cols in spans(p, max(BLOCK // 2 // n, 1024)):
                for gram, each in zip(grams, scale, strict=True):
                    gram += gram_of(x[:, cols] * each[cols])
        return self._restored(flip(self._restored(grams)))

    def _gram_of(self, rows: Array, weights: Array) -> Array:
        if self._place is not None:  # gathering is far quicker in the stored order
            order = np.argsort(self._place[rows])
            rows, weights = (np.take_along_axis(a, order, 1) for a in (rows, weights))
        p = self.shape[1]
        grams = np.zeros((len(rows), p, p))
        for folds, part in self._pieces(rows):
            block = self.rows(rows[folds, part])
            grams[folds] += weighted_gram(block, weights[folds, part])
        return grams

    def foresee(self, v: Array, base: Array) -> None:
        """Take both sums of each fold in one pass, while a block is in the cache."""
        if self._folds is None or "_fold_grams" in vars(self):
            return
        folds, weighted, p = self._folds, v * base, self.shape[1]
        grams, crosses = (np.zeros((folds.max() + 1, k, p)) for k in (p, len(v)))

        def add_up(fold: int) -> None:
            members = np.flatnonzero(folds == fold)
            for _, part in self._pieces(members[None]):
                own = members[part]
                block = self.rows(own)
                grams[fold] += weighted_gram(block, base[own])
                crosses[fold] += weighted.take(own, 1) @ block

        in_threads(add_up, range(len(grams)))
        self._fold_grams = folds, base, grams
        self._fold_cross = folds, weighted, crosses

    @cached_property
    def _by_column(self) -> Array:
        # Gathering contiguous columns is several times faster, if a copy is cheap.
        return np.ascontiguousarray(self._x.T) if self._x.size < 6e6 else self._x.T

    def columns(self, index: Array) -> Array:
        return self._restored(self._by_column[index])

    def less(self, scores: Array, loadings: Array) -> DenseMatrix:
        x = self._stored(scores).T @ loadings
        rest = DenseMatrix(np.subtract(self._x, x, out=x), self.origin)
        rest._folds, rest._order, rest._place = self._folds, self._order, self._place
        return rest
