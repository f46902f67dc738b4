"""How the defaults do on held-out rows of real data, and on simulated noise."""

import numpy as np
import pandas as pd

from plsmodels import datasets, gpls, plscox, plsda, plsr

SURV = "Surv(time, event)"


def thirds(call, formula, data, count=50, **options):
    """The same call on stratified training sets of two thirds, with each test set."""
    splits = call(formula, data, 1, cv=2).rerandomize(count, 2 / 3).training
    for _, trains in splits.items():
        yield call(formula, data[trains], **options), data[~trains]


def real_data():
    for call, options in ((plsda, {}), (plsda, {"calibrate": False}), (gpls, {})):
        fits = thirds(call, "tissue ~ log(.)", datasets.load("colon"), **options)
        loss = np.mean([fit.evaluate(test)["log_loss"] for fit, test in fits])
        yield f"colon, {call.__name__} {options or ''}: log loss", loss
    found = []
    for fit, test in thirds(plscox, f"{SURV} ~ .", datasets.load("dlbcl")):
        found.append(
            [
                *fit.evaluate(test)[["concordance", "brier"]],
                fit.evaluate(test, ncomp=0)["brier"],
            ]
        )
    yield from zip(
        ["DLBCL: concordance", "DLBCL: Brier score", "DLBCL: Brier score, no genes"],
        np.mean(found, 0),
    )


def noise(seed, n, p):
    """Outcomes that depend on nothing, or like ``confounded`` on z."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    (death, censoring) = rng.exponential(size=(2, n)) * [[1], [2]]
    return {
        "X": rng.normal(size=(n, p)),
        "confounded": rng.normal(size=(n, p)) + z[:, None],
        "z": z,
        "y": rng.normal(size=n),
        "y_z": rng.normal(size=n) + z,
        "label": rng.permutation(n) < n / 2,
        "time": np.minimum(death, censoring),
        "event": death < censoring,
        "time_z": death * np.exp(-z),
    }


def wide_cohorts(count):
    """Default fits to noise genes beside a covariate whose log hazard ratio is 1."""
    fits = []
    for seed in range(count):
        data = noise(seed, 100, 500)
        censoring = np.random.default_rng([seed, 1]).exponential(2, 100)
        death = data["time_z"]
        data |= {"time": np.minimum(death, censoring), "event": death < censoring}
        fits.append(plscox(f"{SURV} ~ X + adjust(z)", data))
    return fits


def headline(fit, measure):
    return fit.summary().tables["performance"][measure].iloc[0]


def rejected(tests):
    return np.mean([test.p_value <= 0.05 for test in tests])


def pure_noise():
    fits = [
        plsda("label ~ X", noise(s, 60, 2000), select=50, max_ncomp=4)
        for s in range(50)
    ]
    yield (
        "50 of 2,000 noise genes: error",
        np.mean([headline(f, "error") for f in fits]),
    )
    fits = [
        plsda("label ~ X", noise(s, 40, 200), select=50, max_ncomp=3, cv=5)
        for s in range(200)
    ]
    yield "noise, plsda: p <= 0.05", rejected(fit.permutation_test(99) for fit in fits)
    fits = [
        plscox(f"{SURV} ~ X", noise(s, 60, 200), max_ncomp=2, cv=5) for s in range(200)
    ]
    yield (
        "noise, plscox: concordance",
        np.mean([headline(f, "concordance") for f in fits]),
    )
    yield (
        "noise, risk groups: p <= 0.05",
        rejected(fit.risk_groups(n=19) for fit in fits),
    )
    formula = "Surv(time_z, event) ~ confounded + adjust(z)"
    fits = [plscox(formula, noise(s, 60, 200), max_ncomp=2, cv=5) for s in range(200)]
    yield (
        "confounded noise, added value: p <= 0.05",
        rejected(f.added_value(19) for f in fits),
    )
    fits = wide_cohorts(200)
    for calibrate in (True, False):
        each = (fit.update(calibrate=calibrate).proportional_hazards() for fit in fits)
        tests = [table.loc["all"] for table in each]
        yield f"noise, hazards test, {calibrate=}: p <= 0.05", rejected(tests)
    ratios = pd.DataFrame([fit.hazard_ratios().loc["z"] for fit in fits]).median()
    for name in ("calibrated", "hazard_ratio"):
        yield f"noise, covariate's median log ratio: {name}", np.log(ratios[name])
    for call, left in ((plsr, "y"), (plsda, "label"), (gpls, "label"), (plscox, SURV)):
        found = pd.concat(
            [
                call(f"{left} ~ X", noise(s, 50, 1000), 2).bootstrap(200).coef[-1000:]
                for s in range(5)
            ]
        )
        yield (
            f"noise, {call.__name__}: intervals without 0",
            (found["lower"] * found["upper"] > 0).mean(),
        )


def latent(rng, loadings, n):
    scores = rng.normal(size=(n, 3))
    x = scores @ loadings + rng.normal(size=(n, loadings.shape[1]))
    return {"X": x, "y": scores @ [1, 0.5, -0.5] + 0.5 * rng.normal(size=n)}


def levels(n, p):
    """Over 200 training sets: coverage, and fresh and own rows flagged."""
    found = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        loadings = rng.normal(size=(3, p)) * (1 if p < n else 0.3)
        fit, fresh = plsr("y ~ X", latent(rng, loadings, n)), latent(rng, loadings, 100)
        band = fit.predict(fresh, interval="prediction")
        covered = pd.Series(fresh["y"]).between(band["lower"], band["upper"]).mean()
        found.append(
            [covered, *(fit.outliers(rows)["outlier"].mean() for rows in (fresh, None))]
        )
    return np.mean(found, 0)


def intervals():
    for n, p in ((100, 20), (60, 2000)):
        names = ("95% intervals cover", "fresh rows flagged", "training rows flagged")
        yield from zip((f"{n} x {p}: {name}" for name in names), levels(n, p))


def main(wanted):
    for part in (real_data, pure_noise, intervals):
        for name, value in part() if wanted(part.__name__) else ():
            print(f"{name:48}{value:8.3f}", flush=True)
