"""Which rows do not look like the training rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..components import distances
from ..errors import require_choice
from ..outcomes.geometry import Geometry, own_rows
from ..resampling.distances import held_out_distances
from .data import fixed_terms
from .options import fraction
from .uncertainty import Intervals

LIMITS = ("calibrated", "jackson_mudholkar", "moment")


class Diagnostics(Intervals):
    @property
    def _scores_gaps(self) -> bool:
        return self._blueprint.missing == "nipals"

    def _geometry(self, size: int) -> Geometry:
        return self._kept(
            f"geometry {size}",
            lambda: Geometry.of(self._trained.solution, size, gaps=self._scores_gaps),
        )

    def _rows_to_judge(
        self, newdata: Any
    ) -> tuple[Callable[[slice], Array], Array, pd.Index, Array]:
        """A way to fetch X, the fixed terms, the labels, and the usable rows."""
        if newdata is None:
            fetch, z = own_rows(self._trained.solution.problems, np.arange(self.nobs))
            return fetch, z, self._index, np.ones(self.nobs, dtype=bool)
        rows = self._blueprint.apply(newdata)

        def dense(part: slice) -> Array:
            x = rows.x[part]
            return x.toarray() if hasattr(x, "toarray") else np.asarray(x)

        return dense, fixed_terms(rows, self._blueprint), rows.index, rows.complete

    def _held_out_distances(self, size: int) -> tuple[Array, Array]:
        """T² and Q of rows under models that did not see them, and their weights."""
        trained = self._trained
        scheme = trained.scheme("A limit for new rows", ', or pass limits="moment"')
        splits = trained.splits
        if len(splits) > 20:
            splits = replace(scheme, count=20, labels=None, splitter=None).split(
                trained.study.weights
            )
        workers = trained.workers("Refitting")
        return held_out_distances(
            trained.study, trained.recipe, size, splits, self._scores_gaps, workers
        )

    def _moments(self, size: int, rows: str) -> Array:
        """(2, 4): the moments of T² and of Q.

        ``rows`` is ``"all"`` the training rows, the ``"ordinary"`` ones, or
        ``"held out"``.
        """

        def compute() -> Array:
            if rows == "held out":
                values, weights = self._held_out_distances(size)
            else:
                values = self._geometry(size).distances(*self._rows_to_judge(None)[:2])
                weights = self._trained.study.weights
            used = distances.ordinary(values[0]) & distances.ordinary(values[1])
            used |= rows == "all"
            return np.array([distances.moments(v[used], weights[used]) for v in values])

        return self._kept(f"moments {rows} {size}", compute)

    def _limits(self, size: int, alpha: float, limits: str, fresh: bool) -> list[float]:
        if limits == "calibrated":
            both = self._moments(size, "held out" if fresh else "ordinary")
            return [
                distances.shifted_limit(each, alpha / 2, fresh=fresh) for each in both
            ]
        geometry, q = self._geometry(size), self._moments(size, "all")[1]
        t2 = distances.hotelling_limit(q[0], len(geometry.on_scores), alpha)
        if limits == "moment":
            return [t2, distances.box_limit(q, alpha)]
        fetch, z, *_ = self._rows_to_judge(None)
        residuals = geometry.split(fetch(slice(None)), z)[1]
        weights = self._trained.study.weights
        return [t2, distances.jackson_mudholkar_limit(residuals, weights, alpha)]

    def outliers(
        self,
        newdata: Any = None,
        *,
        ncomp: int | None = None,
        alpha: float = 0.05,
        limits: str = "calibrated",
    ) -> pd.DataFrame:
        """Hotelling's T² and the residual Q of each row, their limits, and a flag.

        By default about ``alpha`` of ordinary rows are flagged: each limit is a scaled
        χ² quantile at ``alpha / 2``. For new rows it is fitted to the distances of
        held-out rows, since on wide data the training rows' residuals are far too
        small.

        ``limits="jackson_mudholkar"`` or ``"moment"`` gives the textbook limits of
        mdatools, each at ``alpha`` and from the training residuals.
        """
        size = self._size(ncomp)
        require_choice("limits", limits, LIMITS)
        t2_limit, q_limit = self._limits(
            size, fraction("alpha", alpha), limits, newdata is not None
        )
        fetch, z, index, complete = self._rows_to_judge(newdata)
        t2, q = np.where(complete, self._geometry(size).distances(fetch, z), np.nan)
        # At full rank Q is rounding error, and so would its limit be.
        negligible = self._geometry(size).negligible(self._scaling)
        beyond = (t2 > t2_limit) | (q > max(q_limit, negligible))
        flags = (
            pd.arrays.BooleanArray(beyond, ~complete) if not complete.all() else beyond
        )
        columns = {
            "t2": t2,
            "q": q,
            "t2_limit": t2_limit,
            "q_limit": q_limit,
            "outlier": flags,
        }
        return pd.DataFrame(columns, index)

    def contributions(
        self, newdata: Any = None, *, statistic: str = "q", ncomp: int | None = None
    ) -> pd.DataFrame:
        """Each predictor's part of each row's ``"q"`` or ``"t2"``; a row sums to it."""
        require_choice("statistic", statistic, ("q", "t2"))
        fetch, z, index, complete = self._rows_to_judge(newdata)
        parts = self._geometry(self._size(ncomp)).contributions(
            fetch(slice(None)), z, statistic
        )
        parts[~complete] = np.nan
        return pd.DataFrame(parts, index, self._terms)
