"""Curves, measures and awkward outcomes of plscox, against lifelines and loops."""

import lifelines
import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from support import X, close, predictors, simulate

from plsmodels import ConvergenceWarning, plscox, plsr
from plsmodels.outcomes.survival_measures import concordance

FORMULA = f"Surv(time, event) ~ {X}"


@pytest.fixture(scope="module")
def data():
    table = simulate(80, 30, seed=2)
    return table.assign(time=table["time"].round(1))  # ties, and times of zero


@pytest.mark.parametrize("n", [40, 400])
def test_concordance_equals_a_count_of_pairs(n):
    rng = np.random.default_rng(n)
    eta, time, event, strata, w = (
        rng.integers(0, k, n) * 1.0 for k in (30, 20, 2, 3, 3)
    )
    found = concordance(
        eta[None, None], time[None], event[None], strata[None], w
    ).item()
    agreeing = pairs = 0
    for i in np.flatnonzero(event):
        later = ((time > time[i]) | (time == time[i]) & (event == 0)) & (
            strata == strata[i]
        )
        pairs += w[i] * w[later].sum()
        agreeing += (
            w[i] * w[later] @ ((eta[i] > eta[later]) + (eta[i] == eta[later]) / 2)
        )
    assert found == pytest.approx(agreeing / pairs)


def test_cross_validated_concordance_is_the_mean_over_folds(data):
    fit = plscox(FORMULA, data, 2, cv="fold")
    folds = data.assign(lp=fit.cv.predictions()).groupby("fold")
    each = [concordance_index(f["time"], -f["lp"], f["event"]) for _, f in folds]
    close(fit.cv.performance["concordance"], np.mean(each))


def test_every_coding_of_the_event_gives_the_same_fit(data):
    expected = plscox(FORMULA, data, 2).coef()
    coded = data.assign(
        r=data["event"] + 1,
        flag=data["event"] > 0,
        text=np.where(data["event"], "dead", "alive"),
    )
    for event in ("r", "flag", 'text == "dead"'):
        close(plscox(f"Surv(time, {event}) ~ {X}", coded, 2).coef(), expected)
    assert (data["time"] == 0).any()


def test_calibration_shrinks_the_curves_and_nothing_else(data):
    fit = plscox(FORMULA, data, 4, cv="fold")
    raw, outcome = fit.update(calibrate=False), data[["time", "event"]]
    close(fit.predict(type="risk"), np.exp(raw.predict()))
    held_out = outcome.assign(lp=fit.cv.predictions())
    factor = (
        lifelines.CoxPHFitter()
        .fit(held_out, "time", "event", fit_options={"precision": 1e-12})
        .params_["lp"]
    )
    assert 0 < factor < 1 and fit.calibration_factor == pytest.approx(factor, rel=1e-6)
    risk, hazard = np.exp(factor * fit.predict()), 0
    for time, tied in risk[data["event"] == 1].groupby(data["time"]):
        if time <= 1:  # Efron's baseline, refitted to the shrunken scores
            at_risk = risk[data["time"] >= time].sum()
            hazard += sum(
                1 / (at_risk - r / len(tied) * tied.sum()) for r in range(len(tied))
            )
    close(fit.predict(type="survival", times=[1.04]), np.exp(-hazard * risk), 1e-6)


def test_curves_are_steps_and_medians_are_where_they_cross(data):
    fit = plscox(FORMULA + " + strata(site)", data.assign(time=data["time"] + 1), 2)
    curves, medians = (
        fit.predict(data, type="survival"),
        fit.predict(data, type="median"),
    )
    assert (fit.predict(type="survival", times=[0, 0.99]) == 1).all().all()
    close(fit.predict(type="survival", times=curves.columns + 0.01), curves)
    crossed = curves <= 0.5
    assert (
        medians.tolist()
        == crossed.idxmax(axis=1).where(crossed.any(axis=1), np.inf).tolist()
    )


def test_lifelines_holds_the_same_model_even_on_strong_scores():
    data = simulate(240, 2000, signal=0.3)
    fit = plscox(FORMULA + " + adjust(z)", data, 3)
    scores = fit.scores() / fit.scores().std()
    close(
        fit.cox.predict_log_partial_hazard(scores.assign(z=data["z"])),
        fit.predict(),
        1e-7,
    )
    close(
        fit.hazard_ratios()["hazard_ratio_per_sd"],
        np.exp(fit.coef() * data[fit.coef().index].std()),
    )


def test_mpls_is_pls_on_the_cox_slopes_of_the_singular_vectors():
    data = simulate(60, 4)
    x = predictors(data) - predictors(data).mean()
    u, options = (
        np.linalg.svd(x, full_matrices=False)[0] * 60**0.5,
        {"precision": 1e-12},
    )
    frames = (data[["time", "event"]].assign(u=column) for column in u.T)
    each = [
        lifelines.CoxPHFitter()
        .fit(f, "time", "event", fit_options=options)
        .params_["u"]
        for f in frames
    ]
    expected = plsr(f"y ~ {X}", data.assign(y=u @ each), 2).scores()
    close(plscox(FORMULA, data, 2, method="mpls", scale=False).scores(), expected, 1e-6)


def test_monotone_likelihood_keeps_the_last_sound_size():
    data = simulate(25, 200)
    with pytest.warns(ConvergenceWarning, match="monotone likelihood"):
        fit = plscox(FORMULA, data.assign(event=np.arange(25) % 3 == 0), 12)
    assert (
        not fit.converged and fit.ncomp < 12 and "NOT CONVERGED" in str(fit.summary())
    )
    direct = fit.update(ncomp=fit.ncomp)
    assert direct.converged
    close(fit.coef(), direct.coef())


