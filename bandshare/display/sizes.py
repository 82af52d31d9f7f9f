"""The widths and formats in which figures are saved. A command checks them here before it loads matplotlib."""

from bandshare_protocol.errors import InputError

FORMATS = ("pdf", "svg", "png", "csv")
WIDTHS = {"column": 3.5, "page": 7.16}
"""In inches: one column of a two-column journal, and both."""
NARROWEST, WIDEST = 2.5, 30

Width = str | float


def inches_of(width: Width) -> float:
    try:
        inches = float(WIDTHS.get(str(width), width))
    except (TypeError, ValueError):
        inches = 0
    if not NARROWEST <= inches <= WIDEST:
        raise InputError(f"{width!r:.40} is not a width. Use column, page, or inches from {NARROWEST} to {WIDEST}.")
    return inches
