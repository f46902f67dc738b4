"""Paths as users give them, and files that are replaced whole or not at all."""

from __future__ import annotations

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..errors import PlsError


class MissingPathError(FileNotFoundError, PlsError):
    """A file or folder that does not exist. Either base class catches it."""


def _resolved(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise PlsError(f"path must be a file's name, not a {type(path).__name__}.")
    return Path(path).expanduser().resolve()


def to_read(path: Any) -> Path:
    if not (source := _resolved(path)).exists():
        raise MissingPathError(
            errno.ENOENT, "No such file. Check the path", str(source)
        )
    return source


def to_write(path: Any) -> Path:
    """Call it before the work, which may be long."""
    if not (target := _resolved(path)).parent.is_dir():
        raise MissingPathError(
            errno.ENOENT, "The folder does not exist. Create it", str(target.parent)
        )
    return target


@contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    """Whatever goes wrong, ``target`` is either the whole new file or as it was."""
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:  # name the user's path, not the draft
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        draft.unlink(missing_ok=True)
