"""The mean delay under `wifi` against that of ns-3, for every case of ns3/load.csv and ns3/load_mixed.csv.

python -m benchmarks.wifi_delays [--round-ms MS] [--seconds S]

Each link is offered what it was in ns-3. In load.csv, that is a share of what it carries there when all are saturated.
load_mixed.csv has unequal loads and rates, wide channels and several stations. A load of 0 is a saturated network.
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


def rows_of(name):
    with (Path(__file__).parent / "ns3" / name).open() as file:
        return list(csv.DictReader(file))


def cases():
    """The rows of ns-3's links, by standard, scene and share of the capacity."""
    links = defaultdict(list)
    for row in rows_of("load.csv"):
        if share := float(row["share"]):
            links["802.11" + row["standard"], row["scene"], share].append(row)
    return links


def mixed_cases():
    """The rows of ns-3's stations under 802.11ax, by scene."""
    links = defaultdict(list)
    for row in rows_of("load_mixed.csv"):
        links[row["scene"]].append(row)
    return links


def networks_of(links):
    """One row for each."""
    return list({link["network"]: link for link in links}.values())


def delay_in_ns3(links):
    """The mean over all packets. A saturated network has no delay."""
    loaded = [row for row in networks_of(links) if row["delay_ms"]]
    weights = [float(row["network_mbps"]) for row in loaded]
    return np.average([float(row["delay_ms"]) for row in loaded], weights=weights)


def group_of(network):
    group = {"rule": "fixed", "count": 1, "counted": True}
    group |= {"channel": int(network["channel"]), "width_mhz": int(network["width"])}
    if load := float(network["load_mbps"]):
        group["traffic"] = {"mbps": load}
    return group


def delay_under_wifi(standard, links, round_ms=ROUND_MS, seconds=SECONDS):
    table = {
        "rounds": round(1000 * seconds / round_ms),
        "round_ms": round_ms,
        "seed": 1,
        "spectrum": {"bands": "wifi-5-unii-1"},
        "payoff": {"model": "wifi", "standard": standard},
        "propagation": {"exponent": 3.5, "reference_db": 46.68},
        "topology": {"kind": "file", "path": "links.csv"},
        "groups": [group_of(network) for network in networks_of(links)],
    }
    columns = ("network", "x", "y", "rx_x", "rx_y")
    lines = ["network,x,y,rx_x,rx_y", *(",".join(link[column] for column in columns) for link in links)]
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
    mixed = {("802.11ax", scene, None): links for scene, links in mixed_cases().items()}
    print(f"standard  {'scene':28} load  wifi, ms  ns-3, ms  ratio")
    for (standard, scene, share), links in (cases() | mixed).items():
        ours = delay_under_wifi(standard, links, options.round_ms, options.seconds)
        theirs = delay_in_ns3(links)
        load = f"{share:.0%}" if share else ""
        print(f"{standard:9} {scene:28} {load:>4} {ours:9.3f} {theirs:9.3f} {ours / theirs:6.2f}", flush=True)
