"""Every route through the engine equals a plain refit of each fold."""

import importlib
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from support import X, close, predictors, simulate, textbook_pls

from plsmodels import (
    ConvergenceWarning,
    RankWarning,
    arrays,
    datasets,
    gpls,
    plscox,
    plsda,
    plsr,
)
from plsmodels.components import dense_matrix, matrix, routes, spectrum, task
from plsmodels.resampling import holdout

RIDGE = importlib.import_module("plsmodels.outcomes.methods.ridge")
ROUTES = ["products", "streamed", "rows", "columns"]


@pytest.fixture(params=ROUTES)
def route(request, monkeypatch):
    monkeypatch.setattr(task, "cheapest_route", lambda *_: request.param)


def table(x, y):
    return pd.DataFrame(x).assign(y=y)


def check_against_loop(x, y, ncomp, scale, tolerance=1e-8, folds=None):
    folds = np.arange(len(y)) % 5 if folds is None else folds
    fit = plsr("y ~ .", table(x, y), ncomp, scale=scale, cv=folds)
    assert fit.ncomp == ncomp
    expected = np.empty(len(y))
    for fold in np.unique(folds):
        out = folds == fold
        expected[out] = textbook_pls(x[~out], y[~out], ncomp, scale)(x[out])
    level = y.mean()
    close(fit.cv.predictions() - level, expected - level, tolerance)
    fitted = textbook_pls(x, y, ncomp, scale)(x) - level
    close(fit.fitted() - level, fitted, tolerance)
    return fit, fitted + level


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(30, 80), (80, 12)])
@pytest.mark.parametrize("mean", [0, 1e8])
def test_each_route_equals_the_textbook_loop(route, shape, scale, mean):
    data = simulate(*shape)
    x, y = predictors(data).to_numpy() + mean, data["y"].to_numpy()
    check_against_loop(x, y, 5, scale)
    check_against_loop(x, y, 3, scale, folds=np.arange(len(y)))


@pytest.mark.parametrize("slopes", [False, True])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(40, 120), (150, 30)])
def test_badly_conditioned_spectra(route, shape, scale, slopes, monkeypatch):
    """Overlapping peaks whose heights span seven orders: X'X would lose the last."""
    monkeypatch.setattr(holdout, "keeps_slopes", lambda *_: slopes)
    rng = np.random.default_rng(1)
    grid = np.linspace(0, 1, shape[1])
    peaks = np.exp(-(((grid - np.linspace(0.1, 0.9, 8)[:, None]) / 0.1) ** 2))
    amounts = rng.normal(size=(shape[0], 8))
    x = amounts * np.logspace(0, -7, 8) @ peaks + 1e-3 * amounts[:, :1]
    # The data's own rounding, magnified by the condition number, allows no better.
    fit, fitted = check_against_loop(x, amounts.sum(1), 8, scale, 1e-6)
    close(fit.predict(table(x, 0)), fitted, 1e-6)


@pytest.mark.parametrize("shape", [(40, 120), (150, 30)])
def test_faint_principal_components_are_found(shape):
    rng = np.random.default_rng(2)
    u = np.linalg.qr((m := rng.normal(size=(shape[0], 6))) - m.mean(0))[0]
    v = np.linalg.qr(rng.normal(size=(shape[1], 6)))[0]
    fit = plsr(
        "y ~ .", table(u * np.logspace(0, -9, 6) @ v.T, u.sum(1)), 6, method="pca"
    )
    close(fit.loading_weights(), v, 1e-6)


