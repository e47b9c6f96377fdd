"""Numbers as text, rounded half up as spreadsheets and textbooks do."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal

MISSING = "–"
_HALF_UP = Context(prec=400, rounding=ROUND_HALF_UP)


def fixed(value: float, digits: int, shift: int = 0) -> str:
    # The binary value's last digits are noise, so 2.675 is 2.68 and 0.35749999999999943 is 0.358.
    exact = Decimal(f"{value:.14g}").scaleb(shift)
    rounded = exact.quantize(Decimal(1).scaleb(-digits), context=_HALF_UP)
    return f"{abs(rounded) if rounded == 0 else rounded:,f}"


def general(value: float) -> str:
    """Three decimals, or more where a small unit would otherwise print as zero."""
    size = abs(value)
    if size == 0 or size >= 0.01:
        return fixed(value, 3 if size < 1000 else 1)
    return fixed(value, min(2 - math.floor(math.log10(size)), 12))


def plain(value: float) -> str:
    """A value as its owner would write it: no padding, and no single-precision noise."""
    if value == 0 or abs(value) >= 1e6:
        return fixed(value, 0)
    text = fixed(value, 5 - math.floor(math.log10(abs(value))))
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_number(value: float, style: str = "") -> str:
    """Styles: '' (general), 'plain', '2f' (decimals), '1%' (percent) and 'p' (a p-value)."""
    if not math.isfinite(value):
        return MISSING
    if style == "p":
        return "<0.001" if value < 0.001 else fixed(value, 3)
    if style == "plain":
        return plain(value)
    if style.endswith("%"):
        return fixed(value, int(style[:-1]), shift=2) + "%"
    if style.endswith("f"):
        return fixed(value, int(style[:-1]))
    return f"{value:,}" if isinstance(value, int) else general(value)
