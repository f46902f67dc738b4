"""A saved model answers as the fit did, holds no rows, and survives any damage."""

import copy
import datetime
import errno
import io
import json
import os
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import X, predictors, simulate

from plsmodels import PlsError, gpls, load, plscox, plsda, plsr

pytestmark = pytest.mark.filterwarnings("ignore::plsmodels.PlsWarning")

SAVED = Path(__file__).parent / "saved"
WHOLE = simulate(75, 9, seed=3)
TRAIN, NEW = WHOLE[:60], WHOLE[60:]
SURV = f"Surv(time, event) ~ {X}"
COX = "deviance two_stage li_gui bastien mpls irpls".split()
LINEAR = "pls simpls pca continuum penalized sparse opls".split()

CASES = [
    *((plsr, f"y ~ {X}", {"method": m}) for m in LINEAR),
    *(
        (plsr, f"cbind(y, y2, y3) ~ {X}", {"method": m, "scale_y": True})
        for m in ("pls", "upls", "rrr")
    ),
    (plsr, f"y ~ {X} + adjust(poly(z, 2) + site) + offset(y2)", {"weights": "w"}),
    (plsr, f"y ~ bs({X}, df=4)", {"scale": "pareto"}),
    (plsr, f"y ~ msc({X}) + site:z", {"ncomp": "auto", "select": [4, 8]}),
    (plsr, f"y ~ {X}", {"method": "sparse", "keep": (3, 2, 4), "groups": "fold"}),
    (plsr, f"y ~ {X} + adjust(z)", {"missing": "impute"}),
    (plsr, f"y ~ {X}", {"missing": "nipals"}),
    (plsr, f"y ~ {X}", {"missing": "drop"}),
    *(
        (plsda, f"{y} ~ {X}{more}", {"classifier": c})
        for c in ("lda", "qda", "logistic", "max")
        for y, more in (("two", ""), ("three", " + adjust(z)"))
    ),
    *((plsda, f"two ~ {X}", {"method": m}) for m in "simpls pca sparse opls".split()),
    (plsda, f"two ~ {X}", {"positive": "a", "priors": [0.3, 0.7], "select": 6}),
    (plsda, f"three ~ {X}", {"missing": "nipals", "calibrate": False}),
    *(
        (gpls, f"two ~ {X}", {"method": m, "positive": "a"})
        for m in "ridge irpls firth bastien plsm2".split()
    ),
    (gpls, f"three ~ {X} + adjust(z)", {}),
    (gpls, f"count ~ {X} + offset(log(w))", {"family": "poisson"}),
    (gpls, f"y ~ {X}", {"family": "gaussian"}),
    *((plscox, SURV, {"method": m}) for m in COX),
    (plscox, f"{SURV} + adjust(z) + strata(site) + offset(y3 / 9)", {}),
    (plscox, SURV, {"missing": "nipals", "calibrate": False, "cv": None}),
    (plsr, f"y ~ {X} + I(0 * z) + I(2 * x1)", {"ncomp": 9}),
    (plsr, f"y ~ {X}", {"cv": None}),
    (plsda, f"two ~ {X}", {"cv": None}),
    (gpls, f"two ~ {X}", {"cv": None}),
    (plscox, SURV, {"cv": None}),
]
PREDICTIONS = {
    "plsr": [{}, {"interval": "prediction", "level": 0.9}],
    "plsda": [{"type": t} for t in ("class", "prob", "link")],
    "gpls": [{"type": t} for t in ("response", "link", "class", "prob")],
    "plscox": [
        *({"type": t} for t in ("lp", "risk", "survival", "median")),
        {"type": "survival", "times": [0.1, 1, 50]},
    ],
}
TABLES = (
    "coef vip loadings loading_weights projection y_loadings explained_variance "
    "selectivity_ratio ratios hazard_ratios spline_curves spline_importance"
).split()


def with_gaps(table):
    table = table.copy()
    table.iloc[[1, 4, 9], [-1, -3]] = np.nan
    return table


