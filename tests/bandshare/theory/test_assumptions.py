"""A rule states its assumptions, and an experiment says which of them it breaks."""

import pytest

from bandshare import InputError
from bandshare.results.comparisons.knowledge import broken_assumptions
from bandshare.theory.assumptions import HOLDS
from bandshare_agents.assumptions import ASSUMPTIONS
from bandshare_agents.registry import BUILT_IN
from tests.playing import RADIO_RULES, experiment_of

CHANGE = {"changes": [{"round": 50, "availability": [0.5] * 9}]}
LATTICE = {"topology": {"kind": "lattice"}}
ROWS = [[0.1 * (1 + (user + band) % 9) for band in range(9)] for user in range(6)]


def broken(rule, scenario="nine-bands", changes=None):
    words = broken_assumptions(experiment_of(scenario, {"groups.0.rule": rule} | (changes or {})))
    return [name for name, says in ASSUMPTIONS.items() if says in words]


def test_every_assumption_is_checked():
    assert HOLDS.keys() == ASSUMPTIONS.keys()


@pytest.mark.parametrize(
    "rule",
    sorted(set(BUILT_IN) - {"exponential", "best-response", "anneal", *RADIO_RULES}),
)
def test_nine_bands_suits_every_bandit(rule):
    assert broken(rule) == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"groups.0.count": 9}, []),
        ({"groups.0.count": 10}, ["enough-bands"]),
        ({"payoff.mac": "equal"}, ["collisions"]),
        (LATTICE, ["one-domain"]),
        ({"spectrum": {"by_user": ROWS}}, ["same-availability"]),
        ({"spectrum": {"by_user": ROWS[:1] * 6}}, []),
        (CHANGE, ["steady-spectrum"]),
        (CHANGE | {"rounds": 50}, []),
        ({"groups.0.period": 5}, []),
        ({"groups.0.period": 5, "groups.0.phase": "random"}, ["in-step"]),
        ({"groups.1": {"rule": "sic-mmab", "count": 1, "join": 9}}, ["in-step"]),
        ({"groups.0.leave": 9, "groups.1": {"rule": "sic-mmab", "count": 6, "join": 9}}, ["in-step"]),
        ({"groups.1": {"rule": "lastra", "count": 1}}, ["same-rule"]),
    ],
)
def test_each_departure_breaks_its_own_assumption(changes, expected):
    assert broken("sic-mmab", changes=changes) == expected


def test_aloha_assumes_one_collision_domain_only_for_its_default_chance():
    assert broken("aloha", "graphical") == ["collisions", "one-domain"]
    assert broken("aloha", "graphical", {"groups.0.q": 0.5}) == []


@pytest.mark.parametrize("rule", ["lastra", "probe", "anneal", "thompson", "dla", "cfl"])
def test_a_general_learner_is_not_excused_in_the_office(rule):
    assert broken(rule, "office") == []


def test_a_multi_player_bandit_is_outside_its_setting_in_the_office():
    assert broken("mc-top-m", "office") == ["enough-bands", "collisions", "one-domain"]


def test_a_colouring_is_denied_only_on_proof():
    assert broken("cfl", "lattice") == []
    assert broken("cfl", "graphical") == broken("cfl", "network1", {"groups.0": {"rule": "cfl", "count": 4}})
    assert broken("cfl", "graphical") == ["colourable"]


def test_a_rule_that_keeps_exploring_assumes_no_steady_spectrum():
    assert broken("lastra", changes=CHANGE) == ["steady-spectrum"]
    assert broken("lastra", changes=CHANGE | {"groups.0.epsilon": 0.02}) == []


def test_a_users_own_rule(tmp_path):
    text = "from bandshare import Rule\nclass Right(Rule): assumes = ('enough-bands',)\n"
    (tmp_path / "own.py").write_text(text + "class Wrong(Rule): assumes = ('enough-band',)\n")
    assert broken(f"{tmp_path}/own.py:Right", "network2") == ["enough-bands"]
    with pytest.raises(InputError, match="Did you mean 'enough-bands'"):
        broken(f"{tmp_path}/own.py:Wrong")
