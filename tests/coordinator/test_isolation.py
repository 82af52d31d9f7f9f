"""The access rules, as a curious or dishonest client meets them on either broker.

A forbidden message is dropped in silence, so each test sends a permitted one after it, and looks at what came first.
"""

import pytest

from bandshare_protocol.wire.topics import Topics
from tests.brokers import BROKERS, Lab
from tests.playing import experiment_of
from tests.visitor import Visitor

# A row of users 0 to 3 who talk, and then the LASTra user 4.
ROW = {"topology.columns": 5, "groups.0.count": 4, "groups.1": {"count": 1, "rule": "lastra"}}


@pytest.fixture(scope="module", params=BROKERS)
def lab(request, tmp_path_factory):
    with Lab(experiment_of("lattice", ROW), tmp_path_factory.mktemp("lab")) as lab:
        lab.broker(request.param)
        lab.topics = Topics(lab.roles["agent"].run)
        yield lab


def test_subscribing_to_everything_gives_only_own_outcomes_and_neighbours_announcements(lab):
    topics, spy, silent_spy = lab.topics, Visitor(lab, "1", listens=True), Visitor(lab, "4", listens=True)
    for user in range(4):
        Visitor(lab, str(user)).say(topics.announcement(user), topics.transmission(user), topics.status(user))
    stranger = Visitor(lab, "agent")
    stranger.say(topics.join(stranger.id))
    Visitor(lab, "coordinator").say(topics.answer(stranger.id), topics.written)
    channel = Visitor(lab, "channel")
    channel.say(topics.batch, topics.go(0), *map(topics.outcome, range(5)))
    channel.say(topics.outcome(1), topics.outcome(4), text="end")
    assert spy.topics_until("end") == [topics.announcement(0), topics.announcement(2), topics.outcome(1)]
    assert silent_spy.topics_until("end") == [topics.outcome(4)]


@pytest.mark.parametrize("retain", [False, True])
def test_what_is_published_in_anothers_name_reaches_nobody(lab, retain):
    topics, forger = lab.topics, Visitor(lab, "0")
    early = [Visitor(lab, role, listens=True) for role in ("1", "channel", "coordinator")]
    names = topics.announcement(2), topics.transmission(2), topics.outcome(1), topics.go(1), topics.status(2)
    forger.say(*names, topics.beat, topics.batch, topics.written, topics.join("other"), text="forged", retain=retain)
    late = [Visitor(lab, role, listens=True) for role in ("1", "channel", "coordinator")]
    forger.say(topics.announcement(0), topics.transmission(0), topics.status(0), text="end")
    assert [listener.topics_until("end") for listener in early + late] == [[]] * 6


def test_a_will_in_anothers_name_reaches_nobody(lab):
    topics, listener = lab.topics, Visitor(lab, "1", listens=True)
    for will in (topics.announcement(2), topics.announcement(0)):
        forger = Visitor(lab, "0", will=will)
        if forger.admitted:
            forger.client.socket().shutdown(2)
    assert listener.inbox.get(timeout=60) == (topics.announcement(0), "forged")
    late = Visitor(lab, "1", listens=True)
    Visitor(lab, "channel").say(topics.outcome(1), text="end")
    assert listener.topics_until("end") == []
    assert topics.announcement(2) not in late.topics_until("end")
    Visitor(lab, "0").say(topics.announcement(0), text="", retain=True)  # clears the honest will


def test_a_lastra_seat_cannot_announce(lab):
    listener = Visitor(lab, "3", listens=True)
    Visitor(lab, "4").say(lab.topics.announcement(4))
    Visitor(lab, "channel").say(lab.topics.outcome(3), text="end")
    assert listener.topics_until("end") == []


def test_a_client_without_credentials_is_refused(lab):
    assert not Visitor(lab, None).admitted
    assert Visitor(lab, "agent").admitted