def test_a_marker_that_orders_every_event_gives_a_finite_flagged_fit():
    data = pd.DataFrame(
        {"time": np.arange(1.0, 21), "event": 1, "marker": -np.arange(20.0)}
    )
    with pytest.warns(ConvergenceWarning, match="ranking stands"):
        fit = plscox("Surv(time, event) ~ marker", data, 1)
    assert not fit.converged and fit.evaluate(data)["concordance"] == 1
    assert np.isfinite(fit.predict(type="survival")).all().all()


@pytest.mark.filterwarnings("ignore::plsmodels.ConvergenceWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("eventful", [[0], [0, 1], [0, 1, 2]])
def test_folds_without_events_do_not_break_validation(data, eventful):
    sparse = data.assign(event=data["event"] * data["fold"].isin(eventful))
    fit = plscox(FORMULA, sparse, max_ncomp=2, cv="fold")
    assert (
        np.isfinite(fit.summary().tables["performance"][["concordance", "brier"]])
        .all()
        .all()
    )


def test_risk_groups_come_from_out_of_fold_scores(data):
    found = plscox(FORMULA, data, 1, cv="fold").risk_groups(n=99)
    for fold, test in data.groupby("fold"):
        refit = plscox(FORMULA, data[data["fold"] != fold], 1)
        high = refit.predict(test) > refit.fitted().quantile(0.5, "lower")
        assert (found.groups[test.index] == "high").equals(high)
    for name, rows in data.groupby(found.groups, observed=True):
        curve = lifelines.KaplanMeierFitter().fit(rows["time"], rows["event"])
        close(found.curves.loc[curve.timeline, name], curve.survival_function_)
        assert found.table.loc[name].tolist() == [
            len(rows),
            rows["event"].sum(),
            curve.median_survival_time_,
        ]
        assert found.at_risk.loc[0.5, name] == (rows["time"] >= 0.5).sum()
    assert found.p_value == 0.01


def test_the_proportional_hazards_test_notices_a_fading_effect():
    rng = np.random.default_rng(0)
    arm = np.arange(300) % 2
    table = simulate(300, 5).assign(
        arm=arm, time=rng.weibull(np.where(arm, 0.6, 2)), event=1
    )
    test = plscox(FORMULA + " + adjust(arm)", table, 1).proportional_hazards()[
        "p_value"
    ]
    assert test["arm"] < 1e-6 < 0.01 < test["components"]


def test_proportional_hazards_are_tested_on_an_out_of_fold_score():
    data, right = simulate(90, 30, seed=3), " + adjust(z) + strata(site)"
    parts = []
    for _, test in data.groupby("fold"):
        train = data.drop(test.index)
        refit = plscox(FORMULA + right, train, 2, cv=None)
        terms = data[["z"]].assign(south=1.0 * (data["site"] == "south"), one=1.0)
        lp = refit.predict(data)
        own = lp[train.index]
        lp -= terms @ np.linalg.lstsq(terms.loc[train.index], own, rcond=None)[0]
        parts.append(lp[test.index] / lp[train.index].std(ddof=0))
    scored = data.assign(score=pd.concat(parts))
    plain = plscox("Surv(time, event) ~ score" + right, scored, 1, calibrate=False)
    found = plscox(FORMULA + right, data, 2, cv="fold").proportional_hazards()
    close(found.loc["all"], plain.proportional_hazards().loc["all"], 1e-7)
    assert found.index.tolist() == ["z", "components", "all"]


def test_reported_hazard_ratios_are_those_of_the_curves(data):
    fit = plscox(FORMULA + " + adjust(z)", data, 5)
    rows = data.iloc[[0, 0, 0]].assign(
        z=data["z"].iloc[0] + [0, 1, 0], x1=data["x1"].iloc[0] + [0, 0, 1]
    )
    hazards = np.log(fit.predict(rows, type="survival", times=0.5).to_numpy()[:, 0])
    close(fit.hazard_ratios().loc[["z", "x1"], "calibrated"], hazards[1:] / hazards[0])
    alone = lifelines.CoxPHFitter().fit(data[["time", "event", "z"]], "time", "event")
    close(
        fit.summary().tables["covariates"]["hazard_ratio"], np.exp(alone.params_), 1e-4
    )


@pytest.mark.parametrize("right", ["", " + adjust(z) + strata(site) + offset(y3 / 9)"])
def test_a_reused_curvature_gives_the_exact_newton_fits(right, monkeypatch):
    data = simulate(400, 12).assign(time=lambda table: table["time"].round(1))

    def results():
        fit = plscox(FORMULA + right, data, 6, weights="w", cv=4)
        return fit.coef(), fit.cv.table, fit.cv.predictions()

    exact = results()
    monkeypatch.setattr("plsmodels.outcomes.cox.TALL", 0)
    for ours, theirs in zip(results(), exact):
        close(ours, theirs)


def test_a_level_without_events_is_named_and_spares_the_components():
    data = simulate(200, 10)
    rare = data.index == data.index[data["event"] == 0][0]
    with pytest.warns(ConvergenceWarning, match="covariate 'rare' has no finite"):
        fit = plscox(FORMULA + " + adjust(z + rare)", data.assign(rare=rare), 3)
    assert fit.ncomp == 3 and not fit.converged and fit.coef()["rare"] < -3
    # In the limit that row is at no risk; it still counts in the columns' scales.
    close(
        fit.coef()[2:],
        plscox(FORMULA + " + adjust(z)", data[~rare], 3).coef()[1:],
        0.02,
    )
    assert fit.cv.table["concordance"].nunique() == 4
