"""plsr and plsda against R's pls, plsgenomics, mixOmics, ropls and others."""

import numpy as np
import pandas as pd
import pytest
from support import X, cases, close, close_up_to_sign, load, predictors

from plsmodels import RankWarning, plsda, plsr, tfa
from plsmodels.resampling.procedure import no_worse_than


def regression(case, **options):
    left = "y" if "y" in case["data"] else "cbind(y1, y2, y3)"
    options = {k: case[k] for k in ("ncomp", "scale", "scale_y") if k in case} | options
    return plsr(f"{left} ~ .", case["data"], **options)


def method_of(case):
    return next(
        m
        for k, m in {"svdpc": "pca", "simpls": "simpls", "": "pls"}.items()
        if k in case["call"]
    )


def check_path(fit, case):
    for a, coef in enumerate(case["coef"], 1):
        close(fit.coef(ncomp=a).iloc[1:], coef)


@cases("linear", "pls1_*", "pls2_*", "simpls_[tw]*", "pcr_*")
def test_a_fit_equals_r_pls(case):
    fit = regression(case, method=method_of(case))
    check_path(fit, case)
    for a in range(1, fit.ncomp + 1):
        close(fit.coef(ncomp=a).iloc[0], case["intercept"][a - 1])
        close(fit.predict(case["new"], ncomp=a), case["pred"][a - 1])
    close(fit.fitted(), case["fitted"])
    close_up_to_sign(fit.scores(), case["scores"])
    close_up_to_sign(fit.loadings(), case["x_loadings"])
    close_up_to_sign(fit.y_loadings(), case["y_loadings"])
    close_up_to_sign(fit.projection(), case["projection"])
    explained = fit.explained_variance(by_response=True)
    close(100 * explained["x"], case["x_var_pct"])
    close(explained.filter(regex=r"^y_y\d?_cum"), case["r2_train"][1:])
    tested = pd.DataFrame(
        [fit.evaluate(case["new"], ncomp=a) for a in range(fit.ncomp + 1)]
    )
    each = "" if "y" in case["data"] else "_y."
    close(tested.filter(regex=f"^rmsep{each}$"), case["rmsep_new"])
    close(tested.filter(regex=f"^q2{each}$"), case["r2_new"])
    if "weights" in case:
        close_up_to_sign(fit.loading_weights(), case["weights"])
        close(fit.vip(), case["vip"])


@cases("linear", "simpls_unit_*")
def test_simpls_equals_plsgenomics_once_rescaled(case):
    fit = regression(case, method="simpls")
    length = np.linalg.norm(fit.projection(), axis=0)
    close(fit.coef().iloc[1:], case["coef_final"])
    close_up_to_sign(fit.loading_weights(), case["projection"])
    close_up_to_sign(fit.scores() / length, case["scores"])
    close_up_to_sign(fit.loadings() * length, case["x_loadings"])


def given_folds(case):
    labels = np.zeros(len(case["data"]), dtype=int)
    for fold, rows in enumerate(case["folds"]):
        labels[rows] = fold
    return "loo" if len(case["folds"]) == len(labels) else labels


@cases("linear", "cv_*")
def test_cross_validation_and_jackknife_equal_r_pls(case):
    fit = regression(case, method=method_of(case), cv=given_folds(case))
    for a, expected in enumerate(case["cv_pred"], 1):
        close(fit.cv.predictions(a), expected)
    # R's zero-component row is leave-one-out whatever the folds; ours uses the folds.
    first = 0 if fit.cv.scheme == "leave-one-out" else 1
    each = "" if "y" in case["data"] else "_y."
    close(fit.cv.table.filter(regex=f"^rmsep{each}$")[first:], case["rmsep_cv"][first:])
    close(fit.cv.table.filter(regex=f"^q2{each}$")[first:], case["q2"][first:])
    table = fit.jackknife(ncomp=case["jack_ncomp"], scaled=case["scale"]).coef
    table = table[table.index.get_level_values("term") != "Intercept"]
    for ours, theirs in (
        ("std_error", "jack_se"),
        ("t", "jack_t"),
        ("p_value", "jack_p"),
    ):
        close(table[ours], np.ravel(case[theirs], "F"))


