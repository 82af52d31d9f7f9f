"""What tuning chose for each contender, as a table and as [[contenders]] to paste into a scenario."""

from collections import defaultdict

from bandshare.display.tables import Table
from bandshare.display.words import assignments, listed, toml_value
from bandshare.results.comparisons.criterion import JUDGED_BY, OBJECTIVE, OBJECTIVE_OF_MEANS, with_its_rounds
from bandshare.results.sweeps.labels import CONTENDER, key_label, label_cells, label_of
from bandshare.results.sweeps.summary_file import TUNED, Summary

TUNING = "tuning"
"""The key of summary.json that has the budget, the seeds, and the keys that each contender set itself."""
TO_PASTE = "tuned.toml"


def tuning_table(summary: Summary) -> list[Table]:
    """Empty for a comparison that was not tuned."""
    if TUNING not in summary:
        return []
    settings = summary["settings"]
    tuning = summary[TUNING]
    rows = []
    for setting in settings:
        record = setting[TUNED]
        rows.append([*label_cells(setting), _chosen(record), ", ".join(record["fixed"]) or "–", _tried(record)])
    header = [*(key_label(settings, key) for key in settings[0]["labels"]), "Chosen", "Set by itself", "Candidates"]
    first, last = tuning["seeds"]
    judged_by = with_its_rounds(settings, tuning[JUDGED_BY])
    if tuning[JUDGED_BY] == OBJECTIVE:
        judged_by += f", and where that has no value above 0, by {with_its_rounds(settings, OBJECTIVE_OF_MEANS)}"
    note = (
        f"Each contender could try {tuning['budget']:,} candidates, its defaults among them, on seeds {first} to "
        f"{last}. They were judged by {judged_by}. "
        f"All other figures come from fresh seeds. {TO_PASTE} has these contenders, to paste into a scenario."
    )
    return [Table("Parameters chosen by tuning", header, rows, len(header) - 1, note)]


def untuned_note(settings: list[Summary]) -> str:
    """For the headline. Empty unless a contender kept tuning from all that it could have changed."""
    untuned = [each["labels"][CONTENDER] for each in settings if TUNED in each and each[TUNED]["all_fixed"]]
    names = list(dict.fromkeys(untuned))
    if not names:
        return ""
    always = len(untuned) == sum(each["labels"][CONTENDER] in names for each in settings)
    where = "" if always else " in some settings"
    if len(names) == 1:
        return f"{names[0]} was not tuned{where}, since it sets every tunable parameter itself."
    return f"{listed(names)} were not tuned{where}, since they set every tunable parameter themselves."


def contenders_to_paste(summary: Summary) -> str:
    """A contender that came out differently in different settings is there for each, under a label of its own."""
    versions = defaultdict[str, list[tuple[Summary, tuple[str, ...]]]](list)
    for setting, own_keys in zip(summary["settings"], summary[TUNING]["own_keys"], strict=True):
        chosen = [assignments({name: value}) for name, value in setting[TUNED]["values"].items()]
        versions[setting["labels"][CONTENDER]].append((setting["labels"], (*own_keys.values(), *chosen)))
    blocks = []
    for name, own in versions.items():
        if len({lines for _, lines in own}) == 1:
            blocks.append(_block(name, own[0][1]))
        else:
            blocks += [_block(label_of(labels), lines) for labels, lines in own]
    return "\n".join(blocks)


def _block(label: str, lines: tuple[str, ...]) -> str:
    return "\n".join(["[[contenders]]", f"label = {toml_value(label)}", *lines, ""])


def _chosen(record: Summary) -> str:
    if record["all_fixed"]:
        return "sets every tunable parameter itself"
    if not record["tried"]:
        return "nothing to tune"
    return assignments(record["values"]) if record["changed"] else "its defaults"


def _tried(record: Summary) -> str:
    failed = sum(each["mean"] is None for each in record["tried"])
    return f"{len(record['tried']):,} ({failed:,} raised an error)" if failed else f"{len(record['tried']):,}"
