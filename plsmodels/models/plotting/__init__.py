"""``fit.plot()``: which kinds suit a fit, and the overview.

A kind is a function of the fit and its options. It does whatever can be refused, and
returns what draws on the axes, so that a refusal leaves no empty figure behind.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...errors import PlsError, require_choice
from ...reporting.plots.style import PANEL
from ..classes import ClassFit
from ..fit import Fit
from ..survival import SurvivalFit
from . import components, performance, predictors
from .common import Drawing, require_options

#: The overview is the first four of these that the fit can draw without options.
_OVERVIEW = {
    "numbers": ("validation", "predicted", "scores", "coefficients"),
    "classes": ("validation", "roc", "scores", "vip"),
    "survival": ("validation", "risk_groups", "scores", "vip"),
}
_SPARE = ("variance", "loadings", "coefficients", "vip", "weights")
_HELD_OUT = (
    "validation permutation predicted residuals roc confusion calibration risk_groups"
).split()


def family_of(fit: Fit) -> str:
    if isinstance(fit, ClassFit):
        return "classes"
    return "survival" if isinstance(fit, SurvivalFit) else "numbers"


def kinds_for(fit: Fit) -> dict[str, Callable[..., Drawing]]:
    """The plots that have a meaning for this fit."""
    family, settings = family_of(fit), fit.settings
    numbers, survival = family == "numbers", family == "survival"
    linear = settings.get("classifier") != "qda"
    plane = fit.ncomp > 1 or fit._outcome.blocks > 1
    ratios = survival or settings.get("family") in ("binomial", "poisson")
    probabilities = not numbers and settings.get("classifier") != "max"
    table: list[tuple[Callable[..., Drawing], bool]] = [
        (components.scores, True),
        (components.loadings, True),
        (components.weights, True),
        (components.biplot, plane),
        (components.correlation, plane),
        (components.s_plot, True),
        (components.variance, True),
        (components.outliers, True),
        (predictors.coefficients, linear),
        (predictors.vip, True),
        (predictors.selectivity, linear),
        (predictors.forest, ratios),
        (predictors.splines, linear and fit._blueprint.splines is not None),
        (performance.validation, True),
        (performance.permutation, True),
        (performance.predicted, numbers),
        (performance.residuals, numbers),
        (performance.roc, not numbers),
        (performance.confusion, family == "classes"),
        (performance.calibration, probabilities),
        (performance.risk_groups, survival),
        (performance.survival, survival),
    ]
    return {kind.__name__: kind for kind, suits in table if suits}


def ready(fit: Fit, kind: str) -> bool:
    """Whether the fit alone holds what this kind needs."""
    if kind not in kinds_for(fit):
        return False
    if fit._rows is None:
        return kind in _SPARE
    return fit._rows.validated or kind not in _HELD_OUT


def prepare(fit: Fit, kind: str, **options: Any) -> Drawing:
    kinds = kinds_for(fit)
    if kind in ("biplot", "correlation") and kind not in kinds:
        raise PlsError(
            f"kind={kind!r} needs two components, and this fit has one. Refit with "
            f"update(ncomp=2), or use one of {', '.join(map(repr, kinds))}."
        )
    require_choice("kind", kind, kinds)
    require_options(f"plot({kind!r})", options, kinds[kind], "ax")
    return kinds[kind](fit, **options)


def plot(fit: Fit, kind: str | None = None, *, ax: Any = None, **options: Any) -> Any:
    if kind is not None:
        drawings, side = [prepare(fit, kind, **options)], 1
    elif options:
        raise PlsError(
            f"The overview takes only ax=, not {', '.join(options)}. Name a kind of "
            f"plot: {', '.join(map(repr, kinds_for(fit)))}."
        )
    else:
        wanted = dict.fromkeys([*_OVERVIEW[family_of(fit)], *_SPARE])
        usable = [each for each in wanted if ready(fit, each)]
        drawings, side = [prepare(fit, each) for each in usable[:4]], 2
    if ax is None:
        from matplotlib import pyplot

        size = side * PANEL[0], side * PANEL[1]
        ax = pyplot.subplots(side, side, figsize=size, layout="constrained")[1]
    panels = np.ravel(np.array(ax, dtype=object))
    if len(panels) != len(drawings) or not all(isinstance(a, Axes) for a in panels):
        raise PlsError(
            f"ax= must be {'four' if kind is None else 'one'} matplotlib Axes here. "
            f"Pass those of plt.subplots({side}, {side}), or leave it out."
        )
    for draw, panel in zip(drawings, panels):
        draw(panel)
    return ax
