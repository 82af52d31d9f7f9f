"""A rule is told what it declares that it needs, and no more."""

import json

import pytest

import bandshare
from tests.playing import experiment_of, whole_run
from tests.protocol.roles.network import Network

CHANGING = {"rounds": 6, "changes": [{"round": 3, "availability": [0.6, 0.2]}], "groups.0.count": 3}


def with_rule(folder, needs, check, **settings):
    declared = "" if needs is None else f"    needs = {needs!r}\n"
    (folder / "told.py").write_text(
        f"from bandshare import Rule\nclass Told(Rule):\n{declared}"
        f"    def choose(self, seen):\n        assert {check}\n        return seen.band\n"
    )
    return experiment_of("network2", CHANGING | {"groups.0.rule": f"{folder}/told.py:Told"} | settings)


@pytest.mark.parametrize(
    ("needs", "check", "settings"),
    [
        (None, "self.users == 3 and self.quality != (0.5, 0.5) and seen.sensed is None", {}),
        (None, "self.users == 3 and self.quality == (0.5, 0.5)", {"spectrum.known": False}),
        ((), "self.quality == (0.5, 0.5) and not hasattr(self, 'users') and self.max_throughput == 1", {}),
        (("sensed",), "len(seen.sensed) == len(self.neighbours) == 2", {}),
        (("collided", "load"), "seen.collided is (seen.load[seen.band] > 0) and sum(seen.load) == 2", {}),
        (("free", "load"), "abs(seen.throughput * (1 + seen.load[seen.band]) - seen.free) < 1e-9", {}),
        ((), "seen.throughput <= self.max_throughput == 2 / 0.8", {"payoff.model": "anti-coordination"}),
    ],
)
def test_it_knows_what_it_declared(tmp_path, needs, check, settings):
    assert whole_run(with_rule(tmp_path, needs, check, **settings)).rounds == 6


@pytest.mark.parametrize("check", ["seen.collided", "self.users"])
def test_reading_what_was_not_declared_gives_the_cure(tmp_path, check):
    with pytest.raises(bandshare.RunError, match=f'Add "{check[5:]}" to the `needs`'):
        whole_run(with_rule(tmp_path, (), check))


def test_a_rule_that_needs_the_qualities_is_refused_where_they_are_unknown(tmp_path):
    with pytest.raises(bandshare.InputError, match="needs to know the bands' quality"):
        with_rule(tmp_path, ("quality",), "True", **{"spectrum.known": False})


def test_over_the_broker_it_is_sent_no_more(tmp_path):
    (tmp_path / "run").mkdir()
    network = Network(with_rule(tmp_path, ("collided",), "True"), tmp_path / "run")
    network.run()
    sent = {
        kind: [json.loads(payload) for topic, payload in network.log if kind in topic]
        for kind in ("/rx/", "/go/", "/answer/")
    }
    assert [sorted(outcome) for outcome in sent["/rx/"]] == [["collided", "round", "throughput"]] * 18
    assert [go["quality"] for go in sent["/go/"]] == [[0.5, 0.5]] * 3
    assert [answer["seat"]["public"]["users"] for answer in sent["/answer/"] if "seat" in answer] == [0] * 3
