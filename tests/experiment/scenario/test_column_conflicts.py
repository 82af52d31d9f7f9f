"""A row of a topology file and its group may not disagree in silence."""

import pytest

import bandshare
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of

POWERS = "name,x,y,channel,power_dbm\nden,0,0,6,11\nloft,35,0,11,{}\n"


def house(folder, table, *groups, model="sinr"):
    (folder / "house.csv").write_text(table)
    return {
        "rounds": 2,
        "spectrum": {"bands": "wifi-2.4-1-6-11"},
        "payoff": {"model": model},
        "topology": {"kind": "file", "path": str(folder / "house.csv"), "radius": 50},
        "groups": [{"rule": "fixed"} | group for group in groups],
    }


def powers(scenario, settings=None):
    return experiment_of(scenario, settings or {}).network.controls["power_dbm"][:, 0].tolist()


@pytest.mark.parametrize("model", ["sinr", "congestion"])
@pytest.mark.parametrize("group", [{"channel": 6}, {"band": 1}])
def test_a_groups_channel_does_not_override_a_rows(tmp_path, model, group):
    scenario = house(tmp_path, "x,y,channel\n0,0,6\n9,0,\n35,0,11\n", group, model=model)
    with pytest.raises(InputError, match=r"line 4: this row has channel 11, and groups\.0 puts it on channel 6"):
        experiment_of(scenario)
    assert experiment_of(scenario, {"topology.channel": ""}).fixed["band"].tolist() == [1, 1, 1]


def test_only_the_groups_own_rows_must_agree_with_it(tmp_path):
    table = "name,x,y,channel\nfar,5,5,44\nden,0,0,\nloft,35,0,11\n"
    assert experiment_of(house(tmp_path, table, {"channel": 6}, {})).fixed["band"].tolist() == [1, 2]
    with pytest.raises(InputError, match="line 2: this row has channel 44"):
        experiment_of(house(tmp_path, table, {"channel": 6, "at": ["far", "den"]}, {}))


@pytest.mark.parametrize("group", [{"power_dbm": 3}, {"power_dbm": 20}, {"controls": {"power_dbm": [3]}}])
def test_a_groups_power_that_no_row_would_use_is_refused(tmp_path, group):
    scenario = house(tmp_path, POWERS.format(12), group)
    with pytest.raises(InputError, match=r'line 2: this row has power_dbm = 11.*topology\.power_dbm = ""'):
        experiment_of(scenario)
    assert powers(scenario, {"topology.power_dbm": ""}) == [20 if group == {"power_dbm": 20} else 3] * 2


def test_a_groups_power_fills_empty_cells_or_repeats_the_rows(tmp_path):
    assert powers(house(tmp_path, POWERS.format(""), {"power_dbm": 3})) == [11, 3]
    assert powers(house(tmp_path, POWERS.format(11), {"power_dbm": 11})) == [11, 11]


@pytest.mark.parametrize("group", [{"rule": "random"}, {"channel": 6}])
def test_a_rows_power_is_not_dropped_by_a_group_that_does_not_go_by_the_file(tmp_path, group):
    group = group | {"at": ["den"]}
    with pytest.raises(InputError, match=r"line 2: 11 dBm .* Give groups\.0 that power_dbm"):
        experiment_of(house(tmp_path, POWERS.format(12), group, {}))
    assert powers(house(tmp_path, POWERS.format(12), group | {"power_dbm": 11}, {})) == [11, 12]


def test_the_defaults_of_a_saved_scenario_are_no_conflict(tmp_path):
    run = bandshare.run(house(tmp_path, POWERS.format(12), {}), on="memory", out=tmp_path / "a")
    assert powers(run.folder) == [11, 12]


def test_a_released_scenario_plays_as_it_did(tmp_path):
    scenario = house(tmp_path, POWERS.format(12), {"controls": {"power_dbm": [3]}})
    assert powers(scenario | {"rule_defaults": 1}) == [11, 12]
