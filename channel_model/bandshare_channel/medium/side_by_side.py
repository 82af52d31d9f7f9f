"""Plays many seeds of one experiment as one network, so that they share the cost of each NumPy call."""

from collections.abc import Sequence

from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_channel.network import Network
from bandshare_channel.world.activity import chain_keeps_runs_apart
from bandshare_channel.world.graph import MAX_EDGES
from bandshare_channel.world.roster import Roster
from bandshare_protocol.errors import InputError

MOST_CHANGING_CELLS = 600
"""Links times bands."""


def side_by_side(runs: Sequence[tuple[Network, Roster]], judging: Judging = Judging.FOR_METRICS) -> QuickMedium | None:
    """One medium for all, or None if they have to be played one by one.

    Of N users each, run r has those from r·N on. It keeps its own random streams, and gets the very rounds that it
    would get alone.
    """
    networks, rosters = zip(*runs, strict=True)
    if not all(map(can_be_joined, networks, rosters)):
        return None
    if any(roster.needs.keys() != rosters[0].needs.keys() for roster in rosters):
        return None
    network = Network.side_by_side(networks)
    roster = Roster.side_by_side(rosters)
    if network is None or (roster.knows_neighbours.any() and network.graph.edge_count > MAX_EDGES):
        return None
    try:
        return QuickMedium(network, roster, judging)
    except InputError:  # too large together. What is wrong with a run shows when it is played alone
        return None


def can_be_joined(network: Network, roster: Roster) -> bool:
    world = network.world
    if world.stop or world.radio or network.own_model or network.traits.keeps_state or network.mobility_code:
        return False
    if network.traffic is not None or network.graph.measurements or chain_keeps_runs_apart(network):
        return False
    if not all(group.plays_side_by_side for group in roster.central):
        return False
    return _changes_simply(network) if network.changes else not _takes_a_sample(network)


def _changes_simply(network: Network) -> bool:
    """Whether a formula gives every user's best move, and a run's tables of gains are small."""
    model = network.game.radio_model
    is_small = network.graph.size * network.world.bands <= MOST_CHANGING_CELLS
    return bool(model and model.has_alternatives_by_formula and is_small and not network.graph.has_stations)


def _takes_a_sample(network: Network) -> bool:
    """A sample depends on all who are in it, and its arrays are large already."""
    if network.world.propagation:
        model = network.game.radio_model
        is_expected = network.world.spectrum.feedback == "expected"
        return bool(model and (model.by_slots or (is_expected and model.may_sample)))
    return bool(network.local and len(network.local.shared_activity) and network.game.model.by_slots)
