"""`check-model` in a scenario whose gains change."""

import pytest

import bandshare
from bandshare_protocol.errors import RunError

MODELS = """
from bandshare import Model

class OneForAll(Model):
    propagates = True

    def expected(self, availability, actions):
        return self.network.gains.matrix().diagonal() * availability[actions.band]

class ByBand(OneForAll):
    def expected(self, availability, actions):
        return self.network.gains.matrix(band=0).diagonal() * availability[actions.band]
"""
WORLD = {
    "round_ms": 20,
    "spectrum": {"bands": [[2400e6, 2410e6], [2420e6, 2430e6]]},
    "propagation": {"fading": "rayleigh", "doppler_hz": 10},
    "topology": {"kind": "random", "side": 100},
    "groups": [{"rule": "central", "count": 3}],
}


def test_a_model_is_also_tried_with_the_gains_of_a_round(tmp_path):
    path = tmp_path / "models.py"
    path.write_text(MODELS)
    assert not any(finding.faults for finding in bandshare.check_model(f"{path}:ByBand", scenario=WORLD))
    with pytest.raises(RunError, match=r"(?s)differ from band to band.*in round 9 of"):
        bandshare.check_model(f"{path}:OneForAll", scenario=WORLD)
