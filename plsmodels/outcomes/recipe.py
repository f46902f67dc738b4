"""A recipe: everything that turns a batch of problems into predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, joined
from ..components.operators import Operator, Selected, Whole
from ..components.path import Path
from ..components.problems import Problems
from ..components.screens import Ranking
from ..components.task import Method, Task
from .base import Outcome


@dataclass(frozen=True)
class Recipe:
    outcome: Outcome
    method: Method
    power: float  # of the standard deviation that scales each column
    select: int | None = None
    parameter: Any = None

    @property
    def selects(self) -> bool:
        """Whether it leaves some predictors out."""
        return self.select is not None or self.method.selects

    def ranking(self, problems: Problems) -> Ranking:
        key = ("ranking", self.outcome.screen_key)
        return problems.once(key, lambda: self.outcome.rank(problems))

    def _operator(self, problems: Problems) -> Operator:
        if self.select is None or self.select >= problems.matrix.shape[1]:
            return problems.once(
                ("whole", self.power), lambda: Whole(problems, self.power)
            )

        count = self.select

        def gather() -> Operator:
            return Selected(problems, self.power, self.ranking(problems).best(count))

        key = ("selected", self.power, self.select, self.outcome.screen_key)
        return problems.once(key, gather)

    def task(self, problems: Problems, largest: int) -> Task:
        outcome = self.outcome
        y = problems.once(
            ("y", outcome.response_key), lambda: outcome.response(problems)
        )
        likelihood = outcome.likelihood(problems)
        return Task(
            self._operator(problems), y, self.parameter, False, largest, likelihood
        )

    def path(self, task: Task, ncomp: int) -> Path:
        """Recipes that differ only in their second stage share it."""
        if not self.method.nested:
            return self.method.run(task, ncomp)
        key = ("path", task.operator, id(task.y), self.method, self.parameter, ncomp)
        return task.problems.once(key, lambda: self.method.run(task, ncomp))

    def predict(
        self, problems: Problems, sizes: Sequence[int], rows: Array | None, slopes: bool
    ) -> tuple[Array, Array]:
        """Each size's predictions (F, P, C, d, m) or slopes, and which converged."""
        task = self.task(problems, max(sizes))
        runs = [list(sizes)] if self.method.nested else [[size] for size in sizes]
        predictions, converged = [], []
        for wanted in runs:
            path = self.path(task, max(*wanted, 1))
            own = [min(size, path.ncomp) for size in wanted]
            head = self.outcome.regress(path, task, own)
            predictions.append(
                self.outcome.slopes(head, path)
                if slopes
                else self.outcome.predict(head, path, own, rows)
            )
            converged.append(
                head.converged & (path.converged[..., None] | np.equal(own, 0))
            )
        return joined(predictions, 2), joined(converged, 2)
