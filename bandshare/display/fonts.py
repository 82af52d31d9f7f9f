"""Finds installed fonts for the characters that a figure's own font lacks, such as Chinese ones."""

import logging
import sys
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from bandshare.display.words import listed

MOST_TEXTS_NAMED = 3
_INVISIBLE = ("Cc", "Cf")
_ONLY_BOXES = "Last Resort"
"""This font has a box for every character."""
_reported: set[str] = set()
"""The characters that a message has covered. The figures of a result share their labels, and one message is enough."""


def add_fallbacks(artist: Artist) -> None:
    """Each text in it keeps its font, and gets further ones for the characters which that lacks."""
    for text in artist.findobj(Text):
        while (lacking := _lacking(text)) and (family := _best_family_for(lacking)):
            if family in text.get_fontfamily():  # and the face that matplotlib takes from it lacks them
                break
            text.set_fontfamily([*text.get_fontfamily(), family])


def report_lacking(artist: Artist) -> None:
    lacking = {text.get_text(): _lacking(text) - _reported for text in artist.findobj(Text) if text.get_visible()}
    texts = [f'"{" ".join(words.split())}"' for words, characters in lacking.items() if characters]
    if not texts:
        return
    _reported.update(*lacking.values())
    if len(texts) > MOST_TEXTS_NAMED:
        texts[MOST_TEXTS_NAMED:] = [f"{len(texts) - MOST_TEXTS_NAMED} more"]
    print(
        f"bandshare: no installed font has all the characters of {listed(texts)}, so figures show boxes for them. "
        "Install a font that has them, and run this again. For Chinese, Japanese and Korean, one is Noto Sans CJK "
        "(`apt install fonts-noto-cjk`).",
        file=sys.stderr,
    )


def is_truetype(artist: Artist) -> bool:
    """Whether all its fonts are. The others, such as Noto Sans CJK, have PostScript outlines."""
    paths = {path for text in artist.findobj(Text) if not text.get_text().isascii() for path in _paths_of(text)}
    return all(map(_is_truetype, paths))


@contextmanager
def no_font_warnings() -> Iterator[None]:
    """matplotlib warns of each missing character, and of a fallback font that has no bold face."""

    def is_about_something_else(record: logging.LogRecord) -> bool:
        return "Failed to find font weight" not in record.getMessage()

    logger = logging.getLogger(font_manager.__name__)
    logger.addFilter(is_about_something_else)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
            yield
    finally:
        logger.removeFilter(is_about_something_else)


def _lacking(text: Text) -> frozenset[str]:
    unusual = {character for character in text.get_text() if not character.isascii()}
    unusual = {character for character in unusual if unicodedata.category(character) not in _INVISIBLE}
    for path in _paths_of(text) if unusual else ():
        font = font_manager.get_font(path)
        unusual = {character for character in unusual if not font.get_char_index(ord(character))}
    return frozenset(unusual)


def _paths_of(text: Text) -> list[str]:
    """The font file of each of its families."""
    paths: list[str] = []
    for family in text.get_fontfamily():
        properties = text.get_fontproperties().copy()
        properties.set_family(family)
        with suppress(ValueError), no_font_warnings():
            paths.append(fontManager.findfont(properties, fallback_to_default=False))
    return paths or [fontManager.findfont(FontProperties(family=[fontManager.defaultFamily["ttf"]]))]


@cache
def _best_family_for(characters: frozenset[str]) -> str | None:
    """The one that has most of them. Among equals, one that a PDF can embed, and then one that looks like the rest."""
    ranked = []
    for path in _installed():
        with suppress(OSError, RuntimeError):  # a broken file, or one that has been removed
            font = FT2Font(path)
            name = font.family_name
            count = sum(bool(font.get_char_index(ord(character))) for character in characters)
            if count and font.scalable and not name.startswith(_ONLY_BOXES):
                is_unlike = "Serif" in name or "Mono" in name
                ranked.append((-count, not _is_truetype(path), is_unlike, name, path))
    if not ranked:
        return None
    *_, family, _ = min(ranked)
    known = {entry.fname for entry in fontManager.ttflist}
    for *_, name, path in ranked:
        if name == family and path not in known:
            fontManager.addfont(path)
    return family


def _installed() -> set[str]:
    """matplotlib keeps its list of fonts in a file, which lacks those that were installed since."""
    return {*(entry.fname for entry in fontManager.ttflist), *font_manager.findSystemFonts()}


@cache
def _is_truetype(path: str) -> bool:
    """Only a TrueType font has the table of its kind of outlines. Tables are listed at the start of the file."""
    with Path(path).open("rb") as file:
        return b"glyf" in file.read(4096)
