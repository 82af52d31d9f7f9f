"""One seed gives one result, also where each user is a process that is sent only what its rule needs."""

import bandshare
from tests.golden.test_bandit_results import RULES


def test_all_the_bandit_rules_give_the_digest_of_memory(tmp_path):
    settings = {
        "groups": [{"rule": rule, "count": 3 if rule == "pool" else 1} for rule in RULES],
        "spectrum.availability": [(7 * band % 40 + 1) / 41 for band in range(40)],
        "spectrum.slots": 7,
        "peer_links": {"loss": 0.2, "delay": 1},
        "patience": 60,
    }
    memory, processes = (
        bandshare.run("nine-bands", rounds=120, settings=settings, on=on, out=tmp_path / on).summary
        for on in ("memory", "processes")
    )
    assert processes["digest"] == memory["digest"]
    assert processes["messages"]["peer"]["air_bits"] == memory["messages"]["peer"]["air_bits"] > 0