@pytest.mark.parametrize("shape", [(330, 500), (500, 330)])
@pytest.mark.parametrize(
    "strengths", [[9, 5, 3, 2, 1], [4, 4, 4, 1], [1] * 300, [2, 1]]
)
@pytest.mark.parametrize("gram", [True, False])
def test_principal_components_by_iteration_equal_the_svd(
    shape, strengths, gram, monkeypatch
):
    """Distinct, tied, crowded (where the iteration gives up), and too few."""
    route = "products" if not gram else "rows" if shape[0] < shape[1] else "columns"
    monkeypatch.setattr(spectrum, "cheapest_route", lambda *_: route)
    rng, count = np.random.default_rng(0), len(strengths)
    u = np.linalg.qr((m := rng.normal(size=(shape[0], count))) - m.mean(0))[0]
    x = u * strengths @ np.linalg.qr(rng.normal(size=(shape[1], count)))[0].T
    x += 5 + 1e-2 * rng.normal(size=shape) * (strengths[0] in (9, 1))
    y, folds = rng.normal(size=len(x)), np.arange(len(x)) % 2

    def by_svd(rows):
        mean = x[rows].mean(0)
        left, values, right = np.linalg.svd(x[rows] - mean, full_matrices=False)
        k = min(count, 3)
        return (x - mean) @ right[:k].T @ (y[rows] @ left[:, :k] / values[:k])

    with warnings.catch_warnings(action="ignore", category=RankWarning):
        fit = plsr("y ~ .", table(x, y), 3, method="pca", cv=folds)
    close(fit.fitted() - y.mean(), by_svd(folds >= 0))
    held = by_svd(folds == 0) + y[folds == 0].mean()
    close(fit.cv.predictions()[folds == 1], held[folds == 1])


def test_gasoline_to_forty_five_components(route):
    data = datasets.load("gasoline")
    check_against_loop(
        data.iloc[:, 1:].to_numpy(), data["octane"].to_numpy(), 45, False
    )


def test_a_wild_value_in_a_held_out_row_does_not_spoil_its_fold(route):
    data = simulate(60, 6)
    x, y = predictors(data).to_numpy().copy(), data["y"].to_numpy()
    x[7, 2] = 1e6
    check_against_loop(x, y, 3, True, folds=np.arange(60))


@pytest.mark.parametrize("method", ["pls", "simpls", "upls"])
def test_the_routes_agree_with_responses_weights_and_covariates(method, monkeypatch):
    data, found = simulate(40, 15), []
    for name in ROUTES:
        monkeypatch.setattr(task, "cheapest_route", lambda *_, name=name: name)
        options = {"method": method, "scale": "pareto", "scale_y": True, "weights": "w"}
        fit = plsr(f"cbind(y, y2, y3) ~ {X} + adjust(z + site)", data, 3, **options)
        found.append([fit.coef(), fit.scores(), fit.loadings(), fit.cv.table])
    for other in found[1:]:
        for ours, theirs in zip(other, found[0]):
            close(ours, theirs)


@pytest.mark.parametrize("unit", [1e-100, 1e-12, 1e12, 1e100])
def test_tolerances_follow_the_units(route, unit):
    data = simulate(30, 10)
    x, y = predictors(data).to_numpy(), data["y"].to_numpy()
    plain = plsr("y ~ .", table(x, y), 5).cv.predictions()
    close(plsr("y ~ .", table(x * unit, y), 5).cv.predictions(), plain)
    close(plsr("y ~ .", table(x, y * unit), 5).cv.predictions() / unit, plain)


@pytest.mark.parametrize("method", ["pls", "simpls", "pca"])
@pytest.mark.parametrize("mean", [0, 1e8])
def test_copies_of_two_variables_give_two_components(route, method, mean):
    rng = np.random.default_rng(3)
    base = rng.normal(size=(25, 2))
    y = base @ [1, 2] + rng.normal(size=25)
    with pytest.warns(RankWarning, match="support only 2 components"):
        fit = plsr(
            "y ~ .", table(np.tile(base, 3) + mean * np.arange(6), y), 5, method=method
        )
    slopes = np.linalg.lstsq(base - base.mean(0), y, rcond=None)[0]
    close(fit.coef().iloc[1:], np.tile(slopes, 3) / 3, 1e-6)
    assert fit.ncomp == 2
    close(fit.cv.predictions(), plsr("y ~ .", table(base, y), 2).cv.predictions(), 1e-6)
    assert "support only 2" in str(fit.summary())


