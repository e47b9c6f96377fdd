"""Cards as pictures, one each."""

import io
from collections.abc import Mapping
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from konomi.core.attachments import Card
from konomi.core.messages import show
from konomi.report import font
from konomi.report.canvas import INK, RULE
from konomi.report.drawing import BAND

SIZE, PAD, LINE, PICTURE = 30, 18, 42, 200
NARROWEST, WIDEST = 170, 380


def card_image(card: Card, pictures: Mapping[str, Mapping[str, Any]]) -> bytes:
    heading = [("", *map(show, card.headings))] if card.headings else []
    rows = [
        *heading,
        *((label, *cells) for label, cells in zip(card.labels, card.cells, strict=True)),
    ]
    natural = [
        max(font.text_width(text, SIZE) for text in column) for column in zip(*rows, strict=True)
    ]
    label_width, width = (
        int(min(max(*part, NARROWEST), WIDEST)) + 1 for part in (natural[:1], natural[1:])
    )
    width = max(width, PICTURE) if any(label in pictures for label in card.labels) else width
    widths = [label_width, *[width] * (len(natural) - 1)]
    lines = [
        [font.wrap(text, own, SIZE, 12) for text, own in zip(row, widths, strict=True)]
        for row in rows
    ]
    shown = [
        [pictures.get(row[0], {}).get(text) if at else None for at, text in enumerate(row)]
        for row in rows
    ]
    tops = [(PICTURE + PAD // 2) * any(p is not None for p in own) for own in shown]
    heights = [top + LINE * max(map(len, own)) + PAD for top, own in zip(tops, lines, strict=True)]

    right = sum(widths) + 2 * PAD * len(widths) + PAD
    image = Image.new(
        "RGB",
        (right + PAD, sum(heights) + (LINE + PAD) * (1 + bool(card.footer)) + 2 * PAD),
        "white",
    )
    pen, face = ImageDraw.Draw(image), ImageFont.truetype(font.FILE, SIZE)
    pen.text((PAD, PAD), show(card.title), INK, face, stroke_width=0.5)
    y = LINE + 2 * PAD
    for number, (height, top) in enumerate(zip(heights, tops, strict=True)):
        x = PAD
        for at, own in enumerate(widths):
            shaded = at == 0 or number < len(heading)
            pen.rectangle((x, y, x + own + 2 * PAD, y + height), BAND if shaded else None, RULE, 2)
            if (content := shown[number][at]) is not None:
                small = Image.open(io.BytesIO(content.tobytes()))
                small.thumbnail((PICTURE, PICTURE))
                image.paste(
                    small,
                    (
                        x + PAD + (own - small.width) // 2,
                        y + PAD // 2 + (PICTURE - small.height) // 2,
                    ),
                    small,
                )
            middle = y + (height + top * bool(at)) / 2 - LINE * (len(lines[number][at]) - 1) / 2
            for step, text in enumerate(lines[number][at]):
                pen.text(
                    (x + PAD + own / 2 * bool(at), middle + step * LINE),
                    text,
                    INK,
                    face,
                    "mm" if at else "lm",
                )
            x += own + 2 * PAD
        y += height
    if card.footer:
        pen.text((PAD, y + PAD), f"□ {show(card.footer)}", INK, face)
    buffer = io.BytesIO()
    image.save(buffer, "png", compress_level=3)
    return buffer.getvalue()
