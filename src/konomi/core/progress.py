"""Progress on standard error, for a person at a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from konomi.core.messages import Message


@contextmanager
def progress(task: Message, steps: float) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs. Yields a function that any thread may call to advance it."""
    if not (sys.stderr and sys.stderr.isatty()) and "ipykernel" not in sys.modules:
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(str(task), total=steps)
        yield lambda done: bars.advance(bar, done)


def announce(message: Message) -> None:
    """Explain a wait, even when standard error is not a terminal."""
    if sys.stderr:
        print(message, file=sys.stderr, flush=True)
