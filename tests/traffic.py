"""Worlds with traffic, and their slow checks against reference values."""

from pathlib import Path

import numpy as np

from bandshare.metrics.delays import Delays
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.playing import experiment_of

M_D_1 = {0.5: (1.5, 3.051, 4.336), 0.8: (3, 7.620, 11.356)}
"""By load: the mean delay and its 95th and 99th percentiles, in service times."""
DELAYS = ("delay_ms", "delay_ms_p95", "delay_ms_p99")
CODE = """
import numpy as np

from bandshare import Action, Model, Rule, outcome


class Shared(Model):
    def expected(self, availability, actions):
        return availability[actions.band] / np.maximum((actions.band[:, None] == actions.band).sum(axis=1), 1)


class Counting(Model):
    def start(self):
        self.steps = np.zeros(self.users)

    def step(self, round, availability, actions):
        self.steps += 1
        return np.full(self.users, 1 / max(1, actions.on_air.sum()))

    @outcome(metric="last")
    def stepped(self, availability, actions):
        return self.steps


class InBits(Shared):
    unit = "bit/s/Hz"


class OwnQueue(Shared):
    @outcome()
    def backlog(self, availability, actions):
        return np.ones(self.users)


class Impatient(Rule):
    needs = ("backlog", "deadline", "sent_mbps")

    def choose(self, seen):
        if seen.backlog > 2 or seen.deadline < 20 or seen.throughput < 0.2:
            return self.rng.randrange(self.bands)
        return seen.band


class Shy(Rule):
    def choose(self, seen):
        return Action(0, silent=self.rng.random() < 0.5)


class Unfair(Rule):
    def start(self):
        return Action(0, silent=self.user)

    def choose(self, seen):
        return self.start()


class Noting(Impatient):
    def choose(self, seen):
        self.record_value("seen", [seen.throughput, seen.backlog, seen.deadline, self.max_throughput, seen.sent_mbps])
        return seen.band
"""


def own(name):
    """Of CODE, which it writes to the working folder."""
    Path("queued.py").write_text(CODE)
    return f"{Path('queued.py').resolve()}:{name}"


def senders(count=1, rule="random", **traffic):
    """At 1 Mbit/s, each of their packets takes 1 ms."""
    return {"rule": rule, "count": count, "traffic": {"packet_bytes": 125} | traffic}


def one_band(*groups, round_ms=10, duration_ms=1000, **keys):
    rounds = round(duration_ms / round_ms)
    return {"rounds": rounds, "round_ms": round_ms, "spectrum": {"availability": [1.0]}, "groups": [*groups]} | keys


def links(model, places, *groups, **keys):
    """Links of 5 m side by side, on one band of 20 MHz."""
    rows = "".join(f"{user},{x},0,{x},5\n" for user, x in enumerate(places))
    Path("links.csv").write_text(f"id,x,y,rx_x,rx_y\n{rows}")
    radio = {"spectrum": {"bands": [[5170e6, 5190e6]]}, "topology": {"kind": "file", "path": "links.csv"}}
    return one_band(*groups, payoff={"model": model}, **radio | keys)


def delays_in(world):
    experiment = experiment_of(world)
    delays = Delays(experiment.network)
    for block in MemoryEngine(experiment).blocks():
        delays.add(block)
    return delays


def figures_in(world, names=DELAYS):
    delays = delays_in(world)
    return np.array([delays.figure(name) for name in names])


def lone_queues(load, round_ms, duration_ms, count=100):
    """Users who are too far apart to have a neighbour."""
    apart = {"kind": "random", "side": 1e6, "radius": 1}
    return one_band(senders(count, mbps=load), round_ms=round_ms, duration_ms=duration_ms, topology=apart)


def queue_references(lab=None):
    """Yields (what, measured, reference, tolerance), for scripts/check-references. The tolerances are ours."""
    for load, reference in M_D_1.items():
        for round_ms in (0.9, 10, 500):
            world = lone_queues(load, round_ms, 10_000, count=200)
            for name, measured, value in zip(DELAYS, figures_in(world), reference, strict=True):
                yield f"M/D/1 at {load}, rounds of {round_ms} service times: {name}", measured, value, 0.01 * value
    for users in (2, 5, 20):
        for load in (0.3, 0.6, 0.9):
            group = senders(users, mbps=load / users)
            fine, *coarse = (
                figures_in(one_band(group, round_ms=round_ms, duration_ms=4000))[0] for round_ms in (0.25, 5, 20, 100)
            )
            what = f"{users} users at {load} of a band: delay in rounds of 5, 20 and 100, over that in rounds of 0.25"
            yield what, np.array(coarse) / fine, [1, 1, 1], 0.4
