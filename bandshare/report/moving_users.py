"""The pictures of users who move: each frame has its own places, and joins those who are in range there."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from bandshare.display import style
from bandshare.display.charts import STROKE, Frame, GraphPicture, Motion
from bandshare.display.words import counted
from bandshare.report import layout
from bandshare.report.link_map import LinkMap
from bandshare.report.network import MOST_EDGES, MOST_USERS, FrameLog, in_conflict
from bandshare.report.tracks import Tracks, in_steps, trails
from bandshare.results.runs.positions import positions_in
from bandshare.results.runs.run import Run
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.medium.position_columns import position_columns
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.world.graph import Graph, edges_within
from bandshare_channel.world.propagation import Gains

MOVING_FRAME_BYTES = 1_500_000
TRAIL_RADII = 6
"""A trail's length at the mean speed, in radii of a marker."""
MOST_LINES_ON_A_MAP = 300
MOST_LINKS_WITH_ARROWS = 300
"""Arrows need the model to be built anew for each frame."""
FAR_AWAY = 1e8


class MovingPicture(FrameLog):
    """What the graph and the map of moving users share."""

    frames_bytes = MOVING_FRAME_BYTES

    def __init__(self, run: Run, only: int | None = None) -> None:
        super().__init__(run, only)
        self._coordinates = len(position_columns(run.network))
        assert self.graph.radius is not None
        self._reach = self.graph.radius.item()
        self._tracks = Tracks(len(self.users), self._coordinates)
        self._positions: Floats = np.empty((0, 0, 0))
        """Of all users, in the block that is being added."""
        self._most_pairs = 0
        """In range in any one frame, among the users who are drawn."""
        self._all_in_range = True
        """Whether all who are on the air hear each other, in every frame."""

    def add(self, block: Block) -> None:
        if not block.rounds:
            return
        self._positions = positions_in(self.run, block)
        super().add(block)
        self._tracks.add(block.first, self._positions[:, self.users], self._rounds)

    def network(self, by_last_band: bool) -> GraphPicture:
        picture = super().network(by_last_band=False)
        ends = self._scaled(np.array([self._tracks.at(round_) for round_ in self._rounds]).reshape(-1, 2))
        motion = Motion(
            ends=in_steps(ends).reshape(len(self._frames), len(self.users), -1, 2),
            reach=self._reach / self._side,
            one_edge_in=self._one_edge_in,
            trails=trails(self._rounds, self._trail_rounds),
            speed=self._tracks.speed / self._side,
        )
        edges = _pairs_in_range(self._last_positions, self._reach)
        edges = edges[edges.sum(axis=1) % motion.one_edge_in == 0] if motion.one_edge_in else edges[:0]
        last = replace(self._frames[-1], conflicts=np.packbits(self._last_conflicts(edges)))
        return replace(picture, edges=edges.astype(np.int16), frames=[*self._frames[:-1], last], motion=motion)

    @property
    def _one_edge_in(self) -> int:
        raise NotImplementedError

    def _last_conflicts(self, edges: Ints) -> Bools:
        return np.zeros(len(edges), np.bool_)

    def _excerpt(self) -> tuple[Ints, str]:
        return layout.excerpt(Graph(self.graph.size), MOST_USERS)  # nobody stays near the middle, or near the others

    def _edges_among_users(self) -> Ints:
        return np.empty((0, 2), np.int64)

    def _bytes_of_a_frame(self) -> int:
        return super()._bytes_of_a_frame() + 2 * self._coordinates * len(self.users)

    def _is_wanted(self, rounds: Ints, last: int) -> Bools:
        """A single round needs earlier ones for its trails."""
        if self.only is None:
            return super()._is_wanted(rounds, last)
        return np.asarray((rounds == self.only) | (self._is_kept(rounds) & (rounds < self.only)))

    def _pairs_in(self, row: int) -> Ints:
        """Of all users. It also counts the pairs that would be drawn."""
        pairs = _pairs_in_range(self._positions[row], self._reach)
        is_drawn = self._node >= 0
        self._most_pairs = max(self._most_pairs, int(is_drawn[pairs].all(axis=1).sum()))
        on_air = np.count_nonzero(~np.isnan(self._positions[row, :, 0]))
        self._all_in_range &= len(pairs) == math.comb(on_air, 2)
        return pairs

    @property
    def _rounds(self) -> list[int]:
        return [frame.round for frame in self._frames]

    @property
    def _last_positions(self) -> Floats:
        return self._tracks.at(self._frames[-1].round)

    @property
    def _trail_rounds(self) -> int:
        speed = self._tracks.speed / self._side
        return min(int(TRAIL_RADII * self._radius / speed), self.run.world.rounds) if speed else 0

    @property
    def _extent(self) -> Floats:
        ends = self._tracks.extent
        if self.graph.has_stations:
            stations = self.graph.stations_of(self.users)
            corners = self._tracks.corners[:, self._node[self.graph.station_owners[stations]]]
            places = (corners + self.graph.station_offsets[stations]).reshape(-1, 2)
            ends = np.vstack((ends, places[~np.isnan(places[:, 0])]))
        return self._with_primaries(ends)

    @property
    def _places(self) -> Floats:
        return self._scaled(self._last_positions[:, :2])

    def _off_air_keys(self) -> list[tuple[str, str, int]]:
        return []

    def _neighbours_of(self, user: int) -> str:
        return f"meets {counted(self.graph.degrees[user], 'user')} during the run"

    def _notes_on_movement(self) -> list[str]:
        notes = ["Users are drawn where they are in that round, if they are on the air."]
        if self._tracks.speed and self._tracks.speed * self.run.world.rounds < self._radius * self._side:
            notes.append("In the whole run they move by less than a marker's size, on average.")
        elif any(trails(self._rounds, self._trail_rounds)):
            notes.append(f"A trail goes back by up to {counted(self._trail_rounds, 'round')}.")
        return notes


