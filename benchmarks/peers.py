"""The work that users wait for, beside the fastest way each peer has of doing it.

Both sides start from the same DataFrame. A * marks a time that is extrapolated.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from ikpls.fast_cross_validation.numpy import PLS as FastPLS
from ikpls.numpy import PLS
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import (
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from plsmodels import compare, datasets, gpls, plscox, plsda, plsr
from plsmodels.arrays import WIDEST_GRAM

from .harness import HEADER, Peer, arrays, in_r, race, table


def ikpls(kind, algorithm, scale):
    return kind(algorithm, scale_X=scale, scale_Y=False, ddof=1)


def single_fit(name, n, p, ncomp, order="F"):
    data = table(n, p, order=order)

    def with_ikpls(algorithm):
        model = ikpls(PLS, algorithm, False)
        model.fit(*arrays(data), ncomp)
        return model.B[-1]

    in_pls = f"coef(plsr(data[, 1] ~ data[, -1], {ncomp}, model = FALSE))"
    race(
        name,
        lambda: plsr("y ~ .", data, ncomp).coef().iloc[1:],
        Peer(
            "ikpls", [partial(with_ikpls, a) for a in ((1, 2) if n > p else (1,))], 1.2
        ),
        Peer(
            "scikit-learn",
            [lambda: PLSRegression(ncomp, scale=False).fit(*arrays(data)).coef_],
            6 if p > n else None,
        ),
        Peer("R pls", [lambda: in_r("pls", data, in_pls)], timed=True),
    )


def squared_errors(y, predicted):
    return ((predicted - y) ** 2).sum((1, 2))


def validated_fit(name, n, p, ncomp, count, scale, aim, order="F"):
    data = table(n, p, order=order)
    cv = "loo" if count == n else count
    folds = plsr("y ~ .", data, 1, cv=cv).cv.folds.to_numpy()

    def ours():
        fit = plsr("y ~ .", data, ncomp, scale=scale, cv=cv)
        fit.coef()
        return fit.cv.table["rmsep"].iloc[1:]

    def with_ikpls(kind, algorithm, jobs):
        x, y = arrays(data)
        ikpls(PLS, algorithm, scale).fit(x, y, ncomp)
        # Its fast route forms X'X, and on threads OpenBLAS can crash at such a size.
        with threadpool_limits(1 if kind is FastPLS and p > WIDEST_GRAM else None):
            found = ikpls(kind, algorithm, scale).cross_validate(
                x, y, ncomp, folds, squared_errors, n_jobs=jobs, verbose=0
            )
        return np.sqrt(sum(found.values()) / n)

    routes = [(FastPLS, 2)] if n > p else [(PLS, 1), (FastPLS, 1)]
    segments = ", ".join(map(str, folds)) if n < 1000 else None
    in_pls = f"""fit <- plsr(data[, 1] ~ data[, -1], {ncomp},
        scale = {str(scale).upper()}, validation = "CV",
        segments = split(1:{n}, c({segments})), model = FALSE)
        sqrt(fit$validation$PRESS / {n})"""
    peers = [
        Peer(
            "ikpls",
            [partial(with_ikpls, *r, jobs) for r in routes for jobs in (1, -1)],
            aim,
        )
    ]
    if segments and count * n * p < 1e8:
        peers.append(Peer("R pls", [lambda: in_r("pls", data, in_pls)], timed=True))
    race(name, ours, *peers)


def permutations(name):
    data, tried = table(100, 5000), 10
    fit = plsr("y ~ .", data, 10, scale=True)
    folds = fit.cv.folds.to_numpy()

    def with_ikpls(kind, jobs):
        (x, y), rng = arrays(data), np.random.default_rng(0)
        shuffles = [y, *(rng.permutation(y) for _ in range(tried - 1))]
        model = ikpls(kind, 1, True)
        found = [
            model.cross_validate(
                x, each, 10, folds, squared_errors, n_jobs=jobs, verbose=0
            )
            for each in shuffles
        ]
        return 1 - sum(found[0].values())[-1] / (100 * y.var())

    ways = [
        partial(with_ikpls, kind, jobs) for kind in (PLS, FastPLS) for jobs in (1, -1)
    ]
    race(
        name,
        lambda: plsr("y ~ .", data, 10, scale=True).permutation_test(999).observed,
        Peer("ikpls", ways, 100, tried / 1000),
    )


def bootstraps(name, scale):
    data, tried = table(100, 5000), 100

    def with_ikpls():
        (x, y), rng, found = arrays(data), np.random.default_rng(0), []
        for rows in [slice(None), *rng.integers(100, size=(tried - 1, 100))]:
            model = ikpls(PLS, 1, scale)
            model.fit(x[rows], y[rows], 5)
            found.append(model.B[-1, :, 0] / (model.X_std.ravel() if scale else 1))
        return found[0]

    race(
        name,
        lambda: (
            plsr("y ~ .", data, 5, scale=scale)
            .bootstrap(1000)
            .coef["estimate"]
            .iloc[1:]
        ),
        Peer("ikpls", [with_ikpls], None if scale else 10, tried / 1000),
    )


def welch_ranks(x, y):
    """Scores under which the best k are half from each tail of Welch's t."""
    a, b = x[y == 0], x[y == 1]
    t = (a.mean(0) - b.mean(0)) / np.sqrt(
        a.var(0, ddof=1) / len(a) + b.var(0, ddof=1) / len(b)
    )
    return np.abs(t.argsort().argsort() - (len(t) - 1) / 2)


