"""Prints each row's figures: the median and range over repeats, in which the contenders take turns."""

import argparse
import os
import platform
import statistics
from collections import defaultdict
from functools import partial

from benchmarks import product, sweeps
from benchmarks.baselines.over_mqtt import floor_rate, python_rate
from benchmarks.rows import parsed

OURS = "bandshare"


def with_ratios(rates):
    """Each ratio is between figures of one repeat, since a machine's speed drifts."""
    return rates | {f"{OURS} / {name}": rates[OURS] / rate for name, rate in rates.items() if name != OURS}


def lastra(users):
    return with_ratios(
        {
            OURS: product.rate(*product.lastra(users, 300_000 // users)),
            "mango": python_rate("mango", users),
            "paho": python_rate("paho.mqtt.client", users),
            "C floor": floor_rate(users),
        }
    )


def exponential(users):
    from bandshare.scenarios import open_scenario
    from bandshare_experiment.experiment import Experiment

    values = product.spread_out(users) | {"rounds": 80_000 // users}
    graph = Experiment.build(open_scenario("graphical", values)).graph
    ours = product.rate("graphical", *product.settings(values))
    return with_ratios({OURS: ours, "mango": python_rate("mango", users, list(map(graph.neighbours, range(users))))})


def compose():
    return with_ratios(
        {
            OURS: product.compose_rate(50, 4000),
            "processes": product.rate(*product.lastra(50, 4000)),
            "mango": python_rate("mango", 50),
        }
    )


def many_agents():
    rates = {OURS: product.rate(*product.lastra(2000, 150)), "500 agents": product.rate(*product.lastra(500, 600))}
    return with_ratios(rates) | {"MB for each agent (PSS)": product.agent_memory(2000)}


def commands():
    return {
        "run network1 on Mosquitto, s": product.seconds("run", "network1"),
        "run network1 on the embedded broker, s": product.seconds("run", "network1", "--broker", "embedded"),
        "--help, s": product.seconds("--help"),
        "refusing a bad scenario, s": product.seconds("run", "network1", "--set", "rounds=0", status=2),
    }


def sweep():
    from benchmarks.baselines.in_mesa import mesa_rate

    values = product.settings({"rounds": 1000, "spectrum.feedback": "expected"})
    megabytes, seconds = product.peak_memory_and_seconds("sweep", "network1", "--runs", "1000", *values)
    rates = {OURS: 1000 * 1000 * 50 / seconds, "Mesa": mesa_rate(1), "Mesa on every core": mesa_rate(os.cpu_count())}
    return with_ratios(rates) | {"MB": megabytes}


def many_users():
    figures = {}
    for rule, rounds in (("lastra", 300), ("exponential", 20)):
        for users in (1000, 100_000):
            values = product.spread_out(users) | {"groups.0.rule": rule, "rounds": rounds}
            rate = product.rate("graphical", "--on", "memory", *product.settings(values))
            figures[f"{rule}, {users:,} users, µs for each agent-round"] = 1e6 / rate
        few, many = list(figures.values())[-2:]
        figures[f"{rule}, ratio"] = many / few
    return figures


def many_rounds():
    figures = {}
    for on, rounds in (("memory", 100_000), ("processes", 5_000)):
        short, long = (
            product.peak_memory_and_seconds("run", *product.lastra(50, count), "--on", on)
            for count in (rounds, 10 * rounds)
        )
        figures |= {f"{on}, {rounds:,} rounds, MB": short[0], f"{on}, 10 times the rounds, MB": long[0]}
        figures[f"{on}, ratio of the times"] = long[1] / short[1]
    return figures


def pacing():
    summary = product.summary(*product.lastra(50, 1000), "--set", "pacing.round_ms=10")
    return {"missed, %": 100 * summary["missed_share"], "seconds for 1,000 rounds of 10 ms": summary["seconds"]}


ROWS = {
    "lastra-50": lambda: lastra(50),
    "lastra-500": lambda: lastra(500),
    "exponential-100": lambda: exponential(100),
    "exponential-500": lambda: exponential(500),
    "compose": compose,
    "many-agents": many_agents,
    "commands": commands,
    "sweep": sweep,
    **{f"script-{rule}": partial(sweeps.against_script, rule) for rule in sweeps.AGAINST_SCRIPTS},
    **{f"compiled-{name}": partial(sweeps.against_interpreter, name) for name in sweeps.AGAINST_THE_INTERPRETER},
    "smpybandits": sweeps.against_smpybandits,
    "first-sweep": sweeps.first_sweeps,
    "many-users": many_users,
    "many-rounds": many_rounds,
    "pacing": pacing,
    "costs-50": lambda: product.costs(50),
    "costs-2000": lambda: product.costs(2000),
    "costs-containers": lambda: product.costs(50, "--on", "docker"),
    "costs-embedded": lambda: product.costs(50, "--broker", "embedded"),
}


def shown(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    options = parsed(parser, ROWS, repeats=3)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}. Rates are agent-rounds a second.")
    for row in options.rows:
        samples = defaultdict(list)
        for _ in range(options.repeats):
            for name, value in ROWS[row]().items():
                samples[name].append(value)
        print(f"\n{row}")
        for name, values in samples.items():
            median, least, most = map(shown, (statistics.median(values), min(values), max(values)))
            print(f"  {name:<52}{median:>11}   ({least} to {most})", flush=True)


main()
