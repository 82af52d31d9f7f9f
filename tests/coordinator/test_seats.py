"""Who gets a seat, and in which folder its credentials lie."""

import pytest

from bandshare.launch.preparation import prepare
from bandshare_coordinator.credentials import CredentialPlan
from bandshare_protocol.credentials import Credentials, seat_folder, seat_names
from bandshare_protocol.wire.messages import Answer, Join, Status
from tests.playing import experiment_of
from tests.protocol.roles.network import Network


class Door:
    """A coordinator of two seats, to which nobody has come yet."""

    def __init__(self, folder):
        self.network = Network(experiment_of("network2", {"groups.0.count": 2}), folder)
        self.coordinator, self.topics = self.network.coordinator, self.network.topics

    def ask(self, client, now=0):
        join = Join(version=1, token=self.network.plan.roles["agent"].token).encode()
        for _, payload, _ in self.coordinator.receive(self.topics.join(client), join, now):
            answer = Answer.model_validate_json(payload)
            return "surplus" if answer.surplus else answer.seat.place.user
        return "no answer"

    def say(self, user, state, now=0):
        self.coordinator.receive(
            self.topics.status(user), Status(epoch=self.coordinator.epoch, state=state).encode(), now
        )


@pytest.fixture
def door(tmp_path):
    return Door(tmp_path)


def test_a_replacement_gets_the_seat_of_an_agent_that_died(door):
    assert [door.ask("a"), door.say(0, "ready"), door.say(0, "lost")] == [0, None, None]
    assert [door.ask("b"), door.ask("c")] == [1, 0]


def test_an_agent_that_only_connected_again_keeps_its_seat(door):
    assert [door.ask("a"), door.ask("b")] == [0, 1]
    for user, state in [(0, "ready"), (1, "ready"), (0, "lost"), (0, "ready")]:
        door.say(user, state)
    assert door.ask("c", now=99) == "surplus"


def test_an_agent_that_died_before_it_had_a_will_is_replaced_after_patience(door):
    assert [door.ask("a"), door.ask("b")] == [0, 1]
    door.say(0, "ready")
    assert [door.ask("c", now=9), door.ask("c", now=10)] == ["no answer", 1]


def test_an_agent_that_comes_and_goes_does_not_prolong_the_wait(door):
    door.say(0, "ready", now=1)
    deadline = door.coordinator.deadline
    door.say(0, "lost", now=50)
    door.say(0, "ready", now=51)
    assert door.coordinator.deadline == deadline


def prepared(folder, run):
    (folder / "bench.csv").write_text("source,target\nLab,LAB\nLAB,lab\nlab,door\n")
    topology = {"kind": "file", "path": str(folder / "bench.csv")}
    experiment = experiment_of("graphical", {"topology": topology, "groups": [{"rule": "lastra"}]})
    prepare(experiment, folder / run, folder / "credentials", lasting=True)
    return CredentialPlan.read(folder / "credentials").seats


def test_names_that_differ_only_in_case_get_folders_that_differ_in_more(tmp_path):
    seats, root = prepared(tmp_path, "run"), tmp_path / "credentials"
    assert len({folder.name.lower() for folder in root.glob("seats/*")}) == 4
    assert {name: Credentials.read(seat_folder(root, name)) for name in seat_names(root)} == seats
    assert seat_folder(root, "door") == root / "seats/door"


def test_lasting_folders_of_the_first_release_stay_where_they_are(tmp_path):
    seats, root = prepared(tmp_path, "first"), tmp_path / "credentials"
    for name in seats:
        seat_folder(root, name).rename(root / "seats" / name)
    assert prepared(tmp_path, "second") == seats
    assert {folder.name: Credentials.read(folder) for folder in root.glob("seats/*")} == seats
