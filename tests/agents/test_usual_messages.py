"""An agent's quick way with the usual messages agrees with their schemas."""

import pytest
from pydantic_core import from_json, to_json

from bandshare.results.runs.completion import sum_up
from bandshare_protocol.wire.messages import read_transmission
from tests.playing import digest_of, experiment_of
from tests.protocol.roles.network import Network


class Respelling(Network):
    """Passes a round's messages on with spaces, and with their keys in another order."""

    def _pass_on(self, topic, payload):
        if "/control/" not in topic:
            payload = to_json(dict(reversed(from_json(payload).items())), indent=1)
        return super()._pass_on(topic, payload)


@pytest.mark.parametrize("rule", ["lastra", "exponential"])
@pytest.mark.parametrize("kind", [Network, Respelling])
def test_the_spelling_of_a_message_changes_nothing(tmp_path, rule, kind):
    changes = [{"round": 5, "availability": [0.9, 1e-9, 0.3]}]
    settings = {"rounds": 12, "groups.0": {"rule": rule, "count": 4}, "changes": changes, "peer_links.loss": 0.2}
    experiment = experiment_of("network1", settings | {"spectrum.feedback": "expected"})
    network = kind(experiment, tmp_path)
    network.run()
    assert sum_up(tmp_path).summary["digest"] == digest_of(experiment)
    assert not network.coordinator.record.dropped
    if kind is Network:
        sent = [payload for topic, payload in network.log if "/tx/" in topic]
        assert len(sent) == 4 * 12 and sent == [to_json(read_transmission(payload)) for payload in sent]
