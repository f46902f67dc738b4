"""Things that users run into, each with the right result."""

import numpy as np
import pandas as pd
import pytest
from support import X, close, predictors, simulate

from plsmodels import (
    DataError,
    DataWarning,
    PlsError,
    RankWarning,
    datasets,
    gpls,
    plscox,
    plsda,
    plsr,
)

SURV = "Surv(time, event)"


def random_table(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, p))).add_prefix("g"), rng


def test_01_coefficients_copied_into_a_spreadsheet_give_the_predictions():
    data = datasets.load("gasoline")
    fit, x = plsr("octane ~ .", data, 3, scale=True), data.drop(columns="octane")
    coef = fit.coef()
    close(coef["Intercept"] + x @ coef.drop("Intercept"), fit.predict(data))
    close((x - fit.center) / fit.scale @ fit.projection(), fit.scores())
    close(fit.coef(scaled=True), [data["octane"].mean(), *(coef[1:] * x.std())])


def test_02_new_columns_are_matched_by_name():
    data = simulate(30, 8)
    fit = plsr(f"y ~ {X}", data, 2)
    close(fit.predict(data.iloc[:, ::-1].assign(extra=1)), fit.predict(data), 1e-14)
    with pytest.raises(DataError, match="'x4'"):
        fit.predict(data.drop(columns="x4"))


def test_03_replicate_scans_stay_together():
    x, rng = random_table(30, 50)
    scans = x.assign(y=rng.normal(size=30), sample=range(30)).loc[
        np.repeat(range(30), 3)
    ]
    scans[x.columns] += rng.normal(size=(90, 50)) / 50
    fit = plsr("y ~ .", scans.reset_index(drop=True), groups="sample")
    assert (
        "sample" not in fit.vip()
        and (fit.cv.folds.to_numpy().reshape(30, 3).std(1) == 0).all()
    )
    assert fit.summary().tables["performance"]["q2"].iloc[0] < 0.05


def test_04_noise_gives_a_usable_fit_that_says_so():
    x, rng = random_table(50, 200)
    fit = plsr("y ~ .", x.assign(y=rng.normal(size=50)))
    assert (fit.ncomp, fit.cv.best_ncomp, fit.cv.table.index[0]) == (1, 0, 0)
    assert "No component clearly beat the baseline" in str(fit.summary())
    assert np.isfinite(fit.predict()).all()


def test_05_a_permutation_test_rests_on_held_out_performance():
    fit = plsda(f"two ~ {X}", simulate(60, 30), max_ncomp=4, calibrate=False)
    test = fit.permutation_test(99)
    assert (
        test.observed == pytest.approx(fit.cv.performance["auc"])
        and len(test.null) == 99
    )
    assert test.p_value == (1 + (test.null >= test.observed - 1e-12).sum()) / 100
    # Choosing in each shuffle lifts the null above that of a fixed size.
    by_error = [
        each.permutation_test(99, measure="error")
        for each in (fit, fit.update(ncomp=2))
    ]
    assert (by_error[0].null <= by_error[1].null).mean() > 0.8
    assert by_error[0].null.mean() < by_error[1].null.mean()


def test_06_validation_ignores_and_keeps_the_global_random_state():
    data = simulate(30, 8)
    first = plsr(f"y ~ {X}", data, seed=7).cv
    np.random.random(5)
    state = np.random.get_state()[1:3]
    second = plsr(f"y ~ {X}", data, seed=7, n_jobs=2).cv
    assert first.folds.equals(second.folds) and first.table.equals(second.table)
    assert all(np.array_equal(*pair) for pair in zip(state, np.random.get_state()[1:3]))


def test_07_shuffled_rows():
    data = simulate(20, 30)
    fit, other = (
        plsr(f"y ~ {X}", d, 3, cv="loo")
        for d in (data, data.sample(frac=1, random_state=1))
    )
    close(other.coef(), fit.coef())
    close(other.cv.table, fit.cv.table)
    assert (fit.cross_validate(5, repeats=5).table["rmsep_sd"] > 0).all()


