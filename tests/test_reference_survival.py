"""plscox against survival, plsRcox, PartialCox and scikit-survival, with Efron ties."""

import numpy as np
import pytest
from support import X, cases, close, load, predictors

from plsmodels import plscox
from plsmodels.outcomes.survival_measures import OverTime

METHODS = ["deviance", "two_stage", "li_gui", "bastien", "mpls", "irpls"]
EXTRAS = " + adjust(z) + strata(stratum)"


def efron(case):
    fits = [
        f
        for f in case["fits"]
        if f.get("ties", "efron") == "efron" or f["time"] == "time"
    ]
    assert fits
    return fits


def formula(expected, extras=False):
    return f"Surv({expected['time']}, status) ~ {X}" + EXTRAS * extras


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize(
    "name", ["deviance_residual", "two_stage", "li_gui", "bastien"]
)
def test_the_methods_equal_their_peers(name, shape):
    case = load("survival", f"{name}_{shape}")
    for expected in efron(case):  # the peers' Cox fits stop at about 1e-7
        method, scale = name.removesuffix("_residual"), expected["scale"] == "sd"
        fit = plscox(
            formula(expected),
            case["data"],
            expected["ncomp"],
            method=method,
            scale=scale,
        )
        close(fit.coef(), expected["coef"], 1e-6)
        close(fit.predict(case["new"]), expected["lp_new"], 1e-6)
        if "loglik" in expected:
            close(fit.cox.log_likelihood_, expected["loglik"][1], 1e-6)
            close(fit.loading_weights().iloc[:, -1], expected["last_weight"], 1e-6)


@cases("survival", "deviance_residual_adjusted_*")
def test_covariates_strata_and_weights(case):
    for expected in efron(case):
        weights = "weight" if expected["weighted"] else None
        fit = plscox(
            formula(expected, True), case["data"], expected["ncomp"], weights=weights
        )
        close(fit.coef(), [expected["coef_z"], *expected["coef"]], 1e-7)
        close(fit.cox.log_likelihood_, expected["loglik"][1], 1e-7)


@cases("survival", "cvpl_*")
def test_cross_validated_partial_likelihood(case):
    for expected in efron(case):
        fit = plscox(formula(expected), case["data"], 3, cv="fold")
        close(fit.cv.table["loglik"], expected["cvpl"], 1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_full_rank_is_the_plain_cox_model(method):
    case = load("survival", "coxph_tall")
    for expected in efron(case):
        if method == "irpls" and expected["time"] != "time":
            continue
        extras = expected["with_z_strata_weight"]
        options = {
            "method": method,
            "calibrate": False,
            "weights": "weight" if extras else None,
        }
        fit = plscox(formula(expected, extras), case["data"], 6, **options)
        assert fit.converged
        close(fit.coef(), expected["coef"])
        close(fit.residuals(), expected["martingale"])
        close(fit.residuals(type="deviance"), expected["deviance_residual"])
        curves = fit.predict(case["new"][:5], type="survival", times=case["times"])
        close(curves, expected["survival_new"])
        close(fit.cox.log_likelihood_, expected["loglik"][1])
        if extras:
            close(
                fit.cox.params_["z"], expected["coef"][0] + adjusted(fit, case["data"])
            )


def adjusted(fit, data):
    """What z's coefficient gains when the predictors are made orthogonal to it."""
    terms = np.column_stack(
        [data["z"], *(data["stratum"] == s for s in set(data["stratum"]))]
    )
    root = np.sqrt(data["weight"].to_numpy())
    signature = predictors(data) @ fit.coef().iloc[1:]
    return np.linalg.lstsq(terms * root[:, None], signature * root, rcond=None)[0][0]


def test_concordance_and_brier_score_equal_r_survival():
    case = load("survival", "metrics_r_tall")
    for expected in case["fits"]:
        fit = plscox(formula(expected), case["data"], 6, calibrate=False)
        close(fit.evaluate(case["new"])["concordance"], expected["concordance"], 1e-10)
        found = fit.accuracy_over_time(case["new"], times=case["times"])
        close(found["brier"], expected["brier"])


def test_brier_score_and_auc_equal_scikit_survival_given_its_censoring_curve():
    case, predicted = (
        load("survival", "metrics_sksurv_tall"),
        load("survival", "metrics_r_tall"),
    )
    times = np.array(case["times"])
    for expected, model in zip(case["fits"], predicted["fits"]):
        old, new = (
            case[key][[expected["time"], "status"]].to_numpy().T
            for key in ("data", "new")
        )
        clock = OverTime(*new, np.ones(len(new[0])), times)
        # scikit-survival takes the curve from the training rows, and at the event time.
        steps = np.unique(old[0])
        at_risk = [((old[0] > t) | (old[0] == t) & (old[1] == 0)).sum() for t in steps]
        censored = [((old[0] == t) & (old[1] == 0)).sum() for t in steps]
        curve = np.append(
            1, np.cumprod(1 - np.divide(censored, np.maximum(at_risk, 1)))
        )
        followed = np.maximum(curve[np.searchsorted(steps, new[0], "right")], 1e-300)
        clock.cases = (new[0] <= times[:, None]) * new[1] / followed
        clock.controls = (new[0] > times[:, None]) / curve[
            np.searchsorted(steps, times, "right"), None
        ]
        brier, auc = (
            clock.brier(np.transpose(model["survival_new"])),
            clock.auc(np.array(model["lp_new"])),
        )
        close(brier, expected["brier"], 1e-10)
        close(clock.integrated(brier), expected["integrated_brier"], 1e-10)
        close(auc, expected["auc"], 1e-10)
        close(clock.averaged(auc), expected["mean_auc"], 1e-10)


@cases("survival", "zph_*")
def test_the_proportional_hazards_test_equals_cox_zph(case):
    for expected in case["fits"]:  # the joint test does not depend on the basis
        fit = plscox(formula(expected, True), case["data"], 6, calibrate=False)
        table = fit.proportional_hazards()
        close(table.loc["all", ["chi2", "df"]], [expected["chi2"], 7])
