import gzip
import tomllib
import tracemalloc

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bandshare import InputError
from bandshare_channel.world.primaries import Bursty
from bandshare_experiment.inputs.settings import Recording
from bandshare_experiment.inputs.spectra import level_columns, rtl_power
from bandshare_experiment.inputs.spectra.recording import mean_busy_stay, read_primaries, read_recording
from bandshare_protocol.validation import validate
from bandshare_protocol.world.settings import World
from tests import ROOT
from tests.experiment.inputs.samples import FREE, column_text, fftw_text, power_lines, primaries_of, workbook, write
from tests.playing import experiment_of, whole_run

TOOLS = ["rtl_power", "hackrf_sweep"]
TEXT = "".join(power_lines())


def with_levels(line, *levels):
    cells = line.rstrip().split(", ")
    return ", ".join(cells[:6] + list(levels) + cells[6 + len(levels) :]) + "\n"


@pytest.mark.parametrize("tool", TOOLS)
def test_busy_and_free_are_found_across_the_blocks_of_a_long_file(tmp_path, monkeypatch, tool):
    monkeypatch.setattr(rtl_power, "BLOCK_CHARACTERS", 997)
    free = np.random.default_rng(2).random((300, 6)) < 0.3
    assert np.array_equal(primaries_of(tmp_path, power_lines(free, tool), bands=6).free, free)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace(", ", ";").replace(".", ","),
        TEXT.replace(", ", "\t").replace("\n", "\t\n\n"),
        "Roof, 6 May\ndate,time,low,high,step,samples,dB\n" + TEXT + "# the end\n",
        TEXT.rstrip(),
        TEXT + "\0" * 500,
    ],
    ids=range(6),
)
def test_levels_read_the_same_however_they_were_saved(tmp_path, text):
    assert np.array_equal(primaries_of(tmp_path, text, bands=4).free, FREE)


@pytest.mark.parametrize(
    ("tuning", "columns"), [("102000000, 61.04", 32769), ("101593750, 7812.50", 207)], ids=["rounded step", "cropped"]
)
def test_rtl_power_may_write_more_levels_than_its_step_implies(tmp_path, tuning, columns):
    line = f"2024-05-06, 10:00:00, 100000000, {tuning}, 20{', -70.00' * columns}\n"
    assert primaries_of(tmp_path, line * 5, bands=2).free.shape == (5, 2)


def test_a_compressed_recording_is_read(tmp_path):
    assert np.array_equal(primaries_of(tmp_path, gzip.compress(TEXT.encode()), "scan.csv.gz", bands=4).free, FREE)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_last_line_cut_anywhere_costs_only_its_sweep(tmp_path, tool):
    lines = power_lines(tool=tool)
    text = "".join(lines)
    for cut in range(2, len(lines[-1]) + 3):
        assert np.array_equal(primaries_of(tmp_path, text[:-cut], bands=4).free, FREE[:-1]), cut


@pytest.mark.parametrize("word", ["nan", "-nan", "-inf", "inf", "-nan(ind)", "-1.#J", "1.#INF00"])
def test_levels_that_were_not_measured_are_left_out(tmp_path, word):
    lines = [with_levels(line, word, word, word) for line in power_lines()]
    found = read_recording(Recording(path=write(tmp_path, lines), bands=4), tmp_path)
    assert np.array_equal(found.free, FREE)
    assert found.noise_floor == pytest.approx(-70, abs=0.2)


def test_a_band_without_a_level_keeps_its_state_and_later_sweeps_stay_in_step(tmp_path):
    lines, expected = power_lines(), FREE.copy()
    lines[4 * 2 + 1] = with_levels(lines[4 * 2 + 1], *["-inf"] * 6)
    del lines[4 * 4 + 3], lines[4 * 3], lines[:2]
    expected[2, 1] = expected[4, 3] = False
    assert np.array_equal(primaries_of(tmp_path, lines, bands=4).free, expected)


def test_bands_may_touch_and_come_in_any_order(tmp_path):
    free = primaries_of(tmp_path, TEXT, bands=[[115e6, 120e6], [105e6, 115e6], [100e6, 102e6]]).free
    assert np.array_equal(free, np.column_stack((FREE[:, 3], FREE[:, 1] & FREE[:, 2], FREE[:, 0])))


