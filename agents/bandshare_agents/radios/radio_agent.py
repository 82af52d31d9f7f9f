"""The agent of a radio that plays in step with the others. The channel model only carries the announcements."""

from collections.abc import Sequence

from bandshare_agents.agent import Agent
from bandshare_agents.radios.radio_station import RadioStation
from bandshare_protocol.roles.role import Publish
from bandshare_protocol.wire.actions import Action, Announcement, Choice
from bandshare_protocol.wire.messages import Outcome, Seat, Transmission
from bandshare_protocol.wire.topics import Topics


class RadioAgent(Agent):
    def __init__(self, topics: Topics, seat: Seat, radio: RadioStation, mqtt5: bool, now: float) -> None:
        # It hears no beat while its radio is at work.
        patient = seat.model_copy(update={"patience": 1.5 * seat.patience + radio.settings.dwell})
        super().__init__(topics, patient, radio.station, mqtt5, now)
        self.radio = radio
        self.is_plain = False

    def _step(self, outcome: Outcome, heard: Sequence[Announcement]) -> Choice:
        return self.radio.step(outcome["round"], heard)

    def _transmit(self, round_: int, choice: Choice) -> list[Publish]:
        radio = self.radio
        radio.tune()
        radio.transmit()
        self._measured = radio.measure(round_)
        return self._publish(round_, Action(self.station.band), radio.announcement(round_) if self.talks else None)

    def _transmission(self, choice: Choice) -> Transmission:
        return self._measured
