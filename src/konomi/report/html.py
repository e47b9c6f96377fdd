"""The HTML report: one file, with no script and nothing to download."""

import base64
import re
from collections.abc import Mapping
from functools import cache

import jinja2
from markupsafe import Markup

from konomi.core.messages import current_language, say
from konomi.core.result import Result
from konomi.report import font, reproduce
from konomi.report.canvas import WIDTH, Canvas
from konomi.report.drawing import draw
from konomi.report.tables import stat_pairs, text_tables

MOST_ROWS, MOST_APPENDIX_ROWS = 600, 100
FONT_SLOT = "KONOMI-FONT"


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("konomi.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html", globals={"say": say})


def drawings(result: Result) -> dict[str, Canvas]:
    return {name: draw(figure) for name, figure in result.figures.items()}


def _inline(canvas: Canvas) -> Markup:
    body = canvas.export("inline").decode().partition("<svg")[2].partition(">")[2]
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # they would repeat from figure to figure
    return Markup(f'<svg viewBox="0 0 {WIDTH} {canvas.height:.2f}" role="img">{body}')


def page(result: Result, canvases: Mapping[str, Canvas]) -> str:
    tables = []
    for name, view in result.views.items():
        long_list = view.place == "appendix" and not view.across
        parts = text_tables(
            result.tables[name], view, MOST_APPENDIX_ROWS if long_list else MOST_ROWS
        )
        tables.append((view, list(parts)))
    provenance = result.provenance
    in_memory = reproduce.uses_memory(provenance)
    text = _template().render(
        lang=current_language(),
        result=result,
        figures=[(result.figures[name], _inline(canvas)) for name, canvas in canvases.items()],
        stats=stat_pairs(result.stats),
        tables=tables,
        command=None if in_memory else reproduce.command(provenance),
        python=reproduce.python_call(provenance),
        font_family=font.FAMILY,
        font=FONT_SLOT,
    )
    return text.replace(FONT_SLOT, base64.b64encode(font.embeddable(text)).decode(), 1)
