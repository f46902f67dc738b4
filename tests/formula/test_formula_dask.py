"""Functions of a Dask block give the numbers, and the errors, of one in memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from plsmodels import DataError, FormulaError, plsda, plsr
from plsmodels.formula import build

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.filterwarnings("ignore::plsmodels.errors.DataWarning")


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.gamma(3, size=(60, 12))
    frame = pd.DataFrame(x, np.arange(60) * 2).add_prefix("g")
    return frame.assign(y=np.log(x[:, :3]).sum(1) + rng.normal(size=60))


def as_frame(frame):
    return dd.from_pandas(frame, npartitions=3)


def as_array(frame):
    x = frame.drop(columns="y").to_numpy()
    return {"y": frame.y, "X": da.from_array(x, chunks=(25, 5))}


@pytest.mark.parametrize("lazy", [as_frame, as_array])
@pytest.mark.parametrize(
    "right", ["log(.)", "log2(. + 1)", "I(. > 2)", "snv(.)", "savgol(sqrt(.), 5)"]
)
def test_functions_give_the_fit_in_memory(frame, lazy, right):
    frame.iloc[7, 6] = np.nan
    before = frame.copy()
    ours, theirs = (plsr(f"y ~ {right}", t, 2, cv=3) for t in (lazy(frame), frame))
    assert_allclose(ours.coef(), theirs.coef(), atol=1e-9)
    assert_allclose(ours.cv.table, theirs.cv.table, atol=1e-9)
    assert_allclose(ours.predict(lazy(frame)), theirs.predict(frame), atol=1e-9)
    assert frame.equals(before)


def test_the_term_stays_lazy(frame):
    x = build("y ~ log(.) - g3", as_frame(frame), outcome="numeric").rows.x
    assert isinstance(x, da.Array)
    assert_allclose(x.compute(), np.log(frame.drop(columns=["g3", "y"])))


@pytest.mark.parametrize("right", ["log(.)", "I(1 / .)"])
def test_an_undefined_value_is_named_as_in_memory(frame, right):
    fit = plsr(f"y ~ {right}", frame, 2)
    frame.iloc[41, 8] = 0
    messages = set()
    for data in (frame, as_frame(frame)):
        for attempt in (lambda d: plsr(f"y ~ {right}", d, 2), fit.predict):
            with pytest.raises(DataError, match=r"'g8' \(row 82\)") as error:
                attempt(data)
            messages.add(str(error.value))
    assert len(messages) == 1


def test_a_broken_row_without_an_outcome_is_left_unscored(frame):
    frame["y"] = np.where(frame.y > 3, "high", "low")
    frame.iloc[[3, 41], -1], frame.iloc[41, 8] = None, 0
    ours, theirs = (
        plsda("y ~ log(.)", data, 2).predict(type="prob")
        for data in (as_frame(frame), frame)
    )
    assert ours.isna().any(axis=1).tolist() == [at == 41 for at in range(60)]
    assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("right", ["I(. / g0)", "msc(.)", "log(.):g0"])
def test_what_needs_other_rows_or_columns_is_refused(frame, right):
    fit = plsr(f"y ~ {right}", frame, 2)
    for attempt in (lambda data: plsr(f"y ~ {right}", data, 2), fit.predict):
        with pytest.raises(FormulaError, match="not available for Dask"):
            attempt(as_frame(frame))
