"""A free-running agent's dealings with the broker. They have a thread, so that no round ever waits for the network."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from bandshare_agents.inbox import checked_announcement
from bandshare_agents.radios.log import log
from bandshare_protocol.errors import BandshareError
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.role import Publish, Role, Subscription, Tally
from bandshare_protocol.roles.runner import Runner
from bandshare_protocol.wire.actions import Announcement
from bandshare_protocol.wire.messages import FreeSeat, Status
from bandshare_protocol.wire.topics import Topics

KEPT_OF_A_SENDER = 4
"""Clocks differ, so a neighbour may speak twice in one round. More than this, and its oldest are dropped."""
LOOKS_IN_A_ROUND = 20
"""A link cannot be woken from another thread, so the messenger looks this often for messages to send."""
SHORTEST_LOOK = 0.005
LONGEST_LOOK = 0.25
AFTER_A_REFUSAL = 30.0
FAREWELL_SECONDS = 3.0


class Messenger(Role):
    """`send`, `announce` and `take` are for the player's thread. All else is called by the runner."""

    def __init__(self, topics: Topics, seat: FreeSeat, endpoint: Endpoint) -> None:
        place = seat.place
        talks = place.announce is not None
        self.seat = seat
        self.endpoint = endpoint
        self.sender_of = {topics.announcement(other): other for other in place.neighbours} if talks else {}
        self.subscriptions = [Subscription(topic, 0) for topic in self.sender_of]
        self.will = topics.status(place.user), Status(epoch=seat.epoch, state="lost").encode(), 1
        self.tally = Tally()
        self.is_online: bool | None = None
        """None until the first try has ended."""
        self.has_tried = threading.Event()
        self._look_seconds = min(max(seat.round_seconds / LOOKS_IN_A_ROUND, SHORTEST_LOOK), LONGEST_LOOK)
        self._inbox = {sender: deque[Announcement](maxlen=KEPT_OF_A_SENDER) for sender in self.sender_of.values()}
        self._outbox = deque[Publish]()
        self._leaving = threading.Event()
        self._topic = topics.announcement(place.user)
        self._ending = b',"epoch":"%b"}' % seat.epoch.encode()
        self._in_another_run: set[int] = set()

    def send(self, topic: str, payload: bytes) -> bool:
        """False if the broker is away. Old news would mislead, so nothing is kept for later."""
        if self.is_online:
            self._outbox.append((topic, payload, 0))
        return bool(self.is_online)

    def announce(self, said: Announcement) -> int:
        """Returns the bytes that were sent. The epoch keeps it from neighbours who play another run."""
        payload = said.encode()[:-1] + self._ending
        return len(payload) if self.send(self._topic, payload) else 0

    def take(self, round_: int) -> list[Announcement]:
        """What has come since the last call, sorted by sender. Each counts as said in this user's present round."""
        heard = []
        for kept in self._inbox.values():
            while kept:
                heard.append(kept.popleft()._replace(round=round_))
        return heard

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="messenger", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.may_leave = True
            self._leaving.set()
            thread.join(FAREWELL_SECONDS)

    def connected(self, now: float) -> list[Publish]:
        log.info(f"It is connected to the broker at {self.endpoint.address}.")
        self._outbox.clear()
        self.is_online = True
        self.has_tried.set()
        return []

    def disconnected(self, trouble: Exception) -> None:
        if self.is_online is not False:
            log.info(f"The broker at {self.endpoint.address} cannot be reached ({trouble}). It plays on alone.")
        self.is_online = False
        self.has_tried.set()

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        sender = self.sender_of.get(topic)
        if sender is None:
            return []
        if not payload.endswith(self._ending):
            if sender not in self._in_another_run:
                self._in_another_run.add(sender)
                log.warning(f"User {sender} plays another run, and is not heard. Give both their latest folders.")
        elif said := checked_announcement(sender, payload, self.seat.public.bands, self.tally):
            self._inbox[sender].append(said)
        return []

    def tick(self, now: float) -> list[Publish]:
        self.wake = now + self._look_seconds
        self.finished = self._leaving.is_set()
        return [self._outbox.popleft() for _ in range(len(self._outbox))]

    def _run(self) -> None:
        """A broker that refuses the agent may be mended later, and the radio has work meanwhile."""
        complaint = ""
        while not self._leaving.is_set():
            try:
                Runner(self, self.endpoint, self.seat.login, lambda: None).run()
            except BandshareError as refusal:
                self.is_online = False
                self.has_tried.set()
                if str(refusal) != complaint:
                    complaint = str(refusal)
                    log.warning(f"{refusal} It plays on alone, and tries again every {AFTER_A_REFUSAL:g} s.")
                self._leaving.wait(AFTER_A_REFUSAL)
