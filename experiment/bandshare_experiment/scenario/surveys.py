"""A survey as a scenario plays it: its channels as bands, its nodes as links, and its times as the run's."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.measured_gains import Measurements
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.settings import GainSettings
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.inputs.topologies.node_pairs import (
    Links,
    both_ways,
    check_own_paths,
    listening_nodes,
    pair_nodes,
)
from bandshare_experiment.inputs.topologies.survey import EVERY_CHANNEL, Survey
from bandshare_experiment.scenario.run_length import last_round_start, longer_than_file
from bandshare_protocol.world.bands import PLANS, radio_channels
from bandshare_protocol.world.settings import World

MAX_ENTRIES = 20_000_000
OWN_NODE_DB = 0.0
"""The gain from a node to itself, which matters where it is in two links."""


def with_survey(survey: Survey, settings: GainSettings, world: World, graph: Graph | None) -> Graph:
    """`graph` is that of a file of positions, if there is one."""
    links = pair_nodes(survey, settings)
    if graph:
        links = _in_order_of(graph, links, survey, settings)
    survey = _in_order(_on_bands(survey, world))
    _check_length(survey, world)
    survey = both_ways(survey, links, settings.mutual)
    check_own_paths(survey, links)
    listeners = listening_nodes(survey, links)
    survey = _as_played(survey, links, world)
    paths = survey.path_between(links.transmitter, listeners[:, :, None])  # [end, user, other]
    means = _mean_gains(survey, paths, world)
    for link in np.flatnonzero(np.isinf(means[0].diagonal()))[:1].tolist():
        cure = "Use another pair, or a longer run."
        raise fault(survey.path, None, f"nothing arrives on {shown(links.names[link])} during the run. {cure}")
    graph = graph or GraphFile(survey.path, settings, "survey", links.names).graph()
    graph = graph.having(dict(zip(("gains_db", "sensing_gains_db"), means, strict=False)))
    if survey.channel_key or survey.seconds.any():
        graph.measurements = _measurements(survey, paths)
    return graph


def _in_order_of(graph: Graph, links: Links, survey: Survey, settings: GainSettings) -> Links:
    """Pairs go with the rows of the file of positions, and named links with their namesakes."""
    if len(links.names) != graph.size:
        count = f"{len(links.names):,} links, and {settings.path} has {graph.size:,}"
        raise fault(survey.path, None, f"it gives {count}. Give the same links in both.")
    if settings.pairs:
        return links
    names = [graph.name(user) for user in range(graph.size)]
    for name in sorted(set(names) - set(links.names))[:1]:
        raise fault(survey.path, None, f"it has no link {shown(name)}, which {settings.path} has. Use the same names.")
    nodes = np.array([links.names.index(name) for name in names])
    return Links(names, nodes, nodes)


def _on_bands(survey: Survey, world: World) -> Survey:
    """With a band in place of each channel. Other channels are dropped, and a row without one is repeated for all."""
    is_general = survey.channel == EVERY_CHANNEL
    if not survey.channel_key and not survey.seconds.any():
        return replace(survey, channel=np.zeros_like(survey.channel))  # one band stands for all
    measured = set(np.unique(survey.channel).tolist())
    channels: Sequence[int] = range(world.bands)
    if survey.channel_key == "channel" and not is_general.all():
        channels = _channels(survey, world)
    lacking = [channel for channel in channels if channel not in measured]
    if lacking and not is_general.any():
        raise _unmeasured(survey, lacking, measured)
    if is_general.sum() * world.bands > MAX_ENTRIES:
        raise _too_large(survey)
    rows = [np.flatnonzero(is_general | (survey.channel == channel)) for channel in channels]
    bands = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return replace(survey.rows(np.concatenate(rows)), channel=bands)


def _channels(survey: Survey, world: World) -> list[int]:
    """Each band's number in its plan. Bands that are given by their edges must all be channels of one radio."""
    if world.spectrum.channels:
        return world.spectrum.channels
    edges = world.spectrum.edges or []
    for plan in map(radio_channels, PLANS):
        numbers = [channel for band in edges for channel, its_edges in plan.items() if its_edges == band]
        if len(numbers) == len(edges):
            return numbers
    cure = 'Name a plan in spectrum.bands, such as "802.15.4". If the column counts the bands from 0, head it band.'
    raise fault(survey.path, None, f"its channel numbers do not tell which of the bands they are. {cure}")


