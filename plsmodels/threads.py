"""Sharing out work that BLAS does not spread well: copies and small products."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Generic, TypeVar

from .arrays import spans

S = TypeVar("S")
T = TypeVar("T")

#: Each thread holds a piece of work in memory, and Python serves only so many.
MOST_THREADS = 4
#: Under this many numbers, a pass gains less from our threads than it loses to BLAS's,
#: which spin for a while after each call.
LARGE = 8_000_000

_busy = threading.Lock()


class cached(Generic[T]):
    """``functools.cached_property``, without the lock that Python 3.11 shares among all
    instances, which would make threads with problems of their own take turns."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: Any = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _in_runs(function: Callable[[S], T], items: list[S], count: int) -> list[T]:
    """Each thread takes a few long runs, since every hand-over costs a wait."""
    from concurrent.futures import ThreadPoolExecutor

    stop = threading.Event()

    def run(part: slice) -> list[T]:
        return [function(item) for item in items[part] if not stop.is_set()]

    with ThreadPoolExecutor(count) as pool:
        try:
            parts = spans(len(items), len(items) // (5 * count))
            return [each for found in pool.map(run, parts) for each in found]
        finally:  # after an error or Ctrl-C, start nothing more
            stop.set()


def in_threads(function: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """``map``, on no more cores than BLAS is allowed, which it gives up meanwhile."""
    items = list(items)
    if len(items) < 2 or not _busy.acquire(blocking=False):
        return list(map(function, items))
    try:
        cores = min((each.num_threads for each in _blas().lib_controllers), default=1)
        if (count := min(cores, len(items), MOST_THREADS)) < 2:
            return list(map(function, items))
        with _blas().limit(limits=cores // count):
            return _in_runs(function, items, count)
    finally:
        _busy.release()
