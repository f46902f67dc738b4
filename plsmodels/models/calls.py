"""The four calls."""

from __future__ import annotations

from typing import Any

from .classification import ClassificationFit
from .fit import Fit
from .generalised import GeneralisedFit
from .regression import RegressionFit
from .survival import SurvivalFit


def _fit(kind: type[Fit], arguments: dict[str, Any]) -> Any:
    options = dict(arguments)
    return kind._create(options.pop("data"), options)


def plsr(
    formula: str,
    data: Any,
    ncomp: int | str = "auto",
    *,
    method: str = "pls",
    alpha: Any = None,
    shrinkage: Any = None,
    keep: Any = None,
    scale_y: bool = False,
    scale: bool | str = False,
    select: Any = None,
    cv: Any = 10,
    max_ncomp: int | None = None,
    rule: str | None = None,
    groups: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    seed: int = 0,
    n_jobs: int | None = None,
) -> RegressionFit:
    """Partial least squares regression of one or several responses.

    This is ``plsr`` of R's pls, except that ``ncomp`` is chosen and the fit validated
    by default, and coefficients are in original units even after scaling.

    Parameters
    ----------
    formula
        Such as ``"y ~ ."`` or ``"cbind(y1, y2) ~ snv(.) + adjust(batch)"``.
    data
        A pandas, Polars or Arrow table, a dict of arrays, or AnnData.
    ncomp
        A number of components, or ``"auto"`` to choose it by ``cv`` from up to
        ``max_ncomp`` (10).
    method
        ``"pls"``, ``"simpls"``, ``"upls"``, ``"pca"``, ``"rrr"``, ``"continuum"``,
        ``"penalized"``, ``"sparse"`` or ``"opls"``.
    alpha
        For ``"continuum"``: 0 is least squares, 0.5 PLS and 1 principal components.
    shrinkage
        For ``"penalized"``: the threshold, as a fraction of the largest coefficient.
    keep
        For ``"sparse"``: how many predictors each component uses, or a tuple of one
        count per component.
    scale_y
        Standardise the responses, so that each counts equally.
    scale
        ``True`` divides each predictor by its standard deviation, and ``"pareto"`` by
        the root of that.
    select
        Keep this many predictors by a univariate screen, redone in every fold. A list
        given for ``select``, ``alpha``, ``shrinkage`` or ``keep`` is tuned by ``cv``;
        the last three are tuned over a default grid if left out.
    cv
        A fold count, ``"loo"``, a fold label per row or a column of them, a
        scikit-learn splitter, or ``None``. It runs when first needed.
    rule
        How ``ncomp`` is chosen: ``"one_se"`` (the default here), the fewest within one
        standard error of the best; ``"min"``, the best; ``"randomization"``, van der
        Voet's test; or the name of any column of ``cv.table`` to optimise.
    groups, weights, subset
        A column's name, or one value per row. A group never straddles a split.
        Weights are frequencies.
    missing
        What to do about gaps in the predictors: ``"drop"`` the rows, ``"impute"``
        training means, skip the cells by ``"nipals"``, or ``"raise"``.
    seed, n_jobs
        The same seed gives the same answer on any number of joblib workers.

    Examples
    --------
    >>> from plsmodels import datasets, plsr
    >>> gasoline = datasets.load("gasoline")
    >>> fit = plsr("octane ~ .", gasoline[:50], ncomp=3, cv="loo")
    >>> fit.cv.table["rmsep"].round(4).tolist()
    [1.5451, 1.357, 0.2966, 0.2524]
    >>> print(fit.evaluate(gasoline[50:])["rmsep"].round(4))
    0.2341
    """
    return _fit(RegressionFit, locals())


