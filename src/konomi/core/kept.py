"""Stretches of respondents, which a fitter reaches only through functions.

They may therefore be in this process or on a cluster. A function must not refer to anything large,
since it is sent to them; arrays with a row for each respondent go as `by_person`.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from konomi.core import parallel

T = TypeVar("T")
U = TypeVar("U")


def rows_of(by_person: Sequence[Any], people: slice, first: int = 0) -> list[Any]:
    """An array with one row serves everyone."""
    rows = slice(people.start - first, people.stop - first)
    return [own if len(own) == 1 else own[rows] for own in by_person]


def with_rows(
    function: Callable[..., U], by_person: Sequence[Any], first: int = 0
) -> Callable[[Any], U]:
    if not by_person:
        return function
    return lambda item: function(item, *rows_of(by_person, item.people, first))


class Kept(Generic[T]):
    """Each item has `people`, its slice of all respondents."""

    def __init__(self, items: list[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def every(self, step: int) -> "Kept[T]":
        return Kept(self._items[::step])

    def each(self, function: Callable[..., U], *by_person: Any) -> list[U]:
        return parallel.each(with_rows(function, by_person), self._items)

    def total(self, function: Callable[..., tuple[Any, ...]], *by_person: Any) -> tuple[Any, ...]:
        return parallel.total(with_rows(function, by_person), self._items)

    def made(self, function: Callable[..., list[U]], *by_person: Any) -> "Kept[U]":
        """New items, each kept where the one that it was made from is."""
        return Kept([item for some in self.each(function, *by_person) for item in some])
