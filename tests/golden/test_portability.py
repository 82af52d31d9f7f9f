"""Seeded results where a version of NumPy or Python, or a processor, could tell. CI runs these on several versions."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import bandshare
from bandshare_channel.draws import draw_binomial, stream
from bandshare_channel.models.congestion import draw_wins_in_one_cell, slot_shares
from bandshare_protocol.arithmetic import whole_power
from bandshare_protocol.world.spectrum import quality_of
from tests.golden.edge_cases import EDGE_CASES
from tests.golden.scenarios import HERE

RELEASED = json.loads((HERE / "0.1.0-edge-cases.json").read_text())
"""As 0.1.0 gave them on Python 3.11 and NumPy 2.4, without AVX-512."""


def fingerprint(array):
    return hashlib.sha256(np.asarray(array, "<f8").tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("name", EDGE_CASES)
def test_an_edge_case_gives_the_released_digest(name, tmp_path):
    assert bandshare.run(EDGE_CASES[name], on="memory", out=tmp_path / "run").summary["digest"] == RELEASED[name]


def test_digests_are_the_same_on_a_plainer_processor():
    features = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    plain = {"NPY_DISABLE_CPU_FEATURES": " ".join(features), "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4"}
    with_powers_or_sums = "aloha or csma or bands or burst or dla or anneal or exponential or probe"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE, "-k", with_powers_or_sums]
    result = subprocess.run(command, env=os.environ | plain, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_binomial_draws_are_the_released_ones():
    trials, chances = np.meshgrid([0, 1, 20, 200, 10_000], [0, 0.001, 0.3, 0.5, 0.9, 1])
    draws = draw_binomial(stream(1, "mac"), np.tile(trials.ravel(), 5000), np.tile(chances.ravel(), 5000))
    assert fingerprint(draws) == "5ab773d6d370b302"


def test_wins_in_one_cell_are_the_released_ones():
    rng, free, bands = stream(1, "mac"), np.array([10_000, 0, 200, 3, 50]), np.repeat(range(5), [9, 2, 2, 3, 4])
    shares = np.array([0, 1, 0.5, 0.3, 0, 0, 0, 0, 0, 0.1])
    wins = [draw_wins_in_one_cell(rng, free, bands, shares) for _ in range(2000)]
    assert fingerprint(wins) == "9f73c200f590fcfe"


def test_a_pickled_stream_goes_on_where_it_was():
    rng, chances = stream(1, "primaries"), np.full(50, 0.3)
    draw_binomial(rng, 200, chances)
    copy = pickle.loads(pickle.dumps(rng))
    assert draw_binomial(copy, 200, chances).tolist() == draw_binomial(rng, 200, chances).tolist()


@pytest.mark.parametrize("base", [0.0, 1 / 32, 17 / 32, 31 / 32, 1 - 1 / 536, 1 - 1 / 7])
def test_a_power_is_the_nearest_float(base):
    assert [whole_power(base, n) for n in range(600)] == [float(Fraction(base) ** n) for n in range(600)]


@pytest.mark.parametrize(("mac", "expected"), [("aloha", "b2daec4f2ba7f99c"), ("csma", "055bc19824e3e1e4")])
def test_shares_keep_their_last_digit(mac, expected):
    assert fingerprint(slot_shares(mac, 25_000)) == expected


def test_qualities_keep_their_last_digit():
    assert quality_of([0.1] * 10) == (0.1 / 0.9999999999999999,) * 10
