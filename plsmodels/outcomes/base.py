"""What every outcome provides, so that resampling need not know which it has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array, dot, flip, ratio, take_rows
from ..components import screens
from ..components.matrix import Matrix
from ..components.path import Path
from ..components.problems import Problems, Target
from ..components.report import on_shifted_terms
from ..components.task import Task
from ..components.weightings import Training
from ..threads import cached

#: The measures for which more is better.
GAINS = frozenset({"q2", "auc", "concordance", "loglik", "trend"})


def as_loss(name: str, values: Array) -> Array:
    """A measure turned so that less is better; an undefined value is the worst."""
    return np.nan_to_num(
        -values if name.split("_")[0] in GAINS else values, nan=np.inf, posinf=np.inf
    )


@dataclass(frozen=True)
class Quadratic:
    """Class k scores ``constant[k] - |whiten[k] (features - mean[k])|² / 2``."""

    mean: Array  # (..., K, J)
    whiten: Array  # (..., K, J, J), lower triangular
    constant: Array  # (..., K)

    def distances(self, features: Array) -> Array:
        """(..., J, m) to each feature's half squared distance, (..., K, J, m)."""
        return (
            self.whiten @ (features[..., None, :, :] - self.mean[..., None])
        ) ** 2 / 2


@dataclass(frozen=True)
class Head:
    """The second stage of a batch, for each of C model sizes."""

    coef: Array  # (F, P, C, d, J), on the path's basis
    converged: Array  # (F, P, C)
    loglik: Array | None = None  # (F, P, C)
    firth: Array | None = None  # (F, P, C): Firth's penalty stood in for a failed fit


@dataclass(frozen=True)
class HeldOut:
    """Predictions of C candidate models for the rows that F folds held out."""

    predictions: Array  # (F, P, C, d, m), or all n rows where the outcome needs them
    rows: Array  # (F, m)
    weights: Array  # (F, m), zero in the padding
    target: Target
    training: Training
    factor: Array | None = None  # (F, P, C): calibration learnt elsewhere
    #: If given, ``predictions`` holds the models' slopes, and this makes the real ones.
    expand: Callable[[Array, Target, Array | None], Array] | None = None

    def pick(self, candidates: Any) -> HeldOut:
        factor = None if self.factor is None else self.factor[:, :, candidates]
        return replace(
            self, predictions=self.predictions[:, :, candidates], factor=factor
        )

    def only(self, arrangement: int) -> HeldOut:
        predictions = self.predictions[:, [arrangement]]
        return replace(
            self, predictions=predictions, target=self.target.only(arrangement)
        )

    @cached
    def _places(self) -> tuple[Array, ...]:
        return np.nonzero(self.weights)

    def flatten(self, values: Array) -> Array:
        """(F, ..., m) to (..., N), over the N held-out rows of all folds."""
        flat = np.moveaxis(values, 0, -2).reshape(*values.shape[1:-1], -1)
        return flat if self.weights.all() else flat[..., np.flatnonzero(self.weights)]

    @property
    def fold(self) -> Array:
        return self._places[0]

    @cached
    def row(self) -> Array:
        return self.rows[self._places]

    @cached
    def weight(self) -> Array:
        return self.weights[self._places]

    @cached
    def y(self) -> Array:
        """(P, 1, q, N)"""
        return self.target.y[:, None, :, self.row]

    @property
    def own(self) -> Array:
        """(F, P, C, d, m): the predictions of just the held-out rows."""
        if self.expand is not None:
            return self.expand(self.predictions, self.target, self.rows)
        if self.predictions.shape[-1] == self.rows.shape[-1]:
            return self.predictions
        return take_rows(self.predictions, self.rows)

    @property
    def everywhere(self) -> Array:
        """(F, P, C, d, n), for an outcome that needs the training rows' too."""
        if self.expand is None:
            return self.predictions
        return self.expand(self.predictions, self.target, None)

    @cached
    def flat(self) -> Array:
        """(P, C, d, N)"""
        return self.flatten(self.own)

    def mean(self, values: Array) -> Array:
        return values @ self.weight / self.weight.sum()

    def blocks(self) -> Array:
        """Each fold's block. A block is calibrated from the others; ten are enough."""
        return np.arange(len(self.rows)) % 10


