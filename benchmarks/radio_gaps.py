"""How far rules stay below the best allocation found in `office`, over the second half, with their defaults.

python -m benchmarks.radio_gaps [--workers N] [WORLD]...
"""

import argparse
from tempfile import TemporaryDirectory

from scipy import stats

import bandshare

FIRST_SEED, RUNS = 2000, 20
RULES = ("anneal", "dla", "kl-ucb", "least-congested")
WORLDS = {
    "office": {},
    "three-channels": {"spectrum.bands": "wifi-2.4-1-6-11"},
    "sinr": {"payoff.model": "sinr"},
}


def show(world, workers):
    with TemporaryDirectory() as folder:
        settings = WORLDS[world] | {"seed": FIRST_SEED}
        result = bandshare.compare("office", RULES, RUNS, settings=settings, out=folder, workers=workers)
        print(f"{world}: {result.headline}")
        for rule, runs in result.runs.groupby("contender", sort=False, observed=True):
            gaps = 100 * (1 - runs.second_half_welfare / runs.optimum)
            margin = stats.t.ppf(0.975, RUNS - 1) * stats.sem(gaps)
            print(f"  {rule} {gaps.mean():.1f} ± {margin:.1f}%", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("worlds", nargs="*", help=f"any of {', '.join(WORLDS)}; all by default")
    parser.add_argument("--workers", type=int, help="processes; one for each core by default")
    options = parser.parse_args()
    for name in set(options.worlds) - set(WORLDS):
        parser.error(f"there is no world '{name}'. Use any of {', '.join(WORLDS)}.")
    for world in options.worlds or WORLDS:
        show(world, options.workers)
