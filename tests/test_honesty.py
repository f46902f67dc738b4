"""On noise nothing may look like a signal; on real data the defaults must be sound.

The statistical tests are at the 0.1% level.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.honesty import levels, noise, thirds, wide_cohorts
from plsmodels import datasets, gpls, plscox, plsda, plsr

pytestmark = pytest.mark.filterwarnings("ignore::plsmodels.ConvergenceWarning")


def check_uniform(p_values, shuffles):
    """Spread each p-value over its step of the grid, which makes it continuous."""
    p = np.array(p_values)
    assert p.min() >= 1 / (shuffles + 1) and p.max() <= 1
    spread = p - np.random.default_rng(0).random(len(p)) / (shuffles + 1)
    assert stats.kstest(spread, "uniform").pvalue > 0.001
    assert (
        stats.binomtest(int((p <= 0.05).sum()), len(p), 0.05, "greater").pvalue > 0.001
    )


def test_selecting_fifty_of_2000_noise_genes_classifies_at_chance():
    errors = []
    for seed in range(20):
        data = noise(seed, 60, 2000)
        fit = plsda("label ~ X", data, select=50, max_ncomp=4)
        errors.append(fit.summary().tables["performance"]["error"].tolist())
    held_out, _, training = np.mean(errors, 0)
    assert abs(held_out - 0.5) < 0.06 and training < 0.05


def test_permutation_p_values_are_uniform_with_selection_and_choice():
    fits = (
        plsda("label ~ X", noise(s, 40, 200), select=50, max_ncomp=3, cv=5)
        for s in range(200)
    )
    check_uniform([fit.permutation_test(19).p_value for fit in fits], 19)


def test_permutation_p_values_are_uniform_with_replicates():
    p_values = []
    for seed in range(80):
        data, sample = (
            noise(seed, 14, 30),
            np.repeat(np.arange(14), np.arange(14) % 3 + 1),
        )
        scans = (
            data["X"][sample]
            + np.random.default_rng(seed).normal(size=(len(sample), 30)) / 9
        )
        fit = plsda(
            "label ~ X",
            {"label": data["label"][sample], "X": scans},
            1,
            cv=4,
            groups=sample,
        )
        p_values.append(fit.permutation_test(19).p_value)
    check_uniform(p_values, 19)


@pytest.mark.parametrize(
    ("call", "left"), [(plsr, "y_z"), (plscox, "Surv(time_z, event)")]
)
def test_predictors_that_only_echo_a_covariate_add_no_value(call, left):
    formula = f"{left} ~ confounded + adjust(z)"
    found = [
        call(formula, noise(s, 60, 200), max_ncomp=2, cv=5).added_value(19)
        for s in range(100)
    ]
    check_uniform([each.p_value for each in found], 19)
    measure = found[0].test.measure
    assert np.mean([each.table.loc["difference", measure] for each in found]) < 0.005


def test_survival_on_noise_genes_suggests_no_signal():
    concordance, p_values, excess = [], [], []
    for seed in range(100):
        fit = plscox("Surv(time, event) ~ X", noise(seed, 60, 200), max_ncomp=2, cv=5)
        concordance.append(fit.summary().tables["performance"]["concordance"].iloc[0])
        groups = fit.risk_groups(n=19)
        p_values.append(groups.p_value)
        excess.append(np.diff(groups.table["median"]).item())
    assert stats.ttest_1samp(concordance, 0.5, alternative="greater").pvalue > 0.001
    assert (
        stats.binomtest(int(np.less(excess, 0).sum()), 100, 0.5, "greater").pvalue
        > 0.001
    )
    check_uniform(p_values, 19)


def test_true_proportional_hazards_are_rejected_at_the_nominal_rate():
    fits = wide_cohorts(100)
    p = [fit.proportional_hazards().loc["all", "p_value"] for fit in fits]
    assert stats.kstest(p, "uniform").pvalue > 0.001
    assert stats.binomtest(int(np.less(p, 0.05).sum()), 100, 0.05).pvalue > 0.001


def test_noise_genes_do_not_inflate_the_reported_effect_of_a_covariate():
    found = np.log([fit.hazard_ratios().loc["z"] for fit in wide_cohorts(40)])
    published, _, calibrated, _ = np.median(found, 0)
    assert abs(calibrated - 1) < 0.2 and published > 1.5


def test_selection_does_not_make_gpls_worse_than_guessing():
    def sample(seed, n):
        data = noise(seed, n, 500)
        data["X"][:, :20] += 0.5 * data["label"][:, None]
        return data

    test = sample(99, 2000)
    fits = [gpls("label ~ X", sample(s, 100), select=20) for s in range(10)]
    assert np.mean([fit.evaluate(test)["log_loss"] for fit in fits]) < np.log(2) - 0.05


def test_a_real_signal_is_found():
    assert (
        plsda("tissue ~ log(.)", datasets.load("colon")).permutation_test(99).p_value
        == 0.01
    )
    cohort = datasets.load("nki70")
    fit = plscox(
        "Surv(time, event) ~ . + adjust(Age + Grade + Diam + N + ER)", cohort, 1
    )
    assert fit.added_value(99).p_value < 0.05 and fit.risk_groups(n=99).p_value < 0.05


@pytest.mark.parametrize("call", [plsda, gpls])
def test_default_log_loss_on_colon(call):
    fits = thirds(call, "tissue ~ log(.)", datasets.load("colon"))
    losses = [fit.evaluate(test)["log_loss"] for fit, test in fits]
    assert np.mean(losses) <= 0.50


def test_default_survival_model_on_dlbcl():
    data = datasets.load("dlbcl")
    concordance, brier = [], []
    for fit, test in thirds(plscox, "Surv(time, event) ~ .", data):
        concordance.append(fit.evaluate(test)["concordance"])
        brier.append([fit.evaluate(test, ncomp=a)["brier"] for a in (None, 0)])
    assert np.mean(concordance) >= 0.61
    assert np.less(*np.mean(brier, 0))


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("colon", "tissue"),
        ("leukemia", "subtype"),
        ("srbct", "tumor"),
        ("nci60", "cancer"),
    ],
)
def test_ridge_pls_converges_on_every_split(name, left):
    data = datasets.load(name)
    data = data[data.groupby(left, observed=True)[left].transform("size") >= 7]
    trained = gpls(f"{left} ~ .", data, 3)._trained
    halves = trained.plain.halves(trained.study.weights, 200, 2 / 3, True)
    assert trained.hold_out(halves).converged.all()


@pytest.mark.parametrize(("n", "p"), [(100, 20), (60, 2000)])
def test_intervals_and_outlier_limits_hold_their_level(n, p):
    covered, flagged, flagged_in_training = levels(n, p)
    assert 0.93 <= covered <= 0.97
    assert 0.02 <= flagged <= 0.10
    assert 0.02 <= flagged_in_training <= 0.10


@pytest.mark.parametrize(("n", "p"), [(150, 10), (50, 1000)])
@pytest.mark.parametrize(
    ("call", "left"),
    [(plsr, "y"), (plsda, "label"), (gpls, "label"), (plscox, "Surv(time, event)")],
)
def test_bootstrap_intervals_of_noise_predictors_cover_zero(call, left, n, p):
    fits = [
        call(f"{left} ~ X", noise(seed, n, p), 2) for seed in range(3 if p > n else 20)
    ]
    table = pd.concat([fit.bootstrap(100).coef[-p:] for fit in fits])
    assert (table["lower"] * table["upper"] > 0).mean() < 0.075


def test_noise_adds_no_value_to_a_weak_covariate_of_a_rare_class():
    tables = [noise(s, 30, 20) | {"label": np.arange(30) < 6} for s in range(60)]
    found = [plsda("label ~ X + adjust(z)", t, 1).added_value(19) for t in tables]
    assert np.mean([each.table.loc["difference", "log_loss"] for each in found]) > 0
    assert "auc" not in found[0].table
    check_uniform([each.p_value for each in found], 19)