@pytest.mark.parametrize("shape", [(20, 30), (200, 5)])
@pytest.mark.parametrize(
    ("call", "left"), [(plsr, "y"), (plsda, "two"), (gpls, "two"), (plscox, SURV)]
)
def test_08_flat_and_nearly_flat_predictors(shape, call, left):
    data = simulate(*shape)
    data = data.assign(xflat=7.1, xspike=0.3 * (np.arange(len(data)) == 4))
    fit = call(f"{left} ~ {X}", data, 2, scale=True)
    assert fit.coef()["xflat"] == 0 and fit.vip()["xflat"] == 0
    assert np.isfinite(fit.cv.table).all().all()
    assert "Constant predictors, given no weight (1): xflat" in str(fit.summary())
    close(fit.cv.table, fit.update(data=data.drop(columns="xflat")).cv.table)


def test_09_five_components_from_two_variables():
    x, rng = random_table(20, 2)
    table = pd.DataFrame(np.tile(x, 3)).assign(y=x.sum(axis=1) + rng.normal(size=20))
    with pytest.warns(
        RankWarning, match="ncomp=5, but the data support only 2"
    ) as caught:
        fit = plsr("y ~ .", table, 5)
    assert caught[0].filename == __file__ and fit.ncomp == 2
    assert fit.jackknife().coef[["lower", "upper"]].abs().max().max() < 2


def test_10_one_row_under_eight_classes():
    x, _ = random_table(64, 20)
    data = x.assign(kind=list("abcdefgh") * 8)
    fit = plsda("kind ~ .", data, 1)
    row = fit.predict(data[3:4], type="prob")
    assert row.shape == (1, 8) and row.to_numpy().sum() == pytest.approx(1)
    close(row, fit.predict(data, type="prob")[3:4])
    assert fit.predict(data.iloc[3]).tolist() == [fit.predict(data)[3]]


def test_11_vip():
    fit = plsr(f"y ~ {X}", simulate(40, 109), 3)
    assert fit.vip().index.tolist() == [f"x{j}" for j in range(1, 110)]
    assert (fit.vip() ** 2).mean() == pytest.approx(1) and "sqrt(p *" in fit.vip.__doc__


def test_12_twenty_thousand_genes():
    x, _ = random_table(100, 20_000)
    assert plsr("y ~ .", x.assign(y=x["g0"] + x["g1"]), 2).vip().index.equals(x.columns)


def test_13_awkward_column_labels():
    labels = [900, 902.5, "HLA-A", "(2-methoxy)acetic acid"]
    x, rng = random_table(20, 4)
    data = x.set_axis(labels, axis=1).assign(y=rng.normal(size=20))
    for right in (".", " + ".join(f"`{label}`" for label in labels)):
        fit = plsr(f"y ~ {right}", data, 2)
        for table in (
            fit.vip(),
            fit.coef().iloc[1:],
            fit.loadings(),
            fit.bootstrap(10).vip,
        ):
            assert table.index.tolist() == labels
        assert set(fit.summary().tables["vip"].index) == set(labels)


def test_14_weights_of_three_and_zero():
    data = simulate(20, 6)
    fit = plsr(f"y ~ {X}", data, 2, scale=True, weights=[3, 0] + [1] * 18)
    close(
        fit.coef(),
        plsr(f"y ~ {X}", data.iloc[[0, 0, 0, *range(2, 20)]], 2, scale=True).coef(),
    )


def test_15_prediction_intervals_cover():
    covered = []
    for seed in range(20):
        data = simulate(2100, 10, seed)
        band = plsr(f"y ~ {X}", data[:100]).predict(data[100:], interval="prediction")
        covered.append(data["y"][100:].between(band["lower"], band["upper"]).mean())
    assert 0.93 < np.mean(covered) < 0.97


def test_16_predictions_on_the_response_scale():
    data = simulate(50, 20)
    fits = [
        gpls(f"{y} ~ {X}", data, 2, family=f)
        for y, f in (("y", "gaussian"), ("two", None), ("count", "poisson"))
    ]
    for fit, inverse in zip(
        fits, (lambda e: e, lambda e: 1 / (1 + np.exp(-e)), np.exp)
    ):
        assert isinstance(fit.predict(data), pd.Series)
        close(fit.predict(data), inverse(fit.predict(data, type="link")))


