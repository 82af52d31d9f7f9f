"""Holds neighbours' announcements until the channel model says which of them got through."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import ValidationError

from bandshare_protocol.roles.role import Tally
from bandshare_protocol.wire.actions import Announcement
from bandshare_protocol.wire.messages import MAX_ROUND_MESSAGE_BYTES, Seat, read_announcement

ROUNDS_AHEAD = 16
"""In lock-step a neighbour is at most one round ahead. Under real-time pacing it may be several."""
_new = tuple.__new__
"""Builds a named tuple in half the time of its own constructor."""


def checked_announcement(sender: int, payload: bytes, bands: int, tally: Tally) -> Announcement | None:
    if len(payload) > MAX_ROUND_MESSAGE_BYTES:
        tally.drop("oversized", sender)
        return None
    try:
        said = read_announcement(payload)
    except ValidationError:
        said = None
    if said is None or said["band"] >= bands:
        tally.drop("malformed", sender)
        return None
    return Announcement(sender, said["round"], said["band"], tuple(said.get("values", ())))


class Inbox:
    def __init__(self, seat: Seat, tally: Tally) -> None:
        self.bands = seat.public.bands
        self.delay = seat.delay
        self.paced = seat.paced
        self.tally = tally
        self.by_round: defaultdict[int, dict[int, Announcement]] = defaultdict(dict)
        self.due = self.first_due = seat.first_round - seat.delay
        """The round whose announcements are the next to be heard."""
        self.round_of: dict[bytes, int] = {}
        self.band_of: dict[bytes, int] = {}
        """The first and last bytes of the expected announcements. One that matches both needs no parsing."""
        self.named: Sequence[int] = ()
        self.missing: set[int] = set()

    def put(self, sender: int, payload: bytes) -> bool:
        """Keep an announcement. True if it was the last that `expect` was waiting for."""
        opening, _, ending = payload.partition(b',"band":')
        round_ = self.round_of.get(opening)
        band = self.band_of.get(ending)
        if round_ is not None and band is not None:
            said = _new(Announcement, (sender, round_, band, ()))
        elif checked := checked_announcement(sender, payload, self.bands, self.tally):
            said = checked
            round_ = checked.round
            self.band_of[b"%d}" % checked.band] = checked.band
        else:
            return False
        if not self.due <= round_ <= self.due + self.delay + ROUNDS_AHEAD:
            # A neighbour's resend reaches two rounds back. A user who has not played hears rounds that are not its
            # own: it may be yet to join, or have left before the run was resumed.
            if self.due > self.first_due and not self.due - 2 <= round_ < self.due:
                self.tally.drop("stale", sender)
            return False
        kept = self.by_round[round_]
        if sender in kept:
            self.tally.drop("repeated", sender)
            return False
        kept[sender] = said
        if sender in self.missing and round_ == self.due:
            self.missing.remove(sender)
            return not self.missing
        return False

    def expect(self, round_: int, senders: Sequence[int]) -> bool:
        """Takes the senders who were heard in this round. Returns True if there is nothing to wait for."""
        if self.due != round_ - self.delay:  # rounds went by while a paced agent was cut off
            self.due = round_ - self.delay
            for stale in [old for old in self.by_round if old < self.due]:
                del self.by_round[stale]
        here = self.by_round[self.due]
        self.named = [sender for sender in senders if sender in here] if self.paced else senders
        self.missing = set(self.named).difference(here)
        return not self.missing

    def take(self) -> tuple[Announcement, ...]:
        here = self.by_round.pop(self.due)
        self.due += 1
        now = self.due + self.delay
        self.round_of = {b'{"round":%d' % now: now, b'{"round":%d' % (now + 1): now + 1}
        return tuple(map(here.__getitem__, self.named))
