"""Other people's brokers: their limits are kept, and their reasons passed on."""

import json
import sys
import time

import pytest

from bandshare_protocol.links import LinkDown, Refused
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.role import Role, Subscription
from bandshare_protocol.roles.runner import Runner, connect, new_client_id
from bandshare_protocol.wire.messages import Login
from tests.brokers import cli, needs_mosquitto, someones_mosquitto, wait_for
from tests.playing import digest_of, experiment_of
from tests.protocol.links.test_links import collect
from tests.relay import StrictRelay

pytestmark = needs_mosquitto
LOGIN = Login(username="anybody", password="anything")
on_both_links = pytest.mark.parametrize("link", ["direct", "aiomqtt"])


def linked(url, link, *topics):
    made = connect(Endpoint(url, link, "5"), LOGIN, new_client_id())
    assert not topics or all(made.subscribe([Subscription(topic, 1) for topic in topics]))
    return made


@pytest.mark.parametrize(
    ("options", "limits"),
    [
        (["--link", "direct"], ["max_packet_size 1024", "max_inflight_messages 1"]),
        (["--mqtt", "5"], ["max_packet_size 1024", "max_qos 0"]),
        (["--link", "direct"], ["max_qos 0"]),
        (["--mqtt", "3.1.1"], ["max_qos 0", "max_keepalive 10"]),
    ],
)
def test_a_run_keeps_within_the_limits(tmp_path, options, limits):
    with someones_mosquitto(tmp_path, *limits) as (url, _):
        played = cli("run", "network2", "--rounds", 30, "--broker", url, *options, "--out", tmp_path / "run", "--json")
    assert played.returncode == 0, played.stderr
    summary = json.loads(played.stdout)
    assert summary["digest"] == digest_of(experiment_of("network2", {"rounds": 30}))
    assert summary["lost_connections"] == 0


@on_both_links
def test_no_more_than_receive_maximum_is_in_flight(tmp_path, link):
    messages = [("a", b"%d" % number, 1) for number in range(60)]
    with (
        someones_mosquitto(tmp_path, "max_inflight_messages 3", "set_tcp_nodelay true") as (url, _),
        StrictRelay(Endpoint(url).port, 3) as relay,
    ):
        reader, writer = linked(url, "direct", "a"), linked(relay.url, link)
        writer.send(messages)
        writer.close(cleanly=True)
        assert not relay.hang_ups
        assert collect(reader, len(messages)) == [message[:2] for message in messages]
        reader.close(cleanly=True)


@on_both_links
def test_the_reason_for_hanging_up_is_passed_on(tmp_path, link):
    with someones_mosquitto(tmp_path) as (url, _), StrictRelay(Endpoint(url).port, 0) as relay:
        writer = linked(relay.url, link)
        writer.send([("a", b"", 1)])
        with pytest.raises(LinkDown, match=r"Receive max\w* exceeded: Too many in flight"):
            wait_for(lambda: writer.receive(0.1), 10)
        writer.close(cleanly=False)


@on_both_links
def test_the_reason_for_refusing_a_message_is_kept(tmp_path, link):
    (tmp_path / "rules").write_text("pattern read #\n")
    with someones_mosquitto(tmp_path, f"acl_file {tmp_path / 'rules'}") as (url, _):
        writer = linked(url, link)
        writer.send([("a", b"", 1)])
        assert wait_for(lambda: writer.receive(0.01) or writer.complaint, 10) == "Not authorized"
        writer.close(cleanly=True)


@on_both_links
def test_a_packet_over_the_limit_is_not_sent(tmp_path, link):
    with someones_mosquitto(tmp_path, "max_packet_size 200") as (url, _):
        writer = linked(url, link, "a")
        writer.send([("a", b"x" * 191, 1)])
        assert collect(writer, 1) == [("a", b"x" * 191)]
        with pytest.raises(Refused, match=r"up to 200 bytes.* needs 201\."):
            writer.send([("a", b"x" * 192, 1)])
        writer.close(cleanly=True)


def test_thousands_of_subscriptions_go_in_several_packets(tmp_path):
    class Hub(Role):
        subscriptions = [Subscription(f"bandshare/0123456789ab/peer/{user}", 0) for user in range(1000)]  # noqa: RUF012
        heard = None

        def connected(self, now):
            self.wake = now + 10
            return [(self.subscriptions[-1].pattern, b"last", 0)]

        def receive(self, topic, payload, now):
            self.heard, self.finished = payload, True
            return []

    with someones_mosquitto(tmp_path, "max_packet_size 8192") as (url, _):
        Runner(hub := Hub(), Endpoint(url, "direct"), LOGIN, lambda: None).run()
    assert hub.heard == b"last"


def test_a_busy_role_pings_as_often_as_the_broker_asks(tmp_path):
    with someones_mosquitto(tmp_path, "max_keepalive 10") as (url, _), StrictRelay(Endpoint(url).port, 9) as relay:
        links = [linked(relay.url, link, "a") for link in ("direct", "aiomqtt")]
        relay.pinged.clear()
        wait_for(lambda: len(relay.pinged) == 2, 9)  # and neither link is called meanwhile
        links[0].send([("a", b"still here", 0)])
        assert [collect(link, 1) for link in links] == [[("a", b"still here")]] * 2
        for link in links:
            link.close(cleanly=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hurry its acknowledgements")
@on_both_links
def test_nagles_algorithm_in_the_broker_holds_nothing_up(tmp_path, link):
    with someones_mosquitto(tmp_path) as (url, _):
        echo, seconds = linked(url, link, "a"), []
        for _ in range(15):
            began, got = time.monotonic(), []
            echo.send([("a", b"1", 0), ("a", b"2", 0)])
            while len(got) < 2:
                got += echo.receive(1)
            seconds.append(time.monotonic() - began)
        echo.close(cleanly=True)
    assert sorted(seconds)[5] < 0.03, "a delayed acknowledgement takes 40 ms"
