"""Each plsr method, fitted and 10-fold validated, beside a peer or a plain NumPy loop.

A contender maps centred X and Y to the coefficients of 1 to A components.
"""

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS as FastPLS
from ikpls.numpy import PLS
from scipy.interpolate import BSpline
from scipy.optimize import brentq
from sklearn.cross_decomposition import PLSSVD
from sklearn.decomposition import PCA

from plsmodels import plsr

from .harness import HEADER, Peer, arrays, race, table
from .peers import ikpls, squared_errors

NCOMP = 5


def on_scores(x, y, directions):
    scores = x @ directions
    sizes = range(1, directions.shape[1] + 1)
    return [
        directions[:, :a] @ np.linalg.lstsq(scores[:, :a], y, rcond=None)[0]
        for a in sizes
    ]


def pls(x, y):
    model = PLS(1 + (len(x) > x.shape[1]), *[False] * 4, copy=False)
    model.fit(x, y, NCOMP)
    return model.B


def simpls(x, y):
    cross, loadings, directions = x.T @ y, np.zeros((x.shape[1], 0)), []
    for _ in range(NCOMP):
        directions.append(np.linalg.svd(cross, full_matrices=False)[0][:, 0])
        loadings = np.linalg.qr(
            np.column_stack([loadings, x.T @ (x @ directions[-1])])
        )[0]
        cross = cross - loadings @ (loadings.T @ cross)
    return on_scores(x, y, np.transpose(directions))


def upls(x, y):
    return on_scores(x, y, PLSSVD(3, scale=False).fit(x, y).x_weights_)


def pca(x, y):
    return on_scores(x, y, PCA(NCOMP, random_state=0).fit(x).components_.T)


def singular(x):
    """Squared singular values and right vectors, by the smaller Gram matrix."""
    wide = len(x) < x.shape[1]
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = values > 1e-10 * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, x.T @ vectors / np.sqrt(values) if wide else vectors


def rrr(x, y):
    values, axes = singular(x)
    slopes = axes @ (axes.T @ (x.T @ y) / values[:, None])
    mixes = np.linalg.svd(x @ slopes, full_matrices=False)[2]
    return [slopes @ mixes[:a].T @ mixes[:a] for a in (1, 2, 3)]


def continuum(x, y, gamma=1 / 3):
    values, axes = singular(x)
    cross, found = axes.T @ (x.T @ y[:, 0]), np.zeros((len(values), 0))
    for a in range(NCOMP):
        free = np.linalg.qr(values[:, None] * found, "complete")[0][:, a:]
        e, turn = np.linalg.eigh(free.T * values @ free)
        d = cross @ free @ turn

        def excess(shift, e=e, d=d):
            return shift - gamma / (1 - gamma) * np.average(
                e, weights=(d / (e + shift)) ** 2
            )

        found = np.column_stack(
            [found, free @ turn @ (d / (e + brentq(excess, 0, e[-1])))]
        )
    return on_scores(x, y, axes @ found)


def soft(values, threshold):
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def penalized(x, y):
    shrunk = np.hstack([soft(b, 0.3 * np.abs(b).max()) for b in pls(x, y)])
    scores = x @ shrunk
    return (shrunk * (y.T @ scores) / (scores**2).sum(0)).T[..., None]


def sparse(x, y):
    directions, residual = [], y
    for _ in range(NCOMP):
        cross = x.T @ residual[:, 0]
        directions.append(soft(cross, np.partition(np.abs(cross), -51)[-51]))
        scores = x @ np.transpose(directions)
        residual = y - scores @ np.linalg.lstsq(scores, y, rcond=None)[0]
    return on_scores(x, y, np.transpose(directions))


def centred(contender):
    def predict(x, y, new):
        mean, level = x.mean(0), y.mean(0)
        return np.asarray((new - mean) @ contender(x - mean, y - level)) + level

    return predict


