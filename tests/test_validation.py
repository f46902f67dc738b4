"""Validation, tuning and comparison equal plain loops over the public calls."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn import metrics, model_selection
from support import X, close, predictors, simulate

from plsmodels import ConvergenceWarning, PlsError, compare, gpls, plscox, plsda, plsr

SURV = "Surv(time, event)"
EVERY_MODEL = pytest.mark.parametrize(
    ("call", "left"), [(plsr, "y"), (plsda, "two"), (gpls, "three"), (plscox, SURV)]
)


@pytest.fixture(scope="module")
def data():
    return simulate(60, 40, seed=1)


def outer_fits(call, formula, data, **options):
    for fold in range(5):
        train, test = data[data["fold"] != fold], data[data["fold"] == fold]
        yield call(formula, train, cv="fold", **options), test


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rule": "min", "select": [3, 10, None]},
        {"rule": "randomization"},
        {"ncomp": 2, "method": "sparse", "keep": [2, 8]},
        {"method": "penalized", "shrinkage": [0, 0.5], "max_ncomp": 3},
    ],
    ids=str,
)
def test_nested_regression_repeats_every_choice_in_each_fold(data, options):
    fit = plsr(f"y ~ {X}", data, cv="fold", **options)
    refits = list(outer_fits(plsr, f"y ~ {X}", data, **options))
    expected = pd.concat([refit.predict(test) for refit, test in refits])[data.index]
    nested = fit.cross_validate("fold", nested=True)
    close(nested.predictions(), expected)
    close(fit.held_out(), expected)
    assert nested.choices["ncomp"].tolist() == [refit.ncomp for refit, _ in refits]
    rmsep = np.sqrt(((expected - data["y"]) ** 2).mean())
    close(fit.summary().tables["performance"].loc["held out (nested)", "rmsep"], rmsep)
    close(nested.performance["rmsep"], rmsep)


def test_a_nested_table_row_is_the_procedure_with_that_limit(data):
    nested = plsr(f"y ~ {X}", data, rule="min").cross_validate("fold", nested=True)
    close(
        nested.predictions(3),
        plsr(f"y ~ {X}", data, rule="min", max_ncomp=3, cv="fold").held_out(),
    )


@EVERY_MODEL
@pytest.mark.parametrize("labels", [[0, 0, 1, 2], [0, 1, 2, 3, 4, 4, 4]])
@pytest.mark.parametrize("room", [1, 10**7])
def test_folds_that_share_their_inner_fits_choose_as_refits_do(
    data, call, left, labels, room, monkeypatch
):
    monkeypatch.setattr("plsmodels.components.matrix.PIECE", room)
    data = data.assign(fold=np.resize(labels, len(data)))
    options = {"cv": "fold", "max_ncomp": 4}
    for rule in ("min", "loglik") if call is plscox else ("min",):
        fit = call(f"{left} ~ {X}", data, rule=rule, **options)
        for fold, chosen in enumerate(
            fit.cross_validate("fold", nested=True).choices["ncomp"]
        ):
            train = data[data["fold"] != fold]
            assert chosen == call(fit.formula, train, rule=rule, **options).ncomp


@pytest.mark.parametrize("method", ["pls", "pca"])
@pytest.mark.parametrize("ncomp", ["auto", 4])
def test_a_small_candidate_does_not_limit_the_components(data, method, ncomp):
    options = {"method": method, "rule": "min"}
    fit = plsr(f"y ~ {X}", data, ncomp, select=[2, 30], **options)
    tuning = fit.cv.tuning.set_index(["select", "ncomp"])["rmsep"]
    for select, size in ((2, 2), (30, 4)):
        direct = plsr(f"y ~ {X}", data, size, select=select, method=method)
        close(tuning[select, 4], direct.cv.table.loc[size, "rmsep"])


@pytest.mark.parametrize(
    ("left", "screen"), [("two", "welch"), ("three", "f"), ("three", "pairwise")]
)
def test_class_screens_judge_what_the_covariates_leave(data, left, screen):
    data = data.assign(x7=3 * data["z"] + 1)
    terms = data[["z"]].assign(south=1.0 * (data["site"] == "south"), one=1.0)
    x, root = predictors(data), np.sqrt(data[["w"]].to_numpy())
    rest = x - terms.to_numpy() @ np.linalg.lstsq(terms * root, x * root, rcond=None)[0]
    options = {"select": 6, "screen": screen, "weights": "w"}
    fit = plsda(f"{left} ~ {X} + adjust(z + site)", data, 1, **options)
    plain = plsda(f"{left} ~ {X}", data.assign(**rest.assign(x7=0.0)), 1, **options)
    close(fit.screening().loc[x.columns], plain.screening().loc[x.columns])


def test_compare_does_not_pool_responses_in_different_units(data):
    fit = plsr(f"cbind(y, y2) ~ {X}", data, 2)
    table = compare([fit, fit.update(scale_y=True)]).table
    assert list(table) == ["ncomp", "rmsep_y", "rmsep_y2", "q2_y", "q2_y2"]
    assert "rmsep" in compare([fit, fit.update(ncomp=1)]).table


def test_the_summary_tells_apart_misclassified_rows_that_share_a_label(data):
    twice = data.set_axis(np.arange(len(data)) // 2 * 7)
    fit = plsda(f"two ~ {X}", twice, 1, positive="a", cv="fold")
    wrong = np.flatnonzero(fit.held_out() != twice["two"])
    text = " ".join(str(fit.summary()).split())
    assert ", ".join(f"{twice.index[i]} (iloc {i})" for i in wrong) in text
    rates = metrics.recall_score(twice["two"], fit.held_out(), average=None)
    assert "Sensitivity {:.3f}, specificity {:.3f}".format(*rates) in text


def test_nested_leave_one_out():
    data = simulate(14, 20)
    fits = [
        plsr(f"y ~ {X}", data.drop(row), cv="loo", max_ncomp=4) for row in data.index
    ]
    expected = [
        fit.predict(data.loc[[row]]).item() for fit, row in zip(fits, data.index)
    ]
    close(plsr(f"y ~ {X}", data, cv="loo", max_ncomp=4).held_out(), expected)


@pytest.mark.parametrize("left", ["two", "three"])
def test_nested_probabilities_are_calibrated_inside_each_fold(data, left):
    fit = plsda(f"{left} ~ {X}", data, cv="fold", select=10)
    refits = outer_fits(plsda, f"{left} ~ {X}", data, select=10)
    expected = pd.concat([refit.predict(test, type="prob") for refit, test in refits])
    close(fit.held_out(type="prob"), expected.loc[data.index], 1e-6)


def test_nested_survival_measures_equal_those_of_refits(data):
    formula, times = f"{SURV} ~ {X} + adjust(z) + strata(site)", [0.2, 0.6]
    fit = plscox(formula, data, cv="fold", max_ncomp=2)
    refits = list(outer_fits(plscox, formula, data, max_ncomp=2))
    each = [refit.evaluate(test)["concordance"] for refit, test in refits]
    close(
        fit.cross_validate("fold", nested=True).performance["concordance"],
        np.mean(each),
    )
    curves = pd.concat(
        [r.predict(test, type="survival", times=times) for r, test in refits]
    )
    held = fit._outcome.curves(fit._trained.honest, np.array(times))[0].T
    close(held, curves, 1e-6)


@pytest.mark.parametrize("left", ["two", "three"])
def test_class_measures_equal_scikit_learn(data, left):
    fit = plsda(f"{left} ~ {X}", data, 2, calibrate=False, weights="w")
    y, w, guess, prob = (
        data[left],
        data["w"],
        fit.cv.predictions(),
        fit.cv.predictions(type="prob"),
    )
    aucs = [metrics.roc_auc_score(y == c, prob[c], sample_weight=w) for c in prob]
    expected = [
        1 - metrics.accuracy_score(y, guess, sample_weight=w),
        1 - metrics.balanced_accuracy_score(y, guess, sample_weight=w),
        metrics.log_loss(y, prob, sample_weight=w),
        np.mean(aucs),
    ]
    close(fit.cv.performance, expected)
    close(fit.confusion(), metrics.confusion_matrix(y, guess, sample_weight=w))
    assert fit.misclassified().index.equals(data.index[guess != y])


def platt_factor(logp, y):
    truth = pd.get_dummies(y).to_numpy(float)
    sure = (truth @ ((truth.sum(0) + 1) / (truth.sum(0) + 2)))[:, None]
    targets = truth * sure + (1 - truth) * (1 - sure) / (truth.shape[1] - 1)

    def loss(factor):
        return -(targets * log_softmax(factor * logp, axis=1)).sum()

    return minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-10}).x


@pytest.mark.parametrize("left", ["two", "three"])
def test_calibration_is_one_factor_fitted_to_held_out_rows(data, left):
    fit = plsda(f"{left} ~ {X}", data, 3, cv="fold")
    raw = fit.update(calibrate=False)
    logp, y = np.log(raw.cv.predictions(type="prob").to_numpy()), data[left]
    factor = platt_factor(logp, y)
    assert 0 < factor < 1 and fit.calibration_factor == pytest.approx(factor, rel=1e-6)
    expected = np.exp(log_softmax(factor * np.log(raw.predict(type="prob")), axis=1))
    close(fit.predict(type="prob"), expected, 1e-6)
    assert fit.predict().equals(raw.predict())
    assert (fit.predict(type="prob").idxmax(axis=1) == fit.predict()).all()
    own = (data["fold"] == 2).to_numpy()  # a fold's factor comes from the other folds
    expected = np.exp(
        log_softmax(platt_factor(logp[~own], y[~own]) * logp[own], axis=1)
    )
    close(fit.cv.predictions(type="prob")[own], expected, 1e-6)


@EVERY_MODEL
def test_groups_never_straddle_a_split(call, left):
    data = simulate(30, 60, signal=0).rename_axis("sample").reset_index()
    scans = data.loc[data.index.repeat(3)].reset_index(drop=True)
    x = predictors(scans)
    scans[x.columns] = x + np.random.default_rng(0).normal(size=x.shape) / 20
    fit = call(f"{left} ~ {X}", scans, 2, groups="sample")
    assert (fit.cv.folds.groupby(scans["sample"]).nunique() == 1).all()
    assert (
        (fit.rerandomize(3).training.groupby(scans["sample"]).nunique() == 1)
        .all()
        .all()
    )
    close(call(f"{left} ~ {X}", scans, 2).cv.table, fit.cv.table, 1e-12)
    leaky = call(f"{left} ~ {X}", scans, 2, groups=range(len(scans)))
    close(leaky.cross_validate(groups="sample").table, fit.cv.table, 1e-12)
    measure = {plsr: "q2", plscox: "concordance"}.get(call, "auc")
    assert fit.cv.performance[measure] < (0.1 if call is plsr else 0.7)
    assert leaky.cv.performance[measure] > fit.cv.performance[measure] + 0.1


@EVERY_MODEL
def test_a_seed_fixes_everything_on_any_number_of_workers(
    data, call, left, monkeypatch
):
    monkeypatch.setattr("plsmodels.components.matrix.PIECE", 60_000)

    def results(**options):
        np.random.random(np.random.randint(9))
        fit = call(f"{left} ~ {X}", data, max_ncomp=2, cv=5, **options)
        found = [
            fit.held_out(),
            fit.permutation_test(30).null,
            fit.rerandomize(3).table,
        ]
        return [fit.cv.folds, *found, fit.bootstrap(20).vip]

    serial = results()
    for ours, theirs in zip(results(n_jobs=2), serial):
        pd.testing.assert_frame_equal(
            pd.DataFrame(ours), pd.DataFrame(theirs), rtol=1e-12
        )
    assert not results(seed=1)[0].equals(serial[0])


def test_folds_are_stratified_and_as_many_as_the_rows_allow(data):
    counts = pd.crosstab(plsda(f"three ~ {X}", data, 1).cv.folds, data["three"])
    assert counts.shape == (10, 3) and (counts == 2).all().all()
    assert plsr(f"y ~ {X}", data[:7], 1).cv.folds.nunique() == 7
    few = data.assign(event=(np.arange(60) < 9).astype(int))
    assert plscox(f"{SURV} ~ {X}", few, 1).cv.folds.nunique() == 4


def test_repeats_give_the_mean_and_spread_of_fresh_folds(data):
    found = plsr(f"y ~ {X}", data, 2).cross_validate(5, repeats=4)
    each = [
        ((found.predictions(repeat=r) - data["y"]) ** 2).mean() ** 0.5
        for r in (1, 2, 3, 4)
    ]
    close(
        found.table.loc[2, ["rmsep", "rmsep_sd"]], [np.mean(each), np.std(each, ddof=1)]
    )
    close(found.by_repeat["rmsep"].xs(2, level="ncomp"), each)
    assert len(set(each)) == 4


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(4, shuffle=True, random_state=0),
        model_selection.TimeSeriesSplit(3),
        model_selection.ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=0),
    ],
    ids=lambda each: type(each).__name__,
)
def test_scikit_learn_splitters(data, splitter):
    errors = [
        plsr(f"y ~ {X}", data.iloc[train], 2).predict(data.iloc[test])
        - data["y"].iloc[test]
        for train, test in splitter.split(data)
    ]
    fit = plsr(f"y ~ {X}", data, 2, cv=splitter)
    close(fit.cv.performance["rmsep"], (pd.concat(errors) ** 2).mean() ** 0.5)
    assert "nested" in str(fit.update(ncomp="auto").summary())


def test_editing_the_table_after_the_fit_changes_nothing(data):
    table = data[["y", *predictors(data)]].copy()
    expected, fit = plsr("y ~ .", table.copy(), 2), plsr("y ~ .", table, 2)
    table.iloc[:, :] = 0.0
    assert fit.cv.table.equals(expected.cv.table)
    assert fit.update(ncomp=3).coef().equals(expected.update(ncomp=3).coef())


def test_tuning_takes_the_best_candidate(data):
    fit = gpls(f"two ~ {X}", data, max_ncomp=3, penalty=[0.5, 50], select=[5, 20])
    tuning = fit.cv.tuning
    for (select, penalty), rows in tuning.groupby(["select", "penalty"]):
        direct = gpls(f"two ~ {X}", data, 3, penalty=penalty, select=select)
        close(rows["deviance"], direct.cv.table["deviance"])
    best = tuning.loc[tuning["deviance"].idxmin()]
    assert [fit.settings["select"], fit.settings["penalty"], fit.ncomp] == best.iloc[
        :3
    ].tolist()


@pytest.mark.parametrize(
    ("call", "left"), [(plsr, "y"), (plsda, "two"), (gpls, "three")]
)
@pytest.mark.parametrize("ncomp", [2, "auto"])
def test_rerandomize_repeats_the_analysis_on_each_split(data, call, left, ncomp):
    found = call(f"{left} ~ {X}", data, ncomp, select=10, cv=5).rerandomize(3, 0.6)
    for split, row in found.table.iterrows():
        trains = found.training[split]
        refit = call(f"{left} ~ {X}", data[trains], ncomp, select=10, cv=5)
        assert (row["n_train"], row["ncomp"]) == (36, refit.ncomp)
        tested = row.filter(like="test_")
        close(tested, refit.evaluate(data[~trains])[tested.index.str[5:]], 1e-6)
        close(
            row.filter(like="cv_"), refit.summary().tables["performance"].iloc[0], 1e-6
        )


def test_rerandomize_keeps_the_class_shares(data):
    training = plsda(f"three ~ {X}", data, 1).rerandomize(5).training
    assert (training.groupby(data["three"]).sum() == 10).all().all()
    assert len(training.T.drop_duplicates()) == 5


def test_compare_scores_every_fit_on_the_first_ones_splits(data):
    base = plsda(f"two ~ {X}", data, 2, cv=5, seed=3)
    fits = {
        (k, c): base.update(select=k, classifier=c)
        for k in (10, 4)
        for c in ("qda", "lda")
    }
    fits[4, "gpls"] = gpls("two ~ x1 + x2 + x3", data, cv=5, seed=3)
    found, random = compare(fits), compare(fits, n=3)
    for label, fit in fits.items():
        error = fit.summary().tables["performance"]["error"].iloc[0]
        close(found.table.loc[label, ["error", "correct"]], [error, 60 * (1 - error)])
        expected = fit.rerandomize(3).table
        close(
            random.table.loc[label, "test_log_loss"], expected["test_log_loss"].mean()
        )
    assert found.wide("correct").index.tolist() == [10, 4]
    assert found.wide("correct").columns.tolist() == ["qda", "lda", "gpls"]
    with pytest.raises(PlsError, match="differ in their rows"):
        compare([base, base.update(data=data[1:])])


def test_the_bootstrap_resamples_whole_groups_and_counts_selections():
    data = simulate(24, 12).assign(pair=np.arange(24) // 12)
    # Two groups allow three resamples: both, or one of them twice.
    fits = [
        plsr(f"y ~ {X}", part, 1, select=3, cv=None)
        for part in (data, data[:12], data[12:])
    ]
    coefs = pd.concat([fit.coef() for fit in fits], axis=1)
    found = fits[0].bootstrap(400, groups="pair")
    assert (found.coef["lower"] <= coefs.min(axis=1) + 1e-9).all()
    assert (found.coef["upper"] >= coefs.max(axis=1) - 1e-9).all()
    assert found.selection.sum() == pytest.approx(3)
    assert np.abs(found.selection - (coefs[1:] != 0) @ [0.5, 0.25, 0.25]).max() < 0.1
    assert (found.selection[(coefs[1:] == 0).all(axis=1)] == 0).all()


@pytest.mark.parametrize("n", [400, 1500])
def test_bootstrap_errors_approach_least_squares_theory(n):
    data = simulate(n, 3)
    fit = plsr(f"y ~ {X}", data, 3)
    terms = np.column_stack([np.ones(n), predictors(data)])
    influence = np.linalg.pinv(terms) * fit.residuals().to_numpy()
    ratios = fit.bootstrap().coef["std_error"] / np.linalg.norm(influence, axis=1)
    assert ratios.between(0.9, 1.1).all()


def test_the_bootstrap_counts_failed_refits_and_skips_those_without_a_class():
    data = simulate(40, 20).assign(event=np.arange(40) % 6 == 0)
    with pytest.warns(ConvergenceWarning, match=r"of the 50 refits did not converge"):
        found = plscox(f"{SURV} ~ {X} + strata(site) + adjust(z)", data, 2).bootstrap(
            50
        )
    assert "did not converge" in str(found) and (found.selection == 1).all()
    # The rare class is never a group's first row, so some resamples lack it.
    rare = data.assign(two=np.where(np.isin(np.arange(40), [1, 3, 5]), "a", "b"))
    found = plsda(f"two ~ {X}", rare, 1, groups=np.arange(40) // 2).bootstrap(200)
    assert found.coef.abs().max().max() < 1e3


def test_replicates_are_found_again_when_the_folds_become_ours():
    table = simulate(20, 6)[["y", "x1", "x2"]].iloc[np.arange(60) // 3]
    fit = plsr("y ~ .", table, 1, cv=model_selection.KFold(3)).update(cv=5)
    assert (fit.cv.folds.groupby(level=0).nunique() == 1).all()
    with pytest.raises(PlsError, match="replicates are the groups"):
        fit.cross_validate(np.arange(60) % 3)
