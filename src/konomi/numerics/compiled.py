"""Numba compilation with a cache that is safe to trust, and optional."""

import hashlib
import inspect
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from konomi.core.messages import say
from konomi.core.progress import announce

F = TypeVar("F", bound=Callable[..., Any])

_SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def inner(function: F) -> F:
    """Compile a function that only other compiled functions call."""
    settings = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(**_SETTINGS, **settings)(function))


def compiled(function: F) -> F:
    """Compile a function on its first call, and keep the machine code for later runs."""
    # Numba checks only the function's own file for edits. It names the cache file after
    # the function, so a digest of the callees' files in that name covers them too.
    sources = b"".join(Path(file).read_bytes() for file in sorted(_source_files(function)))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    try:
        return cast(F, numba.njit(**_SETTINGS, no_cfunc_wrapper=True, cache=True)(function))
    except RuntimeError:  # no folder is writable, so every run compiles
        return cast(F, numba.njit(**_SETTINGS, no_cfunc_wrapper=True)(function))


def _source_files(function: Callable[..., Any]) -> set[str]:
    files = {function.__code__.co_filename}
    for name in function.__code__.co_names:
        used = function.__globals__.get(name)
        if hasattr(used, "py_func"):
            files |= _source_files(cast(Any, used).py_func)
        elif inspect.ismodule(used) and used.__name__.startswith("konomi."):
            files.add(inspect.getfile(used))
    return files


class _CompileNotice(event.Listener):
    """Says once why the first run is slow. Code loaded from the cache raises no such event."""

    def __init__(self) -> None:
        self._unsaid = threading.Lock()

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("konomi.") and self._unsaid.acquire(blocking=False):
            announce(say("word.compiling"))

    def on_end(self, ended: Any) -> None:
        """Nothing to add: the result follows."""


event.register("numba:compile", _CompileNotice())