class Scores(PLSRegression):
    def fit_transform(self, x, y):
        return self.fit(x, y).transform(x)


def pipeline(select, method, classifier):
    reducer = Scores(3, scale=False) if method == "pls" else PCA(3)
    return make_pipeline(
        SelectKBest(welch_ranks, k=select), StandardScaler(), reducer, classifier()
    )


def selected_leave_one_out(name):
    data = table(72, 7129, "class")
    model = pipeline(50, "pls", LinearDiscriminantAnalysis)
    ways = [
        lambda jobs=jobs: cross_val_predict(
            model, *arrays(data), cv=LeaveOneOut(), n_jobs=jobs
        )
        for jobs in (1, -1)
    ]

    def ours():
        found = plsda("y ~ .", data, 3, select=50, cv="loo").cv
        assert len(found.table) == 4
        return found.predictions()

    race(name, ours, Peer("scikit-learn", ways, 20))


def paper_table(name):
    """100 splits, 5 gene counts and 4 pairs of methods, with leave-one-out in each."""
    data = table(72, 7129, "class")
    classifiers = {
        "qda": QuadraticDiscriminantAnalysis,
        "logistic": partial(
            LogisticRegression, C=np.inf, solver="newton-cholesky", max_iter=25
        ),
    }
    labels = [
        (k, m, c)
        for k in (50, 100, 500, 1000, 1500)
        for c in classifiers
        for m in ("pls", "pca")
    ]
    base = partial(plsda, "y ~ .", data, 3, cv="loo", calibrate=False, n_jobs=-1)
    trains = base().rerandomize(1, stratify=False).training[1].to_numpy()

    def ours():
        first = base()
        fits = {
            (k, m, c): first.update(
                select=k,
                method=m,
                classifier=c,
                firth=False if c == "logistic" else None,
            )
            for k, m, c in labels
        }
        return compare(fits, n=100, stratify=False).splits.xs(1, level="split")[
            "test_correct"
        ]

    def with_sklearn(jobs):
        (x, y), found = arrays(data), []
        for select, method, classifier in labels:
            model = pipeline(select, method, classifiers[classifier])
            cross_val_predict(
                model, x[trains], y[trains], cv=LeaveOneOut(), n_jobs=jobs
            )
            found.append(
                (
                    model.fit(x[trains], y[trains]).predict(x[~trains]) == y[~trains]
                ).sum()
            )
        return found[:2]

    race(
        name,
        ours,
        Peer(
            "scikit-learn", [partial(with_sklearn, jobs) for jobs in (1, -1)], 30, 0.01
        ),
    )


def standardised(x):
    return (x - x.mean(0)) / x.std(0, ddof=1)


def per_gene(name, data, outcomes, ours, slope, aim):
    """Bastien's first weights. The peer fits 33 genes for each of the 3 components."""
    x = standardised(arrays(data, outcomes)[0][:, :33])
    scores = standardised(ours().scores().to_numpy())

    def weights():
        first = ours().loading_weights().iloc[:33, 0]
        return first / np.linalg.norm(first)

    def loop():
        slopes = [
            [slope(np.column_stack([scores[:, :a], gene])) for gene in x.T]
            for a in range(3)
        ]
        return slopes[0] / np.linalg.norm(slopes[0])

    peer = "lifelines" if outcomes == 2 else "statsmodels"
    race(name, weights, Peer(peer, [loop], aim, 33 / (data.shape[1] - outcomes)))


def cox_per_gene(name):
    data = datasets.load("dlbcl")
    outcome = data[["time", "event"]]

    def slope(terms):
        frame = pd.DataFrame(terms, data.index).join(outcome)
        return CoxPHFitter().fit(frame, "time", "event").params_.iloc[-1]

    per_gene(
        name,
        data,
        2,
        lambda: plscox("Surv(time, event) ~ .", data, 3, method="bastien"),
        slope,
        400,
    )


def logistic_per_gene(name):
    data = table(62, 2000, "class")
    y = data["y"].to_numpy()

    def slope(terms):
        return (
            sm.GLM(y, np.column_stack([np.ones(62), terms]), sm.families.Binomial())
            .fit()
            .params[-1]
        )

    per_gene(
        name, data, 1, lambda: gpls("y ~ .", data, 3, method="bastien"), slope, 100
    )


