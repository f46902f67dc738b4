"""JSON values with arrays among them, as one ZIP file that holds no code."""

from __future__ import annotations

import json
import math
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..arrays import Array
from ..errors import PlsError
from ..reporting.files import replacing

_TYPES = {"float64": "<f8", "int64": "<i8"}
_FORMAT, _TEXT, _NUMBERS = "plsmodels", "model.json", "arrays.bin"
#: What Python raises on content of the wrong type, size or depth.
_MALFORMED = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
)


def write(path: Path, version: int, content: dict[str, Any]) -> None:
    arrays: list[np.ndarray] = []
    size = 0

    def refer(array: np.ndarray) -> dict[str, Any]:
        nonlocal size
        kind, start = "int64" if array.dtype.kind in "iu" else "float64", size
        arrays.append(np.ascontiguousarray(array, _TYPES[kind]))
        size += arrays[-1].nbytes
        return {"array": kind, "shape": array.shape, "offset": start}

    header = {"format": _FORMAT, "version": version}
    text = json.dumps(header | content, default=refer, allow_nan=False)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal models give equal files.
        archive.writestr(zipfile.ZipInfo(_TEXT), text)
        entry = zipfile.ZipInfo(_NUMBERS)
        entry.file_size = size  # which decides whether it needs ZIP64
        with archive.open(entry, "w") as numbers:
            for array in arrays:
                numbers.write(array.ravel().data)


def _member(file: IO[bytes], name: str) -> bytes:
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        entry = archive.getinfo(name)
        # Without compression, a small file cannot ask for much memory.
        if entry.compress_type != zipfile.ZIP_STORED or entry.compress_size > size:
            raise ValueError(f"{name} is compressed, or larger than the file")
        return archive.read(entry)


def _content(file: IO[bytes]) -> Any:
    """The content. Its arrays are read-only views of one buffer."""
    numbers = _member(file, _NUMBERS)

    def resolve(value: dict[str, Any]) -> Any:
        if "array" not in value:
            return value
        shape, start = value["shape"], value["offset"]
        if not all(type(n) is int and 0 <= n <= len(numbers) for n in [*shape, start]):
            raise ValueError("an array has an impossible size")
        kind = _TYPES[value["array"]]
        return np.frombuffer(numbers, kind, math.prod(shape), start).reshape(shape)

    return json.loads(_member(file, _TEXT), object_hook=resolve)


def read(path: Path, newest: int, rebuild: Callable[[Any], Any]) -> Any:
    """What ``rebuild`` makes of the content. If it trips, the file is damaged."""
    name = repr(str(path))
    with open(path, "rb") as file:
        try:
            header = json.loads(_member(file, _TEXT))
            version = header["version"]
            require(header["format"] == _FORMAT, "format")
            require(type(version) is int and version >= 1, "version")
        except _MALFORMED:
            raise PlsError(
                f"{name} is not a saved plsmodels model, or it is truncated or "
                "damaged. Give a whole file that fit.save() wrote."
            ) from None
        if version > newest:
            raise PlsError(
                f"{name} has format version {version}, and this release reads up to "
                f"{newest}. Upgrade plsmodels."
            )
        try:
            return rebuild(_content(file))
        except _MALFORMED as error:
            raise PlsError(
                f"{name} is damaged ({type(error).__name__}: {str(error)[:200]}). "
                "Copy it afresh, or save the model again."
            ) from None


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"bad {what}")


def array_in(source: Any, name: Any, *shape: int | None, finite: bool = True) -> Array:
    """``source[name]``, which must have this shape; None stands for any length."""
    array = source[name]
    require(
        isinstance(array, np.ndarray)
        and array.dtype.kind == "f"
        and array.ndim == len(shape)
        and all(want in (None, have) for want, have in zip(shape, array.shape))
        and (not finite or np.isfinite(array).all()),
        f"shape or values in {name!r}",
    )
    return array


def value_in(source: Any, name: str, kind: type) -> Any:
    value = source[name]
    require(type(value) is kind and value == value, repr(name))
    return value


def optional_array_in(source: Any, name: str, *shape: int) -> Array | None:
    return (
        None if source[name] is None else array_in(source, name, *shape, finite=False)
    )
