"""gpls and the logistic classifier against gpls, plsgenomics, plsRglm and brglm2."""

import numpy as np
import pytest
import statsmodels.api as sm
from support import X, cases, close, load, predictors

from plsmodels import gpls, plsda

FAMILIES = {
    "y": "binomial",
    "cls": "multinomial",
    "count": "poisson",
    "cont": "gaussian",
}


def fit_case(case, ncomp, **options):
    response = case["response"]
    return gpls(
        f"{response} ~ {X}", case["data"], ncomp, family=FAMILIES[response], **options
    )


def check(fit, case, expected, tolerance):
    assert fit.converged
    close(fit.coef(), expected["coef"], tolerance)
    for key, kind in (("eta_new", "link"), ("prob_new", "response")):
        if key in expected:
            close(fit.predict(case["new"], type=kind), expected[key], tolerance)


@cases("generalised", "ridgepls_*")
def test_ridge_pls(case):
    n = len(case["data"])
    tolerance = 1e-7 if "composed" in case["peer"] else 1e-8  # glmnet's own threshold
    for expected in case["fits"]:
        if expected["ncomp"]:  # the peer's zero is the ridge fit, not a PLS model
            # The peers scale by the standard deviation with divisor n.
            fit = fit_case(
                case, expected["ncomp"], penalty=expected["lambda"] * (n - 1) / n
            )
            check(fit, case, expected, tolerance)


@cases("generalised", "irpls_*", "irwplsf_*")
def test_reweighted_pls(case):
    method = "firth" if "br=TRUE" in case["call"] else "irpls"
    # On tall data the peer's leverages lag a step, and so miss Firth's estimate.
    tolerance = 1e-3 if (method, case["input"]) == ("firth", "tall.csv") else 1e-7
    for expected in case["fits"]:
        check(
            fit_case(case, expected["ncomp"], method=method), case, expected, tolerance
        )


@cases("generalised", "plsglr_*")
def test_bastien(case):
    for expected in case["fits"]:  # plsRglm's GLM fits stop at about 1e-6
        fit = fit_case(case, expected["ncomp"], method="bastien")
        check(fit, case, expected, 1e-5)
        close(fit.glm.deviance, expected["deviance"], 1e-5)
        explained = fit.explained_variance()["y_cumulative"].iloc[-1]
        close(1 - explained, expected["deviance"] / case["null_deviance"], 1e-5)
    close(fit.loading_weights(), case["weights"], 1e-5)
    close(fit.scores(), case["scores"], 1e-5)


def against_first(table):
    return table.iloc[:, 1:] - table.iloc[:, :1].to_numpy()


@cases("generalised", "firth_*")
@pytest.mark.parametrize("call", ["plsda", "gpls"])
def test_firth_at_full_rank_equals_brglm2(case, call):
    def fit(response, **options):
        p = predictors(case["data"]).shape[1]
        if call == "plsda":
            return plsda(
                f"{response} ~ {X}", case["data"], p, classifier="logistic", **options
            )
        rank, family = (2 * p, "multinomial") if response == "cls" else (p, None)
        return gpls(
            f"{response} ~ {X}",
            case["data"],
            rank,
            family=family,
            method="firth",
            **options,
        )

    close(fit("y").coef(), case["coef"], 1e-7)
    close(fit("y").predict(case["new"], type="link"), case["eta_new"], 1e-7)
    close(fit("y", weights="weight").coef(), case["coef_weighted"], 1e-7)
    close(against_first(fit("cls").coef()), case["multinomial_coef"], 1e-7)


@pytest.mark.parametrize("method", ["ridge", "irpls", "bastien", "plsm2"])
def test_full_rank_is_the_glm_of_r_and_statsmodels(method):
    case = load("generalised", "glm_tall")
    data = case["data"]
    for expected in case["fits"]:
        family, extra = expected["family"], expected["with_z_and_weight"]
        options = {"penalty": 0} if method == "ridge" and family != "gaussian" else {}
        formula = f"{expected['response']} ~ {X}" + " + adjust(z)" * extra
        theirs = getattr(sm.families, family.capitalize())()
        weights = data["weight"] if extra else None
        fit = gpls(
            formula, data, 6, family=theirs, method=method, weights=weights, **options
        )
        close(fit.coef(), expected["coef"])
        terms = sm.add_constant(data[["z"] * extra + list(predictors(data))])
        glm = sm.GLM(
            data[expected["response"]], terms, theirs, freq_weights=weights
        ).fit(tol=1e-13)
        close(fit.coef(), glm.params)
        close(fit.fitted(), glm.fittedvalues)
        close(fit.residuals(), glm.resid_deviance)
        close(fit.residuals(type="pearson"), glm.resid_pearson)


@pytest.mark.parametrize("method", ["ridge", "irpls", "bastien", "plsm2"])
def test_full_rank_with_an_offset_is_the_glm(method):
    data = load("generalised", "glm_tall")["data"]
    options = {"penalty": 0} if method == "ridge" else {}
    formula = f"count ~ {X} + offset(log(weight))"
    fit = gpls(formula, data, 6, family="poisson", method=method, **options)
    terms, offset = sm.add_constant(predictors(data)), np.log(data["weight"])
    glm = sm.GLM(data["count"], terms, sm.families.Poisson(), offset=offset).fit(
        tol=1e-13
    )
    close(fit.coef(), glm.params)
    close(fit.predict(data), glm.fittedvalues)
    close(fit.ratios()["rate_ratio"], np.exp(glm.params[1:]))


def test_full_rank_is_the_multinomial_glm():
    case = load("generalised", "glm_tall")
    formula, data = f"cls ~ {X}", case["data"]
    for fit in (
        gpls(formula, data, 12, family="multinomial", penalty=0),
        gpls(formula, data, 12, family="multinomial", method="irpls"),
        plsda(formula, data, 6, classifier="logistic", firth=False),
    ):
        close(against_first(fit.coef()), case["multinomial_coef"])
