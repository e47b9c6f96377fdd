"""The HTML report: one file, with nothing to download."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from konomi.core.attachments import CardSet, TextFile, WhatIf
from konomi.core.messages import NONE, captioning, current_language, say, show
from konomi.core.result import Result
from konomi.report import font, reproduce
from konomi.report.canvas import WIDTH, Canvas
from konomi.report.pictures import draw
from konomi.report.tables import stat_pairs, text_tables

MOST_ROWS, MOST_APPENDIX_ROWS = 600, 100
MOST_CARDS, MOST_MARKET_NUMBERS = 36, 4_000_000
FONT_SLOT = "KONOMI-FONT"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("konomi.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"say": say, "show": show}
    environment.filters["show"] = show
    return environment


def _script() -> dict[str, Any]:
    script = (Path(__file__).with_name("templates") / "what_if.js").read_text(encoding="utf-8")
    return {
        "script": Markup(script),
        "script_hash": "sha256-" + _base64(hashlib.sha256(script.encode()).digest()),
    }


def _rendered(template: str, deck: CardSet | None, **values: Any) -> str:
    pictures = {
        (name, level): png
        for name, own in (deck.pictures if deck else {}).items()
        for level, png in own.items()
    }
    text = (
        _templates()
        .get_template(template)
        .render(
            lang=current_language(),
            font_family=font.FAMILY,
            font=FONT_SLOT,
            **_script(),
            deck=deck,
            pictures={key: number for number, key in enumerate(pictures)},
            picture_sources=[_base64(png.tobytes()) for png in pictures.values()],
            **values,
        )
    )
    return text.replace(FONT_SLOT, _base64(font.embeddable(text)), 1)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def card_page(deck: CardSet) -> str:
    return _rendered("card_page.html", deck, title=deck.title or say("design.cards"))


def _market_values(market: WhatIf | None) -> dict[str, Any]:
    if market is None or market.betas.size > MOST_MARKET_NUMBERS:
        return {"market": None}

    def packed(values: Any) -> dict[str, Any]:
        single = values.dtype == np.float32
        return {
            "single": single,
            "base64": _base64(values.astype("<f4" if single else "<f8").tobytes()),
        }

    data = {
        "betas": packed(market.betas),
        "weights": packed(market.weights),
        "rows": [rows.tolist() for rows in market.rows],
        "pairs": [[first, second, cells.tolist()] for first, second, cells in market.pairs],
        "none": None if market.none is None else market.none.tolist(),
        "first_choice": market.first_choice,
        **{name: getattr(market, name).tolist() for name in ("offsets", "stores", "store_weights")},
    }
    names = [*market.names, *([] if market.none is None else [NONE])]
    return {"market": market, "market_data": data, "market_names": list(map(show, names))}


def drawings(result: Result) -> dict[str, Canvas]:
    return {name: draw(figure) for name, figure in result.figures.items()}


def _inline(canvas: Canvas) -> Markup:
    body = canvas.export("inline").decode().partition("<svg")[2].partition(">")[2]
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # they would repeat from figure to figure
    return Markup(f'<svg viewBox="0 0 {WIDTH} {canvas.height:.2f}" role="img">{body}')


def _values(result: Result, canvases: Mapping[str, Canvas]) -> dict[str, Any]:
    tables = []
    for name, view in result.views.items():
        long_list = view.place == "appendix" and not view.across
        parts = text_tables(
            result.tables[name], view, MOST_APPENDIX_ROWS if long_list else MOST_ROWS
        )
        tables.append((view, list(parts)))
    provenance = result.provenance
    return {
        "texts": [own for own in result.attachments.values() if isinstance(own, TextFile)],
        "most_cards": MOST_CARDS,
        "result": result,
        "figures": [(result.figures[name], _inline(canvas)) for name, canvas in canvases.items()],
        "stats": stat_pairs(result.stats),
        "tables": tables,
        "command": None if reproduce.uses_memory(provenance) else reproduce.command(provenance),
        "python": reproduce.python_call(provenance),
    }


def _deck(result: Result) -> CardSet | None:
    return next((own for own in result.attachments.values() if isinstance(own, CardSet)), None)


def page(result: Result, canvases: Mapping[str, Canvas]) -> str:
    """Of a study's chapters, only the last market is live, and cards are left to their own
    folder.
    """
    chapters, markets = [], [own for own in result.chapters.values() if own.what_if()]
    for number, own in enumerate(result.chapters.values(), 1):
        with captioning(own.captions):
            market = _market_values(own.what_if() if own in markets[-1:] else None)
            text = (
                _templates()
                .get_template("result.html")
                .render(
                    _values(own, drawings(own)) | market | _script(),
                    deck=None,
                    chapters=[],
                    suffix=f"-{number}",
                )
            )
        chapters.append((own.title, Markup(text)))
    values = _values(result, canvases) | _market_values(result.what_if())
    return _rendered(
        "report.html", _deck(result), title=result.title, chapters=chapters, suffix="", **values
    )
