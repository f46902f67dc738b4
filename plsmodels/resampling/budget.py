"""Rough costs of a job: to cut it into pieces, and to refuse a hopeless one at once."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from itertools import pairwise

from ..components.routes import gram_pays, streams
from ..errors import PlsError
from ..outcomes.recipe import Recipe
from .procedure import Procedure
from .splits import Splits
from .study import Study

#: A job is refused if even a low estimate of its seconds on one core exceeds this.
LONGEST = 6 * 3600


def _decomposes(study: Study, recipe: Recipe) -> bool:
    """Whether each problem needs the singular vectors of its own X."""
    n, p = study.matrix.shape
    width = min(recipe.select or p, p)
    return recipe.method.decomposes(n, width, recipe.outcome.blocks)


def _footprint(study: Study, recipe: Recipe, ncomp: int, fits: int) -> tuple[int, int]:
    """The numbers held for each fold, and for each of its problems."""
    matrix, outcome, method = study.matrix, recipe.outcome, recipe.method
    (n, p), q, decomposes = matrix.shape, outcome.width, _decomposes(study, recipe)
    width = min(recipe.select or p, p)
    count, small = study.target.z.shape[1] + ncomp, min(n, width)
    path = 2 * count + 4 * q  # vectors
    pays = gram_pays(n, width, ncomp, 1 if method.streams else fits)
    gram = n > width and (decomposes or matrix.remote or (pays and not matrix.route))
    per_fold = 3 * n + 3 * small**2 * gram + 4 * p * (recipe.power > 0 and width == p)

    streamed = streams(matrix, width) and not decomposes and matrix.gaps is None
    if outcome.closed_form and gram and matrix.gaps is None:
        per_problem = width * path
    elif streamed and (outcome.closed_form or method.streams):
        per_problem = n * outcome.blocks * (8 + 2 * q) + 2 * width * path
    else:
        per_problem = n * (path + q * (2 * count + q) * (not outcome.closed_form))
    if matrix.route == "products":
        per_problem += 4 * p * q
    if width < p:  # its own copy of the chosen columns, and its ranking
        per_problem += n * width * (1 + (n > width)) + 3 * small**2
        per_problem += 4 * p * study.target.z.shape[1]
    if method.explicit or method.per_column or decomposes:
        per_problem += 2 * width * ncomp
    if decomposes:
        per_problem += (4 + q * q) * small**2
        per_problem += 2 * n * small * (not outcome.closed_form)
    return per_fold, per_problem


def _room(study: Study) -> int:
    if study.matrix.remote:
        return int(min(memory_limit(), 1e12)) // 32  # a quarter of the memory
    return study.matrix.room


def piece_shape(
    study: Study,
    procedures: Sequence[Procedure],
    folds: int,
    arrangements: int = 1,
    extra: int = 0,
) -> tuple[int, int]:
    """How many folds and arrangements to take at once.

    So many ``folds`` can share sums over the rows, and ``extra`` is held per problem.
    """
    sizes = [
        _footprint(study, recipe, each.ncomp, folds * arrangements)
        for each in procedures
        for recipe in each.recipes
    ]
    per_fold, per_problem = (max(each) for each in zip(*sizes, strict=True))
    per_problem += extra
    together = max(1, min(arrangements, study.matrix.room // per_problem))
    room = _room(study)
    folds = 1 if study.relearn else max(1, room // (per_fold + together * per_problem))
    # Many arrangements of one fold fill BLAS well enough, and stay in the cache.
    return 1 if together > 100 and not study.matrix.remote else folds, together


def even_spans(length: int, step: int) -> list[slice]:
    """Slices of at most ``step``: one, or an even number of about equal size."""
    count = -(-length // step)
    count = min(count + count % 2, length) if count > 1 else 1
    ends = [length * piece // count for piece in range(count + 1)]
    return [slice(*pair) for pair in pairwise(ends)]


def keeps_slopes(study: Study, procedure: Procedure, splits: Splits) -> bool:
    """Whether to hold the folds' models, which on tall data predict again cheaply."""
    matrix, outcome = study.matrix, procedure.outcome
    plain = matrix.route is None and matrix.gaps is None
    rows = matrix.shape[0] if procedure.every_row else splits.rows.shape[1]
    numbers = procedure.predicted(rows, 1) * len(splits)
    smaller = 4 * (study.target.z.shape[1] + matrix.shape[1]) < rows
    possible = plain and outcome.has_slopes and study.relearn is None
    return possible and smaller and numbers > matrix.room // 2


def nested_at_once(study: Study, procedure: Procedure, folds: int) -> int:
    """How many outer folds' inner predictions, on so many ``folds``, can be held."""
    n = study.matrix.shape[0]
    return max(1, 3 * _room(study) // (procedure.predicted(n, folds) + 4 * n))


def _seconds(study: Study, recipe: Recipe, ncomp: int) -> float:
    """A low estimate for one problem."""
    (n, p), outcome = study.matrix.shape, recipe.outcome
    width = min(recipe.select or p, p)
    small = min(n, width)
    nanoseconds = 0.07 * ncomp * small**2 + 0.1 * n * p * (width < p)
    if n <= width and recipe.power:
        nanoseconds += min(0.15 * ncomp * n * width, 0.035 * n * n * width) / 100
    if not outcome.closed_form:
        nanoseconds += 5 * n * ncomp + 0.05 * n * width * ncomp
    if recipe.method.per_column:
        nanoseconds += 40 * n * width * ncomp * (2 + ncomp / 2)
    elif _decomposes(study, recipe):
        nanoseconds += 0.2 * small**3 + 0.2 * n * small**2 * (not outcome.closed_form)
    if study.relearn:
        nanoseconds += 2 * n * p
    return nanoseconds / 1e9 * (1 if recipe.method.nested else ncomp / 2)


def memory_limit() -> float:
    """Bytes: the machine's memory, or this process's cap if that is less."""
    if os.name != "posix":
        return math.inf
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min(installed, cap) if cap > 0 else installed


def require_feasible(
    study: Study, procedure: Procedure, fits: int, kept: int, job: str, cheaper: str
) -> None:
    """``kept`` is how many numbers the job's results take."""
    seconds = fits * sum(_seconds(study, r, procedure.ncomp) for r in procedure.recipes)
    if any(recipe.method.per_column for recipe in procedure.recipes):
        cheaper += ", select= to screen the predictors first, or the default method"
    if seconds > LONGEST:
        raise PlsError(
            f"{job} would take at least {seconds / 3600:,.0f} hours. Use {cheaper}."
        )
    working = max(
        (
            6
            * min(*study.matrix.shape, r.select or math.inf) ** 2
            * _decomposes(study, r)
        )
        for r in procedure.recipes
    )
    if (needed := 8 * (kept + working)) > memory_limit():
        raise PlsError(
            f"{job} would need about {needed / 1e9:,.1f} GB of memory, and only "
            f"{memory_limit() / 1e9:,.1f} GB can be had. Use {cheaper}."
        )
