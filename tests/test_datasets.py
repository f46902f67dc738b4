"""The bundled data, against what their studies and source packages report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plsmodels import datasets
from plsmodels.errors import PlsError

# The shape, and the columns that come before the measurements.
LAYOUTS = {
    "gasoline": ((60, 402), ["octane"]),
    "oliveoil": ((16, 11), ["yellow", "green", "brown", "glossy", "transp", "syrup"]),
    "colon": ((62, 2001), ["tissue"]),
    "leukemia": ((38, 3052), ["subtype"]),
    "srbct": ((83, 2309), ["tumor"]),
    "nci60": ((64, 6831), ["cancer"]),
    "dlbcl": ((240, 7401), ["time", "event"]),
    "nki70": ((144, 77), ["time", "event", "Diam", "N", "ER", "Grade", "Age"]),
    "ecoli_connectivity": ((100, 16), []),
    "ecoli_expression": ((100, 23), []),
}


def test_every_file_is_listed_and_all_leave_room_in_a_12_mb_wheel():
    files = list(Path(datasets.__file__).parent.glob("*.npz"))
    assert {file.stem for file in files} == set(datasets.names()) == set(LAYOUTS)
    assert sum(file.stat().st_size for file in files) < 11e6


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(name):
    shape, leading = LAYOUTS[name]
    table = datasets.load(name)
    assert table.shape == shape
    assert list(table.columns[: len(leading)]) == leading
    assert table.index.is_unique and table.columns.is_unique
    assert all(label == label.strip() for label in table.columns)
    assert table.notna().all(axis=None)
    assert np.isfinite(table.drop(columns=leading).to_numpy()).all()


@pytest.mark.parametrize(
    ("name", "column", "counts"),
    [
        ("colon", "tissue", {"normal": 22, "tumor": 40}),
        ("leukemia", "subtype", {"ALL": 27, "AML": 11}),
        ("srbct", "tumor", {"EWS": 29, "BL": 11, "NB": 18, "RMS": 25}),
        ("nci60", "cancer", {"NSCLC": 9, "RENAL": 9, "MELANOMA": 8, "CNS": 5}),
        ("dlbcl", "event", {0: 102, 1: 138}),
        ("nki70", "event", {0: 96, 1: 48}),
        ("nki70", "ER", {"Negative": 27, "Positive": 117}),
    ],
)
def test_class_counts(name, column, counts):
    assert (
        counts.items() <= datasets.load(name)[column].value_counts().to_dict().items()
    )


@pytest.mark.parametrize(
    ("name", "gene", "highest_in"),
    [
        ("colon", "Hsa.8147", "normal"),  # desmin, from smooth muscle
        ("leukemia", "X95735_at", "AML"),  # zyxin
        ("leukemia", "U22376_cds2_s_at", "ALL"),  # c-myb
        ("srbct", "image_1435862", "EWS"),  # MIC2
        ("srbct", "image_784224", "RMS"),  # FGFR4
    ],
)
def test_marker_genes_match_their_classes(name, gene, highest_in):
    table = datasets.load(name)
    means = table[gene].groupby(table.iloc[:, 0], observed=True).mean()
    assert means.idxmax() == highest_in


def test_gasoline_has_the_first_component_that_r_reports():
    table = datasets.load("gasoline")
    assert list(table.columns[1:]) == [str(nm) for nm in range(900, 1701, 2)]
    # The vignette of R's pls trains on 50 rows: 78.17% of X and 29.39% of octane.
    centred = (table.iloc[:50] - table.iloc[:50].mean()).to_numpy()
    y, x = centred[:, 0], centred[:, 1:]
    score = x @ (x.T @ y)
    score /= np.linalg.norm(score)
    assert np.sum((score @ x) ** 2) / np.sum(x**2) == pytest.approx(0.7817, abs=5e-5)
    assert (score @ y) ** 2 / (y @ y) == pytest.approx(0.2939, abs=5e-5)


def test_oils_are_labelled_by_country():
    countries = "".join(label[0] for label in datasets.load("oliveoil").index)
    assert countries == "G" * 5 + "I" * 5 + "S" * 6


@pytest.mark.parametrize("name", ["colon", "srbct"])
def test_raw_measurements_can_be_logged(name):
    assert (datasets.load(name).iloc[:, 1:] > 0).all(axis=None)


def test_leukemia_is_standardised_within_samples():
    probes = datasets.load("leukemia").iloc[:, 1:]
    # The source prints five decimals.
    np.testing.assert_allclose(probes.mean(axis=1), 0, atol=5e-6)
    np.testing.assert_allclose(probes.std(axis=1), 1, atol=5e-6)


def test_dlbcl_has_the_published_follow_up():
    time = datasets.load("dlbcl")["time"].round(1)
    assert (time.median(), (time == 0).sum()) == (2.8, 5)


def test_ecoli_tables_share_their_genes():
    connectivity = datasets.load("ecoli_connectivity")
    assert connectivity.index.equals(datasets.load("ecoli_expression").index)
    assert set(connectivity.to_numpy().ravel()) == {-1, 0, 1}
    assert connectivity.loc["aceB", "IclR"] == -1


def test_each_call_gives_a_fresh_table():
    edited = datasets.load("nki70")
    original = edited.copy(deep=True)
    edited.iloc[0, [0, -1]] = 99.0
    del edited["event"]
    pd.testing.assert_frame_equal(datasets.load("nki70"), original)


@pytest.mark.parametrize("name", LAYOUTS)
def test_descriptions_name_the_columns_and_give_credit(name):
    text = datasets.describe(name)
    assert all(repr(column) in text for column in LAYOUTS[name][1])
    assert "\nStudy: " in text and "\nSource: " in text


@pytest.mark.parametrize("function", [datasets.load, datasets.describe])
def test_an_unknown_name_suggests_the_nearest(function):
    with pytest.raises(PlsError, match="Did you mean 'leukemia'"):
        function("Leukaemia")
    with pytest.raises(PlsError, match="'ecoli_connectivity', 'ecoli_expression'"):
        function("ecoli")
