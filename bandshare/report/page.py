"""A page of facts, figures and tables, as one HTML file that needs no network."""

import base64
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from jinja2 import Environment, StrictUndefined, Template

from bandshare.display import style
from bandshare.display.charts import Chart, GraphPicture, Heatmap, Picture, Series, Titled
from bandshare.display.curves import readable
from bandshare.display.tables import Table
from bandshare.display.words import listed
from bandshare_experiment.store.files import replacing
from bandshare_protocol.errors import InputError

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("svg.js", "chart.js", "motion.js", "network.js", "page.js")
_EXACT_IN_FOUR_BYTES = 2**24
_NUMBERS = ("x", "y", "low", "high", "unsmoothed", "tips")
_TABLE_CHARACTERS = 132
"""As many as fit across a page of full width."""

Tone = Literal["plain", "good", "bad"]


@dataclass
class Fact:
    label: str
    value: str
    detail: str = ""
    tone: Tone = "plain"


@dataclass
class Section:
    title: str = ""
    items: list[Picture | Table] = field(default_factory=list)
    text: str = ""
    facts: list[Fact] = field(default_factory=list)

    def __post_init__(self) -> None:
        """A chart that would stand beside a gap takes the whole row. A network is as tall as two charts."""
        alone = None
        for item in (*self.items, None):
            if isinstance(item, Titled) and not item.wide:
                if not isinstance(item, GraphPicture):
                    alone = None if alone else item
            elif alone:
                alone.wide = True
                alone = None


@dataclass
class Page:
    """Every string in a page is text, never markup."""

    kind: str
    title: str
    about: str = ""
    headline: str = ""
    note: str = ""
    """Under the facts: what this world has no figure for, and why."""
    alert: str = ""
    left_out: str = ""
    """Why some of the usual figures are missing."""
    facts: list[Fact] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)
    """The small print at the foot."""
    progress: float | None = None
    """The share that is done of something that is still going."""
    refreshes: bool = False
    """The page asks its server for news."""
    further: dict[str, dict[str, Callable[[], Picture]]] = field(default_factory=dict)
    """Figures that are made only when they are asked for, by their kind and then their metric."""

    @property
    def figures(self) -> dict[str, Picture]:
        return {item.name: item for section in self.sections for item in section.items if isinstance(item, Titled)}

    def figure(self, name: str | None, smooth: int | None = None) -> Picture:
        """As it is drawn: smoothed, and with its axis fitted."""
        if not (figures := self.figures):
            raise InputError(f"{self.title} has no finished round, so there is nothing to draw.")
        name = next(iter(figures)) if name is None else name
        picture = figures.get(name) or self._further(name)
        return readable(picture, smooth)

    def _further(self, name: str) -> Picture:
        for way, makers in self.further.items():
            metric, found, rest = str(name).replace("_", "-").rpartition(f"-{way}")
            if found and not rest and metric in makers:
                return makers[metric]()
        choices = f"There is no figure '{name}' here. Choose from: {', '.join(self.figures)}."
        if self.left_out:
            choices += f" {self.left_out}"
        if self.further:
            ways = (f"METRIC-{way}" for way in self.further)
            metrics = next(iter(self.further.values()))
            choices += f" There is also {listed([*ways])}, where METRIC is one of: {', '.join(metrics)}."
        raise InputError(choices)

    def html(self) -> str:
        figures = {name: readable(each) for name, each in self.figures.items()}
        data = {"style": style.as_json(), "figures": figures, "refreshes": self.refreshes}
        text = json.dumps(data, default=_for_json, separators=(",", ":"), allow_nan=False)
        return _template().render(page=self, figures=figures, data=text.replace("<", r"\u003c"))

    def write(self, path: Path) -> Path:
        text = self.html()
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
        return path


@cache
def _template() -> Template:
    def asset(name: str) -> str:
        return (_ASSETS / name).read_text(encoding="utf-8")

    script = '"use strict";\n' + "\n".join(map(asset, _SCRIPTS))
    fixed = {
        "css": asset("page.css"),
        "script": script,
        "table_characters": _TABLE_CHARACTERS,
        "script_hash": _base64(hashlib.sha256(script.encode()).digest()),
    }
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    return environment.from_string(asset("page.html"), fixed)


def _for_json(value: Any) -> Any:
    """An array becomes its little-endian bytes, which is far quicker than writing out its numbers."""
    if isinstance(value, Chart):  # the legend's series would be written twice
        legend = [vars(each) | dict.fromkeys(_NUMBERS) for each in value.legend]
        return {"kind": "Chart", **vars(value), "legend": legend, "keys": None}
    if isinstance(value, Series):
        return vars(value) | {"unsmoothed": None}
    if isinstance(value, Heatmap):
        most = float(value.values.max()) or 1.0
        shades = np.rint(value.values / most * 255).astype(np.uint8)
        return {"kind": "Heatmap", **vars(value), "values": None, "shades": shades, "most": most}
    if is_dataclass(value):
        return {"kind": type(value).__name__, **vars(value)}
    if isinstance(value, np.generic):
        return value.item()
    if value.dtype.kind != "f":
        return {"shape": value.shape, "bytes": _base64(value.astype(value.dtype.newbyteorder("<")).tobytes())}
    size = 8 if (np.abs(value) > _EXACT_IN_FOUR_BYTES).any() else 4
    return {"floats": _base64(value.astype(f"<f{size}").tobytes()), "size": size}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
