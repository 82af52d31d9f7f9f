"""A sweep's folder, opened."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bandshare.display.latex import BETWEEN_TABULARS
from bandshare.display.tables import Table, as_csv, terminal
from bandshare.display.words import assignments
from bandshare.results.comparisons.central import CENTRAL
from bandshare.results.comparisons.handicaps import OUTSIDE, marked
from bandshare.results.comparisons.knowledge import choices_in_words, knowledge_in_words
from bandshare.results.null_reasons import null_note, reason_for
from bandshare.results.sweeps.labels import column_of
from bandshare.results.sweeps.setting_metrics import ENDS
from bandshare.results.sweeps.summary_file import (
    CONFIRMATION,
    SUMMARY,
    TUNED,
    Summary,
    how_to_go_on,
    read_summary,
    rerun_command,
)
from bandshare.results.sweeps.ways import ways_of
from bandshare_experiment.store.files import replacing
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from bandshare.display.drawing import Plot
    from bandshare.display.sizes import Width
    from bandshare.results.comparisons.comparison import Comparison
    from bandshare.results.sweeps.best_setting import BestSetting
    from bandshare.results.sweeps.sweep_tables import Columns


class Sweep:
    """Every frame has the column `setting`, which numbers the settings, and a column for each of `keys`.

    Beside a mean `x` stand `x_low` and `x_high`, the ends of its 95% interval.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.summary: Summary = read_summary(self.folder)
        self._best: dict[str | None, BestSetting] = {}
        if not self.summary["complete"]:
            cure = how_to_go_on(Path(folder), self.summary)
            raise InputError(f"{folder} is not finished. If it is no longer running, go on with it: {cure}")

    @property
    def keys(self) -> list[str]:
        """The columns that tell the settings apart: the varied keys and, in a comparison, `contender`."""
        return list(self.summary["settings"][0]["labels"])

    @cached_property
    def runs(self) -> "DataFrame":
        """A row for each run."""
        return self._read("runs.parquet")

    @cached_property
    def curves(self) -> "DataFrame":
        """A row for each setting and round, or stretch of rounds in a long run, with means over the runs."""
        return self._read("curves.parquet")

    @cached_property
    def users(self) -> "DataFrame":
        """A row for each run and user, with its mean `throughput` over its rounds on the air."""
        return self._read("users.parquet")

    @cached_property
    def table(self) -> "DataFrame":
        """A row for each setting, with means over the runs, and the rounds in which they settle as a whole."""
        import pandas as pd

        frame = pd.DataFrame(self._table_rows())
        return frame.astype({name: float for name in frame if frame[name].isna().all()})

    @property
    def played(self) -> list[str]:
        """In sentences: how many runs were compiled, how many were interpreted, and why."""
        return ways_of(self.summary)

    def command(self, row: "int | Mapping[str, Any]" = 0) -> str:
        """The shell command that plays a row of `runs`, or the row with this number, again over a real broker."""
        if hasattr(row, "__index__"):
            settings = len(self.summary["settings"])
            runs = self.summary["runs"]
            setting, offset = divmod(range(settings * runs)[row], runs)
            seed = self.summary["first_seed"] + offset
        else:
            setting = int(row["setting"])
            seed = int(row["seed"])
        here = Path.cwd()
        folder = self.folder.relative_to(here) if self.folder.is_relative_to(here) else self.folder
        return rerun_command(folder, self.summary["settings"][setting], seed)

    @cached_property
    def headline(self) -> str:
        """The best setting in a sentence or two. It is empty if there is only one."""
        return self.best().text if len(self.summary["settings"]) > 1 else ""

    def best(self, metric: str | None = None) -> "BestSetting":
        """The setting with the best mean, and those that the runs cannot tell apart from it.

        A model's own metric does not say which end is the best, so name it as "highest:NAME" or "lowest:NAME".
        """
        from bandshare.results.sweeps.best_setting import best_setting
        from bandshare.results.sweeps.confirmation import confirmed_best
        from bandshare.results.sweeps.sweep_columns import by_seed

        if metric not in self._best:
            fresh = self.confirmation
            if fresh and metric in (None, fresh.verdict.criterion):
                self._best[metric] = confirmed_best(self.summary, fresh)
            else:
                self._best[metric] = best_setting(self.summary, partial(by_seed, self.folder, self.summary), metric)
        return self._best[metric]

    @cached_property
    def confirmation(self) -> "Comparison | None":
        """The best setting against its closest rivals, on fresh seeds, if the sweep was played with `confirm`."""
        from bandshare.results.comparisons.comparison import Comparison

        folder = self.folder / CONFIRMATION
        return Comparison(folder) if (folder / SUMMARY).exists() and read_summary(folder)["complete"] else None

    @cached_property
    def shown_summary(self) -> Summary:
        """The summary as tables and figures show it, with a mark on each rule outside its assumptions."""
        return marked(self.summary)

    def plot(self, name: str | None = None, *, width: "Width | None" = None, smooth: int | None = None) -> "Plot":
        """One of the report's figures, for matplotlib. See `bandshare.report.plot`."""
        from bandshare.report import plot

        return plot(self, name, width=width, smooth=smooth)

    def tables(self, columns: "Columns | None" = None) -> list[Table]:
        """What the terminal and a notebook show. With `columns`, it is one table of those."""
        from bandshare.results.sweeps.sweep_tables import picked_table

        if columns is not None:
            return [picked_table(self.shown_summary, columns)]
        first, *others = self._usual_tables
        return [replace(first, note=f"{first.note} {null_note(*self.summary['settings'])}"), *others]

    def show(self, columns: "Columns | None" = None) -> None:
        """Prints the tables and the headline."""
        console = terminal()
        for table in self.tables(columns):
            table.show(console)
        if self.headline:
            console.print(self.headline, end="\n\n", style="bold", markup=False, emoji=False)

    def to_csv(self, columns: "Columns | None" = None) -> str:
        """All of `table`, or only its keys and these columns, with their intervals."""
        rows = self._table_rows()
        header = [*dict.fromkeys(name for row in rows for name in row)]
        if columns is not None:
            picked = (column_of(name, self.keys) for name in self.tables(columns)[0].names)
            marks = [mark for mark in (OUTSIDE, CENTRAL) if any(row.get(mark) for row in rows)]
            header = [*self.keys, *(name + end for name in picked for end in ENDS if name + end in header), *marks]
        return as_csv([header, *(map(row.get, header) for row in rows)])

    def to_latex(self, columns: "Columns | None" = None) -> str:
        """Tabulars that need no package: one of `columns`, or else all the tables, each within a page's width."""
        if columns is not None:
            return self.tables(columns)[0].latex(whole=True)
        headline = f"% {' '.join(self.headline.split())}\n" if self.headline else ""
        return headline + BETWEEN_TABULARS.join(table.latex() for table in self.tables())

    def save_table(self, path: str | PathLike[str], columns: "Columns | None" = None) -> Path:
        """Writes `to_latex` into a .tex file, or `to_csv` into a .csv file."""
        path = Path(path).expanduser()
        written = {".tex": self.to_latex, ".csv": self.to_csv}.get(path.suffix.lower())
        if not written or not path.parent.is_dir() or path.is_dir():
            raise InputError(f"{path} cannot be saved. Name a .tex or .csv file in a folder that exists.")
        with replacing(path) as draft:
            draft.write_text(written(columns), encoding="utf-8", errors="replace", newline="")
        return path

    @cached_property
    def _usual_tables(self) -> list[Table]:
        from bandshare.results.sweeps.sweep_tables import assumptions_table, controls_table, means_table, modes_table

        summary = self.shown_summary
        tables = [means_table(summary, self.best().metric if self.headline else None), *modes_table(summary)]
        tables += controls_table(summary["settings"])
        tables += assumptions_table(summary["settings"])
        if self.confirmation:
            means_afresh, differences = self.confirmation._usual_tables[:2]
            tables += [replace(means_afresh, title=f"On fresh seeds. {means_afresh.title}"), differences]
        return tables

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.summary['scenario']}: {self._size()}, in {self.folder}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self)[1:-1])}. {escape(self.headline)}</p>" + "".join(
            table.html() for table in self.tables()
        )

    def _size(self) -> str:
        settings = len(self.summary["settings"])
        runs = self.summary["runs"]
        return f"{settings:,} × {runs:,} runs"

    def _read(self, name: str) -> "DataFrame":
        import pandas as pd

        try:
            return pd.read_parquet(self.folder / name)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.folder / name} cannot be read: {error}. Play the sweep again.") from None

    def _table_rows(self) -> list[dict[str, Any]]:
        return [self._table_row(index, each) for index, each in enumerate(self.summary["settings"])]

    def _table_row(self, index: int, setting: Summary) -> dict[str, Any]:
        row = {"setting": index, **setting["labels"], "runs": self.summary["runs"], "users": setting["users"]}
        row |= {f"{target}_from": round_ for target, round_ in setting["settling"].items()}
        if "knew" in setting:
            row |= {
                "knew": knowledge_in_words(setting["knew"]),
                "pooled_throughput_p5": setting["pooled_throughput_p5"],
            }
            row["two_modes"] = " ".join(name for name, figure in setting["figures"].items() if "modes" in figure)
        if "chose" in setting:
            row["chose"] = choices_in_words(setting["chose"])
        if OUTSIDE in setting:
            row[OUTSIDE] = "; ".join(setting[OUTSIDE]) or None
        if CENTRAL in setting:
            row[CENTRAL] = " ".join(setting[CENTRAL])
        if TUNED in setting:
            row[TUNED] = assignments(setting[TUNED]["values"])
        for part, suffix in (("figures", ""), ("differences", "_diff")):
            for name, figure in setting.get(part, {}).items():
                column = column_of(name, setting["labels"]) + suffix
                row |= {column: figure["mean"], f"{column}_low": figure["low"], f"{column}_high": figure["high"]}
                if "median" in figure:
                    row[f"{name}_median"] = figure["median"]
                    row[f"{name}_share"] = None if reason_for(setting, name) else figure["runs"] / row["runs"]
        return row
