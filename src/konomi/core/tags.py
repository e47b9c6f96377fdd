"""Stable names for the types that a saved result may hold."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)

BUILT_IN = ("float", "map", "table", "array")
TYPES: dict[str, type] = {}
TAGS: dict[type, str] = {}


def stored(tag: str) -> Callable[[T], T]:
    """Let a dataclass be saved. The tag and field names are part of the file format."""

    def register(cls: T) -> T:
        assert tag not in (*BUILT_IN, *TYPES), tag
        TYPES[tag], TAGS[cls] = cls, tag
        return cls

    return register
