"""What the methods must satisfy by construction, on seeded random tables."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import X, close, close_up_to_sign, predictors, simulate

from plsmodels import ConvergenceWarning, gpls, plsda, plsr

SEVERAL = "cbind(y, y2, y3)"
SEEDS = pytest.mark.parametrize("seed", range(3))


def centred(table):
    return (table - table.mean()).to_numpy()


def slopes(fit):
    return fit.coef().iloc[1:].to_numpy()


@SEEDS
@pytest.mark.parametrize("shape", [(40, 6), (10, 30)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "simpls"},
        {"method": "pca"},
        {"method": "continuum", "alpha": 0.8},
    ],
    ids=str,
)
def test_full_rank_is_least_squares(seed, shape, options):
    data = simulate(*shape, seed)
    fit = plsr(f"y ~ {X}", data, min(shape[0] - 1, shape[1]), **options)
    close(
        slopes(fit),
        np.linalg.pinv(centred(predictors(data))) @ centred(data["y"]),
        1e-7,
    )


def test_covariates_are_unshrunk():
    data = simulate(50, 5)
    terms = sm.add_constant(pd.concat([data["z"], predictors(data)], axis=1))
    close(
        plsr(f"y ~ {X} + adjust(z)", data, 5).coef(),
        sm.OLS(data["y"], terms).fit().params,
    )
    fit = plsr(f"y ~ {X} + adjust(z)", data, 1)
    assert (
        abs(fit.residuals() @ data["z"]) < 1e-10
        and abs(fit.scores()["comp1"] @ data["z"]) < 1e-10
    )
    beyond = [sm.OLS(data[c], terms.iloc[:, :2]).fit().resid for c in ("y", "x3")]
    close(fit.screening().loc["x3", "correlation"], np.corrcoef(beyond)[0, 1])
    close(
        fit.explained_variance()["y"],
        1 - (fit.residuals() ** 2).sum() / (beyond[0] ** 2).sum(),
    )


def test_leave_one_out_at_full_rank_is_the_press_residual():
    data = simulate(30, 4)
    influence = (
        sm.OLS(data["y"], sm.add_constant(predictors(data))).fit().get_influence()
    )
    close(
        data["y"] - plsr(f"y ~ {X}", data, 4, cv="loo").cv.predictions(),
        influence.resid_press,
    )


@SEEDS
def test_pls_weights_are_orthonormal_and_scores_orthogonal(seed):
    fit = plsr(f"{SEVERAL} ~ {X}", simulate(25, 40, seed), 5)
    close(fit.loading_weights().T @ fit.loading_weights(), np.eye(5))
    close(fit.scores().corr(), np.eye(5))
    close(fit.loadings().T @ fit.projection(), np.eye(5))


@SEEDS
def test_methods_that_coincide_with_pls1(seed):
    data = simulate(25, 40, seed)
    expected = plsr(f"y ~ {X}", data, 3).coef()
    for options in (
        {"method": "simpls"},
        {"method": "opls"},
        {"method": "sparse", "keep": 40},
        {"method": "penalized", "shrinkage": 0},
        {"missing": "nipals"},
    ):
        close(plsr(f"y ~ {X}", data, 3, **options).coef(), expected)
    for method in ("ridge", "irpls", "plsm2"):
        fit = gpls(f"y ~ {X}", data, 3, family="gaussian", method=method, scale=False)
        close(fit.coef(), expected)
        close(fit.vip(), plsr(f"y ~ {X}", data, 3).vip())


@SEEDS
def test_the_limits_of_continuum_regression(seed):
    data = simulate(40, 6, seed)

    def continuum(alpha, ncomp=2):
        return plsr(f"y ~ {X}", data, ncomp, method="continuum", alpha=alpha).coef()

    for alpha, near, ncomp, limit in (
        (0, 1e-7, 1, plsr(f"y ~ {X}", data, 6)),
        (0.5, 0.5 - 1e-7, 2, plsr(f"y ~ {X}", data, 2)),
        (0.5, 0.5 + 1e-7, 2, plsr(f"y ~ {X}", data, 2)),
        (1, 1 - 1e-7, 2, plsr(f"y ~ {X}", data, 2, method="pca")),
    ):
        close(continuum(alpha, ncomp), limit.coef())
        close(continuum(near, ncomp), limit.coef(), 1e-4)  # continuous in alpha


def test_one_continuum_component_is_a_stretched_ridge_solution():
    data, alpha = simulate(30, 10), 0.25
    fit = plsr(f"y ~ {X}", data, 1, method="continuum", alpha=alpha)
    x, gamma = centred(predictors(data)), alpha / (1 - alpha)
    penalty = gamma / (1 - gamma) * (fit.scores() ** 2).sum().item()
    stretch = slopes(fit) / np.linalg.solve(
        x.T @ x + penalty * np.eye(10), x.T @ data["y"]
    )
    close(stretch, np.full(10, stretch[0]))
    assert stretch[0] >= 1


def test_reduced_rank_and_undeflated_pls():
    data = simulate(40, 6)
    formula, x = f"{SEVERAL} ~ {X}", centred(predictors(data))
    fit = plsr(formula, data, 3, method="rrr")
    close(slopes(fit), np.linalg.pinv(x) @ centred(data[["y", "y2", "y3"]]))
    close(fit.scores().T @ fit.scores(), np.eye(3))
    rss = [
        (plsr(formula, data, 2, method=m).residuals() ** 2).sum().sum()
        for m in ("rrr", "pls", "upls")
    ]
    assert rss[0] == min(rss)
    undeflated = plsr(formula, data, 3, method="upls")
    close(undeflated.projection().T @ undeflated.projection(), np.eye(3))
    close(undeflated.coef(ncomp=1), plsr(formula, data, 1).coef())
    close(undeflated.scores() @ undeflated.y_loadings().T, centred(undeflated.fitted()))


def test_principal_scores_ignore_the_response():
    fits = [plsr(f"{y} ~ {X}", simulate(20, 30), 3, method="pca") for y in ("y", "y2")]
    close_up_to_sign(fits[0].scores(), fits[1].scores())


def test_penalised_pls_is_a_thresholded_and_rescaled_pls():
    data = simulate(30, 50)
    b, x, kept = slopes(plsr(f"y ~ {X}", data, 3)), centred(predictors(data)), 51
    for shrinkage in (0.1, 0.4, 0.8):
        fit = plsr(f"y ~ {X}", data, 3, method="penalized", shrinkage=shrinkage)
        soft = np.sign(b) * np.maximum(np.abs(b) - shrinkage * np.abs(b).max(), 0)
        close(slopes(fit), soft * (x @ soft @ data["y"]) / ((x @ soft) ** 2).sum())
        assert kept > (kept := np.count_nonzero(slopes(fit)))


def test_sparse_weights_keep_their_count_even_beside_copies():
    data = simulate(30, 50)
    fit = plsr(f"{SEVERAL} ~ {X}", data, 3, method="sparse", keep=7)
    assert ((fit.loading_weights() != 0).sum() == 7).all()
    copies = data[["y", "x1"]].assign(x2=data["x1"])
    close(
        plsr("y ~ .", copies, 1, method="sparse", keep=1).fitted(),
        plsr("y ~ x1", data, 1).fitted(),
    )


def test_orthogonal_scores_are_orthogonal_to_the_response():
    data = simulate(30, 50)
    scores = plsr(f"y ~ {X}", data, 3, method="opls").scores()
    assert list(scores) == ["predictive", "orthogonal1", "orthogonal2"]
    assert scores.iloc[:, 1:].corrwith(data["y"]).abs().max() < 1e-12


def test_spline_identities_and_curves():
    data = simulate(60, 3)
    x = predictors(data)
    data = x.assign(y=np.sin(x["x1"]) + data["y"] / 10)
    ranged = (x / (x.max() - x.min())).assign(y=data["y"])
    close(
        plsr("y ~ bs(., df=2, degree=1)", data, 2).fitted(),
        plsr("y ~ .", ranged, 2).fitted(),
    )
    fit = plsr("y ~ bs(., df=6)", data, 15)
    additive = sm.OLS.from_formula(
        "y ~ bs(x1, df=5) + bs(x2, df=5) + bs(x3, df=5)", data
    ).fit()
    close(fit.fitted(), additive.fittedvalues)
    curve = fit.spline_curves().loc["x1"]
    along = fit.predict(
        pd.DataFrame({"x1": curve["value"].to_numpy(), "x2": 0, "x3": 0})
    )
    close(np.diff(curve["effect"]), np.diff(along))
    assert fit.spline_importance()["range"].idxmax() == "x1"
    assert (
        np.isfinite(fit.predict(x * 100)).all()
        and np.isfinite(fit.cv.table).all().all()
    )


def test_evaluate_gives_the_chemometric_measures():
    data = simulate(60, 8)
    fit, test = plsr(f"y ~ {X}", data[:40], 2), data[40:]
    errors, y = fit.predict(test) - test["y"], test["y"]
    rmsep = (errors**2).mean() ** 0.5
    expected = [
        errors.mean(),
        errors.std(),
        y.std() / errors.std(),
        np.ptp(y.quantile([0.25, 0.75])) / rmsep,
    ]
    close(fit.evaluate(test)[["bias", "sep", "rpd", "rpiq"]], expected)


def test_outliers_find_a_spoilt_row_and_its_cause():
    data = simulate(80, 30)
    spoilt = data.assign(x7=data["x7"] + 40 * data.index.isin(["s5", "s70"]))
    fit = plsr(f"y ~ {X}", spoilt[:60], 2)
    for rows, label in ((None, "s5"), (spoilt[60:], "s70")):
        table = fit.outliers(rows)
        assert table.loc[label, "outlier"] and table["outlier"].mean() < 0.25
        assert fit.contributions(rows).loc[label].idxmax() == "x7"
    assert fit.outliers()["t2"].sum() == pytest.approx(2 * 59)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a"],
        [True, False],
        [7, 2],
        pd.Categorical(["z", "y"], ["y", "z", "unused"]),
    ],
)
@pytest.mark.parametrize("call", [plsda, gpls])
def test_any_labels_give_the_same_classifier(labels, call):
    data = simulate(40, 10)
    expected = call(f"two ~ {X}", data, 2)
    relabelled = data.assign(two=pd.Series(labels).take(1 * (data["two"] == "a")).array)
    fit = call(f"two ~ {X}", relabelled, 2)
    close(fit.predict(type="prob"), expected.predict(type="prob"))
    assert fit.positive == labels[0] and fit.predict().size == 40
    assert f"Positive: {labels[0]}" in str(fit.summary())
    swapped = fit.update(positive=labels[1])
    close(swapped.coef(), -fit.coef())
    close(swapped.predict(type="prob"), fit.predict(type="prob"), 1e-6)
    assert swapped.confusion().equals(fit.confusion())
    assert (fit.predict(type="class") == relabelled["two"]).mean() == 1 - fit.evaluate(
        relabelled
    )["error"]


def test_the_order_of_several_classes_does_not_matter_to_ridge_pls():
    data = simulate(45, 60)
    reordered = data.assign(three=pd.Categorical(data["three"], list("cab")))
    fits = [gpls(f"three ~ {X}", each, 2) for each in (data, reordered)]
    close(fits[1].predict()[list("abc")], fits[0].predict())
    close(fits[1].vip(), fits[0].vip())


@pytest.mark.parametrize("left", ["two", "three"])
@pytest.mark.parametrize("firth", [True, False])
def test_the_statsmodels_fit_is_the_classifier(left, firth):
    data = simulate(90, 6)
    options = {
        "classifier": "logistic",
        "firth": firth,
        "calibrate": False,
        "weights": "w",
    }
    fit = plsda(f"{left} ~ {X} + adjust(z)", data, 2, **options)
    terms = sm.add_constant(pd.concat([data["z"], fit.scores()], axis=1))
    prob = fit.predict(type="prob")
    close(fit.glm.predict(terms), prob if left == "three" else prob["b"])
    assert np.abs(fit.glm.model.score(np.ravel(fit.glm.params, "F"))).max() < 1e-6


def test_plsm2_is_pls_on_the_logistic_slopes_of_the_singular_vectors():
    data = simulate(50, 5)
    x, y = centred(predictors(data)), 1.0 * (data["two"] == "b")
    u = np.linalg.svd(x, full_matrices=False)[0]
    each = [
        sm.Logit(y, sm.add_constant(column)).fit(disp=0).params.iloc[1]
        for column in u.T
    ]
    expected = plsr(f"y ~ {X}", data.assign(y=u @ each), 2).scores()
    close(gpls(f"two ~ {X}", data, 2, method="plsm2", scale=False).scores(), expected)


def separated():
    data = simulate(30, 100)
    return data.assign(
        two=np.where(predictors(data).iloc[:, :5].sum(axis=1) > 0, "b", "a")
    )


def test_the_defaults_converge_on_separated_classes():
    for fit in (
        gpls(f"two ~ {X}", separated(), 5),
        plsda(f"two ~ {X}", separated(), 5, classifier="logistic"),
    ):
        assert fit.converged and (fit.predict(type="class") == separated()["two"]).all()
        assert fit.predict(type="prob").to_numpy().min() > 1e-4


@pytest.mark.parametrize(
    ("call", "options", "remedy"),
    [
        (gpls, {"method": "irpls"}, "default method"),
        (gpls, {"penalty": 0}, "Raise penalty"),
        (plsda, {"classifier": "logistic", "firth": False}, "firth=True"),
    ],
)
def test_a_fit_that_does_not_converge_says_so_and_stays_finite(call, options, remedy):
    with pytest.warns(ConvergenceWarning, match=remedy):
        fit = call(f"two ~ {X}", separated(), 5, **options)
    assert not fit.converged and np.isfinite(fit.coef()).all()
    assert "did not converge" in " ".join(str(fit.summary()).split())


def test_bastien_falls_back_on_firth_under_separation():
    with pytest.warns(ConvergenceWarning) as caught:
        fit = gpls(f"two ~ {X}", separated(), 4, method="bastien")
    assert "Firth" in str(caught[0].message) and fit.converged
    firth = plsda(
        "two ~ .",
        fit.scores().assign(two=separated()["two"]),
        4,
        method="pca",
        classifier="logistic",
    )
    close(fit.predict(type="link"), firth.predict(type="link"), 1e-7)
    close(fit.glm.fittedvalues, fit.predict(), 1e-7)
