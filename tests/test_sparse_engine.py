"""A sparse X gives the numbers of the same X made dense."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from plsmodels import gpls, plscox, plsda, plsr
from plsmodels.errors import DataError, DataWarning, PlsError

SHAPES = [(40, 150), (300, 12)]


def pair(n, p, seed=0, density=0.3):
    rng = np.random.default_rng(seed)
    x = rng.gamma(2, size=(n, p)) * (rng.random((n, p)) < density)
    x[:, 3], x[:, 4] = 0, 7  # an empty column and a constant one
    x[:, 5] = 1e7 + rng.normal(size=n)
    y = x[:, :3].sum(1) + x[:, 5] - 1e7 + rng.normal(size=n)
    rest = {
        "y": y,
        "kind": np.array(["a", "b", "c"])[y.argsort().argsort() * 3 // n],
        "high": y > np.median(y),
        "time": rng.exponential(np.exp(-y / 3)),
        "event": rng.random(n) < 0.8,
        "age": rng.normal(size=n),
    }
    return {**rest, "X": sparse.csr_array(x)}, {**rest, "X": x}


def same(a, b):
    assert_allclose(np.asarray(a, float), np.asarray(b, float), rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "call, formula, options",
    [
        (plsr, "y ~ X", {}),
        (plsr, "y ~ X + adjust(age)", {"scale": True, "cv": "loo", "ncomp": 3}),
        (plsr, "y ~ X + age", {"select": [4, 8], "max_ncomp": 3}),
        (plsr, "y ~ X", {"method": "pca", "ncomp": 3}),
        (plsr, "y ~ X", {"method": "penalized", "shrinkage": 0.3, "ncomp": 2}),
        (plsda, "kind ~ X", {"max_ncomp": 4}),
        (plsda, "high ~ X", {"select": 6, "ncomp": 2, "classifier": "logistic"}),
        (plsda, "kind ~ X", {"method": "sparse", "keep": 5, "ncomp": 2}),
        (gpls, "high ~ X", {"ncomp": 2, "penalty": 10, "cv": 3}),
        (plscox, "Surv(time, event) ~ X", {"ncomp": 2, "cv": 3}),
        (plscox, "Surv(time, event) ~ X", {"ncomp": 1, "cv": 3, "method": "bastien"}),
    ],
)
def test_fit_validation_and_prediction(shape, call, formula, options):
    ours, dense = (call(formula, data, **options) for data in pair(*shape))
    new, new_dense = pair(25, shape[1], seed=1)
    assert ours.ncomp == dense.ncomp
    same(ours.coef(), dense.coef())
    same(ours.vip(), dense.vip())
    same(ours.cv.table, dense.cv.table)
    same(ours.scores(new), dense.scores(new_dense))
    same(ours.evaluate(new), dense.evaluate(new_dense))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("call, formula", [(plsr, "y ~ X"), (plsda, "high ~ X")])
def test_resampling_and_diagnostics(shape, call, formula):
    ours, dense = (call(formula, data, 2) for data in pair(*shape))
    same(ours.permutation_test(19).null, dense.permutation_test(19).null)
    same(ours.bootstrap(40).vip, dense.bootstrap(40).vip)
    same(ours.rerandomize(3).table, dense.rerandomize(3).table)
    same(ours.outliers(), dense.outliers())


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array"])
def test_the_fit_and_the_users_matrix_stay_apart(kind):
    data, dense = pair(40, 150)
    x = data["X"] = getattr(sparse, kind)(data["X"])
    fit = plsr("y ~ X", data, 2)
    assert np.array_equal(x.toarray(), dense["X"])
    x.data[:] = 0
    x.eliminate_zeros()  # which rewrites the indices in place
    same(fit.cv.table, plsr("y ~ X", dense, 2).cv.table)


def test_gaps_are_dropped_and_what_would_be_dense_is_refused():
    data, dense = pair(40, 150)
    with pytest.raises(PlsError, match="permutation test with adjust"):
        plsr("y ~ X + adjust(age)", data, 2).permutation_test(9)
    with pytest.raises(DataError, match="sparse matrix dense"):
        plsr("y ~ snv(X)", data, 2)
    data["X"].data[0] = np.nan
    with pytest.warns(DataWarning, match="1 of 40 rows"):
        fit = plsr("y ~ X", data, 2)
    same(fit.coef(), plsr("y ~ X", dense, 2, subset=np.arange(40) > 0).coef())


@pytest.mark.parametrize("shape", [(5000, 4000), (4000, 5000)])
def test_neither_x_nor_a_gram_matrix_is_ever_dense(shape):
    rng = np.random.default_rng(0)
    x = sparse.random_array(shape, density=0.01, format="csr", rng=rng)
    data = {"X": x, "high": x @ rng.normal(size=shape[1]) > 0}
    tracemalloc.start()
    table = plsda("high ~ X", data, 3).cv.table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table["error"][3] < 0.4
    assert peak < 8 * 4000**2 / 2


@pytest.mark.parametrize("shape", [(60, 900), (900, 120)])
@pytest.mark.parametrize("density", [0.03, 0.3])
def test_gram_matrices_by_sparse_products_or_dense_blocks(shape, density):
    options = {"method": "pca", "scale": True, "weights": np.arange(shape[0]) % 3 + 1}
    tables = pair(*shape, density=density)
    ours, dense = (plsr("y ~ X", data, 3, **options) for data in tables)
    same(ours.coef(), dense.coef())
    same(ours.cv.table, dense.cv.table)
