"""Writing a result to where the user asked: a page, a saved result, or a folder of everything."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from konomi.core import storage
from konomi.core.attachments import CardSet, TextFile
from konomi.core.errors import KonomiError
from konomi.core.files import PathLike, write_files
from konomi.core.messages import captioning, show, speaking
from konomi.core.result import SUFFIX, Result, load

PAGES, WORKBOOK, DECK = (".html", ".htm"), ".xlsx", ".pptx"
FORMULA = re.compile(r"(?![-+]?[0-9.]+$)[=+\-@\t\r]")


def check_destination(path: PathLike, source: str | None, options: Mapping[str, Any]) -> Path:
    """Refuse a destination that cannot work, before any time is spent on the analysis."""
    target = Path(path).expanduser()
    if target.suffix.lower() in (*PAGES, WORKBOOK, DECK, SUFFIX):
        usable = not target.is_dir()
    else:
        named_as_file = re.fullmatch(r"\.[A-Za-z]\w{1,6}", target.suffix) and not str(
            path
        ).endswith("/")
        usable = target.is_dir() or not (target.exists() or named_as_file)
    if not usable:
        raise KonomiError("error.bad_output", "out", path=path)
    written = (target.resolve(), target.resolve() / f"result{SUFFIX}")
    inputs = (
        Path(own).expanduser().resolve()
        for given in (source, *options.values())
        for name in (given if isinstance(given, tuple) else [given])
        if isinstance(name, str)
        and "\0" not in name
        and len(name.encode()) < 4000
        and len(Path(name).name.encode()) < 250
        for own in (name, name.rpartition("#")[0] or name)
    )
    for file in inputs:
        if file.exists() and (file in written or file.parent == written[0] / "tables"):
            raise KonomiError("error.output_is_input", "out", path=path)
    return target


def write(
    result: Result, path: PathLike, lang: str | None = None, template: PathLike | None = None
) -> Path:
    for own in (*result.chapters.values(), result):
        origin, more = own.provenance.origin, {"template": template and str(template)}
        target = check_destination(
            path, origin.source, {**origin.options, **own.provenance.options, **more}
        )
    if target.suffix.lower() == SUFFIX:
        return result.save(target)
    if target.suffix.lower() in (WORKBOOK, DECK):
        from konomi.report import deck, workbook

        with speaking(lang):
            content = (
                deck.deck(result, template)
                if target.suffix.lower() == DECK
                else workbook.workbook(result)
            )
        write_files({target: content})
        return target
    from konomi.report import html

    with speaking(lang), captioning(result.captions):
        canvases = html.drawings(result)
        page = html.page(result, canvases).encode()
    if target.suffix.lower() in PAGES:
        write_files({target: page})
        return target
    for number, own in enumerate(result.chapters.values(), 1):
        write(own, target / f"{number}_{own.provenance.analysis}", lang)
    contents = {target / "report.html": page, target / f"result{SUFFIX}": storage.pack(result)}
    for name, table in result.tables.items():
        contents[target / "tables" / f"{name}.csv"] = _csv(table)
    for name, canvas in canvases.items():
        contents[target / "figures" / f"{name}.svg"] = canvas.export("svg")
        contents[target / "figures" / f"{name}.png"] = canvas.export("png")
    with speaking(lang):
        contents |= {target / name: make() for name, make in _attached_files(result).items()}
    outdated = _earlier_files(target) - contents.keys()
    write_files(contents)
    for file in outdated:
        file.unlink(missing_ok=True)
    return target


def _attached_files(result: Result) -> dict[str, Callable[[], bytes]]:
    from konomi.report import cards, html

    files: dict[str, Callable[[], bytes]] = {}
    for name, own in result.attachments.items():
        if isinstance(own, TextFile):
            files[f"{name}.txt"] = partial(_text, own)
        elif isinstance(own, CardSet):
            files[f"{name}.html"] = partial(lambda deck: html.card_page(deck).encode(), own)
            for card in own.cards:
                files[f"{name}/{card.file}.png"] = partial(cards.card_image, card, own.pictures)
    # A saved result names these files, and must not lead outside its folder.
    return {name: make for name, make in files.items() if re.fullmatch(r"(\w+/)?\w+\.\w+", name)}


def _text(file: TextFile) -> bytes:
    return "".join(f"{show(line)}\r\n" for line in file.lines).encode("utf-8-sig")


def _earlier_files(folder: Path) -> set[Path]:
    """What an earlier result wrote here. Left in place, it would pass for part of this one."""
    with suppress(KonomiError):
        earlier = load(folder)
        tables = (file for file in folder.glob("tables/*.csv") if file.stem in earlier.tables)
        figures = (file for file in folder.glob("figures/*") if file.stem in earlier.figures)
        attached = (folder / name for name in _attached_files(earlier))
        return {*tables, *attached, *(file for file in figures if file.suffix in (".svg", ".png"))}
    return set()


def _csv(table: pd.DataFrame) -> bytes:
    """With the mark that tells Excel it is UTF-8, and with no text that Excel would evaluate."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value

    texts = {
        str(name): table[name].map(inert)
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    safe = table.assign(**texts).rename(columns=inert)
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def notebook_view(result: Result) -> str:
    """The report in a frame, so that its styles leave the notebook alone."""
    from konomi.report import html

    with captioning(result.captions):
        page = escape(html.page(result, html.drawings(result)))
    style = "width:100%;height:640px;border:0"
    return f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="{style}"></iframe>'