@cases("linear", "cv_pls1_*", "cv_pcr_*")
def test_the_rules_choose_as_r_does(case):
    fit = regression(case, method=method_of(case), cv=given_folds(case))
    assert fit.cv.best_ncomp == case["ncomp_onesigma"]
    assert fit.update(rule="min").cv.best_ncomp == case["ncomp_min"]
    assert fit.update(ncomp="auto", max_ncomp=6).ncomp == max(case["ncomp_onesigma"], 1)
    y, best = case["data"]["y"].to_numpy(), case["ncomp_min"]
    squares = np.array([(fit.cv.predictions(a) - y) ** 2 for a in range(best + 1)])
    p = no_worse_than(squares[:-1] - squares[-1], np.ones(len(y)), 99_999, 0)
    first = 0 if fit.cv.scheme == "leave-one-out" else 1
    # Both sides are Monte Carlo estimates from 99,999 draws.
    assert p[first:] == pytest.approx(
        np.ravel(case["randomization_p"])[first:], abs=0.01
    )
    if (np.abs(p - 0.01) > 0.007).all():  # 999 draws cannot settle a closer call
        assert (
            fit.update(rule="randomization").cv.best_ncomp
            == case["ncomp_randomization"]
        )


@cases("linear", "vip_*")
def test_vip_for_several_responses(case):
    close(regression(case).vip(), case["vip_ropls"], 1e-6)  # ropls iterates to 1e-6
    if case["scale_y"]:
        close(regression(case).vip(), case["vip_mixomics"])
    close(regression(case, method="simpls").vip(by_response=True), case["vip_mdatools"])


@cases("linear", "upls_*")
def test_undeflated_pls(case):
    fit = regression(case, method="upls")
    check_path(fit, case)
    close_up_to_sign(fit.projection(), case["projection"])


@cases("linear", "rrr_tall*")
def test_reduced_rank(case):
    check_path(regression(case, method="rrr"), case)


@cases("linear", "rrr_wide*")
def test_reduced_rank_warns_when_it_is_only_pca(case):
    with pytest.warns(RankWarning, match="only a PCA"):
        check_path(regression(case, method="rrr"), case)


@cases("linear", "continuum_*")
def test_continuum(case):
    check_path(regression(case, method="continuum", alpha=case["alpha"]), case)


@cases("linear", "spls_keepx_*")
def test_sparse(case):
    fit = regression(case, method="sparse", keep=tuple(case["keep_x"]))
    close_up_to_sign(fit.loading_weights(), case["weights"])
    close_up_to_sign(fit.scores(), case["scores"])
    for a, expected in enumerate(case["pred"], 1):
        close(fit.predict(case["new"], ncomp=a), expected)
    if case["scale_y"] or "y" in case["data"]:  # mixOmics weighs responses equally
        close(fit.vip(), case["vip"])


@cases("linear", "opls_*")
def test_opls(case):
    fit = regression(case, method="opls", ncomp=case["n_ortho"] + 1)
    for ours, theirs in ((fit.loading_weights(), "weights"), (fit.scores(), "scores")):
        close_up_to_sign(ours, np.hstack([case[theirs], case[f"ortho_{theirs}"]]))
    close_up_to_sign(
        fit.loadings(), np.hstack([case["x_loadings"], case["ortho_loadings"]])
    )
    close(100 * fit.explained_variance()["x"], case["x_var_pct"])
    close(fit.vip(), case["vip_pred"])
    close(fit.vip(orthogonal=True), case["vip_ortho"])
    close(fit.fitted(), case["fitted"])
    close(fit.predict(case["new"]), case["pred_final"])


@cases("linear", "spline_*")
def test_spline_pls(case):
    df = case["degree"] + 1 + case["n_knots"]
    fit = plsr(f"y ~ bs(., df={df}, degree={case['degree']})", case["data"], 3)
    close(fit.fitted(), case["fitted"])
    for a, expected in enumerate(case["pred"], 1):
        close(fit.predict(case["new"], ncomp=a), expected)


@cases("linear", "missing_tall*")
def test_nipals(case):
    tolerance = 1e-8 if "y" in case["data"] else 1e-6  # ropls iterates to 1e-6
    fit = regression(case, missing="nipals")
    close_up_to_sign(fit.loading_weights(), case["weights"], tolerance)
    close_up_to_sign(fit.scores(), case["scores"], tolerance)
    close_up_to_sign(fit.loadings(), case["x_loadings"], tolerance)
    close_up_to_sign(fit.y_loadings(), case["y_loadings"], tolerance)
    close(fit.fitted(), case["fitted"], tolerance)
    close(fit.predict(case["data"]), case["fitted"], tolerance)


