"""A table as strings: what every output form starts from."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from numbers import Integral, Real
from typing import Any

import pandas as pd

SIGNIFICANT_DIGITS = 4
MISSING = "-"


@dataclass(frozen=True)
class Column:
    """A column of row labels or of values, under a group header that may be empty."""

    group: str
    header: str
    cells: list[str]
    is_numeric: bool


@dataclass(frozen=True)
class Grid:
    """Row labels, values and a remark per row, which is mostly empty."""

    labels: list[Column]
    values: list[Column]
    marks: list[str]


@dataclass(frozen=True)
class Block:
    """A heading, a table and paragraphs, any of which may be absent."""

    title: str
    grid: Grid | None
    text: list[str]


@dataclass(frozen=True)
class Page:
    """A whole summary."""

    title: str
    facts: list[str]
    blocks: list[Block]


def make_grid(
    table: pd.DataFrame | None, formats: Mapping[Any, str], marks: Mapping[Any, str]
) -> Grid | None:
    """Format a table's labels and values."""
    if table is None:
        return None
    values = []
    for label, column in table.items():
        keys: list[Any] = [label]
        group, header = _name(table.columns.name), str(label)
        if table.columns.nlevels > 1 and isinstance(label, tuple):
            keys += reversed(label)
            group, header = ", ".join(map(str, label[:-1])), str(label[-1])
            if not header:  # pandas files an ungrouped column as (label, "")
                group, header = "", group
        spec = next((formats[key] for key in keys if key in formats), None)
        cells = column.tolist()
        values.append(Column(group, header, _format(cells, spec), _all_numbers(cells)))
    remarks = [marks.get(label, "") for label in table.index]
    return Grid(_label_columns(table.index), values, remarks)


def groups(columns: Iterable[Column]) -> list[list[Column]]:
    """Runs of neighbouring columns under the same group header."""
    return [list(run) for _, run in groupby(columns, key=lambda each: each.group)]


def split(grid: Grid, fits: Callable[[list[Column]], bool]) -> list[list[Column]]:
    """Divide a table into parts that fit, each starting with the row labels."""
    parts: list[list[Column]] = [[]]
    for run in groups(grid.values):
        stays_whole = run[0].group and fits(grid.labels + run)
        for piece in [run] if stays_whole else [[column] for column in run]:
            if parts[-1] and not fits(grid.labels + parts[-1] + piece):
                parts.append([])
            parts[-1] += piece
    return [grid.labels + part for part in parts]


def mark_columns(grid: Grid, arrow: str = "<- ") -> list[Column]:
    """The remarks as a last column, or no column if there are none."""
    cells = [mark and arrow + mark for mark in grid.marks]
    return [Column("", "", cells, False)] if any(cells) else []


def _name(name: object) -> str:
    return "" if name is None else str(name)


def _label_columns(index: pd.Index) -> list[Column]:
    levels = [index.get_level_values(k).tolist() for k in range(index.nlevels)]
    rows = list(zip(*([str(label) for label in level] for level in levels)))
    columns = []
    for k, level in enumerate(levels):
        cells = [row[k] for row in rows]
        if k < index.nlevels - 1:  # an outer label is shown once per run
            for i in range(1, len(rows)):
                if rows[i][: k + 1] == rows[i - 1][: k + 1]:
                    cells[i] = ""
        columns.append(Column("", _name(index.names[k]), cells, _all_numbers(level)))
    return columns


def _is_missing(value: Any) -> bool:
    return pd.isna(value) is True


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _all_numbers(values: list[Any]) -> bool:
    return all(_is_number(each) or _is_missing(each) for each in values)


def _format(values: list[Any], spec: str | None) -> list[str]:
    default = _default_spec(
        [each for each in values if _is_number(each) and not isinstance(each, Integral)]
    )
    return [_format_cell(each, spec, default) for each in values]


def _format_cell(value: Any, spec: str | None, default: str) -> str:
    if _is_missing(value):
        return MISSING
    if not _is_number(value) or math.isinf(value):
        return str(value)
    if spec is None:
        spec = "d" if isinstance(value, Integral) else default
    # One missing value turns a column of counts into floats, which refuse "d".
    text = format(round(value) if spec.endswith("d") else value, spec)
    return text if re.search("[1-9]", text) else text.replace("-", "")


def _default_spec(values: list[float]) -> str:
    sizes = [abs(each) for each in values if math.isfinite(each)]
    largest = max(sizes, default=0.0)
    if largest < 1e15 and all(size == round(size) for size in sizes):
        return ".0f"
    # Rounding error beside real values must not set the decimals.
    smallest = min(size for size in sizes if size / largest > 1e-12)
    decimals = max(
        SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(largest)),
        1 - math.floor(math.log10(smallest)),
        0,
    )
    if decimals > 7 or largest >= 1e9:
        return f".{SIGNIFICANT_DIGITS - 1}e"
    return f".{decimals}f"
