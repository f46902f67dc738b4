"""Block functions against SciPy and plain loops, and relearning them per fold."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import BSpline
from scipy.signal import savgol_filter

from plsmodels import datasets
from plsmodels.errors import DataError, FormulaError
from plsmodels.formula import build


@pytest.fixture
def spectra():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, (20, 1)) * np.linspace(1, 3, 15) + rng.random((20, 15))
    return pd.DataFrame(x).assign(y=rng.normal(size=20))


def numeric(formula, data, **options):
    return build(formula, data, outcome="numeric", **options)


def test_spectral_functions_nest(spectra):
    x = spectra.drop(columns="y").to_numpy()
    snv = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)
    found = numeric("y ~ savgol(snv(.), 7, 2, deriv=1)", spectra).rows.x
    assert_allclose(found, savgol_filter(snv, 7, 2, 1), atol=1e-12)


def test_msc_regresses_new_rows_on_the_training_mean(spectra):
    x = spectra.drop(columns="y").to_numpy(copy=True)
    blueprint = numeric("y ~ msc(.)", spectra[:12], missing="nipals").blueprint
    x[15, 3] = np.nan
    for row, found in zip(x, blueprint.apply(pd.DataFrame(x)).x):
        seen = ~np.isnan(row)
        slope, level = np.polyfit(x[:12].mean(axis=0)[seen], row[seen], 1)
        assert_allclose(found, (row - level) / slope)


@pytest.mark.parametrize("name", ["snv", "msc"])
def test_a_flat_spectrum_is_named(spectra, name):
    spectra.iloc[4, :15] = 0.1
    with pytest.raises(DataError, match=r"row 4.*flat"):
        numeric(f"y ~ {name}(.)", spectra)


@pytest.mark.parametrize("degree, knots", [(1, 0), (2, 2), (3, 3)])
def test_block_splines_are_the_full_clamped_basis(spectra, degree, knots):
    df = degree + 1 + knots
    blueprint = numeric(f"y ~ bs(., df={df}, degree={degree})", spectra[:12]).blueprint
    x, splines = blueprint.apply(spectra).x, blueprint.splines
    values, basis = splines.grid(7)
    for j, label in enumerate(splines.predictors):
        t = np.quantile(spectra[label][:12], np.linspace(0, 1, knots + 2))
        spline = BSpline(np.pad(t, degree, mode="edge"), np.eye(df), degree)
        expected = spline(spectra[label].clip(t[0], t[-1]))
        assert_allclose(x[:, splines.columns[j]], expected, atol=1e-12)
        assert_allclose(basis[j], spline(np.linspace(t[0], t[-1], 7)), atol=1e-12)
        assert_allclose(values[j, [0, -1]], t[[0, -1]])


def test_splines_survive_ties_and_constants():
    data = {"y": range(8), "tied": [0] * 6 + [1, 2], "top": [0] + [1] * 7, "k": [3] * 8}
    x = numeric("y ~ bs(., df=6)", data).rows.x.reshape(8, 3, 6)
    assert_allclose(x[:, :2].sum(axis=2), 1)
    assert np.ptp(x[:, 2], axis=0).max() == 0


def test_poly_is_the_orthonormal_basis(table):
    q, r = np.linalg.qr(np.vander(table.a - table.a.mean(), 4, increasing=True))
    expected = (q * np.sign(np.diag(r)))[:, 1:]
    assert_allclose(numeric("y ~ poly(a, 3)", table).rows.x, expected, atol=1e-12)


@pytest.mark.parametrize(
    "right",
    [
        ".",
        "msc(log(.))",
        "bs(., df=6)",
        "scale(.)",
        ". + adjust(cr(`0`) + poly(`1`, 2))",
    ],
)
def test_relearning_equals_building_on_repeated_rows(spectra, right):
    spectra.iloc[[2, 9], [0, 5]] = np.nan
    weights = np.random.default_rng(1).integers(0, 4, 20)
    repeated = spectra.iloc[np.repeat(np.arange(20), weights)]
    fold = numeric(f"y ~ {right}", repeated, missing="impute")
    expected = fold.blueprint.apply(spectra)
    design = numeric(f"y ~ {right}", spectra, missing="impute")
    spectra.iloc[:, :] = 0.0
    design.rows.x[:] = 0
    assert design.learns
    for each in (design, design, pickle.loads(pickle.dumps(design))):
        x, z = each.relearn(weights)
        assert_allclose(x, expected.x, atol=1e-11)
        assert_allclose(z, expected.z, atol=1e-11)
        x[:] = 0


def test_nothing_is_relearnt_without_need(spectra):
    design = numeric("y ~ snv(log(.))", spectra, missing="impute")
    assert not design.learns
    assert_array_equal(design.blueprint.apply(spectra).x, design.rows.x)


@pytest.mark.parametrize("term", ["snv(.)", "msc(log(.))", "savgol(., 5, 2, 1)"])
@pytest.mark.parametrize(
    "label", [int, "{}.5".format, "nm{}".format, lambda k: 0.1 * (k - 3) + 1e-17]
)
def test_metadata_is_not_taken_for_a_wavelength(spectra, term, label):
    clean = spectra.rename(columns={k: label(k) for k in range(15)})
    messy = clean.assign(Rep=[1, 2] * 10, temp2=20.5)
    with pytest.raises(FormulaError, match="take 'Rep', 'temp2' as part") as error:
        numeric(f"y ~ {term}", messy)
    remedy = re.search("Write (.*), or choose", str(error.value))[1]
    expected = numeric(f"y ~ {term}", clean).rows.x
    assert_allclose(numeric(f"y ~ {remedy}", messy).rows.x, expected, atol=1e-12)
    assert numeric('y ~ snv(matches("."))', messy).rows.x.shape == (20, 17)


@pytest.mark.parametrize("name, left", [("colon", "tissue"), ("leukemia", "subtype")])
def test_gene_names_are_no_spectrum(name, left):
    table = datasets.load(name)
    design = build(f"{left} ~ snv(.)", table, outcome="classes")
    assert design.blueprint.x_names.equals(table.columns[1:])