def _unmeasured(survey: Survey, lacking: list[int], measured: set[int]) -> Exception:
    key = survey.channel_key
    what = f"{shown(survey.channel_heading)} is never {', '.join(map(str, lacking[:20]))}, which spectrum.bands has."
    cure = "Give the edges of only the measured bands there."
    plans = [name for name, plan in PLANS.items() if plan.keys() <= measured]
    if plans and key == "channel":
        cure = f'Set spectrum.bands = "{max(plans, key=lambda name: len(PLANS[name]))}".'
    only = f"{json.dumps(survey.channel_heading)} = {min(measured)}"
    one_for_all = f"To let one {key} stand for all bands, set topology.only = {{ {only} }}."
    return fault(survey.path, None, f"{what} {cure} {one_for_all}")


def _in_order(survey: Survey) -> Survey:
    """By path, band and time, with each value once."""
    survey = survey.rows(np.lexsort((survey.seconds, survey.channel, survey.paths)))
    is_repeat = _continues(survey) & (survey.seconds == np.roll(survey.seconds, 1))
    for row in np.flatnonzero(is_repeat & (survey.gain_db != np.roll(survey.gain_db, 1)))[:1].tolist():
        what = f"line {survey.lines[row - 1]} gives this pair another value."
        raise fault(survey.path, int(survey.lines[row]), f"{what} Keep one, or tell them apart by time or channel.")
    return survey.rows(~is_repeat)


def _continues(survey: Survey) -> Bools:
    """Whether each row is about the path and band of the row before it."""
    return np.asarray((np.diff(survey.paths, prepend=-1) == 0) & (np.diff(survey.channel, prepend=-1) == 0))


def _check_length(survey: Survey, world: World) -> None:
    """The last values hold for as long as is usual between two of a path."""
    intervals = np.diff(survey.seconds, prepend=0)[_continues(survey)]
    if not len(intervals):
        return
    if not world.round_seconds:
        raise fault(survey.path, None, "its gains change with time, so a round needs a length. Add round_ms.")
    end = float(survey.seconds.max() + np.median(intervals))
    if round(last_round_start(world) - end, 6) >= 0:
        raise longer_than_file(survey.path, world, end)


def _as_played(survey: Survey, links: Links, world: World) -> Survey:
    """The rows that the run reaches, with each path's first at 0 s, and a path from each node of a pair to itself."""
    if (links.transmitter != links.receiver).all():
        survey = _with_own_nodes(survey, np.unique(links.transmitter))
    survey = _in_order(survey)
    survey = replace(survey, seconds=np.where(_continues(survey), survey.seconds, 0))
    return survey.rows(survey.seconds <= last_round_start(world) + 1e-6)


def _with_own_nodes(survey: Survey, senders: Ints) -> Survey:
    bands = survey.channel.max() + 1
    nodes = np.repeat(senders, bands)
    zeros = np.zeros(len(nodes), np.int64)
    channel = np.tile(np.arange(bands), len(senders))
    gains = np.full(len(nodes), OWN_NODE_DB)
    own = replace(
        survey, sender=nodes, receiver=nodes, channel=channel, seconds=zeros * 0.0, gain_db=gains, lines=zeros
    )
    return survey.rows(survey.sender != survey.receiver).followed_by(own)


def _mean_gains(survey: Survey, paths: Ints, world: World) -> Floats:
    """In dB, of the power's mean over the bands and the run."""
    duration = world.rounds * (world.round_seconds or 1)
    until = np.where(np.roll(_continues(survey), -1), np.roll(survey.seconds, -1), duration)
    shares = (until - survey.seconds) / duration / (survey.channel.max() + 1)
    measured, path_of_row = np.unique(survey.paths, return_inverse=True)
    powers = np.bincount(path_of_row, shares * 10 ** (survey.gain_db / 10))
    at = measured.searchsorted(paths).clip(max=len(measured) - 1)
    with np.errstate(divide="ignore"):
        means = np.round(10 * np.log10(powers), 6)  # a logarithm's last digits differ between processors
    return np.where(measured[at] == paths, means[at], -np.inf)


def _measurements(survey: Survey, paths: Ints) -> Measurements:
    """Each row, once for every pair of links that its path lies between."""
    first = survey.paths.searchsorted(paths.ravel())
    counts = survey.paths.searchsorted(paths.ravel(), side="right") - first
    if counts.sum() > MAX_ENTRIES:
        raise _too_large(survey)
    cells = np.repeat(np.arange(paths.size), counts)
    rows = first[cells] + np.arange(len(cells)) - (counts.cumsum() - counts)[cells]
    by_time = np.argsort(survey.seconds[rows], kind="stable")
    rows = rows[by_time]
    at_transmitter, user, other = np.unravel_index(cells[by_time], paths.shape)
    return Measurements(
        survey.seconds[rows], user, other, survey.channel[rows], at_transmitter == 1, survey.gain_db[rows]
    )


def _too_large(survey: Survey) -> Exception:
    cure = "Use fewer links, bands or rounds."
    return fault(survey.path, None, f"it gives over {MAX_ENTRIES:,} gains between links, which is the limit. {cure}")
