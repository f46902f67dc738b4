"""The HTML page and its methods paragraph."""

import html
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import plsmodels
from plsmodels import PlsError, gpls, plscox, plsda, plsr
from plsmodels.components.methods import METHODS, NIPALS
from plsmodels.models.methods_text import describe
from plsmodels.outcomes.methods import COX_METHODS, GLM_METHODS
from plsmodels.reporting.references import WHERE

ODD = "<b>&_%$|"
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(50, 4)), columns=[ODD, "$a$", "c", "e"])
NUMBERS = X.assign(y=X[ODD] + rng.normal(size=50) / 2)
TWO = X.assign(y=np.where(X[ODD] + rng.normal(size=50) > 0, "<i>", "no"))
TIMES = X.assign(t=rng.exponential(np.exp(-X[ODD])), d=rng.random(50) < 0.8)
SURV = "Surv(t, d) ~ ."


@pytest.fixture
def quick(monkeypatch):
    """Figures are drawn, but not turned into pixels."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *a, **k: None)


def written(fit, tmp_path, **options):
    fit.report(tmp_path / "r.html", **options)
    return (tmp_path / "r.html").read_text("utf-8")


def methods(fit):
    return describe(fit, None, None, 0)[0]


def test_page_has_the_results_and_needs_nothing_else(tmp_path, quick):
    table = NUMBERS[:40].assign(y=NUMBERS.y.mask(NUMBERS.index == 3))
    with pytest.warns(plsmodels.DataWarning):
        fit = plsr("y ~ .", table.assign(c=table.c.mask(table.index == 5)), ncomp=2)
    test = fit.permutation_test(19)
    text = written(
        fit, tmp_path, title=ODD, test=NUMBERS[40:], permutation=test, bootstrap=20
    )
    assert ODD not in text and f"<h1>{html.escape(ODD)}</h1>" in text
    assert f">{html.escape(ODD)}</th>" in text
    assert "38 of the table&#x27;s 40 rows were used" in text
    assert "19 permutations" in text and "bootstrap of 20" in text
    assert "10 rows of a test set" in text
    error = np.sqrt(np.mean((fit.predict(X[40:]) - NUMBERS.y[40:]) ** 2))
    shown = re.search(r"Test set.*?rmsep</th><td[^>]*>([\d.]+)", text, re.DOTALL)[1]
    assert shown == f"{error:.{len(shown.split('.')[1])}f}"
    assert not re.search(r'<script|<link|href=|src="(?!data:)', text)


@pytest.mark.parametrize(
    "make, options, wanted",
    [
        (lambda: plsda("y ~ .", TWO), {"test": TWO[TWO.y == "no"]}, "No roc plot"),
        (lambda: gpls("y ~ .", TWO, ncomp=1, cv=None), {}, "Training performance"),
        (lambda: plscox(SURV, TIMES, cv=3), {"risk_groups": 3}, "Out-of-fold risk"),
    ],
)
def test_each_model_has_a_report(make, options, wanted, tmp_path, quick):
    text = written(make(), tmp_path, **options)
    assert wanted in text and "<i>" not in text and text.count("<img") >= 5


def test_methods_say_what_was_run():
    gappy = TWO.assign(c=TWO.c.mask(TWO.index == 0))
    fit = plsda("y ~ .", gappy, select=[2, 3], missing="impute", classifier="logistic")
    text, references = describe(fit, None, None, 0)
    for part in [
        f"kept {fit.settings['select']} predictors",
        "from 2, 3",
        "training means",
        "was nested",
        "10 stratified folds, seed 0",
        f"factor of {fit.calibration_factor:.3g}",
        f"plsmodels {plsmodels.__version__}",
        f"numpy {np.__version__}",
    ]:
        assert part in text
    assert "Firth (1993). Biometrika 80." in references
    plain = methods(plsda("y ~ .", TWO, ncomp=2, calibrate=False, missing="impute"))
    assert "fixed at 2" in plain
    assert not re.search("nested|calibration|screen|Missing|reconstructed", plain)
    assert "not cross-validated" in methods(plsr("y ~ .", NUMBERS, ncomp=1, cv=None))


def test_methods_name_the_measure_that_chose_and_only_the_libraries_used():
    text = methods(gpls("y ~ .", TWO, rule="auc", cv=3, max_ncomp=2))
    assert "by the best cross-validated AUC." in text and "statsmodels" not in text


def test_reconstructed_methods_say_so():
    for fit in [
        plsr("y ~ .", NUMBERS, 1, method="penalized", shrinkage=0.1, cv=None),
        gpls("y ~ .", TWO, 1, method="plsm2", cv=None),
        plscox(SURV, TIMES, 1, method="mpls", cv=None),
        plscox(SURV, TIMES, 1, method="irpls", cv=None),
    ]:
        assert "reconstructed" in methods(fit)
    assert "reconstructed" not in methods(gpls("y ~ .", TWO, 1, method="irpls"))


def test_every_method_has_its_reference():
    for method in [
        *METHODS.values(),
        *GLM_METHODS.values(),
        *COX_METHODS.values(),
        NIPALS,
    ]:
        assert set(method.source.split("; ")) <= set(WHERE)


def test_a_failure_keeps_the_old_file(tmp_path, monkeypatch, quick):
    fit, path = plsr("y ~ .", NUMBERS, ncomp=1), tmp_path / "r.html"
    path.write_text("old")
    for options, message in [
        ({"permutations": 9}, "Did you mean 'permutation'"),
        ({"bootstrap": "yes"}, "result of bootstrap"),
        ({"risk_groups": True}, "no meaning in plsr"),
    ]:
        with pytest.raises(PlsError, match=message):
            fit.report(path, **options)
    with pytest.raises(PlsError, match="End it in .html"):
        fit.report(tmp_path / "data.csv")

    def fail(*_):
        raise OSError(28, "disk full")

    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(OSError, match="disk full"):
        fit.report(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_report_has_real_images_without_pyplot(tmp_path):
    script = (
        "import sys, plsmodels as p; data = p.datasets.load('gasoline');"
        "p.plsr('octane ~ .', data, 1, cv=None).report(sys.argv[1]);"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "r.html"], check=True)
    assert (tmp_path / "r.html").read_text("utf-8").count("base64,iVBORw0KGgo") == 5
