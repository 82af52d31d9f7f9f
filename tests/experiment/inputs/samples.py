"""Small files in the forms that the readers take."""

import io

import numpy as np
from openpyxl import Workbook

from bandshare_experiment.inputs.settings import FileTopology, Recording
from bandshare_experiment.inputs.spectra.recording import read_primaries
from bandshare_experiment.inputs.topologies.topology import read_topology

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
