"""The estimators keep scikit-learn's contract and give the formula calls' numbers."""

import inspect
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from scipy import sparse
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import X, close, predictors, simulate

from plsmodels import DataError, PlsError, plscox, plsda, plsr
from plsmodels.sklearn import PLSClassifier, PLSRegressor, PLSSurvival

WHOLE = simulate(90, 12, seed=1)
TRAIN, NEW = WHOLE[:70], WHOLE[70:]


def survival(table):
    return np.rec.fromarrays([table["event"] == 1, table["time"]], names="dead,years")


MODELS = {
    "one response": (PLSRegressor, plsr, "y", lambda t: t["y"]),
    "two responses": (PLSRegressor, plsr, "cbind(y, y2)", lambda t: t[["y", "y2"]]),
    "two classes": (PLSClassifier, plsda, "two", lambda t: t["two"]),
    "three classes": (PLSClassifier, plsda, "three", lambda t: t["three"]),
    "survival": (PLSSurvival, plscox, "Surv(time, event)", survival),
}
each_model = pytest.mark.parametrize(
    "kind, call, left, target", MODELS.values(), ids=MODELS
)


@pytest.mark.filterwarnings("ignore::plsmodels.PlsWarning")
@parametrize_with_checks([PLSRegressor(), PLSClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_model
@pytest.mark.parametrize("form", [pd.DataFrame, np.array, sparse.csc_matrix])
def test_equals_the_formula_call(kind, call, left, target, form):
    fit = call(f"{left} ~ {X}", TRAIN, weights="w", groups="fold", max_ncomp=4)
    x, new = form(predictors(TRAIN)), form(predictors(NEW))
    model = kind(max_ncomp=4).fit(x, target(TRAIN), TRAIN["w"], groups=TRAIN["fold"])
    assert model.ncomp_ == fit.ncomp
    close(model.model_.coef(), fit.coef())
    close(model.transform(new), fit.scores(NEW))
    if kind is PLSClassifier:
        assert model.predict(new).tolist() == fit.predict(NEW).tolist()
        assert model.classes_.tolist() == fit.classes.tolist()
        close(model.predict_proba(new), fit.predict(NEW, type="prob"))
        close(model.decision_function(new), fit.predict(NEW, type="link"))
    else:
        close(model.predict(new), fit.predict(NEW))
    if kind is PLSSurvival:
        curves = fit.predict(NEW, type="survival", times=[0.5, 2])
        close(model.predict_survival(new, [0.5, 2]), curves)


@each_model
def test_has_the_arguments_and_defaults_of_the_call(kind, call, left, target):
    expected = {k: v.default for k, v in inspect.signature(call).parameters.items()}
    for name in ("formula", "data", "groups", "weights", "subset", "positive"):
        expected.pop(name, None)
    if "alpha" in expected:
        expected["continuum"] = expected.pop("alpha")
    assert kind().get_params() == expected | {"missing": "raise"}


@each_model
def test_in_a_pipeline_and_a_grid_search(kind, call, left, target):
    x, y = predictors(TRAIN), target(TRAIN)
    pipeline = make_pipeline(StandardScaler(), kind(1, cv=None, scale=False))
    name = f"{kind.__name__.lower()}__ncomp"
    search = GridSearchCV(pipeline, {name: [1, 2]}, cv=KFold(3), error_score="raise")
    scores = search.fit(x, y).cv_results_["mean_test_score"]
    for ncomp, score in zip([1, 2], scores):
        alone = cross_val_score(kind(ncomp, cv=None, scale=True), x, y, cv=KFold(3))
        assert score == pytest.approx(alone.mean())


def test_continuum_is_alpha():
    model = PLSRegressor(2, method="continuum", continuum=0.3)
    fit = plsr(f"y ~ {X}", TRAIN, 2, method="continuum", alpha=0.3)
    close(model.fit(predictors(TRAIN), TRAIN["y"]).model_.coef(), fit.coef())


def test_survival_scores_by_concordance():
    model = PLSSurvival(2, cv=None).fit(predictors(TRAIN), survival(TRAIN))
    for rows, weights in ((NEW, None), (NEW.loc[NEW.index.repeat(NEW["w"])], NEW["w"])):
        risk = model.predict(predictors(rows))
        expected = concordance_index(rows["time"], -risk, rows["event"])
        found = model.score(predictors(NEW), survival(NEW), weights)
        assert found == pytest.approx(expected) and found > 0.5


def test_a_plain_survival_target_is_refused():
    turned = np.rec.fromarrays([TRAIN["time"], TRAIN["event"] == 1])
    for y in (TRAIN["time"], TRAIN[["event", "time"]], turned):
        with pytest.raises(DataError, match="structured array"):
            PLSSurvival().fit(predictors(TRAIN), y)


def test_labels_reach_the_fit_and_rows_go_by_position():
    x = predictors(TRAIN).rename(columns={"x1": "y", "x2": "X"})
    y, w = (TRAIN[name].set_axis(TRAIN.index[::-1]) for name in ("y", "w"))
    model = PLSRegressor(2).set_output(transform="pandas").fit(x, y, w)
    assert model.model_.vip().index.tolist() == x.columns.tolist()
    assert model.transform(x).index.equals(x.index)
    close(model.predict(x), plsr(f"y ~ {X}", TRAIN, 2, weights="w").fitted())
    with pytest.warns(UserWarning, match="feature names"):
        close(model.predict(x.to_numpy()), model.predict(x))


def test_fold_labels_go_by_position_too():
    x, y = predictors(TRAIN), TRAIN["y"]
    expected = plsr(f"y ~ {X}", TRAIN, 2, cv="fold").cv.table
    folds = TRAIN["fold"].set_axis(np.roll(TRAIN.index, 1))
    for form in (x, x.to_numpy()):
        close(PLSRegressor(2, cv=folds).fit(form, y).model_.cv.table, expected)


def test_a_class_without_weight_is_no_class():
    x, y = predictors(TRAIN), TRAIN["three"].map({"a": 10, "b": 2, "c": 7})
    model = PLSClassifier(2).fit(x, y, y != 7)
    assert model.classes_.tolist() == [2, 10]
    close(
        model.predict_proba(x),
        PLSClassifier(2).fit(x[y != 7], y[y != 7]).predict_proba(x),
    )


def test_gaps_are_refused_unless_a_remedy_is_named():
    table = TRAIN.copy()
    table.iloc[3, -1] = np.nan
    x, y = predictors(table), table["y"]
    with pytest.raises(ValueError, match="x12"):
        PLSRegressor(2).fit(x, y)
    with pytest.raises(ValueError, match="NaN|missing"):
        PLSRegressor(2).fit(predictors(TRAIN), y).predict(x)
    for missing in ("impute", "nipals"):
        found = PLSRegressor(2, missing=missing).fit(x, y).predict(x)
        close(found, plsr(f"y ~ {X}", table, 2, missing=missing).predict(table))


def test_pairs_of_rows_as_cv():
    x, y = predictors(TRAIN), TRAIN["y"]
    splitter = KFold(4, shuffle=True, random_state=0)
    pairs = list(splitter.split(x))
    found = PLSRegressor(2, cv=pairs).fit(x, y).model_.cv.table
    close(found, plsr(f"y ~ {X}", TRAIN, 2, cv=splitter).cv.table)
    with pytest.raises(PlsError, match="each row once"):
        PLSRegressor(2, cv=pairs[1:]).fit(x, y)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_makes_no_copy_of_its_own(form):
    rng = np.random.default_rng(0)
    values, y = rng.normal(size=(4000, 300)), rng.normal(size=4000)
    table = pd.DataFrame(values).add_prefix("x")
    x, table = form(table), table.assign(y=y)

    def peak(job):
        tracemalloc.start()
        job()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    direct = peak(lambda: plsr("y ~ .", table, 2).predict(table))
    wrapped = peak(lambda: PLSRegressor(2).fit(x, y).predict(x))
    assert wrapped < direct + values.nbytes / 4


def test_scikit_learn_is_optional():
    script = """if True:
        import sys, plsmodels
        assert "sklearn" not in sys.modules
        sys.modules["sklearn"] = None
        import plsmodels.sklearn
    """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError" in run.stderr and "plsmodels[sklearn]" in run.stderr
