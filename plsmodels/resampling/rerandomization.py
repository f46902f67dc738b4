"""The whole analysis, repeated over random splits into training and test rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from .holdout import hold_out, part_of
from .nesting import honest
from .procedure import Procedure
from .splits import Scheme, Splits
from .study import Study
from .workers import Workers


def _validate_half(
    study: Study, procedures: Sequence[Procedure], scheme: Scheme, rows: Array
) -> list[tuple[int, float, dict[str, float]]]:
    """What each procedure chooses on these rows, its factor, and its validation."""
    study, scheme = study.take(rows), scheme.take(rows)
    study.settle(scheme)
    found = []
    runs = hold_out(study, procedures, scheme.split(study.weights))
    for procedure, run in zip(procedures, runs, strict=True):
        outcome = procedure.outcome
        chosen = procedure.candidate(*procedure.choose(run.held, [procedure.ncomp]))[0]
        factor = outcome.final_factor(run.held.pick(chosen))[0]
        table = outcome.row(honest(study, procedure, scheme.inner(), run.held))
        found.append((int(chosen[0]), factor, table))
    return found


def rerandomize(
    study: Study,
    procedures: Sequence[Procedure],
    scheme: Scheme | None,
    halves: Splits,
    workers: Workers,
) -> list[list[dict[str, float]]]:
    """For each procedure and split: the training half's validation, and the test."""
    procedures = [replace(procedure, every_size=False) for procedure in procedures]
    inside: list[list[tuple[int, float, dict[str, float]]]]
    if scheme is None:
        inside = [[(0, 1.0, {})] * len(procedures)] * len(halves)
    else:
        pieces = [
            (study, procedures, scheme, halves.kept(s)) for s in range(len(halves))
        ]
        inside = list(workers.map(_validate_half, pieces))
    tables = []
    for i, run in enumerate(hold_out(study, procedures, halves, workers)):
        procedure, rows = procedures[i], []
        for s, (chosen, factor, validation) in enumerate(each[i] for each in inside):
            one = slice(s, s + 1)
            test = part_of(run.held, one, halves[one]).pick([chosen])
            tested = procedure.outcome.row(
                replace(test, factor=np.full((1, 1, 1), factor))
            )
            rows.append(
                {"ncomp": procedure.sizes[chosen % len(procedure.sizes)]}
                | {f"cv_{name}": value for name, value in validation.items()}
                | {f"test_{name}": value for name, value in tested.items()}
            )
        tables.append(rows)
    return tables
