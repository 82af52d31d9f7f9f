"""The kind of a failure reaches the record on every engine, and decides the cure whatever the words are."""

import json
from typing import get_args

import pytest

import bandshare
from bandshare.results.runs.completion import seconds_until_dead, sum_up
from bandshare_coordinator.service import patience_in
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import begin_run
from bandshare_protocol.errors import INTERRUPTED, Failure, FailureKind
from bandshare_protocol.wire.messages import Status
from tests.playing import experiment_of
from tests.protocol.roles.network import Network

MEND, RESUME = "Mend the rule", "bandshare run --resume"
SMALL = {"rounds": 9, "spectrum": {"availability": [0.3, 0.8]}, "groups": [{"count": 2, "rule": "lastra"}]}
BROKEN = """
from bandshare import Rule

class Broken(Rule):
    def choose(self, seen):
        return 1 // (3 - seen.round)
"""


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_a_broken_rule_is_recorded_as_such(tmp_path, on):
    (tmp_path / "broken.py").write_text(BROKEN)
    scenario = SMALL | {"groups": [{"count": 2, "rule": f"{tmp_path / 'broken.py'}:Broken"}]}
    with pytest.raises(bandshare.RunError, match=MEND):
        bandshare.run(scenario, on=on, out=tmp_path / "run")
    assert json.loads((tmp_path / "run/record.json").read_text())["failure_kind"] == "code"


@pytest.mark.parametrize(
    ("failure", "cure"), [(Failure("The rule of law failed."), RESUME), (Failure("Any words.", "code"), MEND)]
)
def test_the_kind_and_not_the_words_decides_the_cure(tmp_path, failure, cure):
    begin_run(experiment_of(SMALL), tmp_path, "memory")
    sum_up(tmp_path, cause=failure)
    assert cure in bandshare.load(tmp_path).failure


@pytest.mark.parametrize(
    ("reason", "kind"), [("The rule x failed:", "code"), (INTERRUPTED.reason, "interrupted"), ("It broke.", "other")]
)
def test_a_record_without_a_kind_reads_as_it_did(tmp_path, reason, kind):
    old = begin_run(experiment_of(SMALL), tmp_path, "memory").model_dump(exclude={"failure_kind", "patience"})
    (tmp_path / "record.json").write_text(json.dumps(old | {"phase": "ended", "reason": reason}))
    assert Record.read(tmp_path).failure == (reason, kind)


@pytest.mark.parametrize("kind", get_args(FailureKind))
def test_a_failure_keeps_its_kind_while_it_is_raised(kind):
    assert Failure.of(Failure("Any words.", kind).error()) == ("Any words.", kind)


def test_a_status_with_a_kind_that_a_seat_cannot_give_still_counts():
    status = Status.model_validate({"epoch": "a", "state": "failed", "failure_kind": "interrupted"})
    assert (status.state, status.failure_kind) == ("failed", None)


def test_a_dense_run_is_given_the_coordinators_patience(tmp_path):
    experiment = experiment_of(SMALL | {"patience": 1, "groups": [{"count": 280, "rule": "exponential"}]})
    record = begin_run(experiment, tmp_path, "services")
    record.await_roles("mqtt://broker", "direct", patience_in(experiment))
    record.start()
    assert seconds_until_dead(bandshare.load(tmp_path)) == pytest.approx(2 * (1 + 19), abs=1.5)


def test_the_record_shows_life_during_a_long_round(tmp_path):
    network = Network(experiment_of(SMALL | {"patience": 1, "pacing": {"round_ms": 10_000}}), tmp_path)
    network.run_to(2)
    (tmp_path / "record.json").unlink()
    network.run_to(3)
    assert (Record.read(tmp_path).phase, Record.read(tmp_path).rounds) == ("running", 0)
