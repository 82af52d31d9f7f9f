"""A sweep's folder, opened, and what its summary says. Its summary.json holds the plan from the start."""

import json
import math
import shlex
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bandshare.display.latex import BETWEEN_TABULARS
from bandshare.display.tables import Table, as_csv, terminal, with_interval
from bandshare.display.words import assignments, lowered, plain, toml_value
from bandshare.metrics.definitions import BUILT_IN, METRICS
from bandshare.metrics.metric import Metric
from bandshare.metrics.model_metrics import MODEL_METRICS, metrics_from
from bandshare.results.comparisons.handicaps import OUTSIDE, marked, own_labels
from bandshare.results.comparisons.knowledge import choices_in_words, knowledge_in_words
from bandshare.results.null_reasons import lacks_expected, null_note, reason_for
from bandshare.results.sweeps.axis_words import key_in_words
from bandshare.results.sweeps.ways import ways_of
from bandshare.theory.objectives import OBJECTIVES, SUM, Objective
from bandshare_experiment.store.files import replacing
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from bandshare.display.drawing import Plot
    from bandshare.display.sizes import Width
    from bandshare.results.comparisons.comparison import Comparison
    from bandshare.results.sweeps.best_setting import BestSetting
    from bandshare.results.sweeps.sweep_tables import Columns

FORMAT = 1
DEFINITIONS = 2
"""Rises whenever a figure changes its meaning. 0.1.0 wrote none."""
SUMMARY = "summary.json"
COMMANDS = {"sweep": "sweep", "comparison": "compare"}
"""The command that plays each kind of folder."""
CONTENDER = "contender"
ENDS = ("", "_low", "_high")
TUNED = "tuned"
"""The key of a setting that has the values which tuning chose."""
CONFIRM = "confirm"
"""The key of a summary that says whether its best setting is to be confirmed."""
CONFIRMATION = "confirmation"
"""The folder, within a sweep's, of its best settings' runs on fresh seeds."""

CROWDED = 0.9
"""Where this share of all user-rounds collide, sharing a band is the norm and their count says nothing."""
ECHOES = ("gap", "gap_bound", "optimum_bound", "system_regret_bound")
"""These follow from welfare and regret, so two groups of runs are not reported for them again."""

Summary = dict[str, Any]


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
            settings, runs = len(self.summary["settings"]), self.summary["runs"]
            setting, offset = divmod(range(settings * runs)[row], runs)
            seed = self.summary["first_seed"] + offset
        else:
            setting, seed = int(row["setting"]), int(row["seed"])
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
            marks = [OUTSIDE] if any(row.get(OUTSIDE) for row in rows) else []
            header = [*self.keys, *(name + end for name in picked for end in ENDS if name + end in header), *marks]
        return as_csv([header, *(map(row.get, header) for row in rows)])

    def to_latex(self, columns: "Columns | None" = None) -> str:
        """Tabulars that need no package: one of `columns`, or else all the tables, each within a page's width."""
        if columns is not None:
            return self.tables(columns)[0].latex(whole=True)
        headline = f"% {' '.join(self.headline.split())}\n" * bool(self.headline)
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
        settings, runs = len(self.summary["settings"]), self.summary["runs"]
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


def read_summary(folder: Path) -> Summary:
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        summary = None
    if not isinstance(summary, dict) or summary.get("kind") not in COMMANDS:
        raise InputError(f"{folder} has no {SUMMARY} of a sweep or a comparison. Give the folder that one wrote.")
    if summary.get("format") != FORMAT:
        raise InputError(f"{folder} is in format {summary.get('format')}, not {FORMAT}. Use the version that wrote it.")
    return summary


def added_metrics_of(summary: Summary) -> list[str]:
    built_in = {metric.name for metric in BUILT_IN}
    return [name for name in summary.get("metrics", ()) if name not in built_in]


def how_to_go_on(folder: Path, summary: Summary) -> str:
    """With an unfinished sweep. Its folder does not hold the code of added metrics, so --resume would lack them."""
    command = COMMANDS[summary["kind"]]
    if added := added_metrics_of(summary):
        return (
            f"in Python, add the same metrics ({', '.join(added)}), "
            f"and repeat the call of bandshare.{command} with out={str(folder)!r}"
        )
    return shlex.join(["bandshare", command, "--resume", str(folder)])


def rerun_command(folder: Path, setting: Summary, seed: int) -> str:
    words = ["bandshare", "run", str(folder / setting["scenario"]), "--seed", str(seed)]
    for key, value in setting["set"].items():
        words += ["--set", f"{key}={toml_value(value)}"]
    return shlex.join(words)


def with_two_modes(settings: list[Summary]) -> list[str]:
    """The shown figures whose mean hides two modes in some setting."""
    shown = (name for name in shown_figures(settings) if name not in ECHOES)
    return [name for name in shown if any("modes" in each["figures"][name] for each in settings)]