def test_17_three_rows_with_a_gap():
    data = simulate(50, 6)
    gappy = data.assign(x2=data["x2"].mask(data.index.isin(["s1", "s7", "s9"])))
    with pytest.warns(DataWarning, match="3 of 50 rows"):
        fit = plsr(f"y ~ {X}", gappy, 2)
    assert (
        fit.nobs == 47
        and "3 " in fit.notes[0]
        and fit.notes[0][:30] in str(fit.summary())
    )
    for predicted in (fit.predict(), fit.predict(gappy)):
        assert predicted.index.equals(data.index) and predicted.isna().equals(
            gappy["x2"].isna()
        )
    filled = plsr(f"y ~ {X}", gappy, 2, missing="impute")
    assert "3 " in filled.notes[0]
    close(
        filled.predict(gappy),
        plsr(f"y ~ {X}", gappy.fillna(gappy["x2"].mean()), 2).fitted(),
    )


def test_18_signs_follow_the_y_loadings():
    data = simulate(30, 12)
    fit, other = (plsr(f"cbind(y, y2) ~ {X}", d, 3) for d in (data, data.iloc[:, ::-1]))
    close(other.scores(), fit.scores())
    close(other.loadings().loc[fit.loadings().index], fit.loadings())
    assert (fit.y_loadings().max() == fit.y_loadings().abs().max()).all()


def test_19_a_harmful_marker():
    x, rng = random_table(150, 5)
    data = x.assign(time=rng.exponential(np.exp(-x["g0"])), event=rng.random(150) < 0.8)
    fit = plscox(f"{SURV} ~ .", data)
    assert fit.hazard_ratios().loc["g0", "hazard_ratio"] > 1.5
    assert (
        fit.predict(data.assign(g0=x["g0"] + 1), type="risk") > fit.predict(type="risk")
    ).all()
    assert fit.cv.performance["concordance"] > 0.6


def test_20_selection_is_redone_in_each_fold():
    errors = []
    for seed in range(8):
        data = random_table(60, 2000, seed)[0].assign(kind=np.arange(60) % 2)
        fit = plsda("kind ~ .", data, 2, select=50)
        leaky = plsda(
            "kind ~ .", data[["kind", *fit.screening().query("selected").index]], 2
        )
        errors.append([each.cv.performance["error"] for each in (fit, leaky)])
    assert np.mean(errors, 0) == pytest.approx([0.5, 0], abs=0.1)


@pytest.mark.parametrize("call", [gpls, plsda])
@pytest.mark.parametrize("p", [4, 300])
def test_21_bootstrap_intervals_in_mixed_units(call, p):
    x, rng = random_table(80, p)
    data = x.assign(
        kind=2 * x["g0"] + rng.logistic(size=80) > 0, g0=x["g0"] * 1e4, g1=x["g1"] / 1e4
    )
    fit = call("kind ~ .", data, 2)
    row = fit.bootstrap(200).coef.loc["g0"]
    assert 0 < row["lower"] < row["estimate"] < row["upper"] < 1e-2
    assert row["estimate"] == fit.coef()["g0"]


def test_22_a_misspelt_or_misplaced_option():
    data = simulate(20, 5)
    with pytest.raises(TypeError, match="scael"):
        plsr(f"y ~ {X}", data, scael=True)
    with pytest.raises(TypeError, match="classifier"):
        plsr(f"y ~ {X}", data, classifier="lda")
    with pytest.raises(PlsError, match="keep=3 cannot be used with method='pls'"):
        plsr(f"y ~ {X}", data, keep=3)
    with pytest.raises(PlsError, match="no argument 'scael'. Did you mean 'scale'"):
        plsr(f"y ~ {X}", data).update(scael=True)


def test_rows_without_an_outcome_are_still_predicted():
    data = simulate(30, 6)
    for call, left, column in (
        (plsr, "y", "y"),
        (plsda, "two", "two"),
        (plscox, SURV, "time"),
    ):
        fit = call(
            f"{left} ~ {X}",
            data.assign(**{column: data[column].mask(data["fold"] == 1)}),
            2,
        )
        assert fit.nobs == len(fit.fitted()) == 24
        pd.testing.assert_series_equal(fit.predict(), fit.predict(predictors(data)))