@cases("linear", "pls1_*")
def test_the_orthogonal_loadings_form(case):
    fit = regression(case)
    form = fit.orthogonal_loadings()
    close(form.loadings, case["weights"])
    close(form.loadings @ form.y_loadings.loc["y"] / fit.scale, case["coef"][-1])
    close(
        form.scores, (predictors(case["data"]) - fit.center) / fit.scale @ form.loadings
    )


@cases("linear", "diagnostics_*")
def test_diagnostics_equal_mdatools(case):
    fit = regression(case)
    own, new = (
        fit.outliers(rows, limits="jackson_mudholkar") for rows in (None, case["new"])
    )
    for name in ("t2", "q"):
        close(own[name], case[name])
        close(new[name], case[f"{name}_new"])
        close(
            fit.contributions(case["new"], statistic=name).sum(axis=1),
            case[f"{name}_new"],
        )
    close(own["t2_limit"].iloc[0], case["t2_limit"])
    close(own["q_limit"].iloc[0], case["q_limit_jm"])
    close(fit.outliers(limits="moment")["q_limit"].iloc[0], case["q_limit_chisq_floor"])
    close(fit.selectivity_ratio(), case["selectivity_ratio"])


def test_factor_activities_equal_plsgenomics_in_any_gene_order():
    case = load("linear", "tfa_tall3")
    data = case["data"].rename(index="gene{}".format)
    found = tfa(predictors(data), data[["y1", "y2", "y3"]][::-1], 3)
    close(found.activities, case["tfa"])
    close_up_to_sign(found.metafactors, case["metafactor"])
    assert list(found.activities.columns) == ["y1", "y2", "y3"]


def classification(case, **options):
    options = {k: case[k] for k in ("ncomp", "scale", "scale_y") if k in case} | options
    return plsda(f"cls ~ {X}", case["data"], **options)


@cases("linear", "plslda_*")
def test_pls_lda_equals_plsgenomics(case):
    priors = "equal" if case["priors"] == "equal" else None
    fit = classification(case, method="simpls", priors=priors, calibrate=False)
    close(fit.predict(case["new"], type="prob"), case["posterior"])
    assert fit.predict(case["new"]).tolist() == case["predicted"]


def check_max_rule(fit, case):
    indicators = np.array(case["indicator_pred"])
    expected = indicators[:, 1] if indicators.shape[1] == 2 else indicators
    close(fit.predict(case["new"], type="link"), expected)
    assert fit.predict(case["new"]).tolist() == case["max_predicted"]


@cases("linear", "twostage_*")
def test_two_stage_classifiers_equal_mass(case):
    for name in ("lda", "qda"):
        fit = classification(
            case, method=method_of(case), classifier=name, calibrate=False
        )
        close(fit.predict(case["new"], type="prob"), case[f"{name}_posterior"])
        assert fit.predict(case["new"]).tolist() == case[f"{name}_predicted"]
    check_max_rule(classification(case, method=method_of(case), classifier="max"), case)


@cases("linear", "plsda_mixomics_*", "splsda_mixomics_*")
def test_sparse_plsda_equals_mixomics(case):
    fit = classification(
        case, method="sparse", keep=tuple(case["keep_x"]), classifier="max"
    )
    close_up_to_sign(fit.loading_weights(), case["weights"])
    check_max_rule(fit, case)


def screened(name, **options):
    case = load("linear", name)
    table = plsda("cls ~ .", case["data"], 1, **options).screening()
    return case, table, table.loc[predictors(case["data"]).columns]


def test_the_welch_screen_takes_half_from_each_tail():
    case, table, by_column = screened("select_welch_cls2", select=10)
    close(by_column["t"], case["t"])
    assert set(table.index[table["selected"]]) == {*case["top"], *case["bottom"]}


def test_the_f_screen():
    case, table, by_column = screened("select_f_cls2", screen="f")
    close(by_column["f"], case["f"])
    assert table.index.tolist() == case["ranking"]


def test_the_pairwise_screen():
    case, table, by_column = screened("select_pairwise_cls3", screen="pairwise")
    assert by_column["count"].tolist() == case["count"]
    close(by_column["f"], case["f"])
    assert table.equals(table.sort_values(["count", "f"], ascending=False))
