"""What goes into the field: cards to print, and questions to paste into Google Forms."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from konomi.core.arrays import Ints
from konomi.core.attachments import Attachment, Card, CardSet, TextFile
from konomi.core.errors import KonomiError
from konomi.core.files import fenced
from konomi.core.messages import NONE, Label, Message, say
from konomi.designs.request import RANKING, Request

MOST_CARDS, PICTURE_PIXELS = 120, 480


def picture_of(path: Path) -> Any:
    from PIL import Image, ImageOps

    buffer = io.BytesIO()
    try:
        with Image.open(fenced(path)) as image:
            small = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise KonomiError("design.bad_picture", "pictures", file=path) from error
    small.thumbnail((PICTURE_PIXELS, PICTURE_PIXELS))
    small.save(buffer, "png")
    return np.frombuffer(buffer.getvalue(), np.uint8)


def pictures_of(request: Request) -> dict[str, dict[str, Any]]:
    return {
        name: {level: picture_of(path) for level, path in own.items()}
        for name, own in request.study.pictures.items()
    }


def _card(
    request: Request,
    file: str,
    title: Message,
    profiles: Ints,
    headings: Sequence[Label],
    footer: Label = "",
) -> Card:
    texts = {name: tuple(own) for name, own in request.shown(profiles).items() if any(own)}
    return Card(file, title, tuple(headings), tuple(texts), tuple(texts.values()), footer)


def _described(card: Card, column: int) -> str:
    return " / ".join(
        f"{name} {cells[column]}"
        for name, cells in zip(card.labels, card.cells, strict=True)
        if cells[column]
    )


def _form(lines: Sequence[Label], version: int | None = None) -> TextFile:
    title = say("design.form") if version is None else say("design.form_of", version=version)
    return TextFile(title, say("design.form_caption"), tuple(lines))


def for_cards(request: Request, profiles: Ints, pictures: Any) -> dict[str, Attachment]:
    cards = [
        _card(request, f"card_{n}", say("word.card", number=n), profile[None], ())
        for n, profile in enumerate(profiles, 1)
    ]
    rows = [say("design.form_row", card=card.title, text=_described(card, 0)) for card in cards]
    if request.kind == RANKING:
        question, columns = (
            "rank",
            [say("design.form_place", number=n) for n in range(1, len(cards) + 1)],
        )
    else:
        question, columns = "rate", [say("word.verbatim", text=str(n)) for n in range(1, 8)]
    lines: list[Label] = [
        say(f"design.form_{question}_type"),
        say(f"design.form_{question}"),
        "",
        say("design.form_rows"),
        *rows,
        "",
        say("design.form_columns"),
        *columns,
    ]
    return {
        "cards": CardSet(request.study.title, tuple(cards), pictures),
        "google_forms": _form(lines),
    }


def _by_version(versions: int, each: int) -> Iterator[tuple[int, str]]:
    """As many whole versions as make a sensible number of cards, with each one's file suffix."""
    for version in range(min(versions, max(MOST_CARDS // each, 1))):
        yield version, f"_{version + 1}" if versions > 1 else ""


def _version_question(version: int, versions: int) -> list[Label]:
    return [say("design.form_version_type"), "Version", str(version + 1)] if versions > 1 else []


def for_tasks(request: Request, tasks: Ints, fixed: Ints, pictures: Any) -> dict[str, Attachment]:
    """Fixed tasks come last."""
    headings = [
        say("word.product", name=chr(ord("A") + n) if tasks.shape[2] <= 26 else str(n + 1))
        for n in range(tasks.shape[2])
    ]
    none: list[Label] = [NONE] if request.options.with_none else []
    cards, forms = [], dict[str, Attachment]()
    for version, suffix in _by_version(len(tasks), tasks.shape[1] + len(fixed)):
        lines: list[Label] = [say("design.form_choose_type"), ""]
        for number, task in enumerate([*tasks[version], *fixed], 1):
            title = say(
                "design.versioned_task" if suffix else "design.task",
                number=number,
                version=version + 1,
            )
            cards.append(
                card := _card(request, f"task{suffix}_{number}", title, task, headings, *none)
            )
            options = (
                say("design.form_row", card=name, text=_described(card, n))
                for n, name in enumerate(headings)
            )
            lines += [say("design.form_choose", number=number), *options, *none, ""]
        forms[f"google_forms{suffix}"] = _form(
            [*lines, *_version_question(version, len(tasks))], version + 1 if suffix else None
        )
    return {"cards": CardSet(request.study.title, tuple(cards), pictures), **forms}


def for_sets(request: Request, sets: Ints) -> dict[str, Attachment]:
    cards, forms = [], dict[str, Attachment]()
    for version, suffix in _by_version(len(sets), sets.shape[1]):
        lines: list[Label] = [say("design.form_choose_type"), ""]
        for number, codes in enumerate(sets[version], 1):
            items = tuple(request.study.items[code] for code in codes)
            title = say(
                "design.versioned_task" if suffix else "design.task",
                number=number,
                version=version + 1,
            )
            headings = (say("column.best"), say("column.worst"))
            cards.append(
                Card(f"set{suffix}_{number}", title, headings, items, (("□", "□"),) * len(items))
            )
            for side in ("best", "worst"):
                lines += [say(f"design.form_{side}", number=number), *items, ""]
        forms[f"google_forms{suffix}"] = _form(
            [*lines, *_version_question(version, len(sets))], version + 1 if suffix else None
        )
    return {"cards": CardSet(request.study.title, tuple(cards)), **forms}
