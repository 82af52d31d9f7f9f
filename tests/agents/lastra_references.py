"""LASTra on Network 1 with a period, and what an independent simulation of 200 runs gave."""

from bandshare.reproduce import measures
from bandshare.reproduce.trials import LASTRA, network

CLOCKS = {
    "one clock": {"period": 10},
    "random phases": {"period": 10, "phase": "random"},
    "periods from 8 to 12": {"period": [8, 12], "phase": "random"},
}
EPSILONS = {"0.5/t": {"start": 0.5, "power": 1}, "0.01": 0.01}
SHARES = {
    ("0.5/t", "one clock"): (0.957, 0.010),
    ("0.5/t", "random phases"): (0.966, 0.008),
    ("0.5/t", "periods from 8 to 12"): (0.969, 0.007),
    ("0.01", "one clock"): (0.480, 0.004),
    ("0.01", "random phases"): (0.510, 0.004),
    ("0.01", "periods from 8 to 12"): (0.509, 0.004),
}
"""Of the second half at equilibrium, each with its standard error."""
RUNS = 200


def trial(epsilon, clock):
    group = LASTRA | {"epsilon": EPSILONS[epsilon]} | CLOCKS[clock]
    return network(clock, "network1", group, rounds=20_000, runs=RUNS, measure=measures.long_run_share)
