"""The fits of ``gpls``."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import DataError, FormulaError, PlsError, require_choice
from ..outcomes.generalised import Generalised, GeneralisedClasses, GeneralisedNumbers
from ..outcomes.methods import GLM_METHODS
from ..outcomes.methods.ridge import default_penalty
from . import second_stage
from .classes import ClassFit, class_labels, screen_for
from .data import Data
from .fit import Fit, refuse_terms
from .options import Options, refuse_unused
from .presenters import Numbers, labelled
from .training import Plan

_KINDS = {
    "binomial": "classes",
    "multinomial": "classes",
    "poisson": "counts",
    "gaussian": "numeric",
}
_LINKS = {"binomial": "logit", "poisson": "log", "gaussian": "identity"}
_FAMILIES = {
    "firth": ("binomial", "multinomial"),
    "bastien": tuple(_LINKS),
    "plsm2": tuple(_LINKS),
}


def _family_name(family: Any) -> str | None:
    if family is None or isinstance(family, str):
        if family is not None:
            require_choice("family", family, _KINDS)
        return family
    name, link = type(family).__name__, type(getattr(family, "link", None)).__name__
    if _LINKS.get(name.lower()) != link.lower():
        raise PlsError(
            f"family={name}, with link {link}, is not supported. Use a statsmodels "
            "Binomial(), Poisson() or Gaussian() with its default link, or a name such "
            'as "multinomial".'
        )
    return name.lower()


class GeneralisedFit(Fit):
    """What ``gpls`` returns."""

    call = "gpls"
    _outcome: Generalised

    @classmethod
    def _outcome_kind(cls, options: Options) -> str:
        family = _family_name(options["family"])
        return "infer" if family is None else _KINDS[family]

    @classmethod
    def _plan(cls, data: Data, options: Options) -> Plan:
        blueprint, name = data.design.blueprint, options["method"]
        require_choice("method", name, GLM_METHODS)
        count = 0 if blueprint.classes is None else len(blueprint.classes)
        family = _family_name(options["family"]) or (
            "binomial" if count == 2 else "multinomial"
        )
        if family == "multinomial" and count == 2:
            family = "binomial"
        refuse_terms(blueprint, f"a {family} gpls", offset=family == "multinomial")
        if family == "binomial" and count > 2:
            raise DataError(
                f'family="binomial" needs two classes, but {blueprint.y_names[0]!r} '
                f'has {count}. Use family="multinomial".'
            )
        if len(blueprint.y_names) > 1:
            raise FormulaError("gpls takes one response. Use plsr for several.")
        if family not in _FAMILIES.get(name, _KINDS):
            raise PlsError(
                f"method={name!r} does not serve family={family!r}, only "
                f'{", ".join(_FAMILIES[name])}. Use method="ridge".'
            )
        if family == "gaussian":
            refuse_unused(
                options, "penalty", 'with family="gaussian", where it changes nothing'
            )
        method = GLM_METHODS[name]
        if not count:
            for argument in ("positive", "screen"):
                refuse_unused(options, argument, f"with family={family!r}")
            numbers = GeneralisedNumbers(family, method.fits_outcome)
            return Plan(
                numbers,
                method,
                Numbers(list(blueprint.y_names)),
                {"family": family},
                GeneralisedFit,
            )
        screen = screen_for(options, count)
        outcome = GeneralisedClasses(count, screen, family, method.fits_outcome)
        labels = class_labels(blueprint, options, "response")
        return Plan(
            outcome,
            method,
            labels,
            {"family": family, "screen": screen},
            GeneralisedClassFit,
        )

    @property
    def family(self) -> str:
        return self._outcome.family_name

    def _shown(self, eta: Array) -> Array:
        return self._outcome.family.logits(eta)

    def _title(self) -> str:
        return f"Generalised PLS, {self.family}"

    def _default_penalty(self) -> float | None:
        """The ridge penalty, if there is one and the user did not give it."""
        recipe, solution = self._trained.recipe, self._trained.solution
        given = not recipe.method.parameter or recipe.parameter is not None
        if given or self.family == "gaussian":
            return None
        return default_penalty(solution.task.operator).item()

    def _facts(self) -> list[str]:
        trained = self._trained
        text = f"Method: {trained.recipe.method.title}"
        if (penalty := self._default_penalty()) is not None:
            text += f", penalty {penalty:.4g}"
        return [
            *super()._facts(),
            text + ("; converged" if self.converged else "; NOT CONVERGED"),
        ]

    def _present(self, eta: Array, index: pd.Index, size: int, type: str) -> Any:
        return labelled(
            eta if type == "link" else self._predictions(eta), index, self._link_names
        )

    def predict(
        self, newdata: Any = None, *, ncomp: int | None = None, type: str | None = None
    ) -> Any:
        """One prediction per row of ``newdata``, or of the fit's own table.

        ``type`` is ``"response"`` (default): the mean, the positive class's
        probability, or a column for each of several classes; ``"link"``, with any
        offset; and for classes ``"class"`` or ``"prob"``, a column per class.
        """
        type = "response" if type is None else type
        require_choice("type", type, ("response", "link", *self._presenter.types))
        size, (rows, link) = self._size(ncomp, 0), self._scored(newdata)
        return self._present(link(size), rows.index, size, type)

    def residuals(self, *, ncomp: int | None = None, type: str = "deviance") -> Any:
        """``"deviance"``, ``"pearson"`` or ``"response"`` training residuals.

        They are not multiplied by the weights. For several classes the deviance
        residual has no sign, and the others have a column per class.
        """
        require_choice("type", type, ("deviance", "pearson", "response"))
        trained, outcome = self._trained, self._outcome
        predictions = self._predictions(trained.solution.link(self._size(ncomp, 0)))
        values = outcome.residuals(predictions, trained.study.target.y[0], type)
        return labelled(
            values, self._index, self._link_names if len(values) > 1 else [type]
        )

    def ratios(self, *, ncomp: int | None = None) -> pd.DataFrame:
        """Odds ratios, or rate ratios for counts, per unit and per training sd.

        With several classes they compare each class with the first. On wide data the
        components inflate the covariates' ratios; ``ncomp=0`` gives theirs alone.
        """
        if self.family == "gaussian":
            raise PlsError('family="gaussian" has no odds or rate ratios. Use coef().')
        name = "rate_ratio" if self.family == "poisson" else "odds_ratio"
        parts = {
            name: self.coef(ncomp=ncomp),
            f"{name}_per_sd": self.coef(ncomp=ncomp, scaled=True),
        }
        if self.family == "multinomial":
            parts = {
                k: v.iloc[:, 1:] - v.iloc[:, :1].to_numpy() for k, v in parts.items()
            }
        with np.errstate(over="ignore"):
            return np.exp(pd.concat(parts, axis=1).iloc[1:])  # type: ignore[return-value]

    def _effects(self, size: int) -> pd.DataFrame:
        effects = super()._effects(size)
        if self.family in ("binomial", "poisson"):
            ratios = self.ratios(ncomp=size)
            for name in ratios.columns[1:]:
                effects[name] = np.append(np.nan, ratios[name])
        return effects

    @property
    def glm(self) -> Any:
        """The statsmodels GLM on the scores, for ``bastien`` and ``plsm2``.

        Its standard errors and p-values ignore that the scores were built from the
        outcome.
        """
        if self._outcome.direct:
            raise PlsError(
                f"method={self.settings['method']!r} fits no GLM on the scores. Use "
                'coef(), or method="bastien" or "plsm2".'
            )
        trained = self._trained
        firth = bool(np.any(trained.solution.head(self.ncomp).firth))
        return self._kept(
            "glm",
            lambda: second_stage.glm(
                trained, self.scores(), self._outcome.family, firth
            ),
        )


class GeneralisedClassFit(GeneralisedFit, ClassFit):  # type: ignore[misc]
    """What ``gpls`` returns for the binomial and multinomial families."""

    def _present(self, eta: Array, index: pd.Index, size: int, type: str) -> Any:
        return ClassFit._present(self, eta, index, size, type)
