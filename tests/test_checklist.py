"""One checklist, run over every model and method."""

import gc
import pickle
import weakref
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from support import X, close, predictors, simulate

from plsmodels import gpls, plscox, plsda, plsr


@dataclass
class Model:
    call: object
    left: str
    options: dict = field(default_factory=dict)
    right: str = X
    gaps: bool = False

    def __call__(self, data, ncomp=2, **changes):
        return self.call(
            f"{self.left} ~ {self.right}", data, ncomp, **self.options | changes
        )

    def __str__(self):
        return "-".join(
            [
                self.call.__name__,
                self.left,
                self.right,
                *map(str, self.options.values()),
            ]
        )

    def numbers(self, fit, data):
        """A numeric prediction that validation also gives."""
        if self.options.get("classifier") == "max":
            return fit.predict(data).map(ord)
        return fit.predict(data, type="prob" if hasattr(fit, "classes") else None)

    def held_out(self, fit):
        if self.options.get("classifier") == "max":
            return fit.cv.predictions().map(ord)
        return fit.cv.predictions(type="prob" if hasattr(fit, "classes") else None)


SEVERAL, SURV, RAW = "cbind(y, y2, y3)", "Surv(time, event)", {"calibrate": False}
ADJUSTED = f"{X} + adjust(z + site)"
MODELS = [
    *(Model(plsr, "y", {"method": m}) for m in ("pls", "simpls", "pca", "opls")),
    *(Model(plsr, SEVERAL, {"method": m}) for m in ("pls", "simpls", "upls", "pca")),
    Model(plsr, SEVERAL, {"method": "rrr", "select": 8, "scale": True}),
    Model(plsr, SEVERAL, {"method": "sparse", "keep": 5, "scale_y": True}),
    Model(plsr, "y", {"method": "sparse", "keep": 5, "scale": True}, ADJUSTED),
    Model(plsr, "y", {"method": "continuum", "alpha": 0.3}),
    Model(
        plsr, "y", {"method": "continuum", "alpha": 0.7, "scale": "pareto"}, ADJUSTED
    ),
    Model(plsr, "y", {"method": "penalized", "shrinkage": 0.3}),
    Model(plsr, "y", {"select": 6, "scale": True}, ADJUSTED + " + offset(y3)"),
    Model(plsr, "y", {"missing": "impute"}, gaps=True),
    Model(plsr, "y", {"missing": "nipals", "scale": True}, gaps=True),
    Model(plsr, SEVERAL, {"missing": "nipals"}, gaps=True),
    Model(plsr, "y", {}, f"bs({X}, df=5)"),
    Model(plsr, "y", {}, f"msc({X})"),
    *(
        Model(plsda, left, {"classifier": c} | RAW)
        for left in ("two", "three")
        for c in ("lda", "qda", "logistic", "max")
    ),
    *(Model(plsda, "two", {"method": m} | RAW) for m in ("simpls", "pca", "opls")),
    Model(plsda, "three", {"method": "sparse", "keep": 5} | RAW),
    Model(
        plsda,
        "two",
        {"select": 7, "positive": "a", "priors": [0.3, 0.7]} | RAW,
        ADJUSTED,
    ),
    Model(
        plsda,
        "three",
        {"select": 7, "screen": "pairwise", "classifier": "qda"} | RAW,
        f"{X} + adjust(z)",
    ),
    Model(plsda, "three", {"missing": "nipals"} | RAW, gaps=True),
    *(
        Model(gpls, "two", {"method": m})
        for m in ("ridge", "firth", "bastien", "plsm2")
    ),
    Model(gpls, "two", {"method": "irpls", "select": 3}),
    *(Model(gpls, "three", {"method": m}, ADJUSTED) for m in ("ridge", "firth")),
    *(
        Model(
            gpls,
            "count",
            {"family": "poisson", "method": m, "select": 8},
            ADJUSTED + " + offset(y3 / 9)",
        )
        for m in ("ridge", "irpls", "bastien", "plsm2")
    ),
    Model(gpls, "y", {"family": "gaussian"}, ADJUSTED),
    *(
        Model(plscox, SURV, {"method": m})
        for m in ("deviance", "two_stage", "li_gui", "bastien", "mpls")
    ),
    Model(plscox, SURV, {"method": "irpls", "select": 4}),
    Model(
        plscox, SURV, {"select": 8}, f"{X} + adjust(z) + strata(site) + offset(y3 / 9)"
    ),
    Model(plscox, SURV, {"missing": "nipals"}, gaps=True),
]
pytestmark = [
    pytest.mark.parametrize("model", MODELS, ids=str),
    pytest.mark.filterwarnings("ignore::plsmodels.ConvergenceWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
# Iterations that have no objective stop at 1e-10, and fits inherit a multiple of it.
TOLERANCE = 1e-7


@pytest.fixture(params=[(60, 70), (90, 12)], ids=["wide", "tall"])
def data(request, model):
    table = simulate(*request.param, seed=4, signal=0.6)
    if model.gaps:
        x = predictors(table)
        table[x.columns] = x.mask(np.random.default_rng(0).random(x.shape) < 0.05)
    return table


def tables(fit, **size):
    found = [fit.vip(**size), fit.loadings(**size), fit.loading_weights(**size)]
    found += [
        fit.projection(**size),
        fit.explained_variance(**size),
        fit.y_loadings(**size),
    ]
    return found + (
        [] if fit.settings.get("classifier") == "qda" else [fit.coef(**size)]
    )


def check_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        close(a.loc[b.index], b, TOLERANCE)


def test_the_order_of_rows_and_columns_does_not_matter(model, data):
    fit, other = model(data), model(data.sample(frac=1, random_state=0).iloc[:, ::-1])
    check_same([*tables(other), other.scores()], [*tables(fit), fit.scores()])


def test_new_rows_are_scored_like_training_rows(model, data):
    fit = model(data)
    batch = model.numbers(fit, data.iloc[:, ::-1])
    close(batch, model.numbers(fit, None))
    close(model.numbers(fit, data[5:6]), batch[5:6])
    close(fit.scores(data), fit.scores())
    assert batch.index.equals(data.index)


def test_a_smaller_ncomp_equals_a_direct_fit(model, data):
    large, small = model(data, 3), model(data, 2)
    check_same(tables(large, ncomp=2), tables(small))
    close(large.scores(ncomp=2), small.scores(), TOLERANCE)
    kind = "link" if model.call is plsda else None
    close(
        large.predict(data, ncomp=2, type=kind),
        small.predict(data, type=kind),
        TOLERANCE,
    )


def test_weights_equal_repeated_rows(model, data):
    if model.call is plscox:
        # Efron's rule treats copies of an event as ties, so only censored rows repeat.
        data = data.assign(w=data["w"].where(data["event"] == 0, 1))
    data.loc["s3", "w"] = 0
    repeated = data.loc[data.index.repeat(data["w"])].reset_index(drop=True)
    weighted, plain = model(data, weights="w", cv="fold"), model(repeated, cv="fold")
    check_same(tables(weighted), tables(plain))
    close(weighted.cv.table[1:], plain.cv.table[1:], TOLERANCE)


def test_pickling_and_the_input_left_untouched(model, data):
    before = data.copy(deep=True)
    fit = model(data)
    copy = pickle.loads(pickle.dumps(fit))
    expected = model.numbers(fit, data), fit.cv.table, str(fit.summary())
    pd.testing.assert_frame_equal(data, before)
    close(model.numbers(copy, data), expected[0], 1e-12)
    close(copy.cv.table, expected[1], 1e-12)
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == expected[2]
    assert max(map(len, expected[2].splitlines())) <= 79


def test_validation_equals_a_plain_refit_loop(model, data):
    fit = model(data, cv="fold")
    folds = [(data[data["fold"] != f], data[data["fold"] == f]) for f in range(5)]
    refits = [model(train, cv=None) for train, _ in folds]
    expected = pd.concat(
        [model.numbers(refit, test) for refit, (_, test) in zip(refits, folds)]
    )
    found = model.held_out(fit).loc[expected.index]
    if (
        model.call is plscox
    ):  # a fold's linear predictor is known up to a shift per stratum
        cells = [data["fold"], data["site"]]
        found, expected = (
            each - each.groupby(cells).transform("mean") for each in (found, expected)
        )
    close(found, expected, TOLERANCE)
    if fit.settings.get("classifier") != "qda":
        coefs = np.array([np.ravel(refit.coef(), "F") for refit in refits])
        close(fit.jackknife().coef["std_error"], coefs.std(0) * 2, TOLERANCE)


def test_the_identities_of_the_tables(model, data):
    fit = model(data)
    assert (fit.vip() ** 2).mean() == pytest.approx(1)
    close(fit.vip(by_component=True).sum(axis=1), fit.vip() ** 2)
    assert 0 < fit.explained_variance()["x_cumulative"].iloc[-1] < 1
    if model.right == X and not model.gaps and fit.settings.get("classifier") != "qda":
        coef, x = fit.coef(), predictors(data)
        if model.call is plscox:
            rebuilt, kind = (x - fit.center) @ coef, "lp"
        else:
            rebuilt, kind = (
                x @ coef.iloc[1:] + coef.iloc[0],
                None if model.call is plsr else "link",
            )
        close(fit.predict(type=kind), rebuilt)
        scores = (x - fit.center) / fit.scale @ fit.projection()
        close(fit.scores() - fit.scores().mean(), scores)


def test_every_kind_of_resampling_runs_and_frees_the_rows(model, data):
    gc.disable()
    try:
        fit = model(data, cv=3)
        assert 0.2 <= fit.permutation_test(4).p_value <= 1
        assert np.isfinite(fit.rerandomize(2, 0.7).table).all().all()
        spread = fit.bootstrap(10).vip
        assert (spread["lower"] <= spread["upper"]).all()
        assert fit.outliers(data)["outlier"].mean() < 0.3
        matrix = weakref.ref(fit._trained.study.matrix)
        del fit
        assert matrix() is None
    finally:
        gc.enable()
