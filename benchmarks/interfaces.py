"""A fit and its 10-fold validation through each interface, relative to pandas."""

import anndata
import numpy as np
import polars
import pyarrow
from scipy.sparse import csr_array

from plsmodels import plsr
from plsmodels.sklearn import PLSRegressor

from .harness import arrays, best_time, table


def forms(data):
    x, y = arrays(data)
    outcome = data[["y"]].set_axis(data.index.astype(str))
    return {
        "pandas": data,
        "Polars": polars.from_pandas(data),
        "Arrow": pyarrow.table(data),
        "dict, matrix": {"y": y, "x": x},
        "dict, vectors": {name: column.to_numpy() for name, column in data.items()},
        "AnnData": anndata.AnnData(x, outcome),
    }


def timings(fits, rounds=5):
    """The forms take turns, so that a slow spell of the machine favours none."""
    found = {label: [] for label in fits}
    for _ in range(rounds):
        for label, fit in fits.items():
            runs = (lambda fit=fit: fit().coef(), lambda fit=fit: fit().cv.table)
            found[label].append([best_time(run, 0.2)[1] for run in runs])
    return {label: np.min(each, 0) for label, each in found.items()}


def main(wanted):
    print(
        f"{'table':18}{'interface':16}{'fit, s':>9}{'ratio':>7}"
        f"{'validated':>11}{'ratio':>7}"
    )
    for n, p in ((60, 400), (200, 20_000), (1000, 2000), (100_000, 200)):
        if not wanted(name := f"{n:,} x {p:,}"):
            continue
        data = table(n, p, seed=2)
        fits = {
            k: lambda form=form: plsr("y ~ .", form, 10)
            for k, form in forms(data).items()
        }
        xy = arrays(data)
        fits["scikit-learn"] = lambda xy=xy: PLSRegressor(10).fit(*xy).model_
        # Sparse data are set beside the same numbers in a dense table.
        thin = data.where((data > data.quantile(0.95)) | (data.columns == "y"), 0.0)
        matrix = {"y": thin["y"], "x": csr_array(arrays(thin)[0])}
        fits["pandas, 5% full"] = lambda thin=thin: plsr("y ~ .", thin, 10)
        fits["sparse, 5% full"] = lambda matrix=matrix: plsr("y ~ .", matrix, 10)
        for label, (alone, validated) in timings(fits).items():
            if label.startswith("pandas"):
                base = alone, validated
            print(
                f"{name:18}{label:16}{alone:9.4f}{alone / base[0]:7.2f}"
                f"{validated:11.4f}{validated / base[1]:7.2f}",
                flush=True,
            )
