"""What a method is given, and the table row that describes a method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import PlsError
from .operators import Operator, Selected, Whole
from .path import Path
from .problems import Problems
from .routes import cheapest_route, weighted_space
from .spaces import ColumnSpace, RowWeights, Space


@dataclass(frozen=True)
class Task:
    """A batch of scaled predictors and responses."""

    operator: Operator
    y: Array  # (F or 1, P, q, n)
    parameter: Any = None  # the method's own argument
    precise: bool = False  # avoid Gram matrices
    largest: int = 0  # the most components that will be asked of it
    likelihood: Any = None  # for the methods that look at more than a response

    @property
    def problems(self) -> Problems:
        return self.operator.problems

    def space(self, route: str) -> Space:
        if route == "columns":
            return ColumnSpace(self.operator, self.y)
        metric = RowWeights(self.problems.weights[:, :, None, None])
        return weighted_space(self.operator, metric, metric(self.y), route)

    def start(self, ncomp: int, *, explicit: bool = False) -> Path:
        """An empty path in the cheapest space; ``explicit`` if it will ``add``."""
        route = cheapest_route(self.operator, self.y.shape[2], ncomp)
        if self.precise or (explicit and route == "rows"):
            route = "products"
        return Path(self.space(route), ncomp)

    def start_with_gram(self, ncomp: int) -> Path:
        """An empty path in the space whose Gram matrix is the smaller."""
        tall = self.operator.width < self.problems.matrix.shape[0]
        return Path(self.space("columns" if tall else "rows"), ncomp)


def fixed_path(problems: Problems, y: Array | None = None) -> Path:
    """The fixed terms alone, as values on the rows; ``y`` is regressed on them."""
    y = np.zeros((1, 1, 0, problems.matrix.shape[0])) if y is None else y
    return Path(Task(Whole(problems, 0.0), y).space("products"), 0)


def always(n: int, width: int, blocks: int) -> bool:
    return True


def never(n: int, width: int, blocks: int) -> bool:
    return False


@dataclass(frozen=True)
class Method:
    """One way to choose components."""

    extract: Callable[[Task, int], Path]
    title: str
    source: str
    parameter: str | None = None  # the name of its own argument
    nested: bool = True  # a fit's leading components are the smaller fit
    one_response: bool = False
    per_response: bool = False  # has at most one component for each response
    scores: str = "deflated"  # or "unit" (length 1), "raw" (Xw), "opls"
    selects: bool = False  # leaves some predictors out
    #: Given the rows, columns and L: whether each problem's X is decomposed.
    decomposes: Callable[[int, int, int], bool] = never
    per_column: bool = False  # fits a model to each predictor
    explicit: bool = False  # holds every weight vector of each problem
    fits_outcome: bool = False  # its path's coefficients need no second stage
    streams: bool = False  # on tall data, fits the outcome without holding any score
    reconstructed: bool = False  # from a description, with no peer to check it
    remedy: str = "Use fewer components"  # if it does not converge
    if_wide: str = ""  # a warning, if it degenerates without more rows than columns

    def run(self, task: Task, ncomp: int) -> Path:
        """Extract, and do it again without Gram matrices if they lost too much."""
        path = self.extract(task, ncomp)
        if path.doubtful.any() and not task.precise:
            if task.problems.matrix.remote and not isinstance(task.operator, Selected):
                raise PlsError(
                    f"These Dask data are too ill-conditioned for {ncomp} components "
                    "from a Gram matrix. Lower ncomp or max_ncomp, pass scale=True, "
                    "drop collinear columns or gross outliers, or fit them in memory."
                )
            operator = task.operator.afresh()
            path = self.extract(replace(task, operator=operator, precise=True), ncomp)
        return path
