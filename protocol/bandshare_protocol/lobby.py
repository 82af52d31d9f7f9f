"""Asking the coordinator for a place in the run."""

from pydantic import ValidationError

from bandshare_protocol.credentials import Credentials
from bandshare_protocol.messages import PROTOCOL_VERSION, Answer, Beat, Join
from bandshare_protocol.role import Publish, Role, Subscription
from bandshare_protocol.topics import Topics

FIRST_RETRY = 1.0
LONGEST_RETRY = 5.0


class Lobby(Role):
    """Finishes with `answer` set, or with neither an answer nor a failure if the run is already over."""

    def __init__(self, credentials: Credentials, client: str, wait: float, now: float) -> None:
        self.topics, self.lasting, self.wait = Topics(credentials.run), credentials.lasting, wait
        self.subscriptions = [Subscription(self.topics.answer(client), 1), Subscription(self.topics.beat, 1)]
        self.request = self.topics.join(client), Join(version=PROTOCOL_VERSION, token=credentials.token).encode(), 1
        self.answer: Answer | None = None
        self.coordinator_seen = False
        self.retry = FIRST_RETRY
        self.wake = self.deadline = now + wait

    def connected(self, now: float) -> list[Publish]:
        self.wake = min(now + self.retry, self.deadline)
        return [self.request]

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        try:
            if topic == self.topics.beat:
                return self._hear(Beat.model_validate_json(payload), now)
            self.answer, self.finished = Answer.model_validate_json(payload), True
        except ValidationError:
            self.give_up("The coordinator's messages cannot be read. Install the same bandshare on every machine.")
            return []
        self.failure = self.answer.refused
        return []

    def tick(self, now: float) -> list[Publish]:
        if now >= self.deadline:
            self.give_up(f"No coordinator answered in {self.wait:g} s. Start one with the same credentials.")
        self.retry = min(2 * self.retry, LONGEST_RETRY)
        return self.connected(now)

    def _hear(self, beat: Beat, now: float) -> list[Publish]:
        if beat.phase in ("stop", "end"):
            self.finished = not self.lasting  # with lasting credentials, another run will follow
            return []
        first, self.coordinator_seen = not self.coordinator_seen, True
        return self.connected(now) if first else []  # the request may have come before the coordinator did
