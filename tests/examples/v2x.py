"""What examples/v2x gives, and what an independent implementation gave on 20,000 drops."""

import tempfile

import numpy as np

import bandshare
from tests import ROOT

FULL_POWER = {"groups.0.power_dbm": 23}
REFERENCES = {
    "random, payload 1": ({"payoff.payload": 1}, 0.862, 33.8),
    "random, payload 2": ({}, 0.736, 31.8),
    "random, payload 6": ({"payoff.payload": 6}, 0.513, 28.8),
    "full power, payload 1": (FULL_POWER | {"payoff.payload": 1}, 0.980, 34.8),
    "full power, payload 2": (FULL_POWER, 0.932, 31.9),
    "full power, payload 6": (FULL_POWER | {"payoff.payload": 6}, 0.719, 26.2),
    "random, payload 2, no quirks": ({"payoff.quirks": False}, 0.603, 40.2),  # on 100,000 drops
}
"""The settings, the share delivered, and the uplinks' Mbit/s."""
REFERENCE_ERRORS = np.array([0.002, 0.06])


def means_and_errors(settings, drops):
    """Of the share delivered and of the uplinks' rate. Each standard error includes the reference's."""
    with tempfile.TemporaryDirectory() as out:
        sweep = bandshare.sweep(ROOT / "examples/v2x/v2x.toml", drops, settings=settings, out=out, progress=False)
        runs = sweep.runs[["delivered", "uplink_mbps"]].to_numpy(float)
    return runs.mean(axis=0), np.hypot(runs.std(axis=0) / drops**0.5, REFERENCE_ERRORS)
