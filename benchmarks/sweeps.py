"""The CPU time of whole sweeps: against a NumPy script, against the interpreter, and with an empty cache."""

import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks import product
from benchmarks.baselines import in_numpy

MY_RULE = f"{Path(__file__).parents[1] / 'examples' / 'my_rule.py'}:MyRule"
AGAINST_SCRIPTS = {
    "lastra": ("network1", 4000, 1000, 500),
    "dla": ("network1", 1000, 1000, 500),
    "exponential": ("graphical", 200, 5000, 200),
    "kl-ucb": ("nine-bands", 200, 5000, 100),
}
"""The scenario, its runs and rounds, and how many runs the script plays at once, so that they fit the cache."""
USERS = {"network1": 50, "graphical": 100, "nine-bands": 6, "d2d": 50, "office": 12, "cells": 20}
ON_NETWORK_1 = (
    "random",
    "trial-and-error",
    "probe",
    "thompson",
    "exp3",
    "q-learning",
    "cfl",
    "least-congested",
    MY_RULE,
)
AGAINST_THE_INTERPRETER = {
    **{Path(rule).name.partition(".")[0]: ("network1", rule, 1000, 1000, {}) for rule in ON_NETWORK_1},
    **{rule: ("nine-bands", rule, 400, 5000, {}) for rule in ("rho-rand", "mc-top-m", "musical-chairs", "sic-mmab")},
    **{
        rule: ("graphical", rule, 100, 1000, {})
        for rule in ("best-response", "cheater", "proportional-imitation", "double-imitation")
    },
    "fixed": ("network1", "fixed", 1000, 1000, {"groups.0.band": 0}),
    "aloha": ("network1", "dla", 400, 1000, {"payoff.mac": "aloha"}),
    "loss": ("graphical", "exponential", 100, 1000, {"peer_links.loss": 0.2}),
    "sinr": ("d2d", "q-learning", 100, 1000, {"spectrum.bands": "wifi-2.4", "metrics.optimum": "false"}),
    "wifi": ("office", "q-learning", 100, 1000, {"metrics.optimum": "false"}),
}
INTERPRETED_SHARE = 20
"""The interpreter plays one run in so many. Its time is scaled up, but for that of a sweep of one round."""


def cpu(scenario, rule, runs, rounds, *options, more=None):
    group = {"groups.0": f"{{rule = {rule!r}, count = {USERS[scenario]}}}"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    settings = product.settings(group | {"rounds": rounds} | (more or {}))
    product.seconds("sweep", scenario, "--runs", str(runs), *settings, *options)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def warm(scenario, rule, more=None):
    return cpu(scenario, rule, 2, 3, "--compiled", more=more)


def against_script(rule):
    """The script's start and imports are not counted. It plays one batch of runs, and that time is scaled up."""
    scenario, runs, rounds, at_once = AGAINST_SCRIPTS[rule]
    warm(scenario, rule)
    ours, began = cpu(scenario, rule, runs, rounds), time.process_time()
    getattr(in_numpy, rule.replace("-", "_"))(at_once, rounds)
    script = (time.process_time() - began) * runs / at_once
    return {"bandshare, s": ours, "the script, s": script, "bandshare / the script": ours / script}


def against_interpreter(name):
    scenario, rule, runs, rounds, more = AGAINST_THE_INTERPRETER[name]
    warm(scenario, rule, more)
    compiled, start = cpu(scenario, rule, runs, rounds, more=more), cpu(scenario, rule, 2, 1, more=more)
    some = cpu(scenario, rule, runs // INTERPRETED_SHARE, rounds, "--interpreted", more=more)
    return {"compiled, s": compiled, "interpreted / compiled": (start + (some - start) * INTERPRETED_SHARE) / compiled}


def against_smpybandits():
    """It needs a Python of its own, with SMPyBandits, NumPy 1.26 and SciPy 1.11, which SMPYBANDITS_PYTHON names."""
    if not (python := os.environ.get("SMPYBANDITS_PYTHON")):
        return {}
    warm("nine-bands", "mc-top-m")
    script = Path(in_numpy.__file__).with_name("in_smpybandits.py")
    one_run = float(subprocess.check_output([python, script, "5000"], stderr=subprocess.DEVNULL))
    return {"SMPyBandits / bandshare": 200 * one_run / cpu("nine-bands", "mc-top-m", 200, 5000)}


def first_sweeps():
    figures = {}
    for scenario, rule in (("network1", MY_RULE), ("graphical", "exponential"), ("network1", "probe")):
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, BANDSHARE_CACHE=empty):
            figures[f"{Path(rule).name}, s more"] = warm(scenario, rule) - cpu(scenario, rule, 2, 3)
    return figures
