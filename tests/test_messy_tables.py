"""Tables as people keep them give the clean result, or an error naming the cause."""

import io
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from plsmodels import (
    DataError,
    DataWarning,
    FormulaError,
    PlsError,
    gpls,
    plscox,
    plsda,
    plsr,
)

N = 30


def measurements():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(5, 1, (N, 3)).round(2), columns=["a", "b", "c"])
    return frame.assign(
        reads=rng.integers(900, 5000, N), site=np.resize(["Köln", "Oslo", "Rome"], N)
    )


def sample(kind):
    frame, rng = measurements(), np.random.default_rng(1)
    y = (frame.a + rng.normal(size=N)).round(2)
    if kind == "regression":
        return plsr, "y ~ .", frame.assign(y=y)
    if kind == "classes":
        return plsda, "y ~ .", frame.assign(y=np.where(y > 5, "tumour", "normal"))
    return plscox, "Surv(y, event) ~ .", frame.assign(y=y, event=rng.integers(0, 2, N))


@pytest.fixture(params=["regression", "classes", "survival"])
def case(request):
    return sample(request.param)


@pytest.fixture
def table():
    return sample("regression")[2]


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def scores(formula, table, call=plsr, **options):
    return call(formula, table, 2, **options).scores().to_numpy()


HARMLESS = {
    "empty rows": lambda t: t.reindex([-1, *range(9), -2, *range(9, N), -3]),
    "blank rows": lambda t: t.reindex(range(-1, N + 1)).astype(object).fillna(""),
    "empty columns": lambda t: t.assign(p=np.nan, q=None, r="", s=" ", u=pd.NaT),
    "duplicate row labels": lambda t: t.set_axis(list("pqr") * 10),
    "nullable": lambda t: t.convert_dtypes(),
    "float32": lambda t: t.astype({"a": "float32", "b": "Float32"}),
    "transposed twice": lambda t: t.T.T,
}


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_changes_give_the_clean_fit(case, change):
    call, formula, table = case
    found = scores(formula, HARMLESS[change](table), call)
    np.testing.assert_allclose(found, scores(formula, table, call), atol=1e-5)


def test_arrow_columns_give_the_clean_fit(case):
    pytest.importorskip("pyarrow")
    call, formula, table = case
    found = scores(formula, table.convert_dtypes(dtype_backend="pyarrow"), call)
    np.testing.assert_allclose(found, scores(formula, table, call), atol=1e-10)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: read(t.to_csv(index=False), header=None), "header row"),
        (lambda t: read("Study 4\n" + t.to_csv(index=False)), "skiprows="),
        (lambda t: read(t.to_csv(index=False, sep=";")), "sep="),
        (lambda t: read(t.to_csv(index=False, sep=";", decimal=",")), "sep="),
        (lambda t: read(t.T.to_csv()), "transposed"),
        (lambda t: read(t.to_csv()), "row counter"),
    ],
)
def test_misread_files_name_their_cause(case, spoil, cause):
    call, formula, table = case
    with pytest.raises(PlsError, match=cause):
        call(formula, spoil(table), 2)


def with_commas(table, commas=",", **options):
    """As read from a file whose rows, but not its header, end in commas."""
    header, *rows = table.to_csv(index=False).splitlines()
    return read("\n".join([header, *(row + commas for row in rows)]), **options)


def outcome_first(table):
    return table[["y", *table.columns.drop("y")]]


