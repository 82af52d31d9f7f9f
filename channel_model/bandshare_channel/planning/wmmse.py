"""Power control for a high sum rate, by the weighted minimum mean square error (Shi, Razaviyayn, Luo and He, 2011).

With single antennas, the paper's transmit beamformer v, receive filter u and weight w are one number for each link.
Only exactly rounded operations lead to a power, and sums run along rows. So neither the processor nor the runs that
are solved beside a run change its result.
"""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.models.sinr import Sinr
from bandshare_channel.planning.situation import Situation
from bandshare_channel.world.propagation import from_db, rounded
from bandshare_channel.world.site import Site
from bandshare_protocol.wire.controls import POWER, SILENT

MOST_ITERATIONS = 100
LEAST_GAIN = 0.01
"""In bit/s/Hz, of the sum rate. An iteration that gains less is the last."""
MAX_LINKS = 4000
"""It holds the gains of all pairs."""
_TINY = 1e-300


def wmmse(gains: Floats, least: Floats, most: Floats, priorities: Floats) -> Floats:
    """The powers between `least` and `most`, starting from the latter. It raises the sum of priority × rate.

    `gains` is [run, receiver, sender], over the noise. The other arrays are [run, link].
    """
    links = np.arange(gains.shape[-1])
    direct = np.sqrt(gains[:, links, links])
    heard = gains.copy()
    heard[:, links, links] = 0
    caused = np.ascontiguousarray(gains.swapaxes(1, 2))
    low = np.sqrt(least)
    high = np.sqrt(most)

    amplitudes = high.copy()
    runs = np.arange(len(gains))
    last_rate = np.full(len(gains), -np.inf)
    for _ in range(MOST_ITERATIONS):
        v = amplitudes[runs]
        signal = direct * v
        disturbance = 1 + (heard * (v * v)[:, None]).sum(axis=2)
        received = disturbance + signal * signal
        u = signal / received
        w = received / disturbance  # one over the mean square error, which is 1 + SINR

        rate = (priorities * rounded(np.log2(w))).sum(axis=1)
        goes_on = rate - last_rate >= LEAST_GAIN
        last_rate = rate

        weighted = priorities * w * u
        best = weighted * direct / np.maximum((caused * (weighted * u)[:, None]).sum(axis=2), _TINY)
        amplitudes[runs[goes_on]] = np.minimum(np.maximum(best, low), high)[goes_on]
        if not goes_on.all():
            unfinished = (runs, direct, heard, caused, low, high, priorities, last_rate)
            runs, direct, heard, caused, low, high, priorities, last_rate = (each[goes_on] for each in unfinished)
            if not len(runs):
                break
    return amplitudes * amplitudes


class WmmsePlanner:
    """For a world of one band, which may hold many runs side by side."""

    def __init__(self, site: Site) -> None:
        self._runs = site.graph.runs
        self._powers = _Powers(site)
        self._priorities = site.counted * (site.local.idle[:, 0] if site.local else 1.0)

    def plan(self, situation: Situation) -> Actions:
        """The other users keep their powers, and their rates count too."""
        others = situation.others
        theirs = from_db(others.controls[POWER]) * others.transmitting
        least = np.where(situation.ours, self._powers.least, theirs)
        most = np.where(situation.ours, self._powers.most, theirs)
        by_run = (each.reshape(self._runs, -1) for each in (least, most, self._priorities))
        milliwatts = wmmse(self._gains(situation), *by_run).ravel()
        return Actions(np.zeros_like(others.band), None, {**others.controls, **self._powers.nearest(milliwatts)})

    def _gains(self, situation: Situation) -> Floats:
        model = situation.game.model
        site = model.network
        users = np.arange(site.graph.size).reshape(self._runs, -1)
        gains = np.array([site.gains.between(of_a_run[:, None], of_a_run) for of_a_run in users]) / site.noise[0]
        if site.off_plan is not None:
            spans = site.tuning.span(users, 0)
            gains *= site.tuning.overlap[spans[:, :, None], spans[:, None]]
        if isinstance(model, Sinr):
            links = np.arange(users.shape[1])
            gains[:, links, links] /= model.gap
        return np.asarray(gains)


class _Powers:
    """Those that each user's group allows. Silence is a power of 0."""

    def __init__(self, site: Site) -> None:
        self._listed = site.controls[POWER]
        self._amplitudes = np.sqrt(from_db(self._listed))
        self._lowest = self._listed.min(axis=1)
        self._highest = self._listed.max(axis=1)
        everyone = np.ones(site.graph.size, np.bool_)
        self._has_range: Bools = ~np.isnan(site.range_levels[POWER][:, 0]) if POWER in site.range_levels else ~everyone
        self._has_silence = SILENT in site.controls
        self._may_be_silent = (site.controls[SILENT] == 1).any(axis=1) if self._has_silence else ~everyone
        may_send = (site.controls[SILENT] == 0).any(axis=1) if self._has_silence else everyone
        self.least = from_db(self._lowest) * ~self._may_be_silent
        self.most = from_db(self._highest) * may_send
        self._silent_below = self._amplitudes.min(axis=1) / 2

    def nearest(self, milliwatts: Floats) -> dict[str, Floats]:
        """The controls whose amplitude is nearest, since WMMSE's error is a parabola in that."""
        amplitudes = np.sqrt(milliwatts)
        places = np.abs(self._amplitudes - amplitudes[:, None]).argmin(axis=1)
        listed = self._listed[np.arange(len(places)), places]
        exact = rounded(10 * np.log10(np.maximum(milliwatts, _TINY))).round(4).clip(self._lowest, self._highest)
        controls = {POWER: np.where(self._has_range, exact, listed)}
        if self._has_silence:
            controls[SILENT] = (self._may_be_silent & (amplitudes < self._silent_below)).astype(np.float64)
        return controls
