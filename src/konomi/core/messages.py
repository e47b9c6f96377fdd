"""Sentences as a stable id and arguments, worded only when they are shown.

The wording lives in `text/<area>.toml`, English and Japanese side by side. A template fills
`{name}` or `{name:style}`: a number style, `q` to quote, `eq` for "= 0.03" or "< 0.001",
`space` or `and` to join a list, or `row|rows` to pick a word by count.
"""

import locale
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from types import MappingProxyType
from typing import Any

from konomi.core.numbers import format_number
from konomi.core.tags import stored

LANGUAGES = ("en", "ja")
TEXT_FOLDER = Path(__file__).parent.parent / "text"
PLACEHOLDER = re.compile(r"\{(\w+)(?::([^}]*))?\}")
LONGEST_LIST = 12

# Labels that Konomi makes up. They stand among users' labels, and are the only ones translated.
NONE = "(None)"
ALTERNATIVE = "(alternative)"
NOT_SHOWN = "(not shown)"
NO_ANSWER = "(no answer)"
CONSTANT = "(constant)"
OTHER = "(other)"
PROPOSAL = "(proposal)"
STAND_IN = "(stand-in)"
EVERYONE = "(all)"
RESIDUAL = "(residual)"
_OWN_LABELS = {
    NONE: "word.none",
    ALTERNATIVE: "word.alternative",
    NOT_SHOWN: "word.not_shown",
    NO_ANSWER: "word.no_answer",
    CONSTANT: "word.constant",
    OTHER: "word.other",
    PROPOSAL: "word.proposal",
    STAND_IN: "word.stand_in",
    EVERYONE: "word.everyone",
    RESIDUAL: "column.residual",
}
_OWN_LABEL = re.compile("|".join(map(re.escape, _OWN_LABELS)))

_chosen_language: ContextVar[str | None] = ContextVar("language", default=None)
_captions: ContextVar[Mapping[str, str]] = ContextVar("captions", default=MappingProxyType({}))


def current_language() -> str:
    """The language asked for, or else the locale's."""
    settings = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = _chosen_language.get() or next(filter(None, settings), locale.setlocale(locale.LC_CTYPE))
    return "ja" if name.lower().startswith("ja") else "en"


@contextmanager
def speaking(lang: str | None) -> Iterator[None]:
    """Word every message in this block in one language. None keeps the current one."""
    token = _chosen_language.set(lang or _chosen_language.get())
    try:
        yield
    finally:
        _chosen_language.reset(token)


@contextmanager
def captioning(captions: Mapping[str, str]) -> Iterator[None]:
    """Show columns in this block by their questions rather than their codes."""
    token = _captions.set(captions)
    try:
        yield
    finally:
        _captions.reset(token)


@cache
def area_texts(area: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((TEXT_FOLDER / f"{area}.toml").read_text(encoding="utf-8"))


@stored("message")
@dataclass(frozen=True, repr=False)
class Message:
    id: str
    args: Mapping[str, Any] = field(default_factory=dict)
    # A loaded message brings its templates, so that rewording one never breaks a saved result.
    wording: Mapping[str, str] | None = field(default=None, compare=False)

    @property
    def templates(self) -> Mapping[str, str]:
        area, _, name = self.id.partition(".")
        return self.wording or area_texts(area)[name]

    def render(self, lang: str | None = None) -> str:
        with speaking(lang):
            return PLACEHOLDER.sub(
                lambda slot: show(self.args[slot[1]], slot[2] or ""),
                self.templates[current_language()],
            )

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return repr(self.render())


Label = str | Message


def say(message_id: str, /, **args: Any) -> Message:
    return Message(message_id, {name: _pure(value) for name, value in args.items()})


def _pure(value: Any) -> Any:
    """Reduce an argument to what JSON holds, so that a message survives saving unchanged."""
    if isinstance(value, Message):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(_pure, value))
    if isinstance(value, Integral):
        return int(value)
    return float(value) if isinstance(value, Real) else str(value)


def show(value: Any, style: str = "") -> str:
    """A label, number, message or list of them, as text in the current language."""
    if "|" in style:
        count = len(value) if isinstance(value, tuple) else value
        return style.split("|")[count != 1]
    if style in ("space", "and"):
        return str(say(f"word.{style}")).join(map(show, value))
    if isinstance(value, tuple):
        shown = [show(item, style) for item in value[:LONGEST_LIST]]
        if len(value) > LONGEST_LIST:
            shown.append(str(say("word.more", count=len(value) - LONGEST_LIST)))
        return str(say("word.comma")).join(shown)
    if style == "q":
        return str(say("word.quoted", text=value))
    if style == "eq":
        return "< 0.001" if value < 0.001 else f"= {format_number(value, 'p')}"
    if isinstance(value, int | float):
        return format_number(value, style)
    if isinstance(value, Message):
        return value.render()
    text = _captions.get().get(str(value), str(value))
    return _OWN_LABEL.sub(lambda own: str(say(_OWN_LABELS[own[0]])), text)


def printable(text: str) -> str:
    """Text with no control characters, which would act on a terminal or break a picture."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
