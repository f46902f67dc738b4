"""A fit as the documented content of a saved model; ``saved_fit`` is the way back.

The names in the file are a promise to every later release (docs/saving.rst).
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from ..components.report import importance
from ..errors import PlsError
from ..reporting import files, json_values
from . import archive, summaries
from .fit import Fit
from .presenters import ClassLabels
from .saved_fit import rebuild

VERSION = 1


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    target, content = files.to_write(path), _content(fit)
    try:
        rebuild(content)  # never write what would not load
        archive.write(target, VERSION, content)
    except PlsError:
        raise
    except ValueError as error:
        raise PlsError(
            f"This fit cannot be saved ({error}). Look for an infinite number in its "
            "coefficients."
        ) from None


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that ``fit.save(path)`` wrote. No code in the file is run.

    The result is the same kind of fit, without its training rows: it predicts, scores
    and evaluates new rows, and has its summary, coefficients, VIP and loadings.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from plsmodels import datasets, load, plsr
    >>> gasoline = datasets.load("gasoline")
    >>> fit = plsr("octane ~ .", gasoline, ncomp=3)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(pathlib.Path(folder, "octane.pls"))
    ...     saved = load(pathlib.Path(folder, "octane.pls"))
    >>> saved.predict(gasoline).equals(fit.predict(gasoline))
    True
    """
    return archive.read(files.to_read(path), VERSION, rebuild)


def _if_any(compute: Callable[..., Any], *arguments: Any) -> Any:
    """None for what the fit itself refuses, as it does calibration with cv=None."""
    try:
        return compute(*arguments)
    except PlsError:
        return None


def _content(fit: Any) -> dict[str, Any]:
    formula, scaling = fit._blueprint.to_state(), fit._scaling
    if fit._rows is None:
        summary = _if_any(fit.summary)
    else:
        summary = _if_any(lambda: summaries.summarise(fit, labels=False))
    *smaller, largest = (_size(fit, size) for size in range(fit.ncomp + 1))
    for each in smaller:
        for part in each.keys() & {"predictor", "components"}:
            each[part] = _unshared(each[part], largest[part])
    content = {
        "model": fit.call,
        "nobs": int(fit.nobs),
        "converged": bool(fit.converged),
        "notes": fit.notes,
        "settings": {k: json_values.encode(v) for k, v in fit.settings.items()},
        "formula": formula,
        "summary": summary and summary.to_state(),
        "scaling": {
            "means": scaling.means,
            "deviations": scaling.deviations,
            "multipliers": scaling.multiplier,
        },
        "sizes": [*smaller, largest],
        "outliers": _if_any(_outliers, fit),
    }
    if isinstance(fit._presenter, ClassLabels):
        content["first_class_is_positive"] = fit._presenter.swapped
    if fit.call == "plscox":
        baseline = _if_any(fit._baseline, fit.ncomp)
        content["event_times"] = baseline and [c.times for c in baseline.hazards]
        content["evaluation_times"] = fit._usual_times
    return content


def _size(fit: Any, size: int) -> dict[str, Any]:
    """The model with this many components."""
    predictor = fit._predictor(size)
    content: dict[str, Any] = {
        "predictor": {"fixed": predictor.on_z, "slopes": predictor.on_x},
        "calibration": _if_any(fit._factor, size),
    }
    if (rule := predictor.quadratic) is not None:
        content["quadratic"] = {
            "means": rule.mean,
            "whiteners": rule.whiten,
            "constants": rule.constant,
        }
    if fit.call == "plsr":
        content["prediction_error"] = _if_any(fit._prediction_error, size)
    if fit.call == "plscox":
        baseline = _if_any(fit._baseline, size)
        content["baseline"] = baseline and {
            "hazards": [curve.values for curve in baseline.hazards],
            "level": baseline.level,
        }
    if size:
        found = fit._components(size)
        content["components"] = {
            "weights": found.weights,
            "projection": found.projection,
            "loadings": found.loadings,
            "score_fixed": found.score_intercepts,
            "score_slopes": found.score_slopes,
            "y_loadings": found.y_loadings,
            "x_explained": found.x_explained,
            "y_explained": found.y_explained,
            "y_explained_by_response": found.y_explained_each,
            "gains": found.gains,
        }
        if not _same(found.vip_shares, importance(found.weights, found.gains.sum(1))):
            content["vip_shares"] = found.vip_shares
        ratios = _if_any(lambda: fit.selectivity_ratio(ncomp=size))
        if ratios is not None:
            content["selectivity"] = np.atleast_2d(ratios.to_numpy().T)
    return content


def _same(one: Array, other: Array) -> bool:
    """Each row is equal to within rounding."""
    if one.shape != other.shape:
        return False
    slack = 1e-14 * np.abs(one).max(-1, keepdims=True, initial=0)
    return bool((np.abs(one - other) <= slack).all())


def _unshared(arrays: dict[str, Array], largest: dict[str, Array]) -> dict[str, Array]:
    """Those that are not simply the leading rows of the largest size's."""
    return {k: v for k, v in arrays.items() if not _same(v, largest[k][: len(v)])}


def _outliers(fit: Any) -> dict[str, Any]:
    geometry = fit._geometry(fit.ncomp)
    return {
        "score_fixed": geometry.scorer.on_z,
        "score_slopes": geometry.scorer.on_x,
        "on_fixed": geometry.on_z,
        "on_scores": geometry.on_scores,
        "multipliers": geometry.multiplier,
        "training": fit._moments(fit.ncomp, "all"),
        "held_out": _if_any(fit._moments, fit.ncomp, "held out"),
    }
