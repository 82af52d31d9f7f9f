"""Tables as LaTeX that needs no package. A label is only ever text in them."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

_SMALL = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon varphi"
_GREEK = f"{_SMALL} chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega mu".split()
_SIGNS = "pm dagger infty le ge to times cdot approx ne surd".split()  # noqa: SIM905
_MARKS = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: "{" + mark + "}" for mark in "[]*"},  # after a line's end, these would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"{`}",
    "–": "--",
    "−": "$-$",
    **{sign: f"$\\{name}$" for sign, name in zip("±†∞≤≥→×·≈≠√", _SIGNS, strict=True)},
    **{mark: f"$\\{name}$" for mark, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩµ", _GREEK, strict=True)},
    **{letter: letter for letter in "ßæÆøØłŁœŒ—‘’“”…°²³"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
SHORTEST_HEADING_LINE = 13
BETWEEN_TABULARS = "\n\\medskip\n"
_IF_UNICODE = r"\ifdefined\Umathchar"


def tabular(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int, longest: int) -> str:
    """The first `labels` columns stand to the left, and are broken into lines of at most `longest` characters.

    A heading is broken into lines as wide as its column.
    """
    sides = "l" * labels + "r" * (len(header) - labels)
    widths = [max(map(len, [" " * SHORTEST_HEADING_LINE, *cells])) for _, *cells in zip(header, *rows, strict=True)]
    headings = [*map(_heading, header, sides, [min(width, longest) for width in widths])]
    body = [[*(_label(cell, longest) for cell in row[:labels]), *map(escaped, row[labels:])] for row in rows]
    first, *rest = (" & ".join(row) + r" \\" for row in [headings, *body])
    return "\n".join(
        [rf"\begin{{tabular}}{{{sides}}}", r"\hline", first, r"\hline", *rest, r"\hline", r"\end{tabular}"]
    )


def note_on_fonts(latex: str) -> str:
    """Empty unless it has letters that pdfLaTeX lacks."""
    if _IF_UNICODE not in latex:
        return ""
    return (
        "pdfLaTeX prints some of these letters as numbers, such as [U+4E2D]. Use XeLaTeX or LuaLaTeX with a font that "
        r"has them: for Chinese, add \usepackage{ctex}."
    )


def escaped(text: str) -> str:
    return "".join(map(_character, re.sub("-(?=-)", "-\0", unicodedata.normalize("NFC", text))))


def _heading(text: str, side: str, width: int) -> str:
    whole_unit = re.sub(r"\(.*\)$", lambda unit: unit[0].replace(" ", "\xa0"), text)
    return _stacked(whole_unit, side, width, "b")


def _label(text: str, longest: int) -> str:
    return _stacked(text.replace(" = ", "\xa0=\xa0"), "l", longest, "t") if len(text) > longest else escaped(text)


def _stacked(text: str, side: str, width: int, level: str) -> str:
    """`level` is the line that stands level with the row: "t" for the top one, and "b" for the bottom one."""
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    stacked = r" \\ ".join(escaped(line.replace("\xa0", " ")) for line in lines)
    return rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}" if len(lines) > 1 else stacked


def _character(character: str) -> str:
    """pdfLaTeX stops at a letter that it lacks, so it gets the letter's number. XeLaTeX and LuaLaTeX get the letter."""
    if character == "\0":
        return "{}"
    if character in _MARKS or character.isascii():
        return _MARKS.get(character, character)
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return rf"{_IF_UNICODE} {character}\else{{[}}U+{ord(character):04X}{{]}}\fi{{}}"
