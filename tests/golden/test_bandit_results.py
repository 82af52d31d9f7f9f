"""Seeded results of the bandit rules. One may change only together with an entry in the changelog."""

import json

import pytest

from tests.golden.scenarios import HERE, SPARSE
from tests.playing import digest_of, experiment_of

RULES = ("kl-ucb", "thompson", "exp3", "q-learning", "rho-rand", "mc-top-m", "musical-chairs", "sic-mmab", "cfl")
RULES += ("least-congested", "pool")
WORLDS = {
    "nine bands": {"rounds": 400},
    "a sparse crowd": {"rounds": 150, "groups.0.count": 12, "topology": SPARSE, "payoff.mac": "contention"}
    | {"spectrum.availability": [0.3, 0.5, 0.8], "spectrum.slots": 50},
}
SETTINGS = {f"{rule}, {world}": WORLDS[world] | {"groups.0.rule": rule} for rule in RULES for world in WORLDS}
# The sources' forms. On nine bands, the defaults give the same rounds.
for rule in ("kl-ucb", "thompson", "exp3", "q-learning"):
    SETTINGS[f"{rule}, a sparse crowd"] |= {"groups.0.scale": "fixed"}
SETTINGS["exp3, a sparse crowd"] |= {"groups.0.rate": 1}
DIGESTS = HERE / "bandits.json"


@pytest.mark.parametrize("name", SETTINGS)
def test_a_seed_gives_the_kept_digest(name):
    assert digest_of(experiment_of("nine-bands", SETTINGS[name])) == json.loads(DIGESTS.read_text())[name]
