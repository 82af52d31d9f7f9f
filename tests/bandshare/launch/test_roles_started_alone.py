"""Whole runs whose roles start alone, on a lab's own broker or on `bandshare broker`."""

import json
import shutil

import pytest

from bandshare.launch.brokers import free_port, is_listening
from bandshare.launch.brokers.exposure import in_private_container
from bandshare_coordinator.access import hash_password
from bandshare_protocol.links.endpoint import Endpoint
from tests.brokers import cli, someones_mosquitto, wait_for
from tests.lab import certify, ended, listener, scenario
from tests.playing import digest_of, experiment_of

SLOW_RULE = """
import time
from bandshare import Rule

class Slow(Rule):
    def choose(self, seen):
        time.sleep(0.045)
        return 0
"""


def test_roles_started_backwards_meet_over_every_transport(lab, tls):
    lab.prepare(scenario({"count": 3, "rule": "best-response"}, rounds=10, peer_links={"loss": 0.2}))
    ports = {scheme: free_port() for scheme in ("mqtts", "ws", "wss")}
    url = {scheme: f"{scheme}://127.0.0.1:{port}" for scheme, port in ports.items()}
    ca = str(tls / "ca.crt")
    members = [
        lab.start("agent", "--seat", 0, "--broker", url["wss"], "--ca", ca, "--mqtt", 5),
        lab.start("agent", BANDSHARE_SEAT="1", BANDSHARE_BROKER=url["ws"]),
        lab.start("agent", "--seat", 2, BANDSHARE_LINK="direct"),
        lab.start("channel", BANDSHARE_BROKER=url["mqtts"], BANDSHARE_CA=ca, BANDSHARE_MQTT="5"),
        lab.start("coordinator", "--broker", url["wss"], "--ca", ca),
    ]
    wait_for(lambda: json.loads((lab.folder / "record.json").read_text())["phase"] == "waiting")
    lab.mosquitto(listener(lab.port), *(listener(port, scheme, tls) for scheme, port in ports.items()))
    for member in members:
        ended(member)
    assert lab.summary()["digest"] == digest_of(lab.experiment)
    assert lab.summary()["isolation"] is True


def test_a_lab_that_installed_rules_and_certificates_once_plays_a_later_run(lab, tls):
    lab.prepare(scenario({"count": 1, "rule": "lastra"}), lasting=True)
    lab.mosquitto(listener(lab.port, "mqtts", tls, client_certificates=True), "use_identity_as_username true")
    lab.env |= {"BANDSHARE_BROKER": f"mqtts://127.0.0.1:{lab.port}", "BANDSHARE_CA": str(tls / "ca.crt")}
    shutil.copytree(lab.credentials / "seats/0", lab.scratch / "device/seats/0")

    def start(folder, *command):
        certificate, key = certify(tls, command[0], lab.credentials / folder / "username")
        return lab.start(*command, "--cert", certificate, BANDSHARE_KEY=key)

    device = start("seats/0", "agent", "--seat", 0, "--credentials", "device")
    lab.prepare(scenario({"count": 1, "rule": "random"}, seed=7))
    for member in (start("coordinator", "coordinator"), start("channel", "channel"), device):
        ended(member)
    assert lab.summary()["digest"] == digest_of(lab.experiment)
    assert lab.summary()["isolation"] is True


def test_our_broker_serves_tls_to_certified_clients_only(lab, tls):
    lab.prepare(scenario({"count": 1, "rule": "lastra"}))
    url, files = f"mqtts://127.0.0.1:{lab.port}", ("--cert", tls / "broker.crt", "--key", tls / "broker.key")
    broker = lab.start("broker", "--port", lab.port, *files, BANDSHARE_CLIENT_CA=str(tls / "ca.crt"))
    wait_for(lambda: is_listening(Endpoint(url)) or broker.poll())
    lab.env |= {"BANDSHARE_BROKER": url, "BANDSHARE_CA": str(tls / "ca.crt")}
    assert "Give --cert and --key" in ended(lab.start("coordinator", "--wait", "inf"), 1)  # and the run is not spent
    (tls / "name").write_text("any device")
    certificate, key = certify(tls, "any", tls / "name")
    lab.env |= {"BANDSHARE_CERT": certificate, "BANDSHARE_KEY": key}
    for member in [broker, *map(lab.start, ("agent", "channel", "coordinator"))]:
        ended(member)
    assert lab.summary()["digest"] == digest_of(lab.experiment)