LAYOUTS = {
    "as it is": lambda t: t,
    "outcome first": outcome_first,
    "numbered": lambda t: outcome_first(t).rename_axis("id").rename(lambda i: i + 1),
    "named": lambda t: outcome_first(t).rename_axis("Sample").rename("s{}".format),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_that_end_in_a_comma_are_refused(case, layout):
    call, formula, table = case
    laid_out, clean = LAYOUTS[layout](table), scores(formula, table, call)
    if label := laid_out.index.name:
        laid_out, formula = laid_out.reset_index(), f"{formula} - {label}"
    for each in (call, gpls) if call is plsda else (call,):
        with pytest.raises(DataError, match="end in a comma.*index_col=False"):
            each(formula, with_commas(laid_out), 2)
    mended = with_commas(laid_out, index_col=False)
    np.testing.assert_allclose(scores(formula, mended, call), clean, atol=1e-10)


def test_new_rows_that_end_in_a_comma_are_refused(table):
    table = table.drop(columns="site")
    fit = plsr("y ~ .", table, 2)
    for use in (fit.predict, fit.evaluate):
        with pytest.raises(DataError, match="end in a comma"):
            use(with_commas(table))
    with pytest.raises(DataError, match="end in a comma"):
        plsr("y ~ .", with_commas(table, ",,"), 2)


def test_a_shift_that_looks_like_row_labels_is_warned_of(table):
    with pytest.warns(DataWarning, match="end in a comma"):
        plsr("reads ~ .", with_commas(table[["reads", "a", "b", "c"]]), 2)


@pytest.mark.filterwarnings("error::plsmodels.errors.DataWarning")
def test_sound_tables_may_end_in_an_empty_column(table):
    named, clean = table.rename("s{}".format), plsr("y ~ .", table, 2)
    commas_throughout = named.to_csv(lineterminator=",\n")
    for sound in (
        table.assign(notes=np.nan),
        named.rename_axis("sample").assign(notes=np.nan),
        read(commas_throughout, index_col=0),
    ):
        np.testing.assert_allclose(scores("y ~ .", sound), clean.scores())
    np.testing.assert_allclose(clean.predict(named.assign(y=np.nan)), clean.predict())


@pytest.mark.parametrize("order", [["y", "X"], ["X", "y"]])
def test_a_transposed_entry_is_named(table, order):
    table = table.rename(index="s{}".format)
    entries = {"y": table.y, "X": table[["a", "b", "c"]].T}
    with pytest.raises(DataError, match=r"'X'.*transposed"):
        plsr("y ~ X", {key: entries[key] for key in order}, 2)


@pytest.mark.parametrize(
    ("label", "values"),
    [
        ("X", np.arange(1, N + 1)),
        ("run", np.arange(N)),
        ("Unnamed: 0.2", np.arange(N)[::-1]),
        ("No.", np.arange(N)[::-1]),
        ("SampleID", np.arange(N) * 37 % 101),
        ("Patient ID", np.arange(N) // 2 + 100),
        ("sample_id", [np.nan, *range(500, 529)]),
        ("drawn", 20240101 + np.arange(N) % 4 * 100),
        ("visit_date", 45000 + np.arange(N) * 3),
    ],
)
def test_bookkeeping_numbers_enter_only_by_name(table, label, values):
    messy = table.assign(**{label: values})
    with pytest.raises(DataError, match=f"{label!r} looks like a row counter"):
        plsr("y ~ .", messy, 2)
    np.testing.assert_allclose(
        scores(f"y ~ . - `{label}`", messy), scores("y ~ .", table)
    )
    assert label in plsr(f"y ~ . + `{label}`", messy, 2, missing="impute").vip().index


@pytest.mark.parametrize(
    ("label", "values"),
    [
        ("BID", np.arange(N) * 37 % 101),
        ("ID1", np.arange(N) * 37 % 101),
        ("rank", np.arange(N) * 7 % N + 1),
        ("patient", np.arange(N) % 2),
        ("year", 1990 + np.arange(N)),
    ],
)
def test_whole_measurements_are_predictors(table, label, values):
    assert label in plsr("y ~ .", table.assign(**{label: values}), 2).vip().index


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["5 Jan 2020", "6 Feb 2020"], "dates"),
        (["05JAN2020", "06FEB2020"], "dates"),
        (["January 5, 2020", "March 6, 2020"], "dates"),
        (["Jan-20", "Feb-20"], "dates"),
        (["2020-01", "2020-02"], "dates"),
        (["10:30", "11:45"], "dates"),
        (["1.5", "<LOD", "ND"], "numbers that arrived as text"),
        (["3", "<0.1", "<0.5"], "numbers that arrived as text"),
        (["low", "high", "#DIV/0!"], "missing value"),
        ([f"S{at}" for at in range(N)], "identifier"),
    ],
)
def test_disguised_text_never_becomes_dummies(table, values, cause):
    with pytest.raises(DataError, match=f"'z'.*{cause}"):
        plsr("y ~ .", table.assign(z=np.resize(values, N)), 2)