def leading(coef: Array, k: int, sizes: Sequence[int]) -> Array:
    """Coefficients (F, P, d, J) on orthogonal scores, cut to each model size."""
    kept = np.arange(coef.shape[-1]) < k + np.asarray(sizes)[:, None]
    return coef[:, :, None] * kept[:, None]


def spread(values: Array, weights: Array) -> Array:
    """The standard error of a mean over the last axis, with frequency weights."""
    total = weights.sum(-1)
    centred = values - (dot(values, weights) / total)[..., None]
    return np.sqrt(ratio(dot(centred**2, weights), total * (total - 1)))


class Outcome(ABC):
    """Subclasses are frozen dataclasses of options."""

    criterion: ClassVar[str]  # the measure that chooses among candidates
    rule: ClassVar[str] = "min"
    #: Its measures, bar the criterion, need the training rows' predictions too.
    needs_training_rows: ClassVar[bool] = False
    calibrate = False

    @property
    @abstractmethod
    def measures(self) -> tuple[str, ...]:
        """The names that ``measure`` takes."""

    @property
    def headline(self) -> tuple[str, ...]:
        """The measures that a summary leads with."""
        return self.measures

    @property
    def comparable(self) -> tuple[str, ...]:
        """The headline measures that are fair to the baseline, best first."""
        return self.headline

    @property
    def evidence(self) -> str:
        """The measure a permutation test uses; ties would cost it its level."""
        return self.criterion

    @property
    def width(self) -> int:
        """About how many numbers a row's response or prediction takes."""
        return 1

    @property
    def closed_form(self) -> bool:
        """Whether its second stage needs only cross-products, not the rows."""
        return False

    @property
    def has_slopes(self) -> bool:
        """Whether its link is linear in X, so that ``slopes`` can stand for it."""
        return True

    @property
    def blocks(self) -> int:
        """L: how many linear predictors one component spans."""
        return 1

    @property
    def absorbed(self) -> int:
        """How many of the first fixed terms a baseline hazard stands in for."""
        return 0

    def strata(self, target: Target) -> Array | None:
        """The labels that folds should hold in equal shares."""
        return None

    def most_components(self, target: Target, training: Training) -> int | None:
        """A limit of the second stage, if it has one."""
        return None

    def estimable(self, problems: Problems) -> Array:
        """(F,): which training sets hold every kind of row that the model describes."""
        return np.ones(problems.shape[0], dtype=bool)

    def separation(self, problems: Problems) -> str | None:
        """If some covariate has no finite estimate by itself, what to say of it."""
        return None

    def likelihood(self, problems: Problems) -> Any:
        return None

    @abstractmethod
    def response(self, problems: Problems) -> Array:
        """What the components are built to explain: (F or 1, P, q, n)."""

    def rank(self, problems: Problems) -> screens.Ranking:
        return screens.correlation(problems, self.response(problems))

    @property
    def screen_key(self) -> Any:
        """Equal for outcomes that rank the predictors alike."""
        return self

    @property
    def response_key(self) -> Any:
        """Equal for outcomes that give the components the same response."""
        return self

    @abstractmethod
    def regress(self, path: Path, task: Task, sizes: Sequence[int]) -> Head: ...

    def link(
        self, head: Head, path: Path, sizes: Sequence[int], rows: Array | None
    ) -> Array:
        """Linear predictors (F, P, C, d, m), with the offset."""
        values = path.values(rows)
        flat = head.coef.reshape(*head.coef.shape[:2], -1, head.coef.shape[-1])
        eta = flat @ values.reshape(*values.shape[:3], -1)
        eta = eta.reshape(*head.coef.shape[:3], -1, values.shape[-1])
        offset = path.space.operator.problems.target.offset[None, :, None, None]
        if offset.any():
            eta += offset if rows is None else take_rows(offset, rows)
        return eta

    def finish(self, eta: Array) -> Array:
        """Linear predictors (..., d, m) as the predictions that are measured."""
        return eta

    def predict(
        self, head: Head, path: Path, sizes: Sequence[int], rows: Array | None
    ) -> Array:
        return self.finish(self.link(head, path, sizes, rows))

    def slopes(self, head: Head, path: Path) -> Array:
        """The models as coefficients (F, P, C, d, k + p), for ``expand``."""
        flat = head.coef.reshape(*head.coef.shape[:2], -1, head.coef.shape[-1])
        both = np.concatenate(on_shifted_terms(path, flat), -1)
        return both.reshape(*head.coef.shape[:3], -1, both.shape[-1])

    def expand(
        self, matrix: Matrix, slopes: Array, target: Target, rows: Array | None
    ) -> Array:
        """What ``predict`` gives, from the models' ``slopes``."""
        k, p = target.z.shape[1], matrix.shape[1]
        z, offset = target.z[None, :, None], target.offset[None, :, None, None]
        on_x = slopes[..., k:].reshape(len(slopes), -1, p)
        if rows is None:
            eta = matrix.right(on_x.reshape(-1, p))
        else:
            eta = matrix.right_on(rows, on_x)
            z, offset = take_rows(z, rows), take_rows(offset, rows)
        eta = eta.reshape(*slopes.shape[:-1], -1)
        eta += slopes[..., :k] @ z if k > 1 else slopes[..., :1]
        eta += offset
        return self.finish(eta)

    def quadratic(self, path: Path, size: int) -> Quadratic | None:
        """The rule on the basis, where it is not linear."""
        return None

    def gains(self, path: Path, head: Head) -> Array:
        """What each component explains (F, P, A, q); ``head`` has every size."""
        return flip(path.coef[..., path.k : path.length]) ** 2

    def explained(self, path: Path, head: Head, task: Task) -> tuple[Array, Array]:
        """The gains, and the totals (F, P, q) that they are fractions of."""
        y = task.y - task.y[..., :1]
        totals = np.einsum("...ii->...i", task.problems.inner(y, y))
        on_fixed = path.coef[..., : path.k].copy()
        on_fixed[..., 0] -= task.y[..., 0] * path.triangle[:, :, :1, 0]
        return self.gains(path, head), totals - dot(on_fixed, on_fixed)

    def response_unit(self, problems: Problems) -> Array | float:
        """What the response was divided by: (F, P, q)."""
        return 1.0

    @abstractmethod
    def measure(self, held: HeldOut, name: str) -> Array:
        """(P, C)"""

    def table(
        self, held: HeldOut, names: Sequence[str] | None = None
    ) -> dict[str, Array]:
        return {name: self.measure(held, name) for name in names or self.measures}

    def row(self, held: HeldOut) -> dict[str, float]:
        """Every measure of a single candidate."""
        return {name: values.item() for name, values in self.table(held).items()}

    @abstractmethod
    def losses(self, held: HeldOut) -> tuple[Array, Array]:
        """The criterion as a loss per independent unit (P, C, U), and their weights."""

    def standard_error(self, held: HeldOut) -> Array:
        return spread(*self.losses(held))

    def factor(self, held: HeldOut, weights: Array) -> Array:
        """The calibration factors (K, P, C) under K weightings of the held-out rows."""
        raise NotImplementedError

    def final_factor(self, held: HeldOut) -> Array:
        """(C,): the factor for new rows."""
        if not self.calibrate:
            return np.ones(held.predictions.shape[2])
        return self.factor(held, held.weight[None])[0, 0]

    def factors(self, held: HeldOut) -> Array:
        """(F, P, C): for each fold, a factor that its own outcomes did not set."""
        if held.factor is not None:
            return held.factor
        blocks = held.blocks()
        if not self.calibrate or len(blocks) == 1:
            return np.ones(held.predictions.shape[:3])
        others = held.weight * (blocks[held.fold] != np.unique(blocks)[:, None])
        return self.factor(held, others)[blocks]
