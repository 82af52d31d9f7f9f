"""The page of figures and verdicts, and each figure's files: PDF and SVG as wide as a paper's column, and CSV."""

from collections import Counter, defaultdict
from math import floor, isfinite, log10
from pathlib import Path

from bandshare.display import words
from bandshare.display.charts import Picture
from bandshare.display.curves import readable
from bandshare.display.drawing import draw
from bandshare.display.tables import MISSING, Table
from bandshare.report.page import Fact, Page, Section, Tone
from bandshare.reproduce.reproduction import Reproduction, Rerun
from bandshare.reproduce.study import Check, Claim, Interval, Verdict
from bandshare_experiment.store.record import versions

_TONES: dict[Verdict, Tone] = {Verdict.HOLDS: "good", Verdict.FAILS: "bad"}
_MET = {True: "yes", False: "NO", None: "cannot tell"}
_HOW = (
    "A check is met if its whole 95% interval is within what is needed, and missed if none of it is. A claim fails "
    "if a core check is missed. It holds with conditions if the core is met and a wider check is missed. It is "
    "undecided if an interval cannot tell, or if a control is not met."
)
_QUICK = "This is a quick pass with few runs, so intervals are wide and some claims may be undecided."


def page_of(result: Reproduction) -> Page:
    counts = Counter(claim.verdict for claim in result.claims)
    facts = [
        Fact(verdict.capitalize(), str(counts[verdict]), f"of {words.counted(counts.total(), 'claim')}", _tone(verdict))
        for verdict in Verdict
    ]
    sections = [
        Section("Verdicts", [*verdict_tables(result)], _HOW),
        *(_section(result, name) for name in result.studies),
    ]
    if result.reruns:
        agreed = f"{len(result.reruns) - len(result.problems)} of {len(result.reruns)}"
        facts.append(
            Fact("Reruns over the broker", agreed, "have the same digest", "bad" if result.problems else "good")
        )
        sections.append(Section("The same seeds over a real broker", [rerun_table(result)], result.coverage))
    alerts = [*result.problems, _QUICK] if result.quick else result.problems
    return Page(
        "reproduction",
        "Two papers on spectrum sharing, rerun",
        about="Slides: Coupechoux, Iellamo and Chen, Self-Imitation for Cognitive Radio Networks (2013). Paper: "
        "Azarafrooz and Chandramouli, Distributed Learning in Secondary Spectrum Sharing Graphical Game "
        "(IEEE GLOBECOM, 2011, DOI 10.1109/GLOCOM.2011.6134250).",
        alert="\n".join(alerts),
        facts=facts,
        sections=sections,
        details={
            "Intervals": "Shading and whiskers are 95% intervals over the runs, whose seeds count from 0.",
            "Files": "figures/ has each figure as PDF and SVG, and its numbers as CSV. results.json has the rest.",
            "Versions": words.versions(versions()),
        },
    )


def verdict_tables(result: Reproduction) -> list[Table]:
    """One for each of the two sources."""
    rows = defaultdict(list)
    for claim in result.claims:
        source, place = claim.source.split(", ", 1)
        rows[source].append([place, claim.text, claim.verdict.value])
    return [Table(source, ["Where", "Claim", "Verdict"], each, labels=2) for source, each in rows.items()]


def rerun_table(result: Reproduction) -> Table:
    rows = [
        [
            *(name, rerun.trial, rerun.broker, str(rerun.users), _covered(rerun)),
            *(rerun.in_memory[:12], (rerun.over_broker or MISSING)[:12], _MET[rerun.agrees]),
        ]
        for name, rerun in result.reruns.items()
    ]
    header = ["Experiment", "Setting", "Broker", "Agents", "Rounds", "Digest in memory", "Over the broker", "Same"]
    note = "Seed 0 of one setting of an experiment, with a process for each user. The runs are kept in reruns/."
    return Table("Digests", header, rows, labels=2, note=note)


def _covered(rerun: Rerun) -> str:
    whole = rerun.rounds == rerun.of_rounds
    return f"all {rerun.rounds:,}" if whole else f"only the first {rerun.rounds:,} of {rerun.of_rounds:,}"


def _section(result: Reproduction, name: str) -> Section:
    study = result.studies[name]
    runs = sorted({runs for _, runs in result.trials[name]})
    method = study.method
    if runs:
        method += f" Each setting has {' or '.join(f'{each:,}' for each in runs)} runs."
    return Section(
        study.title,
        [*study.figures, *map(_check_table, study.claims)],
        method,
        [Fact(claim.source, claim.verdict.capitalize(), claim.text, _tone(claim.verdict)) for claim in study.claims],
    )


def _tone(verdict: Verdict) -> Tone:
    return _TONES.get(verdict, "plain")


def _check_table(claim: Claim) -> Table:
    rows = [
        [check.label, role, *shown(check.measured), _needed(check), _MET[check.met]] for role, check in claim.checks
    ]
    header = ["Check", "Role", "Measured", "95% interval", "Needed", "Met"]
    return Table(f"{claim.verdict.capitalize()}: {claim.text}", header, rows, labels=1)


def shown(measured: Interval) -> tuple[str, str]:
    """The value and its interval, to the digits that the interval supports."""
    width = measured.high - measured.low
    if not width > 1e-12:
        return words.with_minus(f"{measured.value:.5g}"), "no spread" if isfinite(width) else MISSING
    value, low, high = (words.with_minus(f"{each:.{max(0, 1 - floor(log10(width)))}f}") for each in measured)
    return value, f"{low} to {high}"


def _needed(check: Check) -> str:
    least = words.with_minus(f"{check.least:.4g}")
    most = words.with_minus(f"{check.most:.4g}")
    if isfinite(check.least) and isfinite(check.most):
        return f"{least} to {most}"
    if isfinite(check.least):
        return f"{'above' if check.strict else 'at least'} {least}"
    return f"{'below' if check.strict else 'at most'} {most}"


def write_figure(picture: Picture, folder: Path) -> None:
    figure = draw(readable(picture), "column")
    figure.save(folder / f"{picture.name}.pdf")
    figure.set_layout_engine("none")  # laying out is half of the work, and once is enough
    figure.save(folder / f"{picture.name}.svg", data=False)
