"""Whatever is done to a file, a reader gives a sound result or an InputError, and never a warning or a traceback."""

import gzip
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare import InputError
from bandshare_protocol.world.settings import World
from tests.experiment.inputs.samples import (
    FCD,
    K7,
    SETDEST,
    WALK,
    column_text,
    fftw_text,
    graph_of,
    names_of,
    power_lines,
    primaries_of,
    surveyed,
    traced,
)

FUZZ = settings(derandomize=True, deadline=None, max_examples=100)
GRAPHML = (
    '<graphml><key id="x" for="node"/><key id="y" for="node"/><key id="w" attr.name="weight"><default>2</default></key>'
    '<graph>\n<node id="a"><data key="x">1</data><data key="y">2</data></node>\n'
    '<node id="b"><data key="x">3</data><data key="y">4</data></node>\n'
    '<edge source="a" target="b"><data key="w">0.5</data></edge>\n</graph></graphml>'
)
POINT = '{"type":"Feature","properties":{"name":"A"},"geometry":{"type":"Point","coordinates":[8.5,47]}}'
TOPOLOGIES = {
    "plane": ('name,x,y\n"A, a",0.5,1\nB,1.5,1\nC,9,-2\n', {"radius": 2.0}),
    "globe": ("id;lat;lon\n1;40,7;-74,01\n2;40,71;-74\n", {"radius": 2000.0}),
    "numbered columns": ("A 1 2\nB 2 2\n", {"radius": 2.0, "x": 2, "y": 3, "name": 1}),
    "edges": ("source,target,weight\na,b,0.5\nb,c,2\nd,,\n", {}),
    "bare edges": ("# edges\n1 2 0.5\n2 3 {'weight': 2}\n4\n", {}),
    "dimacs": ("c small\np edge 4 3\ne 1 2\ne 2 3 2\ne 3 1\n", {}),
    "matrix market": ("%%MatrixMarket matrix coordinate real symmetric\n% small\n4 4 2\n2 1 0.5\n3 2 1\n", {}),
    "dense matrix market": ("%%MatrixMarket matrix array integer general\n2 2\n0\n1\n1\n0\n", {}),
    "gml": ('graph [ node [ id 0 label "a" x 1 y 2 ] node [ id 1 x 1 y 3 ] edge [ source 0 target 1 weight 2 ] ]', {}),
    "geojson": (f'{{"type":"FeatureCollection","features":[{POINT},{POINT}]}}', {"radius": 2.0}),
    "adjacency": (",a,b,c\na,0,2,\nb,2,0,1\nc,,1,0\n", {}),
    "bare adjacency": ("0 2 0\n2 0 1\n0 1 0\n", {}),
    "one column": ('name,place\nA,"1.5, 2.5"\nB,POINT (2.5 1.5)\nC,\n', {"radius": 2.0, "skip_missing": True}),
    "graphml": (GRAPHML, {}),
}
RECORDINGS = {
    "rtl_power": ("".join(power_lines(bins=1)[:12]), {"bands": 4}),
    "hackrf_sweep": ("".join(power_lines(tool="hackrf_sweep", bins=2)[:8]), {"bands": 2, "use": "fit"}),
    "rtl_power_fftw": (fftw_text()[:1100], {"bands": 2}),
    "analyser": ("freq (MHz),a,b,c,d,e,f\n" + column_text(1e6)[:168], {"bands": 2}),
    "words": ("time,a,b\n10:00,busy,free\n10:01,free,free\n", {"use": "fit"}),
    "digits": ("0 1 1\n1 1 0\n", {"ones": "busy"}),
}
TRACES = {
    "table": WALK,
    "dates and degrees": "t;id;lat;lon\n2024-05-31 10:00:00;a;47,0001;8\n2024-05-31 10:00:05;a;47,0002;8\n",
    "fcd": FCD,
    "setdest": SETDEST,
}
PIECES = [
    *(piece.encode() for piece in "\n\r\0\t ,;|\"'#%<>&{}-.e019²٣é\ufeff\u2028"),
    *(b"", b"\xff", b"nan", b"-inf", b"1e999", b"1e-999", b"e30", b"9" * 30, b"9" * 5000, b"\n\n", b",,"),
]


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.sampled_from([0, 0, 1, 1, 2, 5, 20, len(data)]))
        copied = st.integers(0, len(data)).map(lambda first, whole=data: whole[first : first + 30])
        data = data[:start] + draw(st.sampled_from(PIECES) | copied | st.binary(max_size=3)) + data[end:]
    return data


