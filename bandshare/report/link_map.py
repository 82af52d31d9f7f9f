"""A radio run's links on a map in metres, with their bands and who hurts whom."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bandshare.display import style
from bandshare.display.charts import ARROW, DOT, RING, Axis, Frame, GraphPicture, Ground
from bandshare.display.words import counted, listed
from bandshare.report import layout
from bandshare.report.network import FIRST_FRAMES, FrameLog
from bandshare.results.control_words import named_value
from bandshare.results.runs.run import Run
from bandshare.results.runs.widths import with_real_widths
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.controls import nearest_levels
from bandshare_channel.models.radio_model import RadioModel
from bandshare_protocol.wire.controls import CARRIER_SENSE, SILENT, WIDTH

WORST = 2
MOST_STATIONS = 10_000
MOST_ARROWS = 150
"""Past so many arrows in a round, each link keeps those from its WORST sources."""
PAIRS_IN_ALL_FRAMES = 20_000_000
"""Every frame weighs each pair of links in range, so a dense world gets fewer frames."""


class LinkMap(FrameLog):
    """Its edges, which only say who hears whose announcements, are not drawn."""

    def __init__(self, run: Run, only: int | None = None) -> None:
        super().__init__(run, only)
        self._model = self._radio_model()
        """What tells who disturbs whom."""
        controls = run.network.controls
        self._chosen = [name for name in controls if _is_shown(name, controls[name])]
        self._frames_weighed = PAIRS_IN_ALL_FRAMES // (self._pairs_to_weigh() + 1)
        self._first_frames = min(FIRST_FRAMES, self._frames_weighed)

    def network(self, by_last_band: bool) -> GraphPicture:
        ground = self._ground
        picture = super().network(by_last_band=False)
        arrows = max(np.size(frame.hurts) // 2 for frame in self._frames)
        return replace(
            picture,
            title="Links and their interference" if self._model else "Links",
            edges=picture.edges[:0],
            conflict_weight=float(np.clip(50 / (arrows + 1), 0.25, 1)),
            rim=1.38,
            ground=ground,
        )

    def _radio_model(self) -> RadioModel | None:
        """A page runs no user's code."""
        return None if self.run.network.own_model or self.run.old_model else self.run.network.game.radio_model

    def _model_in(self, row: int) -> RadioModel:
        """For this row of the block that is being added."""
        assert self._model
        return self._model

    def _pairs_to_weigh(self) -> int:
        return len(self._model.victims) if self._model else 0

    def _most_frames(self) -> int:
        return max(1, min(super()._most_frames(), self._frames_weighed))

    def _bytes_of_a_frame(self) -> int:
        users = len(self.users)
        pairs = self._pairs_to_weigh()
        size = 2 * users + 4 * min(pairs, max(MOST_ARROWS, WORST * users))
        if pairs:
            size += 5 * users  # the victims, as text
        if self._chosen:
            size += 2 * users
        return size

    @property
    def _radius(self) -> float:
        return min(0.016, 0.14 / math.sqrt(len(self.users)))

    def _band_label(self, band: int) -> str:
        assert self.run.world.spectrum.edges
        if self.run.world.spectrum.channels:
            return self._band_names[band]
        return f"Band {band}, {np.mean(self.run.world.spectrum.edges[band]) / 1e6:.6g} MHz"

    def _line_keys(self) -> list[tuple[str, str, int]]:
        keys = []
        if self._ground:
            keys.append(("Station" if self.graph.has_stations else "Receiver", style.MUTED, DOT))
            if self._ground.crowds:
                keys.append(("Around users at one place", style.CLEAR_EDGE, RING))
        if self._model:
            keys.append(("Interferes with", style.CONFLICT, ARROW))
        return keys

    def _frame(self, block: Block, row: int) -> Frame:
        actions = block.actions(list(self.run.network.controls))[row]
        silent = actions.on_air & ~actions.transmitting
        off_air = ~actions.on_air
        counts = [f"{counted(int(actions.transmitting.sum()), 'link')} sending"]
        hurts = np.empty((0, 2), np.int16)
        hurt: list[int] = []
        thinned = False
        if self._model:
            schedule = self.run.network.schedule
            ever_free = schedule.ever_free[schedule.phases(block.first + row, 1)[0]]
            as_sent = self.run.network.with_blocked(actions, ever_free)
            victims, sources, disturbances = self._model_in(row).disturbed_pairs(as_sent)
            disturbed = np.bincount(victims, minlength=self.graph.size) > 0
            counts.append(f"{disturbed.sum():,} disturbed")
            hurt = np.flatnonzero(disturbed[self.users]).tolist()
            drawn = np.flatnonzero((self._node[victims] >= 0) & (self._node[sources] >= 0))
            thinned = len(drawn) > MOST_ARROWS
            if thinned:
                drawn = drawn[_worst(victims[drawn], disturbances[drawn])]
            drawn = drawn[np.lexsort((-disturbances[drawn], victims[drawn]))]
            hurts = self._node[np.column_stack((sources[drawn], victims[drawn]))]
        counts += [f"{who.sum():,} {how}" for who, how in ((silent, "silent"), (off_air, self._absent)) if who.any()]
        return Frame(
            block.first + row,
            f"Round {block.first + row:,}: {', '.join(counts)}" + (f"; worst {WORST} shown" if thinned else ""),
            actions.band[self.users].astype(np.int16),
            self._second_bands(actions.second_band),
            np.empty(0, np.uint8),
            hurts,
            hurt,
            np.flatnonzero(silent[self.users]).tolist(),
            *self._settings(with_real_widths(actions, self.run.network)),
        )

    def _settings(self, actions: Actions) -> tuple[list[str], NDArray[np.int16]]:
        if not self._chosen:
            return [], np.empty(0, np.int16)
        levels = self.run.network.range_levels
        binned = {name: nearest_levels(levels[name], actions.controls[name]) for name in levels}
        values = np.column_stack([binned.get(name, actions.controls[name])[self.users] for name in self._chosen])
        exact = np.column_stack([actions.controls[name][self.users] for name in self._chosen])
        distinct, places = np.unique(values, axis=0, return_inverse=True)
        is_rounded = np.zeros(distinct.shape, np.bool_)
        np.logical_or.at(is_rounded, places.ravel(), values != exact)
        rows = zip(distinct.tolist(), is_rounded.tolist(), strict=True)
        words = [", ".join(map(self._in_words, self._chosen, row, rounded)) for row, rounded in rows]
        return words, places.ravel().astype(np.int16)

    def _in_words(self, control: str, value: float, is_rounded: bool) -> str:
        words = named_value(control, value)
        return f"≈ {words}" if is_rounded else words

    @property
    def _ground(self) -> Ground | None:
        if self._extent is None or self.graph.positions is None or self.graph.receivers is None:
            return None
        across, up = (Axis(f"{name} (m)", *ends) for name, ends in zip("xy", self._extent.T.tolist(), strict=True))
        stations = self._nearer_stations
        nodes = self._node[self.graph.station_owners[stations]].tolist()
        offsets = self.graph.station_offsets[stations] / self._side
        return Ground(across, up, self._side, self._receivers(), *self._fanned(), nodes, offsets)

    @property
    def _nearer_stations(self) -> Ints:
        """Those that are drawn beside each user's receiver, which is its farthest."""
        stations = self.graph.stations_of(self.users)
        return np.setdiff1d(stations, self.graph.farthest_stations) if len(stations) <= MOST_STATIONS else stations[:0]

    def _receivers(self) -> Floats:
        return self._scaled(np.asarray(self.graph.receivers)[self.users])

    def _fanned(self) -> tuple[Floats, list[tuple[int, float]]]:
        return layout.fanned(np.asarray(self.graph.positions)[self.users])

    def _reading_notes(self, by_last_band: bool) -> list[str]:
        if self._ground:
            notes = ["A marker is a transmitter, and its line ends at its receiver."]
            if self.graph.has_stations:
                notes = ["A marker is an access point, and its lines end at its stations. Arrows end at the farthest."]
                if len(self.graph.stations_of(self.users)) > MOST_STATIONS:
                    notes.append(f"Of over {MOST_STATIONS:,} stations, only each user's farthest is drawn.")
            if self._ground.crowds:
                notes.append("Users at one place are fanned out inside a grey circle.")
        else:
            notes = ["The links have no positions, so their places mean no distance."]
        if WIDTH in self.run.network.controls:
            notes.append("The marker of a wide link is that of its primary channel.")
        if CARRIER_SENSE in self._chosen:
            notes.append("CS is the carrier-sense threshold in dBm.")
        if self._model:
            notes.append("An arrow goes from a transmitter to a link that it disturbs, which gets a dark rim.")
            notes.append(f"With over {MOST_ARROWS} arrows, each link keeps only those from its {WORST} worst sources.")
            if any(frame.second_bands for frame in self._frames):
                notes.append("Arrows ignore a cheater's second band.")
            if left_out := self._left_out_of_arrows():
                notes.append(f"Arrows and the count of disturbed links leave out {listed(left_out)}.")
        return notes

    def _left_out_of_arrows(self) -> list[str]:
        """What a round's gains had, but the folder does not hold."""
        world = self.run.world
        measurements = self.graph.measurements
        left_out = []
        if world.fading_has_memory:
            left_out.append("that round's fading")
        if measurements and measurements.vary(self.graph.size, world.bands):
            left_out.append("all but the first measurement of each gain")
        return left_out


def _is_shown(control: str, allowed: Floats) -> bool:
    """Any that a user may choose. A width or a threshold also explains the arrows where it only differs by user."""
    return control != SILENT and bool(np.ptp(allowed, axis=None if control in (WIDTH, CARRIER_SENSE) else 1).any())


def _worst(victims: Ints, disturbances: Floats) -> Ints:
    """The pairs with each victim's WORST greatest disturbances. `victims` is sorted. Sorting all would be slow."""
    starts = np.flatnonzero(np.diff(victims, prepend=-1))
    sizes = np.diff(starts, append=len(victims))
    left = disturbances.copy()
    for _ in range(WORST):
        greatest = np.flatnonzero(left == np.maximum.reduceat(left, starts).repeat(sizes))
        first_of_equals = greatest[greatest.searchsorted(starts)]
        left[first_of_equals] = -np.inf
    return np.flatnonzero(left == -np.inf)
