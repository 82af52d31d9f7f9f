"""A matplotlib figure whose files suit a publisher and show any language, however it is saved."""

from functools import partial
from typing import Any

import matplotlib
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from bandshare.display import fonts

TRUETYPE = 42
FOR_FILES: Any = {
    "pdf.fonttype": TRUETYPE,
    "ps.fonttype": TRUETYPE,
    "svg.fonttype": "none",
    "svg.hashsalt": "bandshare",
}
"""Publishers refuse Type 3 fonts, and an SVG's text should stay editable."""


class PortableFigure(Figure):
    _has_type_3_file = False
    """While it is being saved into a file whose fonts will be Type 3."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """Uses FOR_FILES, except for the settings that the user has changed from matplotlib's default."""
        usual = {key for key in FOR_FILES if matplotlib.rcParams[key] == matplotlib.rcParamsDefault[key]}
        if isinstance(fname, PdfPages):
            # Its pages share their fonts, which it writes when it is closed, by the user's settings.
            self._has_type_3_file = "pdf.fonttype" in usual
            usual = set()
        try:
            with matplotlib.rc_context({key: FOR_FILES[key] for key in usual}), fonts.no_font_warnings():
                super().savefig(fname, **options)
        finally:
            self._has_type_3_file = False

    def draw(self, renderer: RendererBase) -> None:
        """Fonts are chosen only now, so that a label which the user has added gets them too."""
        fonts.add_fallbacks(self)
        if self._has_type_3_file or (_embeds_fonts(renderer) and not fonts.is_truetype(self)):
            vars(renderer)["draw_text"] = partial(RendererBase.draw_text, renderer)  # as outlines, with no font
        with fonts.no_font_warnings():
            super().draw(renderer)
        fonts.report_lacking(self)


def _embeds_fonts(renderer: RendererBase) -> bool:
    """Those of PDF and PostScript do, and would pass any font off as TrueType. Only they have this method."""
    return hasattr(renderer, "_get_font_ttf")
