import csv
import io
import math
import shlex
from pathlib import Path

import pytest
from rich.console import Console
from scipy import stats

import bandshare
from bandshare import Comparison, InputError
from bandshare.cli.options import settings_from
from bandshare.sweeps.break_even import NetThroughput, break_even
from tests.bandshare.sweeps.own_files import start
from tests.playing import digest_of, experiment_of, metrics_of

ODD_LABEL = r"=[bold]50% \input{x} & <b>_$"
ON_CHANGE = {"rule": "anneal", "label": ODD_LABEL, "announce": {"on": "change", "heartbeat": 3}}
SCENARIO = {
    "rounds": 60,
    "spectrum": {"availability": [0.2, 0.3, 0.5], "slots": 1000},
    "payoff": {"model": "anti-coordination"},
    "prices": {"switch": 100},
    "topology": {"kind": "random", "side": 4},
    "groups": [{"rule": "lastra", "count": 20}],
    "contenders": [{"rule": "random"}, {"rule": "exponential"}, ON_CHANGE],
}
RUNS = 14


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    out = tmp_path_factory.mktemp("comparison")
    return bandshare.compare(SCENARIO, runs=RUNS, vary={"groups.0.count": [20, 24]}, out=out, workers=1)


def rerun(result, row, **more):
    _, _, scenario, _, seed, *sets = shlex.split(result.command(row))
    return experiment_of(scenario, settings_from(sets[1::2], seed=int(seed)) | more)


def test_contenders_meet_the_same_graphs_and_each_row_can_be_rerun(compared):
    rows = compared.runs.query("seed == 3 and `groups.0.count` == 24")
    assert rows["contender"].tolist() == compared.contenders == ["random", "exponential", ODD_LABEL]
    experiments = [rerun(compared, row) for _, row in rows.iterrows()]
    assert [digest_of(experiment) for experiment in experiments] == rows["digest"].tolist()
    assert len({experiment.graph.edges.tobytes() for experiment in experiments}) == 1
    assert rows["peer_publishes"].tolist()[:2] == [0, 24 * 60]
    settled = compared.runs.query("contender == 'exponential' and settled")
    assert len(settled)
    assert (settled["publishes_until_settling"] == settled["groups.0.count"] * (settled["settling_round"] + 1)).all()


def test_differences_are_paired_with_the_first_contender_of_the_same_setting(compared):
    first, own = (compared.runs.query(f"setting == {setting}")["welfare"] for setting in (3, 5))
    interval = compared.table.loc[5, ["welfare_diff_low", "welfare_diff_high"]].tolist()
    assert interval == pytest.approx(stats.ttest_rel(own, first).confidence_interval())
    assert math.isnan(compared.table.loc[3, "welfare_diff"])


@pytest.mark.parametrize("talker", [1, 2])
def test_running_at_the_break_even_price_ties_and_at_its_ends_the_lead_is_just_significant(compared, talker):
    pair = compared.break_even.iloc[talker - 1]
    assert pair["talker"] == compared.contenders[talker]
    assert 0 < pair["price_low"] < pair["price"] < pair["price_high"] < math.inf

    def paired_test(price):
        nets = [
            [metrics_of(rerun(compared, row, **{"prices.air_bit": price})).net_throughput.mean() for row in rows]
            for rows in (range(talker * RUNS, (talker + 1) * RUNS), range(RUNS))
        ]
        return stats.ttest_rel(*nets)

    assert paired_test(pair["price"]).statistic == pytest.approx(0, abs=1e-5)
    assert paired_test(pair["price_low"]).confidence_interval().low == pytest.approx(0, abs=1e-6)
    assert paired_test(pair["price_high"]).confidence_interval().high == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("talker", "runs", "expected"),
    [
        ([(4.0, 1.0)], 4, (0, 0, 0)),
        ([(5.0, 1.0)], 4, (0, 0, 0)),
        ([(7.0, 1.0)], 4, (2, 2, 2)),
        ([(7.0, 1.0)], 3, (2, 2, 2)),
        ([(7.0, 1.0)], 1, (2, 0, None)),
        ([(6.0, 0.0), (3.0, 1.0)], 4, (None, None, None)),
    ],
    ids=["behind", "level", "ahead", "few runs", "one run", "ahead without the rounds that it talks in"],
)
def test_the_break_even_price_may_be_zero_or_out_of_reach(talker, runs, expected):
    sides = (NetThroughput([[{"airtime": terms}] * runs]) for terms in (talker, [(5.0, 0.0)]))
    assert tuple(break_even(*sides).values()) == expected


def test_a_label_stays_text_everywhere(compared):
    console = Console(file=io.StringIO(), width=80)
    for table in compared.tables():
        table.show(console)
    assert ODD_LABEL in console.file.getvalue()
    assert "…" not in console.file.getvalue()
    assert "<b>_$" not in compared._repr_html_() + (compared.folder / "report.html").read_text(encoding="utf-8")
    escaped = r"={[}bold{]}50\% \textbackslash{}input\{x\} \& \textless{}b\textgreater{}\_\$"
    assert f" & {escaped} & " in (compared.folder / "table.tex").read_text(encoding="utf-8")
    with (compared.folder / "table.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[2]["contender"] == "'" + ODD_LABEL
    assert float(rows[2]["gap_diff"]) == compared.table.loc[2, "gap_diff"] < 0


def test_the_command_takes_rules_and_the_groups_own_rule_keeps_its_parameters():
    Path("still.py").write_text(
        "import bandshare\nclass Still(bandshare.Rule):\n    choose = lambda _, seen: seen.band"
    )
    options = "--rules", "still.py:Still, lastra", "--set", "groups.0.epsilon=0.3", "--rounds", 20, "--runs", 1
    process = start("compare", "network2", *options, "--out", "out", "--workers", 1)
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    assert "Differences from still.py:Still" in output
    result = Comparison("out")
    assert result.runs["digest"][1] == digest_of(experiment_of("network2", {"groups.0.epsilon": 0.3, "rounds": 20}))
    assert result.break_even.empty


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"rules": ["lastra"]}, "two contenders"),
        ({"rules": "lastra,lastra"}, "label of its own"),
        ({"rules": "lastra,exponental"}, "Did you mean 'exponential'"),
        ({"settings": {"contenders.1.gamm": 2}}, "contender 'exponential'.*gamm"),
        ({"settings": {"contenders.1.count": 2}}, "all contenders share it"),
        ({"vary": {"groups.0.epsilon": [0.1, 0.2]}}, "would change nothing"),
        ({"rules": "lastra,random", "vary": {"contenders.2.announce": ["change", "every-round"]}}, "no contender"),
    ],
)
def test_bad_contenders_are_refused_before_anything_starts(arguments, named):
    with pytest.raises(InputError, match=named):
        bandshare.compare(SCENARIO, **arguments)
    assert not list(Path().iterdir())


def test_a_dict_gives_the_contenders_their_labels():
    named = bandshare.compare("network2", {"Ours": "lastra", "Hopping": "random"}, 2, settings={"rounds": 5})
    plain = bandshare.compare("network2", ["lastra", "random"], 2, settings={"rounds": 5})
    assert list(named.table["contender"]) == ["Ours", "Hopping"]
    assert list(named.runs["digest"]) == list(plain.runs["digest"])