def questions(fit, new):
    """Everything a saved model is to answer, as a method and its arguments."""
    for ncomp in range(fit.ncomp + 1):
        for options in PREDICTIONS[fit.call]:
            yield "predict", {"newdata": new, "ncomp": ncomp, **options}
        yield "evaluate", {"newdata": new, "ncomp": ncomp}
        yield "scores", {"newdata": new, "ncomp": ncomp}
        yield from ((name, {"ncomp": ncomp}) for name in TABLES if hasattr(fit, name))
        for option in ("by_component", "by_response", "orthogonal"):
            yield "vip", {"ncomp": ncomp, option: True}
    yield "coef", {"scaled": True}
    yield "explained_variance", {"by_response": True}
    yield "outliers", {"newdata": new, "alpha": 0.2}
    yield "outliers", {"newdata": new, "limits": "moment"}
    for name in ("contributions", "confusion", "misclassified", "accuracy_over_time"):
        if hasattr(fit, name):
            yield name, {"newdata": new}


def assert_same_answers(saved, fit, new):
    for name, options in questions(fit, new):
        try:
            expected = getattr(fit, name)(**options)
        except PlsError:
            with pytest.raises(PlsError):
                getattr(saved, name)(**options)
            continue
        found = getattr(saved, name)(**options)
        if not found.equals(expected):  # smaller sizes share the largest's arrays
            assert options.get("ncomp", fit.ncomp) < fit.ncomp, name
            pd.testing.assert_frame_equal(
                pd.DataFrame(found), pd.DataFrame(expected), rtol=1e-11, atol=1e-13
            )
        assert getattr(found, "name", None) == getattr(expected, "name", None)


def members(path):
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == ["model.json", "arrays.bin"]
        return json.loads(archive.read("model.json")), archive.read("arrays.bin")


def pack(path, content, numbers, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", json.dumps(content))
        archive.writestr("arrays.bin", numbers)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pls"


@pytest.mark.parametrize(
    "call, formula, options",
    CASES,
    ids=lambda v: getattr(v, "__name__", str(v).replace(X, "X")),
)
def test_answers_as_the_fit_did(call, formula, options, path):
    train, new = TRAIN, NEW
    if "missing" in options:
        train, new = with_gaps(train), with_gaps(new)
    fit = call(formula, train, **{"ncomp": 3, "cv": 3, **options})
    fit.save(path)
    saved = load(path)
    assert type(saved) is type(fit) and repr(saved) == repr(fit)
    for name in ("settings", "notes", "converged", "formula"):
        assert getattr(saved, name) == getattr(fit, name)
    assert saved.center.equals(fit.center) and saved.scale.equals(fit.scale)
    assert_same_answers(saved, fit, new)
    assert saved.summary().facts == fit.summary().facts
    for name, table in fit.summary().tables.items():
        pd.testing.assert_frame_equal(saved.summary().tables[name], table)


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [10, 2],
        [0.5, 1.5],
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        ["é <b>", 'a "b"'],
    ],
)
def test_labels_keep_their_types(classes, path):
    labels = [900, 902.5, ("a", 1), pd.Timestamp("2020-01-01"), "array", *"abcd"]
    table = predictors(WHOLE).set_axis(pd.Index(labels, tupleize_cols=False), axis=1)
    table["y"] = [classes[int(c == "b")] for c in WHOLE["two"]]
    fit = plsda("y ~ .", table[:60], ncomp=2, cv=3)
    fit.save(path)
    saved = load(path)
    assert list(map(type, saved.vip().index)) == list(map(type, fit.vip().index))
    assert saved.classes.dtype == fit.classes.dtype
    assert_same_answers(saved, fit, table[60:])


def test_a_fresh_process_predicts_identically(path, tmp_path):
    fit = plscox(f"{SURV} + strata(site)", TRAIN, ncomp=2)
    fit.save(path)
    NEW.to_csv(tmp_path / "new.csv")
    script = """if True:
        import json, sys, pandas, plsmodels
        fit = plsmodels.load("model.pls")
        new = pandas.read_csv("new.csv", index_col=0, float_precision="round_trip")
        curves = fit.predict(new, type="survival").values.tolist()
        print(json.dumps([curves, fit.vip().tolist(), str(fit.summary())]))
        assert "sklearn" not in sys.modules
    """
    root = str(Path(sys.modules["plsmodels"].__file__).parents[1])
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": root},
    )
    curves, vip, summary = json.loads(output)
    np.testing.assert_allclose(curves, fit.predict(NEW, type="survival"), rtol=1e-13)
    assert vip == fit.vip().tolist() and summary == str(fit.summary())


