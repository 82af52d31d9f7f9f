"""Prints each target of the rule `anneal` beside its measured value, and exits with 1 if any is missed.

python benchmarks/anneal_targets.py [--runs 40] [--seed 2000] [--workers N] [SECTION]...
"""

import argparse
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

import bandshare

Finding = tuple[str, bool]
"""What was measured, and whether it meets the target."""

Y, R = "spectrum.availability", "topology.radius"
RADII = [0.8, 1.0, 1.2, 1.5, 2.0]
MILD, STEEP, EVEN = [0.2, 0.3, 0.5], [0.1, 0.2, 0.7], [0.5, 0.5, 0.5]
OTHER_QUALITIES = [
    EVEN,
    [0.32, 0.33, 0.35],
    [0.1, 0.45, 0.45],
    [0.05, 0.05, 0.9],
    [0.35, 0.65],
    [0.5] * 4,
    [0.1, 0.15, 0.2, 0.25, 0.3],
]
FOR_LOSS = {"on": "change", "repeats": 1, "heartbeat": 20}


def play(options: argparse.Namespace, rules: list[str], settings: dict[str, Any], scenario: str = "graphical") -> Any:
    """For each rule, its means over the runs and its mean welfare in each round."""
    users = 50 if scenario == "network1" else 100
    with TemporaryDirectory() as folder:
        result = bandshare.sweep(
            scenario,
            options.runs,
            vary={"groups.0.rule": rules},
            settings={"seed": options.seed, "groups": [{"count": users, "rule": rules[0]}], **settings},
            out=f"{folder}/sweep",
            workers=options.workers,
            progress=False,
        )
        welfare = [curve.welfare.to_numpy() for _, curve in result.curves.groupby("setting")]
        return [argparse.Namespace(**row, curve=welfare[row["setting"]]) for row in result.table.to_dict("records")]


def percent(row: Any) -> str:
    return f"{100 * row.gap:.2f} ± {100 * (row.gap_high - row.gap):.2f}%"


def paper(options: argparse.Namespace) -> Iterator[Finding]:
    """A gap at least 5 times smaller than exponential's, with at least 10 times fewer publishes."""
    for y in (MILD, STEEP):
        for radius in RADII:
            ours, theirs = play(options, ["anneal", "exponential"], {Y: y, R: radius})
            closer, fewer = theirs.gap / ours.gap, theirs.peer_publishes / ours.peer_publishes
            yield (
                f"y = {y}, R = {radius}: gap {percent(ours)} against {percent(theirs)} ({closer:.1f} times), "
                f"{ours.peer_publishes:.0f} publishes ({fewer:.1f} times), {ours.optimum_exact:.0%} of optima exact",
                closer >= 5 and fewer >= 10,
            )


def others(options: argparse.Namespace) -> Iterator[Finding]:
    """For any other quality, a gap no larger than exponential's."""
    for y in OTHER_QUALITIES:
        for radius in (0.8, 1.5):
            ours, theirs = play(options, ["anneal", "exponential"], {Y: y, R: radius})
            yield (
                f"y ∝ {y}, R = {radius}: gap {percent(ours)} against {percent(theirs)}, "
                f"{ours.peer_publishes:.0f} publishes",
                ours.welfare >= theirs.welfare,
            )


def elsewhere(options: argparse.Namespace) -> Iterator[Finding]:
    """On other kinds of network, a gap no larger than exponential's."""
    for name, settings in {
        "a 10 × 10 lattice": {"topology": {"kind": "lattice"}},
        "300 users in a 20 × 20 square, R = 1.4": {"groups.0.count": 300, "topology.side": 20, R: 1.4},
        "announcements 2 rounds late": {"peer_links.delay": 2},
        "30 rounds": {"rounds": 30},
    }.items():
        ours, theirs = play(options, ["anneal", "exponential"], settings)
        yield f"{name}: gap {percent(ours)} against {percent(theirs)}", ours.welfare >= theirs.welfare


def loss(options: argparse.Namespace) -> Iterator[Finding]:
    """At 20% loss and R = 1.2, with one repeat and a heartbeat every 20 rounds, a gap under 3%."""
    for y in (MILD, STEEP):
        (ours,) = play(options, ["anneal"], {Y: y, "peer_links.loss": 0.2, "groups.0.announce": FOR_LOSS})
        yield f"y = {y}: gap {percent(ours)}, {ours.peer_publishes:.0f} publishes", ours.gap < 0.03


def changes(options: argparse.Namespace) -> Iterator[Finding]:
    """With y rotated every 8 rounds and R = 1.2, a mean gap at least 2.5 times smaller than exponential's."""
    for y in (MILD, STEEP):
        turns = [{"round": 8 * turn, "every": 24, "availability": y[turn:] + y[:turn]} for turn in (1, 2, 3)]
        rows = play(options, ["anneal", "exponential"], {Y: y, "rounds": 120, "changes": turns})
        for first in (0, 80):
            # Rotating the bands leaves the optimum as it is.
            ours, theirs = (1 - row.curve[first:].mean() / row.optimum for row in rows)
            yield (
                f"y = {y}, rounds {first} to 119: {ours:.2%} against {theirs:.2%} ({theirs / ours:.2f} times)",
                theirs >= 2.5 * ours,
            )


def congestion(options: argparse.Namespace) -> Iterator[Finding]:
    """Under the congestion payoff, at least the welfare of exponential and of lastra."""
    for y in (MILD, STEEP, EVEN):
        for radius in (0.8, 1.5):
            rows = play(options, ["anneal", "exponential", "lastra"], {Y: y, R: radius, "payoff.model": "congestion"})
            yield f"μ = {y}, R = {radius}: {welfare_and_jain(rows)}", leads(rows)


def network1(options: argparse.Namespace) -> Iterator[Finding]:
    """On Network 1, at least the welfare of exponential and of lastra, and settling at the equilibrium."""
    rows = play(options, ["anneal", "exponential", "lastra"], {"rounds": 200}, "network1")
    yield welfare_and_jain(rows), leads(rows)
    ours = rows[0]
    yield f"settles in round {ours.nash_from:.0f} of 200, {ours.peer_publishes:.0f} publishes", ours.nash_from < 200


def welfare_and_jain(rows: list[Any]) -> str:
    ours, *theirs = (f"{row.welfare:.2f} (Jain {row.jain:.2f})" for row in rows)
    return f"welfare {ours} against {' and '.join(theirs)}"


def leads(rows: list[Any]) -> bool:
    return all(rows[0].welfare >= row.welfare - 1e-9 for row in rows[1:])


def main() -> int:
    sections = {each.__name__: each for each in (paper, others, elsewhere, loss, changes, congestion, network1)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; all by default")
    parser.add_argument("--runs", type=int, default=40, help="seeds for each setting")
    parser.add_argument("--seed", type=int, default=2000, help="the first seed")
    parser.add_argument("--workers", type=int, help="processes; one for each core by default")
    options = parser.parse_args()
    for name in set(options.sections) - set(sections):
        parser.error(f"there is no section '{name}'. Use any of {', '.join(sections)}.")
    missed = 0
    for name in options.sections or sections:
        print(f"\n{sections[name].__doc__}")
        for text, met in sections[name](options):
            print(f"  {'met   ' if met else 'MISSED'} {text}", flush=True)
            missed += not met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