@pytest.mark.parametrize("rows_at_one_time", [1, 3, 4, 8, 32])
@pytest.mark.parametrize("upper", [120, 900], ids=["touching", "apart"])
def test_hackrf_sweep_may_take_its_ranges_in_falling_order(tmp_path, upper, rows_at_one_time):
    free, lines = np.random.default_rng(5).random((12, 8)) < 0.6, []
    lows = [(start + 5 * step) * 10**6 for start in (100, upper) for step in range(4)]
    for states in free:
        for band in (4, 6, 5, 7, 0, 2, 1, 3):
            time, levels = f"10:00:00.{len(lines) // rows_at_one_time:06}", f", {-70 if states[band] else -50}.00" * 5
            lines.append(f"2024-05-06, {time}, {lows[band]}, {lows[band] + 5 * 10**6}, 1000000.00, 20{levels}\n")
    assert np.array_equal(primaries_of(tmp_path, lines, bands=[[low, low + 5e6] for low in lows]).free, free)


@pytest.mark.parametrize(
    "text",
    [
        fftw_text(),
        fftw_text().replace("\n\n", "\n"),
        fftw_text() + "1.00500000e+08 -70\n1.015",
        column_text(),
        "Model,SA-1\nRef level,0\nDATA\n" + column_text(),
        "Frequency (MHz);" + ";".join("abcdef") + "\n" + column_text(1e6).replace(",", ";").replace(".", ","),
        "freq" + ",trace" * 6 + "\nGHz" + ",dBm" * 6 + "\n" + "".join(column_text(1e9).splitlines(True)[::-1]),
        column_text().replace("-70.5", "nan", 1),
    ],
    ids=range(8),
)
def test_levels_with_a_row_for_each_frequency_are_read(tmp_path, monkeypatch, text):
    monkeypatch.setattr(level_columns, "CELLS_AT_ONCE", 30)
    found = read_recording(Recording(path=write(tmp_path, text), bands=4), tmp_path)
    assert np.array_equal(found.free, FREE)
    assert found.edges[:, 0] == pytest.approx([100e6, 105e6, 110e6, 115e6])


def test_levels_in_a_workbook_are_read(tmp_path):
    rows = [[float(cell) for cell in line.split(",")] for line in column_text().split()]
    assert np.array_equal(primaries_of(tmp_path, workbook(scan=rows), "scan.xlsx", bands=4).free, FREE)


def test_a_last_level_is_whole_if_it_has_the_decimals_of_its_neighbour(tmp_path):
    text = "2024-05-06,10:00:00,100000000,102000000,1000000,1,-70.5,-70.5"
    assert primaries_of(tmp_path, text, bands=2).free.tolist() == [[True, True]]


@pytest.mark.parametrize(
    ("heading", "one_is_free"),
    [
        *((heading, True) for heading in ("not busy", "NotBusy", "unoccupied", "non-busy", "!busy", "0=busy", "idle")),
        *((heading, False) for heading in ("not_free", "isBusy", "1=busy 0=free", "run busy", "ch10 = busy")),
    ],
)
def test_each_column_is_read_as_it_is_headed(tmp_path, heading, one_is_free):
    free = primaries_of(tmp_path, f"time,a {heading},b free\n5,1,1\n6,0,1\n").free
    assert free.tolist() == [[one_is_free, True], [not one_is_free, True]]


def test_a_default_value_is_never_refused(tmp_path):
    assert primaries_of(tmp_path, "a,b\nbusy,free\n", threshold=3.0, use="fit", sweeps_per_round=1).availability == [
        0,
        1,
    ]


def test_a_run_of_the_first_release_that_saved_a_fit_with_sweeps_per_round_still_opens(tmp_path):
    (tmp_path / "primaries.csv").write_text("free_0,free_1\n1,0\n1,1\n")
    saved = tomllib.loads((ROOT / "tests/experiment/store/released/1/run/scenario.toml").read_text())
    del saved["spectrum"]["availability"]
    saved |= {"recording": {"path": "primaries.csv", "use": "fit", "sweeps_per_round": 2}, "changes": []}
    for name in ("scenario.toml", "mine.toml"):
        (tmp_path / name).write_text(tomli_w.dumps(saved))
    assert experiment_of(tmp_path / "scenario.toml").world.spectrum.availability == [1, 0.5]
    with pytest.raises(InputError, match=r"no use for recording\.sweeps_per_round"):
        experiment_of(tmp_path / "mine.toml")


def test_the_floor_comes_from_the_whole_recording_and_not_from_the_chosen_bands(tmp_path):
    lines = power_lines(np.array([[True, False, False, False, False]] * 4))
    found = read_recording(Recording(path=write(tmp_path, lines), bands=2, span=[105e6, 115e6]), tmp_path)
    assert not found.free.any()