@pytest.mark.parametrize(
    "values",
    [["<50", "50-60", ">60"], ["1:10", "1:20"], ["May", "June"], ["ER+", "ER-"]],
)
def test_real_levels_become_dummies(table, values):
    fit = plsr("y ~ a + z", table.assign(z=np.resize(values, N)), 1)
    assert list(fit.vip().index) == ["a", *(f"z[T.{v}]" for v in sorted(values)[1:])]


@pytest.mark.parametrize(
    "slip",
    [
        "köln",
        "Köln ",
        "Köln.",
        "\uff2böln",
        "Köln\u200b",
        unicodedata.normalize("NFD", "Köln"),
    ],
)
def test_a_slip_in_a_label_never_makes_a_level(slip):
    table = sample("survival")[2]
    messy = table.assign(site=[slip, *table.site[1:]])
    for fit in (
        lambda: plsr("y ~ .", messy, 2),
        lambda: plsda("site ~ .", messy, 2),
        lambda: plsr("y ~ .", messy, 2, groups="site"),
        lambda: plscox("Surv(y, event) ~ . + strata(site)", messy, 2),
        lambda: plscox('Surv(y, site == "Köln") ~ .', messy, 2),
    ):
        with pytest.raises(DataError, match=r"differ only in|spellings"):
            fit()
    with pytest.raises(DataError, match="never saw the class"):
        plsda("site ~ .", table, 2).evaluate(messy)
    with pytest.raises(DataError, match="never saw the level"):
        plsr("y ~ .", table, 2).predict(messy)


def test_c_vouches_for_strata():
    table = sample("survival")[2]
    alike = table.assign(site=table.site.map({"Köln": "A", "Oslo": "a", "Rome": "b"}))
    np.testing.assert_allclose(
        scores("Surv(y, event) ~ . + strata(C(site))", alike, plscox),
        scores("Surv(y, event) ~ . + strata(site)", table, plscox),
    )


def test_duplicate_row_labels_keep_their_places(case):
    call, formula, table = case
    labels = list("pqr") * 10
    clean, fit = call(formula, table), call(formula, table.set_axis(labels))
    for extract in (lambda f: f.cv.predictions(), lambda f: f.outliers()):
        assert extract(fit).equals(extract(clean).set_axis(labels))


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("weights", np.arange(N) % 3 + 1),
        ("groups", np.arange(N) // 2),
        ("cv", np.arange(N) % 4),
        ("subset", np.arange(N) > 4),
    ],
)
def test_a_series_is_matched_by_label(table, argument, values):
    shuffled = pd.Series(values).sample(frac=1, random_state=0)
    found, clean = (plsr("y ~ .", table, **{argument: v}) for v in (shuffled, values))
    assert found.cv.predictions().equals(clean.cv.predictions())


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ .^2", "too many interactions"),
        ("y ~ " + "(" * 1000 + "g1" + ")" * 1000, "levels deep"),
    ],
    ids=["wide", "deep"],
)
def test_huge_formulas_are_refused(formula, cause):
    values = np.random.default_rng(0).normal(size=(8, 20_000))
    wide = pd.DataFrame(values).add_prefix("g").assign(y=values[:, 0])
    with pytest.raises(FormulaError, match=cause):
        plsr(formula, wide, 1)


