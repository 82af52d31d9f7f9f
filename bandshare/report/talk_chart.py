"""Whether talking pays along a varied key: what each contender gets, the lead between the two kinds, and the bits."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bandshare.display.charts import Axis, Chart, Panels, Series
from bandshare.display.words import lowered
from bandshare.report.lead_charts import lead_charts
from bandshare.report.setting_charts import key_axis, metric_axis, points, subject_of
from bandshare.report.sweep_charts import MOST_SERIES, look_of, means_note
from bandshare.results.comparisons.central import NOT_COUNTED, is_central
from bandshare.results.comparisons.criterion import with_its_rounds
from bandshare.results.sweeps.break_even_tables import finding_in_words, rank
from bandshare.results.sweeps.key_leads import NET, KeyLead
from bandshare.results.sweeps.labels import CONTENDER, key_label, label_of, numbers_of
from bandshare.results.sweeps.setting_metrics import axis_unit_in, means
from bandshare.results.sweeps.summary_file import Summary

MOST_FINDINGS = 3
HEIGHTS = (1, 0.7, 0.55)
SHIFT = 1.5
"""In points, between contenders, so that no interval hides another."""

Lines = dict[str, list[Summary]]
"""Each contender's settings, in the order of the key's values."""


def talk_charts(summary: Summary, leads: Sequence[KeyLead]) -> list[Panels]:
    """One figure, along the first lead's key. There is none unless a talking and a silent contender meet in a lead."""
    if not leads:
        return []
    first = leads[0]
    lines = _lines(summary, first)
    talks = {name: any(means(own, "peer_publishes")) for name, own in lines.items() if not is_central(own[0])}
    along = (each for each in leads if (each.key, each.held) == (first.key, first.held))
    contests = [each for each in along if {talks.get(each.contender), talks.get(each.rival)} == {True, False}]
    if not contests:
        return []

    settings = summary["settings"]
    across = key_axis(summary, first.key)
    earned = Chart("", "", across, metric_axis(settings, NET), _series(lines, list(lines), first.key, NET))
    for index, (name, series) in enumerate(zip(lines, earned.series, strict=True)):
        series.shift = SHIFT * (index - (len(lines) - 1) / 2)
        if name in talks:
            series.label += " (talks)" if talks[name] else " (silent)"
    lead = _lead_panel(summary, [replace(each, held={}) for each in contests])
    talkers = [name for name in talks if talks[name]]
    cost = "peer_publishes" if None in means(lines[talkers[0]], "sent_bps") else "sent_bps"
    up = metric_axis(settings, cost)
    up = replace(up, label="Sent per user (bit/s)" if cost == "sent_bps" else up.label, low=0)
    sent = Chart("", "", across, up, _series(lines, talkers, first.key, cost))

    note = f"Top: {with_its_rounds(settings, NET)}. {means_note(summary)} Middle: the lead over {first.rival}. "
    note += f"{lead.note.strip()} Bottom: what the rules that talk send."
    if len(talks) < len(lines):
        note += f" {NOT_COUNTED}"
    if len(lines) < len(summary["contenders"]):
        note += f" Only the first {len(lines)} of {len(summary['contenders']):,} contenders are drawn."
    if first.held:
        note += f" All are with {label_of(first.held)}."
    title = f"Talking against silence, by {subject_of(settings, first.key)}"
    return [Panels("talk", title, [earned, lead, sent], HEIGHTS, earned.legend, note=note, wide=True)]


def _lines(summary: Summary, lead: KeyLead) -> Lines:
    values = numbers_of(summary, lead.key)
    lines: Lines = {name: [] for name in summary["contenders"][:MOST_SERIES]}
    for value in values:
        wanted = lead.held | {lead.key: value}
        for setting in summary["settings"]:
            name = setting["labels"][CONTENDER]
            if name in lines and wanted.items() <= setting["labels"].items():
                lines[name].append(setting)
    return lines


def _series(lines: Lines, drawn: list[str], key: str, metric: str) -> list[Series]:
    series = []
    for index, (name, own) in enumerate(lines.items()):
        if name in drawn:
            x = [each["labels"][key] for each in own]
            estimates = [each["figures"][metric] for each in own]
            series.append(points(name, look_of(index), x, estimates, own, joined=True))
    return series


def _lead_panel(summary: Summary, contests: list[KeyLead]) -> Chart:
    """Its title states the break-evens, so that a figure without a caption still gives the answer."""
    entries = sorted((entry for each in contests for entry in each.break_evens()), key=rank)
    bracket = re.search(r"\((.+?)\)", key_label(summary["settings"], contests[0].key))
    findings = []
    for entry in entries[:MOST_FINDINGS]:
        where, who = finding_in_words(entry, bracket[1] if bracket else "")
        findings += [f"{entry[CONTENDER]}: {lowered(where)}" if len(contests) > 1 else where, who]
    if len(entries) > MOST_FINDINGS:
        findings.append(f"The table of break-evens has {len(entries) - MOST_FINDINGS:,} more")
    unit = axis_unit_in(summary["settings"])
    up = Axis(f"Lead over {contests[0].rival}" + (f" ({unit})" if unit else ""))
    [chart] = lead_charts(summary, contests)
    return replace(chart, title="\n".join(findings), y=up)
