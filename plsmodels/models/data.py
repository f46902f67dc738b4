"""From the formula layer's design to the engine's study."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..components.dask_matrix import DaskMatrix
from ..components.dense_matrix import DenseMatrix
from ..components.matrix import Matrix, typical_row
from ..components.problems import Target
from ..components.sparse_matrix import SparseMatrix
from ..errors import DataError, PlsError
from ..formula import Blueprint, Design, Rows, build
from ..formula.dask_source import holds_dask, is_dask
from ..formula.sources import is_sparse
from ..resampling.budget import memory_limit
from ..resampling.study import Study
from .folds import draws_folds, gives_labels
from .options import Options, refuse_unused


def fixed_terms(rows: Rows, blueprint: Blueprint, z: Array | None = None) -> Array:
    """(k, n): the intercept, indicators of all strata but the first, covariates."""
    z = rows.z if z is None else z
    parts: list[Any] = [np.ones((1, len(z))), z.T]
    if blueprint.strata_levels is not None:
        parts.insert(
            1, rows.strata == np.arange(1, len(blueprint.strata_levels))[:, None]
        )
    return np.concatenate(parts)


def as_matrix(x: Any, blueprint: Blueprint) -> Matrix:
    if is_sparse(x):
        return SparseMatrix(x)
    if is_dask(x):
        return DaskMatrix(x)
    matrix = DenseMatrix(x)
    if blueprint.missing == "nipals":
        matrix.mark_gaps()
    return matrix


def _takes_nipals(options: Options) -> bool:
    plain = options["method"] in ("pls", "deviance", "two_stage")
    return plain and options["select"] is None


def _refuse_for_dask(options: Options, shape: tuple[int, int] | None = None) -> None:
    """Whatever would pass over X for each component, or gather it."""
    refuse_unused(options, "n_jobs", "with Dask data, which Dask itself spreads")
    refused: dict[str, tuple[str, ...]] = {
        "missing": ("impute", "nipals"),
        "method": ("penalized",),
    }
    if shape is not None:
        if shape[0] > shape[1]:
            refuse_unused(options, "select", "with tall Dask data")
            refused["cv"] = ("loo",)
        else:
            refused["method"] += ("sparse", "opls")
        if (needed := 8 * 6 * min(shape) ** 2) > memory_limit():
            raise PlsError(
                f"Dask data of {shape[0]:,} × {shape[1]:,} need {needed / 1e9:,.0f} GB "
                "for Gram matrices, more than there is. Use fewer rows or columns."
            )
    for name, values in refused.items():
        if isinstance(options[name], str) and options[name] in values:
            raise PlsError(
                f"{name}={options[name]!r} is not available for these Dask data. Leave "
                f"{name} at its default, or load the data into memory."
            )


def _refuse_aliases(fixed: Array, names: list[Any]) -> None:
    """``names`` are those of the last of the fixed terms (k, n)."""
    if not names:
        return
    new = np.zeros(len(fixed))
    new[: min(fixed.shape)] = np.abs(np.diag(np.linalg.qr(fixed.T, "r")))
    aliased = (new <= 1e-9 * np.linalg.norm(fixed, axis=1))[-len(names) :]
    if aliased.any():
        raise DataError(
            f"The covariate {names[aliased.argmax()]!r} is constant, or follows from "
            "the strata and the covariates before it, so its effect cannot be "
            "estimated. Drop it from adjust()."
        )


@dataclass(frozen=True)
class _Relearner:
    design: Design
    z_origin: Array

    def __call__(self, weights: Array) -> tuple[Matrix, Array]:
        design = self.design
        x, z = design.relearn(weights)
        fixed = fixed_terms(design.rows, design.blueprint, z) - self.z_origin[:, None]
        return as_matrix(x, design.blueprint), fixed


@dataclass(frozen=True)
class Data:
    """The rows of a fit. ``table`` is the user's, kept only for ``update``."""

    table: Any
    design: Design
    study: Study

    #: The arguments that decide which rows and columns there are.
    SHAPED_BY = ("formula", "data", "groups", "weights", "subset", "missing", "family")

    @classmethod
    def read(cls, table: Any, options: Options, kind: str) -> Data:
        if holds_dask(table):  # before the first pass, which may be long
            if kind == "survival" or "family" in options:
                raise PlsError(
                    "gpls and plscox are not available for Dask data. Use plsr or "
                    "plsda, or load the data into memory."
                )
            _refuse_for_dask(options)
        design = build(
            options["formula"],
            table,
            outcome=kind,
            folds=options["cv"] if gives_labels(options["cv"]) else None,
            find_groups=draws_folds(options["cv"]),
            offer_nipals=_takes_nipals(options),
            **{
                name: options[name]
                for name in ("groups", "weights", "subset", "missing")
            },
        )
        rows, blueprint, n = design.rows, design.blueprint, len(design.y)
        if (total := design.weights.sum()) < min(n, 3):
            raise PlsError(
                f"weights= sums to {total:.3g}, but weights are frequencies: each "
                "says how many rows it stands for. Rescale them to sum to the number "
                "of rows."
            )
        matrix, rows.x = as_matrix(rows.x, blueprint), None
        fixed = fixed_terms(rows, blueprint)
        z_origin = np.zeros(len(fixed))
        z_origin[len(fixed) - rows.z.shape[1] :] = typical_row(rows.z)
        _refuse_aliases(fixed - z_origin[:, None], list(blueprint.z_names))
        target = Target(
            np.ascontiguousarray(design.y.T)[None],
            (fixed - z_origin[:, None])[None],
            np.zeros((1, n)) if rows.offset is None else rows.offset[None],
            np.zeros((1, n), dtype=int) if rows.strata is None else rows.strata[None],
            z_origin,
        )
        relearn = _Relearner(design, z_origin) if design.learns else None
        return cls(table, design, Study(matrix, target, design.weights, relearn))

    def vet(self, options: Options) -> None:
        """Refuse the options that this kind of matrix cannot serve."""
        if self.study.matrix.remote:
            _refuse_for_dask(options, self.study.matrix.shape)

    def with_response(self, y: Array) -> Study:
        return replace(self.study, target=replace(self.study.target, y=y))
