"""Running the pieces of a long job, in order or through joblib."""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ..arrays import spans
from ..threads import MOST_THREADS, in_threads
from .study import Study

T = TypeVar("T")

#: Seconds before a progress bar appears.
PATIENCE = 2.0
#: The last study sent to a Dask cluster, held there while its fit lives.
_SENT: WeakKeyDictionary[Study, Any] = WeakKeyDictionary()


def _watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _with_progress(results: Iterable[T], total: int, label: str) -> Iterator[T]:
    started, bar = time.monotonic(), None
    try:
        for done, result in enumerate(results, 1):
            if bar is not None:
                bar.update()
            elif time.monotonic() - started > PATIENCE and done < total and _watched():
                from tqdm.auto import tqdm

                bar = tqdm(total=total, initial=done, desc=label, leave=False)
            yield result
    finally:
        if bar is not None:
            bar.close()


def _placed(study: Study) -> Any:
    """The study, or under joblib's Dask backend a future of it.

    joblib would scatter it again for each stage of a job, and what is scattered is
    lost with its worker. The result of a task is made again.
    """
    from joblib.parallel import get_active_backend

    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        return study
    future = _SENT.get(study)
    if future is None or future.client is not client or future.cancelled():
        _SENT.clear()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = _SENT[study] = client.submit(_itself, study, pure=False)
    return future


def _itself(study: Study) -> Study:
    return study


@dataclass(frozen=True)
class Workers:
    """The pieces never depend on ``n_jobs``, so neither do the results."""

    n_jobs: int | None = None
    label: str | None = None  # of the progress bar; None for no bar

    def _count(self) -> int:
        # A `joblib.parallel_config` can only be in force if joblib is loaded.
        if self.n_jobs == 1 or (self.n_jobs is None and "joblib" not in sys.modules):
            return 1
        from joblib import effective_n_jobs

        return int(effective_n_jobs(self.n_jobs))

    def map(
        self, function: Callable[..., T], pieces: Sequence[tuple[Any, ...]]
    ) -> Iterator[T]:
        results: Iterable[T]
        # All pieces start with one study. Dask spreads the passes over its own data.
        if len(pieces) > 1 and not pieces[0][0].matrix.remote and self._count() > 1:
            from joblib import Parallel, delayed

            pool = Parallel(self.n_jobs, return_as="generator")
            study = _placed(pieces[0][0])
            results = pool(delayed(function)(study, *piece[1:]) for piece in pieces)
        elif self.n_jobs is None and not pieces[0][0].matrix.remote:
            waves = (pieces[wave] for wave in spans(len(pieces), 4 * MOST_THREADS))
            results = chain.from_iterable(
                in_threads(lambda p: function(*p), w) for w in waves
            )
        else:
            results = (function(*piece) for piece in pieces)
        if self.label is None:
            return iter(results)
        return _with_progress(results, len(pieces), self.label)


#: For work that is already one piece of a larger job.
ALONE = Workers(1)
