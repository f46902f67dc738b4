"""The package's own errors and warnings."""

from __future__ import annotations

import difflib
import os
import sys
import warnings
from collections.abc import Iterable
from types import FrameType

_PACKAGE = os.path.dirname(__file__) + os.sep


class PlsError(ValueError):
    """A request that cannot be served. The message names the cause and the remedy."""


class FormulaError(PlsError):
    """A formula that cannot be read, or that does not suit the model."""


class DataError(PlsError):
    """A table that cannot be used as it stands."""


class PlsWarning(UserWarning):
    """The base of every warning of the package."""


class DataWarning(PlsWarning):
    """Rows or columns were left out."""


class RankWarning(PlsWarning):
    """The data support fewer components than were asked for."""


class ConvergenceWarning(PlsWarning):
    """An iteration did not settle, or its estimate does not exist."""


def warn(message: str, category: type[PlsWarning]) -> None:
    """Warn at the caller's line, however deep inside the package we are."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and (
        frame.f_code.co_filename.startswith(_PACKAGE)
        or frame.f_globals.get("__name__") == "functools"
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    folded = {str(each).casefold(): each for each in known}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""


def require_choice(argument: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not one of the named choices."""
    choices = list(dict.fromkeys(choices))
    if not (isinstance(value, str) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise PlsError(
            f"{argument}={value!r} is not available here. Use one of {listed}."
            + suggest(value, choices)
        )
