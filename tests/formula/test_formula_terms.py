"""What a formula means: against patsy, and against columns computed by hand."""

import contextlib
import subprocess
import sys

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from plsmodels.errors import PlsError
from plsmodels.formula import build


def columns(formula, data):
    design = build(formula, data, outcome="numeric")
    return pd.DataFrame(design.rows.x, columns=design.blueprint.x_names)


@pytest.mark.parametrize(
    "ours, theirs",
    [
        (".", "a + b + c + d + g + h"),
        (". - (a + g) + a", "a + b + c + d + h"),
        (". + a:g", "a + b + c + d + g + h + a:g"),
        ("(. - b - c - d - h) * h", "(a + g) * h"),
        (".^2 - a:b", "(a + b + c + d + g + h)**2 - a:b"),
        ("(a + g + h)^3", "(a + g + h)**3"),
        ("a:g", "a:g"),
        ("g:h", "g:h"),
        ("g + g:h + 1", "g + g:h"),
        ("np.log(a) * g", "np.log(a) * g"),
        ("C(g, Sum) * a + C(h, Helmert)", "C(g, Sum) * a + C(h, Helmert)"),
        ("C(g, Poly) + factor(h, ref='n')", "C(g, Poly) + C(h, Treatment('n'))"),
        ("I(a^2) + I(-b^2 / (c - 3))", "I(a**2) + I(-b**2 / (c - 3))"),
        ("I(a > 1.5 & !g == 'u')", "I(1.0 * ((a > 1.5) & (g != 'u')))"),
        ("center(a) + scale(b)", "center(a) + standardize(b, ddof=1)"),
        ("bs(a, df=5) + bs(b, 3, degree=1)", "bs(a, df=5) + bs(b, df=3, degree=1)"),
        ("cr(a, df=3)", "np.asarray(cr(a, df=4))[:, 1:]"),
    ],
)
def test_columns_are_patsys(table, ours, theirs):
    table["h"] = list("mn") * 18
    found = columns(f"y ~ {ours}", table).to_numpy()
    expected = np.asarray(patsy.dmatrix(theirs, table))[:, 1:]
    by = np.random.default_rng(1).normal(size=36)
    found, expected = (x[:, np.argsort(by @ x)] for x in (found, expected))
    assert_allclose(found, expected, atol=1e-12)


def test_names_follow_their_columns(table):
    x = columns("y ~ a * g + log(b)", table)
    names = ["a", "g[T.v]", "g[T.w]", "log(b)", "a:g[T.v]", "a:g[T.w]"]
    assert list(x) == names
    assert_array_equal(x["a:g[T.w]"], table.a * (table.g == "w"))


def test_any_label_can_be_named(table):
    labels = [900, 902.5, "HLA-A", "(2-methoxy)acetic `acid`", "C", "Sepal.Length"]
    table.columns = labels
    formula = "Sepal.Length ~ `900` + `902.5` + `HLA-A` + `(2-methoxy)acetic ``acid```"
    assert list(columns(formula, table)) == labels[:4]
    assert list(map(type, columns("Sepal.Length ~ . - C", table)))[:2] == [int, float]
    with pytest.raises(PlsError, match="Write `HLA-A` in backticks"):
        columns("Sepal.Length ~ . - HLA-A", table)


