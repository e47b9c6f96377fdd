"""Writing files so that a failure never damages what was there."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from konomi.core.errors import KonomiError

PathLike = str | os.PathLike[str]


_fence: ContextVar[tuple[Path, ...]] = ContextVar("fence", default=())


@contextmanager
def only_within(*folders: Path) -> Iterator[None]:
    """Refuse every file outside these folders in this block, whatever a study file names."""
    token = _fence.set(tuple(own.resolve() for own in folders))
    try:
        yield
    finally:
        _fence.reset(token)


def fenced(path: Path) -> Path:
    if (folders := _fence.get()) and not any(map(path.resolve().is_relative_to, folders)):
        raise KonomiError("error.outside", file=path)
    return path


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its target first, and only then move them all into place."""
    drafts: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            target = fenced(path).resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".konomi-{secrets.token_hex(6)}.tmp")
            with draft.open("xb") as file:
                drafts[target] = draft
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise KonomiError("error.cannot_write", "out", path=path, reason=error.strerror) from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
