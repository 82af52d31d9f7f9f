"""A trace gives the users, their ways and their stays, or an error that names the line and the cure."""

import gzip

import numpy as np
import pytest

import bandshare
from bandshare import InputError
from tests.experiment.inputs.samples import FCD, SETDEST, WALK, names_of, traced, workbook, write
from tests.playing import experiment_of, interrupted

ROWS = [line.split(",") for line in WALK.splitlines()[1:]]
WHOLE_WALK = {"rounds": 21}


def walk(heading="time,id,x,y", time=str, metres=str, rows=ROWS):
    return (
        heading + "\n" + "".join(f"{time(int(t))},{who},{metres(int(x))},{metres(int(y))}\n" for t, who, x, y in rows)
    )


def places(experiment, *seconds):
    return experiment.graph.tracks.at(np.array(seconds, float))


def stays(experiment):
    return list(zip(experiment.roster.join.tolist(), experiment.roster.leave.tolist(), strict=True))


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (WALK, {}),
        ("\ufeffWalk in the park\r\n\r\n" + WALK.upper().replace(",", ";").replace("\n", "\r\n;;;\r\n"), {}),
        (walk("Time (ms),Node ID,X [km],Y [km]", lambda t: 1000 * t, lambda m: m / 1000), {}),
        (walk(time=lambda t: 1_700_000_000_000 + 1000 * t), {"time_unit": "ms"}),
        (walk(time=lambda t: 1_700_000_000.1 + t, metres=lambda m: m / 0.3048), {"length_unit": "ft"}),
        (walk(time=lambda t: f"2024-05-31T23:59:5{t}Z" if t < 10 else f"2024-06-01T02:00:{t - 10:02}+02:00"), {}),
        (walk(time=lambda t: f"1/2/2024 1:30:{t:02} PM"), {}),
        (walk("date,time,id,x,y", lambda t: "31.5.2024,23:59:50" if t < 10 else f"1.6.2024,0:00:{t - 10:02}"), {}),
        (walk(time=lambda t: f"00:{t:02}"), {"time_unit": "s"}),
        (walk(rows=ROWS[::2] + ROWS[1::2]), {}),
        (walk(rows=ROWS[4:] + ROWS[2:4] + ROWS[:2]), {}),
        (walk(rows=ROWS[:4] + ROWS[2:]), {}),
        (walk(""), {"time": 1, "id": 2, "x": 3, "y": 4}),
        (walk("when,who,east,north"), {"time": "when", "id": "who", "x": "east", "y": "north"}),
        (WALK + "25,car,,\n", {"skip_missing": True}),
        (gzip.compress(WALK.encode(), mtime=0), {"file": "trace.csv.gz"}),
        (workbook(walk=[line.split(",") for line in WALK.splitlines()]), {"file": "trace.xlsx"}),
    ],
    ids=lambda _: "",
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content, keys):
    experiment = traced(tmp_path, content, scenario=WHOLE_WALK, **keys)
    assert [name.lower() for name in names_of(experiment.graph)] == ["bus", "car"]
    assert places(experiment, 5, 15) == pytest.approx(np.array([[[5, 0], [60, 10]], [[20, 0], [60, 35]]]))
    assert stays(experiment) == [(0, 21), (0, 21)]


@pytest.mark.parametrize(("heading", "keys"), [("lon,lat", {}), ("x,y", {"length_unit": "degrees"})])
def test_degrees_become_metres(tmp_path, heading, keys):
    first, last = places(traced(tmp_path, f"t,id,{heading}\n0,a,8,0.5\n3,a,8,0.501\n", **keys), 0, 3)
    assert (last - first)[0] == pytest.approx([0, 110.6], abs=0.5)


