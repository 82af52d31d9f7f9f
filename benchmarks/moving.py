"""The CPU time of worlds that change: python -m benchmarks.moving"""

from statistics import median
from time import process_time

from bandshare.scenarios import open_scenario
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from benchmarks import sweeps
from benchmarks.baselines import cells_in_numpy

REPEATS = 3
RUNS = 1000
ROUNDS = 400
SCRIPT_RUNS_AT_ONCE = 250
FULL_POWER = {"groups.0.power_dbm": 38}
WALKING = {"round_ms": 20, "mobility": {"model": "waypoint", "speed": [0.5, 2.5]}}
MANY_LINKS = WALKING | {"groups.0.count": 1000, "topology.side": 2236}
TRAFFIC = {"round_ms": 20, "groups.0.traffic": {"mbps": 5}}
WORLDS = {
    "1,000 moving links under sinr, one band": ("d2d", MANY_LINKS, 20),
    "The same with shadowing": ("d2d", MANY_LINKS | {"propagation.shadowing_db": 8}, 20),
    "The same with fading too": ("d2d", MANY_LINKS | {"propagation": {"shadowing_db": 8, "fading": "rayleigh"}}, 20),
    "50 moving links under sinr": ("d2d", WALKING, 500),
    "12 moving links under wifi": ("office", WALKING, 300),
    "12 links with traffic under wifi": ("office", TRAFFIC, 300),
    "10 users with traffic in a graph game": ("network2", TRAFFIC | {"payoff.band_mbps": 80}, 500),
}


def cells_against_the_script():
    """The µs for a run and round of the whole command, and of the script. They take turns."""
    sweeps.warm("cells", "random", FULL_POWER)
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(sweeps.cpu("cells", "random", RUNS, ROUNDS, more=FULL_POWER))
        began = process_time()
        for seed in range(RUNS // SCRIPT_RUNS_AT_ONCE):
            cells_in_numpy.mean_rate(SCRIPT_RUNS_AT_ONCE, ROUNDS, seed)
        theirs.append(process_time() - began)
    return [median(seconds) / (RUNS * ROUNDS) * 1e6 for seconds in (ours, theirs)]


def milliseconds_a_round(scenario, settings, rounds):
    """In memory, with the scenario's rule and the judging of each round."""
    experiment = Experiment.build(open_scenario(scenario, settings | {"rounds": rounds + 1}))
    engine = MemoryEngine(experiment, for_a_folder=True)
    list(engine.blocks(until=1))
    began = process_time()
    list(engine.blocks())
    return (process_time() - began) / rounds * 1000


if __name__ == "__main__":
    ours, theirs = cells_against_the_script()
    print(f"A sweep of cells at full power: {ours:.1f} µs a round, {ours / theirs:.2f} times the script's {theirs:.1f}")
    for what, world in WORLDS.items():
        milliseconds = median(milliseconds_a_round(*world) for _ in range(REPEATS))
        print(f"{what}: {milliseconds:.3g} ms a round", flush=True)