def default_cox(name):
    data = datasets.load("dlbcl")
    folds = plscox("Surv(time, event) ~ .", data).cv.folds.to_numpy()

    def components(x, outcome, ncomp):
        times = outcome["time"].to_numpy()
        at_risk = (times >= times[:, None]).sum(1)
        expected = (times <= times[:, None]) @ (outcome["event"].to_numpy() / at_risk)
        martingale = outcome["event"] - expected
        logs = outcome["event"] * np.log(np.maximum(expected, 1e-300))
        residuals = np.sign(martingale) * np.sqrt(-2 * (martingale + logs))
        return PLSRegression(ncomp).fit(x, residuals)

    def cox(scores, outcome):
        return CoxPHFitter().fit(
            pd.DataFrame(scores, outcome.index).join(outcome), "time", "event"
        )

    def stitched():
        x, outcome, found = arrays(data, 2)[0], data[["time", "event"]], np.zeros(10)
        for out in (folds == fold for fold in np.unique(folds)):
            model, test = components(x[~out], outcome[~out], 10), outcome[out]
            scores = model.transform(x[out])
            for a in range(1, 11):
                risk = (
                    scores[:, :a] @ cox(model.x_scores_[:, :a], outcome[~out]).params_
                )
                found[a - 1] += (
                    concordance_index(test["time"], -risk, test["event"]) / 10
                )
        cox(components(x, outcome, found.argmax() + 1).x_scores_, outcome)
        return found.argmax() + 1

    def ours():
        fit = plscox("Surv(time, event) ~ .", data)
        fit.coef()
        return fit.ncomp

    race(name, ours, Peer("scikit-learn + l.", [stitched], 10))


def ridge(name, validate):
    data = datasets.load("colon")
    data = (
        np.log(data.iloc[:, 1:])
        .assign(y=1 * (data["tissue"] == "tumor"))
        .iloc[:, ::-1]
        .copy()
    )
    folds = gpls("y ~ .", data, 3).cv.folds
    # rpls scales with divisor n, so its penalty is a little larger for the same fit.
    one = """rpls(data[kept, 1], data[kept, -1], 200 * sum(kept) / (sum(kept) - 1), 3,
        data[rows, -1])"""
    if validate:
        code = f"""folds <- c({", ".join(map(str, folds))}); found <- numeric(62)
            for (f in 1:10) {{ rows <- folds == f; kept <- !rows
                found[rows] <- {one}$proba.test }}
            found"""
    else:
        code = f"kept <- rep(TRUE, 62); rows <- 1:2; {one}$Coefficients"

    def ours():
        fit = gpls("y ~ .", data, 3)
        return fit.cv.predictions() if validate else fit.coef()

    race(
        name,
        ours,
        Peer(
            "R plsgenomics",
            [lambda: in_r("plsgenomics", data, code)],
            10 if validate else 5,
            timed=True,
        ),
    )


ROWS = {
    "fit, 200 x 20,000": (single_fit, 200, 20_000, 10),
    "fit, 200 x 20,000, by rows": (single_fit, 200, 20_000, 10, "C"),
    "fit, 100,000 x 200": (single_fit, 100_000, 200, 20),
    "fit, 100,000 x 200, by rows": (single_fit, 100_000, 200, 20, "C"),
    "10-fold, 200 x 20,000": (validated_fit, 200, 20_000, 10, 10, False, 8),
    "10-fold, 200 x 20,000, scaled": (validated_fit, 200, 20_000, 10, 10, True, 3),
    "leave-one-out, 200 x 20,000": (validated_fit, 200, 20_000, 10, 200, False, 100),
    "leave-one-out, 200 x 20,000, scaled": (
        validated_fit,
        200,
        20_000,
        10,
        200,
        True,
        10,
    ),
    "10-fold, 100,000 x 200, scaled": (validated_fit, 100_000, 200, 20, 10, True, 2),
    "10-fold, 100,000 x 200, scaled, by rows": (
        validated_fit,
        100_000,
        200,
        20,
        10,
        True,
        2,
        "C",
    ),
    "leave-one-out, 60 x 401": (validated_fit, 60, 401, 10, 60, False, 4),
    "999 permutations, 100 x 5,000, scaled": (permutations,),
    "1,000 bootstraps, 100 x 5,000": (bootstraps, False),
    "1,000 bootstraps, 100 x 5,000, scaled": (bootstraps, True),
    "plsda, select=50, leave-one-out, 72 x 7,129": (selected_leave_one_out,),
    "plsda, Table 3, 72 x 7,129, n_jobs=-1": (paper_table,),
    "plscox, bastien, DLBCL": (cox_per_gene,),
    "plscox, the default call, DLBCL": (default_cox,),
    "gpls, fit, colon": (ridge, False),
    "gpls, 10-fold, colon": (ridge, True),
    "gpls, bastien, 62 x 2,000": (logistic_per_gene,),
}


def main(wanted):
    warnings.simplefilter("ignore")  # the peers' own, about separated classes
    print(HEADER)
    for name, (run, *arguments) in ROWS.items():
        if wanted(name):
            run(name, *arguments)