def test_the_size_of_the_pieces_changes_nothing(monkeypatch):
    def results():
        fit = plsda(f"three ~ {X}", simulate(30, 40), select=[5, 20], max_ncomp=3)
        return fit.cv.tuning.to_numpy(), fit.held_out(type="prob")

    whole = results()
    monkeypatch.setattr(matrix, "PIECE", 1)
    for ours, theirs in zip(results(), whole):
        close(ours, theirs)


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_leave_one_out_scales_are_exact_beside_an_outlier(outlier):
    rng = np.random.default_rng(0)
    x, base = rng.normal(size=(30, 40)), rng.uniform(1, 2, 30)
    x[7, 3] += outlier
    weights = base * (1 - np.eye(30))
    found = dense_matrix.DenseMatrix(x.copy(), np.zeros(40)).moments(weights)
    np.testing.assert_allclose(found, [weights @ x, weights @ x**2], 1e-11)


@pytest.mark.parametrize(
    ("shape", "cv"), [((100, 100_000), "loo"), ((100_000, 100), 10)]
)
def test_a_fit_and_its_validation_stay_within_the_memory_bound(shape, cv):
    x = np.random.default_rng(0).random(shape)
    data = {"y": x[:, :5].sum(1), "X": x}
    tracemalloc.start()
    try:
        assert plsr("y ~ X", data, 3, scale=True, cv=cv).cv.table.shape == (4, 2)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * x.nbytes + 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("model", "left"), [(plsda, "y"), (plscox, "Surv(y, event)")])
