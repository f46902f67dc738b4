"""Seconds for every public call of each model, on tables of several shapes.

The later shapes have ten times the rows or columns of the first four. A model stops
once it has spent ``BUDGET`` seconds (an environment variable; 15) on one table.
"""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib

from plsmodels import PlsError, gpls, load, plscox, plsda, plsr

from .harness import best_time, table

SHAPES = [(60, 400), (200, 20_000), (1000, 2000), (100_000, 200)]
SHAPES += [(600, 400), (60, 4000), (10_000, 2000), (1000, 20_000)]
SHAPES += [(2000, 20_000), (200, 200_000), (1_000_000, 200), (100_000, 2000)]
BUDGET = float(os.environ.get("BUDGET", 15))
MODELS = {
    "plsr": (partial(plsr, "y ~ ."), "number"),
    "plsda": (partial(plsda, "y ~ ."), "class"),
    "gpls": (partial(gpls, "y ~ ."), "class"),
    "plscox": (partial(plscox, "Surv(time, event) ~ ."), "survival"),
}
VARIANTS = {
    "plsda": [{"classifier": c} for c in ("qda", "logistic", "max")],
    "gpls": [{"method": m} for m in ("irpls", "firth", "bastien", "plsm2")],
    "plscox": [
        {"method": m} for m in ("two_stage", "li_gui", "bastien", "mpls", "irpls")
    ],
}


def once(run):
    """For calls that keep their result, and so cannot be repeated."""
    started = time.perf_counter()
    try:
        return run(), time.perf_counter() - started
    except PlsError:
        return None, float("nan")


def timings(name, data, folder):
    """Each call's name and seconds."""
    call, path, row = MODELS[name][0], Path(folder, "model.html"), data[:1]
    yield "ncomp=5", best_time(lambda: call(data, 5).coef(), 0.3)[1]
    fit, seconds = once(lambda: call(data))
    yield "auto", seconds
    yield "predict one", best_time(lambda: fit.predict(row), 0.1)[1]
    yield "predict all", best_time(lambda: fit.predict(data), 0.3)[1]
    yield "evaluate", once(lambda: fit.evaluate(data))[1]
    yield "summary", once(fit.summary)[1]
    yield "outliers", once(lambda: fit.outliers(data))[1]
    yield "jackknife", once(fit.jackknife)[1]
    yield "plot", once(fit.plot)[1]
    yield "report", once(lambda: fit.report(path))[1]
    yield "save", once(lambda: fit.save(path))[1]
    yield "load", once(lambda: load(path))[1]
    yield "20 bootstraps", once(lambda: fit.bootstrap(20))[1]
    yield "9 shuffles", once(lambda: fit.permutation_test(9))[1]
    yield "2 splits", once(lambda: fit.rerandomize(2))[1]
    for options in VARIANTS.get(name, []):
        yield next(iter(options.values())), once(partial(call, data, 3, **options))[1]


def within_budget(steps):
    """Stop after the call that takes a table's total past the budget."""
    started = time.perf_counter()
    for step in steps:
        yield step
        if time.perf_counter() - started > BUDGET:
            return


def main(wanted):
    matplotlib.use("agg")
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, kind) in MODELS.items():
            list(timings(name, table(40, 10, kind), folder))  # the first use imports
        for n, p in SHAPES:
            for name, (_, kind) in MODELS.items():
                if wanted(label := f"{name} {n}x{p}:"):
                    steps = within_budget(
                        timings(name, table(n, p, kind, seed=3), folder)
                    )
                    print(
                        label, "; ".join(f"{k} {v:.3g}" for k, v in steps), flush=True
                    )
