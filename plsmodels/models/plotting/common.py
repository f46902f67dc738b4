"""What the kinds of plot share."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from matplotlib.axes import Axes

from ...errors import PlsError, suggest
from ..options import count

Drawing = Callable[[Axes], None]
_MEASURE_NAMES = {
    "rmsep": "RMSEP",
    "q2": "Q²",
    "auc": "AUC",
    "error": "error rate",
    "balanced_error": "balanced error rate",
    "log_loss": "log loss",
    "loglik": "partial log-likelihood",
    "brier": "Brier score",
}


def measure_name(measure: str) -> str:
    return _MEASURE_NAMES.get(measure, measure)


def require_options(
    call: str, given: Iterable[str], function: Callable[..., Any], *others: str
) -> None:
    """Refuse an option that is not one of ``others``, or of ``function(fit, ...)``."""
    known = [*others, *list(inspect.signature(function).parameters)[1:]]
    for name in given:
        if name not in known:
            raise PlsError(
                f"{call} has no option {name!r}. It takes {', '.join(known)}."
                + suggest(name, known)
            )


def response_among(names: Any, response: Any) -> Any:
    """The response or class that was asked for, or else the first."""
    names = list(names)
    if response is None:
        return names[0]
    if len(names) == 1:
        raise PlsError(
            f"response={response!r} cannot be used: this plot of this fit has nothing "
            "to choose between. Leave it out."
        )
    if response not in names:
        listed = ", ".join(map(repr, names))
        raise PlsError(f"response={response!r} is not known. Use one of {listed}.")
    return names[names.index(response)]


def how_many(top: Any) -> int | None:
    return None if top is None else count("top", top)


def require_result(fit: Any, argument: str, value: Any, kind: Any, call: str) -> None:
    if not isinstance(value, kind):
        raise PlsError(
            f"{argument}= cannot be a {type(value).__name__}. "
            f"Pass the result of {call}."
        )
    if fit._rows is not None and value._token != fit._rows.token:
        raise PlsError(f"{argument}= comes from another fit. Pass this fit's {call}.")