def test_nested_validation_of_tall_data_stays_within_the_memory_bound(model, left):
    x = np.random.default_rng(0).random((50_000, 100))
    y = x[:, :5].sum(1) + x[::-1, 0] - 0.5
    data = {"y": y + 1 if model is plscox else y > 2.5, "event": x[::-1, 1] < 0.7}
    tracemalloc.start()
    try:
        assert model(f"{left} ~ X", data | {"X": x}).summary()
        assert tracemalloc.get_traced_memory()[1] < 1.5 * x.nbytes + 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        (plsr, "cbind(y, y2) ~ {} + adjust(z)", {"scale": True, "select": [3, 5]}),
        (plsr, "y ~ {} + offset(z)", {"method": "sparse", "keep": 3, "cv": 3}),
        (plsda, "three ~ {}", {}),
        (plsda, "three ~ {}", {"classifier": "logistic"}),
        (plsda, "two ~ {} + adjust(z)", {"classifier": "max"}),
        (gpls, "three ~ {} + adjust(z)", {}),
        (gpls, "count ~ {} + offset(z)", {"family": "poisson", "weights": "w"}),
        (plscox, "Surv(time, event) ~ {}", {}),
        (plscox, "Surv(time, event) ~ {} + adjust(z) + strata(site)", {"cv": 4}),
        (plscox, "Surv(time, event) ~ {} + offset(z)", {"method": "irpls"}),
    ],
)
def test_folds_kept_as_slopes_give_the_same_results(
    model, formula, options, monkeypatch
):
    data = simulate(150, 6).assign(x2=lambda d: d["x2"] + 1e6)

    def results():
        fit = model(formula.format(X), data, max_ncomp=3, **options)
        nested, test = fit.cross_validate(4, nested=True), fit.permutation_test(4)
        found = [fit.cv.table, nested.table, test.null, fit._trained.honest.flat]
        if model is plscox:
            found.append(fit.risk_groups(n=3).test.null)
        return fit._trained.run.held.expand, found

    expand, plain = results()
    assert expand is None
    monkeypatch.setattr(holdout, "keeps_slopes", lambda *_: True)
    expand, found = results()
    assert expand is not None
    for ours, theirs in zip(found, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("right", ["X", "log(X)"])
def test_tall_data_stored_fold_by_fold_give_the_same_results(
    route, order, right, monkeypatch
):
    monkeypatch.setattr(dense_matrix, "BLOCK", 200)  # so that small data count as large
    data = simulate(150, 6)
    x, y = np.asarray(predictors(data) + 20, order=order), data["y"].to_numpy()
    fit = plsr(
        f"y ~ {right} + adjust(z)",
        {"y": y, "X": x, "z": data["z"].to_numpy()},
        3,
        scale=True,
    )
    monkeypatch.undo()
    plain = fit.update(data={"y": y, "X": x, "z": data["z"].to_numpy()})
    for ask in (
        lambda f: f.coef(),
        lambda f: f.scores(),
        lambda f: f.cross_validate(nested=True).table,
        lambda f: f.cross_validate("loo").table,
        lambda f: f.permutation_test(5).null,
        lambda f: f.update(select=3).rerandomize(2).table,
        lambda f: f.outliers().astype(float),
    ):
        close(ask(fit), ask(plain))


@pytest.mark.parametrize("shape", [(40, 60), (120, 10)])
@pytest.mark.parametrize(
    ("left", "options"),
    [
        ("two", {}),
        ("three", {"weights": "w"}),
        ("count", {"family": "poisson", "penalty": 0.5, "select": 8}),
    ],
)
def test_ridge_by_conjugate_gradients_equals_exact_newton_steps(
    shape, left, options, monkeypatch
):
    def results():
        fit = gpls(f"{left} ~ {X} + adjust(z)", simulate(*shape), 3, **options)
        assert fit.converged
        return (
            fit.coef(),
            fit.cv.table,
            fit.permutation_test(3, measure="deviance").null,
        )

    exact = results()
    monkeypatch.setattr(RIDGE, "decomposes", lambda *_: False)
    for ours, theirs in zip(results(), exact):
        close(ours, theirs)


def test_conjugate_gradients_notice_separation(monkeypatch):
    monkeypatch.setattr(RIDGE, "decomposes", lambda *_: False)
    with pytest.warns(ConvergenceWarning, match="Raise penalty"):
        assert np.isfinite(
            gpls(f"two ~ {X}", simulate(30, 60), 2, penalty=0).coef()
        ).all()


@pytest.mark.parametrize("left", ["two", "three", "count"])
def test_batches_streamed_over_tall_data_give_the_same_results(left, monkeypatch):
    monkeypatch.setattr(RIDGE, "decomposes", lambda *_: False)
    family = "poisson" if left == "count" else None

    def results():
        data = simulate(120, 10)
        fit = gpls(f"{left} ~ {X} + adjust(z)", data, 3, family=family, weights="w")
        draws = fit.bootstrap(20)
        return fit.cv.table, draws.coef, draws.vip, fit.permutation_test(3).null

    by_rows = results()
    monkeypatch.setattr(routes, "streams", lambda *_: True)
    for ours, theirs in zip(results(), by_rows):
        close(ours, theirs)


def test_a_bootstrap_gives_the_same_intervals_by_every_route(monkeypatch):
    data, found = simulate(60, 8), []
    for name in ROUTES:
        monkeypatch.setattr(task, "cheapest_route", lambda *_, name=name: name)
        draws = plsda(f"two ~ {X} + adjust(z)", data, 3).bootstrap(30)
        found.append(pd.concat([draws.coef, draws.vip]))
    for other in found[1:]:
        close(other, found[0])


@pytest.mark.parametrize("left", ["two", "three"])
def test_a_covariate_that_separates_is_named_and_stays_moderate(left, monkeypatch):
    data = simulate(90, 30)
    data["batch"] = (data[left] == "a") & (np.arange(90) % 3 == 0)
    fits = []
    for exact in (True, False):
        monkeypatch.setattr(RIDGE, "decomposes", lambda *_, exact=exact: exact)
        with pytest.warns(ConvergenceWarning, match="'batch' separates the outcome"):
            fits.append(gpls(f"{left} ~ {X} + adjust(z + batch)", data, 2))
    close(fits[0].coef(), fits[1].coef())
    assert not fits[0].converged and len(fits[0].notes) == 1
    for size in (0, 2):
        assert fits[0].predict(ncomp=size, type="prob").min(axis=None) > 1e-5


@pytest.mark.parametrize("shape", [(23, 5), (2, 3, 16, 7), (5, 9)])
@pytest.mark.parametrize("order", "CF")
def test_a_gram_matrix_in_parts_is_the_whole(monkeypatch, shape, order):
    monkeypatch.setattr(arrays, "WIDEST_GRAM", 4)
    rows = np.random.default_rng(0).normal(size=shape).copy(order)
    close(arrays.gram_of(rows), np.einsum("...ik,...jk->...ij", rows, rows), 1e-13)
