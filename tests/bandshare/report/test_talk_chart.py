"""The figure of talking against silence, and the scenario that it was made for."""

import numpy as np
import pytest

import bandshare
from bandshare.report import page_of
from bandshare.results.sweeps.break_even_tables import finding_in_words
from tests.bandshare.sweeps.test_key_break_even import LOSS, SCENARIO, made_up

SPEED = "mobility.speed"
SMALL = {"rounds": 20, "groups.0.count": 6, "topology.side": 50}
QUICKLY = {"workers": 1, "compiled": False, "progress": False}


@pytest.fixture(scope="module")
def moving(tmp_path_factory):
    out = tmp_path_factory.mktemp("moving")
    return bandshare.compare("moving", runs=3, vary={SPEED: [10, 0.1]}, settings=SMALL, out=out, **QUICKLY)


def test_the_panels_hold_the_tables_numbers(moving):
    figure = moving.plot(width="column")
    assert (figure.picture.name, figure.axes[-1].get_xlabel()) == ("talk", "Speed (m/s)")
    drawn = figure.data.set_index(["panel", "series"]).sort_index()
    table = moving.table.sort_values(SPEED).set_index("contender")
    for panel, series, contender, column in [
        ("Net throughput (Mbit/s)", "best-sinr (silent)", "best-sinr", "net_throughput"),
        ("Net throughput (Mbit/s)", "anneal (talks)", "anneal", "net_throughput"),
        ("Net throughput (Mbit/s)", "central", "central", "net_throughput"),
        ("Sent per user (bit/s)", "anneal", "anneal", "sent_bps"),
    ]:
        wanted = table.loc[contender, [SPEED, column, f"{column}_low", f"{column}_high"]]
        np.testing.assert_allclose(drawn.loc[panel, series].to_numpy(float), wanted.to_numpy(float))
    leads = drawn.loc["Lead over best-sinr (Mbit/s)"]
    assert not any("central" in name for name in leads.index)
    np.testing.assert_allclose(leads.loc["anneal, as played", "value"], table.loc["anneal", "net_throughput_diff"])


def test_talk_takes_airtime_and_the_central_rule_is_above_both_in_every_run(moving):
    assert (moving.runs.query("contender == 'anneal'")["airtime_share"] > 0).all()
    nets = moving.runs.pivot(index=[SPEED, "seed"], columns="contender", values="net_throughput")
    assert (nets.idxmax(axis=1) == "central").all()


def test_a_break_even_is_marked_and_stated_for_any_key():
    vary = {LOSS: [0, 0.5, 1], "prices.switch": [0, 1]}
    result = bandshare.compare(SCENARIO, "random,best-response", 14, vary=vary, **QUICKLY)
    row = result.break_even_of(LOSS).iloc[0]
    figure = page_of(result).figure("talk")
    _, lead, sent = figure.charts
    assert lead.title.startswith(
        f"Break-even at {row['value']:.3g} ({row['value_low']:.3g} to {row['value_high']:.3g})"
    )
    assert [row["value_low"], row["value_high"]] in [list(each.x) for each in lead.series]
    assert sent.y.label == "Announcements per run"  # its rounds have no length
    assert figure.note.endswith("All are with switch = 0.")


def test_there_is_no_such_figure_where_nobody_talks():
    result = bandshare.compare(SCENARIO, "random,dla", 2, vary={"rounds": [5, 10]}, **QUICKLY)
    assert "talk" not in page_of(result).figures


@pytest.mark.parametrize(
    ("means", "words"),
    [
        ([3, 1, -1], ("Break-even at 1.5 m/s (1.38 to 1.62)", "a is ahead below, b above")),
        ([-3, -2, -1], ("No break-even from 0 to 2 m/s", "b is ahead throughout")),
        ([-1, -0.1], ("A tie is possible from 0.835 to ≥ 1 m/s", "b is ahead below")),
        ([0.1, -0.9], ("Break-even at 0.1 m/s (≤ 0 to 0.348)", "b is ahead above, neither clearly below")),
        ([0.1, -0.1], ("A tie is possible from 0 to 1 m/s", "No clear lead anywhere")),
    ],
)
def test_each_finding_is_stated_as_it_is(means, words):
    assert [finding_in_words(entry, "m/s") for entry in made_up(means)] == [words]