def test_the_threshold_and_the_floor_can_be_set(tmp_path):
    assert primaries_of(tmp_path, TEXT, bands=4, threshold=25.0).free.all()
    assert primaries_of(tmp_path, TEXT, bands=4, noise_floor=-50.0).free.all()


def test_the_scatter_of_unaveraged_noise_is_not_taken_for_a_primary(tmp_path):
    noise = 10 * np.log10(np.random.default_rng(3).exponential(1, (200, 50))) - 70
    rows = (", ".join(f"{level:.2f}" for level in row) for row in noise)
    lines = [f"2024-05-06, 10:00:00, 100000000, 105000000, 100000, 20, {row}\n" for row in rows]
    found = read_recording(Recording(path=write(tmp_path, lines), bands=1), tmp_path)
    assert found.free.all()
    assert found.noise_floor == pytest.approx(-70, abs=0.3)


def test_memory_does_not_grow_with_the_size_of_a_recording(tmp_path):
    text, peaks = "".join(power_lines(bins=1000)), []
    for copies in (20, 100):
        recording = Recording(path=write(tmp_path, text * copies), bands=4)
        tracemalloc.start()
        assert len(read_primaries(recording, tmp_path).free) == copies * len(FREE)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("free,busy,free\nBUSY,busy,idle\n", {}),
        ("Roof\n\ntime;a;b;c;Remarks\n10:00;free;busy;free;rain\n10:01;busy;busy;free;\n", {}),
        ("0 1 0\n1 1 0\n", {"ones": "busy"}),
        ("1,0,1,\n0,0,1,\n", {"ones": "free"}),
        ("busy 1,busy 6,busy 11\n0,1,0\n1,1,0\n", {}),
        (",0,1,2\n0,True,False,True\n1,False,False,True\n", {"ones": "free"}),
        ("0,1,2\n1.0,0.0,1.0\n0.0,0.0,1.0\n", {"ones": "free"}),
        ("slot,1,2,3\n0,1,0,1\n1,0,0,1\n", {"ones": "free"}),
        ("1,6,11\nfree,busy,free\nbusy,busy,free\n", {}),
        ("1,6,11\n1,0,1\n0,0,1\n", {"ones": "free"}),
        ("# two sweeps here\n1 0 1\n0 0 1\n", {"ones": "free"}),
    ],
)
def test_a_table_of_busy_and_free_reads_the_same_however_it_was_saved(tmp_path, text, keys):
    assert primaries_of(tmp_path, text, **keys).free.tolist() == [[True, False, True], [False, False, True]]


def test_a_round_of_a_replay_is_the_free_share_of_its_sweeps(tmp_path):
    primaries = primaries_of(tmp_path, TEXT, bands=4, sweeps_per_round=4)
    assert primaries.replay.tolist() == [primaries.availability] == [[1, 0.25, 0.5, 0.75]]
    assert primaries.burst is None


def test_a_run_meets_the_recorded_primaries_in_a_loop(tmp_path):
    recording = {"path": str(tmp_path / write(tmp_path, TEXT)), "bands": 4}
    block = whole_run(experiment_of({"rounds": 40, "recording": recording, "groups": [{"rule": "lastra", "count": 5}]}))
    assert np.array_equal(block.throughput > 0, FREE[np.arange(40)[:, None] % len(FREE), block.band])


def test_the_fit_recovers_a_markov_chain():
    chain = Bursty(np.random.default_rng(4), slots=1, bursts=[2.0, 10.0])
    free = chain.free_slots(0, np.tile([0.7, 0.4], (10_000, 1))).astype(bool)
    assert mean_busy_stay(free) == pytest.approx([2, 10], rel=0.1)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)).filter(np.any), st.sampled_from(["fit", "replay"])
)
def test_any_recording_makes_a_valid_world_and_survives_saving(tmp_path_factory, free, use):
    folder = tmp_path_factory.getbasetemp()
    first = primaries_of(folder, power_lines(free), bands=free.shape[1], noise_floor=-70.0, use=use)
    World.model_validate({"spectrum": {"availability": first.availability, "burst": first.burst}})
    first.save(folder / "saved.csv")
    again = read_primaries(Recording(path="saved.csv", use=use), folder)
    assert np.array_equal(again.free, free)
    assert (again.availability, again.burst) == (first.availability, first.burst)
    assert np.array_equal(again.replay, first.replay)


