"""A trace as a scenario plays it: which of its ids are the users, and the part of it that the run covers."""

from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.graph import Graph, edges_within
from bandshare_channel.world.mobility_models import RandomWalk
from bandshare_channel.world.tracks import Tracks
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.settings import FileTopology, TraceSettings
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.inputs.traces.trace import Trace, read_trace
from bandshare_experiment.scenario.placement import check_size
from bandshare_experiment.scenario.run_length import last_round_start, longer_than_file
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion, validate
from bandshare_protocol.world.settings import MobilitySettings, World


def follow_trace(scenario: Scenario, world: World, folder: Path, radius: float | None, placed: Graph | None) -> Graph:
    """The users at the start, with their tracks. `placed` has those of a topology file, if there is one."""
    assert scenario.mobility
    for key in sorted(scenario.mobility.parameters.keys() & RandomWalk.Parameters.model_fields.keys()):
        raise InputError(f"mobility.{key}: the trace says how users move. Remove the key.")
    settings = validate(TraceSettings, scenario.mobility.parameters, str(scenario.mobility.path), "mobility")
    if radius is None:
        raise InputError("topology.radius: add the metres within which users of the trace are neighbours.")
    trace = read_trace(folder / str(scenario.mobility.path), settings, folder, placed.middle if placed else None)
    _check_length(trace, settings, world)
    present = np.tile((0, np.inf), (len(trace.present), 1)) if settings.stay else trace.present - settings.skip_seconds
    plays = _in_some_round(present, world)
    if placed:
        user_of = _users_of_file(trace, plays, placed, str(scenario.topology.path))
        names = [placed.name(user) for user in range(placed.size)]
    else:
        user_of = _users_of_trace(trace, plays, scenario)
        names = [trace.fixes.names[each] for each in np.argsort(user_of)[np.count_nonzero(~plays) :]]
    if world.propagation:
        check_size(len(names))
    standing = _traced_ends(scenario.mobility, placed, user_of)
    tracks = _tracks(trace, user_of, standing, settings.skip_seconds, last_round_start(world))
    positions = tracks.at(np.zeros(1))[0]
    receivers = None
    if placed and scenario.mobility.moves == "receivers":
        positions, receivers = np.asarray(placed.positions), positions
    elif placed and placed.receivers is not None:
        receivers = placed.receivers - np.asarray(placed.positions) + positions
    edges = edges_within(positions, radius)
    graph = GraphFile(trace.fixes.path, FileTopology(), "trace", names, edges, positions=positions).graph()
    graph.middle = trace.middle
    graph.tracks = tracks
    graph.receivers = receivers if world.propagation else None
    graph.stations = placed.stations_at(positions) if placed else None
    by_user = np.tile((0, np.inf), (graph.size, 1))
    by_user[user_of[plays]] = present[plays].clip(0)
    if by_user[:, 0].any() or (by_user[:, 1] < last_round_start(world)).any():
        graph.present = by_user
    return graph


def _check_length(trace: Trace, settings: TraceSettings, world: World) -> None:
    """An ns-2 file states no end, and its nodes may rest for a while after their last move."""
    left = trace.end - settings.skip_seconds
    if left < 0:
        cure = "Make mobility.skip_seconds smaller. It counts from the trace's first time."
        raise fault(trace.fixes.path, None, f"it covers only {trace.end:,.6g} s. {cure}")
    states_no_end = not trace.fixes.is_sampled and np.isinf(trace.present[:, 1]).all()
    allowed = 2 * left if states_no_end else left
    if not settings.stay and round(last_round_start(world) - allowed, 6) > 0:
        cure = " To let all users stand where their tracks end, set mobility.stay = true."
        raise longer_than_file(trace.fixes.path, world, left, cure)


def _in_some_round(present: Floats, world: World) -> Bools:
    """Whether each user is there at the start of a round."""
    first, last = (present / (world.round_seconds or 1)).round(6).T
    return np.asarray(np.ceil(first).clip(0) <= np.minimum(last, world.rounds - 1))


