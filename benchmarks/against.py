"""Holds this checkout against another install of bandshare, such as a release. They take turns at each row."""

import argparse
import resource
import statistics
import sys
import time

from benchmarks import product
from benchmarks.rows import parsed

EXPECTED = {"spectrum.feedback": "expected"}


def graphical(users, rounds, rule="exponential"):
    return ["graphical", *product.settings(product.spread_out(users) | {"groups.0.rule": rule, "rounds": rounds})]


ROWS = {
    "lastra-50": ["run", *product.lastra(50, 3000)],
    "lastra-500": ["run", *product.lastra(500, 200)],
    "exponential-100": ["run", *graphical(100, 400)],
    "network1": ["run", "network1"],
    "embedded": ["run", "network1", "--broker", "embedded", "--set", "rounds=100"],
    "help": ["--help"],
    "sweep": ["sweep", "network1", "--runs", "1000", *product.settings({"rounds": 1000} | EXPECTED)],
    "small-sweep": ["sweep", "network1", "--runs", "20", *product.settings({"rounds": 200})],
    "anneal-sweep": ["sweep", *graphical(100, 300, "anneal"), "--runs", "40"],
    "many-users-lastra": ["run", *graphical(100_000, 300, "lastra"), "--on", "memory"],
    "many-users-exponential": ["run", *graphical(100_000, 20), "--on", "memory"],
    "many-rounds": ["run", *product.lastra(50, 100_000), "--on", "memory"],
}


def costs(python, arguments):
    """The command's seconds by the clock and of CPU, and for a run, those of its rounds alone."""
    product.COMMAND[0] = python
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    rounds = product.summary(*arguments[1:])["seconds"] if arguments[0] == "run" else product.seconds(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, sum(after[:2]) - sum(before[:2]), rounds


def in_turn(other, arguments, direction):
    """This install's costs and the other's. Who goes first alternates, since a machine's speed drifts."""
    return [costs(python, arguments) for python in (sys.executable, other)[::direction]][::direction]


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.against", description=__doc__)
    parser.add_argument("python", help="the Python of the other install")
    options = parsed(parser, ROWS, repeats=4)
    print(f"{'This over the other':<24}{'command':>22}{'its CPU':>22}{'its rounds':>22}{'this, s':>9}")
    for row in options.rows:
        pairs = [in_turn(options.python, ROWS[row], (-1) ** repeat) for repeat in range(options.repeats)]
        ratios = [[ours[index] / theirs[index] for ours, theirs in pairs] for index in range(3)]
        cells = (f"{statistics.median(each):.2f} ({min(each):.2f} to {max(each):.2f})" for each in ratios)
        seconds = statistics.median(ours[0] for ours, _ in pairs)
        print(f"{row:<24}{''.join(f'{cell:>22}' for cell in cells)}{seconds:>9.2f}", flush=True)


main()
