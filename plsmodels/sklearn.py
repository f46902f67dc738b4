"""``plsr``, ``plsda`` and ``plscox`` as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from .errors import DataError, PlsError
from .formula.sources import is_sparse
from .models.calls import plscox, plsda, plsr
from .outcomes.survival_measures import concordance

try:
    from sklearn import base
    from sklearn.utils import (
        assert_all_finite,
        check_array,
        check_consistent_length,
        column_or_1d,
    )
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "plsmodels.sklearn needs scikit-learn 1.6 or later. Install it with "
        'pip install "plsmodels[sklearn]".'
    ) from error

__all__ = ["PLSClassifier", "PLSRegressor", "PLSSurvival"]


class _Wrapper(
    base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, base.BaseEstimator
):
    """Hands X to the fit as a block of a dict, which reads it where it lies."""

    _call: ClassVar[Callable[..., Any]]
    _left: ClassVar[str]  # the formula's left side, with a place for each vector
    missing: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.missing != "raise"
        tags.input_tags.sparse = self.missing in ("raise", "drop")
        return tags

    def _vectors(self, y: Any) -> dict[str, Any]:
        """The outcome as entries of the table."""
        raise NotImplementedError

    def _block(self, X: Any, *, fitting: bool) -> Any:
        """X under the training labels, or else to be matched by position."""
        if self._is_plain(X, fitting):
            if fitting:
                self.n_features_in_ = X.shape[1]
                self.__dict__.pop("feature_names_in_", None)
                if isinstance(X, pd.DataFrame):
                    self.feature_names_in_ = X.columns.to_numpy(object, copy=True)
            return X
        values = validate_data(
            self,
            X,
            reset=fitting,
            accept_sparse="csr" if self.__sklearn_tags__().input_tags.sparse else False,
            ensure_all_finite=False,  # the fit looks for gaps itself
            ensure_min_samples=2 if fitting else 1,
        )
        if not hasattr(self, "feature_names_in_"):
            return values
        values = values.toarray() if is_sparse(values) else values
        return pd.DataFrame(values, columns=self.feature_names_in_, copy=False)

    def _is_plain(self, X: Any, fitting: bool) -> bool:
        """Whether X can skip scikit-learn's checks, which cost more than predicting."""
        names = getattr(self, "feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            known = (
                X.columns.inferred_type == "string"
                if fitting
                else np.array_equal(X.columns, np.asarray(names))
            )
        elif type(X) is np.ndarray and X.ndim == 2 and X.dtype == float:
            known = fitting or (names is None and X.shape[1] == self.n_features_in_)
        else:
            return False
        return known and X.shape[0] > fitting and X.shape[1] > 0

    def _refuse_gaps(self, X: Any) -> None:
        """Say in scikit-learn's words that X is not finite, if that is the trouble."""
        gaps = True if self.missing == "raise" else "allow-nan"
        check_array(X, accept_sparse="csr", ensure_all_finite=gaps, input_name="X")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Fit. Weights are frequencies, and no group straddles a split of ``cv``."""
        if y is None:
            raise DataError("fit requires y to be passed, but the target y is None.")
        block = self._block(X, fitting=True)
        table = {}
        for name, values in {"X": block, **self._vectors(y)}.items():
            while name in getattr(block, "columns", ()):
                name += "_"
            table[name] = values
        self._entry, *left = table
        options = self.get_params(deep=False)
        options["cv"] = _folds(options["cv"], block.shape[0])
        if "continuum" in options:
            options["alpha"] = options.pop("continuum")
        # Rows are matched by position, whatever index a Series has.
        for name, values in (("weights", sample_weight), ("groups", groups)):
            options[name] = None if values is None else np.asarray(values)
        formula = f"{self._left.format(*left)} ~ {self._entry}"
        try:
            self.model_ = type(self)._call(formula, table, **options)
        except DataError:
            if not isinstance(block, pd.DataFrame):  # whose own labels say more
                self._refuse_gaps(block)
            raise
        self.ncomp_ = self._n_features_out = self.model_.ncomp
        return self

    def _ask(self, method: str, X: Any, **options: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        block = self._block(X, fitting=False)
        labelled = getattr(self.model_, method)({self._entry: block}, **options)
        answer = labelled.to_numpy(copy=True)
        if pd.isna(answer).any():
            self._refuse_gaps(block)
        return answer

    def transform(self, X: Any) -> np.ndarray:
        """The scores, with a column for each component."""
        return self._ask("scores", X)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's response, class or risk score."""
        return self._ask("predict", X)


