"""Plays the tutorial's contenders on its floor under `wifi` and `ns3`, and prints the table of docs/ns3.md.

python -m benchmarks.order_in_ns3 [--runs 5] [--csv FILE]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from scipy import stats

import bandshare
from tests import ROOT
from tests.docs.test_examples import steps

MODELS = ["wifi", "ns3"]


def write_tutorial_files(folder: Path) -> None:
    for kind, name, text in steps(ROOT / "docs" / "tutorial.md"):
        if kind == "file":
            (folder / name).write_text(text)


def play(folder: Path, model: str, seed: int) -> pd.DataFrame:
    """Each contender's total Mbit/s over the second half of one run."""
    settings = {"payoff.model": model, "seed": seed, "metrics.optimum": False}
    out = folder / f"{model}-{seed}"
    result = bandshare.compare(folder / "floor.toml", runs=1, settings=settings, out=out, workers=1, progress=False)
    mbps = result.table["second_half_welfare"].to_numpy()
    return pd.DataFrame({"model": model, "seed": seed, "rule": result.contenders, "mbps": mbps})


def interval(values: pd.Series, sign: str = "") -> str:
    """The mean, with Student's 95% confidence interval."""
    return f"{values.mean():{sign}.0f} ± {stats.t.ppf(0.975, len(values) - 1) * values.sem():.0f}"


def show(played: pd.DataFrame) -> None:
    mbps = played.pivot(index="seed", columns=["model", "rule"], values="mbps")
    wifi, ns3 = mbps["wifi"], mbps["ns3"]
    order = wifi.mean().sort_values(ascending=False).index
    print("| Rule | `wifi` | `ns3` | `ns3` less `wifi` |\n| --- | ---: | ---: | ---: |")
    for rule in order:
        print(f"| {rule} | {interval(wifi[rule])} | {interval(ns3[rule])} | {interval(ns3[rule] - wifi[rule], '+')} |")
    print("\n| Lead, seed by seed | `wifi` | `ns3` |\n| --- | ---: | ---: |")
    for place, ahead in enumerate(order):
        for behind in order[place + 1 :]:
            leads = " | ".join(interval(model[ahead] - model[behind], "+") for model in (wifi, ns3))
            print(f"| {ahead} over {behind} | {leads} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="the number of seeds, from 1 on")
    parser.add_argument("--csv", type=Path, help="keeps each run's figure as soon as its seed is done")
    options = parser.parse_args()
    played = []
    with TemporaryDirectory() as folder:
        write_tutorial_files(Path(folder))
        for seed in range(1, options.runs + 1):
            played += [play(Path(folder), model, seed) for model in MODELS]
            if options.csv:
                pd.concat(played).to_csv(options.csv, index=False)
    show(pd.concat(played))


if __name__ == "__main__":
    main()
