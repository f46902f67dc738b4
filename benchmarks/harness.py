"""Simulated tables, timing, and the printed rows."""

import io
import os
import platform
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

HEADER = (
    f"{'work':44}{'ours, s':>9}{'MB':>6}  {'peer':16}{'s':>9}{'ratio':>8}{'aim':>6}"
    f"{'differs':>9}"
)


def describe_machine():
    packages = ("numpy", "pandas", "ikpls", "scikit-learn", "statsmodels", "lifelines")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"{os.cpu_count()} cores, {platform.machine()}; {versions}"


def predictors(n, p, seed=0, order="F"):
    """Thirty factors of falling strength, plus noise, around nonzero means."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 30))
    x = np.empty((n, p), order=order)
    for start in range(0, p, 2000):
        width = min(2000, p - start)
        loadings = rng.normal(size=(30, width)) / np.arange(1, 31)[:, None] ** 0.7
        x[:, start : start + width] = factors @ loadings + rng.normal(
            5, 0.5, (n, width)
        )
    signal = factors[:, :8].sum(1) / 8**0.5
    return (
        pd.DataFrame(x, copy=False).rename(columns="x{}".format, copy=False),
        signal,
        rng,
    )


def table(n, p, kind="number", seed=0, order="F"):
    """The outcome, then the predictors; by columns in memory, as from ``read_csv``."""
    frame, signal, rng = predictors(n, p, seed, order)
    if kind == "survival":
        death, censoring = rng.exponential(np.exp(-signal)), rng.exponential(2, n)
        outcome = {"time": np.minimum(death, censoring), "event": death < censoring}
    elif kind == "several":
        outcome = {
            f"y{j}": signal * j + frame.iloc[:, j] + rng.normal(size=n)
            for j in (1, 2, 3)
        }
    elif kind == "class":
        outcome = {"y": (2 * signal + rng.logistic(size=n) > 0).astype(int)}
    else:
        outcome = {"y": signal + 0.3 * rng.normal(size=n)}
    for place, (name, values) in enumerate(outcome.items()):
        frame.insert(place, name, values)
    return frame


def arrays(frame, outcomes=1):
    """X and y for a peer, without a needless copy."""
    return frame.iloc[:, outcomes:].to_numpy(), frame.iloc[
        :, :outcomes
    ].to_numpy().squeeze()


def best_time(run, budget=1.0):
    """The answer, and the least of the timings taken within about the budget."""
    timings = []
    while sum(timings) < budget or len(timings) < 2 and timings[0] < 8:
        started = time.perf_counter()
        answer = run()
        timings.append(time.perf_counter() - started)
    return answer, min(timings)


def peak_megabytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def in_r(library, frame, code):
    """Time R code that sees ``data``, a matrix, and gives numbers; or None."""
    rscript = os.environ.get(f"RSCRIPT_{library.upper()}") or shutil.which("Rscript")
    check = [rscript, "-e", f"library({library})"]
    if not rscript or subprocess.run(check, capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data"), Path(folder, "out")
        frame.to_numpy(float).T.tofile(data)
        script = f"""
            library({library})
            data <- matrix(readBin("{data}", "double", {frame.size}), {len(frame)})
            run <- function() {{ {code} }}
            seconds <- c()
            while (length(seconds) < 20 && sum(seconds) < 3)
                seconds <- c(seconds, system.time(answer <- run())[["elapsed"]])
            writeBin(c(min(seconds), as.double(answer)), "{out}")"""
        subprocess.run(
            [rscript, "-"], input=script, text=True, check=True, capture_output=True
        )
        seconds, *answer = np.fromfile(out)
    return np.array(answer), seconds


@dataclass
class Peer:
    """The fastest of ``ways`` counts. It does only ``share`` of the work."""

    name: str
    ways: list
    aim: float | None = None
    share: float = 1.0
    timed: bool = False  # a way gives its own (answer, seconds), or None

    def measure(self):
        with redirect_stdout(io.StringIO()):  # ikpls prints, whatever it is told
            found = [way() if self.timed else best_time(way) for way in self.ways]
        return min(filter(None, found), key=lambda each: each[1], default=None)


def race(name, ours, *peers):
    """Print a row per peer. A peer that does a share gives the first of our numbers."""
    answer, seconds = best_time(ours)
    results = [peer.measure() for peer in peers]
    # Quick rivals take more turns, so that a slow spell of the machine favours neither.
    quick = [i for i, found in enumerate(results) if found and found[1] < 1]
    for _ in range(2 * (seconds < 1)):
        seconds = min(seconds, best_time(ours)[1])
        for i in quick:
            results[i] = min(results[i], peers[i].measure(), key=lambda each: each[1])
    memory = f"{peak_megabytes(ours):.0f}" if seconds < 5 else "-"  # tracing is slow
    left = f"{name:44}{seconds:9.4f}{memory:>6}"
    for peer, found in zip(peers, results, strict=True):
        if found is None:
            continue
        theirs = np.ravel(found[0]).astype(float)
        ratio = found[1] / peer.share / seconds
        own = np.ravel(answer)[: len(theirs)].astype(float)
        differs = np.abs(own - theirs).max() / np.abs(theirs).max()
        label = peer.name + "*" * (peer.share < 1)
        aim = f"{peer.aim or '':>6}"
        verdict = "  MISSED" if peer.aim and ratio < peer.aim else ""
        print(
            f"{left}  "
            f"{label:16}{ratio * seconds:9.4f}{ratio:8.1f}{aim}{differs:9.0e}{verdict}",
            flush=True,
        )
        left = " " * len(left)
