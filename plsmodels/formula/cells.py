"""One column's cells as numbers or as labels, and the faults such cells hide."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError

NUMERIC_KINDS = "fiub"
_NUMERIC_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
_NUMBER = re.compile(r"\s*[-+−]?[$€£]?[.,]?\d[\d.,' \xa0]*([eE][-+]?\d+)?\s*%?\s*")
_BELOW_LIMIT = re.compile(r"\s*([<>≤≥].*|n\.?d\.?|bdl|b?l?lo[dq]|blq)\s*", re.I)
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_DATE = re.compile(
    r"\s*(\d{1,4}([-/.])(\d\d?|[a-z]{3})\2\d{1,4}([ T].*)?"  # 2020-01-05, 5-Jan-20
    rf"|\d\d?(st|nd|rd|th|\.)?[- ]?{_MONTH}([-., ]*\d.*)?"  # 5 Jan 2020, 05JAN2020
    rf"|{_MONTH}\.?[- ]\d.*"  # January 5, 2020 and Jan-20
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])"  # 2020-01
    r"|(\d\d|\d:\d\d):[0-5]\d(:\d\d)?( ?[ap]m)?)\s*",  # 10:30, but not the ratio 1:10
    re.I,
)
_IDENTIFIER = re.compile(
    r"(?i:unnamed: [\d.]+|index|level_\d|#|n[or]\.|(.*[ _.-])?(id|date)|date[ _.-].*"
    r"|(sample|patient|subject|participant|animal|case|record|row|obs)"
    r"[ _.-]?(id|no|nr|num|number|names?|#)?\.?)|.*[a-z](ID|Id|Date)"
)
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_TIMES = (datetime.date, datetime.time, datetime.timedelta, pd.Period)
_WRAP = "wrap the column in C()"
_PLACEHOLDERS = {
    *("na", "n/a", "n.a", "nan", "<na>", "null", "?", "."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python one, which prints without its type."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def listing(values: Any, most: int = 5) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(plain(value)) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def level_name(level: Any) -> str:
    """A gap turns a column of integers into floats, which must not rename levels."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def is_categorical(cells: Any) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


def try_numbers(cells: Any) -> np.ndarray | None:
    """The cells as numbers with NaN in the gaps, or None if they are not numbers."""
    if cells.dtype.kind in NUMERIC_KINDS:
        if isinstance(cells, np.ndarray):
            return cells
        return cells.to_numpy(dtype=float, na_value=np.nan)
    objects = np.asarray(cells, dtype=object)
    if len(objects) and isinstance(objects[0], str) and objects[0].strip():
        return None
    present = ~pd.isna(np.asarray(cells))
    if pd.api.types.infer_dtype(objects).startswith("mixed"):
        present &= [not _is_blank(cell) for cell in objects]
    if present.any() and (
        cells.dtype.kind in "mM"
        or pd.api.types.infer_dtype(objects[present]) not in _NUMERIC_OBJECTS
    ):
        return None
    numbers = np.full(len(objects), np.nan)
    numbers[present] = objects[present]
    return numbers


def _is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def as_numbers(cells: Any, label: Any) -> np.ndarray:
    numbers = try_numbers(cells)
    if numbers is None:
        levels = as_labels(cells, label).categories.tolist()
        if not levels:
            return np.full(len(cells), np.nan)
        _refuse_header(levels, label)
        _refuse_disguises(levels, label, "")
        raise DataError(
            f"Column {label!r} holds {listing(levels, 3)}, where numbers are needed. "
            "Recode it as numbers, or leave it out."
        )
    return numbers


def as_labels(cells: Any, label: Any) -> pd.Categorical:
    """Labels in category order or else sorted. Blank text is missing."""
    if is_categorical(cells):
        labels = pd.Categorical(cells, copy=True).as_unordered()
    else:
        try:
            codes, found = pd.factorize(pd.Series(cells, copy=False))
        except (TypeError, ValueError, NotImplementedError):
            raise DataError(
                f"{label!r} holds lists or other compound values. Give one value per "
                "cell, or pass a matrix as a 2-D entry of a dict."
            ) from None
        levels = found.tolist()
        labels = pd.Categorical.from_codes(codes, index_of(levels))
        try:
            levels.sort()
        except TypeError:
            levels.sort(key=str)
        labels = labels.set_categories(index_of(levels))
    if labels.categories.dtype.kind in NUMERIC_KINDS:
        return labels
    blank = [v for v in labels.categories if _is_blank(v)]
    return labels.remove_categories(pd.Index(blank)) if blank else labels


def index_of(labels: Sequence[Any]) -> pd.Index:
    """An Index that keeps each label's own type."""
    if len(set(map(type, labels))) > 1:
        return object_index(labels)
    return pd.Index(labels, tupleize_cols=False)