@pytest.mark.parametrize(
    "call, left",
    [(plsr, "y"), (plsda, "two"), (gpls, "two"), (plscox, "Surv(time, event)")],
)
def test_holds_no_rows_and_no_sample_labels(call, left, path):
    table = with_gaps(TRAIN).set_axis([f"patient-{i}" for i in range(60)])
    groups = [f"family-{i // 2}" for i in range(60)]
    fit = call(f"{left} ~ {X} + adjust(z)", table, ncomp=2, groups=groups)
    if left == "two":
        assert "patient-" in str(fit.summary())
    fit.save(path)
    assert b"patient" not in path.read_bytes() and b"family-" not in path.read_bytes()
    content, numbers = members(path)
    stored, text = np.frombuffer(numbers), json.dumps(content)
    censored = table["time"][table["event"] == 0]
    link = fit.predict(**({"type": "link"} if left == "two" else {}))
    for part in (predictors(table), table[["y", "z"]], censored, fit.scores(), link):
        values = np.ravel(part)
        values = values[~np.isnan(values)]
        assert not np.isclose(values[:, None], stored, rtol=1e-12, atol=0).any()
        assert not any(repr(value)[:13] in text for value in values.tolist())


def test_size_grows_with_neither_rows_nor_the_square_of_ncomp(path):
    def stored(n, ncomp, call, left, **options):
        call(f"{left} ~ {X}", simulate(n, 300), ncomp, cv=3, **options).save(path)
        return len(members(path)[1])

    assert stored(60, 3, plsr, "y") == stored(120, 3, plsr, "y")
    assert stored(60, 12, plsr, "y") < 2 * stored(60, 6, plsr, "y")
    qda = plsda, "two"
    assert stored(90, 8, *qda, classifier="qda") < 2 * stored(
        90, 4, *qda, classifier="qda"
    )


def test_what_needs_rows_says_so(path):
    plsr(f"y ~ {X}", TRAIN, ncomp=2).save(path)
    saved = load(path)
    for name in (
        "predict fitted residuals scores outliers bootstrap jackknife update "
        "cross_validate permutation_test held_out"
    ).split():
        with pytest.raises(PlsError, match="training rows"):
            getattr(saved, name)()


def test_what_needed_validation_says_so(path):
    plsda(f"two ~ {X}", TRAIN, ncomp=2, cv=None).save(path)
    with pytest.raises(PlsError, match="needs cross-validation"):
        load(path).predict(NEW, type="prob")


@pytest.mark.parametrize("cv", [3, None])
def test_a_saved_model_saves_again_to_the_same_bytes(cv, path, tmp_path):
    plscox(SURV, TRAIN, ncomp=3, cv=cv).save(path)
    load(path).save(tmp_path / "again.pls")
    assert (tmp_path / "again.pls").read_bytes() == path.read_bytes()


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space.*model.pls"):
        plsr(f"y ~ {X}", TRAIN, ncomp=2).save(path)
    assert path.read_bytes() == b"old" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("caught", [PlsError, FileNotFoundError])
def test_a_missing_file_or_folder_is_both_kinds_of_error(caught, tmp_path):
    fit = plsr(f"y ~ {X}", TRAIN, ncomp=2)
    for write in (fit.save, fit.report):
        with pytest.raises(caught, match="folder does not exist.*absent'"):
            write(tmp_path / "absent" / "m.html")
    with pytest.raises(caught, match="No such file.*absent.pls") as raised:
        load(tmp_path / "absent.pls")
    assert raised.value.errno == errno.ENOENT


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    plsr(f"y ~ {X}", TRAIN, ncomp=2).save("~/m.pls")
    assert (tmp_path / "m.pls").exists() and load("~/m.pls").ncomp == 2


def test_a_fit_that_would_not_load_is_not_written(path):
    fit = plsr(f"y ~ {X}", TRAIN, ncomp=2)
    fit._predictor(2).on_z[0, 0] = np.inf  # as if it had overflowed
    with pytest.raises(PlsError, match="infinite number"):
        fit.save(path)
    assert not path.exists()


