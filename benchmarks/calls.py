"""Seconds for every public call of each model, and for a fit by each method.

The later shapes have ten times the rows or columns of the first four. All of them take
about an hour; name some, as in ``python -m benchmarks calls 200x20000``.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import pyplot

from plsmodels import PlsError, gpls, load, plscox, plsda, plsr

from .harness import arrays, best_time, table

SHAPES = [(60, 400), (200, 20_000), (1000, 2000), (100_000, 200)]
SHAPES += [(600, 400), (60, 4000), (10_000, 2000), (1000, 20_000)]
SHAPES += [(2000, 20_000), (200, 200_000), (1_000_000, 200), (100_000, 2000)]
MODELS = {
    "plsr": (partial(plsr, "y ~ ."), "number"),
    "plsda": (partial(plsda, "y ~ ."), "class"),
    "gpls": (partial(gpls, "y ~ ."), "class"),
    "plscox": (partial(plscox, "Surv(time, event) ~ ."), "survival"),
}
VARIANTS = {
    "plsr": [
        *({"method": m} for m in ("simpls", "upls", "pca", "rrr", "opls")),
        {"method": "continuum", "alpha": 0.25},
        {"method": "penalized", "shrinkage": 0.3},
        {"method": "sparse", "keep": 50},
    ],
    "plsda": [{"classifier": c} for c in ("qda", "logistic", "max")],
    "gpls": [{"method": m} for m in ("irpls", "firth", "bastien", "plsm2")],
    "plscox": [
        {"method": m} for m in ("two_stage", "li_gui", "bastien", "mpls", "irpls")
    ],
}


def once(run):
    """For calls that keep their result, and so cannot be repeated. NaN if refused."""
    started = time.perf_counter()
    try:
        return run(), time.perf_counter() - started
    except PlsError:
        return None, float("nan")


def calls(name, data, folder):
    """Each call's name and seconds. Resampling is of the fit with five components."""
    call, path, row = MODELS[name][0], Path(folder, "model.html"), data[:1]
    yield "fit", best_time(lambda: call(data, 5).coef(), 0.3)[1]
    fit, seconds = once(lambda: call(data))
    yield "auto", seconds
    yield "summary", once(fit.summary)[1]
    yield "predict one", best_time(lambda: fit.predict(row), 0.1)[1]
    yield "predict all", best_time(lambda: fit.predict(data), 0.3)[1]
    yield "evaluate", once(lambda: fit.evaluate(data))[1]
    yield "outliers", once(lambda: fit.outliers(data))[1]
    yield "plot", once(fit.plot)[1]
    pyplot.close()
    yield "report", once(lambda: fit.report(path))[1]
    yield "save", once(lambda: fit.save(path))[1]
    yield "load", once(lambda: load(path))[1]
    fit = call(data, 5)
    yield "jackknife", once(fit.jackknife)[1]
    yield "10 bootstraps", once(lambda: fit.bootstrap(10))[1]
    yield "3 shuffles", once(lambda: fit.permutation_test(3))[1]
    yield "1 split", once(lambda: fit.rerandomize(1))[1]


def variants(name, data, folder):
    """A fit of three components by each method or classifier."""
    for options in VARIANTS[name]:
        if options.get("method") == "firth" and data.size * min(data.shape) > 1e11:
            continue  # every step takes the leverages, and it would run for minutes
        seconds = once(partial(MODELS[name][0], data, 3, **options))[1]
        yield next(iter(options.values())), seconds


def show(label, steps):
    print(label, "; ".join(f"{k} {v:.3g}" for k, v in steps), flush=True)


def products(n, p):
    """What no fit can avoid: a copy of X, and a pass for each product with a vector."""
    x = arrays(table(n, p))[0]
    yield "copy", best_time(lambda: x.copy("K"), 0.3)[1]
    yield "pass", best_time(partial(np.matmul, x, np.ones(p)), 0.3)[1]


def main(wanted):
    matplotlib.use("agg")
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, kind) in MODELS.items():
            list(calls(name, table(40, 10, kind), folder))  # the first use imports
        for n, p in SHAPES:
            if wanted(label := f"X {n}x{p}:"):
                show(label, products(n, p))
            for name, (_, kind) in MODELS.items():
                for part in (calls, variants):
                    if wanted(label := f"{name} {part.__name__} {n}x{p}:"):
                        show(label, part(name, table(n, p, kind, seed=3), folder))
