"""Dask data and Dask workers give the numbers of a serial run in memory."""

import os
import signal

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from plsmodels import gpls, load, plscox, plsda, plsr
from plsmodels.components.dense_matrix import DenseMatrix
from plsmodels.errors import DataError, DataWarning, PlsError
from plsmodels.models.plotting import kinds_for

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def arrays(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 1e5
    x[:, 4] = 0.1
    y = (x[:, :3] - 1e5) @ [1, -2, 1] + rng.normal(size=n)
    kind = np.array(["a", "b", "c"])[y.argsort().argsort() * 3 // n]
    return {"X": x, "y": y, "kind": kind, "age": rng.normal(size=n)}


def table(n=240, p=12, seed=0):
    data = arrays(n, p, seed)
    frame = pd.DataFrame(data.pop("X"), index=np.arange(n) * 2).add_prefix("x")
    return frame.assign(**data, site=np.arange(n) % 6, sex=list("fmm") * (n // 3))


def same(a, b):
    assert_allclose(np.asarray(a, float), np.asarray(b, float), rtol=1e-6, atol=1e-8)


def same_fit(ours, theirs, new, new_in_memory):
    assert ours.ncomp == theirs.ncomp
    assert ours.coef().index.equals(theirs.coef().index)
    same(ours.coef(), theirs.coef())
    same(ours.vip(), theirs.vip())
    same(ours.cv.table, theirs.cv.table)
    same(ours.scores(new), theirs.scores(new_in_memory))
    same(ours.evaluate(new), theirs.evaluate(new_in_memory))
    assert ours.predict(new).index.equals(theirs.predict(new_in_memory).index)


@pytest.mark.parametrize(
    "call, formula, options",
    [
        (plsr, "y ~ . - kind", {}),
        (plsr, "y ~ x3 + x0 + log(x1) + x2 + adjust(age + sex)", {"ncomp": 2}),
        (plsr, "cbind(y, age) ~ . - kind", {"scale": True, "groups": "site", "cv": 3}),
        (plsr, "y ~ . - kind", {"ncomp": 3, "weights": "site", "method": "pca"}),
        (plsda, "kind ~ . - y", {"cv": "site", "max_ncomp": 4}),
        (plsda, "kind ~ . - y", {"ncomp": 2, "method": "sparse", "keep": 4}),
    ],
)
def test_a_data_frame(call, formula, options):
    frame, new = table(), table(30, seed=1)
    ours = call(formula, dd.from_pandas(frame, 3), **options)
    same_fit(ours, call(formula, frame, **options), dd.from_pandas(new, 2), new)


@pytest.mark.parametrize(
    "shape, chunks, call, formula, options",
    [
        ((200, 9), (70, 9), plsr, "y ~ X + age", {"method": "simpls"}),
        ((200, 9), (70, 5), plsda, "kind ~ X", {"ncomp": 3, "classifier": "max"}),
        ((30, 200), (30, 70), plsr, "y ~ X", {"cv": "loo"}),
        ((30, 200), (16, 70), plsda, "kind ~ X + adjust(age)", {"max_ncomp": 4}),
        ((30, 200), (30, 70), plsda, "kind ~ X", {"ncomp": 2, "select": 20}),
    ],
)
def test_an_array(shape, chunks, call, formula, options):
    data, new = arrays(*shape), arrays(21, shape[1], seed=1)
    lazy, lazy_new = ({**d, "X": da.from_array(d["X"], chunks)} for d in (data, new))
    lazy["y"] = da.from_array(data["y"], 17)
    ours, theirs = call(formula, lazy, **options), call(formula, data, **options)
    same_fit(ours, theirs, lazy_new, new)
    same(*(f.cross_validate(4, repeats=2, seed=1).table for f in (ours, theirs)))
    same(ours.bootstrap(20).vip, theirs.bootstrap(20).vip)
    if "adjust" not in formula:
        same(ours.permutation_test(5).null, theirs.permutation_test(5).null)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("call, formula", [(plsr, "y ~ "), (plsda, "kind ~ ")])
def test_passes_do_not_grow_with_components_or_folds(call, formula, wide, monkeypatch):
    monkeypatch.setattr(
        "plsmodels.components.matrix.PIECE", 1000
    )  # in memory, a piece for every fold
    reads = []

    def counted(block):
        reads.append(1)
        return block

    if wide:
        data = arrays(60, 400)
        x = da.from_array(data["X"], (60, 100))
        data["X"], formula = x.map_blocks(counted, meta=x._meta), formula + "X"
    else:
        frame = table(p=40)
        data = dd.from_pandas(frame, 4)
        data = data.map_partitions(counted, meta=data._meta)
        formula += 'starts_with("x")'

    def passes(ncomp, cv):
        reads.clear()
        fit = call(formula, data, ncomp, cv=cv, scale=True)
        assert len(fit.cv.table) == ncomp + 1
        fit.predict(data)
        return len(reads) / 4

    counts = [passes(2, 5), passes(8, 5), passes(8, 20)]
    assert counts[0] == counts[1] == counts[2] <= 11


def test_more_folds_than_one_pass_makes_grams_for():
    data = arrays(600, 450)
    lazy = {**data, "X": da.from_array(data["X"], (300, 450))}
    same(*(plsr("y ~ X", each, 2, cv=25).cv.table for each in (lazy, data)))


def test_gaps_are_dropped_and_infinities_refused():
    frame = table()
    frame.loc[[4, 300], "x1"], frame.loc[8, "y"], frame["x7"] = np.nan, np.nan, np.nan
    frame["site"] = frame["site"].astype("Int64").mask(frame.index == 20)
    lazy = dd.from_pandas(frame, 4)
    lazy, frame = lazy.query("index < 350"), frame.query("index < 350")  # one is empty
    with pytest.warns(DataWarning, match="3 of 174 rows"):
        ours, theirs = plsr("y ~ . - kind", lazy, 3), plsr("y ~ . - kind", frame, 3)
    assert ours.notes == theirs.notes
    same(ours.cv.table, theirs.cv.table)
    same(ours.predict(), theirs.predict())
    same(ours.predict(lazy), theirs.predict(frame))
    data = arrays(30, 200)
    data["X"][5, 120] = np.inf
    with pytest.raises(DataError, match=r"infinite value in column 'X\[120\]' \(row 5"):
        plsr("y ~ X", {**data, "X": da.from_array(data["X"], (20, 70))})


def test_files_edited_after_the_fit_are_noticed(tmp_path):
    frame = table().reset_index(drop=True)
    frame.to_parquet(tmp_path / "a.parquet")
    fit = plsr(
        "y ~ . - kind", dd.from_map(pd.read_parquet, [tmp_path / "a.parquet"]), 2
    )
    frame[::-1].to_parquet(tmp_path / "a.parquet")
    with pytest.raises(DataError, match="changed between two passes"):
        fit.summary()


@pytest.mark.parametrize(
    "attempt, named",
    [
        (lambda d: gpls("kind ~ x0 + x1", d), "gpls"),
        (lambda d: plscox("Surv(x0, site > 2) ~ x1 + x2", d), "plscox"),
        (lambda d: plsr("y ~ .", d, missing="impute"), "missing='impute'"),
        (lambda d: plsr("y ~ .", d, n_jobs=2), "n_jobs=2"),
        (lambda d: plsr("y ~ .", d, cv="loo"), "cv='loo'"),
        (lambda d: plsr("y ~ .", d, 2).cross_validate("loo"), "cv='loo'"),
        (lambda d: plsr("y ~ .", d, method="penalized"), "method='penalized'"),
        (lambda d: plsr("y ~ .", d, 2).update(select=3), "select=3"),
        (lambda d: plsr('y ~ starts_with("x"):sex', d), r"\.:sex.*Dask"),
        (lambda d: plsr("y ~ x0 + x1 + scale(age)", d), r"scale\(age\)"),
        (lambda d: plsr("y ~ .", d, 2).rerandomize(2), "rerandomize"),
        (lambda d: plsr("y ~ .", d, 2).outliers(), "outliers"),
        (lambda d: plsr("y ~ .", d.assign(x0=d.x0 * 1e5)), "ill-conditioned"),
    ],
)
def test_refusals_name_their_cause(attempt, named):
    with pytest.raises(PlsError, match=named):
        attempt(dd.from_pandas(table(), 2))


def as_frame(data):
    frame = pd.DataFrame(data["X"]).add_prefix("x")
    return frame.assign(y=data["y"], kind=data["kind"])


#: The right side of the formula; the data in memory, and in the form under test.
FORMS = {
    "frame": ('starts_with("x")', as_frame, lambda d: dd.from_pandas(as_frame(d), 2)),
    "array": ("X", dict, lambda d: {**d, "X": da.from_array(d["X"], (50, 40))}),
    "sparse": ("X", dict, lambda d: {**d, "X": csr_array(d["X"])}),
}


@pytest.fixture(
    params=[
        ("frame", plsr, (30, 60)),
        ("frame", plsda, (90, 8)),
        ("array", plsr, (90, 8)),
        ("array", plsda, (30, 60)),
        ("sparse", plsr, (30, 60)),
        ("sparse", plsda, (90, 8)),
    ],
    ids=lambda each: f"{each[0]}-{each[1].__name__}",
)
def pair(request):
    """Whether it is Dask; a fit with its new rows; and those in memory."""
    form, call, shape = request.param
    right, plain, other = FORMS[form]
    formula = f"{'y' if call is plsr else 'kind'} ~ {right}"
    data, new = arrays(*shape), arrays(21, shape[1], seed=1)
    fits = [(call(formula, f(data), 2, cv=3), f(new)) for f in (other, plain)]
    return form != "sparse", *fits


def marks(fit, kind, **options):
    ax = fit.plot(kind, ax=Figure().subplots(), **options)
    points = [line.get_xydata() for line in ax.lines]
    points += [each.get_offsets() for each in ax.collections]
    texts = [ax.get_title(), *(text.get_text() for text in ax.texts)]
    return np.vstack([np.zeros((0, 2)), *points]), texts


def test_every_plot_is_that_of_the_fit_in_memory(pair):
    lazy, (ours, new), (theirs, new_in_memory) = pair
    for kind in kinds_for(theirs):
        options = [({}, {})]
        if kind == "permutation":
            options = [[{"result": f.permutation_test(5)} for f in (ours, theirs)]]
        if kind in ("scores", "predicted", "roc", "outliers"):
            options.append(({"newdata": new}, {"newdata": new_in_memory}))
        for one, other in options:
            if lazy and kind == "outliers":
                with pytest.raises(PlsError, match="outliers.*Dask"):
                    ours.plot(kind, **one)
                continue
            found, expected = marks(ours, kind, **one), marks(theirs, kind, **other)
            same(found[0], expected[0])
            assert found[1] == expected[1]
    assert all(ax.has_data() for ax in ours.plot(ax=Figure().subplots(2, 2)).flat)


def test_the_report_and_the_saved_model_lack_only_outliers(pair, tmp_path, monkeypatch):
    lazy, (ours, new), (theirs, new_in_memory) = pair
    monkeypatch.setattr("plsmodels.reporting.page._png", lambda draw: b"")
    pages = []
    for fit, test in ((ours, new), (theirs, new_in_memory)):
        fit.report(tmp_path / "r.html", test=test)
        pages.append((tmp_path / "r.html").read_text("utf-8").split("Unusual rows"))
    assert pages[0][0] == pages[1][0]
    assert "Left out: outliers()" in pages[0][1] if lazy else pages[0] == pages[1]

    ours.save(tmp_path / "m.pls")
    theirs.save(tmp_path / "in_memory.pls")
    saved, expected = load(tmp_path / "m.pls"), load(tmp_path / "in_memory.pls")
    assert str(saved.summary()) == str(expected.summary())
    same(saved.selectivity_ratio(), theirs.selectivity_ratio())
    same(saved.evaluate(new), theirs.evaluate(new_in_memory))
    if lazy:
        for refused in (saved.outliers, saved.contributions):
            with pytest.raises(PlsError, match="saved from Dask data"):
                refused(new_in_memory)
    else:
        same(saved.outliers(new), theirs.outliers(new_in_memory))


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as running:
        yield running


@pytest.fixture
def client(cluster, in_this_thread):
    with distributed.Client(cluster) as connected:
        yield connected


@pytest.mark.parametrize(
    "resample",
    [
        lambda fit: fit.permutation_test(19).null,
        lambda fit: fit.bootstrap(20).vip,
        lambda fit: fit.jackknife().coef,
        lambda fit: fit.rerandomize(6).table,
        lambda fit: fit.update(ncomp="auto").cross_validate(12, nested=True).table,
    ],
    ids=["permutation", "bootstrap", "jackknife", "rerandomize", "validation"],
)
def test_resampling_spreads_and_sends_x_once(client, resample, monkeypatch):
    monkeypatch.setattr("plsmodels.components.matrix.PIECE", 2000)
    data = arrays(40, 300)
    expected = resample(plsda("kind ~ X", data, 2))
    fit, sent, state = plsda("kind ~ X", data, 2), [], DenseMatrix.__getstate__
    assert len(fit.cv.table) == 3
    monkeypatch.setattr(
        DenseMatrix, "__getstate__", lambda m: sent.append(m) or state(m)
    )
    with distributed.get_task_stream(client) as stream:
        with joblib.parallel_config(backend="dask"):
            found = resample(fit)
    same(found, expected)
    assert len(stream.data) > 2
    # The scheduler, which shares this process, passes its own copy to one worker.
    assert sent.count(fit._trained.study.matrix) == 1 and len(sent) == 2


def test_a_fit_survives_losing_a_worker(client, tmp_path):
    frame, fuse = table(), tmp_path / "fuse"

    def read(at):
        if at == 2 and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGTERM)  # the worker that runs this task
        return frame[at * 60 : at * 60 + 60]

    before = set(client.run(os.getpid).values())
    fit = plsda("kind ~ . - y", dd.from_map(read, range(4), meta=frame[:0]), 3)
    fuse.touch()
    with joblib.parallel_config(backend="dask"):
        same(fit.cv.table, plsda("kind ~ . - y", frame, 3, n_jobs=1).cv.table)
    assert len(before - set(client.run(os.getpid).values())) == 1


def test_resampling_survives_losing_the_worker_that_holds_x(client):
    client.wait_for_workers(2)
    fit = plsr("y ~ X", arrays(40, 300), 2)
    expected = fit.rerandomize(6).table
    with joblib.parallel_config(backend="dask"):
        fit.rerandomize(4)
        client.restart_workers(list(client.nthreads()))
        same(fit.rerandomize(6).table, expected)