def test_a_launched_run_uses_a_labs_broker_and_admits_that_it_is_open(lab, tls):
    lab.mosquitto("allow_anonymous true", listener(lab.port, "mqtts", tls), rules=False)
    settings = {"groups.0.count": 2, "rounds": 20, "patience": 120}
    where = "--broker", f"mqtts://127.0.0.1:{lab.port}", "--mqtt", 5, "--ca", tls / "ca.crt"
    sets = [f"--set={key}={value}" for key, value in settings.items()]
    result = cli("run", "network1", *where, *sets, "--out", "run", cwd=lab.scratch)
    assert result.returncode == 0, result.stderr
    assert "NOT enforced" in result.stdout
    summary = json.loads((lab.scratch / "run/summary.json").read_text())
    assert summary["isolation"] is False
    assert summary["digest"] == digest_of(experiment_of("network1", settings))


def test_nagles_algorithm_is_blamed_only_in_a_broker_that_uses_it(lab):
    (lab.scratch / "slow.py").write_text(SLOW_RULE)
    table = scenario({"count": 1, "rule": f"{lab.scratch}/slow.py:Slow"}, rounds=20)

    def advice():
        lab.prepare(table, lasting=True)
        lab.start("agent")
        lab.start("channel")
        return ended(lab.start("coordinator"))

    with someones_mosquitto(lab.scratch, port=lab.port) as (url, _):
        assert "Nagle" in advice()
        slow = "--rounds", 20, "--set", 'groups=[{rule="slow.py:Slow", count=1}]'
        assert "Nagle" in cli("run", "network1", *slow, "--broker", url, cwd=lab.scratch).stderr
    lab.start("broker", "--port", lab.port)
    assert "Nagle" not in advice()


def test_a_paced_round_is_printed_with_its_length(lab):
    lab.prepare(scenario(rounds=5, pacing={"round_ms": 100}))
    lab.start("agent")
    lab.start("agent")
    printed = " ".join(lab.services().communicate(timeout=150)[0].split())
    assert "a round is paced at 100 ms, and the agents answer in" in printed


def test_roles_that_share_one_login_are_not_called_isolated(lab):
    lab.prepare(scenario({"count": 1, "rule": "lastra"}, rounds=3))
    (lab.scratch / "passwords").write_text(f"guest:{hash_password('a secret')}\n")
    lab.mosquitto(f"password_file {lab.scratch}/passwords", listener(lab.port), rules=False)
    assert "BANDSHARE_PASSWORD" in ended(lab.start("channel", "--wait", "inf"), 1)
    lab.env |= {"BANDSHARE_USERNAME": "guest", "BANDSHARE_PASSWORD": "a secret"}
    for member in [*map(lab.start, ("agent", "channel", "coordinator"))]:
        ended(member)
    assert lab.summary()["isolation"] is False


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["broker", "--host", "0.0.0.0"], "Give --cert and --key for TLS, or --clear-text"),
        (["broker", "--cert", "a.crt"], "Give both --cert and --key"),
        (["broker", "--cert", "a.crt", "--key", "a.key"], "--cert: a.crt cannot be used"),
        (["broker", "--port", "70000"], "from 1 to 65535"),
        (["agent", "--radio", "radio.py:Radio"], "Give --seat NAME"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(arguments, cure, tmp_path):
    if "--host" in arguments and in_private_container():
        pytest.skip("in a container's private network, clear text is allowed")
    result = cli(*arguments, "--wait", 0.01, cwd=tmp_path)
    assert result.returncode == 2
    assert cure in result.stderr


def test_a_mistyped_seat_is_not_waited_for(lab):
    lab.prepare(scenario())
    assert "has no seat 'door'. Use one of: 0, 1." in ended(lab.start("agent", "--seat", "door", "--wait", "inf"), 2)


@pytest.mark.parametrize(
    ("marker", "links", "private"),
    [
        (".dockerenv", {"eth0": (7, 8, "up"), "dummy0": (2, 2, "down")}, True),
        (".dockerenv", {"eth0": (2, 2, "up"), "veth1": (7, 8, "up")}, False),  # the host's own network
        (".dockerenv", {}, False),
        ("other", {"eth0": (7, 8, "up")}, False),
    ],
)
def test_only_a_container_without_a_network_card_is_private(marker, links, private, tmp_path):
    (tmp_path / marker).touch()
    for name, values in (links | {"lo": (1, 1, "unknown")}).items():
        (folder := tmp_path / "sys/class/net" / name).mkdir(parents=True)
        for file, value in zip(("ifindex", "iflink", "operstate"), values, strict=True):
            (folder / file).write_text(f"{value}\n")
    assert in_private_container(tmp_path) is private