@pytest.mark.parametrize("missing", ["impute", "nipals"])
def test_a_row_needs_a_tenth_of_its_predictors(missing):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 21)))
    table = table.rename(columns={20: "y"})
    gappy = table.copy()
    gappy.iloc[0, :20] = gappy.iloc[1, :19] = gappy.iloc[2, :18] = np.nan
    fit = plsr("y ~ .", table, 2, missing=missing)
    assert list(fit.predict(gappy[:4]).isna()) == [True, True, False, False]
    with pytest.warns(DataWarning, match="2 of 30 rows.*tenth of the predictors"):
        fit = plsr("y ~ .", gappy, 2, missing=missing)
    expected = plsr("y ~ .", gappy[2:], 2, missing=missing)
    pd.testing.assert_series_equal(fit.coef(), expected.coef())


@pytest.mark.parametrize(
    "right, scored",
    [("a * reads", True), (". * reads", True), ("I(. / reads) - reads", False)],
)
def test_a_gap_counts_for_the_columns_it_takes_away(right, scored):
    table = sample("regression")[2].drop(columns="site")
    fit = plsr(f"y ~ {right}", table, 1, missing="impute")
    assert fit.predict(table[:1].assign(reads=np.nan)).notna().item() == scored


@pytest.mark.parametrize(
    "right, options, offered",
    [
        (".", {}, ["impute", "nipals"]),
        (". + adjust(b)", {}, ["impute"]),
        (". + strata(site)", {}, ["impute"]),
        (".", {"select": 2}, ["impute"]),
        (".", {"method": "bastien"}, ["impute"]),
        (". + offset(a)", {}, []),
    ],
)
def test_advice_on_gaps_can_be_followed(right, options, offered):
    table, formula = sample("survival")[2], f"Surv(y, event) ~ {right}"
    table.loc[0, "a"] = np.nan
    with pytest.warns(DataWarning) as caught:
        plscox(formula, table, 1, **options)
    assert re.findall(r"missing='(\w+)'", str(caught[0].message)) == offered
    for missing in offered:
        assert plscox(formula, table, 1, missing=missing, **options).nobs == N


@pytest.mark.parametrize(
    "call, formula",
    [(plscox, 'Surv(reads, s == "Dead") ~ a + b'), (plsda, 's == "Dead" ~ a + b')],
)
def test_a_comparison_does_not_hide_other_values(call, formula):
    table = measurements().assign(s=["Dead", "Alive"] * 15)
    clean = call(formula, table, 1)
    assert not any("other than" in note for note in clean.notes)
    for use in (lambda data: call(formula, data, 1), clean.evaluate):
        for slip, cause in [("?", "like a missing"), ("alive ", "differ only in")]:
            with pytest.raises(DataError, match=cause):
                use(table.assign(s=[slip, *table.s[1:]]))
    table.loc[[0, 2, 4], "s"] = ["Unknown", "Deceased", "Deceased"]
    listed = r"'Alive' \(15\), 'Deceased' \(2\), 'Unknown' \(1\)"
    with pytest.warns(DataWarning, match=listed):
        assert re.search(listed, call(formula, table, 1).notes[0])
    with pytest.warns(DataWarning, match=listed):
        clean.evaluate(table)


@pytest.mark.filterwarnings("error")
def test_values_that_the_formula_names_raise_no_warning():
    table = measurements().assign(s=["Dead", "Alive", "Deceased"] * 10)
    fit = plscox('Surv(reads, s == "Dead" | s == "Deceased") ~ a + b', table, 1)
    assert fit.observed.iloc[:, 1].sum() == 20


def test_numbers_held_as_objects_or_series_give_the_same_fit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N, 40))).add_prefix("g")
    table.insert(7, "site", measurements().site)
    table.insert(20, "reads", measurements().reads)
    expected, boxed = plsr("g0 ~ .", table, 2), table.T.T
    for data in (boxed, dict(table.items()) | {"g5": table.g5[::-1]}):
        fit = plsr("g0 ~ .", data, 2)
        pd.testing.assert_series_equal(fit.coef(), expected.coef())
        pd.testing.assert_series_equal(fit.predict(data), expected.fitted())
    pd.testing.assert_frame_equal(boxed, table.astype(object))
