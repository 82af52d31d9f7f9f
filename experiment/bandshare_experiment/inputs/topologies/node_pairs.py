"""Links made of a survey's nodes, and which measured path stands for each path between those links."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Ints
from bandshare_experiment.inputs.files.names import tidy_name
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.settings import GainSettings
from bandshare_experiment.inputs.topologies.gain_table import PAIR_THE_NODES
from bandshare_experiment.inputs.topologies.gain_values import MAX_TABLE_LINKS
from bandshare_experiment.inputs.topologies.survey import Survey

MOST_NODES_SHOWN = 20


class Links(NamedTuple):
    names: list[str]
    transmitter: Ints
    receiver: Ints
    """Each link's nodes. They are the same one in a table that names links."""


def pair_nodes(survey: Survey, settings: GainSettings) -> Links:
    if len(settings.pairs or survey.nodes) > MAX_TABLE_LINKS:
        raise fault(survey.path, None, f"there are over {MAX_TABLE_LINKS:,} links, which is the limit. Use fewer.")
    if not settings.pairs:
        if (survey.sender != survey.receiver).all():
            raise fault(survey.path, None, f"this table is between nodes, and the model needs links. {PAIR_THE_NODES}")
        everyone = np.arange(len(survey.nodes))
        return Links(survey.nodes, everyone, everyone)
    index = {name: node for node, name in enumerate(survey.nodes)}
    pairs = [tuple(map(tidy_name, pair)) for pair in settings.pairs]
    for link, pair in enumerate(pairs):
        for name in pair:
            if name not in index:
                cure = f"Its nodes are {_listed(survey.nodes)}."
                raise fault(survey.path, None, f"topology.pairs.{link}: there is no node {shown(name)}. {cure}")
        if pair[0] == pair[1] or pair in pairs[:link]:
            raise fault(survey.path, None, f"topology.pairs.{link}: give each link once, with two different nodes.")
    transmitter, receiver = np.array([[index[name] for name in pair] for pair in pairs]).T
    return Links(["-".join(pair) for pair in pairs], transmitter, receiver)


def listening_nodes(survey: Survey, links: Links) -> Ints:
    """[end, link]: the receivers, and then the transmitters if the survey tells what those hear."""
    are_nodes = (links.transmitter != links.receiver).all()
    if are_nodes and np.isin(survey.receiver, links.transmitter).any():
        return np.stack((links.receiver, links.transmitter))
    return links.receiver[None]


def both_ways(survey: Survey, links: Links, mutual: bool | None) -> Survey:
    """Adds the way back to each path that the links need, and that was measured only from its other end."""
    back = replace(survey, sender=survey.receiver, receiver=survey.sender)
    is_needed = np.isin(back.sender, links.transmitter) & np.isin(back.receiver, [links.transmitter, links.receiver])
    back = back.rows(is_needed & ~np.isin(back.paths, survey.paths))
    if mutual is None and not survey.tried_both_ways:
        for row in np.flatnonzero(np.isfinite(back.gain_db))[:1].tolist():
            ends = " and ".join(shown(survey.nodes[node]) for node in (back.receiver[row], back.sender[row]))
            cure = "Set topology.mutual = true if it holds both ways, or false if nothing arrives the other way."
            raise fault(survey.path, int(back.lines[row]), f"{ends} have a value in one direction only. {cure}")
    return survey.followed_by(back) if mutual else survey


def check_own_paths(survey: Survey, links: Links) -> None:
    heard = survey.rows(np.isfinite(survey.gain_db))
    is_measured = np.isin(survey.path_between(links.transmitter, links.receiver), heard.paths)
    for link in np.flatnonzero(~is_measured)[:1].tolist():
        sender, receiver = links.transmitter[link], links.receiver[link]
        name = shown(survey.nodes[sender])
        if sender == receiver:
            cure = f"Add it: both go by the link's name. Is the table between nodes? {PAIR_THE_NODES}"
            raise fault(survey.path, None, f"there is no value from the transmitter of {name} to its receiver. {cure}")
        hearers = [survey.nodes[node] for node in np.unique(heard.receiver[heard.sender == sender])]
        cure = f"Pair it with a node that heard it: {_listed(hearers)}." if hearers else "No node did. Use another."
        if ((heard.sender == receiver) & (heard.receiver == sender)).any():
            cure += " The other direction was measured: to use it, set topology.mutual = true."
        what = f"{shown(survey.nodes[receiver])} never heard {name} on these bands."
        raise fault(survey.path, None, f"topology.pairs.{link}: {what} {cure}")


def _listed(nodes: list[str]) -> str:
    in_order = sorted(nodes, key=lambda name: (len(name), name))
    more = f" and {len(nodes) - MOST_NODES_SHOWN:,} more" if len(nodes) > MOST_NODES_SHOWN else ""
    return ", ".join(map(shown, in_order[:MOST_NODES_SHOWN])) + more
