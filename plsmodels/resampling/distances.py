"""T² and Q of rows under models that did not see them."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..outcomes.geometry import Geometry, own_rows
from ..outcomes.recipe import Recipe
from ..outcomes.solution import Solution
from .splits import Splits
from .study import Study
from .workers import Workers


def _of_fold(
    study: Study, recipe: Recipe, size: int, fold: Splits, gaps: bool
) -> Array:
    problems = study.problems(fold.training)
    geometry = Geometry.of(Solution(recipe, problems, size), size, gaps=gaps)
    return geometry.distances(*own_rows(problems, fold.rows[fold.weights > 0]))


def held_out_distances(
    study: Study,
    recipe: Recipe,
    size: int,
    splits: Splits,
    gaps: bool,
    workers: Workers,
) -> tuple[Array, Array]:
    """The distances (2, N), and the rows' weights."""
    pieces = [
        (study, recipe, size, splits[f : f + 1], gaps) for f in range(len(splits))
    ]
    distances = np.hstack(list(workers.map(_of_fold, pieces)))
    return distances, splits.weights[splits.weights > 0]
