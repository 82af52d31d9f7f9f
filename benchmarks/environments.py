"""The processor time of a step of one copy of an environment. Run: python -m benchmarks.environments"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import bandshare
from bandshare.scenarios import open_scenario
from bandshare_experiment.experiment import Experiment
from benchmarks.baselines.cells_in_numpy import mean_rate
from benchmarks.own_models import MODEL, ROOT

COPIES = (64, 256)
LEAST_GAIN = 10
CASES = {
    "network1": ("network1", {}),
    "network2": ("network2", {}),
    "graphical": ("graphical", {}),
    "office": ("office", {"rounds": 100}),
    "2 learners among network2's users": ("network2", {"groups.1": {"rule": "external", "count": 2}}),
}
TASKS_ON_CELLS = {
    "the default observation": {},
    "its own levels": {"observe": ["power_dbm", "throughput", "sinr_db", "interference_dbm"], "continuous": True},
    "its neighbours' levels too": {"observe": ["power_dbm", "sinr_db", "neighbour_rx_dbm"], "continuous": True},
}


def steps_a_second(env, actions, is_over, copies=1):
    """In the quickest of three episodes, resets included, in which every learner acts at random."""
    rates = []
    for _ in range(3):
        started, steps = process_time(), 1
        env.reset(seed=1)
        while not is_over(env.step(actions[steps % len(actions)])):
            steps += 1
        rates.append(copies * steps / (process_time() - started))
    return max(rates)


def alone(scenario, settings):
    env = bandshare.parallel_env(scenario, settings, flat=True)
    actions = [{agent: env.action_space(agent).sample() for agent in env.possible_agents} for _ in range(8)]
    return steps_a_second(env, actions, lambda _: not env.agents)


def at_once(scenario, settings, copies, **task):
    envs = bandshare.vector_env(scenario, settings, copies=copies, flat=True, **task)
    return steps_a_second(envs, [envs.action_space.sample() for _ in range(8)], lambda step: step[3][0], copies)


def quickest_microseconds(work, count):
    """For each of `count` steps. `work` prepares them, and returns what takes them."""
    times = []
    for _ in range(5):
        steps = work()
        started = process_time()
        steps()
        times.append(process_time() - started)
    return 1e6 * min(times) / count


def show_cells():
    script = quickest_microseconds(lambda: lambda: mean_rate(1, 2000, 1), 2000)
    print(f"cells: a NumPy script of one run takes {script:.0f} µs for a step")
    for name, task in TASKS_ON_CELLS.items():
        print(f"  64 copies with {name}: {1e6 / at_once('cells', {'groups.0.rule': 'external'}, 64, **task):.0f} µs")


def show_own_model(name, scenario, observe):
    """Without resets, which are the model's `start`."""
    envs = bandshare.vector_env(scenario, copies=64, flat=True, observe=observe, reward="team")
    actions = [envs.action_space.sample() for _ in range(100)]
    experiment = Experiment.build(open_scenario(scenario))
    controls = experiment.rules[0].controls

    def as_actions(rows):
        band, *indices = rows[: experiment.users].reshape(experiment.users, -1).T.copy()
        chosen = zip(controls.items(), indices, strict=True)
        return bandshare.Actions(band, None, {name: np.take(values, at) for (name, values), at in chosen})

    moves = list(map(as_actions, actions))
    free = np.ones(experiment.world.bands)

    def in_the_environment():
        envs.reset(seed=1)
        return lambda: [envs.step(each) for each in actions]

    def in_a_loop():
        models = [experiment.with_seed(seed).network.new_game().model for seed in range(1, 65)]
        return lambda: [model.step(round_, free, move) for round_, move in enumerate(moves) for model in models]

    whole, own = (quickest_microseconds(work, 64 * 100) for work in (in_the_environment, in_a_loop))
    print(f"{name}: {whole:.0f} µs for a copy's step, of which the model's own step is {own:.0f}")


if __name__ == "__main__":
    missed = False
    for name, case in CASES.items():
        one, many = alone(*case), {copies: at_once(*case, copies) for copies in COPIES}
        missed |= min(many.values()) < LEAST_GAIN * one
        gains = [f"{rate:,.0f} in {copies} copies ({rate / one:.0f} times)" for copies, rate in many.items()]
        print(f"{name}: {one:,.0f} alone, {', '.join(gains)}")
    show_cells()
    for name, further in (("examples/v2x", []), ("the same with an outcome", ["payload_left"])):
        show_own_model(name, ROOT / "examples/v2x/v2x.toml", ["round", "throughput", *further])
    with TemporaryDirectory() as folder:
        (model := Path(folder, "model.py")).write_text(MODEL)
        queues = {"rounds": 100, "spectrum": {"availability": [1, 1, 1]}, "payoff": {"model": f"{model}:Queues"}}
        show_own_model("four queues", queues | {"groups": [{"rule": "external", "count": 4}]}, ["band", "throughput"])
    raise SystemExit(missed)
