"""Every kind of table gives the numbers of the pandas one, through the public calls."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from plsmodels import gpls, plscox, plsda, plsr
from plsmodels.errors import FormulaError

OTHERS = ["y", "kind", "time", "event", "age", "site"]


def frame(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.gamma(2, size=(n, 120)) * (rng.random((n, 120)) < 0.4)
    y = x[:, :4].sum(1) + rng.normal(size=n)
    others = {
        "y": np.where(np.arange(n) == 3, np.nan, y),
        "kind": np.where(y > np.median(y), "high", "low"),
        "time": rng.exponential(np.exp(-y / 4)),
        "event": rng.random(n) < 0.8,
        "age": rng.integers(30, 80, n),
        "site": np.array(list("abcdef"))[np.arange(n) % 6],
    }
    return pd.concat([pd.DataFrame(others), pd.DataFrame(x).add_prefix("g")], axis=1)


def vectors(table):
    return {name: column.to_numpy() for name, column in table.items()}


def with_matrix(table, kind):
    return {**vectors(table[OTHERS]), "X": kind(table.drop(columns=OTHERS).to_numpy())}


def anndata(table, kind):
    genes, obs = table.drop(columns=OTHERS), table[OTHERS].rename(index=str)
    var = pd.DataFrame(index=genes.columns)
    return pytest.importorskip("anndata").AnnData(kind(genes.to_numpy()), obs, var)


GENES = 'starts_with("g")'
KINDS = {
    "polars": (GENES, lambda t: pytest.importorskip("polars").from_pandas(t)),
    "arrow": (GENES, lambda t: pytest.importorskip("pyarrow").table(t)),
    "vectors": (GENES, vectors),
    "ndarray": ("X", lambda t: with_matrix(t, np.asarray)),
    "sparse": ("X", lambda t: with_matrix(t, sparse.csc_array)),
    "anndata": (".", lambda t: anndata(t, np.asarray)),
    "sparse anndata": (".", lambda t: anndata(t, sparse.csr_matrix)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "call, formula, options",
    [
        (plsr, "y ~ {} + adjust(age)", {"groups": "site", "cv": 3, "max_ncomp": 3}),
        (plsda, "kind ~ log1p({})", {"ncomp": 2, "select": 30}),
        (gpls, "kind ~ {}", {"ncomp": 2, "penalty": 10, "cv": 3}),
        (plscox, "Surv(time, event) ~ {}", {"ncomp": 2, "cv": 3}),
    ],
)
def test_same_numbers_as_pandas(kind, call, formula, options):
    block, convert = KINDS[kind]
    table, new = frame(48, 0), frame(18, 1)
    ours = call(formula.format(block), convert(table), **options)
    theirs = call(formula.format(GENES), table, **options)
    scored = {"type": "prob"} if call is plsda else {}
    for a, b in [
        (ours.coef(), theirs.coef()),
        (ours.cv.table, theirs.cv.table),
        (ours.predict(**scored), theirs.predict(**scored)),
        (ours.predict(convert(new), **scored), theirs.predict(new, **scored)),
        (ours.evaluate(convert(new)), theirs.evaluate(new)),
    ]:
        assert_allclose(a, b, rtol=1e-7, atol=1e-9)
    if block != "X":
        assert list(ours.coef().index) == list(theirs.coef().index)


def test_a_name_of_both_a_matrix_and_a_column_is_refused():
    table = frame(48, 0)
    data = {"y": table["y"], "g0": table.drop(columns=OTHERS)}
    with pytest.raises(FormulaError, match="g0 is ambiguous"):
        plsr("y ~ g0", data)
    assert len(plsr("y ~ .", data, 2).vip()) == 120


@pytest.mark.parametrize("label", ["g0", "g0: double", "g0: double\ng1"])
def test_arrow_types_are_not_taken_from_labels(label):
    table = frame(48, 0)
    table[label], table["g7"] = table["site"], table["age"]
    ours = plsr("y ~ . - kind", pytest.importorskip("pyarrow").table(table), 2)
    assert_allclose(ours.coef(), plsr("y ~ . - kind", table, 2).coef(), atol=1e-12)


@pytest.mark.parametrize("kind", ["polars", "arrow", "vectors"])
def test_a_table_is_not_mistaken_for_the_last_one(kind):
    table = frame(48, 0).drop(columns=["kind", "site"])
    as_factor = table.assign(age=np.where(table["age"] > 50, "old", "young"))
    renamed = table.rename(columns={"g60": "other"})
    for each in (table, table, as_factor, renamed, table):
        ours, theirs = (
            plsr("y ~ .", t, 2).coef() for t in (KINDS[kind][1](each), each)
        )
        pd.testing.assert_series_equal(ours, theirs, rtol=1e-9)


@pytest.mark.parametrize("dtype", ["Float32", "Int16", "UInt64", "Int128", "Object"])
@pytest.mark.parametrize("first", [None, 1])
def test_polars_types_do_not_rest_on_the_first_cell(dtype, first):
    polars = pytest.importorskip("polars")
    table = frame(48, 0).drop(columns=["kind", "site"])
    cells = [first, *table["age"].tolist()[1:]]
    column = polars.Series("age", cells, getattr(polars, dtype))
    ours = polars.from_pandas(table).with_columns(column)
    theirs = table.assign(age=np.array(cells, float))
    assert_allclose(
        *(plsr("y ~ .", t, 2, missing="impute").coef() for t in (ours, theirs))
    )


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4"])
@pytest.mark.parametrize("order", "CF")
def test_vectors_may_lie_anyhow_in_memory(dtype, order):
    table = frame(48, 0).drop(columns=OTHERS[1:]).astype("f4").astype(float)
    values = table.to_numpy().astype(dtype, order)
    ours = plsr("y ~ .", dict(zip(table, values.T, strict=True)), 2)
    assert_allclose(ours.coef(), plsr("y ~ .", table, 2).coef(), rtol=1e-9)
    assert np.array_equal(values, table, equal_nan=True)
