"""The tables that describe a fit's components and coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, ratio
from ..components.report import importance
from ..errors import PlsError
from ..outcomes.solution import Predictor
from .core import FitCore
from .options import count, flag
from .presenters import labelled


@dataclass(frozen=True, eq=False)
class OrthogonalLoadings:
    """PLS1 in the form of Martens & Næs: orthonormal loadings, correlated scores."""

    scores: pd.DataFrame
    loadings: pd.DataFrame
    y_loadings: pd.DataFrame


class Extractors(FitCore):
    """Each takes ``ncomp``, and then equals a direct fit of that size.

    A component's sign makes its largest y-loading positive, so it does not depend on
    the order of the rows or columns.
    """

    @property
    def _terms(self) -> pd.Index:
        return self._blueprint.x_names.rename("term")

    @property
    def _link_names(self) -> Any:
        """What the linear predictors are of, as they are shown."""
        return self._blueprint.y_names

    @property
    def _response_names(self) -> Any:
        """What the components explain."""
        return self._link_names

    def _shown(self, eta: Array) -> Array:
        """Linear predictors or their coefficients (d, m), one for each name."""
        return eta

    def _component_names(self, size: int) -> list[str]:
        if self._about.score_style == "opls":
            return ["predictive", *(f"orthogonal{a}" for a in range(1, size))]
        return [f"comp{a}" for a in range(1, size + 1)]

    def _by_component(self, values: Array, index: pd.Index) -> pd.DataFrame:
        """(A, L, m) with a column for each component, or for each and each class."""
        names = self._component_names(len(values))
        if self._outcome.blocks == 1:
            return pd.DataFrame(values[:, 0].T, index, names, copy=True)
        values = np.concatenate([self._shown(each) for each in values])
        return pd.DataFrame(
            values.T, index, pd.MultiIndex.from_product([names, self._link_names])
        )

    @property
    def center(self) -> pd.Series:
        """The training mean of each predictor."""
        return pd.Series(self._scaling.center, self._terms, name="center", copy=True)

    @property
    def scale(self) -> pd.Series:
        """What each centred predictor was divided by; 1 if it is constant."""
        return pd.Series(
            ratio(1.0, self._scaling.multiplier, 1.0), self._terms, name="scale"
        )

    @property
    def _coefficient_terms(self) -> pd.Index:
        fixed = [
            *([] if self._outcome.absorbed else ["Intercept"]),
            *self._blueprint.z_names,
        ]
        return (
            pd.Index(fixed, dtype=object, name="term").append(self._terms)
            if fixed
            else self._terms
        )

    def _linear(self, size: int) -> Predictor:
        predictor = self._predictor(size)
        if predictor.quadratic is not None:
            raise PlsError(
                'classifier="qda" is not linear, so it has no coefficients. See vip(), '
                'or use classifier="lda".'
            )
        return predictor

    def coef(self, *, ncomp: int | None = None, scaled: bool = False) -> Any:
        """The coefficients in original units: ``Intercept``, covariates, predictors.

        With the raw values (and any offset) they rebuild the linear predictor.
        ``scaled=True`` gives those of the standardised columns: the change for one
        training standard deviation, with the intercept at the training means.
        ``ncomp=0`` gives the model of the covariates alone.
        """
        predictor = self._linear(self._size(ncomp, 0))
        values = np.hstack([predictor.on_z, predictor.on_x])
        if flag("scaled", scaled):
            values = self._scaling.standardised(values)
        values = self._shown(values[:, self._outcome.absorbed :])
        return labelled(values, self._coefficient_terms, self._link_names)

    def vip(
        self,
        *,
        ncomp: int | None = None,
        by_component: bool = False,
        by_response: bool = False,
        orthogonal: bool = False,
    ) -> Any:
        """Variable importance in the projection (Wold et al. 1993).

        ``VIP_j = sqrt(p * sum_a(g_a * w_ja**2) / sum_a(g_a))``, for unit-length weights
        ``w`` and what each component explains of the outcome, ``g``. The squares
        average 1 over all ``p`` predictors, selected or not.

        Parameters
        ----------
        by_component
            Give each component's share (VIN). A row sums to the squared VIP.
        by_response
            Give a VIP for each response, where they are otherwise pooled.
        orthogonal
            For OPLS, the importance in the orthogonal components. The default is
            that in the predictive one, as in ropls.
        """
        found = self._components(self._size(ncomp))
        opls = self._about.score_style == "opls"
        shares = found.vip_shares
        if flag("orthogonal", orthogonal):
            if not opls or len(found.weights) < 2:
                raise PlsError(
                    'orthogonal=True needs method="opls" and ncomp of 2 or more.'
                )
            loadings = found.loadings[1:]
            lengths = np.sqrt((loadings**2).sum(-1, keepdims=True))
            shares = importance(ratio(loadings, lengths), found.x_explained[1:])
        if flag("by_response", by_response):
            if by_component or found.gains.shape[1] < 2:
                raise PlsError(
                    "by_response=True needs several responses, and no by_component."
                )
            each = [importance(found.weights, gains).sum(0) for gains in found.gains.T]
            return labelled(np.sqrt(each), self._terms, self._response_names)
        if flag("by_component", by_component):
            names = self._component_names(len(found.weights))[int(orthogonal) :]
            return pd.DataFrame(shares.T, self._terms, names[: len(shares)], copy=True)
        return pd.Series(np.sqrt(shares.sum(0)), self._terms, name="vip")

    def explained_variance(
        self, *, ncomp: int | None = None, by_response: bool = False
    ) -> pd.DataFrame:
        """The training fractions of X and the outcome that each component explains.

        Both are of what ``adjust()`` leaves. The outcome's is of its variance in
        ``plsr`` and ``plsda``, of the deviance in ``gpls``, and of the attainable gain
        in partial log-likelihood in ``plscox``. ``by_response`` adds columns for each
        response.
        """
        size = self._size(ncomp)
        found = self._components(size)
        parts = {"x": found.x_explained, "y": found.y_explained}
        if flag("by_response", by_response):
            each = zip(self._response_names, found.y_explained_each.T, strict=False)
            parts |= {f"y_{name}": values for name, values in each}
        columns: dict[str, Array] = {}
        for name, values in parts.items():
            columns |= {name: values, f"{name}_cumulative": np.cumsum(values)}
        return pd.DataFrame(columns, pd.RangeIndex(1, size + 1, name="ncomp"))

    def scores(self, newdata: Any = None, *, ncomp: int | None = None) -> pd.DataFrame:
        """The training rows' scores, or those of new rows."""
        size = self._size(ncomp)
        if newdata is None:
            return self._by_component(
                self._trained.solution.report(size).scores[0, 0], self._index
            )
        found, rows = self._components(size), self._blueprint.apply(newdata)
        width = size * self._outcome.blocks
        scorer = Predictor(
            found.score_intercepts.reshape(width, -1),
            found.score_slopes.reshape(width, -1),
        )
        values = self._apply(scorer, rows, size).reshape(
            size, self._outcome.blocks, len(rows.index)
        )
        return self._by_component(values, rows.index)

    def loadings(self, *, ncomp: int | None = None) -> pd.DataFrame:
        """The regression of each centred, scaled predictor on the scores."""
        return self._by_component(
            self._components(self._size(ncomp)).loadings, self._terms
        )

    def loading_weights(self, *, ncomp: int | None = None) -> pd.DataFrame:
        """The unit-length weights that define the components."""
        return self._by_component(
            self._components(self._size(ncomp)).weights, self._terms
        )

    def projection(self, *, ncomp: int | None = None) -> pd.DataFrame:
        """What takes the centred, scaled (and adjusted) predictors to the scores."""
        return self._by_component(
            self._components(self._size(ncomp)).projection, self._terms
        )

    def _y_loadings(self, values: Array) -> pd.DataFrame:
        names = self._response_names
        index = pd.Index(
            names if len(names) == values.shape[1] else self._blueprint.y_names[:1]
        )
        return pd.DataFrame(
            values.T, index, self._component_names(len(values)), copy=True
        )

    def y_loadings(self, *, ncomp: int | None = None) -> pd.DataFrame:
        """The regression on the scores of the response, or of what stands in for it."""
        return self._y_loadings(self._components(self._size(ncomp)).y_loadings)

    def orthogonal_loadings(self, *, ncomp: int | None = None) -> OrthogonalLoadings:
        """The same PLS1 fit with X deflated by its weights (Martens & Næs 1989)."""
        size, trained = self._size(ncomp), self._trained
        one = self._components(size).y_loadings.shape[1] == 1
        if (
            self.settings["method"] != "pls"
            or not one
            or trained.study.matrix.gaps is not None
        ):
            raise PlsError(
                'The orthogonal-loadings form needs method="pls", one response or two '
                "classes, and no gaps in X. Use scores() and loadings()."
            )
        report = trained.solution.report(size, "raw")
        return OrthogonalLoadings(
            self._by_component(report.scores[0, 0], self._index),
            self.loading_weights(ncomp=size),
            self._y_loadings(report.y_loadings[0, 0]),
        )

    def selectivity_ratio(self, *, ncomp: int | None = None) -> Any:
        """Each predictor's variance explained by the linear predictor, over the rest.

        This is the target projection of Rajalahti et al. (2009), beyond any covariates.
        """
        size = self._size(ncomp)
        slopes = self._shown(self._linear(size).on_x)
        values = self._kept(
            f"selectivity {size}", lambda: self._trained.solution.selectivity(slopes)
        )
        return labelled(values.copy(), self._terms, self._link_names)

    def screening(self) -> pd.DataFrame:
        """The univariate screen on all the training rows, best predictor first."""
        trained = self._trained
        if trained.study.matrix.gaps is not None:
            raise PlsError(
                'The screens need complete columns. Refit with missing="impute".'
            )
        ranking = trained.recipe.ranking(trained.solution.problems)
        order = ranking.best(len(self._terms))[0, 0]
        table = pd.DataFrame(
            {k: v[0, 0, order] for k, v in ranking.statistics.items()},
            self._terms[order],
        )
        table["rank"] = np.arange(1, len(order) + 1)
        table["selected"] = table["rank"] <= (trained.recipe.select or len(order))
        return table

    def _splines(self) -> Any:
        if self._blueprint.splines is None:
            raise PlsError(
                "The formula has no spline block. Fit one such as 'y ~ bs(., df=5)'."
            )
        return self._blueprint.splines

    def spline_curves(
        self, *, ncomp: int | None = None, points: int = 50
    ) -> pd.DataFrame:
        """Under ``bs()``, each predictor's centred part of the linear predictor.

        A row for each of ``points`` values over each training range.
        """
        splines = self._splines()
        slopes = self._shown(self._linear(self._size(ncomp)).on_x)
        values, basis = splines.grid(count("points", points, 2))
        basis = basis - self._scaling.center[splines.columns][:, None]
        effects = np.einsum("jgb,djb->djg", basis, slopes[:, splines.columns])
        names = (
            ["effect"]
            if len(slopes) == 1
            else [f"effect_{y}" for y in self._link_names]
        )
        columns = {"value": values.ravel()} | dict(
            zip(names, effects.reshape(len(names), -1), strict=True)
        )
        return pd.DataFrame(columns, splines.predictors.repeat(points).rename("term"))

    def spline_importance(self, *, ncomp: int | None = None) -> pd.DataFrame:
        """Under ``bs()``, each predictor's VIP over its basis and its curve's range."""
        splines, curves = self._splines(), self.spline_curves(ncomp=ncomp)
        squares = (self.vip(ncomp=ncomp).to_numpy() ** 2)[splines.columns].mean(1)
        effects = curves.to_numpy()[:, 1:].reshape(
            len(squares), -1, curves.shape[1] - 1
        )
        columns = {"vip": np.sqrt(squares), "range": np.ptp(effects, axis=1).max(1)}
        return pd.DataFrame(columns, splines.predictors.rename("term"))
