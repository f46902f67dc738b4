"""Tables that read_csv shifted, because each row but the header ends in a comma.

pandas then makes the first field an unnamed index, gives every label the values of the
next column, and leaves the last one empty. A sound table can look much the same.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import pandas as pd

from ..errors import DataError, DataWarning, warn
from .cells import like_identifier, names_identifier
from .table import Table

_MIN_ROWS = 10  # fewer say nothing by repeating a value
_CAUSE = (
    "That happens when the rows of a CSV file end in a comma and its header does not, "
    "and every label then has the next column's values: read it with index_col=False."
)


def refuse_shifted(table: Table, outcomes: Collection[str] | None = None) -> None:
    """Refuse a table that shows the shift. In training, warn if it only may have it."""
    if not _may_be_shifted(table):
        return
    last = table.label(-1)
    found = f"The last column, {last!r}, is empty and the row labels have no name"
    if str(last) in (outcomes or ()):
        raise DataError(
            f"{found}; without an outcome there are 0 usable rows. {_CAUSE}"
        )
    message = (
        f"{found}. {_CAUSE} If the table is right, drop the empty column, or name the "
        "index with rename_axis()."
    )
    if _shows_shift(table):
        raise DataError(message)
    if outcomes is not None:
        warn(message, DataWarning)


def _may_be_shifted(table: Table) -> bool:
    index, width = table.index, len(table.labels)
    numbered = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    named = any(name is not None for name in index.names)
    if numbered or named or not table.is_pandas or width <= index.nlevels:
        return False
    for at in range(width - index.nlevels, width):  # one level for each extra comma
        cells = table.column(at)
        if cells.dtype.kind != "f" or not len(cells) or not pd.isna(cells).all():
            return False
    # pandas gives this label where the header ends in a comma too.
    return not str(table.label(-1)).startswith("Unnamed: ")


def _shows_shift(table: Table) -> bool:
    """Data stand where identifiers belong: in the index, or under a label like id."""
    index, first = table.index, str(table.label(0))
    if index.nlevels == 1 and _are_data(index.array):
        return True
    names_rows = names_identifier(first) or first.casefold() == "name"
    return names_rows and index.is_unique and _are_data(table.column(0))


def _are_data(cells: Any) -> bool:
    """Fractions, or a few classes."""
    cells = pd.Series(cells).dropna()
    if cells.dtype.kind == "f" and (cells % 1 > 0).any():
        return True
    distinct, rows = cells.astype(str).nunique(), len(cells)
    return rows >= _MIN_ROWS and distinct > 1 and not like_identifier(distinct, rows)
