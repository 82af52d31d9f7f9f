"""Every way to reach a lab's broker, and every usual way to get it wrong."""

import json
import socket
import threading

import pytest

import bandshare
from bandshare.launch.brokers import free_port
from bandshare_coordinator.credentials import CredentialPlan
from bandshare_protocol.errors import InputError
from bandshare_protocol.links import LinkDown, Refused
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.role import Subscription
from bandshare_protocol.roles.runner import connect, new_client_id, uses_nagle
from bandshare_protocol.wire.messages import Login
from bandshare_protocol.wire.topics import Topics
from tests.brokers import cli, wait_for
from tests.lab import certify, listener, make_ca, scenario

SCHEMES = ("mqtt", "mqtts", "ws", "wss")
SECRETS = "/s3cret-path?token=s3cret%2B&sig=s3cret#s3cret"


@pytest.fixture
def reach(lab, tls):
    """Connects as the coordinator, to a Mosquitto with one listener that speaks `served`."""
    lab.prepare(scenario())
    coordinator = CredentialPlan.read(lab.credentials).roles["coordinator"]
    lab.beat, serving = Topics(coordinator.run).beat, []

    def reach(served, scheme=None, login=coordinator.login, strict=False, host="127.0.0.1", **options):
        if not serving:
            serving.append(lab.mosquitto(listener(lab.port, served, tls, strict)))
        scheme = scheme or served
        ca = {"ca": str(tls / "ca.crt")} if scheme in ("mqtts", "wss") else {}
        link = connect(Endpoint(f"{scheme}://{host}:{lab.port}", **ca | options), login, new_client_id())
        lab.callback(link.close, True)
        return link

    return reach


def client_of(tls):
    (tls / "name").write_text("device")
    return dict(zip(("certificate", "key"), certify(tls, "device", tls / "name"), strict=True))