def changed(line, old, new):
    lines = power_lines()
    lines[line - 1] = lines[line - 1].replace(old, new, 1)
    return "".join(lines)


FOUR = {"bands": 4}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (TEXT, {}, "covers 100 to 120 MHz.* Set recording.bands"),
        (TEXT, {"bands": [[100, 110]]}, "write frequencies in hertz"),
        (TEXT, {"bands": 100}, "holds none of its bins"),
        (TEXT, FOUR | {"sweeps_per_round": 7}, "6 sweeps do not fill a round"),
        (TEXT, FOUR | {"noise_floor": -99.0}, "no band is ever free"),
        (TEXT, FOUR | {"ones": "free"}, "no use for recording.ones"),
        (changed(5, ", -", ", x"), FOUR, "line 5: 'x.*' is not a number"),
        (changed(5, ", 20,", ","), FOUR, "line 5: 11 values"),
        (changed(5, ", -", ", 99"), FOUR, "line 5: .* no level in dB"),
        (changed(5, "105000000", "106000000"), FOUR, "line 5: .* no row of these frequencies"),
        (changed(1, "1000000.00", "10.00"), FOUR, "line 1: 6 levels do not fit"),
        ("".join(sorted(power_lines(), key=lambda line: line[22:])), FOUR, "order that they were written"),
        ("0,1\n1,1\n", {}, "line 1: a 1 could mean busy or free"),
        ("free_0,free_1\n0,1\n", {"ones": "busy"}, "contradict"),
        ("a,b\nbusy,free\nbusy,fre\n", {}, "line 3: 'fre' in column 2"),
        ("1,0,1\n1,7,1\n", {"ones": "free"}, "line 2: '7' in column 2"),
        ("busy,free\n", FOUR, "no use for recording.bands"),
        (TEXT, FOUR | {"use": "fit", "sweeps_per_round": 2}, "no use for recording.sweeps_per_round"),
        ("busy,free\n", {"threshold": 5.0}, "no use for recording.threshold"),
        (changed(5, "10:00:01", ""), FOUR, "line 5: '' is no time"),
        ("a not very busy,b busy\n1,0\n", {}, "could mean busy or free"),
        ("busy (0 = yes),Freetown\n1,0\n", {}, "could mean busy or free"),
        ("a not busy,b not busy\n1,0\n", {"ones": "busy"}, "contradict"),
        ("a,b\nbusy,free\nbusy,?\nfree,free\nx,free\n", {}, "line 3: '.' in column 2.*; line 5: 'x' in column 1"),
        ("Frequency,level\n100.5,-70\n101.5,-70\n", FOUR, "too low to be in hertz"),
        ("Frequency (Hz),Power (mW)\n1e8,0.5\n2e8,0.25\n", FOUR, "not in dB"),
        ("Frequency (Hz),Max hold,Average\n1e8,-60,-70\n2e8,-60,-70\n", FOUR, "'Max hold' is not a sweep"),
        ("1714989600,-70,-50\n1714989610,-70,-50\n", FOUR, "times or frequencies"),
        ("#REF!,-70\n2e8,-70\n3e8,-70\n", FOUR, "line 1: frequency '#REF!'"),
        ("1e8,-70\n2e8,-70\n1e8,-70\n3e8,-70\n", {"bands": 1}, "line 4: the frequencies differ"),
        ("1e8,-70\n2e8,-70\n1e8,-70\n1e8,-70\n2e8,-70\n", {"bands": 1}, "line 3: the frequencies differ"),
        ("name,lat,lon\nA,1,2\n", {}, "a topology and not a recording"),
        ("p edge 2 1\ne 1 2\n", FOUR, "DIMACS, which holds a topology"),
        ("some\nwords\n", {}, "neither a table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_or_ambiguous_recording_is_refused_with_its_place_and_cause(tmp_path, content, keys, message):
    with pytest.raises(InputError, match=f"input.csv.*{message}"):
        primaries_of(tmp_path, content, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"bands": [88e6, 98e6]}, r"bands: .* such as \[\["),
        ({"bands": [[98e6, 88e6]]}, "bands.0: .* not below"),
        ({"bands": [[88e6, 98e6]], "span": [1, 2]}, "span: bands already"),
    ],
)
def test_wrong_bands_are_refused_before_the_file_is_read(keys, message):
    with pytest.raises(InputError, match=message):
        validate(Recording, {"path": "absent.csv", **keys}, "scenario")
