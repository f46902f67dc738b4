"""Every refusal names the argument or column, and none is a silent default."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.model_selection import KFold
from support import X, simulate

from plsmodels import PlsError, compare, gpls, plscox, plsda, plsr, tfa
from plsmodels.resampling import budget, holdout

DATA, SURV = simulate(30, 8), "Surv(time, event)"
LONER = DATA.assign(three=["d", *DATA["three"][1:]])
TRIO = DATA.assign(two=["a"] * 3 + ["b"] * 27)


@pytest.mark.parametrize(
    ("call", "left", "options", "message"),
    [
        (plsr, "y", {"ncomp": 0}, "ncomp=0 is not allowed"),
        (plsr, "y", {"ncomp": 2.5}, 'or "auto"'),
        (plsr, "y", {"ncomp": 2, "max_ncomp": 5}, "max_ncomp=5 cannot be used"),
        (plsr, "y", {"method": "simpl"}, "Did you mean 'simpls'"),
        (plsr, "y", {"scale": "yes"}, "scale='yes'"),
        (plsr, "y", {"scale_y": 1}, "True or False"),
        (plsr, "y", {"select": 9}, "only 8 predictors"),
        (plsr, "y", {"select": []}, "empty list"),
        (plsr, "y", {"rule": "best"}, "rule='best'"),
        (plsr, "y", {"seed": -1}, "seed=-1"),
        (plsr, "y", {"n_jobs": 0}, "n_jobs=0"),
        (plsr, "y", {"cv": 1}, "cv=1"),
        (plsr, "y", {"cv": None}, 'ncomp="auto" needs cross-validation'),
        (plsr, "y", {"cv": None, "ncomp": 2, "select": [2, 3]}, "Tuning select needs"),
        (
            plsr,
            "y",
            {"cv": None, "ncomp": 2, "rule": "min"},
            "rule='min' cannot be used",
        ),
        (plsr, "y", {"cv": "fold", "groups": "site"}, "split a group"),
        (plsr, "y", {"cv": KFold(3), "groups": "site"}, "same group"),
        (plsr, "y", {"groups": [1] * 30}, "too few rows, groups or folds"),
        (plsr, "y", {"weights": [1 / 30] * 30}, "weights are frequencies"),
        (plsr, "y", {"method": "continuum", "alpha": 2}, "alpha=2"),
        (plsr, "y", {"method": "penalized", "shrinkage": 1}, "shrinkage=1"),
        (plsr, "y", {"method": "sparse", "keep": (3, 2), "ncomp": 3}, "2 counts for 3"),
        (
            plsr,
            "y",
            {"method": "pca", "missing": "nipals"},
            "cannot serve method='pca'",
        ),
        (plsr, "y", {"select": 3, "missing": "nipals"}, "select=3 cannot be used"),
        *(
            (plsr, "cbind(y, y2)", {"method": m}, "one response")
            for m in ("continuum", "opls", "penalized")
        ),
        (plsda, "three", {"method": "opls"}, "two classes, not 3"),
        (plsda, "three", {"screen": "welch"}, "two classes, not 3"),
        (plsda, "three", {"positive": "a"}, "positive= needs two classes"),
        (plsda, "two", {"positive": "c"}, "not a class of 'two'"),
        (plsda, "two", {"firth": False}, "firth=False cannot be used"),
        (plsda, "two", {"priors": [0.5, 0.6]}, "sum of 1"),
        (plsda, "two", {"priors": {"a": 0.5, "c": 0.5}}, "each of 'a', 'b'"),
        (
            plsda,
            "two",
            {"classifier": "logistic", "priors": "equal"},
            "priors='equal' cannot",
        ),
        (plsda, "two", {"classifier": "max", "calibrate": True}, "no probabilities"),
        (plsda, "y", {}, "'y'"),
        (plsda, "three", {"data": LONER}, "Class 'd' of 'three' lies in a single row"),
        (
            plsda,
            "two",
            {"data": TRIO, "classifier": "qda", "ncomp": 2},
            "Class 'a' is too small",
        ),
        (gpls, "count", {}, "family="),
        (gpls, "y2", {"family": "poisson"}, "'y2'"),
        (gpls, "three", {"family": "binomial"}, "needs two classes"),
        (gpls, "three", {"method": "bastien"}, "does not serve family='multinomial'"),
        (gpls, "count", {"family": "poisson", "method": "firth"}, "does not serve"),
        (gpls, "count", {"family": "poisson", "positive": 1}, "positive=1 cannot"),
        (gpls, "y", {"family": "gaussian", "penalty": 1}, "penalty=1 cannot"),
        (gpls, "two", {"method": "firth", "penalty": 1}, "penalty=1 cannot"),
        (
            gpls,
            "two",
            {"family": sm.families.Binomial(sm.families.links.Probit())},
            "link Probit",
        ),
        (gpls, "y", {"family": sm.families.Gamma()}, "Gamma"),
        (plscox, SURV, {"cv": "loo"}, "concordance needs pairs"),
        (plscox, SURV, {"cv": np.arange(30)}, "concordance needs pairs"),
        (plscox, "time", {}, "Surv"),
    ],
)
def test_a_bad_call(call, left, options, message):
    with pytest.raises(PlsError, match=message):
        call(f"{left} ~ {X}", **{"data": DATA} | options)


@pytest.mark.parametrize(
    ("call", "formula", "message"),
    [
        (plsr, f"y ~ {X} + strata(site)", "strata.. belongs to plscox"),
        (plsda, f"two ~ {X} + offset(z)", "offset.. has no meaning in plsda"),
        (gpls, f"three ~ {X} + offset(z)", "multinomial"),
        (plsr, "y ~ I(2 * z) + adjust(z)", "No component can be built"),
    ],
)
def test_a_term_that_the_model_cannot_use(call, formula, message):
    with pytest.raises(PlsError, match=message):
        call(formula, DATA)


@pytest.mark.parametrize(
    ("call", "left", "options", "ask", "message"),
    [
        (
            plsr,
            "y",
            {},
            lambda f: f.coef(ncomp=12),
            r"has 2 components.*update\(ncomp=12\)",
        ),
        (plsr, "y", {}, lambda f: f.predict(level=0.9), "needs interval"),
        (plsr, "y", {}, lambda f: f.predict(interval="confidence"), "interval="),
        (plsr, "y", {}, lambda f: f.vip(orthogonal=True), "opls"),
        (plsr, "y", {}, lambda f: f.added_value(), r"adjust\(\)"),
        (plsr, "y", {}, lambda f: f.spline_curves(), "no spline block"),
        (plsr, "y", {}, lambda f: f.cross_validate("loo", repeats=2), "same folds"),
        (plsr, "y", {}, lambda f: f.cv.choices, "nested=True"),
        (plsr, "y", {}, lambda f: f.rerandomize(train_size=50), "train_size=50"),
        (plsr, "y", {}, lambda f: f.evaluate(DATA.assign(y=np.nan)), "No new row"),
        (plsr, "y", {}, lambda f: compare([f], train_size=0.5), "n="),
        (
            plsr,
            "y",
            {"cv": None},
            lambda f: f.predict(interval="prediction"),
            "cv=None",
        ),
        (plsr, "y", {"cv": None}, lambda f: f.permutation_test(), "cv=None"),
        (plsr, "fold", {"cv": DATA["fold"]}, lambda f: f.permutation_test(), "groups="),
        (
            plsda,
            "two",
            {"cv": None},
            lambda f: f.predict(type="prob"),
            "calibrate=False",
        ),
        (plsda, "two", {"classifier": "qda"}, lambda f: f.coef(), "not linear"),
        (
            plsda,
            "two",
            {"classifier": "max"},
            lambda f: f.predict(type="prob"),
            "no probab",
        ),
        (plsda, "two", {}, lambda f: f.glm, "logistic"),
        (gpls, "two", {}, lambda f: f.glm, "fits no GLM"),
        (
            gpls,
            "count",
            {"family": "poisson"},
            lambda f: f.predict(type="class"),
            "type=",
        ),
        (plscox, SURV, {}, lambda f: f.predict(times=[1]), 'type="survival"'),
        (plscox, SURV, {}, lambda f: f.predict(type="survival", times=-1), "times=-1"),
        (
            plscox,
            SURV,
            {"cv": None},
            lambda f: f.predict(type="median"),
            "calibrate=False",
        ),
    ],
)
def test_a_bad_question(call, left, options, ask, message):
    fit = call(f"{left} ~ {X}", DATA, 2, **options)
    with pytest.raises(PlsError, match=message):
        ask(fit)


def test_tables_of_genes_that_do_not_match():
    table = DATA[["x1", "x2"]]
    with pytest.raises(PlsError, match="share 0 gene labels"):
        tfa(table, table.T)
    with pytest.raises(PlsError, match="set_index"):
        tfa(table.reset_index(drop=True), table)


def test_a_job_of_days_is_refused_before_it_starts():
    rng = np.random.default_rng(0)
    data = {"X": rng.random((100_000, 20)), "y": rng.random(100_000) < 0.5}
    with pytest.raises(PlsError, match=r"hours. Use a fold count.*select="):
        gpls("y ~ X", data, 3, method="bastien", cv="loo")


def test_a_job_too_large_for_memory_is_refused(monkeypatch):
    fit = plsr(f"y ~ {X}", DATA, 2)
    monkeypatch.setattr(budget, "memory_limit", lambda: 1e9)
    with pytest.raises(PlsError, match="GB of memory.*jackknife"):
        fit.bootstrap(10**7)


def test_an_interrupted_run_leaves_the_fit_usable(monkeypatch):
    fit = plsda(f"two ~ {X}", DATA, max_ncomp=3)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(holdout, "_predict_piece", interrupt)
        for run in (fit.summary, fit.permutation_test, fit.rerandomize):
            with pytest.raises(KeyboardInterrupt):
                run()
    assert str(fit.summary()) == str(fit.update().summary())
    pd.testing.assert_series_equal(
        fit.permutation_test(9).null, fit.update().permutation_test(9).null
    )


def test_an_aliased_covariate():
    with pytest.raises(PlsError, match="covariate 'twice' is constant, or follows"):
        plsr(f"y ~ {X} + adjust(z + twice)", DATA.assign(twice=2 * DATA["z"] + 1), 2)
    with pytest.raises(PlsError, match="covariate 'site"):
        plscox(f"{SURV} ~ {X} + adjust(site) + strata(site)", DATA, 2)


def test_another_fits_result_is_not_shown_as_this_ones(tmp_path):
    fit, other = (plsr(f"{y} ~ {X}", DATA, 2) for y in ("y", "y2"))
    with pytest.raises(PlsError, match="permutation= comes from another fit"):
        fit.report(tmp_path / "fit.html", permutation=other.permutation_test(9))
    with pytest.raises(PlsError, match="result= comes from another fit"):
        fit.plot("validation", result=other.cv)


def test_a_bootstrap_needs_each_class_twice():
    with pytest.raises(PlsError, match="Class 'd' of 'three' lies in a single row"):
        plsda(f"three ~ {X}", LONER, 2, cv=None).bootstrap(20)
