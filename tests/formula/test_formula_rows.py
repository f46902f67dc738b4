"""Responses, gaps, per-row arguments and new data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plsmodels.errors import DataError, DataWarning, PlsError
from plsmodels.formula import build


def numeric(formula, data, **options):
    return build(formula, data, outcome="numeric", **options)


def test_several_responses(table):
    design = numeric("cbind(y, log(a)) ~ .", table)
    assert design.blueprint.y_names == ["y", "log(a)"]
    assert_array_equal(design.y, np.c_[table.y, np.log(table.a)])
    assert list(design.blueprint.x_names)[:3] == ["b", "c", "d"]


@pytest.mark.parametrize(
    "labels, classes",
    [
        (["b", "a"], ["a", "b"]),
        ([True, False], [False, True]),
        ([10, 2], [2, 10]),
        (pd.Categorical(["a", "z"], ["z", "unused", "a"]), ["z", "a"]),
    ],
)
@pytest.mark.parametrize("outcome", ["classes", "infer"])
def test_class_order_ignores_row_order(table, labels, classes, outcome):
    table["y"] = pd.Series(labels).iloc[[0, 1] * 18].array
    design = build("y ~ a", table, outcome=outcome)
    assert design.blueprint.outcome == "classes"
    assert repr(design.blueprint.classes.tolist()) == repr(classes)
    assert_array_equal(design.y[:, 0], [1, 0] * 18)
    with pytest.raises(DataError, match="never saw the class 'other'"):
        design.blueprint.response({"y": "other"})


@pytest.mark.parametrize(
    "event, left",
    [([0, 1], "e"), ([False, True], "e"), ([1, 2], "e"), (["ok", "dead"], "e=='dead'")],
)
def test_event_codings_agree(table, event, left):
    table["e"] = event * 18
    table.loc["s0", "a"] = 0.0
    design = build(f"Surv(a, {left}) ~ .", table, outcome="survival")
    assert_array_equal(design.y, np.c_[table.a, [0, 1] * 18])
    assert "e" not in design.blueprint.x_names
    assert not design.blueprint.response(table[::2])[:, 1].any()
    with pytest.raises(DataError, match="no events|spellings"):
        build(f"Surv(a, {left}) ~ b", table, outcome="survival", subset=[1, 0] * 18)


@pytest.mark.parametrize(
    "left, outcome, values, message",
    [
        ("y", "numeric", [7], "constant"),
        ("y", "numeric", [1, np.inf], "infinite value in column 'y'"),
        ("y", "numeric", ["a", "b"], "numbers are needed"),
        ("y", "numeric", [np.nan], "0 usable rows"),
        ("y", "counts", [1, -1], "negative count"),
        ("y", "counts", [1, 1.5], "fractional count"),
        ("cbind(y, b)", "counts", [1, 2], "one response"),
        ("y", "classes", ["a"], "only one class"),
        ("y", "classes", ["ALL", "all ", "AML"], "differ only in case"),
        ("y", "classes", ["a", "b", "?"], "missing value"),
        ("y", "classes", [0.1, 0.2, 0.3], "continuous"),
        ("y", "infer", [1, 2, 3], "family="),
        ("y", "survival", [0, 1], r"needs Surv\(time, event\)"),
        ("Surv(b, y)", "classes", [0, 1], "plscox"),
        ("Surv(b, c, y)", "survival", [0, 1], "right-censored"),
        ("Surv(b, y)", "survival", [0, 1, 2], "event code 2"),
        ("Surv(b, y)", "survival", ["0", "1"], 'status == "dead"'),
        ("Surv(-b, y)", "survival", [0, 1], "negative time"),
    ],
)
def test_bad_responses(table, left, outcome, values, message):
    table["y"] = np.resize(values, 36)
    with pytest.raises(PlsError, match=message):
        build(f"{left} ~ a", table, outcome=outcome)


def test_rows_are_accounted_for(table):
    table["w"] = 1.0
    table.loc["s1", "y"] = table.loc["s2", "a"] = table.loc["s5", "b"] = np.nan
    table.loc[["s3", "s4", "s5"], "w"] = 0
    table.loc["s4", ["a", "g"]] = -1.0, "new"  # no error, as the row has no weight
    with pytest.warns(DataWarning, match="1 of 31 rows"):
        design = numeric(
            "y ~ log(.) + g", table, weights="w", subset=table.index != "s0"
        )
    assert list(design.index[design.used]) == list(table.index[6:])
    assert list(design.index[design.spare_positions]) == ["s1", "s3"]
    assert_array_equal(design.spare.x[:, 0], np.log(table.a[["s1", "s3"]]))
    assert [note.split()[0] for note in design.notes] == ["3", "1", "1"]


def test_impute_uses_weighted_training_means(table):
    table.loc["s0", ["a", "b", "g"]] = np.nan
    weights = np.arange(1.0, 37)
    design = numeric("y ~ . + adjust(b)", table, missing="impute", weights=weights)
    means = np.average(np.c_[table.a, table.b, table.g == "w"][1:], 0, weights[1:])
    for rows in (design.rows, design.blueprint.apply(table[:1])):
        assert_allclose([rows.x[0, 0], rows.z[0, 0], rows.x[0, -1]], means)
        assert rows.complete.all()


def test_nipals_keeps_gaps_in_predictors_only(table):
    table.loc["s0", "a"] = table.loc["s1", "c"] = table.loc["s2", ["a", "b"]] = np.nan
    with pytest.warns(DataWarning, match="2 of 36"):
        design = numeric("y ~ a + b + adjust(c)", table, missing="nipals")
    assert_array_equal(design.rows.x, table.drop(["s1", "s2"])[["a", "b"]])
    rows = design.blueprint.apply(table[:4])
    assert list(rows.complete) == [True, False, False, True]
    assert np.isnan(rows.x).sum() == 1 and np.isfinite(rows.z).all()


def test_too_many_gaps_are_refused(table):
    table.iloc[:1, 1] = np.nan
    with pytest.raises(DataError, match="in 'b'.*missing='raise'"):
        numeric("y ~ .", table, missing="raise")
    table.iloc[:19, 1] = np.nan
    with pytest.raises(DataError, match="19 of 36.*missing='impute'"):
        numeric("y ~ .", table)


def test_series_arguments_are_aligned_by_label(table):
    weights = pd.Series(np.arange(1.0, 37), table.index)
    design = numeric("y ~ a", table, weights=weights[::-1], folds=table.g[::-1])
    assert_array_equal(design.weights, weights)
    assert_array_equal(design.folds, [1, 0, 2] * 12)
    with pytest.raises(DataError, match="weights= cannot be matched"):
        numeric("y ~ a", table, weights=weights.reset_index(drop=True))
    table.index = weights.index = list(range(18)) * 2
    assert_array_equal(numeric("y ~ a", table, weights=weights).weights, weights)
    with pytest.raises(DataError, match="duplicated"):
        numeric("y ~ a", table, weights=weights[::-1])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"weights": [-1] + [1] * 35}, "weights= is -1 in row 's0'"),
        ({"weights": [np.nan] + [1] * 35}, "weights= is nan"),
        ({"groups": [1, 2]}, "36 rows"),
        ({"groups": "G"}, "groups=.*Did you mean 'g'"),
        ({"groups": ["p1", "p1 ", "p2"] * 12}, "only in case, spaces"),
        ({"folds": [None] + [1] * 35}, "cv= is missing in row 's0'"),
        ({"subset": range(36)}, "True or False"),
        ({"subset": [False] * 36}, "no rows"),
        ({"missing": "omit"}, "missing='omit'"),
    ],
)
def test_bad_arguments(table, options, message):
    with pytest.raises(PlsError, match=message):
        numeric("y ~ a", table, **options)


def test_later_labels_refer_to_the_table_as_it_was(table):
    design = numeric("y ~ .", table, subset=np.arange(36) > 0)
    labels = table.g.to_numpy(copy=True)
    table.loc[:, "g"] = "edited"
    for value in ("g", labels):
        assert_array_equal(design.per_row(value, "groups"), ([1, 0, 2] * 12)[1:])
    with pytest.raises(DataError, match="one value per"):
        design.per_row("absent", "groups")


def test_new_rows_are_matched_by_name(table):
    design = numeric("y ~ . + scale(a):g + adjust(b) + offset(c)", table)
    apply = design.blueprint.apply
    new = table.iloc[:, ::-1].drop(columns="y").assign(extra="text")
    new["g"] = pd.Categorical(new.g, ["w", "other", "u", "v"])
    assert_array_equal(apply(new).x, design.rows.x)
    for one in (new[5:6], new.iloc[5], new.iloc[5].to_dict()):
        assert_array_equal(apply(one).x, design.rows.x[5:6])
    assert apply(new[:0]).x.shape == (0, len(design.blueprint.x_names))
    new.loc["s0", "a"] = new.loc["s1", "g"] = new.loc["s2", "c"] = np.nan
    rows = apply(new)
    assert list(rows.index[~rows.complete]) == ["s0", "s1", "s2"]
    assert np.isfinite(np.c_[rows.x, rows.z, rows.offset]).all()
    for bad, message in [
        (new.drop(columns="d"), "needs: 'd'"),
        (new.assign(g="x"), "never saw the level 'x' of column 'g'"),
        (new.assign(d=np.inf), "infinite value in column 'd'"),
        (new.assign(d="1,5"), "arrived as text"),
        (pd.concat([new, new.d], axis=1), "duplicate"),
    ]:
        with pytest.raises(DataError, match=message):
            apply(bad)


def test_crossed_strata(table):
    table["h"] = [1, 1, 2] * 12
    blueprint = numeric("y ~ a + strata(g, h)", table).blueprint
    assert blueprint.strata_levels == ["u, 1", "v, 1", "w, 2"]
    assert_array_equal(blueprint.apply(table[:3]).strata, [1, 0, 2])
    with pytest.raises(DataError, match="never saw the stratum 'w, 1'"):
        blueprint.apply(table.assign(h=1))
