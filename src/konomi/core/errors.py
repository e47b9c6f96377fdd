"""The one error that bad input raises."""

import difflib
import unicodedata
from collections.abc import Iterable
from functools import partial
from typing import Any

from konomi.core.messages import Message, say


class KonomiError(Exception):
    """A fault in the data or options. `parameter` names the option at fault, where there is one."""

    def __init__(self, message_id: str, /, parameter: str | None = None, **args: Any) -> None:
        super().__init__(message_id)
        self.message = say(message_id, **args)
        self.parameter = parameter

    def render(self, lang: str | None = None) -> str:
        return self.message.render(lang)

    def __str__(self) -> str:
        return self.render()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), self.message.id, self.parameter, **self.message.args), ()


def fold(text: object) -> str:
    """The form in which two spellings of a name are equal: no case, width or stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def suggest(name: object, valid: Iterable[str]) -> Message:
    """A sentence that offers the nearest valid name, or lists them all when none is near."""
    spellings = {fold(item): item for item in valid}
    nearest = difflib.get_close_matches(fold(name), spellings, n=1)
    if nearest:
        return say("error.did_you_mean", name=spellings[nearest[0]])
    return say("error.choose_from", names=list(spellings.values()))


def pick(name: object, valid: Iterable[str], message_id: str, parameter: str, **args: Any) -> str:
    """The valid name that the user meant, however they typed it; or else the given error."""
    names = list(valid)
    if str(name) in names:
        return str(name)
    alike = [item for item in names if fold(item) == fold(name)]
    if len(alike) != 1:
        raise KonomiError(message_id, parameter, name=str(name), hint=suggest(name, names), **args)
    return alike[0]
