"""Drives one rule by hand, with no channel model."""

from pathlib import Path

from bandshare_agents.registry import find_rule
from bandshare_agents.station import Station
from bandshare_protocol.wire.seating import Place, Public
from bandshare_protocol.world.settings import Payoff


def started(rule, quality=(0.25, 0.25, 0.5), weights=(), seed=0, payoff=None, **parameters):
    """User 0 of 10 after its start, with the neighbours 1, 2, ... for `weights`, in a run of 100 rounds."""
    rule_class = find_rule(rule, Path.cwd())
    announce = rule_class.announcing if rule_class.talks else None
    place = Place(0, "0", seed, rule, {}, tuple(range(1, len(weights) + 1)), tuple(weights), 0, 100, announce)
    public = Public(10, len(quality), 100, Payoff(**(payoff or {})))
    station = Station(place, public, rule_class, rule_class.Parameters(**parameters))
    station.start(quality)
    return station
