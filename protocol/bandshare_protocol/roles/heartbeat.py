"""Telling a pause from a death, by signs of life that should come five times in each `patience`.

A pause looks longer than it is: the last sign came up to a beat before it, and afterwards a role may have to connect
again and wait for the next. So `patience` is followed by a grace. The grace starts when the listener notices the
silence, since the listener may have been paused too.
"""

BEATS_IN_A_PATIENCE = 5
RECONNECT_SECONDS = 1.0


def grace(patience: float, beats: int = 1) -> float:
    return beats * patience / BEATS_IN_A_PATIENCE + RECONNECT_SECONDS


def listeners_grace(patience: float) -> float:
    """For a role that cannot ask for a beat, and may just miss one as it connects again."""
    return grace(patience, beats=2)


def no_beat_for(seconds: float) -> str:
    return f"Nothing came from the coordinator for {seconds:g} s. It, or the broker, has ended or is stuck."


class Heartbeat:
    def __init__(self, patience: float, grace: float, now: float) -> None:
        self.patience = patience
        self.grace = grace
        self.heard_at = self.steady_from = now
        self.due = now + patience
        """When to ask `has_stopped`."""
        self.in_grace = False

    def hear(self, now: float) -> None:
        if now - self.heard_at > grace(self.patience):
            self.steady_from = now + grace(self.patience)
        self.heard_at = now
        self.due = now + self.patience
        self.in_grace = False

    def has_stopped(self, now: float) -> bool:
        if now >= self.due and not self.in_grace:
            self.due = now + self.grace
            self.in_grace = True
        return now >= self.due

    def is_steady(self, now: float) -> bool:
        """Whether messages have got through of late. If not, another role's silence proves nothing about it."""
        return self.steady_from <= now <= self.heard_at + grace(self.patience)
