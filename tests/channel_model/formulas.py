"""The model written out again with loops and exact fractions, and small random games to try it on."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, product

import networkx as nx
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_protocol.world.settings import World

MACS = ("equal", "contention", "aloha", "csma", "collision")
MODELS = ("congestion", "anti-coordination")


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def world_of(availability, spectrum=None, **tables):
    return World.model_validate({"spectrum": {"availability": availability, **(spectrum or {})}, **tables})


def share(mac, crowd):
    if mac == "aloha":
        return Fraction(1, crowd) * Fraction(crowd - 1, crowd) ** (crowd - 1)
    if mac == "csma":
        return Fraction(sum((32 - slot) ** (crowd - 1) for slot in range(1, 33)), 32**crowd)
    if mac == "collision":
        return Fraction(crowd == 1)
    return Fraction(1, crowd)


@dataclass
class Case:
    """A profile gives each user a tuple of bands: none, one or two."""

    users: int
    weights: dict
    """Of each edge."""
    tenths: list
    """The availability, in tenths, so that ties are common."""
    model: str = "congestion"
    mac: str = "equal"
    complete: bool = False

    @property
    def availability(self):
        return np.array(self.tenths) / 10

    @property
    def graph(self):
        if self.complete:
            return Graph(self.users)
        return Graph(self.users, np.array(list(self.weights), int), np.array(list(self.weights.values()), float))

    @property
    def network(self):
        return Network(self.world(), self.graph)

    @property
    def game(self):
        return self.network.game.model

    @property
    def networkx(self):
        graph = nx.empty_graph(self.users)
        graph.add_weighted_edges_from((*edge, weight) for edge, weight in self.weights.items())
        return graph

    @property
    def values(self):
        return {"availability": self.availability, "model": self.model, "mac": self.mac}

    def world(self, spectrum=None, **tables):
        return world_of(self.availability.tolist(), spectrum, payoff={"model": self.model, "mac": self.mac}, **tables)

    def payoff(self, profile, user):
        links = [(profile[sum(edge) - user], weight) for edge, weight in self.weights.items() if user in edge]
        mine = profile[user]
        if self.model == "congestion":
            crowds = {band: 1 + sum(band in theirs for theirs, _ in links) for band in mine}
            return sum(Fraction(self.tenths[band], 10) * share(self.mac, crowds[band]) for band in mine)
        clear = sum(Fraction(weight) for theirs, weight in links if theirs and not set(mine) & set(theirs))
        return clear * Fraction(sum(self.tenths[band] for band in mine), sum(self.tenths))

    def payoffs(self, profile):
        return [self.payoff(profile, user) for user in range(self.users)]

    def after_moving(self, profile, user, band):
        return self.payoff([*profile[:user], (band,), *profile[user + 1 :]], user)

    def is_nash(self, profile):
        moves = product(range(self.users), range(len(self.tenths)))
        payoffs = self.payoffs(profile)
        stays = (self.after_moving(profile, user, band) <= payoffs[user] for user, band in moves if profile[user])
        return any(profile) and all(stays)


def complete_case(users, tenths, model="congestion", mac="equal"):
    return Case(users, dict.fromkeys(combinations(range(users), 2), 1), tenths, model, mac, complete=True)


@st.composite
def cases(draw, most_users=6, most_bands=4, models=MODELS, kinds=("complete", "plain", "weighted")):
    users, kind = draw(st.integers(1, most_users)), draw(st.sampled_from(kinds))
    tenths = draw(st.lists(st.integers(0, 10), min_size=1, max_size=most_bands).filter(any))
    case = complete_case(users, tenths, draw(st.sampled_from(models)), draw(st.sampled_from(MACS)))
    if kind != "complete":
        weight = st.just(1) if kind == "plain" else st.sampled_from([1, 0.25, 2, 3.5, 0, -1])
        case.complete, case.weights = False, {edge: draw(weight) for edge in case.weights if draw(st.integers(0, 2))}
    return case


def profiles(case, fewest=0, most=2):
    bands = st.integers(0, len(case.tenths) - 1)
    usual, any_ = st.tuples(bands), st.lists(bands, min_size=fewest, max_size=most, unique=True).map(tuple)
    return st.lists(usual | any_, min_size=case.users, max_size=case.users)


def arrays_of(profile):
    """The first bands, and the second ones or None."""
    band, second = np.array([(*bands, -1, -1)[:2] for bands in profile]).T
    return band, second if (second >= 0).any() else None


def game_on(graph, bands, **payoff):
    return Network(world_of([0.5] * bands, payoff=payoff), graph).game.model