def shown_figures(settings: list[Summary]) -> list[str]:
    """A table leaves out what is empty, what repeats another column, and counts that say nothing."""
    mean = {name: means(settings, name) for name, metric in metrics_in(settings).items() if metric.column}
    hidden = {name for name, values in mean.items() if set(values) == {None}}
    hidden |= {"gap_bound", "optimum_bound", "system_regret_bound"} if _is_proven(settings) else set()
    repeats = {"connected_welfare": "welfare", "net_throughput": "throughput"}
    hidden |= {name for name, other in repeats.items() if mean[name] == mean[other]}
    if "net_throughput" in hidden:
        hidden.add("second_half_net_throughput")
    if mean["second_half_welfare"] == mean["welfare"]:
        hidden.add("second_half_welfare")
    if mean["second_half_objective_value"] == mean["objective_value"]:
        hidden.add("objective_value")
    signalling = "peer_air_bits", "sent_bps", "heard_bps", "airtime_share"
    hidden |= {
        name for name in ("connected_welfare", "starved_share", "collisions", *signalling) if not any(mean[name])
    }
    if not any(mean["silent_share"]):
        hidden.add("silent_share")
    if CONTENDER not in settings[0]["labels"] and not any(mean["peer_publishes"]):
        hidden.add("peer_publishes")
    counts = zip(settings, mean["collisions"], strict=True)
    if all((count or 0) >= CROWDED * each["users"] * each["rounds"] for each, count in counts):
        hidden.add("collisions")
    return [name for name in mean if name not in hidden]


def means(settings: list[Summary], name: str) -> list[Any]:
    """None where a setting has none, as in a folder that is older than the metric."""
    return [each["figures"].get(name, {}).get("mean") for each in settings]


def varied_keys(summary: Summary) -> list[str]:
    return [key for key in summary["settings"][0]["labels"] if key != CONTENDER]


def values_of_key(summary: Summary, key: str) -> list[Any]:
    """In the order in which they were given."""
    return list(dict.fromkeys(each["labels"][key] for each in summary["settings"]))


def numbers_of(summary: Summary, key: str) -> list[float]:
    return sorted(
        value for value in values_of_key(summary, key) if type(value) in (int, float) and math.isfinite(value)
    )


def key_label(settings: list[Summary], key: str) -> str:
    """In words, if the settings agree on them."""
    words = {each.get("words", {}).get("keys", {}).get(key) for each in settings}
    return (len(words) == 1 and words.pop()) or key_in_words(key)


def label_of(labels: dict[str, Any]) -> str:
    """Short enough for a legend: the contender, and the last part of each key unless two would then look alike."""
    short = {
        key: key.removeprefix("groups.0.") if key.startswith("groups.0.") else key.rpartition(".")[2] for key in labels
    }
    names = short if len(set(short.values())) == len(short) else {key: key for key in labels}
    varied = [f"{names[key]} = {plain(value)}" for key, value in labels.items() if key != CONTENDER]
    return ", ".join([*([labels[CONTENDER]] if CONTENDER in labels else []), *varied])


def label_cells(setting: Summary) -> list[str]:
    """The first cells of this setting's row in a table."""
    return [str(label) for label in own_labels(setting).values()]


def column_of(metric: str, labels: Container[str]) -> str:
    """A metric gives way to a varied key of the same name, as `rounds` may be."""
    return f"{metric}_played" if metric in labels else metric


def scale_of(metric: str) -> int:
    """A share is kept as such, and shown as a percentage."""
    return 100 if metric in METRICS and METRICS[metric].unit == "%" else 1


def unit_in(settings: list[Summary]) -> str:
    units = {each.get("unit", "") for each in settings}
    return units.pop() if len(units) == 1 else "in each model's unit"


def axis_unit_in(settings: list[Summary]) -> str:
    return unit_in(settings) or str(settings[0].get("words", {}).get("unit", ""))


def objective_in(settings: list[Summary]) -> Objective | None:
    """None if the settings have different ones."""
    names = {each.get("objective", SUM.name) for each in settings}
    return OBJECTIVES[names.pop()] if len(names) == 1 else None


def metrics_in(settings: list[Summary]) -> dict[str, Metric]:
    """Those of this process, and those of the settings' models."""
    declared = {name: each for setting in settings for name, each in setting.get(MODEL_METRICS, {}).items()}
    return METRICS | metrics_from(declared)


def metric_in(settings: list[Summary], name: str) -> Metric:
    """In the words of the settings' objective and models."""
    metric = metrics_in(settings)[name].worded_for(objective_in(settings) or SUM)
    lacking = [lacks_expected(each) for each in settings]
    return metric.without_expected(everywhere=all(lacking)) if any(lacking) else metric


def name_of(settings: list[Summary], name: str) -> str:
    metric = metric_in(settings, name)
    return metric.label if _is_proven(settings) else metric.unproven_label or metric.label


def heading(settings: list[Summary], name: str) -> str:
    return metric_in(settings, name).heading(unit_in(settings), name_of(settings, name))


def title_of(settings: list[Summary], name: str) -> str:
    metric = metric_in(settings, name)
    return metric.title if _is_proven(settings) else metric.unproven_label or metric.title


def in_a_sentence(settings: list[Summary], name: str) -> str:
    return lowered(name_of(settings, name))


def unproven_note(settings: list[Summary]) -> str:
    note = "" if objective_in(settings) else " The optimum, gap and regret are by each setting's own objective."
    if _is_proven(settings):
        return note
    best = "the best welfare found" if objective_in(settings) is SUM else "the best value found"
    if None in means(settings, "optimum_bound"):
        return f"{note} The optimum is not proven in every run: it is at least {best}."
    return f"{note} The optimum is not proven in every run: it lies between {best} and the bound."


def _is_proven(settings: list[Summary]) -> bool:
    exact = (each["figures"].get(name) for each in settings for name in ("optimum_exact", "system_regret_exact"))
    return all(figure["mean"] == 1 or not figure["runs"] for figure in exact if figure)


def estimate(name: str, figure: dict[str, Any], signed: bool = False) -> str:
    mark = " †" * ("modes" in figure and name not in ECHOES)
    return with_interval(figure, scale_of(name), signed) + mark
