"""Every kind of table gives the same arrays, within the memory allowed."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from plsmodels.errors import DataError, PlsError
from plsmodels.formula import build

pytestmark = pytest.mark.filterwarnings("ignore::plsmodels.errors.DataWarning")


def numeric(formula, data, **options):
    return build(formula, data, outcome="numeric", **options)


def convert(frame, kind):
    if kind == "polars":
        return pytest.importorskip("polars").from_pandas(frame)
    if kind == "arrow":
        pyarrow = pytest.importorskip("pyarrow")
        return pyarrow.Table.from_pandas(frame, preserve_index=False)
    if kind == "arrow-backed":
        return convert(frame, "arrow").to_pandas(types_mapper=pd.ArrowDtype)
    return {
        "nullable": frame.convert_dtypes,
        "objects": lambda: frame.astype(object),
        "lists": lambda: frame.to_dict("list"),
        "series": lambda: (
            {"y": frame.y} | {k: frame[k][::-1] for k in frame if k != "y"}
        ),
        "split": lambda: pd.concat([frame[k].copy() for k in frame], axis=1),
    }[kind]()


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 2, (20, 150))).add_prefix("g")
    return frame.assign(y=rng.normal(size=20))


KINDS = "polars arrow arrow-backed nullable objects lists series split".split()


@pytest.mark.parametrize("kind", KINDS)
def test_mixed_tables_agree(table, kind):
    table = table.assign(n=np.arange(36) % 5, t=table.a > 1.5, f=table.b.astype("f4"))
    table.loc["s3", "a"] = table.loc["s4", "g"] = None
    dummies = [table.g == "v", table.g == "w"]
    expected = np.column_stack([table[list("abcdntf")], *dummies]).astype(float)
    data = convert(table, kind)
    design = numeric("y ~ .", data)
    assert_array_equal(design.rows.x, np.delete(expected, [3, 4], axis=0))
    assert_array_equal(design.blueprint.apply(data).x[5:], expected[5:])


@pytest.mark.parametrize("kind", KINDS)
def test_wide_tables_agree_and_stay_untouched(wide, kind):
    expected, data = wide.to_numpy(copy=True)[:, :-1], convert(wide, kind)
    for formula, wanted in [("y ~ .", expected), ("y ~ log(.)", np.log(expected))] * 2:
        x = numeric(formula, data).rows.x
        assert_array_equal(x, wanted)
        if x.flags.writeable:
            x[:] = 0


def in_batches(frame):
    table = convert(frame, "arrow")
    return pytest.importorskip("pyarrow").concat_tables([table[:7], table[7:]])


@pytest.mark.parametrize(
    "read",
    [
        lambda frame: convert(frame, "polars"),
        lambda frame: convert(frame, "arrow"),
        lambda frame: convert(frame, "arrow").to_batches()[0],
        in_batches,
        lambda frame: {key: cells.to_numpy() for key, cells in frame.items()},
    ],
    ids=["polars", "arrow", "record batch", "batches", "vectors"],
)
@pytest.mark.parametrize(
    "types", ["f8", "f4", "i8", "Int32", "i4 f4 u1", "f8 f2", "i2 ?", "boolean"]
)
def test_wide_tables_of_any_number_type_are_exact(read, types):
    rng, types = np.random.default_rng(0), types.split()
    frame = pd.DataFrame({"y": rng.normal(size=20)})
    columns = []
    for kind in np.resize(types, 130):
        most = {"i4": 2**31, "i8": 2**53, "?": 2, "boolean": 2}.get(kind, 200)
        columns.append(pd.Series(rng.integers(most, size=20)).astype(kind))
    frame = frame.join(pd.concat(columns, axis=1).add_prefix("g"))
    if types[0] in ("f8", "f4", "Int32", "boolean"):
        frame.loc[9, "g0"] = None
    expected = frame.drop(columns="y").dropna().astype(float)
    design = numeric("y ~ .", read(frame))
    assert_array_equal(design.rows.x, expected)
    fewer = numeric("y ~ sqrt(.) - g5 - site", read(frame.assign(site="Oslo")))
    assert_array_equal(fewer.rows.x, np.sqrt(expected.drop(columns="g5")))
    backwards = read(frame.dropna().iloc[:, ::-1])
    assert_array_equal(design.blueprint.apply(backwards).x, expected)


@pytest.mark.parametrize("label", ["*", "^g1.*$"])
@pytest.mark.parametrize("left_out", [2, 40])
def test_polars_labels_are_not_patterns(wide, label, left_out):
    wide = wide.rename(columns={"g0": label})
    formula = "y ~ . - " + " - ".join(f"`{v}`" for v in wide.columns[:left_out])
    found = numeric(formula, convert(wide, "polars")).rows.x
    assert_array_equal(found, wide.iloc[:, left_out:-1])


def test_a_matrix_under_a_number_key_keeps_its_width(wide):
    x = wide.to_numpy()
    blueprint = numeric("y ~ .", {"y": wide.y, 1: x[:, :5]}).blueprint
    with pytest.raises(DataError, match="5 columns it had"):
        blueprint.apply({1: x[:, :6]})


@pytest.mark.parametrize("order", "CF")
def test_functions_of_a_block_of_several_spans(order):
    rng = np.random.default_rng(0)
    x, total = rng.uniform(1, 2, (30, 9000)), rng.uniform(1, 2, 30)
    data = {"y": np.arange(30), "X": np.asarray(x, order=order), "total": total}
    for right, expected in [
        ("I(total / (X + 1))", total[:, None] / (x + 1)),
        ("snv(X)", (x - x.mean(1)[:, None]) / x.std(1, ddof=1)[:, None]),
    ]:
        assert_allclose(numeric(f"y ~ {right}", data).rows.x, expected, atol=1e-12)


def test_a_clean_block_is_a_read_only_view():
    x = np.random.default_rng(0).normal(size=(9, 5))
    frame = pd.DataFrame(x, copy=False)
    frame["y"] = range(9)
    for data in (frame, {"y": range(9), "X": x}):
        design = numeric("y ~ .", data)
        for view in (design.rows.x, design.blueprint.apply(data).x):
            assert np.shares_memory(view, x) and not view.flags.writeable
    assert x.flags.writeable


@pytest.mark.parametrize("right", ["log(. + 1)", ". - g7", "snv(.)", ". + I(g1^2)"])
@pytest.mark.parametrize("order", "CF")
def test_the_block_is_copied_once(right, order):
    x = np.asarray(np.random.default_rng(0).random((2000, 1500)), order=order)
    x[5, 5] = np.nan
    frame = pd.DataFrame(x, columns=[f"g{j}" for j in range(1500)], copy=False)
    frame["y"] = range(2000)
    tracemalloc.start()
    design = numeric(f"y ~ {right}", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(design.rows.x) == 1999 and peak < 1.2 * x.nbytes


def test_matrices_in_a_dict(wide):
    x, y = wide.drop(columns="y"), wide.y.to_numpy()
    design = numeric("Y ~ NIR", {"Y": np.c_[y, -y], "NIR": x.to_numpy(), "other": y})
    assert design.blueprint.y_names == ["Y[0]", "Y[1]"]
    assert_array_equal(design.blueprint.apply({"NIR": x.to_numpy()[3]}).x, x[3:4])
    with pytest.raises(DataError, match="150 columns it had"):
        design.blueprint.apply({"NIR": wide.to_numpy()})
    with pytest.raises(DataError, match="transposed"):
        numeric("y ~ NIR", {"y": y, "NIR": x.to_numpy().T})
    labelled = numeric("y ~ NIR", {"y": wide.y, "NIR": x[::-1]})
    assert_array_equal(labelled.rows.x, x)
    assert_array_equal(labelled.blueprint.apply(wide).x, x)


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
def test_sparse_stays_sparse(form):
    dense = np.random.default_rng(0).poisson(0.4, (12, 30)).astype(float)
    dense[2, 4] = np.nan
    others = {"y": [np.nan, *range(11)], "s": list("mf") * 6}
    data = {"X": form(dense), **others}
    for formula in ("y ~ X", "y ~ . - `X[3]`", "y ~ log1p(X) * s"):
        found, expected = numeric(formula, data), numeric(formula, data | {"X": dense})
        assert found.rows.x.format == "csr"
        assert_array_equal(found.rows.x.toarray(), expected.rows.x)
        assert_array_equal(found.spare.x.toarray(), expected.spare.x)
        new = expected.blueprint.apply(data | {"X": dense})
        assert_array_equal(found.blueprint.apply(data).x.toarray(), new.x)
    assert_array_equal(data["X"].toarray(), dense)
    with pytest.raises(DataError, match="dense"):
        numeric("y ~ log(X + 1)", data)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_anndata(table, form):
    anndata = pytest.importorskip("anndata")
    x = table[list("abc")]
    data = anndata.AnnData(form(x), table[["y", "g", "d"]], pd.DataFrame(index=list(x)))
    design = numeric("y ~ . + adjust(d)", data)
    assert list(design.blueprint.x_names) == list("abc")
    assert design.rows.index.equals(table.index)
    for rows in (design.rows, design.blueprint.apply(data)):
        assert sparse.issparse(rows.x) == sparse.issparse(data.X)
        assert_array_equal(sparse.csr_array(rows.x).toarray(), x)
    assert not (rows.x.data if sparse.issparse(rows.x) else rows.x).flags.writeable


@pytest.mark.parametrize("right", [".", ".^2", "snv(.) + g"])
def test_empty_rows_and_columns_change_nothing(table, right):
    messy = table.reindex(["gap", *table.index]).assign(blank=np.nan, none=None)
    found, expected = (numeric(f"y ~ {right}", each) for each in (messy, table))
    assert_allclose(found.rows.x, expected.rows.x, rtol=1e-14, atol=1e-14)
    assert found.blueprint.x_names.equals(expected.blueprint.x_names)
    assert "2 empty columns left out: 'blank', 'none'." in found.notes
    with pytest.raises(DataError, match="'blank' is empty"):
        numeric("y ~ a + blank", messy)


def test_a_constant_factor_stays(table):
    design = numeric("y ~ a + g", table.assign(g="only"))
    assert list(design.blueprint.x_names) == ["a", "g[only]"]


@pytest.mark.parametrize(
    "values, message",
    [
        ([f"P{i}" for i in range(36)], "identifier"),
        (pd.Categorical([f"P{i // 3}" for i in range(36)]), "identifier"),
        (["1,5", "2,5"] * 18, "arrived as text"),
        ([0.5, 1.5, "<LOD"] * 12, "arrived as text, such as '<LOD'"),
        (pd.to_datetime(["2020-01-01", "2020-01-02"] * 18), "dates"),
        (["01/02/2020", "02/02/2020"] * 18, "dates"),
        (["M", "m", "F"] * 12, "differ only in case"),
    ],
)
def test_columns_never_turn_silently_into_dummies(table, values, message):
    table["odd"] = values
    with pytest.raises(DataError, match=f"'odd'.*{message}"):
        numeric("y ~ .", table)
    assert numeric("y ~ . - odd", table).rows.x.shape == (36, 6)
    assert numeric("y ~ C(odd)", table).rows.x.shape == (36, table.odd.nunique() - 1)


def reread(frame, index=False, **options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=index)), **options)


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda t: reread(t, header=None), "header row was read as data"),
        (lambda t: reread(t, names=list(t)), "header row was read as data"),
        (lambda t: reread(t, sep=";"), "sep="),
        (lambda t: t.T, "transposed"),
        (lambda t: reread(t.T, index=True), "transposed"),
        (lambda t: reread(t.drop(columns="g").T, index=True), "transposed"),
        (lambda t: reread(t.reset_index(drop=True), index=True), "row counter"),
        (lambda t: t.rename(columns={"b": "a"}), "duplicate column labels: 'a'"),
        (lambda t: t.assign(a=[[1, 2]] * 36), "compound"),
        (lambda t: t.assign(b=-np.inf), "infinite value in column 'b'"),
        (lambda t: t.to_numpy(), "Cannot read this ndarray"),
        (lambda t: t[:0], "0 usable rows"),
    ],
)
def test_messy_tables_name_their_cause(table, spoil, message):
    with pytest.raises(PlsError, match=message):
        numeric("y ~ .", spoil(table))


def test_number_labels_survive_a_text_file(table):
    table.columns = [900, 902.5, 904, 906, "g", "y"]
    design = numeric("y ~ .", table)
    new = reread(table)
    assert_allclose(design.blueprint.apply(new).x, design.rows.x, rtol=1e-14)