def test_special_terms_and_arguments_leave_the_dot(table):
    table = table.assign(e=table.a * 2, w=1.0, batch=np.arange(36) // 3)
    formula = "log(a) ~ . + adjust(b + I(c^2)) + strata(g) + offset(log(d))"
    design = build(formula, table, outcome="numeric", weights="w", groups="batch")
    assert list(design.blueprint.x_names) == ["y", "e"]
    assert design.blueprint.strata_levels == ["u", "v", "w"]
    assert_array_equal(design.rows.z, np.c_[table.b, table.c**2])
    assert_array_equal(design.rows.offset, np.log(table.d))
    assert_array_equal(design.rows.strata, [1, 0, 2] * 12)


def test_covariates_count_as_margins(table):
    x = columns("y ~ a:g + adjust(a)", table)
    assert list(x) == ["a:g[T.v]", "a:g[T.w]"]


def test_removal_reaches_inside_a_function(table):
    x = columns("y ~ log2(. + 1) - a + g", table)
    assert list(x) == ["b", "c", "d", "g[T.v]", "g[T.w]"]
    assert_array_equal(x.iloc[:, :3], np.log2(table[["b", "c", "d"]] + 1))


def test_selectors_and_repeated_labels(table):
    table = table.rename(columns={"a": "y_a", "b": "y_b"})
    assert list(columns("y ~ starts_with('y') + matches('^[cb]')", table)) == [
        "y_a",
        "y_b",
        "c",
    ]
    x = columns("y ~ y_a + log(starts_with('y_'))", table)
    assert list(x)[:2] == ["y_a", 'log(starts_with("y_"))[y_a]']


def test_wide_formulas():
    x = np.random.default_rng(0).normal(size=(6, 5000))
    wide = pd.DataFrame(x).add_prefix("g").assign(y=range(6), s=list("mf") * 3)
    assert_array_equal(columns("y ~ " + "+".join(wide.columns[:5000]), wide), x)
    crossed = columns("y ~ . * s", wide)
    assert crossed.shape == (6, 10_001)
    assert_array_equal(crossed["g7:s[T.m]"], x[:, 7] * (wide.s == "m"))
    assert "g3:g3" not in list(columns("y ~ . * g3", wide))
    with pytest.raises(PlsError, match="too many interactions"):
        columns("y ~ .^2", wide)


@pytest.mark.parametrize(
    "formula, message",
    [
        ("y", "needs '~'"),
        ("y ~ a +", "ends there"),
        ("y ~ 1007_s_at", "backticks"),
        ("y ~ 900", "backticks"),
        ("y ~ " + "(" * 1000 + "a" + ")" * 1000, "levels deep"),
        ("y ~ " + ":".join("a" * 1000), "levels deep"),
        ("y ~ A", "no column 'A'. Did you mean 'a'"),
        ("y ~ . - aa", "no column 'aa'"),
        ("y + a ~ .", r"cbind\(y1, y2\)"),
        ("y ~ a + log(y)", "'y' is the response"),
        ("y ~ a - 1", "intercept"),
        ("y ~ -a + .", "Write it last"),
        ("y ~ a^2", r"I\(a\^2\)"),
        ("y ~ a / b", r"I\(a / b\)"),
        ("y ~ I(a - a.mean())", r"Use center\(\)"),
        ("y ~ __import__('os')", "cannot call"),
        ("y ~ log(. - a)", "ambiguous"),
        ("y ~ log(.) - g - log(a)", "cannot be removed"),
        ("y ~ log(.)", "'g' holds 'u', 'v', 'w'"),
        ("y ~ adjust(a)", "no predictors"),
        ("y ~ a + adjust(a)", "both a predictor"),
        ("y ~ a:strata(g)", "term of its own"),
        ("y ~ log(a, 2)", r"does not fit log\(x\)"),
        ("y ~ snv(a)", "takes a block"),
        ("y ~ savgol(., 4, 2) - g", "odd window"),
        ("y ~ starts_with('q')", "matches no column"),
        ("y ~ I(g == 'U')", "spellings"),
        ("a ~ log(y)", r"log\(\) is undefined for the value -.* of column 'y'"),
        ("y ~ I(a / (b - b))", "division by zero"),
        ("scale(y) ~ a", "cannot be this model's response"),
    ],
    ids=lambda text: text[:25],
)
def test_bad_formulas_are_refused(table, formula, message):
    with pytest.raises(PlsError, match=message):
        columns(formula, table)


def test_numeric_formulas_need_no_heavy_import():
    code = (
        "import sys; from plsmodels.formula import build;"
        "build('y ~ log(.)', {'y': [1, 2], 'a': [3, 5]}, outcome='numeric');"
        "assert not {'patsy', 'scipy', 'polars', 'anndata'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


FUNCTIONS = "log sqrt I C bs cr poly snv msc scale adjust strata offset cbind matches"
ATOMS = st.sampled_from([*"aabbcgy.12", "0", "'u'", "df=4", "`a`", "1e999", "Sum"])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from([*"++-*/:^>&,", "=="]), inner)
        | st.builds("{}({})".format, st.sampled_from(["", *FUNCTIONS.split()]), inner)
    ),
    max_leaves=6,
)
LEFT = st.sampled_from(["y", "g", "Surv(a, y > 0)"]) | EXPRESSIONS
SOUP = st.text("ay.g~+-*:^()`'\",=!1e \n\0é²")


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    st.builds("y ~ {}".format, EXPRESSIONS | SOUP)
    | st.builds("{} ~ {}".format, LEFT, EXPRESSIONS)
    | SOUP,
    st.sampled_from(["numeric", "numeric", "classes", "survival"]),
)
@example("y ~ bs(., df=4) * g", "numeric")
def test_any_text_is_refused_or_replays(formula, outcome):
    values = np.random.default_rng(0).uniform(1, 2, (12, 4)) - [0, 0, 0, 1.5]
    data = pd.DataFrame(values, columns=list("abcy")).assign(g=list("uv") * 6)
    design = None
    with contextlib.suppress(PlsError):
        design = build(formula, data, outcome=outcome)
    if design:
        blueprint = type(design.blueprint).from_state(design.blueprint.to_state())
        assert np.isfinite(design.rows.x).all()
        assert_array_equal(blueprint.apply(data).x, design.rows.x)
        assert_array_equal(blueprint.response(data), design.y)
