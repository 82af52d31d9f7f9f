"""The interference graph coloured by band, in as many rounds as a small page can hold."""

import math
from functools import cached_property
from itertools import compress

import numpy as np

from bandshare.display import style
from bandshare.display.charts import BOX, RING, STAR, STROKE, Frame, GraphPicture, PlacedPrimary
from bandshare.display.words import counted, share
from bandshare.report import layout
from bandshare.results.runs.run import Run
from bandshare.results.sweeps.axis_words import band_names
from bandshare_agents.central_rule import shown_rule
from bandshare_agents.registry import FIXED
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.world.graph import Graph
from bandshare_experiment.scenario.primaries import primary_band, primary_place
from bandshare_experiment.store import parts
from bandshare_experiment.store.recorder import USERS
from bandshare_protocol.wire.controls import SILENT

MOST_USERS = 2000
MOST_EDGES = 12_000
MOST_IN_A_RING = 80
MOST_FRAMES = 600
FRAME_BYTES = 500_000
FIRST_FRAMES = 20
"""Most happens at the start, so these rounds are not thinned."""


class FrameLog:
    """Keeps frames of a run as its blocks pass. With `only`, it keeps that round alone."""

    frames_bytes = FRAME_BYTES

    def __init__(self, run: Run, only: int | None = None) -> None:
        self.run = run
        self.graph = run.topology
        self.only = only
        self.users, self._which = self._excerpt()
        self._node = np.full(self.graph.size, -1, np.int16)
        self._node[self.users] = np.arange(len(self.users))
        among = self._edges_among_users()
        self._edges_among = len(among)
        if len(among) > MOST_EDGES:
            among = among[np.random.default_rng(0).choice(len(among), MOST_EDGES, replace=False)]
        self.edges = among
        self._first_frames = FIRST_FRAMES
        self._stride = 1
        self._frames: list[Frame] = []

    def add(self, block: Block) -> None:
        most = self._most_frames()
        while max(block.end, self.run.record.rounds) > most * self._stride:
            self._stride *= 2
        rounds = np.arange(block.first, block.end)
        if self.only is None:
            self._frames = list(compress(self._frames, self._is_kept(np.array([each.round for each in self._frames]))))
        if block.unheard is not None and self.only is None:  # a radio stays on the air after its agent's last round
            rounds = rounds[(block.actions().on_air | block.unheard).all(axis=1)]
        wanted = self._is_wanted(rounds, block.first + len(rounds) - 1)
        self._frames += [self._frame(block, row) for row in np.flatnonzero(wanted).tolist()]

    def network(self, by_last_band: bool) -> GraphPicture:
        """`by_last_band` seats the users of a complete graph beside those who end on their band."""
        places = self._places
        bands = self.run.world.bands
        if self.graph.complete and by_last_band:
            places = places[np.argsort(np.argsort(self._frames[-1].band, kind="stable"))]
        looks = [(style.colour(band), style.second_look(band)) for band in range(bands)]
        legend = [(self._band_label(band), *look) for band, look in enumerate(looks) if bands <= style.DISTINCT_BANDS]
        legend += self._off_air_keys()
        if any(frame.second_bands for frame in self._frames):
            legend.append(("Ring: a second band", style.INK, RING))
        is_fixed = np.array(self._rules) == FIXED
        acts = ~self.run.network.counted[self.users] & ~is_fixed
        if fixed := np.flatnonzero(is_fixed | acts).tolist():
            legend.append(("Not counted" if acts.any() else "Fixed user", style.INK, BOX))
        if self._primaries:
            legend.append(("Primary, and its reach", style.MUTED, STAR))
        if any(frame.silent for frame in self._frames):
            legend.append(("Silent", style.INK, RING))
        return GraphPicture(
            "graph",
            "Interference graph",
            places=places,
            radius=self._radius,
            names=self._names,
            edges=self.edges.astype(np.int16),
            conflict_weight=float(np.clip((150 if self.graph.complete else 2000) / (len(self.edges) + 1), 0.2, 1)),
            rim=0 if self.graph.complete else 1.38,
            looks=looks,
            band_names=self._band_names,
            corner=places.max(axis=0) if self._extent is None else self._scaled(self._extent[1]),
            fixed=fixed,
            primaries=self._primaries,
            absent=self._absent.capitalize(),
            frames=self._frames,
            legend=legend + self._line_keys(),
            note=" ".join(self._notes(by_last_band)),
        )

    def _excerpt(self) -> tuple[Ints, str]:
        return layout.excerpt(self.graph, MOST_USERS)

    def _edges_among_users(self) -> Ints:
        if self.graph.complete and self.graph.size > MOST_IN_A_RING:
            return np.empty((0, 2), np.int64)
        nodes = self._node[self.graph.edges]
        return nodes[(nodes >= 0).all(axis=1)].astype(np.int64)

    def _most_frames(self) -> int:
        return min(MOST_FRAMES, self.frames_bytes // self._bytes_of_a_frame())

    def _bytes_of_a_frame(self) -> int:
        return 2 * len(self.users) + len(self.edges) // 8

    @property
    def _radius(self) -> float:
        radius = min(0.022, 0.14 / math.sqrt(len(self.users)))
        return 2 * radius if self.graph.complete and not len(self.edges) else radius

    @property
    def _absent(self) -> str:
        return "not heard" if self.run.world.free_running else "off the air"

    def _off_air_keys(self) -> list[tuple[str, str, int]]:
        if any((frame.band == OFF_AIR).any() for frame in self._frames):
            return [(self._absent.capitalize(), style.OFF_AIR_RING, RING)]
        return []

    def _band_label(self, band: int) -> str:
        return self._band_names[band]

    @cached_property
    def _band_names(self) -> list[str]:
        return band_names(self.run.world.spectrum, self.run.world.bands)

    @property
    def _extent(self) -> Floats | None:
        """The lower left and the upper right corner, if users have places."""
        if self.graph.positions is None:
            return None
        ends = self.graph.positions[self.users]
        if (stations := self.graph.station_places) is not None:
            ends = np.vstack((ends, stations[self.graph.stations_of(self.users)]))
        return self._with_primaries(ends)

    def _with_primaries(self, ends: Floats) -> Floats:
        """The corners around these points and the primaries. A far primary stays outside."""
        low, high = ends.min(axis=0), ends.max(axis=0)
        places = (primary_place(primary, self.graph) for primary in self.run.scenario.primaries)
        ends = np.vstack([ends, *(at for at in places if (np.abs(at - (low + high) / 2) <= (high - low).max()).all())])
        return np.array([ends.min(axis=0), ends.max(axis=0)])

    @property
    def _side(self) -> float:
        assert self._extent is not None
        return float(np.ptp(self._extent, axis=0).max()) or 1.0

    def _scaled(self, positions: Floats) -> Floats:
        assert self._extent is not None
        return np.asarray((positions - self._extent[0]) / self._side)

    @property
    def _primaries(self) -> list[PlacedPrimary]:
        placed = []
        for index, primary in enumerate(self.run.scenario.primaries):
            band = primary_band(primary, self.run.world.spectrum)
            x, y = self._scaled(primary_place(primary, self.graph))
            tip = f"Primary {index}\n{self._band_names[band]}\nBusy in {share(primary.activity)} of the slots"
            placed.append(PlacedPrimary((x, y), primary.reach / self._side, band, tip))
        return placed

    def _line_keys(self) -> list[tuple[str, str, int]]:
        if not len(self.edges):
            return []
        return [("Conflict", style.CONFLICT, STROKE), ("Clear", style.CLEAR_EDGE, STROKE)]

    def _second_bands(self, of_all: Ints | None) -> list[tuple[int, int]]:
        second = [] if of_all is None else of_all[self.users].tolist()
        return [(node, band) for node, band in enumerate(second) if band != OFF_AIR]

    def _is_kept(self, rounds: Ints) -> Bools:
        return np.asarray((rounds < self._first_frames) | (rounds % self._stride == 0))

    def _is_wanted(self, rounds: Ints, last: int) -> Bools:
        return np.asarray(self._is_kept(rounds) | (rounds == last) if self.only is None else rounds == self.only)

    def _frame(self, block: Block, row: int) -> Frame:
        actions = block.actions({SILENT} & block.columns.keys())[row]
        sent = actions.among(actions.transmitting)
        conflicts, edges = self._conflicts_and_edges(row, actions, sent)
        caption = f"Round {block.first + row:,}: {counted(conflicts, 'conflict')} on {counted(edges, 'edge')}"
        silent = actions.on_air & ~actions.transmitting
        for who, how in ((silent, "silent"), (~actions.on_air, self._absent)):
            if who.any():
                caption += f", {who.sum():,} {how}"
        return Frame(
            block.first + row,
            caption,
            actions.band[self.users].astype(np.int16),
            self._second_bands(sent.second_band),
            np.packbits(in_conflict(self.users[self.edges], sent.band, sent.second_band)),
            silent=np.flatnonzero(silent[self.users]).tolist(),
        )

    def _conflicts_and_edges(self, row: int, actions: Actions, sent: Actions) -> tuple[int, int]:
        """How many there are among all users. In `sent`, the silent are off the air."""
        if self.graph.complete:
            return _pairs_in_conflict(sent.band, sent.second_band), math.comb(int(actions.on_air.sum()), 2)
        edges = self.graph.edges
        conflicts = in_conflict(edges, sent.band, sent.second_band)
        return int(conflicts.sum()), int(np.minimum(*actions.on_air[edges.T]).sum())

    @property
    def _places(self) -> Floats:
        if self.graph.positions is None:
            return self._chosen_places
        return self._scaled(self.graph.positions[self.users])

    @cached_property
    def _chosen_places(self) -> Floats:
        count = len(self.users)
        if self.graph.complete:
            return layout.fitted(layout.ring(count) if count <= MOST_IN_A_RING else layout.disc(count))
        return layout.fitted(layout.springs(count, self.edges))

    @cached_property
    def _rules(self) -> list[str]:
        group_of = parts.values_of(parts.read_part(self.run.folder / USERS), "group")
        return [shown_rule(self.run.scenario.groups[group].rule) for group in group_of[self.users].tolist()]

    @cached_property
    def _names(self) -> list[str]:
        return [
            f"{user_name(self.graph, user)}\n{rule}, {self._neighbours_of(user)}"
            for user, rule in zip(self.users.tolist(), self._rules, strict=True)
        ]

    def _neighbours_of(self, user: int) -> str:
        return counted(self.graph.degrees[user], "neighbour")

    def _reading_notes(self, by_last_band: bool) -> list[str]:
        graph = self.graph
        notes = ["A conflict is an edge whose two users share a band"]
        notes[0] += "." if graph.complete else ", and both get a dark rim."
        if graph.complete:
            notes.append("Everyone interferes with everyone" + ("." if len(self.edges) else ", so no edge is drawn."))
            if by_last_band:
                notes.append("Users are grouped by their last band.")
        elif graph.positions is None:
            notes.append("The topology has no positions, so places are chosen to keep neighbours close.")
        return notes + self._notes_on_edges()

    def _notes_on_edges(self) -> list[str]:
        if len(self.edges) == self._edges_among:
            return []
        return [f"Only a random {len(self.edges):,} of their {self._edges_among:,} edges are drawn."]

    def _notes(self, by_last_band: bool) -> list[str]:
        graph = self.graph
        notes = self._reading_notes(by_last_band)
        if len(self.users) < graph.size:
            notes.append(f"Only {len(self.users):,} of {graph.size:,} users are drawn, {self._which}. All are counted.")
        if self._primaries:
            notes.append("A star is a primary, in the colour of its band. It blocks that band inside its circle.")
        if self._stride > 1 and self.only is None:
            first = counted(max(self._first_frames, 1), "round")
            notes.append(f"The slider has the first {first}, then 1 in {self._stride:,}, and the last.")
        if self.run.world.bands > style.DISTINCT_BANDS:
            notes.append(f"Colours and shapes repeat after {style.DISTINCT_BANDS} bands: point at a user for its band.")
        return notes


def user_name(graph: Graph, user: int) -> str:
    return graph.name(user) if graph.name(user) != str(user) else f"User {user}"


def in_conflict(edges: Ints, band: Ints, second: Ints | None) -> Bools:
    held = [bands[edges.T] for bands in (band, second) if bands is not None]
    return np.asarray(np.any([(one[0] == other[1]) & (one[0] != OFF_AIR) for one in held for other in held], axis=0))


def _pairs_in_conflict(band: Ints, second: Ints | None) -> int:
    """On the complete graph, without its edges. Two users who share both their bands count once."""

    def pairs(codes: Ints) -> int:
        sizes = np.bincount(codes[codes != OFF_AIR])
        return int(sizes @ (sizes - 1)) // 2

    if second is None:
        return pairs(band)
    low, high = np.sort(np.stack((band, second))[:, second != OFF_AIR].astype(np.int64), axis=0)
    return pairs(np.concatenate((band, second))) - pairs(low * (int(high.max(initial=0)) + 1) + high)