def result_of(read, folder, content, file, keys):
    try:
        with warnings.catch_warnings(action="error"):
            return read(folder, content, file, **keys)
    except InputError as error:
        assert file in str(error)
        assert len(str(error)) < 3000 and str(error).isprintable()
        return None


@pytest.mark.parametrize("kind", TOPOLOGIES)
@FUZZ
@given(data=st.data())
def test_a_damaged_topology_is_sound_or_refused(tmp_path_factory, kind, data):
    text, keys = TOPOLOGIES[kind]
    folder = tmp_path_factory.getbasetemp()
    if graph := result_of(graph_of, folder, data.draw(damaged(text.encode())), "fuzz.txt", keys):
        assert len(set(names_of(graph)) - {""}) == graph.size > 0
        assert ((graph.edges >= 0) & (graph.edges < graph.size)).all()
        assert graph.weights is None or (np.isfinite(graph.weights) & (graph.weights >= 0)).all()
        assert graph.positions is None or (
            graph.positions.shape == (graph.size, 2) and np.isfinite(graph.positions).all()
        )


@pytest.mark.parametrize("kind", [*RECORDINGS, "words.gz"])
@FUZZ
@given(data=st.data())
def test_a_damaged_recording_is_sound_or_refused(tmp_path_factory, kind, data):
    text, keys = RECORDINGS[kind.removesuffix(".gz")]
    content = gzip.compress(text.encode(), mtime=0) if kind.endswith(".gz") else text.encode()
    if found := result_of(primaries_of, tmp_path_factory.getbasetemp(), data.draw(damaged(content)), kind, keys):
        world = World.model_validate({"spectrum": {"availability": found.availability, "burst": found.burst}})
        assert found.replay is None or found.replay.shape[1] == world.bands


@pytest.mark.parametrize("kind", TRACES)
@FUZZ
@given(data=st.data())
def test_a_damaged_trace_is_sound_or_refused(tmp_path_factory, kind, data):
    content = data.draw(damaged(TRACES[kind].encode()))
    if experiment := result_of(traced, tmp_path_factory.getbasetemp(), content, "fuzz.txt", {}):
        tracks = experiment.graph.tracks
        assert np.unique(tracks.user).tolist() == list(range(experiment.users))
        assert np.isfinite(tracks.places).all()
        assert ((np.diff(tracks.seconds) > 0) | (np.diff(tracks.user) > 0)).all()
        assert (experiment.roster.join < experiment.roster.leave).all()


@FUZZ
@given(data=st.data())
def test_a_damaged_survey_is_sound_or_refused(tmp_path_factory, data):
    if experiment := result_of(
        surveyed, tmp_path_factory.getbasetemp(), data.draw(damaged(K7.encode())), "fuzz.k7", {}
    ):
        assert np.isfinite(experiment.graph.gains_db.diagonal()).all()
        if measured := experiment.graph.measurements:
            assert (np.diff(measured.seconds) >= 0).all() and (measured.gain_db <= 0).all()


def test_the_files_that_are_fuzzed_are_sound_to_begin_with(tmp_path):
    assert all(graph_of(tmp_path, text, **keys).edge_count for text, keys in TOPOLOGIES.values())
    assert all(primaries_of(tmp_path, text, **keys).free.any() for text, keys in RECORDINGS.values())
    assert all(traced(tmp_path, text).users for text in TRACES.values())
    assert surveyed(tmp_path, K7).graph.measurements
