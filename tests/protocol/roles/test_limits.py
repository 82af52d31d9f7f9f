"""Long messages travel in parts, and a run that gets nowhere ends."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare.results.runs.run import Run
from bandshare_protocol.roles.role import MAX_REASON_CHARACTERS, Role, shortened
from bandshare_protocol.wire.limits import Assembly, Limits, in_parts
from bandshare_protocol.wire.messages import MAX_TALLY_ROWS, Answer, Join, Status, as_part
from tests.playing import digest_of, experiment_of
from tests.protocol.roles.network import Network, played_until

TIGHT = Limits(packet_bytes=640)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.text(min_size=1, max_size=5), st.integers(1, 600)), min_size=1, max_size=4), st.randoms())
def test_parts_fit_and_join_in_any_order(stretches, rng):
    payload = ("x" * 600 + "".join(text * times for text, times in stretches)).encode()
    parts, assembly = in_parts(payload, TIGHT), Assembly()
    assert max(map(len, parts)) <= TIGHT.payload_bytes
    rng.shuffle(parts)
    assert [assembly.add(as_part(part)) for part in [parts[0], *parts]] == [None] * len(parts) + [payload]


@pytest.mark.parametrize("limits", [Limits(), Limits(packet_bytes=2048)])
def test_the_longest_status_fits_and_keeps_its_counts(limits):
    rows = range(10**6 - MAX_TALLY_ROWS, 10**6)
    status = Status(
        epoch="e",
        state="done",
        reason="\x01" * MAX_REASON_CHARACTERS,
        resends=[("control", 10**9, user, 1000) for user in rows],
        dropped=[("malformed", user, 1000) for user in rows],
    )
    payload = shortened(status, limits)
    assert len(payload) <= limits.payload_bytes < 128_000
    sent = Status.model_validate_json(payload)
    assert sum(row[-1] for row in sent.resends) == sum(row[-1] for row in sent.dropped) == 1000 * MAX_TALLY_ROWS


@pytest.mark.parametrize("faults", [{}, {"drop": 0.03, "repeat": 0.1, "jitter": 0.05}])
def test_seats_orders_outcomes_and_batches_come_in_parts(tmp_path, monkeypatch, faults):
    monkeypatch.setattr(Role, "limits", TIGHT)
    (tmp_path / "star.csv").write_text("source,target\n" + "".join(f"hub,{leaf}\n" for leaf in range(150)))
    group = {"rule": "exponential", "announce": "every-round"}
    topology = {"kind": "file", "path": str(tmp_path / "star.csv")}
    experiment = experiment_of("graphical", {"rounds": 3, "groups": [group], "topology": topology})
    (folder := tmp_path / "run").mkdir()
    network = Network(experiment, folder, **faults)
    network.run()
    assert Run(folder, experiment).summary["digest"] == digest_of(experiment)
    cut = Counter(topic.split("/")[3] for topic, payload in network.log if as_part(payload))
    assert cut.keys() == {"answer", "batch", "rx"}
    assert max(len(payload) for topic, payload in network.log if "beat" not in topic) <= TIGHT.payload_bytes


def test_an_agent_that_asks_for_no_parts_gets_its_answer_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(Role, "limits", TIGHT)
    network = Network(experiment_of("network2", {"spectrum.availability": [0.123456789] * 99}), tmp_path)
    join = Join(version=1, token=network.plan.roles["channel"].token).encode()
    ((_, payload, _),) = network.coordinator.receive(network.topics.join("old"), join, 0)
    assert len(payload) > TIGHT.payload_bytes
    assert Answer.model_validate_json(payload).channel


@pytest.mark.parametrize("lost", ["batch", "written"])
@pytest.mark.parametrize("with_a_death", [False, True])
def test_a_run_whose_beats_alone_get_through_ends(tmp_path, lost, with_a_death):
    network = played_until(experiment_of("network2", {"rounds": 20}), tmp_path, 5)
    network.blocked = lambda receiver, topic, payload: topic.endswith(f"/{lost}")
    if with_a_death:
        network.kill("1")
    network.run()
    record = json.loads((tmp_path / "record.json").read_text())
    assert network.now < 40
    assert record["complete"] == (lost == "written" and not with_a_death)
    assert record["complete"] or "no progress" in record["reason"] or "waiting for user 1" in record["reason"]


def test_what_the_broker_told_an_agent_is_in_the_runs_failure(tmp_path):
    network = played_until(experiment_of("network2", {"rounds": 20}), tmp_path, 5)
    network.roles["1"].complaint = "Message rate too high"
    network.publish(network.roles["1"].connected(network.now))
    network.kill("1")
    network.run()
    assert network.coordinator.failure.endswith("The broker last said to user 1: Message rate too high.")
