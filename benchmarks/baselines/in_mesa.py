"""Network 1 under LASTra in Mesa, recording every user's band and throughput in every round."""

import multiprocessing
import time
from collections import Counter

import mesa

from benchmarks.baselines.games import AVAILABILITY

USERS, ROUNDS = 50, 1000


class User(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.band = self.old_band = self.random.randrange(len(AVAILABILITY))
        self.throughput = self.old_throughput = 0.0

    def learn(self, epsilon):
        band = self.old_band if self.old_throughput > self.throughput else self.band
        if self.random.random() < epsilon:
            band = self.random.randrange(len(AVAILABILITY))
        self.band, self.old_band, self.old_throughput = band, self.band, self.throughput


class Network(mesa.Model):
    def __init__(self, seed):
        super().__init__(rng=seed)
        self.users = list(User.create_agents(self, USERS))
        self.collector = mesa.DataCollector(agent_reporters={"band": "band", "throughput": "throughput"})

    def step(self):
        crowds = Counter(user.band for user in self.users)
        for user in self.users:
            user.throughput = AVAILABILITY[user.band] / crowds[user.band]
        self.collector.collect(self)
        self.agents.do("learn", 0.5 / self.steps)


def _one_run(seed):
    network = Network(seed)
    for _ in range(ROUNDS):
        network.step()


def mesa_rate(processes, runs=40):
    """Agent-rounds a second, without the time to start, and without turning the records into a table."""
    with multiprocessing.get_context("fork").Pool(processes) as pool:
        began = time.perf_counter()
        pool.map(_one_run, range(runs * processes))
        return runs * processes * USERS * ROUNDS / (time.perf_counter() - began)
