"""Whatever one seat sends on its own topics, beside playing its part, the others' run is unharmed."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare.results.runs.run import Run
from bandshare_protocol.wire.messages import Answer, Join
from tests.playing import digest_of, experiment_of
from tests.protocol.roles.network import Network

SMALL = {"rounds": 10, "groups.0.count": 4}
KEYS = ["bands", "band", "announced", "values", "throughput", "waiting", "state", "epoch", "token", "version"]

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists, max_leaves=5
)
# A well-formed message for a round that is yet to be played would be that seat's own choice, and no fault.
rounds = st.sampled_from([-1, 0, 2, 99, 2**70, 1.5, "5", None])
objects = st.builds(
    lambda round_, rest: {"round": round_} | rest, rounds, st.dictionaries(st.sampled_from(KEYS), values)
)
payloads = (
    st.binary(max_size=40)
    | (values | objects).map(lambda value: json.dumps(value).encode())
    | st.sampled_from([b"[" * 4000, b"9" * 4000, b'{"round":5,"bands":[7]}', b'{"round":5,"band":7}'])
)


def playing(folder):
    experiment = experiment_of("lattice", SMALL)
    network = Network(experiment, folder)
    network.run(until=lambda: "channel" in network.roles and network.roles["channel"].medium.round == 5)
    return experiment, network


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(payloads, min_size=10, max_size=30))
def test_fuzzed_messages_change_nothing(tmp_path_factory, junk):
    folder = tmp_path_factory.mktemp("run")
    experiment, network = playing(folder)
    topics = network.topics
    own = [topics.transmission(1), topics.announcement(1), topics.status(1), topics.join("abc")]
    network.publish([(topic, payload, 0) for payload in junk for topic in own])
    network.run()
    summary = Run(folder, experiment).summary
    assert summary["complete"]
    assert summary["digest"] == digest_of(experiment)


def test_each_kind_of_fault_is_counted_against_its_sender(tmp_path):
    experiment, network = playing(tmp_path)
    bad = [b"{", b'{"round":5,"bands":[1,1]}', b" " * 5000, b'{"round":1,"bands":[0]}']
    network.publish([(network.topics.transmission(1), payload, 0) for payload in bad])
    network.publish([(network.topics.transmission(1), b'{"round":4,"bands":[0]}', 0)] * 1000)
    network.run()
    run = Run(tmp_path, experiment)
    assert run.summary["dropped"] == {"malformed": 2, "oversized": 1, "stale": 1, "repeated": 1000}
    assert {sender for _, sender, _ in run.record.dropped} == {1}
    assert run.summary["digest"] == digest_of(experiment)


def test_a_token_gets_only_its_own_seat_and_only_once(tmp_path):
    _, network = playing(tmp_path)
    seats, roles = network.coordinator.seats, network.plan.roles

    def ask(client, token, version=1) -> Answer:
        return seats.answer(client, Join(version=version, token=token), network.now)

    assert ask("client2", roles["agent"].token) == ask("client2", roles["agent"].token)
    assert ask("client2", roles["agent"].token).seat.place.user == 1
    assert ask("new", roles["agent"].token).surplus
    assert "already joined" in ask("new", roles["1"].token).refused
    assert "already joined" in ask("new", roles["channel"].token).refused
    assert "does not know this token" in ask("new", "guess").refused
    assert "version" in ask("client2", roles["agent"].token, version=2).refused