def test_foreign_truncated_and_newer_files(path):
    plsr(f"y ~ {X}", TRAIN, ncomp=2).save(path)
    whole, (content, numbers), other = path.read_bytes(), members(path), io.BytesIO()
    np.savez(other, x=np.ones(3))
    cut = [whole[:n] for n in (0, 3, 100, len(whole) // 2, len(whole) - 1)]
    for data in (*cut, b"y,x\n1,2\n", other.getvalue()):
        path.write_bytes(data)
        with pytest.raises(PlsError, match="not a saved plsmodels model"):
            load(path)
    with pytest.raises(PlsError, match="not a saved plsmodels model"):
        load(pack(path, content, numbers, zipfile.ZIP_DEFLATED))
    with pytest.raises(PlsError, match="version 2.*Upgrade"):
        load(pack(path, {"format": "plsmodels", "version": 2}, b""))
    path.write_bytes(whole.replace(numbers, numbers[:-1] + bytes([numbers[-1] ^ 1])))
    with pytest.raises(PlsError, match="damaged.*CRC"):
        load(path)
    with pytest.raises(PlsError, match="file's name"):
        load(3)


@pytest.mark.parametrize("shape", [[1, 8], [9, 1], [9], [10**12, 9], [0, 10**18], [-1]])
def test_wrong_and_absurd_shapes(shape, path):
    plsr(f"y ~ {X}", TRAIN, ncomp=2).save(path)
    content, numbers = members(path)
    content["sizes"][2]["predictor"]["slopes"]["shape"] = shape
    with pytest.raises(PlsError, match="damaged"):
        load(pack(path, content, numbers))


def test_a_function_outside_the_table_is_refused(path):
    plsr(f"y ~ {X} + log(w)", TRAIN, ncomp=2).save(path)
    content, numbers = members(path)
    content = json.loads(json.dumps(content).replace('"log"', '"print"'))
    with pytest.raises(PlsError, match="damaged.*print"):
        load(pack(path, content, numbers))


# Files written by the first release of the format. They are never written again.
KEPT = ["plsr", "plsda", "gpls", "plscox"]


@pytest.fixture(scope="module")
def kept_rows():
    return pd.read_csv(SAVED / "new.csv", index_col=0)


@pytest.mark.parametrize("name", KEPT)
def test_every_release_opens_version_1(name, kept_rows):
    saved = load(SAVED / f"v1_{name}.pls")
    expected = json.loads((SAVED / f"v1_{name}.json").read_text())
    assert saved.summary().title == expected["title"]
    for each in expected["answers"]:
        rows = [kept_rows] if each["new_rows"] else []
        found = getattr(saved, each["method"])(*rows, **each["options"])
        pd.testing.assert_frame_equal(
            pd.DataFrame(found.to_numpy().tolist()),
            pd.DataFrame(each["values"]),
            rtol=1e-9,
        )


def places(value, trail=()):
    yield trail
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*trail, key))


ODD = st.sampled_from(
    [None, True, 0, 1, 2, -1, 10**30, 0.5, float("nan"), "", "x", "qda", "opls"]
    + ["plsr", "poisson", "nipals", "int64", "999999999f", [], {}, [[]], [1], ["a"]]
)


@pytest.mark.parametrize("name", KEPT)
def test_fuzzed_files_raise_only_the_packages_errors(name, kept_rows, path):
    whole = (SAVED / f"v1_{name}.pls").read_bytes()
    original, numbers = members(SAVED / f"v1_{name}.pls")
    trails = list(places(original))[1:]
    fuzz = settings(max_examples=80, deadline=None, derandomize=True, database=None)

    def use():
        try:
            saved = load(path)
        except PlsError:
            return
        assert saved.ncomp >= 1
        asked = [("summary", {}), *questions(saved, kept_rows)]
        for method, options in asked:
            if options.get("ncomp", 1) == 1:
                try:
                    with warnings.catch_warnings(action="ignore"):
                        getattr(saved, method)(**options)
                except PlsError:
                    pass

    @fuzz
    @given(st.sampled_from(trails), ODD | st.just(...))
    def edit(trail, value):
        parent = content = copy.deepcopy(original)
        for key in trail[:-1]:
            parent = parent[key]
        if value is ...:
            del parent[trail[-1]]
        else:
            parent[trail[-1]] = value
        pack(path, content, numbers)
        use()

    @settings(fuzz, max_examples=25)
    @given(st.integers(-160, 60), st.binary(min_size=1, max_size=4))
    def overwrite(at, noise):  # the ZIP headers; a checksum covers what lies between
        at %= len(whole)
        path.write_bytes(whole[:at] + noise + whole[at + len(noise) :])
        use()

    edit()
    overwrite()
