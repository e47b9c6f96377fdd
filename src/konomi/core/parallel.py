"""Running independent pieces of work on threads, with the same result on any number of cores.

Pieces are fixed by the data, never by the number of workers, and come back in order.
"""

import contextvars
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class _Team:
    pool: ThreadPoolExecutor
    helpers: int
    stopped: threading.Event = field(default_factory=threading.Event)


_team: contextvars.ContextVar[_Team | None] = contextvars.ContextVar("team", default=None)
cluster: contextvars.ContextVar[Any] = contextvars.ContextVar("cluster", default=None)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _SerialBlas:
    """Keeps BLAS on one thread while any fit runs: its own threads would reorder sums."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.close()


_libraries = cache(ThreadpoolController)
_serial_blas = _SerialBlas()


@contextmanager
def _heeding_ctrl_c(stopped: threading.Event) -> Iterator[None]:
    """Remember Ctrl-C: while Numba compiles, LLVM's callbacks swallow the KeyboardInterrupt."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def interrupt(*_: Any) -> None:
        stopped.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if stopped.is_set():
            raise KeyboardInterrupt from None


@contextmanager
def working(jobs: int | None = None) -> Iterator[None]:
    """Let `each` and `total` use this many threads inside the block. A nested call adds none."""
    if _team.get() is not None:
        yield
        return
    helpers = (jobs or available_cores()) - 1
    with _serial_blas, ThreadPoolExecutor(max(helpers, 1), "konomi") as pool:
        team = _Team(pool, helpers)
        token = _team.set(team)
        try:
            with _heeding_ctrl_c(team.stopped):
                yield
        finally:
            team.stopped.set()  # after Ctrl-C or an error, helpers leave at their next piece
            _team.reset(token)


def heed_stop() -> None:
    """Leave a long piece of work if Ctrl-C or an error has ended the whole."""
    if (team := _team.get()) and team.stopped.is_set():
        raise CancelledError


def each(function: Callable[[T], U], pieces: Sequence[T]) -> list[U]:
    """Apply a function to every piece. The caller works too, so nested calls cannot deadlock."""
    team = _team.get()
    if team is None:
        return [function(piece) for piece in pieces]
    results: dict[int, U] = {}
    failures: dict[int, Exception] = {}
    queue = iter(range(len(pieces)))

    def work() -> None:
        for index in queue:
            heed_stop()
            try:
                results[index] = function(pieces[index])
            except Exception as error:
                failures[index] = error
            if failures:
                return

    helping = [
        team.pool.submit(contextvars.copy_context().run, work)
        for _ in range(min(team.helpers, len(pieces) - 1))
    ]
    work()
    for helper in helping:
        if not helper.cancel():
            helper.result()
    if failures:
        raise failures[min(failures)]  # the first in order, whichever thread met it
    return [results[index] for index in range(len(pieces))]


def apart(function: Callable[[T], U], pieces: Sequence[T]) -> list[U]:
    """As `each`, for long pieces that may go to a cluster: starts, folds, chains and replicates.

    The function may then change only copies of what it refers to.
    """
    own = cluster.get()
    return (
        own.each(function, pieces)
        if own and not own.holds_data and len(pieces) > 1
        else each(function, pieces)
    )


def total(function: Callable[[T], tuple[Any, ...]], blocks: Sequence[T]) -> tuple[Any, ...]:
    """Sum a function's tuple of arrays over blocks, in order, holding few of them at a time."""
    team = _team.get()
    at_once = 8 * (1 + (team.helpers if team else 0))
    sums: tuple[Any, ...] = ()
    for first in range(0, len(blocks), at_once):
        for part in each(function, blocks[first : first + at_once]):
            sums = tuple(a + b for a, b in zip(sums, part, strict=True)) if sums else part
    return sums
