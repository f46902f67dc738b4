"""What is drawn, against values worked out independently."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.spatial import KDTree
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_auc_score

from plsmodels import PlsError, datasets, gpls, load, plscox, plsda, plsr
from plsmodels.models.plotting import kinds_for, ready
from plsmodels.reporting.plots.crowds import uncovered
from plsmodels.reporting.plots.terms import positions

matplotlib.use("Agg")
NAMES = ["<b>&_%$|", "$a$", "_u", r"$\oops{$", "e", "f"]
N = 60
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(N, 6)) * [1, 2, 3, 1, 2, 3], columns=NAMES)
SIGNAL = X.iloc[:, 0] + X.iloc[:, 1] / 2 + rng.normal(size=N)
W = rng.integers(1, 4, N)
NUMBERS = X.assign(y=SIGNAL)
TWO = X.assign(y=np.where(SIGNAL > 0, "_no", "$y$"))
THREE = X.assign(y=pd.qcut(SIGNAL, 3, labels=["_a", "$b$", "c"]))
TIMES = X.assign(
    t=np.ceil(10 * rng.exponential(np.exp(-SIGNAL / 2))), d=rng.random(N) < 0.7
)
COUNTS = X.assign(y=rng.poisson(np.exp(SIGNAL / 3)))
SURV = "Surv(t, d) ~ ."
FITS = {
    "one component": lambda: plsr("y ~ .", NUMBERS, ncomp=1),
    "two responses": lambda: plsr("cbind(y, e) ~ bs(., df=4)", NUMBERS, ncomp=2),
    "opls": lambda: plsda("y ~ .", TWO, ncomp=2, method="opls", classifier="max"),
    "qda": lambda: plsda("y ~ .", THREE, ncomp=1, classifier="qda"),
    "true or false": lambda: gpls("y ~ .", X.assign(y=SIGNAL > 0), ncomp=1, cv=3),
    "multinomial": lambda: gpls("y ~ .", THREE, ncomp=2, cv=3),
    "poisson": lambda: gpls("y ~ .", COUNTS, ncomp=1, family="poisson", cv=None),
    "cox": lambda: plscox(SURV + " + adjust(e)", TIMES, ncomp=2, cv=3),
}


def drawn(fit, kind, **options):
    ax = Figure().subplots()
    assert fit.plot(kind, ax=ax, **options) is ax
    return ax


def ticks(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def points(ax, which=0):
    return np.asarray(ax.collections[which].get_offsets())


@pytest.mark.parametrize("name", FITS)
def test_every_kind_draws_and_keeps_text_literal(name):
    fit, before = FITS[name](), dict(matplotlib.rcParams)
    for kind in kinds_for(fit):
        if kind == "permutation":
            continue
        if not ready(fit, kind):
            with pytest.raises(PlsError, match="cv=None"):
                fit.plot(kind)
            continue
        ax = drawn(fit, kind)
        assert ax.has_data() and ax.get_title()
        for text in ax.figure.findobj(Text):
            assert "$" not in text.get_text() or not text.get_parse_math()
    assert not pyplot.get_fignums() and dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("name", ["qda", "poisson", "cox"])
def test_overview_of_a_fit_and_of_its_saved_model(name, tmp_path):
    fit = FITS[name]()
    fit.save(tmp_path / "m.pls")
    saved = load(tmp_path / "m.pls")
    axes = fit.plot()
    axes[0, 0].figure.savefig(io.BytesIO(), dpi=30)
    pyplot.close(axes[0, 0].figure)
    for each in (axes, saved.plot(ax=Figure().subplots(2, 2))):
        assert len({ax.get_title() for ax in each.flat if ax.has_data()}) == 4
    with pytest.raises(PlsError, match="training rows"):
        saved.plot("scores")
    assert drawn(saved, "scores", newdata=X).get_title() == "Scores of new rows"


def test_scores_by_class_with_weighted_ellipses_and_new_rows():
    fit = plsda("y ~ .", TWO, ncomp=2, weights=W)
    ax, scores = drawn(fit, "scores", newdata=X[:4]), fit.scores().to_numpy()
    assert legend(ax) == ["$y$", "_no", "new rows (outlined)"]
    assert "Training scores" in ax.get_title()
    own = (TWO.y == "$y$").to_numpy()
    np.testing.assert_allclose(points(ax), scores[own])
    np.testing.assert_allclose(points(ax, -1), scores[:4])
    repeated = scores[own].repeat(W[own], 0)
    rim = ax.patches[0].get_xy() - repeated.mean(0)
    distances = (rim @ np.linalg.inv(np.cov(repeated.T)) * rim).sum(1)
    np.testing.assert_allclose(distances, 5.991465, rtol=1e-6)


def test_colours_follow_row_labels():
    fit = plsr("y ~ .", NUMBERS, ncomp=2)
    ax = drawn(fit, "scores", color=pd.Series(["a"] * 10 + ["b"] * 50)[::-1])
    np.testing.assert_allclose(points(ax), fit.scores()[:10])


def test_correlations_and_covariances_count_weights_as_rows():
    fit = plsr("y ~ .", NUMBERS, ncomp=2, weights=W, scale=True)
    both = np.column_stack([fit.scores(), NUMBERS]).repeat(W, 0).T
    ax = drawn(fit, "correlation")
    np.testing.assert_allclose(points(ax), np.corrcoef(both)[2:8, :2])
    np.testing.assert_allclose(points(ax, -1), np.corrcoef(both)[8:, :2])
    expected = np.column_stack([np.cov(both)[2:8, 0], np.corrcoef(both)[2:8, 0]])
    np.testing.assert_allclose(points(drawn(fit, "s_plot")), expected)


def test_wavelengths_lie_on_a_numeric_axis_that_breaks_at_a_gap():
    gasoline = datasets.load("gasoline").drop(columns=map(str, range(1200, 1300, 2)))
    fit = plsr("octane ~ .", gasoline, ncomp=3)
    x, y = drawn(fit, "coefficients").lines[0].get_data()
    np.testing.assert_array_equal(x[148:153], [1196, 1198, np.nan, 1300, 1302])
    np.testing.assert_allclose(y[~np.isnan(y)], fit.coef()[1:])
    assert ticks(drawn(fit, "vip", top=3)) == list(fit.vip().nlargest(3).index)
    identifiers = np.sort(np.random.default_rng(1).choice(10**5, 500, replace=False))
    assert positions(pd.Index(identifiers)) is None


def test_of_very_many_predictors_the_largest_are_named():
    wide = pd.DataFrame(np.random.default_rng(2).normal(size=(N, 20_000)))
    fit = plsr("y ~ .", wide.add_prefix("g").assign(y=SIGNAL), ncomp=1)
    ax = drawn(fit, "vip")
    assert ticks(ax) == list(fit.vip().nlargest(20).index)
    assert "20 of 20,000" in ax.get_title()


@pytest.mark.parametrize("scaled", [False, True])
def test_intervals_are_drawn_in_the_units_of_the_coefficients(scaled):
    fit = plsr("y ~ .", NUMBERS, ncomp=2, scale=True)
    result = fit.jackknife(scaled=scaled)
    ax = drawn(fit, "coefficients", intervals=result)
    expected = result.coef.loc[ticks(ax), ["lower", "upper"]]
    expected = expected if scaled else expected.mul(X.std()[ticks(ax)], axis=0)
    segments = np.array(ax.collections[0].get_segments())
    np.testing.assert_allclose(segments[..., 0], expected)
    per_sd = (fit.coef() * X.std())[ticks(ax)]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), per_sd)
    assert sorted(ticks(ax)) == sorted(NAMES)


def test_forest_has_covariates_per_unit_and_predictors_per_sd():
    fit = FITS["cox"]()
    ax, units = drawn(fit, "forest"), X.std().mask(X.columns == "e", 1)
    assert ticks(ax)[0] == "e" and ax.get_xscale() == "log"
    alone, factor = fit.coef(ncomp=0), fit.calibration_factor
    expected = np.exp((alone + factor * (fit.coef() - alone)) * units)[ticks(ax)]
    assert ax.get_title().startswith("Calibrated") and factor < 0.9
    np.testing.assert_allclose(ax.lines[0].get_xdata(), expected)


def test_predictors_that_were_not_selected_are_not_listed():
    fit = plsr("y ~ .", NUMBERS, 1, select=2)
    assert set(ticks(drawn(fit, "vip"))) == set(fit.screening().index[:2])


def test_predictions_are_nested_and_weighted():
    fit = plsr("y ~ .", NUMBERS, weights=W)
    ax, held = drawn(fit, "predicted"), fit.held_out()
    assert "held out, nested" in ax.get_title()
    order = np.argsort(points(ax)[:, 0])
    expected = np.column_stack([SIGNAL, held])[np.argsort(SIGNAL)]
    np.testing.assert_allclose(points(ax)[order], expected)
    error = np.sqrt(np.mean((held - SIGNAL).repeat(W) ** 2))
    assert ax.texts[0].get_text() == f"RMSE {error:.3g}"
    curve, nested = drawn(fit, "validation").lines
    np.testing.assert_allclose(curve.get_ydata(), fit.cv.table["rmsep"])
    np.testing.assert_allclose(nested.get_ydata(), error)
    ax = drawn(fit, "residuals", newdata=NUMBERS[:5])
    np.testing.assert_allclose(points(ax)[:, 1], (SIGNAL - fit.predict(X))[:5])


@pytest.mark.parametrize("positive", ["$y$", "_no"])
def test_roc_confusion_and_calibration_agree_with_scikit_learn(positive):
    fit = plsda("y ~ .", TWO, ncomp=2, weights=W, positive=positive, calibrate=False)
    p, truth = fit.held_out(type="prob")[positive], TWO.y == positive
    ax = drawn(fit, "roc")
    x, y = ax.lines[0].get_data()
    area = roc_auc_score(truth, p, sample_weight=W)
    assert np.diff(x) @ (y[1:] + y[:-1]) / 2 == pytest.approx(area)
    assert legend(ax) == [f"{positive} (AUC {area:.3f})"]
    counts = confusion_matrix(TWO.y, fit.held_out(), sample_weight=W)
    cells = [float(text.get_text()) for text in drawn(fit, "confusion").texts]
    assert cells == list(counts.ravel())
    fit = fit.update(calibrate=True)
    p = fit.predict(X, type="prob")[positive]
    expected = calibration_curve(truth, p, n_bins=4, strategy="quantile")[::-1]
    line = drawn(fit, "calibration", newdata=TWO, bins=4).lines[0]
    np.testing.assert_allclose(line.get_data(), expected)


def test_risk_groups_agree_with_lifelines():
    fit = plscox(SURV, TIMES, ncomp=1, weights=W)
    result = fit.risk_groups(n=3)
    risk = fit.predict(X)
    new = risk > np.quantile(risk.repeat(W), 0.5, method="inverted_cdf")
    for options, high, weights in [
        ({}, result.groups == "high", W),
        ({"result": result}, result.groups == "high", W),
        ({"newdata": TIMES}, new, np.ones(N)),
    ]:
        ax, rows = drawn(fit, "risk_groups", **options), TIMES[high]
        peer = KaplanMeierFitter().fit(rows.t, rows.d, weights=weights[high])
        x, y = (
            each[ax.lines[1].get_xdata() <= rows.t.max()]
            for each in ax.lines[1].get_data()
        )
        np.testing.assert_allclose(y, peer.predict(x), atol=1e-12)
        assert set(ax.lines[3].get_xdata()) == set(rows.t[~rows.d])
        at_risk = [weights[high][rows.t >= t].sum() for t in ax.get_xticks()]
        assert [int(t.get_text()) for t in ax.texts[-len(at_risk) :]] == at_risk


def test_survival_curves_calibration_and_roc_at_a_time():
    fit = plscox(SURV, TIMES, ncomp=1)
    x, y = drawn(fit, "survival", newdata=X[:2]).lines[1].get_data()
    np.testing.assert_allclose(y, fit.predict(X[1:2], type="survival", times=x).iloc[0])
    alive = fit.predict(X, type="survival", times=[5]).iloc[:, 0]
    x, y = drawn(fit, "calibration", newdata=TIMES, time=5, bins=2).lines[0].get_data()
    low = TIMES[alive < alive.median()]
    assert x[0] == pytest.approx(alive[low.index].mean())
    assert y[0] == pytest.approx(KaplanMeierFitter().fit(low.t, low.d).predict(5))
    area = roc_auc_score(TIMES.t <= 5, fit.predict(X))
    ax = drawn(fit, "roc", newdata=TIMES.assign(d=True), time=5)
    assert f"AUC {area:.3f}" in legend(ax)[0]


def test_survival_curves_of_rows_that_share_a_label_or_cannot_be_scored():
    fit, new = plscox(SURV, TIMES, ncomp=1), X[:3].set_axis(["a", "a", "gap"])
    new.iloc[2, 0] = np.nan
    assert legend(drawn(fit, "survival", newdata=new)) == ["a", "a"]
    with pytest.raises(PlsError, match="No new row can be scored"):
        fit.plot("survival", newdata=new[2:])


@pytest.fixture(scope="module")
def crowd():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(40_000, 3)), columns=list("abc"))
    return table.assign(y=table.a + rng.normal(size=len(table)))


def test_a_crowd_loses_only_points_that_lie_under_others(crowd):
    fit = plsr("y ~ .", crowd, ncomp=2, cv=None)
    ax, scores = drawn(fit, "scores"), fit.scores().to_numpy()
    dots, shown = ax.collections[0], points(ax)
    assert len(shown) < 0.6 * len(scores) and dots.get_rasterized()
    unit = np.ptp(scores, axis=0)
    assert KDTree(shown / unit).query(scores / unit)[0].max() < 1 / 200
    apart, rows = KDTree(scores).query(shown)
    assert not apart.any() and np.array_equal(dots.get_array(), crowd.y[rows])
    assert dots.get_clim() == (crowd.y.min(), crowd.y.max())
    # A gross outlier must not coarsen the cloud that one zooms in on.
    far = np.vstack([scores, [1e9, 1e9]])
    assert len(uncovered(far)) == pytest.approx(len(shown), rel=0.05)
    assert uncovered(far)[-1] == len(scores)


def test_very_many_survival_curves_and_times_are_sampled(crowd):
    table = crowd[:5000].assign(t=np.exp(-crowd.y), d=True).drop(columns="y")
    fit = plscox(SURV, table, ncomp=1, cv=None, calibrate=False)
    ax, risk = drawn(fit, "survival", newdata=table), fit.predict(table)
    assert len(ax.lines) == 200 and "200 of 5,000 new rows" in ax.get_title()
    for line, row in ((ax.lines[0], risk.idxmin()), (ax.lines[-1], risk.idxmax())):
        x, y = line.get_data()
        assert len(x) <= 2000 and x[0] == 0 and x[-1] == table.t.max()
        expected = fit.predict(table.loc[[row]], type="survival", times=x)
        np.testing.assert_allclose(y, expected.iloc[0])


def test_permutation_outliers_and_splines_show_their_tables():
    fit = plsr("y ~ bs(., df=4)", NUMBERS, ncomp=2)
    test = fit.permutation_test(19)
    ax = drawn(fit, "permutation", result=test)
    assert sum(bar.get_height() for bar in ax.patches) == 19
    assert ax.lines[0].get_xdata()[0] == test.observed
    table, ax = fit.outliers(alpha=0.3), drawn(fit, "outliers", alpha=0.3)
    np.testing.assert_allclose(points(ax, 1), table.loc[table.outlier, ["t2", "q"]])
    line = drawn(fit, "splines", terms="$a$").lines[0]
    np.testing.assert_allclose(line.get_xydata(), fit.spline_curves().loc["$a$"])


@pytest.mark.parametrize(
    "kind, options, message",
    [
        ("roc", {}, "'roc' is not available.*'predicted'"),
        ("biplot", {}, "needs two components"),
        ("vip", {"newdata": X}, "no option 'newdata'"),
        (None, {"top": 3}, "only ax="),
        ("scores", {"components": (1, 2)}, "from 1 to 1"),
        ("scores", {"ellipses": True}, "needs two components"),
        ("scores", {"color": "red"}, "a value for each"),
        ("predicted", {"response": "y"}, "nothing to choose"),
        ("predicted", {"newdata": NUMBERS, "training": True}, "Give one"),
        ("vip", {"intervals": True}, "result of bootstrap"),
        ("vip", {"top": 0}, "top=0"),
        ("vip", {"ax": 3}, "one matplotlib Axes"),
    ],
)
def test_refusals_name_the_cause_and_leave_no_figure(kind, options, message):
    with pytest.raises(PlsError, match=message):
        FITS["one component"]().plot(kind, **options)
    assert not pyplot.get_fignums()


def test_another_fits_intervals_are_refused():
    fit = FITS["one component"]()
    with pytest.raises(PlsError, match="another fit"):
        fit.plot("vip", intervals=fit.update(ncomp=2).jackknife())
