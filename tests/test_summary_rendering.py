"""The summary renderer, on tables that come from no model."""

import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from plsmodels.errors import PlsError
from plsmodels.reporting.summary import Section, Summary

AWKWARD = [
    "<b>&_%$|",
    r"a\b\\c\|",
    "[1](x) ![y]",
    "*a* **b** `c`",
    "two\nlines",
    "&amp; #1 {x}^~",
    "1. first",
    "- item",
    "---",
    "a--b \"c\" ''d''",
    "µg/m² café αβΩ",
]


def components():
    train, held_out = "Training, cumulative %", "Cross-validated"
    table = pd.DataFrame(
        {
            (train, "X"): [np.nan, 70.97, 78.56],
            (train, "octane"): [np.nan, 31.9, 94.66],
            (held_out, "RMSEP"): [1.5432, 1.3281, 0.3811],
            (held_out, "Q2"): [-0.034, 0.234, 0.937],
        }
    ).rename_axis("ncomp")
    formats = {train: ".1f", "Q2": ".2f"}
    section = Section("components", "", table, ["A note."], formats, {2: "choice"})
    return Summary("PLS regression: octane ~ .", ["Rows: 60    Folds: 10"], [section])


def everywhere(label):
    """A summary with the label in each of the ten places that take text."""
    table = pd.DataFrame(
        [[label]],
        index=pd.Index([label], name=label),
        columns=pd.MultiIndex.from_tuples([(label, label)]),
    )
    section = Section("t", label, table, [label], marks={label: label})
    return Summary(label, [label], [section])


def of_table(table, **options):
    return Summary("", [], [Section("t", table=table, **options)])


def forms(summary):
    return str(summary), summary.to_html(), summary.to_latex(), summary.to_markdown()


class Reader(HTMLParser):
    """The text that a browser shows in each element, and the tags it meets."""

    def __init__(self, markup):
        super().__init__()
        self.texts, self.tags, self.current = [], set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.current = self.current + "\n" if tag == "br" else ""

    def handle_data(self, data):
        self.current += data

    def handle_endtag(self, tag):
        if tag in ("h3", "h4", "p", "li", "th", "td") and self.current:
            self.texts.append(self.current)


def test_plain_layout():
    assert repr(components()) == str(components())
    assert str(components()).split("\n") == [
        "PLS regression: octane ~ .",
        "Rows: 60    Folds: 10",
        "",
        "       Training, cumulative %  Cross-validated",
        "ncomp           X      octane    RMSEP      Q2",
        "    0           -           -    1.543   -0.03",
        "    1        71.0        31.9    1.328    0.23",
        "    2        78.6        94.7    0.381    0.94  <- choice",
        "A note.",
    ]


@pytest.mark.parametrize(
    ("values", "spec", "expected"),
    [
        ([12.3456, 1.5], None, ["12.35", "1.50"]),
        ([1234567, 3], None, ["1234567", "3"]),
        ([3, np.nan], None, ["3", "-"]),
        ([1200, np.nan], ",d", ["1,200", "-"]),
        (pd.array([3, None], dtype="Int64"), None, ["3", "-"]),
        ([102.5, 0.0012], None, ["102.5000", "0.0012"]),
        ([1.5, -1e-17], None, ["1.500", "0.000"]),
        ([1.23456e-9, 2e-12], None, ["1.235e-09", "2.000e-12"]),
        ([np.inf, -np.inf, 0.5], None, ["inf", "-inf", "0.5000"]),
        ([-0.001, 0.25], ".1%", ["-0.1%", "25.0%"]),
        ([-0.001], ".1f", ["0.0"]),
        ([True, False], None, ["True", "False"]),
        ([60, 0.25, "lda", None], None, ["60", "0.2500", "lda", "-"]),
    ],
)
def test_number_formats(values, spec, expected):
    summary = of_table(pd.DataFrame({"x": values}), formats={"x": spec} if spec else {})
    assert [line.split()[1] for line in str(summary).split("\n")[1:]] == expected


def test_two_level_rows_and_named_columns():
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["fit", "k"])
    table = pd.DataFrame({"no": [1, 2, 3, 4], "yes": [5, 6, 7, 8]}, index=index)
    summary = of_table(table.rename_axis(columns="predicted"), marks={("b", 1): "best"})
    assert str(summary).split("\n") == [
        "        predicted",
        "fit  k    no  yes",
        "a    1     1    5",
        "     2     2    6",
        "b    1     3    7  <- best",
        "     2     4    8",
    ]


def test_a_wide_table_is_stacked_and_loses_nothing():
    table = pd.DataFrame(np.arange(1000, 1080).reshape(2, 40), index=["a", "b"])
    text = str(of_table(table.add_prefix("column")))
    assert max(map(len, text.split("\n"))) <= 79
    for label, row in table.iterrows():
        parts = [line.split()[1:] for line in text.split("\n") if line[:1] == label]
        assert len(parts) > 1
        assert sum(parts, []) == [str(value) for value in row]