def plsda(
    formula: str,
    data: Any,
    ncomp: int | str = "auto",
    *,
    method: str = "pls",
    classifier: str = "lda",
    firth: bool | None = None,
    priors: Any = None,
    positive: Any = None,
    calibrate: bool | None = None,
    keep: Any = None,
    scale_y: bool = False,
    scale: bool | str = True,
    select: Any = None,
    screen: str | None = None,
    cv: Any = 10,
    max_ncomp: int | None = None,
    rule: str | None = None,
    groups: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    seed: int = 0,
    n_jobs: int | None = None,
) -> ClassificationFit:
    """Classify by components of the class indicators (Nguyen & Rocke 2002).

    Arguments not listed here are as in `plsr`. ``ncomp="auto"`` takes the lowest
    cross-validated error, on folds stratified by class.

    Parameters
    ----------
    method
        ``"pls"``, ``"simpls"``, ``"pca"``, ``"sparse"`` or ``"opls"`` (two classes).
    classifier
        What is fitted to the scores: ``"lda"``, ``"qda"``, ``"logistic"``, or ``"max"``
        for the largest predicted indicator.
    firth
        The logistic fit is Firth's, which stays finite when the scores separate the
        classes. ``False`` gives maximum likelihood.
    priors
        For LDA and QDA: a dict by class, a list, or ``"equal"``. By default the
        training shares. On wide data they barely move the boundary; to find a rare
        class, put a threshold on the calibrated probabilities.
    positive
        Of two classes, the one whose odds are modelled. By default the second.
    calibrate
        Probabilities are shrunk by a factor fitted on held-out rows, which leaves the
        predicted class alone. ``False`` gives the published, overconfident ones.
    screen
        What ``select`` ranks by: ``"welch"`` (half from each tail; the default for two
        classes), ``"f"`` (for more) or ``"pairwise"``.

    Examples
    --------
    >>> from plsmodels import datasets, plsda
    >>> colon = datasets.load("colon")
    >>> fit = plsda("tissue ~ log(.)", colon, ncomp=3, select=50, cv="loo")
    >>> fit.predict(colon[:3]).tolist()
    ['tumor', 'normal', 'tumor']
    """
    return _fit(ClassificationFit, locals())


def gpls(
    formula: str,
    data: Any,
    ncomp: int | str = "auto",
    *,
    family: Any = None,
    method: str = "ridge",
    penalty: Any = None,
    positive: Any = None,
    scale: bool | str = True,
    select: Any = None,
    screen: str | None = None,
    cv: Any = 10,
    max_ncomp: int | None = None,
    rule: str | None = None,
    groups: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    seed: int = 0,
    n_jobs: int | None = None,
) -> GeneralisedFit:
    """Generalised PLS: classes or counts, with their likelihood inside the PLS step.

    Arguments not listed here are as in `plsr` and `plsda`. ``ncomp="auto"`` takes the
    lowest cross-validated deviance.

    Parameters
    ----------
    family
        ``"binomial"``, ``"multinomial"``, ``"poisson"``, ``"gaussian"``, or a
        statsmodels family with its canonical link. It can be left out for classes.
    method
        ``"ridge"`` (Fort & Lambert-Lacroix), ``"irpls"`` (Marx), ``"firth"`` (Ding &
        Gentleman), ``"bastien"`` or ``"plsm2"``. The first converges even
        when the predictors separate the classes.
    penalty
        For ``"ridge"``; a list is tuned. By default a tenth of the summed variance of
        all the predictors, selected or not, which is p/10 when they are scaled. With a
        rare class and a weak signal that is too little: tune it upwards.

    Examples
    --------
    >>> from plsmodels import datasets, gpls
    >>> fit = gpls("tissue ~ log(.)", datasets.load("colon"), ncomp=2)
    >>> fit.family, fit.positive, fit.converged
    ('binomial', 'tumor', True)
    """
    return _fit(GeneralisedFit, locals())


def plscox(
    formula: str,
    data: Any,
    ncomp: int | str = "auto",
    *,
    method: str = "deviance",
    calibrate: bool = True,
    scale: bool | str = True,
    select: Any = None,
    cv: Any = 10,
    max_ncomp: int | None = None,
    rule: str | None = None,
    groups: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    seed: int = 0,
    n_jobs: int | None = None,
) -> SurvivalFit:
    """A Cox model on PLS components, for censored survival times.

    The left side is ``Surv(time, event)``; the right may hold ``adjust()`` and
    ``strata()``. Ties are Efron's. Arguments not listed here are as in `plsr`.
    ``ncomp="auto"`` takes the highest cross-validated concordance.

    Parameters
    ----------
    method
        ``"deviance"`` (PLS on deviance residuals), ``"two_stage"`` (on the times),
        ``"li_gui"``, ``"bastien"``, ``"mpls"`` or ``"irpls"``.
    calibrate
        Survival curves and the reported hazard ratios are shrunk by a factor fitted on
        held-out rows. ``coef`` and risk scores stay those of the published method.

    Examples
    --------
    >>> from plsmodels import datasets, plscox
    >>> cohort = datasets.load("dlbcl")
    >>> fit = plscox("Surv(time, event) ~ .", cohort, ncomp=2)
    >>> fit.predict(cohort[:2], type="survival", times=[1, 5]).shape
    (2, 2)
    """
    return _fit(SurvivalFit, locals())