class MovingUsers(MovingPicture):
    """In a graph game."""

    def network(self, by_last_band: bool) -> GraphPicture:
        weight = float(np.clip(2000 / (self._most_pairs + 1), 0.2, 1))
        return replace(super().network(by_last_band), conflict_weight=weight)

    @property
    def _one_edge_in(self) -> int:
        return max(1, math.ceil(self._most_pairs / MOST_EDGES))

    def _conflicts_and_edges(self, row: int, actions: Actions, sent: Actions) -> tuple[int, int]:
        pairs = self._pairs_in(row)
        return int(in_conflict(pairs, sent.band, sent.second_band).sum()), len(pairs)

    def _last_conflicts(self, edges: Ints) -> Bools:
        frame = self._frames[-1]
        band = frame.band.copy()
        band[frame.silent] = OFF_AIR
        second = np.full_like(band, OFF_AIR)
        for node, held in frame.second_bands:
            second[node] = held
        return in_conflict(edges, band, second)

    def _line_keys(self) -> list[tuple[str, str, int]]:
        return [("Conflict", style.CONFLICT, STROKE), ("Clear", style.CLEAR_EDGE, STROKE)] if self._most_pairs else []

    def _reading_notes(self, by_last_band: bool) -> list[str]:
        notes = [*self._notes_on_movement(), f"An edge joins two users within {self._reach:g} of each other."]
        notes += super()._reading_notes(by_last_band)
        if self._one_edge_in > 1:
            notes.append(f"Only 1 in {self._one_edge_in:,} edges is drawn.")
        return notes


class MovingLinks(MovingPicture, LinkMap):
    """Under a radio model. Its edges say who hears whose announcements, and are drawn if they are few."""

    @property
    def _one_edge_in(self) -> int:
        return int(0 < self._most_pairs <= MOST_LINES_ON_A_MAP and not self._all_in_range)

    def _frame(self, block: Block, row: int) -> Frame:
        self._pairs_in(row)
        return super()._frame(block, row)

    def _radio_model(self) -> RadioModel | None:
        return super()._radio_model() if self.graph.size <= MOST_LINKS_WITH_ARROWS else None

    def _pairs_to_weigh(self) -> int:
        return self.graph.size**2 if self._model else 0

    def _model_in(self, row: int) -> RadioModel:
        positions = self._positions[row]
        # Those who are off the air have no place, and are put where they meet nobody.
        apart = FAR_AWAY * np.arange(1, self.graph.size + 1)[:, None]
        positions = np.where(np.isnan(positions), apart, positions)
        graph = Graph(self.graph.size, _pairs_in_range(self._positions[row], self._reach))
        graph = graph.having({"positions": positions[:, :2], "receivers": positions[:, 2:]})
        graph.stations = self.graph.stations_at(positions[:, :2])
        network = self.run.network
        model = network.game.at(network.in_a_round(graph, self._unshadowed.moved(graph))).radio_model
        assert model
        return model

    @cached_property
    def _unshadowed(self) -> Gains:
        """Shadowing follows every step of both ends, also those off the air, which a folder does not hold."""
        world = self.run.world
        assert world.propagation
        propagation = world.propagation.model_copy(update={"shadowing_db": 0.0})
        return Gains(world.model_copy(update={"propagation": propagation}), self.graph)

    def _left_out_of_arrows(self) -> list[str]:
        assert self.run.world.propagation
        left_out = super()._left_out_of_arrows()
        return ["shadowing", *left_out] if self.run.world.propagation.shadowing_db else left_out

    def _receivers(self) -> Floats:
        return self._scaled(self._last_positions[:, 2:])

    def _fanned(self) -> tuple[Floats, list[tuple[int, float]]]:
        companions = self._tracks.companions()
        return layout.fanned(np.column_stack((companions, companions)))

    def _line_keys(self) -> list[tuple[str, str, int]]:
        keys = super()._line_keys()
        return [*keys, ("In range", style.CLEAR_EDGE, STROKE)] if self._one_edge_in else keys

    def _reading_notes(self, by_last_band: bool) -> list[str]:
        notes = self._notes_on_movement() + super()._reading_notes(by_last_band)
        hearing = f"Transmitters within {self._reach:,g} m hear each other"
        if self._all_in_range:
            notes.append("All transmitters hear each other.")
        elif self._one_edge_in:
            notes.append(f"{hearing}, and a grey line joins them.")
        elif self._most_pairs:
            notes.append(f"{hearing}. These pairs are too many to draw.")
        if self.graph.size > MOST_LINKS_WITH_ARROWS:
            notes.append(f"Interference is not drawn for over {MOST_LINKS_WITH_ARROWS} moving links.")
        return notes


def _pairs_in_range(positions: Floats, reach: float) -> Ints:
    on_air = np.flatnonzero(~np.isnan(positions[:, 0]))
    return on_air[edges_within(positions[on_air, :2], reach)]
