"""Peak memory on data too large to be dense, or to be in memory at all.

    python -m benchmarks.large [sparse] [parquet]

The Parquet files take 3.3 GB in a temporary directory, which is then removed.
"""

from __future__ import annotations

import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pandas as pd

from plsmodels import plsda, plsr

WORKERS, LIMIT = 2, 400e6
COLUMNS, PART = 200, 5000


def peak() -> float:
    """This process's largest resident size so far, in MB."""
    usage = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return usage * (1 if sys.platform == "darwin" else 1024) / 1e6


def sparse() -> None:
    from scipy.sparse import csr_array

    n, p, stored = 50_000, 20_000, 1000
    rng = np.random.default_rng(0)
    # One cell in each run of 20 columns: 5% density, built without a large temporary.
    indices = rng.integers(p // stored, size=(n, stored), dtype=np.int32)
    indices += np.arange(0, p, p // stored, dtype=np.int32)
    values, kind = rng.exponential(size=(n, stored)), rng.integers(2, size=n)
    values[:, :100] *= 1 + kind[:, None] / 2
    starts = np.arange(0, n * stored + 1, stored, dtype=np.int32)
    x = csr_array((values.ravel(), indices.ravel(), starts), shape=(n, p))
    print(f"Sparse {n:,} x {p:,}, {x.nnz / n / p:.0%} stored: {peak():,.0f} MB before")
    fit = plsda("kind ~ X", {"kind": kind, "X": x})
    error = fit.cv.table["error"][fit.ncomp]
    print(f"  ncomp {fit.ncomp}, 10-fold error {error:.3f}, peak {peak():,.0f} MB")
    assert peak() < 2000


def write_part(path: Path, seed: int) -> None:
    mix = np.random.default_rng(0).normal(size=(5, COLUMNS))
    rng = np.random.default_rng([1, seed])
    hidden = rng.normal(size=(PART, 5))
    x = 100 + hidden * [5, 3, 2, 1, 0.5] @ mix + rng.normal(size=(PART, COLUMNS))
    part = pd.DataFrame(x).add_prefix("x")
    part["y"] = hidden.sum(1) + rng.normal(size=PART)
    part.to_parquet(path, compression=None, use_dictionary=False)


def difference(a, b) -> float:
    """The largest gap between two fits' coefficients or validation, relatively."""
    pairs = [(a.coef(), b.coef()), (a.cv.table["rmsep"], b.cv.table["rmsep"])]
    return max(float(abs(u - v).max() / abs(v).max()) for u, v in pairs)


def parquet() -> None:
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    count = int(np.ceil(4 * WORKERS * LIMIT / (8 * COLUMNS * PART)))
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=LIMIT,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        paths = [Path(folder, f"{at:04}.parquet") for at in range(count)]
        for at, path in enumerate(paths):
            write_part(path, at)
        size = sum(path.stat().st_size for path in paths)
        print(f"Parquet {count * PART:,} x {COLUMNS}: {size / 1e6:,.0f} MB on disk")
        started = set(client.nthreads())
        fit = plsr("y ~ .", dd.read_parquet(folder))
        rmsep = fit.cv.table["rmsep"][fit.ncomp]
        peaks = client.run(peak)
        print(f"  ncomp {fit.ncomp}, 10-fold RMSEP {rmsep:.4f}")
        print(f"  workers' peaks {[round(v) for v in peaks.values()]} MB", end="")
        print(f" of {LIMIT / 1e6:.0f} MB each; client and scheduler {peak():,.0f} MB")
        assert set(peaks) == started and max(peaks.values()) < LIMIT / 1e6

        few = list(map(str, paths[:20]))
        expected = plsr("y ~ .", pd.read_parquet(few))
        gap = difference(plsr("y ~ .", dd.read_parquet(few)), expected)
        print(f"  {20 * PART:,} rows against the fit in memory: {gap:.0e}")
        assert gap < 1e-9

        lazy = plsr("y ~ .", dd.read_parquet(few), expected.ncomp)
        expected = expected.update(ncomp=expected.ncomp)
        victim, pid = client.run(os.getpid).popitem()
        threading.Timer(0.5, os.kill, (pid, signal.SIGKILL)).start()
        gap = difference(lazy, expected)
        lost = started - set(client.nthreads())
        print(f"  the same with a worker killed during validation: {gap:.0e}")
        assert lost == {victim} and gap < 1e-9


if __name__ == "__main__":
    for name in sys.argv[1:] or ["sparse", "parquet"]:
        # A process for each, so that its peak is its own.
        job = multiprocessing.get_context("spawn").Process(
            target={"sparse": sparse, "parquet": parquet}[name]
        )
        job.start()
        job.join()
        if job.exitcode:
            sys.exit(job.exitcode)
