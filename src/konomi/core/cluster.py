"""Work on a Dask cluster. Only this module imports Dask, and only when a scheduler is named.

Everything that workers hold is the result of a pure task, so Dask remakes what a lost worker had.
"""

import pickle
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import konomi
from konomi.core import parallel
from konomi.core.errors import KonomiError
from konomi.core.kept import Kept, rows_of, with_rows

try:
    import cloudpickle
    import dask
    import distributed
except ImportError:
    raise KonomiError("cluster.no_dask", "scheduler") from None

T = TypeVar("T")
U = TypeVar("U")

CONNECT_SECONDS, NO_WORKER_SECONDS, LOOK_EVERY = 3, 20, 0.25


class _Held:
    """A task's result. Dask moves and spills by size, which it cannot tell for our own types."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        arrays: list[pickle.PickleBuffer] = []
        rest = cloudpickle.dumps(self.value, 5, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(own).nbytes for own in arrays)


def _on_worker(version: str, function: bytes, *inputs: _Held) -> _Held:
    """A fault in the data comes back as a value, so that no worker logs it as its own."""
    try:
        if version != konomi.__version__:
            raise KonomiError(
                "cluster.version", "scheduler", ours=version, theirs=konomi.__version__
            )
        with parallel.working(1):
            return _Held(pickle.loads(function)(*map(_opened, inputs)))
    except KonomiError as error:
        return _Held(error)


def _opened(held: _Held) -> Any:
    if isinstance(held.value, KonomiError):
        raise held.value
    return held.value


class Cluster:
    """A recipe is a result that nobody has asked for yet. It is made when needed, and not kept."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.holds_data = False  # its workers are then busy with blocks, and not with whole starts

    def recipe(self, function: Callable[..., Any], *inputs: Any) -> Any:
        pickled = cloudpickle.dumps(function)
        return dask.delayed(_on_worker, pure=False)(konomi.__version__, pickled, *inputs)

    def keep(self, function: Callable[..., Any], *inputs: Any, kind: str = "read") -> Any:
        """Start a function of other kept results.

        Dask learns how long each `kind` takes, and so does not move data for a short task.
        """
        pickled, key = cloudpickle.dumps(function), f"konomi_{kind}-{uuid.uuid4().hex}"
        return self.client.submit(_on_worker, konomi.__version__, pickled, *inputs, key=key)

    def keep_all(self, recipes: list[Any]) -> list[Any]:
        return list(self.client.compute(recipes))

    def results(self, kept: list[Any]) -> list[Any]:
        manned = time.monotonic()
        try:
            while True:
                parallel.heed_stop()
                try:
                    for own in reversed(kept):
                        if not own.done():
                            own.exception(LOOK_EVERY)  # waits, whichever client is the default
                    return list(map(_opened, self.client.gather(kept)))
                except TimeoutError:
                    manned = time.monotonic() if self.client.nthreads() else manned
                if time.monotonic() - manned > NO_WORKER_SECONDS:
                    raise KonomiError("cluster.no_workers", "scheduler")
        except distributed.KilledWorker as error:
            raise KonomiError("cluster.killed", "scheduler") from error
        except (OSError, ImportError, distributed.client.FuturesCancelledError) as error:
            raise KonomiError("cluster.failed", "scheduler", reason=str(error)[:300]) from error

    def each(self, function: Callable[[T], U], pieces: Sequence[T]) -> list[U]:
        shared = self.keep(lambda: function)  # it may hold the data, so it travels once
        return self.results(
            [self.keep(lambda call, own=own: call(own), shared, kind="apart") for own in pieces]
        )


class KeptByWorkers(Kept[T]):
    """An item is a worker's own `Kept`, with the respondents that it covers."""

    def __init__(self, cluster: Cluster, items: list[tuple[Any, slice]]) -> None:
        super().__init__(items)
        self._cluster = cluster

    def __reduce__(self) -> Any:
        raise TypeError("a function that is sent to workers refers to all of their data")

    def _started(self, method: Callable[..., Any], function: Any, by_person: Any) -> list[Any]:
        return [
            self._cluster.keep(
                partial(
                    method, function=with_rows(function, rows_of(by_person, people), people.start)
                ),
                kept,
                kind=method.__name__,
            )
            for kept, people in self._items
        ]

    def every(self, step: int) -> Kept[T]:
        return KeptByWorkers(self._cluster, self._items[::step])

    def each(self, function: Callable[..., U], *by_person: Any) -> list[U]:
        found = self._cluster.results(self._started(Kept.each, function, by_person))
        return [own for some in found for own in some]

    def total(self, function: Callable[..., tuple[Any, ...]], *by_person: Any) -> tuple[Any, ...]:
        found = self._cluster.results(self._started(Kept.total, function, by_person))
        return tuple(map(sum, zip(*found, strict=True)))

    def made(self, function: Callable[..., list[U]], *by_person: Any) -> Kept[U]:
        made, spans = self._started(Kept.made, function, by_person), (s for _, s in self._items)
        return KeptByWorkers(self._cluster, list(zip(made, spans, strict=True)))


@contextmanager
def connected(scheduler: Any) -> Iterator[Cluster]:
    """`scheduler` is an address, or a client, which is left open."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            address = getattr(scheduler, "scheduler_address", str(scheduler))
            try:
                client = distributed.Client(address, set_as_default=False, timeout=CONNECT_SECONDS)
            except (OSError, ValueError) as error:
                raise KonomiError("cluster.unreachable", "scheduler", address=address) from error
            stack.callback(client.close, CONNECT_SECONDS)
        if client.status != "running":
            raise KonomiError("cluster.closed", "scheduler")
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"})
        )
        stack.callback(parallel.cluster.reset, parallel.cluster.set(own := Cluster(client)))
        yield own
