"""What all laws share: their examples and seed, and how near two figures must be.

In the test command the examples are always the same. The soak gives a new LAWS_SEED, and multiplies their number by
LAWS_FACTOR. LAWS_SHRINK=0 reports a failure as it was drawn, which can save ten minutes.
"""

import os
from functools import wraps
from math import ceil

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, currently_in_test_context, note, seed, settings

from tests.laws.case import GRAPH_GAMES
from tests.laws.playing import texts_of

SEED = int(os.environ.get("LAWS_SEED", "0"))
FACTOR = int(os.environ.get("LAWS_FACTOR", "1"))
SHRINKS = os.environ.get("LAWS_SHRINK") != "0"
BATCH = 10
"""Past so many examples on one seed, most of Hypothesis's are near copies of earlier ones."""
SECONDS_TO_SHRINK = 600

ROUNDING = 1e-9
FAR_LINKS = 2e-4
"""A receiver may ignore interferers that add up to 1/10,000 of the noise."""
SAMPLE_ERROR = 0.01
"""Where no short formula gives an expected payoff, it comes from a sample that is good to this share of welfare."""
STANDARD_ERRORS = 5
RARE_EVENTS = 10
"""A sample's standard error knows nothing of what it never met. It may be short of so many of the greatest payoffs."""


def law(examples, fresh_in_soak=True):
    """Goes above @given."""
    first_seed = SEED if fresh_in_soak else 0
    total = examples * FACTOR if fresh_in_soak else examples

    def decorate(test):
        batch = settings(
            max_examples=min(total, BATCH),
            phases=[Phase.generate, Phase.shrink] if SHRINKS else [Phase.generate],
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )(test)

        @wraps(test)
        def in_batches(**parameters):
            for number in range(ceil(total / BATCH)):
                seed(f"{first_seed} {test.__name__} {parameters} {number}")(batch)(**parameters)

        return pytest.mark.timeout(SECONDS_TO_SHRINK * FACTOR)(in_batches)

    return decorate


def show(case):
    """If the law fails, its report has the files with which to play the case by hand."""
    say = note if currently_in_test_context() else print
    for name, text in texts_of(case).items():
        say(f"# {name}\n{text}")


def product_error(case):
    """The share of welfare by which the product's expected payoffs may be off."""
    if case.get("spectrum.false_alarm") or case.has_local_primaries:
        return SAMPLE_ERROR
    if case.model in GRAPH_GAMES:
        return ROUNDING
    changes = [change["availability"] for change in case.get("changes", [])]
    spectra = [case.get("spectrum.availability", []), *changes, *case.states]
    partly_free = case.scans or any(0 < free < 1 for spectrum in spectra for free in spectrum)
    if partly_free or (case.get("propagation.fading") and not case.fading_has_memory):
        return SAMPLE_ERROR
    return FAR_LINKS


def curve_error(case):
    """The Mbit/s by which welfare may be off, since the product reads 802.15.4's rate from a table."""
    return 3e-4 * len(case.users) if case.get("payoff.rate") == "802.15.4" else 0


def assert_near(what, got, wanted, tolerance):
    """For numbers, or arrays by round or by [round, user]. It names the place that is furthest out."""
    got, wanted, tolerance = np.broadcast_arrays(np.asarray(got, float), wanted, tolerance)
    excess = np.abs(got - wanted) - tolerance - ROUNDING
    worst = np.unravel_index(np.argmax(excess), excess.shape)
    place = f" at {[int(index) for index in worst]}" if worst else ""
    assert excess[worst] <= 0, f"{what}{place}: {got[worst]:.6g} is not {wanted[worst]:.6g} ± {tolerance[worst]:.3g}"