@pytest.mark.parametrize("mqtt", ["3.1.1", "5"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_small_and_large_messages_come_back_with_nagle_off(lab, reach, scheme, mqtt):
    link, received = reach(scheme, mqtt=mqtt), []
    assert link.subscribe([Subscription(lab.beat, 1)]) == [True]
    sent = [b"%d" % number for number in range(50)] + [bytes(range(256)) * 80]
    link.send([(lab.beat, payload, 1) for payload in sent])
    wait_for(lambda: received.extend(link.receive(0.1)) or len(received) == len(sent))
    assert [payload for _, payload in received] == sent
    with socket.fromfd(link.client._client.socket().fileno(), socket.AF_INET, socket.SOCK_STREAM) as line:
        assert line.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize("nagle", [False, True])
@pytest.mark.parametrize("scheme", ["mqtt", "mqtts"])
def test_nagles_algorithm_is_found_where_it_is_on(lab, tls, scheme, nagle):
    settings = "allow_anonymous true", f"set_tcp_nodelay {str(not nagle).lower()}"
    lab.mosquitto(*settings, listener(lab.port, scheme, tls), rules=False)
    endpoint = Endpoint(f"{scheme}://127.0.0.1:{lab.port}", ca=str(tls / "ca.crt") if scheme == "mqtts" else None)
    assert uses_nagle(endpoint, Login(username="a", password="b")) == nagle


@pytest.mark.parametrize("mqtt", ["3.1.1", "5"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_wrong_password_is_refused(reach, scheme, mqtt):
    with pytest.raises(Refused, match=r"refused the connection.*Check that it has these credentials"):
        reach(scheme, login=Login(username="somebody", password="wrong"), mqtt=mqtt)


@pytest.mark.parametrize("scheme", ["mqtts", "wss"])
def test_a_broker_that_cannot_be_trusted_is_refused(reach, scheme, tmp_path):
    for ca in (None, str(make_ca(tmp_path) / "ca.crt")):
        with pytest.raises(Refused, match="Give --ca the certificate of the CA"):
            reach(scheme, ca=ca)
    with pytest.raises(Refused, match="add localhost to its subjectAltName"):
        reach(scheme, host="localhost")


@pytest.mark.parametrize("scheme", ["mqtts", "wss"])
def test_a_missing_or_foreign_client_certificate_is_named(reach, tls, scheme, tmp_path):
    with pytest.raises(Refused, match=r"wants a client certificate.*Give --cert and --key"):
        reach(scheme, strict=True)
    with pytest.raises(Refused, match=r"rejected .*device.crt"):
        reach(scheme, **client_of(make_ca(tmp_path)))
    assert reach(scheme, **client_of(tls))


@pytest.mark.parametrize("served", SCHEMES)
def test_a_wrong_scheme_is_told_the_right_one(lab, reach, served):
    for scheme in set(SCHEMES) - {served}:
        with pytest.raises(Refused, match=f"Use --broker {served}://127.0.0.1:{lab.port}"):
            reach(served, scheme)


def test_a_broker_that_is_not_there_yet_is_worth_waiting_for(tls):
    with pytest.raises(LinkDown):
        endpoint = Endpoint(f"mqtts://127.0.0.1:{free_port()}", ca=str(tls / "ca.crt"))
        connect(endpoint, Login(username="a", password="b"), new_client_id())


def test_unusable_certificate_files_are_named(reach, tls):
    for options, flag in (
        ({"ca": "missing.crt"}, "--ca: missing.crt"),
        ({"ca": str(tls / "ca.key")}, "--ca: "),
        ({"certificate": str(tls / "broker.crt"), "key": str(tls / "ca.key")}, "--cert: "),
        ({"certificate": str(tls / "broker.crt")}, "no --key"),
        ({"key": str(tls / "broker.key")}, "--key: "),
    ):
        with pytest.raises(InputError, match=flag):
            reach("mqtts", **options)


def test_a_urls_query_reaches_the_broker_and_no_probe_carries_it():
    requests = []

    def hang_up_on_everyone(server):
        while (request := _first_line(server)) != b"enough":
            requests.append(request)

    with socket.create_server(("127.0.0.1", 0)) as server:
        listening = threading.Thread(target=hang_up_on_everyone, args=(server,))
        listening.start()
        endpoint = Endpoint(f"ws://127.0.0.1:{server.getsockname()[1]}{SECRETS}")
        with pytest.raises(LinkDown) as error:
            connect(endpoint, Login(username="a", password="b"), new_client_id())
        with socket.create_connection(server.getsockname()) as last:
            last.sendall(b"enough")
        listening.join()
    assert requests[0] == b"GET /s3cret-path?token=s3cret%2B&sig=s3cret HTTP/1.1"
    assert requests[1:] and not any(b"token" in request for request in requests[1:])
    assert "s3cret" not in f"{error.value} {endpoint!r}"


def _first_line(server):
    with server.accept()[0] as line:
        return line.recv(4096).partition(b"\r\n")[0]


@pytest.mark.parametrize("start", ["ws://127.0.0.1:{}", "http://127.0.0.1:{}", "ws:/127.0.0.1", "ws://127.0.0.1:x", ""])
def test_no_error_about_a_url_shows_its_secrets(start, tmp_path):
    url = start.format(free_port()) + SECRETS
    for options in ({}, {"ca": "ca.crt"}):
        with pytest.raises(InputError, match="--broker") as error:
            bandshare.run("network2", broker=Endpoint(url, **options), out=tmp_path)
        assert "s3cret" not in str(error.value)


def test_a_refusal_shows_no_secret(lab):
    lab.prepare(scenario())
    lab.mosquitto(listener(lab.port, "ws"))
    for scheme in ("ws", "mqtt", "wss"):
        with pytest.raises(Refused, match=f"at {scheme}://127.0.0.1:{lab.port} ") as error:
            connect(Endpoint(f"{scheme}://127.0.0.1:{lab.port}{SECRETS}"), Login(username="a", password="b"), "c")
        assert "s3cret" not in str(error.value)


def test_a_urls_secrets_reach_no_result_and_leave_an_old_folder_when_it_is_rebuilt(lab, tmp_path):
    def holders():
        return [path.name for path in out.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]

    lab.mosquitto("allow_anonymous true", listener(lab.port, "ws"), rules=False)
    address, out = f"ws://127.0.0.1:{lab.port}", tmp_path / "played"
    small = "--rounds", 3, "--set", "groups.0.count=2"
    result = cli("run", "network2", *small, "--broker", address + SECRETS, "--out", out)
    assert result.returncode == 0, result.stderr
    assert address in result.stderr
    assert "s3cret" not in result.stdout + result.stderr
    assert holders() == []

    whole = {"broker": address + SECRETS, "reason": f"The broker at {address}{SECRETS} cannot be reached."}
    for name in ("record.json", "summary.json"):
        (out / name).write_text(json.dumps(json.loads((out / name).read_text()) | whole))
    assert bandshare.load(out).record.reason == f"The broker at {address} cannot be reached."
    assert cli("report", out).returncode == 0
    assert holders() == []
    assert bandshare.load(out).summary["broker"] == address
