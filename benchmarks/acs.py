"""`acs` against simpler rules under `wifi`, for the table of docs/rules.md: python -m benchmarks.acs"""

from tempfile import TemporaryDirectory

from scipy import stats

import bandshare

FIRST_SEED, RUNS = 2000, 200
"""The defaults were chosen on seeds below 1000."""
CONTENDERS = {
    "`acs`": {"rule": "acs"},
    "`again_after = 50`": {"rule": "acs", "again_after": 50},
    '`ties = "lowest"`': {"rule": "acs", "ties": "lowest"},
    "`start_within = 0`": {"rule": "acs", "start_within": 0},
    "Both of the last two": {"rule": "acs", "ties": "lowest", "start_within": 0},
    "`least-congested`": {"rule": "least-congested"},
    "`random`": {"rule": "random"},
}
AT_5_GHZ = {"spectrum.bands": "wifi-5-no-dfs"}
WORLDS = {
    "Channels 1 to 11": {},
    "1, 6 and 11": {"spectrum.bands": "wifi-2.4-1-6-11"},
    "Nine at 5 GHz": AT_5_GHZ,
    "802.11ax, 40 MHz": AT_5_GHZ | {"payoff.standard": "802.11ax", "groups.0.width_mhz": 40},
}


def welfares(contender, world):
    """Of each run's second half."""
    settings = {"seed": FIRST_SEED, "metrics.optimum": False, "groups.0": {"count": 12} | contender} | world
    with TemporaryDirectory() as folder:
        sweep = bandshare.sweep("office", RUNS, settings=settings, out=folder, workers=1, progress=False)
        return sweep.runs.sort_values("seed").second_half_welfare.to_numpy()


def estimate(values, sign=""):
    margin = stats.t.ppf(0.975, RUNS - 1) * stats.sem(values)
    return f"{values.mean():{sign}.1f} ± {margin:.1f}"


if __name__ == "__main__":
    first, *others = CONTENDERS
    usual = [welfares(CONTENDERS[first], world) for world in WORLDS.values()]
    print("| Rule", *WORLDS, sep=" | ", end=" |\n")
    print("| ---", *["---:"] * len(WORLDS), sep=" | ", end=" |\n")
    print(f"| {first}", *map(estimate, usual), sep=" | ", end=" |\n", flush=True)
    for label in others:
        played = [welfares(CONTENDERS[label], world) for world in WORLDS.values()]
        leads = [estimate(theirs - ours, "+") for theirs, ours in zip(played, usual, strict=True)]
        print(f"| {label}", *leads, sep=" | ", end=" |\n", flush=True)