class PLSRegressor(base.MultiOutputMixin, base.RegressorMixin, _Wrapper):
    """`plsmodels.plsr` of one or several responses, with the same arguments.

    Its ``alpha`` is named ``continuum``, since in scikit-learn an alpha is a penalty.

    Attributes
    ----------
    model_
        The underlying fit, for ``summary()``, ``coef()``, ``vip()`` and the rest.
    ncomp_
        Its number of components.

    Examples
    --------
    >>> from plsmodels import datasets
    >>> X = datasets.load("gasoline")
    >>> y = X.pop("octane")
    >>> PLSRegressor(ncomp=3).fit(X[:50], y[:50]).predict(X[50:]).shape
    (10,)
    """

    _call, _left = plsr, "{}"

    def __init__(
        self,
        ncomp: int | str = "auto",
        *,
        method: str = "pls",
        continuum: Any = None,
        shrinkage: Any = None,
        keep: Any = None,
        scale_y: bool = False,
        scale: bool | str = False,
        select: Any = None,
        cv: Any = 10,
        max_ncomp: int | None = None,
        rule: str | None = None,
        missing: str = "raise",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        _keep_arguments(locals())

    def _vectors(self, y: Any) -> dict[str, Any]:
        return {"y": check_array(y, ensure_2d=False, dtype=float, input_name="y")}


class PLSClassifier(base.ClassifierMixin, _Wrapper):
    """`plsmodels.plsda`, with the same arguments.

    Attributes
    ----------
    model_, ncomp_
        The underlying fit, and its number of components.
    classes_
        The sorted labels. Of two, the second is the positive one.
    """

    _call, _left = plsda, "C({})"
    classifier: str

    def __init__(
        self,
        ncomp: int | str = "auto",
        *,
        method: str = "pls",
        classifier: str = "lda",
        firth: bool | None = None,
        priors: Any = None,
        calibrate: bool | None = None,
        keep: Any = None,
        scale_y: bool = False,
        scale: bool | str = True,
        select: Any = None,
        screen: str | None = None,
        cv: Any = 10,
        max_ncomp: int | None = None,
        rule: str | None = None,
        missing: str = "raise",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        _keep_arguments(locals())

    def _vectors(self, y: Any) -> dict[str, Any]:
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        return {"y": pd.Categorical(y)}

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes.to_numpy(copy=True)

    @available_if(lambda self: self.classifier != "max")
    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of ``classes_``, calibrated unless ``calibrate=False``."""
        return self._ask("predict", X, type="prob")

    def decision_function(self, X: Any) -> np.ndarray:
        """The uncalibrated discriminant: one score for two classes, else one each."""
        return self._ask("predict", X, type="link")


class PLSSurvival(_Wrapper):
    """`plsmodels.plscox`, with the same arguments. It predicts risk scores.

    ``y`` is scikit-survival's structured array: a boolean event field, then the time.

    Attributes
    ----------
    model_, ncomp_
        The underlying fit, and its number of components.
    """

    _call, _left = plscox, "Surv({}, {})"

    def __init__(
        self,
        ncomp: int | str = "auto",
        *,
        method: str = "deviance",
        calibrate: bool = True,
        scale: bool | str = True,
        select: Any = None,
        cv: Any = 10,
        max_ncomp: int | None = None,
        rule: str | None = None,
        missing: str = "raise",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        _keep_arguments(locals())

    def _vectors(self, y: Any) -> dict[str, Any]:
        y = np.asarray(y)
        fields = list(y.dtype.names or ())
        if y.ndim != 1 or len(fields) != 2 or y.dtype[0].kind != "b":
            raise DataError(
                "y must be a structured array of a boolean event and then a time. Make "
                'one with np.rec.fromarrays([event == 1, time], names="event,time").'
            )
        time = check_array(y[fields[1]], ensure_2d=False, dtype=float, input_name="y")
        return {"time": time, "event": y[fields[0]]}

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """The probability of surviving past each of ``times``: rows × times."""
        return self._ask("predict", X, type="survival", times=times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of the risk scores."""
        risk, (time, event) = self.predict(X), self._vectors(y).values()
        weights = np.ones(len(risk)) if sample_weight is None else sample_weight
        check_consistent_length(risk, time, weights)
        check_array(risk, ensure_2d=False, input_name="the prediction")
        strata = np.zeros((1, len(risk)), int)
        outcome = time[None], event[None].astype(float), strata
        return concordance(
            risk[None, None], *outcome, np.asarray(weights, float)
        ).item()


def _folds(cv: Any, n: int) -> Any:
    """Labels by position, from a Series or (train, test) pairs; the rest as it is."""
    if isinstance(cv, pd.Series):
        return cv.to_numpy()
    if not (isinstance(cv, list) and cv and isinstance(cv[0], tuple | list)):
        return cv
    rows = np.arange(n)
    tests = [test for _, test in cv]
    whole = [np.concatenate(tests), *(np.concatenate(pair) for pair in cv)]
    if not all(np.array_equal(np.sort(each), rows) for each in whole):
        raise PlsError(
            "The (train, test) pairs in cv= must hold out each row once, and train on "
            "the rest. Give other schemes as a splitter, such as ShuffleSplit."
        )
    return np.repeat(range(len(cv)), list(map(len, tests)))[np.argsort(whole[0])]


def _keep_arguments(arguments: dict[str, Any]) -> None:
    """Store a constructor's arguments unchanged, as scikit-learn requires."""
    vars(arguments["self"]).update((k, v) for k, v in arguments.items() if k != "self")
