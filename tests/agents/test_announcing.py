import numpy as np
import pytest

from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_protocol.errors import InputError
from tests.playing import digest_of, experiment_of, whole_run

ROUNDS = 20
SCRIPTED = """
from bandshare import Rule

class Scripted(Rule):
    class Parameters(Rule.Parameters):
        moves: list[int] = []
        new_numbers: list[int] = []

    talks = True

    def start(self):
        self.round, self.heard = self.joined, []
        return 0

    def choose(self, seen):
        self.round = seen.round + 1
        self.heard += [(said.round, said.band) for said in seen.heard]
        return 1 - seen.band if self.round in self.parameters.moves else seen.band

    def announce(self, band):
        return band, [sum(round_ <= self.round for round_ in self.parameters.new_numbers)]
"""


@pytest.fixture
def play(tmp_path):
    """Plays a speaker beside a listener. Returns the rounds that count a publish, and what the listener heard."""
    (tmp_path / "scripted.py").write_text(SCRIPTED)
    listener = {"rule": f"{tmp_path / 'scripted.py'}:Scripted", "count": 1}

    def play(**speaker):
        scenario = {
            "rounds": ROUNDS,
            "spectrum": {"availability": [0.5, 0.5]},
            "groups": [listener | speaker, listener],
        }
        engine = MemoryEngine(experiment_of(scenario))
        (block,) = engine.blocks()
        return np.flatnonzero(block.air_bits[:, 0]).tolist(), engine.stations.all[1].rule.heard

    return play


@pytest.mark.parametrize(
    ("announce", "rounds"),
    [
        ("every-round", list(range(ROUNDS))),
        ("change", [0, 5, 6, 14]),
        ({"repeats": 2}, [0, 1, 2, 5, 6, 7, 8, 14, 15, 16]),
        ({"heartbeat": 4}, [0, 4, 5, 6, 10, 14, 18]),
        ({"heartbeat": 1}, list(range(ROUNDS))),
        ({"repeats": 1, "heartbeat": 3}, [0, 1, 4, 5, 6, 7, 10, 13, 14, 15, 18]),
    ],
)
def test_a_policy_puts_the_present_band_on_the_air_in_these_rounds(play, announce, rounds):
    published, heard = play(moves=[5, 6, 14], announce=announce)
    assert published == rounds
    # Nobody chooses after the last round, so nothing is heard in it.
    assert heard == [(round_, int(round_ == 5 or round_ >= 14)) for round_ in rounds if round_ < ROUNDS - 1]


def test_a_rule_that_names_no_policy_announces_in_every_round(play):
    assert play()[0] == list(range(ROUNDS))


def test_new_numbers_beside_an_old_band_are_a_change(play):
    assert play(new_numbers=[3, 9], announce="change")[0] == [0, 3, 9]


def test_a_policy_runs_from_joining_until_leaving(play):
    assert play(join=3, leave=14, announce={"repeats": 1, "heartbeat": 5})[0] == [3, 4, 9]


def test_on_perfect_links_a_policy_changes_only_the_traffic():
    policies = ["every-round", "change", {"repeats": 1, "heartbeat": 7}]
    runs = [experiment_of("graphical", {"rounds": 30, "groups.0.announce": policy}) for policy in policies]
    assert len({digest_of(run) for run in runs}) == 1
    always, on_change, guarded = (np.count_nonzero(whole_run(run).air_bits) for run in runs)
    assert on_change < guarded < always == 3000


def test_a_heartbeat_mends_what_loss_left_wrong():
    def wrong_beliefs(announce):
        group = {"rule": "best-response", "count": 100, "announce": announce}
        engine = MemoryEngine(experiment_of("graphical", {"peer_links.loss": 0.2, "groups.0": group}))
        list(engine.blocks())
        beliefs = (station.rule.neighbourhood.band_of.items() for station in engine.stations.all)
        return sum(band != engine.stations.all[other].band for belief in beliefs for other, band in belief)

    assert wrong_beliefs("change") > 40
    assert wrong_beliefs({"heartbeat": 5}) == 0


@pytest.mark.parametrize(
    "group",
    [
        {"rule": "lastra", "announce": "change"},
        {"rule": "anneal", "announce": "sometimes"},
        {"rule": "anneal", "announce": {"heartbeat": 0}},
    ],
)
def test_a_policy_that_cannot_apply_is_refused_by_its_key(group):
    with pytest.raises(InputError, match=r"groups\.0\.announce"):
        experiment_of("graphical", {"groups.0": group | {"count": 5}})