def object_index(labels: Sequence[Any]) -> pd.Index:
    """An Index of labels as they are, without the passes that infer their type."""
    return pd.Index(np.fromiter(labels, object, len(labels)), dtype=object, copy=False)


def levels_in(labels: pd.Categorical) -> list[Any]:
    """The levels that occur."""
    counts = np.bincount(
        labels.codes + np.intp(1), minlength=len(labels.categories) + 1
    )
    return labels.categories[counts[1:] > 0].tolist()


def recode(labels: pd.Categorical, levels: list[Any]) -> np.ndarray:
    """Each label's place among the levels: -1 if missing, -2 if it has none."""
    places = {level: place for place, level in enumerate(levels)}
    lookup = [places.get(level, -2) for level in labels.categories.tolist()]
    return np.array([*lookup, -1])[labels.codes]


def spelling(level: Any) -> str:
    """A label without the differences that typing and pasting bring."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", str(level)))
    text = " ".join(text.split()).casefold()
    return text.rstrip(".,; ") or text


def fold(level: Any) -> str:
    return spelling(level).replace(" ", "")


def first_clash(levels: list[Any], key: Callable[[Any], str]) -> tuple[Any, Any] | None:
    """Two levels that `key` cannot tell apart."""
    seen: dict[str, Any] = {}
    for level in levels:
        if (first := seen.setdefault(key(level), level)) is not level:
            return first, level
    return None


def names_identifier(label: str) -> bool:
    """A label such as id, Sample No. or visit_date."""
    return bool(_IDENTIFIER.fullmatch(label.strip()))


def like_identifier(distinct: int, rows: int) -> bool:
    """So many labels that each has only a few rows."""
    return distinct > min(20, max(2, rows / 4, min(5, rows / 2)))


def vet_levels(levels: list[Any], label: Any, insist: str = _WRAP) -> None:
    """Refuse labels that are slips of data entry rather than levels."""
    _refuse_header(levels, label, insist)
    if clash := first_clash(levels, fold):
        raise DataError(
            f"Column {label!r} has the labels {clash[0]!r} and {clash[1]!r}, which "
            "differ only in case, spaces, punctuation or type. Make them the same, "
            f"or {insist} if they really differ."
        )
    for level in levels:
        if fold(level) in _PLACEHOLDERS:
            raise DataError(
                f"Column {label!r} has the label {level!r}, which looks like a missing "
                f"value. Replace it by NaN, or {insist} if it is a level."
            )


def vet_factor(
    labels: pd.Categorical, label: Any, *, declared: bool, named: bool
) -> None:
    """Refuse a column that must not become dummies unless C() asks for it."""
    levels, rows = levels_in(labels), int((labels.codes >= 0).sum())
    remedy = f", leave it out with - `{label}`, or make it a factor with C()"
    vet_levels(levels, label)
    if not declared:
        _refuse_disguises(levels, label, remedy)
    if not named and like_identifier(len(levels), rows):
        raise DataError(
            f"Column {label!r} has {len(levels):,} different labels in {rows:,} rows "
            f"({listing(levels, 3)}), like an identifier. "
            + remedies(label, len(levels) < rows, f"make it the table's index{remedy}.")
        )


def remedies(label: Any, repeats: bool, others: str) -> str:
    """What to do with an identifier. One that repeats belongs in groups=."""
    if repeats:
        return f"Pass groups={label!r} if it marks replicates. Otherwise {others}"
    return others[0].upper() + others[1:]


def _refuse_header(levels: list[Any], label: Any, insist: str = _WRAP) -> None:
    if len(levels) > 2 and any(isinstance(v, str) and v == label for v in levels):
        raise DataError(
            f"Column {label!r} holds its own label as a value: a header row was read "
            f"as data. Drop that row, or {insist} if it is a level."
        )


def _refuse_disguises(levels: list[Any], label: Any, remedy: str) -> None:
    """Refuse dates, and numbers that arrived as text."""
    some = levels[:: len(levels) // 1000 + 1]
    dates = [v for v in some if isinstance(v, _TIMES) or _DATE.fullmatch(str(v))]
    if 2 * len(dates) > len(some):
        raise DataError(
            f"Column {label!r} holds dates or durations, such as {dates[0]}. "
            f"Convert it to a number, of days for instance{remedy}."
        )
    numbers = [v for v in some if _NUMBER.fullmatch(str(v))]
    limits = [v for v in some if _BELOW_LIMIT.fullmatch(str(v))]
    if numbers and 2 * (len(numbers) + len(limits)) >= len(some):
        odd = [v for v in levels if not _NUMBER.fullmatch(str(v))]
        raise DataError(
            f"Column {label!r} holds numbers that arrived as text, such as "
            f"{listing(odd[:2] + numbers[:2])}. Convert it with pandas.to_numeric or "
            f"with read_csv's decimal=, na_values= or skiprows={remedy}."
        )
