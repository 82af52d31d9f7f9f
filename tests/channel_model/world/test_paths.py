"""Fading and shadowing with memory."""

import numpy as np
import pytest
from scipy.special import j0

import bandshare
from tests.channel_model.world.rounds import LINKS, gains_of, sites_of
from tests.playing import digest_of, experiment_of, interrupted, whole_run

DOPPLER = {"propagation": {"fading": "rayleigh", "doppler_hz": 10}, "rounds": 200}
STRAIGHT = {"model": "walk", "speed": 1.5, "turn_seconds": 1e6, "side": 1e6}
OWN_MODEL = """
import numpy as np
from bandshare import Model

class OnItsBand(Model):
    propagates = True

    def expected(self, availability, actions):
        users = np.arange(self.users)
        return 1e6 * self.network.gains.between(users, users, band=actions.band)

class Colourblind(OnItsBand):
    def expected(self, availability, actions):
        return self.network.gains.matrix().diagonal()
"""


def against_plain(settings, plain):
    """[round, band, receiver, sender]: the gains over those of the same world with these further settings."""
    return gains_of(experiment_of(LINKS, settings).network) / gains_of(experiment_of(LINKS, settings | plain).network)


def correlation(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_a_fade_has_a_mean_of_1_and_follows_the_last_by_the_square_of_j0():
    fades = against_plain(DOPPLER, {"propagation": {}})
    assert fades[0].mean() == pytest.approx(1, abs=0.06) and fades.mean() == pytest.approx(1, abs=0.01)
    assert (fades < 0.1).mean() == pytest.approx(1 - np.exp(-0.1), abs=0.003)
    assert correlation(fades[1:], fades[:-1]) == pytest.approx(0.4128, abs=0.01)
    assert correlation(fades[2:], fades[:-2]) == pytest.approx(0.4128**2, abs=0.01)
    assert correlation(fades[:, 0], fades[:, 1]) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(("moves", "ends"), [("receivers", 1), ("links", 2)])
def test_the_doppler_follows_from_the_speed_of_each_end(moves, ends):
    settings = {"rounds": 200, "propagation.fading": "rayleigh", "mobility": STRAIGHT | {"moves": moves}}
    fades = against_plain(settings, {"propagation.fading": "none"})
    kept = j0(2 * np.pi * 1.5 / (299_792_458 / 2437e6) * 0.02) ** ends
    assert correlation(fades[1:], fades[:-1]) == pytest.approx(kept**2, abs=0.01)


@pytest.mark.parametrize(("moves", "ends"), [("receivers", 1), ("links", 2)])
def test_shadowing_forgets_with_the_metres_moved(moves, ends):
    shadowing = {"shadowing_db": 8, "shadowing_distance": 4}
    settings = {"rounds": 100, "round_ms": 1000, "propagation": shadowing, "mobility": STRAIGHT | {"moves": moves}}
    shadows = 10 * np.log10(against_plain(settings, {"propagation": {}}))[:, 0]
    assert shadows.std() == pytest.approx(8, abs=0.12) and shadows.mean() == pytest.approx(0, abs=0.2)
    assert correlation(shadows[1:], shadows[:-1]) == pytest.approx(np.exp(-1.5 * ends / 4), abs=0.012)


def test_users_who_stand_keep_the_shadowing_of_a_still_world():
    still = {"rounds": 5, "propagation": {"model": "umi", "shadowing_db": "standard", "antenna_gain_db": 3}}
    standing = experiment_of(LINKS, still | {"mobility": {"model": "walk", "speed": 0}}).network
    gains = experiment_of(LINKS, still).network.gains
    for site in sites_of(standing):
        assert site.gains.matrix() == pytest.approx(gains.matrix(), rel=1e-4)
        assert site.gains.matrix(at_transmitter=True) == pytest.approx(gains.matrix(at_transmitter=True), rel=1e-4)


def test_links_that_share_a_site_share_its_paths():
    network = experiment_of("cells", {"rounds": 30}).network
    gains = gains_of(network)[-1, 0]
    same_site = (network.graph.positions[:, None] == network.graph.positions).all(axis=2)
    assert ((gains[:, :, None] == gains[:, None]).all(axis=0) == same_site).all()
    assert same_site.sum() > len(gains)


def test_sinr_pays_by_the_rounds_gains_on_each_users_band_and_tells_them():
    experiment = experiment_of(LINKS, DOPPLER | {"rounds": 5, "propagation.noise_dbm": -90, "payoff.max_sinr_db": 12})
    block = whole_run(experiment)
    users = np.arange(30)
    network = experiment.network
    for round_, (site, gains) in enumerate(zip(sites_of(network), gains_of(network), strict=True)):
        band = block.band[round_]
        arriving = 100 * gains[band, users] * (band[:, None] == band)
        signal = arriving.diagonal()
        others = arriving - np.diag(signal)
        sinr = signal / (others.sum(axis=1) + 1e-9)
        assert block.throughput[round_] == pytest.approx(20 * np.log2(1 + np.minimum(sinr, 10**1.2)), rel=1e-5)
        assert block.in_collision[round_].tolist() == (others.max(axis=1) >= 1e-9).tolist()

        def told(name, site=site, round_=round_):
            return site.game.outcome(name, np.ones(3), block.actions(site.controls)[round_])

        listeners, senders, _ = site.graph.links
        on_each_band = np.einsum("brs,bs->rb", gains * (1 - np.eye(30)), band == np.arange(3)[:, None])
        for name, wanted in {
            "gain_db": gains[:, users, users].T,
            "signal_dbm": signal,
            "interference_dbm": 100 * on_each_band + 1e-9,
            "neighbour_rx_dbm": 100 * gains[band[senders], listeners, senders],
        }.items():
            assert told(name) == pytest.approx(10 * np.log10(wanted), abs=0.006), name


@pytest.mark.parametrize("model", ["sinr", "wifi"])
def test_a_lone_link_gets_on_each_band_what_a_still_world_with_that_gain_pays(model, tmp_path):
    lone = {"payoff.model": model, "groups.0.count": 1, "topology.link_distance": 40, "rounds": 12}
    experiment = experiment_of(LINKS, DOPPLER | lone)
    block = whole_run(experiment)
    fades = against_plain(DOPPLER | lone, {"propagation": {}})[np.arange(12), block.band[:, 0], 0, 0]
    for fade, throughput in zip(fades, block.throughput[:, 0], strict=True):
        still = experiment_of(LINKS, lone | {"propagation.antenna_gain_db": 10 * np.log10(fade), "rounds": 1})
        assert throughput == pytest.approx(whole_run(still).throughput[0, 0], rel=1e-4)
    assert len(set(block.throughput[:, 0])) > 2 and block.throughput.max() <= experiment.max_throughputs[0]


def test_a_users_own_model_must_name_the_band_whose_gains_it_wants(tmp_path, play):
    (tmp_path / "own.py").write_text(OWN_MODEL)
    experiment = experiment_of(LINKS, DOPPLER | {"rounds": 3, "payoff.model": f"{tmp_path}/own.py:OnItsBand"})
    block = whole_run(experiment)
    users = np.arange(30)
    wanted = gains_of(experiment.network)[np.arange(3)[:, None], block.band, users, users]
    assert block.throughput == pytest.approx(1e6 * wanted)
    with pytest.raises(bandshare.BandshareError, match=r"differ from band to band.*matrix\(band=0\)"):
        play(LINKS, DOPPLER | {"payoff.model": f"{tmp_path}/own.py:Colourblind"})


@pytest.mark.parametrize(
    "settings",
    [
        {
            "mobility": {"model": "waypoint", "speed": [5, 20]},
            "groups.0.rule": "interference-prices",
            "topology.radius": 40,
        },
        {"propagation.doppler_hz": 4, "groups.0.rule": "thompson", "spectrum.availability": [0.5, 0.9, 1]},
        {"mobility": STRAIGHT | {"moves": "receivers"}, "payoff.model": "wifi"},
    ],
)
def test_one_digest_on_every_engine_and_side_by_side(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    propagation = {"model": "umi", "shadowing_db": "standard", "fading": "rayleigh"}
    settings = {"rounds": 25, "patience": 120, "groups.0.count": 4, "propagation": propagation} | settings
    experiment = experiment_of(LINKS, settings)
    digests = [digest_of(experiment.with_seed(seed)) for seed in (1, 2, 3)]
    assert bandshare.resume(interrupted(experiment), on="processes").summary["digest"] == digests[0]
    rows = [
        bandshare.sweep(LINKS, 3, settings=settings, out=f"sweep-{compiled}", compiled=compiled, workers=1).runs
        for compiled in (False, True)
    ]
    assert rows[0]["digest"].tolist() == digests
    assert rows[0].equals(rows[1])


def test_too_many_changing_links_are_refused():
    with pytest.raises(bandshare.InputError, match="over the limit of 2,581 for changing gains that differ on 3 bands"):
        experiment_of(LINKS, DOPPLER | {"groups.0.count": 2600, "topology.radius": 1})
