"""Reference cases, simulated tables and plain implementations to test against."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

REFERENCE = Path(__file__).parent / "reference"
X = 'starts_with("x")'


def load(folder, name):
    case = json.loads((REFERENCE / folder / f"{name}.json").read_text())
    for key, table in (("input", "data"), ("newdata", "new")):
        if key in case:
            case[table] = pd.read_csv(REFERENCE / folder / case[key])
    return case


def cases(folder, *patterns):
    """Parametrise a test's `case` argument over the matching files."""
    names = [
        f.stem for p in patterns for f in sorted(REFERENCE.glob(f"{folder}/{p}.json"))
    ]
    assert names, patterns
    return pytest.mark.parametrize("case", [load(folder, n) for n in names], ids=names)


def close(found, expected, tolerance=1e-8):
    """The largest difference is small beside the largest expected entry."""
    found, expected = (np.asarray(each, dtype=float) for each in (found, expected))
    assert found.squeeze().shape == expected.squeeze().shape
    difference = np.abs(found.squeeze() - expected.squeeze()).max()
    assert difference <= tolerance * np.abs(expected).max()


def close_up_to_sign(found, expected, tolerance=1e-8):
    found, expected = np.asarray(found), np.asarray(expected)
    close(found * np.sign((found * expected).sum(0)), expected, tolerance)


def simulate(n, p, seed=0, signal=1.0):
    """Correlated predictors in mixed units, with every kind of outcome and extra."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(n, 3))
    x = latent @ rng.normal(size=(3, p)) + rng.normal(size=(n, p))
    x = x * rng.uniform(0.5, 2, p) + rng.normal(size=p)
    z, eta = rng.normal(size=n), signal * (latent[:, 0] - 0.5 * latent[:, 1])
    death, censoring = rng.exponential(np.exp(-eta - 0.3 * z)), rng.exponential(3, n)
    outcomes = {
        "y": 10 + eta + 0.3 * z + 0.5 * rng.normal(size=n),
        "y2": 3 * signal * latent[:, 2] - eta + rng.normal(size=n),
        "y3": signal * latent[:, 1] + rng.normal(size=n),
        "two": np.where(eta + rng.logistic(size=n) > 0, "b", "a"),
        "three": pd.qcut(eta + rng.normal(size=n), 3, labels=list("abc")).astype(str),
        "count": rng.poisson(np.exp(0.7 + 0.4 * eta)),
        "time": np.minimum(death, censoring),
        "event": (death < censoring).astype(int),
        "z": z,
        "site": np.resize(["north", "south"], n),
        "w": rng.integers(1, 4, n),
        "fold": np.arange(n) // 2 % 5,
    }
    predictors = pd.DataFrame(x, columns=[f"x{j}" for j in range(1, p + 1)])
    table = pd.concat([pd.DataFrame(outcomes), predictors], axis=1)
    return table.set_axis([f"s{i}" for i in range(n)])


def predictors(table):
    return table.filter(regex=r"^x\d")


def textbook_pls(x, y, ncomp, scale=False):
    """PLS1 by explicit deflation in long double; returns the prediction function."""
    x, y = np.asarray(x, np.longdouble), np.asarray(y, np.longdouble)
    mean = x.mean(0)
    mean += (x - mean).mean(0)
    sd = (x - mean).std(0, ddof=1) if scale else np.ones(x.shape[1])
    sd[sd == 0] = 1
    left, residual, steps = (x - mean) / sd, y - y.mean(), []
    for _ in range(ncomp):
        w = left.T @ residual
        w /= np.sqrt(w @ w)
        t = left @ w
        p, q = left.T @ t / (t @ t), residual @ t / (t @ t)
        left, residual = left - np.outer(t, p), residual - q * t
        steps.append((w, p, q))

    def predict(new):
        left, fitted = (np.asarray(new, np.longdouble) - mean) / sd, y.mean()
        for w, p, q in steps:
            t = left @ w
            left, fitted = left - np.outer(t, p), fitted + q * t
        return np.asarray(fitted, float)

    return predict
