"""The mean delay under `wifi` against that of ns-3, for every scene, load and standard of ns3/load.csv.

python -m benchmarks.wifi_delays [--round-ms MS] [--seconds S]

Each link is offered what it was in ns-3: a share of what it carries there when all are saturated.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bandshare.metrics.delays import Delays
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.scenario.file import ScenarioFile

ROUND_MS = 20
SECONDS = 10


def cases():
    """The rows of ns-3's links, by standard, scene and share of the capacity."""
    links = defaultdict(list)
    with (Path(__file__).parent / "ns3" / "load.csv").open() as file:
        for row in csv.DictReader(file):
            if share := float(row["share"]):
                links["802.11" + row["standard"], row["scene"], share].append(row)
    return links


def delay_in_ns3(links):
    """The mean over all packets."""
    return np.average([float(link["delay_ms"]) for link in links], weights=[float(link["mbps"]) for link in links])


def delay_under_wifi(standard, links, round_ms=ROUND_MS, seconds=SECONDS):
    table = {
        "rounds": round(1000 * seconds / round_ms),
        "round_ms": round_ms,
        "seed": 1,
        "spectrum": {"bands": "wifi-5-unii-1"},
        "payoff": {"model": "wifi", "standard": standard},
        "propagation": {"exponent": 3.5, "reference_db": 46.68},
        "topology": {"kind": "file", "path": "links.csv"},
        "groups": [
            {"rule": "fixed", "channel": 36, "count": 1, "traffic": {"mbps": float(link["load_mbps"])}}
            for link in links
        ],
    }
    columns = ("network", "x", "y", "rx_x", "rx_y")
    lines = ["name,x,y,rx_x,rx_y", *(",".join(link[column] for column in columns) for link in links)]
    with TemporaryDirectory() as folder:
        Path(folder, "links.csv").write_text("\n".join(lines))
        experiment = Experiment.build(ScenarioFile(table, "load.csv", Path(folder)))
    delays = Delays(experiment.network)
    for block in MemoryEngine(experiment).blocks():
        delays.add(block)
    return delays.figure("delay_ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--round-ms", type=float, default=ROUND_MS, help=f"the length of a round; {ROUND_MS} by default"
    )
    parser.add_argument("--seconds", type=float, default=SECONDS, help=f"of each case; {SECONDS} by default")
    options = parser.parse_args()
    print("standard  scene  load  wifi, ms  ns-3, ms  ratio")
    for (standard, scene, share), links in cases().items():
        ours = delay_under_wifi(standard, links, options.round_ms, options.seconds)
        theirs = delay_in_ns3(links)
        print(f"{standard:9} {scene:6} {share:4.0%} {ours:9.3f} {theirs:9.3f} {ours / theirs:6.2f}", flush=True)