GAP = "time,id,x,y\n" + "".join(f"{t},a,{t},0\n" for t in (*range(10), 50))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (walk(time=lambda t: 1000 * t), 'line 7: the fastest step .* 30 m in 10000 s .*time_unit = "ms"'),
        (walk(time=lambda t: 1_700_000_000_000 + t), 'line 6: .* thousands of years.*time_unit = "ms"'),
        (walk(metres=lambda m: m / 1000), 'line 7: .*length_unit .*"km"'),
        (walk(metres=lambda m: 47 + m / 1e5), 'line 7: .*"degrees" if x is the longitude'),
        (walk(metres=lambda m: m * 1000), "line 4: .* a unit may be wrong"),
        (walk("time,id,lat,lon", metres=lambda m: m + 100), "line 2: .* not on the globe"),
        ("Hall, in feet\n" + WALK, "line 1: .* another unit than metres"),
        (WALK.replace("20,bus", "5,bus"), r"line 6: the time goes back by 5 s \('bus', since line 4\)"),
        (WALK.replace("20,bus", "10,bus"), "line 6: the time stands still"),
        (WALK.replace("bus,30", "bus,3000"), r"line 6: the user jumps 2,990.0 m in 10 s .*mobility.max_speed"),
        (WALK.replace("bus,30", "bus,"), "line 6: 'x' is missing.*skip_missing"),
        (WALK.replace("10,car", "10,cra"), "line 5: the id 'cra' is unknown.* Did you mean 'car'"),
        (WALK.replace("20,car", "20,Car"), "line 7: the id 'Car' is new, and nearly 'car' of line 3"),
        (WALK.replace("20,car", "20,"), "line 7: the id is missing"),
        (walk(time=lambda t: f"10:{t:02}"), "line 2: '10:00' may be hours and minutes"),
        (walk(time=lambda t: f"{1 + t // 10}/2/2024 10:00:00"), "line 4: .* the day or the month may be first"),
        ("t,id,lat,lon\n0,a,47,8\n5,a,0,0\n", "line 3: 0°, 0° stands for no position"),
        ("t,id,x,y,z\n0,a,0,0,1\n5,a,9,0,20\n", r"add to \[mobility\]: ignore = \[\"z\"\]"),
        (walk("when,id,x,y"), "line 1: no column is headed time. Name it as mobility.time"),
        (GAP, "line 12: the user has no position for 41 s .*max_gap = 41"),
        (FCD.replace('x="9.00"', 'x="900"'), "line 4: the user jumps .* --time-to-teleport"),
        (FCD.replace("101.00", "99.00"), "line 4: the time goes back"),
        (FCD[:200], "line 4: this is not well-formed XML"),
        (SETDEST.replace("6.0", "0.5"), "line 4: the time goes back to 0.5 s"),
        (SETDEST + '$ns_ at 9 "$node_(7) setdest 1 1 1"', "line 8: node 7 is unknown"),
        (SETDEST + '$ns_ at 9 "$node_(0) set X_ 500"', "line 8: node 0 jumps"),
        (SETDEST.replace("10 1", "10 1000"), "line 2: the user jumps"),
    ],
    ids=lambda _: "",
)
def test_a_wrong_trace_is_refused_at_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        traced(tmp_path, content)


def test_the_keys_that_a_refusal_names_let_the_trace_play(tmp_path):
    assert places(traced(tmp_path, GAP, max_gap=41, skip_seconds=30), 0).tolist() == [[[30, 0]]]
    assert traced(tmp_path, WALK.replace("bus,30", "bus,3000"), max_speed=300).users == 2
    assert traced(tmp_path, walk(time=lambda t: 1000 * t), time_unit="s", length_unit="m").users == 2


def test_a_setdest_ends_the_one_before_it(tmp_path):
    experiment = traced(tmp_path, SETDEST, scenario={"rounds": 30})
    assert places(experiment, 1, 6, 21, 29)[:, 0].tolist() == [[0, 0], [0, 5], [0, -10], [0, -10]]
    assert stays(experiment) == [(0, 30)]


def test_an_activity_file_says_when_a_node_is_there(tmp_path):
    activity = tmp_path / write(tmp_path, '$ns_ at 2.0 "$g(0) start"; # SUMO-ID: a\n$ns_ at 8.5 "$g(0) stop"', "on.tcl")
    assert stays(traced(tmp_path, SETDEST, scenario={"rounds": 20}, activity=str(activity))) == [(2, 9)]


def test_vehicles_and_persons_come_and_go(tmp_path):
    experiment = traced(tmp_path, FCD)
    assert names_of(experiment.graph) == ["0", "person 0", "late"]
    assert stays(experiment) == [(0, 2), (1, 3), (2, 4)]
    assert names_of(traced(tmp_path, FCD, only={"type": "bus"}).graph) == ["late"]


def test_sumo_says_in_its_comment_that_x_and_y_are_degrees(tmp_path):
    steps = (f'<timestep time="{t}"><vehicle id="a" x="8" y="0.500{t}"/></timestep>' for t in range(4))
    text = f'<!-- <fcd-output.geo value="true"/> -->\n<fcd-export>{"".join(steps)}</fcd-export>'
    first, second = places(traced(tmp_path, text), 0, 1)
    assert (second - first)[0] == pytest.approx([0, 11.06], abs=0.05)


