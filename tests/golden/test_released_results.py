"""Seeded results as 0.1.0 gave them. One may change only together with an entry in the changelog."""

import json

import pytest

import bandshare
from tests.golden.scenarios import HERE, SCENARIOS

RELEASED = json.loads((HERE / "0.1.0.json").read_text())
for name in ("bursty primaries", "fitted recording"):  # welfare and the optimum now go by each round's primaries
    RELEASED[name]["usual_welfare"] = RELEASED[name].pop("welfare")
    del RELEASED[name]["optimum"]


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_seed_gives_the_released_result(name, tmp_path):
    summary = bandshare.run(SCENARIOS[name], on="memory", out=tmp_path / "run").summary
    figures = summary | summary["messages"]["peer"]
    assert {key: figures[key] for key in RELEASED[name]} == RELEASED[name]
