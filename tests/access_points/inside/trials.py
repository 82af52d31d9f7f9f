"""What happens during each boot. Each trial fills `notes` as it goes."""

import time

from tests.access_points.inside.networks import PINGS_A_SECOND, SEATS, Office
from tests.access_points.inside.processes import wait_for
from tests.access_points.inside.roles import Agent, Broker, service

CALM_SECONDS = 20
"""Ten rounds, and over three times the least time between switches."""


def restarts(notes):
    """Free running, while first the broker, then one hostapd and then one agent go away and come back."""
    office = Office(channel=1, foreign_channel=5)
    broker = Broker("office", office.access_points)
    coordinator = service("office", "coordinator")
    wait_for("the coordinator to connect", broker.clients)
    notes["start"] = office.view()
    agents = [Agent("office", seat, office.access_points[seat]) for seat in SEATS]
    notes["spread"] = _settle(office)

    broker.stop()
    notes["broker gone"] = _totals(agents)
    # An agent saves its totals about every five rounds, so at least half of these are played without the broker.
    wanted = {agent: agent.totals()["rounds"] + 10 for agent in agents}
    wait_for("ten more rounds", lambda: all(agent.totals()["rounds"] >= wanted[agent] for agent in agents))
    notes["broker back"] = _totals(agents)
    broker.start()
    wait_for("all to connect again", lambda: len(broker.clients()) > len(agents))

    # This one comes back on the first channel, which another one has.
    seat = next(seat for seat in SEATS if office.channels()[seat] != 1)
    hostapd = office.access_points[seat].hostapd
    notes["hostapd gone"] = {"seat": seat, "time": time.time()}
    hostapd.stop()
    wait_for("its agent to miss it", lambda: "sits out" in agents[seat].log())
    hostapd.start()
    wait_for("its station to come back", lambda: _connections(office.stations[seat]) == 2)
    notes["after hostapd"] = _settle(office)

    seat = (seat + 1) % len(SEATS)
    notes["agent killed"] = _kill_and_restart(office, seat, agents[seat])
    notes["after agent"] = _settle(office)

    coordinator.stop()
    notes["exits"] = [agent.stop() for agent in agents]
    notes["end"] = office.view() | _totals(agents)


def limits(notes):
    """Each access point plays a scenario of its own at 5 GHz. Only the one that meets radar has a broker."""
    office = Office(channel=36, foreign_channel=48, wide_seat=1)
    hopping, widening, meeting_radar = office.access_points
    Broker("radar", [meeting_radar])
    coordinator = service("radar", "coordinator")
    notes["start"] = office.view()
    hopping_agent = Agent("hopping", 0, hopping)
    radar_agent = Agent("radar", 0, meeting_radar)

    adviser = Agent("narrow", 0, widening, "--advice-only", name="adviser")
    adviser.wait_for_rounds(10)
    notes["advised"] = _link(office, widening) | {"exit": adviser.stop(), "time": time.time()}
    for setup in ("narrow", "wide"):
        agent = Agent(setup, 0, widening, name=f"agent-{setup}")
        agent.wait_for_rounds(10)
        notes[setup] = _link(office, widening) | {"exit": agent.stop()}

    station = office.stations[meeting_radar.radio]
    wait_for("service on the radar channel", lambda: station.channel() == 52, 240)
    radar_agent.wait_for_rounds(3)
    meeting_radar.detect_radar()
    wait_for("service on another channel", lambda: station.channel() not in (None, 52), 240)
    radar_agent.wait_for_rounds(10)
    wait_for("five hops", lambda: hopping.hostapd.log().count("AP-CSA-FINISHED") >= 5, 240)

    coordinator.stop()
    notes["exits"] = [hopping_agent.stop(), radar_agent.stop()]
    notes["end"] = office.view()


def lock_step(notes):
    """A whole run with a coordinator and a channel model."""
    office = Office(channel=1, foreign_channel=5)
    Broker("office", office.access_points)
    notes["start"] = office.view()
    programs = [service("office", "coordinator"), service("office", "channel")]
    programs += [Agent("office", seat, office.access_points[seat]) for seat in SEATS]
    wait_for("the run to end", lambda: all(program.has_ended() for program in programs), 300)
    notes["exits"] = [program.stop() for program in programs]
    notes["end"] = office.view()


def _kill_and_restart(office, seat, agent):
    station = office.stations[seat]
    agent.kill()
    before = len(station.answered_pings())
    wait_for("ten seconds of pings", lambda: len(station.answered_pings()) >= before + 10 * PINGS_A_SECOND)
    noted = {"seat": seat, "pings": station.answered_pings()[before - 1 :], "totals": agent.totals()}
    # Only an agent that works again can mend this.
    office.access_points[seat].move_to(office.foreign_channel)
    wait_for("the station to follow", lambda: station.channel() == office.foreign_channel)
    agent.start()
    return noted | {"time": time.time()}


def _settle(office):
    seconds = office.wait_until_settled(CALM_SECONDS)
    return office.view() | {"seconds": seconds}


def _totals(agents):
    return {"time": time.time(), "totals": [agent.totals() for agent in agents]}


def _connections(station):
    return station.supplicant.log().count("CTRL-EVENT-CONNECTED")


def _link(office, access_point):
    station = office.stations[access_point.radio]
    return {"access_point": access_point.tuning(), "station": station.tuning() | {"signal": station.signal()}}