def test_a_user_of_a_table_is_there_between_its_rows_or_stands_from_the_start(tmp_path):
    experiment = traced(tmp_path, WALK + "0,mast,9,9\n2.5,van,0,70\n7,van,9,70\n", scenario=WHOLE_WALK)
    assert stays(experiment) == [(0, 21), (0, 21), (0, 21), (3, 8)]


def test_users_who_miss_the_run_are_left_out(tmp_path):
    assert names_of(traced(tmp_path, FCD, scenario={"rounds": 2}).graph) == ["0", "person 0"]
    assert names_of(traced(tmp_path, FCD, scenario={"rounds": 2}, skip_seconds=2).graph) == ["person 0", "late"]


def test_a_run_outlasts_its_trace_only_if_users_stay(tmp_path):
    with pytest.raises(InputError, match=r"it covers 4 s.* Set rounds = 4.*mobility.stay = true"):
        traced(tmp_path, FCD, scenario={"rounds": 9})
    assert stays(traced(tmp_path, FCD, scenario={"rounds": 9}, stay=True)) == [(0, 9)] * 3


def test_counts_must_add_up_to_the_ids(tmp_path):
    groups = {"groups": [{"rule": "random", "count": 2}]}
    assert traced(tmp_path, WALK, scenario=groups).users == 2
    with pytest.raises(InputError, match=r"line 7: the groups count 2 users, and the trace has 3.*'cra' has the few"):
        traced(tmp_path, WALK.replace("20,car", "20,cra"), scenario=groups | WHOLE_WALK)


def test_a_topology_file_gives_the_users_and_their_receivers(tmp_path):
    links = tmp_path / write(tmp_path, "name,x,y,rx_x,rx_y\nmast,9,9,9,12\ncar,1,1,3,1\nbus,5,5,5,4\n")
    scenario = {"topology": {"kind": "file", "path": str(links)}, "payoff": {"model": "sinr"}}
    scenario["spectrum"] = {"bands": "wifi-2.4-1-6-11"}
    experiment = traced(tmp_path, WALK, scenario=scenario)
    assert places(experiment, 2).tolist() == [[[9, 9], [60, 4], [2, 0]]]
    assert experiment.graph.receivers.tolist() == [[9, 12], [62, 0], [0, -1]]
    masts = traced(tmp_path, WALK, scenario=scenario, moves="receivers").graph
    assert masts.positions.tolist() == [[9, 9], [1, 1], [5, 5]]
    assert masts.receivers.tolist() == [[9, 12], [60, 0], [0, 0]]
    with pytest.raises(InputError, match=r"line 7: the id 'carr' is no user of .* Did you mean 'car'"):
        traced(tmp_path, WALK.replace("20,car", "20,carr"), scenario=scenario)


def test_a_run_keeps_its_trace_and_resumes_without_the_original(tmp_path):
    trace = tmp_path / write(tmp_path, SETDEST + "$node_(1) set X_ 0\n$node_(1) set Y_ 12\n", "moves.tcl")
    activity = tmp_path / write(tmp_path, '$ns_ at 1 "$g(1) start"', "on.tcl")
    (tmp_path / "walk.toml").write_text(
        "rounds = 20\nround_ms = 1000\nspectrum.availability = [1.0]\ntopology.radius = 10\n"
        'mobility = { path = "moves.tcl", activity = "on.tcl" }\ngroups = [{ rule = "random" }]'
    )
    first = bandshare.run(tmp_path / "walk.toml", on="memory", out=tmp_path / "first", progress=False)
    (found,) = bandshare.inspect(tmp_path / "walk.toml", progress=False)
    assert (found.summary["top_speed"], found.summary["metres"], found.summary["mean_on_air"]) == (1, [0, 22], 1.95)
    stopped = interrupted(experiment_of(tmp_path / "walk.toml"), tmp_path / "stopped")
    trace.unlink()
    activity.unlink()
    again = bandshare.run(tmp_path / "first/scenario.toml", on="memory", out=tmp_path / "again", progress=False)
    assert again.rounds.equals(first.rounds)
    assert bandshare.resume(stopped, progress=False).rounds.equals(first.rounds)
    alone = first.rounds.query("user == 0").throughput == 1
    assert alone.tolist() == [not 3 <= second <= 9 for second in range(20)]
