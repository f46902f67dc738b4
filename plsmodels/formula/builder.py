"""A formula and a table to a design: which columns, which rows, then the arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import DataError, DataWarning, require_choice, warn
from . import per_row, vetting
from .block import Block, Gaps
from .blueprint import MISSING, TOLERANT, Blueprint, Rows, Strata, usable
from .cells import counted, is_categorical, listing
from .coding import Coder
from .design import Design, Origin
from .evaluate import Evaluator, Inputs
from .reading import read_table
from .replicates import find_replicates
from .response import OUTCOMES, Response, read_response
from .shifted import refuse_shifted
from .syntax import Node, parse
from .table import Table
from .terms import Model, read_model
from .variables import Binder, learns

_MAX_KEPT = 32  # columns of each sort, in case validation names one later
_NEEDED = "A row needs at least a tenth of the predictors, and any offset and stratum."


def build(
    formula: str,
    data: Any,
    *,
    outcome: str,
    groups: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    folds: Any = None,
    find_groups: bool = False,
    offer_nipals: bool = True,
) -> Design:
    """Read a formula against a table.

    `outcome` is the kind of response wanted. `groups`, `weights`, `subset` and `folds`
    are each a column's name or one value per row. With `find_groups`, a label that
    marks replicates stands in for absent `groups`. `offer_nipals` says whether the
    model could take missing="nipals", for advice about gaps.
    """
    require_choice("outcome", outcome, OUTCOMES)
    require_choice("missing", missing, MISSING)
    left, right = parse(formula)
    given = {"groups": groups, "weights": weights, "subset": subset, "cv": folds}
    table = read_table(data, wanted=_single_columns(left, right, given))
    index, binder = table.index, Binder(table)
    refuse_shifted(table, _names(left))
    vetting.refuse_unquoted_labels(formula, table)
    response = read_response(left, outcome, binder)
    cells = {
        k: per_row.take_argument(v, k, table, binder.taken) for k, v in given.items()
    }

    chosen = per_row.subset_rows(cells["subset"], len(index))
    frequencies = per_row.frequencies(cells["weights"], len(index))
    weighted = chosen[frequencies[chosen] != 0]
    outcomes = response.inputs.read(table, binder.positions)
    raw = response.raw(Evaluator(response.inputs, outcomes, index, weighted))
    candidates = weighted[~np.isnan(raw).any(axis=1)]
    per_row.require_frequencies(frequencies, candidates, index)
    notes = [
        f"{counted(count, 'row')} {reason} left out."
        for count, reason in [
            (len(chosen) - len(weighted), "of zero weight"),
            (len(weighted) - len(candidates), "without an outcome"),
        ]
        if count
    ]
    _require_rows(candidates, notes)

    model, scan, gaps = _read_predictors(right, binder, candidates, notes)
    inputs, values = scan.inputs, scan.values
    used = np.zeros(len(table.labels), bool)
    for key in inputs.labels:
        used[binder.positions[key]] = True
    vetting.refuse_leaks(response, used, binder)
    vetting.refuse_counters(used, binder, candidates)
    vetting.refuse_strays(model, binder)
    keep, gappy = _settle_gaps(gaps, model, scan, missing, offer_nipals, notes)
    rows = candidates[keep]
    _require_rows(rows, notes)

    frequencies = frequencies[rows]
    source = binder.positions[next(iter(outcomes))][0]
    observed = Evaluator(response.inputs, outcomes, index, rows, weights=frequencies)
    y = response.learn(
        observed,
        declared=is_categorical(table.column(source)),
        factor=any(node.calls("C", "factor") for node in left.walk()),
    )
    notes += response.vet_comparisons(observed)
    trainer = Evaluator(inputs, values, index, rows, weights=frequencies)
    blueprint = _draw_blueprint(formula, missing, response, model, binder, trainer)
    training = blueprint.compute(trainer, gappy, share=True)
    spare, spare_rows = _spare(blueprint, trainer, chosen, candidates)
    groups, folds = (
        None
        if cells[name] is None
        else per_row.label_codes(cells[name], name, rows, index)
        for name in ("groups", "cv")
    )
    if find_groups and groups is None:
        unused, classes = ~(used | binder.taken), response.classes is not None
        groups, found = find_replicates(table, unused, rows, y, classes)
        notes += found
    snapshot = None
    stateful = any(learns(variable.node) for variable in model.variables())
    if stateful or (gappy and missing == "impute"):
        snapshot = {
            key: value.snapshot(rows) if isinstance(value, Block) else value[rows]
            for key, value in values.items()
        }
    whole = len(chosen) == len(index)
    return Design(
        training,
        y,
        frequencies,
        groups,
        folds,
        blueprint,
        index if whole else index[chosen],
        rows if whole else chosen.searchsorted(rows),
        spare,
        chosen.searchsorted(spare_rows),
        notes,
        Origin(index, rows, _label_columns(table, used), snapshot, gappy),
    )


def _names(node: Node) -> list[str]:
    return [each.value for each in node.walk() if each.op == "name"]


def _single_columns(left: Node, right: Node, given: dict[str, Any]) -> list[str]:
    """The names in a call, but for bare predictors, which join the block."""
    holders = [left, *(n for n in right.walk() if n.op in ("call", ":", "*"))]
    names = [name for holder in holders for name in _names(holder)]
    return names + [str(v) for v in given.values() if per_row.names_column(v)]


def _require_rows(rows: np.ndarray, notes: list[str]) -> None:
    if len(rows) < 2:
        found = (
            f"The table gives {counted(len(rows), 'usable row')}, too few for a model."
        )
        raise DataError(" ".join([found, *notes]))


def _read_predictors(
    right: Node, binder: Binder, rows: np.ndarray, notes: list[str]
) -> tuple[Model, Evaluator, dict[int, Gaps]]:
    """Read the right side; if that meets empty columns, read it again without them."""
    table, taken = binder.table, binder.taken
    while True:
        binder.taken = taken.copy()
        model = read_model(right, binder)
        vetting.refuse_gathering(model, binder)
        vetting.refuse_false_factors(model, binder, rows)
        inputs = Inputs.of([variable.node for variable in model.variables()], binder)
        scan = Evaluator(
            inputs, inputs.read(table, binder.positions), table.index, rows
        )
        gaps = scan.gaps()
        found = [
            binder.positions[k][g.per_column == len(rows)] for k, g in gaps.items()
        ]
        if not any(map(len, found)):
            return model, scan, gaps
        empty = np.unique(np.concatenate(found))
        if taken[empty].any():
            raise DataError(
                f"Column {listing(table.labels[empty[taken[empty]]])} is empty in the "
                "rows used. Take it out of the formula."
            )
        taken[empty] = True
        names = listing(table.labels[empty], 3)
        notes.append(f"{counted(len(empty), 'empty column')} left out: {names}.")


def _settle_gaps(
    gaps: dict[int, Gaps],
    model: Model,
    scan: Evaluator,
    missing: str,
    offer_nipals: bool,
    notes: list[str],
) -> tuple[np.ndarray | slice, bool]:
    """Which of the scanned rows to keep, and whether gaps remain in them."""
    blocks = [value for value in scan.values.values() if isinstance(value, Block)]
    if missing in TOLERANT and any(block.sparse for block in blocks):
        raise DataError(
            f"missing={missing!r} is not available for a sparse matrix. Use "
            "missing='drop', or pass matrix.toarray()."
        )
    if not gaps:
        return slice(None), False
    x, z = ([[v.node for v in term] for term in terms] for terms in (model.x, model.z))
    fixed = [variable.node for variable in model.offsets + model.strata]
    keep = usable(gaps, scan.inputs, missing, x, z, fixed)
    if lost := int((~keep).sum()):
        labels = [v for key in gaps for v in scan.inputs.labels[key].tolist()]
        counts = np.concatenate([each.per_column for each in gaps.values()])
        worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        columns = listing(list(dict.fromkeys(labels[at] for at in worst)), 3)
        found = f"{lost:,} of {len(keep):,} rows have missing values (in {columns})"
        ways = TOLERANT if offer_nipals and not (z or model.strata) else ("impute",)
        kept = {
            f"missing={way!r}": usable(gaps, scan.inputs, way, x, z, fixed)[~keep].sum()
            for way in ways
        }
        remedy = "Fill in the gaps, or leave out the columns with the most."
        if not (most := max(kept.values())):
            remedy = f"{_NEEDED} {remedy}"
        elif not any(block.sparse or block.lazy for block in blocks):
            remedy = (
                f"Keep {'them' if most == lost else f'{most:,} of them'} with "
                f"{' or '.join(way for way in kept if kept[way] == most)}, or leave "
                "out the columns with the most gaps."
            )
        if missing == "raise" or 2 * lost > len(keep):
            cause = (
                "missing='raise'" if missing == "raise" else "that is too many to drop"
            )
            raise DataError(f"{found}, and {cause}. {remedy}")
        warn(f"{found} and were dropped. {remedy}", DataWarning)
        notes.append(f"{counted(lost, 'row')} with missing values dropped.")
    cells = sum(int(each.per_row[keep].sum()) for each in gaps.values())
    if cells:
        fate = (
            "filled with training means" if missing == "impute" else "skipped by NIPALS"
        )
        notes.append(f"{counted(cells, 'missing cell')} {fate}.")
    return keep, cells > 0


def _draw_blueprint(
    formula: str,
    missing: str,
    response: Response,
    model: Model,
    binder: Binder,
    trainer: Evaluator,
) -> Blueprint:
    coder = Coder(model, binder, trainer)
    z, z_names = coder.code(model.z, keep_constant=False)
    x, x_names = coder.code(model.x, keep_constant=True)
    if not x:
        raise DataError("The predictors give no columns. Add one that varies.")
    strata = [variable.node for variable in model.strata]
    return Blueprint(
        formula,
        missing,
        response,
        trainer.inputs,
        x,
        z,
        x_names,
        z_names,
        [variable.node for variable in model.offsets],
        Strata.learn(strata, trainer) if strata else None,
        trainer.learnt,
    )


def _spare(
    blueprint: Blueprint, trainer: Evaluator, chosen: np.ndarray, candidates: np.ndarray
) -> tuple[Rows | None, np.ndarray]:
    """Those rows without an outcome or a weight that can be scored."""
    if len(chosen) == len(candidates):
        return None, chosen[:0]
    rows = np.setdiff1d(chosen, candidates, assume_unique=True)
    while len(rows):
        context = trainer.inputs, trainer.values, trainer.index
        spare = blueprint.replay(
            Evaluator(*context, rows, trainer.learnt, strict=False)
        )
        if spare.complete.all():
            return spare, rows
        rows = rows[spare.complete]
    return None, rows


def _label_columns(table: Table, used: np.ndarray) -> dict[str, Any]:
    """Copies of the few columns that a later validation may name as groups or folds."""
    kept = np.flatnonzero(~table.numeric)[:_MAX_KEPT].tolist()
    for some in (np.flatnonzero(~used), np.flatnonzero(used)):
        kept += some.tolist() if len(some) <= _MAX_KEPT else []
    columns = {at: table.column(at) for at in kept if not table.remote[at]}
    return {
        str(table.label(at)): cells.copy()
        for at, cells in columns.items()
        if not (used[at] and cells.dtype.kind == "f")
    }
