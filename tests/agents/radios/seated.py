"""A station on a radio, in this process."""

from contextlib import closing, contextmanager
from unittest.mock import patch

from bandshare_agents.radios.driver import Driver
from bandshare_agents.radios.radio_station import RadioStation
from bandshare_coordinator.seat_terms import seat_of
from bandshare_protocol.wire.messages import Login, Seat
from tests.playing import experiment_of


def _driver_of(radio):
    if isinstance(radio, str):
        return Driver(radio)
    with patch("bandshare_agents.radios.driver._open", return_value=radio):
        return Driver("the test's radio")


@contextmanager
def on_radio(table, radio, advice_only=False, user=0):
    """A user of this scenario, started. `radio` is an object, or what --radio takes."""
    experiment = experiment_of(table)
    sent = seat_of(experiment, user, Login(username="", password=""), "epoch").encode()
    seat = Seat.model_validate_json(sent)
    with closing(_driver_of(radio)) as driver:
        station = RadioStation(experiment.station(user), seat, driver, advice_only, seat.patience / 2)
        station.station.start(experiment.medium().outcomes.quality_for(user))
        yield station


def play_round(radio, round_, heard=()):
    radio.tune()
    radio.announcement(round_)
    radio.transmit()
    transmission = radio.measure(round_)
    radio.step(round_, heard)
    return transmission
