"""Credentials that a lab installs once, and runs that it resumes by hand."""

import shutil
import signal

import pytest

from bandshare.launch.preparation import prepare
from bandshare_coordinator.credentials import CredentialPlan, new_plan, write_credentials
from bandshare_protocol.errors import InputError
from bandshare_protocol.links import Refused
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.runner import connect, new_client_id
from tests.brokers import recorded_rounds, wait_for
from tests.lab import ended, listener, scenario
from tests.playing import digest_of, experiment_of


def files(folder):
    """All but the plan, which names the latest run's folder."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "plan.json"}


def users(count, rule, **keys):
    return scenario({"count": count, "rule": rule}, **keys)


def test_scenarios_with_the_same_needs_change_no_file(lab):
    lab.prepare(users(3, "lastra"), lasting=True)
    with (lab.credentials / "broker/mosquitto.acl").open("a") as rules:
        rules.write("\nuser monitor\ntopic read $SYS/#\n")
    installed = files(lab.credentials)
    lab.prepare(users(2, "random"))
    lab.prepare(users(3, "dla", rounds=9), lasting=True, new_rules=True)
    assert files(lab.credentials) == installed
    assert CredentialPlan.read(lab.credentials).folder == str(lab.folder)


@pytest.mark.parametrize(
    ("first", "then", "difference"),
    [
        (users(2, "lastra"), users(2, "exponential"), "seat 0 needs to publish peer/0"),
        (users(2, "exponential"), users(2, "lastra"), "seat 0 must not publish peer/0"),
        (users(3, "exponential"), users(2, "exponential"), "seat 0 must not read peer/2"),
        (users(2, "lastra"), users(3, "lastra"), "seat 2 has none"),
    ],
)
def test_other_needs_are_refused_and_nothing_is_written(lab, first, then, difference):
    lab.prepare(first, lasting=True)
    installed = files(lab.scratch)
    with pytest.raises(InputError, match=f"{difference}.*--new-rules"):
        lab.prepare(then)
    assert files(lab.scratch) == installed


def test_new_rules_keep_each_named_seat_and_lock_out_a_broker_with_the_old(lab):
    def bench(edges):
        (lab.scratch / "bench.csv").write_text(f"source,target\n{edges}\n")
        return scenario({"rule": "exponential"}, topology={"kind": "file", "path": str(lab.scratch / "bench.csv")})

    lab.prepare(bench("door,desk\ndesk,shelf"), lasting=True)
    old_broker, seats = lab.mosquitto(listener(lab.port)), files(lab.credentials / "seats")
    lab.prepare(bench("window,door\ndoor,desk"), new_rules=True)
    assert seats.items() < files(lab.credentials / "seats").items()
    logins = [credentials.login for credentials in CredentialPlan.read(lab.credentials).roles.values()]
    assert len({login.username for login in logins}) == len(logins)
    endpoint = Endpoint(lab.env["BANDSHARE_BROKER"])
    with pytest.raises(Refused):
        connect(endpoint, CredentialPlan.read(lab.credentials).roles["coordinator"].login, new_client_id())
    old_broker.terminate()
    old_broker.wait()
    lab.mosquitto(listener(lab.port))
    for login in logins:
        connect(endpoint, login, new_client_id()).close(cleanly=True)


def test_nothing_overwrites_lasting_credentials_even_on_a_device(lab):
    lab.prepare(users(2, "lastra"), lasting=True)
    device = lab.scratch / "device"
    shutil.copytree(lab.credentials / "seats/0", device / "seats/0")
    installed = files(lab.scratch)
    with pytest.raises(InputError, match="holds lasting credentials"):
        prepare(lab.experiment, lab.scratch / "other", device)
    with pytest.raises(InputError, match="holds lasting credentials"):
        write_credentials(lab.experiment, new_plan(lab.experiment, lab.folder), lab.credentials)
    assert files(lab.scratch) == installed


def test_a_lab_resumes_a_run_by_hand(lab):
    def roles():
        return [lab.start("coordinator"), lab.start("channel"), *(lab.start("agent", "--seat", n) for n in range(2))]

    lab.env["BANDSHARE_LINK"] = "direct"
    table = users(2, "exponential", rounds=10**6, peer_links={"loss": 0.2, "delay": 1})
    lab.prepare(table, lasting=True)
    broker = lab.start("broker", "--port", lab.port)
    coordinator, *members = roles()
    wait_for(lambda: recorded_rounds(lab.folder), 150)
    coordinator.send_signal(signal.SIGINT)
    for member in (coordinator, *members):
        member.communicate()
    # No run is both short and sure to be caught half way, so this one is shortened now.
    done, saved = recorded_rounds(lab.folder), lab.folder / "scenario.toml"
    saved.write_text(saved.read_text().replace("rounds = 1000000", f"rounds = {done + 30}"))

    preparing = lab.start("prepare", "--resume", lab.folder)
    said = preparing.communicate()
    assert f"goes on in round {done:,}" in said[0] and "were reused" in said[0], said
    for member in roles():
        ended(member)
    broker.terminate()
    ended(broker)
    assert lab.summary()["resumed_at"] == [done]
    assert lab.summary()["digest"] == digest_of(experiment_of(table | {"rounds": done + 30}))