def test_labels_are_shortened_only_in_plain_text_and_only_if_need_be():
    fitting, long = "x" * 70, "start" + "x" * 200 + "end"
    assert fitting in str(of_table(pd.DataFrame({"v": [1]}, index=[fitting])))
    summary = of_table(pd.DataFrame({"v": [1]}, index=[long]))
    assert re.fullmatch(r"startx+\.\.\.x+end  1", str(summary).split("\n")[1])
    assert long in summary.to_html() and long in summary.to_markdown()
    assert summary.to_latex().count("x") == 200


def test_wrapping_keeps_every_word():
    formula = "y ~ " + " + ".join(f"gene{i}" for i in range(500))
    text = str(Summary(formula, [], []))
    assert max(map(len, text.split("\n"))) <= 79
    assert text.split() == formula.split()


labels = st.lists(
    st.sampled_from(["a", " ", "\n", "\t", "é", "語", "語" * 15, "w" * 20, "w" * 90]),
    max_size=4,
).map("".join)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(labels, labels), min_size=1, max_size=3),
    st.lists(st.tuples(labels, labels), min_size=1, max_size=5),
    labels,
    st.floats(),
)
def test_any_summary_fits_79_columns_and_survives_json(rows, columns, text, value):
    index = pd.MultiIndex.from_tuples(rows, names=[text, None])
    table = pd.DataFrame(value, index, pd.MultiIndex.from_tuples(columns))
    section = Section("t", text, table, [text], marks={rows[0]: text})
    summary = Summary(text, [text], [section])
    for line in str(summary).split("\n"):
        assert len(line) + line.count("語") <= 79
    state = json.loads(json.dumps(summary.to_state(), allow_nan=False))
    assert forms(Summary.from_state(state)) == forms(summary)


@pytest.mark.parametrize("label", AWKWARD)
def test_labels_stay_text(label):
    summary = everywhere(label)
    for line in label.split("\n"):
        assert str(summary).count(line) == 10

    assert summary._repr_html_() == summary.to_html()
    page = Reader(summary.to_html())
    assert page.texts == [label] * 8 + ["<- " + label, label]
    structure = {"h3", "h4", "p", "br", "table", "thead", "tbody", "tr", "th", "td"}
    assert page.tags <= structure | {"div"}

    markdown = MarkdownIt().enable(["table", "strikethrough"])
    page = Reader(markdown.render(summary.to_markdown()))
    row = [f"{label}: {label}", label, label, "<- " + label]
    assert page.texts == [label] * 4 + row + [label]
    assert page.tags <= structure | {"ul", "li"}


def test_control_characters_cannot_reach_the_terminal():
    assert str(Summary("a\x1b[31m\tb", [], [])) == r"a\x1b[31m\tb"


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("<b>&_%$|", r"\textless{}b\textgreater{}\&\_\%\$\textbar{}"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1]*--", "{[}1{]}{*}-{}-"),
        ("µm² é Δ", r"$\mu$m\textsuperscript{2} \'{e} $\Delta$"),
        ("語", "{[}U+8A9E{]}"),
    ],
)
def test_latex_escapes(text, latex):
    assert Summary("", [text], []).to_latex() == rf"\noindent {latex}\par" + "\n"


def test_group_headers_span_their_columns():
    assert r"\cmidrule(lr){2-3} \cmidrule(lr){4-5}" in components().to_latex()
    assert re.findall(r'colspan="(\d)"', components().to_html()) == list("1221")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    codes = [*range(0x400), *range(0x1E00, 0x2300), 0x8A9E, 0x1F600]
    alphabet = Summary("", [" ".join(map(chr, codes))], [])
    summaries = [components(), alphabet, *map(everywhere, AWKWARD)]
    (tmp_path / "s.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        + "".join(summary.to_latex() for summary in summaries)
        + r"\end{document}",
        encoding="ascii",
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "s.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-2000:]


def test_state_keeps_values_labels_and_types():
    mixed = pd.DataFrame(
        {
            "n": [1, 2],
            900.5: [np.inf, 0.1 + 0.2],
            7: ["a", "b"],
            "flag": [True, False],
            "count": pd.array([None, 3], dtype="Int64"),
        },
        index=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["fit", None]),
    )
    sections = [
        *components().sections,
        Section("mixed", "Mixed", mixed, [], {900.5: ".1f"}, {("a", np.int64(2)): "x"}),
        Section("empty", table=mixed.iloc[:0]),
        Section("notes", text=["Only text."]),
    ]
    summary = Summary("Title", ["Fact"], sections)
    state = json.loads(json.dumps(summary.to_state(), allow_nan=False))
    restored = Summary.from_state(state)
    assert forms(restored) == forms(summary)
    assert list(restored.tables) == ["components", "mixed", "empty"]
    for name in ["components", "mixed"]:
        pd.testing.assert_frame_equal(
            restored.tables[name], summary.tables[name], check_exact=True
        )


def test_editing_a_table_leaves_the_summary_alone():
    summary = components()
    table = summary.tables["components"]
    table.iloc[:, :] = 0.0
    assert str(summary) == str(components())


def test_two_tables_cannot_share_a_name():
    with pytest.raises(PlsError, match="Two tables are named 'components'"):
        Summary("", [], components().sections * 2)
