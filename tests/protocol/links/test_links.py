"""One contract for every link, on every broker that it can speak to."""

import random

import pytest

from bandshare_protocol.links import LinkDown, Refused
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.role import Subscription
from bandshare_protocol.roles.runner import connect, new_client_id
from bandshare_protocol.wire.messages import Login
from bandshare_protocol.wire.topics import Topics
from tests.brokers import Lab, needs_mosquitto, wait_for
from tests.playing import experiment_of

PAIRS = [
    pytest.param(("mosquitto", "direct", None), marks=needs_mosquitto, id="direct"),
    pytest.param(("mosquitto", "aiomqtt", "3.1.1"), marks=needs_mosquitto, id="aiomqtt-3.1.1"),
    pytest.param(("mosquitto", "aiomqtt", "5"), marks=needs_mosquitto, id="aiomqtt-5"),
    pytest.param(("embedded", "aiomqtt", None), id="aiomqtt-embedded"),
]


class Bench:
    def __init__(self, lab, kind, link, mqtt):
        self.lab, self.broker = lab, lab.broker(kind)
        self.endpoint, self.topics = Endpoint(lab.url, link, mqtt), Topics(lab.roles["agent"].run)

    def connect(self, role, subscribe=None, will=None):
        link = connect(self.endpoint, self.lab.roles[role].login, new_client_id(), will)
        if subscribe:
            assert link.subscribe([Subscription(subscribe, 1)]) == [True]
        return link


@pytest.fixture(scope="module", params=PAIRS)
def bench(request, tmp_path_factory):
    with Lab(experiment_of("network2"), tmp_path_factory.mktemp("lab")) as lab:
        yield Bench(lab, *request.param)


def collect(reader, count, writer=None):
    got = []
    wait_for(lambda: (writer and writer.receive(0.001)) or got.extend(drain(reader)) or len(got) >= count)
    return got


def drain(link):
    return [message for batch in iter(lambda: link.receive(0.01), []) for message in batch]


@pytest.mark.parametrize("qos", [0, 1])
def test_messages_of_any_size_arrive_whole_and_in_order(bench, qos):
    topic = bench.topics.transmission(qos)
    reader, writer = bench.connect("channel", topic), bench.connect(str(qos))
    payloads = [bytes([index % 256]) * size for index, size in enumerate([0, 1, 127, 128, 20_000, 300_000, *[9] * 200])]
    writer.send([(topic, payload, qos) for payload in payloads])
    assert collect(reader, len(payloads), writer) == [(topic, payload) for payload in payloads]
    for link in (reader, writer):
        link.close(cleanly=True)


def test_messages_with_familiar_headers_are_not_mistaken_for_each_other(bench):
    rng, topics = random.Random(1), [bench.topics.outcome(user) for user in (7, 8)]
    writer, readers = bench.connect("channel"), [bench.connect(str(7 + n), topic) for n, topic in enumerate(topics)]
    sizes = (0, 1, 2, 40, 88, 89, 90, 91, 92, 93, 94, 95, 96, 300)  # about where a length takes a second byte
    sent = [(rng.choice(topics), rng.randbytes(rng.choice(sizes))) for _ in range(1000)]
    writer.send([(*message, 0) for message in sent])
    for reader, topic in zip(readers, topics, strict=True):
        expected = [message for message in sent if message[0] == topic]
        assert collect(reader, len(expected), writer) == expected
    for link in (*readers, writer):
        link.close(cleanly=True)


def test_receive_gives_up_when_nothing_comes(bench):
    link = bench.connect("2", bench.topics.outcome(2))
    assert link.receive(0.01) == link.receive(0) == link.receive(-1) == []
    link.close(cleanly=True)


def test_only_a_broken_connection_publishes_the_will(bench):
    reader = bench.connect("coordinator", bench.topics.status("+"))
    bench.connect("3", will=(bench.topics.status(3), b"clean", 1)).close(cleanly=True)
    bench.connect("4", will=(bench.topics.status(4), b"broken", 1)).close(cleanly=False)
    assert collect(reader, 1) == [(bench.topics.status(4), b"broken")]
    reader.close(cleanly=True)


def test_a_wrong_password_is_refused_with_the_cure(bench):
    login = Login(username=bench.lab.roles["5"].login.username, password="guess")
    with pytest.raises(Refused, match="Check that it has these credentials"):
        connect(bench.endpoint, login, new_client_id())


def test_a_dead_broker_shows_as_a_broken_link(bench):
    link = bench.connect("6", bench.topics.outcome(6))
    bench.broker.kill()
    with pytest.raises(LinkDown):
        wait_for(lambda: link.receive(0.1))
    link.close(cleanly=False)
    with pytest.raises(LinkDown):
        bench.connect("6")