def splines(x, y, new):
    knots = np.quantile(x, [0, 0, 0, 0, 0.5, 1, 1, 1, 1], axis=0)
    both = np.clip(np.vstack([x, new]), knots[0], knots[-1])
    basis = np.hstack(
        [BSpline(t, np.eye(5), 3)(column) for t, column in zip(knots.T, both.T)]
    )
    return centred(pls)(basis[: len(x)], y, basis[len(x) :])


def nipals(x, y, new):
    mean, level = np.nanmean(x, 0), y.mean()
    seen, seen_new = 1.0 * ~np.isnan(x), 1.0 * ~np.isnan(new)
    x = np.nan_to_num(x - mean)
    new = np.nan_to_num(new - mean)
    y = y[:, 0] - level
    found = [level]
    for _ in range(NCOMP):
        w = y @ x / (y**2 @ seen)
        w /= np.linalg.norm(w)
        t, t_new = x @ w / (seen @ w**2), new @ w / (seen_new @ w**2)
        p, q = t @ x / (t**2 @ seen), y @ t / (t @ t)
        x -= np.outer(t, p) * seen
        new -= np.outer(t_new, p) * seen_new
        y = y - q * t
        found.append(found[-1] + q * t_new)
    return np.array(found[1:])[..., None]


#: The peer's name, how it predicts, the number of responses, and our options.
METHODS = {
    "pls": ("ikpls", centred(pls), 3, {}),
    "simpls": ("NumPy", centred(simpls), 3, {"method": "simpls"}),
    "upls": ("scikit-learn", centred(upls), 3, {"method": "upls", "ncomp": 3}),
    "pca": ("scikit-learn", centred(pca), 1, {"method": "pca"}),
    "rrr": ("NumPy", centred(rrr), 3, {"method": "rrr", "ncomp": 3}),
    "continuum": (
        "NumPy",
        centred(continuum),
        1,
        {"method": "continuum", "alpha": 0.25},
    ),
    "penalized": (
        "ikpls + NumPy",
        centred(penalized),
        1,
        {"method": "penalized", "shrinkage": 0.3},
    ),
    "sparse": ("NumPy", centred(sparse), 1, {"method": "sparse", "keep": 50}),
    "opls": ("ikpls", centred(pls), 1, {"method": "opls"}),
    "bs()": ("SciPy + ikpls", splines, 1, {}),
    "nipals": ("NumPy", nipals, 1, {"missing": "nipals"}),
}


def run(name, method, n, p):
    peer, predict, responses, options = METHODS[method]
    data = table(n, p, "several" if responses > 1 else "number", seed=1)
    if method == "nipals":
        gaps = np.random.default_rng(0).random(data.shape) < 0.02
        data = data.mask(gaps & (data.columns != "y"))
    left = "y" if responses == 1 else "cbind(y1, y2, y3)"
    formula = f"{left} ~ {'bs(., df=5)' if method == 'bs()' else '.'}"
    folds = plsr(formula, data, 1, missing="nipals").cv.folds.to_numpy()

    def ours():
        fit = plsr(formula, data, **{"ncomp": NCOMP} | options)
        fit.coef()
        return fit.cv.table["rmsep"].iloc[1:]

    def loop():
        x, y = arrays(data, responses)
        y = y.reshape(n, -1)
        predict(x, y, x[:1])
        held = (folds == fold for fold in np.unique(folds))
        return np.sqrt(
            sum(
                squared_errors(y[out], predict(x[~out], y[~out], x[out]))
                for out in held
            )
            / y.size
        )

    def fast():
        x, y = arrays(data, responses)
        algorithm = 1 + (n > p)
        ikpls(PLS, algorithm, False).fit(x, y, NCOMP)
        found = ikpls(FastPLS, algorithm, False).cross_validate(
            x, y, NCOMP, folds, squared_errors, n_jobs=1, verbose=0
        )
        return np.sqrt(sum(found.values()) / y.size)

    race(name, ours, Peer(peer, [loop, fast] if peer == "ikpls" else [loop], 2))


def main(wanted):
    print(HEADER)
    for method in METHODS:
        for n, p in ((150, 8000), (30_000, 120)):
            if wanted(name := f"{method}, {n:,} x {p:,}"):
                run(name, method, n, p)
