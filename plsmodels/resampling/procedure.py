"""Candidate models, and the rule that chooses among them from held-out predictions."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..outcomes.base import HeldOut, Outcome, as_loss
from ..outcomes.recipe import Recipe

RULES = ("one_se", "min", "randomization")
#: The draws and the level of van der Voet's test, as in R's pls.
SIGN_DRAWS, SIGN_LEVEL = 999, 0.01


def no_worse_than(extra_loss: Array, weights: Array, draws: int, seed: int) -> Array:
    """van der Voet's (1994) p-value that the extra losses (..., U) average zero."""
    rng, reached = np.random.default_rng(seed), 0
    weighted = extra_loss * weights
    total = weighted.sum(-1, keepdims=True)
    slack = 1e-12 * np.abs(weighted).sum(-1, keepdims=True)
    step = max(1, 2_000_000 // weighted.shape[-1])
    for done in range(0, draws, step):
        signs = (
            rng.integers(2, size=(min(step, draws - done), weighted.shape[-1])) * 2.0
            - 1
        )
        reached += (weighted @ signs.T >= total - slack).sum(-1)
    return (reached + np.array(0.5)) / (draws + 1)


@dataclass(frozen=True)
class Procedure:
    """Candidate c is recipe ``c // len(sizes)`` at size ``sizes[c % len(sizes)]``."""

    recipes: tuple[Recipe, ...]
    ncomp: int  # the number of components, or the most if ``auto``
    auto: bool
    rule: str  # one of RULES, or the name of a measure to optimise
    seed: int = 0
    #: Predict with every size up to ``ncomp``, needed for the choice or not.
    every_size: bool = True
    #: Predict for every measure, and not just for the outcome's criterion.
    every_measure: bool = True

    @property
    def outcome(self) -> Outcome:
        return self.recipes[0].outcome

    @property
    def chooses(self) -> bool:
        return self.auto or len(self.recipes) > 1

    @property
    def sizes(self) -> list[int]:
        return (
            list(range(self.ncomp + 1))
            if self.every_size or self.auto
            else [self.ncomp]
        )

    @property
    def measure(self) -> str:
        """What the rule optimises."""
        return self.outcome.criterion if self.rule in RULES else self.rule

    @property
    def every_row(self) -> bool:
        """Whether each fold predicts its training rows too."""
        return self.every_measure and self.outcome.needs_training_rows

    def measuring(self, *names: str) -> Procedure:
        """For a run that serves only the choice and these measures."""
        others = {self.measure, *names} - {self.outcome.criterion}
        return replace(self, every_measure=bool(others))

    def predicted(self, n: int, folds: int) -> int:
        """How many numbers a validation of ``n`` rows predicts."""
        candidates = len(self.sizes) * len(self.recipes)
        return n * self.outcome.width * candidates * (folds if self.every_row else 1)

    def candidate(self, recipe: Array | int, size: Array | int) -> Array:
        return np.asarray(recipe * len(self.sizes) + size - self.sizes[0])

    def _fewest(self, held: HeldOut, loss: Array, limits: Array) -> tuple[Array, Array]:
        """The rule's recipe and size (P, limits), among the sizes up to each limit."""
        count, recipes, sizes = loss.shape
        allowed = np.arange(sizes) <= limits[:, None]
        # Ordered by size, so that a tie goes to the fewest components.
        by_size = np.where(allowed[:, :, None], loss.swapaxes(1, 2)[:, None], np.inf)
        by_size = by_size.reshape(count, len(limits), -1)
        least = by_size.min(-1, keepdims=True)
        best, recipe = np.divmod(
            (by_size <= least + 1e-12 * np.abs(least)).argmax(-1), recipes
        )
        if self.rule not in ("one_se", "randomization"):
            return recipe, best
        each = np.arange(count)[:, None]
        if self.rule == "one_se":
            error = self.outcome.standard_error(held).reshape(loss.shape)
            enough = (loss - error)[each, recipe] < least
        else:
            losses, weights = self.outcome.losses(held)
            losses = losses.reshape(*loss.shape, -1)
            if weights.ndim > 1:
                weights = weights[:, :1, None]
            extra = losses[each, recipe] - losses[each, recipe, best][:, :, None]
            enough = no_worse_than(extra, weights, SIGN_DRAWS, self.seed) > SIGN_LEVEL
        return recipe, (enough | (np.arange(sizes) == best[..., None])).argmax(-1)

    def _loss(self, held: HeldOut) -> Array:
        loss = as_loss(self.measure, self.outcome.measure(held, self.measure))
        return loss.reshape(len(loss), len(self.recipes), -1)

    def best(self, held: HeldOut) -> tuple[Array, Array]:
        """The rule's recipe and size (P,); the size may be zero."""
        recipe, size = self._fewest(held, self._loss(held), np.array([self.ncomp]))
        return recipe[:, 0], size[:, 0]

    def choose(self, held: HeldOut, limits: list[int]) -> tuple[Array, Array]:
        """The recipe and size (P, limits) that a fit takes with each ``ncomp``."""
        wanted = np.array(limits)
        shape = (len(held.target.y), len(limits))
        if not self.chooses:
            return np.zeros(shape, dtype=int), np.broadcast_to(wanted, shape)
        loss = self._loss(held)
        if not self.auto:
            recipe = loss[:, :, wanted - self.sizes[0]].argmin(1)
            return recipe, np.broadcast_to(wanted, shape)
        recipe, size = self._fewest(held, loss, wanted)
        if self.ncomp:  # a fit has at least one component
            recipe = np.where(size == 0, loss[:, :, 1].argmin(1)[:, None], recipe)
        return recipe, np.maximum(size, np.minimum(wanted, 1))
