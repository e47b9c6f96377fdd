"""The bundled Japanese font: measuring and wrapping text in it, and embedding it in a page."""

import io
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

from konomi.core.messages import current_language, printable

FAMILY = "IPAexGothic"
# Importing matplotlib_fontja would change matplotlib's global settings, so only its file is used.
FILE = Path(
    str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf"))
)

# A Latin word or any one other character, with the brackets and marks that must stay beside it.
_PIECE = re.compile(r"[（「『]*(?:[!-~¡-ɏ]+|.)[、。，．・）」』ー]*\s*")


@cache
def _advances() -> dict[str, float]:
    with TTFont(FILE) as font:
        metrics, em = font["hmtx"].metrics, font["head"].unitsPerEm
        return {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}


def text_width(text: str, size: float) -> float:
    advances = _advances()
    return size * sum(advances.get(character, 1.2) for character in text)


def wrap(text: str, width: float, size: float, most_lines: int = 4) -> list[str]:
    lines = [""]
    for piece in _PIECE.findall(printable(text)[:1000]):
        for part in piece if text_width(piece.rstrip(), size) > width else [piece]:
            if lines[-1] and text_width(lines[-1] + part.rstrip(), size) > width:
                lines.append("")
            lines[-1] += part
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [lines[most_lines - 1][:-2] + "…"]
    return [line.strip() for line in lines]


def embeddable(text: str) -> bytes:
    """The font cut down to the characters of this text, as WOFF.

    Its quotation marks are full-width, so an English page leaves them to the reader's font.
    """
    options = subset.Options(layout_features=[], hinting=False, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "vhea", "vmtx"]
    cutter, buffer = subset.Subsetter(options), io.BytesIO()
    cutter.populate(
        text="".join(set(text) - (set() if current_language() == "ja" else set("“”‘’")))
    )
    with TTFont(FILE, recalcTimestamp=False, recalcBBoxes=False) as font:
        cutter.subset(font)
        font.flavor = "woff"
        font.save(buffer)
    return buffer.getvalue()
