"""Seconds for every public call of each model, on tables of several shapes.

The last four shapes, ten times the rows or columns, run only when named.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib

from plsmodels import PlsError, gpls, load, plscox, plsda, plsr

from .harness import best_time, table

SHAPES = [(60, 400), (200, 20_000), (1000, 2000), (100_000, 200)]
LARGER = [(2000, 20_000), (200, 200_000), (1_000_000, 200), (100_000, 2000)]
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


def timings(name, data, folder, resample):
    call, path, row = MODELS[name][0], Path(folder, "model.html"), data[:1]
    yield "fit, ncomp=5", best_time(lambda: call(data, 5).coef(), 0.3)[1]
    fit, seconds = once(lambda: call(data))
    yield "fit, auto", seconds
    yield "summary", once(fit.summary)[1]
    yield "predict 1", best_time(lambda: fit.predict(row), 0.1)[1]
    yield "predict all", best_time(lambda: fit.predict(data), 0.3)[1]
    yield "evaluate", once(lambda: fit.evaluate(data))[1]
    if not resample:
        return
    yield "outliers", once(lambda: fit.outliers(data))[1]
    yield "jackknife", once(fit.jackknife)[1]
    yield "20 bootstraps", once(lambda: fit.bootstrap(20))[1]
    yield "9 shuffles", once(lambda: fit.permutation_test(9))[1]
    yield "2 splits", once(lambda: fit.rerandomize(2))[1]
    yield "plot", once(fit.plot)[1]
    yield "report", once(lambda: fit.report(path))[1]
    yield "save", once(lambda: fit.save(path))[1]
    yield "load", once(lambda: load(path))[1]
    for options in VARIANTS.get(name, []):
        yield (
            f"fit, {[*options.values()][0]}",
            once(lambda options=options: call(data, 3, **options).coef)[1],
        )


def main(wanted):
    matplotlib.use("agg")
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, kind) in MODELS.items():
            list(
                timings(name, table(40, 10, kind), folder, True)
            )  # the first use imports
        for n, p in SHAPES + LARGER * (not wanted("")):
            for name, (_, kind) in MODELS.items():
                if wanted(label := f"{name} {n}x{p}"):
                    found = timings(
                        name, table(n, p, kind, seed=3), folder, (n, p) in SHAPES
                    )
                    print(
                        f"{label}:",
                        "; ".join(f"{k} {v:.3g}" for k, v in found),
                        flush=True,
                    )
