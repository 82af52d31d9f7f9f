"""Plays a station's rounds on its radio, each as long as the scenario says."""

from collections.abc import Sequence
from time import monotonic, sleep

from bandshare_agents.free_running.messenger import Messenger
from bandshare_agents.free_running.progress import Progress
from bandshare_agents.radios.log import log
from bandshare_agents.radios.radio_station import RadioStation
from bandshare_protocol.roles.runner import Interruption
from bandshare_protocol.versions import loaded_versions
from bandshare_protocol.wire.actions import Announcement
from bandshare_protocol.wire.messages import FreeSeat, Report, Transmission
from bandshare_protocol.wire.recorded_values import Values
from bandshare_protocol.wire.topics import Topics

SAVE_SECONDS = 10.0
"""Between switches it saves at most this often, to spare a router's flash."""
FIRST_CONNECTION_SECONDS = 3.0
CHECK_SECONDS = 0.1


class Player:
    def __init__(
        self, topics: Topics, seat: FreeSeat, radio: RadioStation, messenger: Messenger, progress: Progress
    ) -> None:
        self.topics = topics
        self.seat = seat
        self.radio = radio
        self.messenger = messenger
        self.progress = progress
        self.counts = progress.counts
        self.totals = progress.counts.totals
        self.recorded: dict[int, Values] = {}
        radio.station.collect_values(self.recorded)
        if self.counts.band is not None:
            radio.go_on_from(self.counts.band)
        self._was_late = False
        self._saved_at = monotonic()

    def play(self, interruption: Interruption) -> None:
        """Until the last round, or until it is asked to stop."""
        with self.messenger.running():
            self.messenger.has_tried.wait(FIRST_CONNECTION_SECONDS)  # so that its first announcement goes out
            self._play_rounds(interruption)
        self._save()
        totals = self.totals
        log.info(
            f"It has played {totals.rounds:,} of {self.seat.public.rounds:,} rounds. Switches: {totals.switches:,}. "
            f"Announcements sent: {totals.announcements:,}, of {totals.payload_bytes:,} bytes. Heard: {totals.heard:,}."
        )

    def _play_rounds(self, interruption: Interruption) -> None:
        counts = self.counts
        length = self.seat.round_seconds
        origin = monotonic() - counts.next_round * length
        while (round_ := counts.next_round) < self.seat.public.rounds:
            announced = self._begin(round_)
            if not _wait_until(origin + (round_ + 1) * length, interruption):
                return
            self._end(round_, announced)
            now = monotonic()
            counts.next_round = self._round_after(round_, int((now - origin) / length))
            if now >= self._saved_at + SAVE_SECONDS:
                self._save()

    def _begin(self, round_: int) -> tuple[int, int] | None:
        """Returns the bytes of the announcement that went out and the count of its values, if one did."""
        radio = self.radio
        radio.tune()
        self._note_band()
        radio.transmit()
        said = radio.announcement(round_)
        if said is None or not (size := self.messenger.announce(said)):
            return None
        self.totals.announcements += 1
        self.totals.payload_bytes += size
        return size, len(said.values)

    def _end(self, round_: int, announced: tuple[int, int] | None) -> None:
        radio = self.radio
        transmission = radio.measure(round_)
        heard = self.messenger.take(round_)
        self.totals.rounds += 1
        self.totals.heard += len(heard)
        self._note_band()
        if announced:
            transmission["announced"], transmission["values"] = announced
        if self.recorded:
            transmission["recorded"] = self.recorded.popitem()[1]
        self._report(transmission, heard)
        radio.step(round_, heard)

    def _note_band(self) -> None:
        if self.radio.band != self.counts.band:
            self.totals.switches += self.counts.band is not None
            self.counts.band = self.radio.band
            self._save()

    def _save(self) -> None:
        self._saved_at = monotonic()
        self.progress.save(self.radio.station)

    def _report(self, transmission: Transmission, heard: Sequence[Announcement]) -> None:
        report = Report(
            epoch=self.seat.epoch,
            transmission=transmission,
            heard=[(said.sender, len(said.values)) for said in heard],
            totals=self.totals,
            last=transmission["round"] == self.seat.public.rounds - 1,
            mqtt5=self.messenger.endpoint.mqtt5,
            versions=loaded_versions(),
        )
        self.messenger.send(self.topics.status(self.seat.place.user), report.encode())

    def _round_after(self, round_: int, by_the_clock: int) -> int:
        """Rounds that went by meanwhile are left out, but never the last."""
        if by_the_clock > round_ + 1 and not self._was_late:
            self._was_late = True
            log.warning("A round took too long, so the next was left out. If that is usual, raise pacing.round_ms.")
        return max(round_ + 1, min(by_the_clock, self.seat.public.rounds - 1))


def _wait_until(moment: float, interruption: Interruption) -> bool:
    """False if it was interrupted."""
    while not interruption():
        if (left := moment - monotonic()) <= 0:
            return True
        sleep(min(left, CHECK_SECONDS))
    return False
