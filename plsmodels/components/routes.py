"""Which space is quickest for a batch, by a rough count of nanoseconds."""

from __future__ import annotations

import math

from ..arrays import Array
from .matrix import Matrix
from .operators import Operator, Selected
from .spaces import Metric, RowSpace, Space, StreamedSpace

#: Nanoseconds for each product of two numbers in a Gram matrix.
GRAM = 0.035
#: With no more columns than this, an X'X for each fold takes little time or memory.
NARROW = 400


def _multiply(size: int, count: float) -> float:
    """Reading a matrix once, then arithmetic for each of ``count`` vectors."""
    return size * (0.3 + 0.07 * count)


def streams(matrix: Matrix, width: int) -> bool:
    """Whether a batch that goes by products is held by its coefficients."""
    n, p = matrix.shape
    return matrix.route is None and width == p and n >= max(4 * p, 2000)


def gram_pays(n: int, p: int, steps: int, fits: int) -> bool:
    """Whether X'X is likely to be formed, if so many fits to tall data can share it."""
    with_gram = GRAM * n * p * p + fits * (4 * p * p + steps * _multiply(p * p, 1))
    return p <= NARROW or with_gram < 2 * steps * _multiply(n * p, fits)


def _of_selected(operator: Operator, vectors: int, steps: int) -> tuple[float, float]:
    n, p = operator.problems.matrix.shape[0], operator.width
    forming = (0.1 if p < n else 0.05) * n * p * min(n, p)
    using = steps * _multiply(min(n, p) ** 2, vectors)
    return forming + using, 2 * steps * _multiply(n * p, vectors)


def _of_whole(operator: Operator, vectors: int, steps: int) -> tuple[float, float]:
    matrix, training = operator.problems.matrix, operator.problems.training
    (folds, arrangements), (n, p) = operator.problems.shape, matrix.shape
    each = arrangements * vectors
    products = 2 * steps * matrix.pass_cost * _multiply(n * p, folds * each)
    if p < n:
        if folds > 1 and 3 * folds * p * p > matrix.room:
            return math.inf, products
        forming = matrix.gram_passes(training) * GRAM * n * p * p
        return forming + folds * (4 * p * p + steps * _multiply(p * p, each)), products
    grams = folds if operator.power else 1
    forming = 0 if grams == 1 and "kernel" in vars(matrix) else grams * GRAM * n * n * p
    return forming + grams * steps * _multiply(n * n, each * folds / grams), products


def cheapest_route(operator: Operator, vectors: int, steps: int) -> str:
    """``"products"``, ``"streamed"``, ``"rows"`` (XX') or ``"columns"`` (X'X).

    Each of ``steps`` applies the kernel to ``vectors`` vectors per problem.
    """
    matrix, selected = operator.problems.matrix, isinstance(operator, Selected)
    if matrix.route and not selected:
        return matrix.route
    costs = _of_selected if selected else _of_whole
    with_gram, without = costs(operator, vectors, steps)
    if without <= with_gram:
        return by_products(operator)
    return "rows" if operator.width >= matrix.shape[0] else "columns"


def by_products(operator: Operator) -> str:
    """The route that forms no Gram matrix."""
    problems = operator.problems
    batch = problems.shape != (1, 1) and streams(problems.matrix, operator.width)
    return "streamed" if batch else "products"


def weighted_space(
    operator: Operator, metric: Metric, response: Array, route: str, blocks: int = 1
) -> Space:
    """The space under any metric; ``route`` cannot be ``"columns"``."""
    rows = RowSpace(operator, metric, response, gram=route == "rows", blocks=blocks)
    return StreamedSpace(rows) if route == "streamed" else rows
