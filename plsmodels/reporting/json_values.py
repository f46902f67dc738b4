"""Labels and small tables to and from strict JSON values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd


def encode(value: Any) -> Any:
    """A label or cell as JSON. One that JSON has no type for becomes its text."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, tuple):
        return [encode(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, str | int | float):
        return value
    return None if pd.isna(value) is True else str(value)


def decode(value: Any) -> Any:
    """The inverse of `encode`."""
    if isinstance(value, list):
        return tuple(decode(each) for each in value)
    return float(value["float"]) if isinstance(value, dict) else value


def encode_table(table: pd.DataFrame) -> dict[str, Any]:
    """A table's labels, values and numeric types as JSON."""
    return {
        "index": _encode_axis(table.index),
        "columns": _encode_axis(table.columns),
        "data": [_encode_vector(column) for _, column in table.items()],
    }


def decode_table(state: dict[str, Any]) -> pd.DataFrame:
    """The inverse of `encode_table`."""
    index = _decode_axis(state["index"])
    data = dict(enumerate(map(_decode_vector, state["data"])))
    table = pd.DataFrame(data, index=range(len(index)))
    return table.set_axis(index).set_axis(_decode_axis(state["columns"]), axis=1)


def _encode_vector(vector: pd.Series | pd.Index) -> dict[str, Any]:
    # Text types differ between pandas versions, so they are inferred on reading.
    is_portable = vector.dtype.kind in "biuf" or vector.dtype == object
    return {
        "dtype": str(vector.dtype) if is_portable else None,
        "values": [encode(each) for each in vector],
    }


def _decode_vector(state: dict[str, Any]) -> pd.Series:
    return pd.Series(list(decode(state["values"])), dtype=state["dtype"])


def _encode_axis(axis: pd.Index) -> list[dict[str, Any]]:
    return [
        {"name": encode(name), **_encode_vector(axis.get_level_values(level))}
        for level, name in enumerate(axis.names)
    ]


def _decode_axis(state: list[dict[str, Any]]) -> pd.Index:
    levels = [
        pd.Index(_decode_vector(level), name=decode(level["name"])) for level in state
    ]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
