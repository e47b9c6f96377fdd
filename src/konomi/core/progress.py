"""Progress on standard error, for a person at a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from konomi.core.messages import Message

# A front end sets this to hear of the task and its share done, in place of the bar.
watcher: ContextVar[Callable[[Message, float], None] | None] = ContextVar("watcher", default=None)


class _Advance(partial[None]):
    def __reduce__(self) -> Any:
        """A copy that is sent to a worker has no bar to move."""
        return partial, (float,)


@contextmanager
def progress(task: Message, steps: float) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs. Yields a function that any thread may call to advance it."""
    if watch := watcher.get():
        done = 0.0

        def advance(more: float) -> None:
            nonlocal done
            done += more
            watch(task, done / (steps or 1))

        yield _Advance(advance)
        return
    if not (sys.stderr and sys.stderr.isatty()) and "ipykernel" not in sys.modules:
        yield lambda more: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(str(task), total=steps)
        yield _Advance(bars.advance, bar)


def announce(message: Message) -> None:
    """Explain a wait, even when standard error is not a terminal."""
    if watch := watcher.get():
        watch(message, 0)
    elif sys.stderr:
        print(message, file=sys.stderr, flush=True)
