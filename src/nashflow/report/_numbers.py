"""Numbers as people read them."""

import math


def number(value: float, digits: int = 4) -> str:
    """`value` to about `digits` significant digits, with whole thousands spelt out."""
    if math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def counted(count: float, noun: str) -> str:
    """As "1 link" or "2,000 links"."""
    return f"{number(count)} {noun}{'s' * bool(count != 1)}"