def _users_of_trace(trace: Trace, plays: Bools, scenario: Scenario) -> Ints:
    """Each id's user, or −1 if it misses the run. Ids that are numbers keep their order."""
    fixes = trace.fixes
    ids = np.flatnonzero(plays).tolist()
    if not ids:
        raise fault(fixes.path, None, "nobody is there during the run. Raise rounds or mobility.skip_seconds.")
    if all(name.isdecimal() for name in fixes.names):
        ids.sort(key=lambda each: (len(fixes.names[each]), fixes.names[each]))
    sizes = [group.size for group in scenario.groups]
    counted = sum(size or 0 for size in sizes)
    if None not in sizes and counted != len(ids):
        missing = f" A further {np.count_nonzero(~plays):,} miss the run." if not plays.all() else ""
        what = f"the groups count {counted:,} users, and the trace has {len(ids):,}.{missing}"
        cure = "Leave a group's count out, to take all the rest."
        if counted > len(ids):
            raise fault(fixes.path, None, f"{what} {cure}")
        rows = np.bincount(fixes.user)
        odd = min(reversed(ids), key=rows.__getitem__)  # a mistyped id has few rows
        cure = f"{cure} Or mend any unknown id: {shown(fixes.names[odd])} has the fewest rows."
        raise fault(fixes.path, trace.first_line(odd), f"{what} {cure}")
    user_of = np.full(len(plays), -1)
    user_of[ids] = np.arange(len(ids))
    return user_of


def _users_of_file(trace: Trace, plays: Bools, placed: Graph, source: str) -> Ints:
    path = trace.fixes.path
    if placed.positions is None or placed.gains_db is not None:
        raise fault(path, None, "gains must follow from its positions. Remove topology.gains or topology.losses.")
    if (placed.middle is None) != (trace.middle is None):
        raise fault(path, None, f"either it or {source} is in degrees, and the other is not. Use the same in both.")
    index = {placed.name(user): user for user in range(placed.size)}
    for each, name in enumerate(trace.fixes.names):
        if name not in index:
            cure = f"{suggestion(name, list(index)[:20])} Or add the user to that file."
            raise fault(path, trace.first_line(each), f"the id {shown(name)} is no user of {source}. {cure}")
        if not plays[each]:
            cure = "Change rounds or mobility.skip_seconds, set mobility.stay = true, or remove it from both files."
            raise fault(path, trace.first_line(each), f"{shown(name)} is there in no round of the run. {cure}")
    return np.array([index[name] for name in trace.fixes.names])


def _traced_ends(mobility: MobilitySettings, placed: Graph | None, user_of: Ints) -> Floats | None:
    """Where the topology file has the end of each link that the trace is about."""
    if mobility.moves == "links":
        return placed.positions if placed else None
    if not placed:
        raise InputError("mobility.moves: the trace gives the receivers. Give the transmitters in a topology file.")
    receivers = np.full((placed.size, 2), np.nan) if placed.receivers is None else placed.receivers
    for user in np.setdiff1d(np.flatnonzero(np.isnan(receivers[:, 0])), user_of)[:1].tolist():
        raise InputError(f"mobility.moves: no file places the receiver of {shown(placed.name(user))}. Add it to one.")
    return receivers


def _tracks(trace: Trace, user_of: Ints, placed: Floats | None, skipped: float, last: float) -> Tracks:
    """Only the knots that the run needs. A user whom the trace lacks stands where it is `placed`."""
    fixes = trace.fixes
    seconds = fixes.seconds - skipped
    goes_on = fixes.user[1:] == fixes.user[:-1]
    is_past = np.append(goes_on & (seconds[1:] <= 0), False)
    is_future = np.append(False, goes_on & (seconds[:-1] > last))
    kept = (user_of[fixes.user] >= 0) & ~is_past & ~is_future
    user = user_of[fixes.user[kept]]
    seconds = seconds[kept]
    places = fixes.places[kept]
    if placed is not None:
        standing = np.setdiff1d(np.arange(len(placed)), user_of)
        user = np.append(user, standing)
        seconds = np.append(seconds, np.zeros(len(standing)))
        places = np.concatenate((places, placed[standing]))
    order = np.argsort(user, kind="stable")
    return Tracks(user[order], seconds[order], places[order])
