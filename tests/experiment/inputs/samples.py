"""Small files in the forms that the readers take."""

import io

import numpy as np
from openpyxl import Workbook

from bandshare_experiment.inputs.settings import FileTopology, Recording
from bandshare_experiment.inputs.spectra.recording import read_primaries
from bandshare_experiment.inputs.topologies.topology import read_topology
from tests.playing import experiment_of

FREE = np.array([[1, 0, 1, 1], [1, 0, 0, 1], [1, 1, 0, 1], [1, 0, 1, 0], [1, 1, 1, 1], [1, 0, 1, 1]], bool)


def power_lines(free=FREE, tool="rtl_power", bins=5):
    """A tuning of 5 MHz for each band from 100 MHz, with noise at -70 dB and primaries at -50."""
    rng, lines = np.random.default_rng(1), []
    for sweep, states in enumerate(free):
        bands = range(len(states))
        for band in bands if tool == "rtl_power" else [*bands[::2], *bands[1::2]]:
            levels = [f"{level:.2f}" for level in rng.normal(-70 if states[band] else -50, 0.3, bins)]
            time = f"10:{sweep // 60 % 60:02}:{sweep % 60:02}"
            if tool == "rtl_power":
                levels.append(levels[-1])
            else:
                time += f".{len(lines) // 3:06}"
            low = 100_000_000 + 5_000_000 * band
            lines.append(f"2024-05-06, {time}, {low}, {low + 5_000_000}, {5e6 / bins:.2f}, 20, {', '.join(levels)}\n")
    return lines


def column_text(unit=1):
    """The same primaries, with a row for each megahertz and a column for each sweep."""
    levels = np.where(FREE.T.repeat(5, axis=0), "-70.5", "-50.5")
    return "".join(f"{(100.5e6 + 1e6 * row) / unit},{','.join(cells)}\n" for row, cells in enumerate(levels))


def fftw_text():
    """The same again, in two hops that overlap."""
    heading, text = "# rtl-power-fftw output\n#\n# frequency [Hz] power spectral density [dB/Hz]\n", ""
    for states in FREE:
        for hop in (range(12), range(8, 20)):
            text += heading + "".join(f"{100.5e6 + 1e6 * at:.8e} {-70 if states[at // 5] else -50}\n" for at in hop)
            text += "\n"
        text += "\n"
    return text


def workbook(**sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def write(folder, content, name="input.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
    return name


def graph_of(folder, content, file="input.csv", **keys):
    return read_topology(FileTopology(path=write(folder, content, file), **keys), folder)


def primaries_of(folder, content, file="input.csv", **keys):
    return read_primaries(Recording(path=write(folder, content, file), **keys), folder)


def named_edges(graph):
    weights = np.ones(graph.edge_count) if graph.weights is None else graph.weights
    pairs = ("-".join(sorted(map(graph.name, edge))) for edge in graph.edges.tolist())
    return dict(zip(pairs, weights.tolist(), strict=True))


def names_of(graph):
    return [graph.name(user) for user in range(graph.size)]


WALK = "time,id,x,y\n0,bus,0,0\n0,car,60,0\n10,bus,10,0\n10,car,60,20\n20,bus,30,0\n20,car,60,50\n"
FCD = """<?xml version="1.0" encoding="UTF-8"?>
<fcd-export>
<timestep time="100.00"><vehicle id="0" x="0.00" y="5.00" type="car"/></timestep>
<timestep time="101.00"><vehicle id="0" x="9.00" y="5.00" type="car"/><person id="0" x="3.00" y="1.00"/></timestep>
<timestep time="102.00"><person id="0" x="4.00" y="1.00"/><vehicle id="late" x="7.00" y="7.00" type="bus"/></timestep>
<timestep time="103.00"><vehicle id="late" x="7.00" y="9.00" type="bus"/></timestep>
</fcd-export>
"""
SETDEST = """# nodes: 1
$ns_ at 1.0 "$node_(0) setdest 0 10 1"
$ns_ at 2.0 "$god_ set-dist 0 1 2"
$ns_ at 6.0 "$node_(0) setdest 0 -10 1"
$node_(0) set X_ 0.0
$node_(0) set Y_ 0.0
$node_(0) set Z_ 0.0
"""
K7 = """{"location": "hall", "start_date": "2020-02-03T10:00:00.0", "channels": [11, 12], "node_count": 4}
datetime,src,dst,channel,mean_rssi,pdr,tx_count
2020-02-03T10:00:00.0,1,2,11,-60.0,1.0,100
2020-02-03T10:00:00.0,1,3,11,-85.0,0.5,100
2020-02-03T10:00:00.0,1,4,11,-80.0,0.9,100
2020-02-03T10:00:20.0,3,4,,-65.0,1.0,100
2020-02-03T10:01:00.0,1,2,12,-70.0,1.0,100
2020-02-03T10:02:00.0,1,2,11,-50.0,1.0,100
2020-02-03T10:02:00.0,1,4,11,,0.0,100
2020-02-03T10:02:00.0,1,3,11,,0.4,100
2020-02-03T10:02:30.0,,,11,-74.5,0.7,100
"""


def traced(folder, content, file="trace.csv", scenario=None, **keys):
    """The experiment that plays a trace, with rounds of a second."""
    world = {"rounds": 4, "round_ms": 1000, "spectrum": {"availability": [1.0]}, "groups": [{"rule": "random"}]}
    mobility = {"path": str(folder / write(folder, content, file)), **keys}
    return experiment_of(world | {"topology": {"radius": 40}, "mobility": mobility} | (scenario or {}))


def surveyed(folder, content, file="survey.csv", scenario=None, **keys):
    """The experiment that plays a survey on channels 11 and 12, with rounds of a minute."""
    spectrum = {"bands": [[2404e6, 2406e6], [2409e6, 2411e6]]}
    world = {"rounds": 4, "round_ms": 60_000, "spectrum": spectrum, "payoff": {"model": "sinr"}}
    gains = str(folder / write(folder, content, file))
    topology = {"kind": "file", "gains": gains, "sent_dbm": 0, "pairs": [[1, 2], [3, 4]]} | keys
    return experiment_of(world | {"topology": topology, "groups": [{"rule": "random"}]} | (scenario or {}))
