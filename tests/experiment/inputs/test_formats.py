"""One network in every format, and the files that could be taken for something that they are not."""

import gzip
import io
import json
import pickle
import shutil
import zipfile

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import bandshare
from bandshare import InputError
from tests.experiment.inputs.samples import (
    column_text,
    fftw_text,
    graph_of,
    named_edges,
    names_of,
    primaries_of,
    workbook,
    write,
)

MATRIX = np.array([[0, 0.5, 0, 0], [0.5, 0, 2, 0], [0, 2, 0, 0], [0, 0, 0, 0]])
MARKET = "%%MatrixMarket matrix "
NEAR = {"radius": 50.0}


def saved(save, *values, **options):
    save(file := io.BytesIO(), *values, **options)
    return file.getvalue()


def gml(matrix):
    return "\n".join(nx.generate_gml(nx.from_numpy_array(matrix)))


def geojson(*geometries, **members):
    named = zip("ABCD", geometries, strict=False)
    features = [{"type": "Feature", "properties": {"Name": name}, "geometry": shape} for name, shape in named]
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


def point(*coordinates):
    return {"type": "Point", "coordinates": coordinates}


GRAPHS = {
    "sparse.mtx": saved(scipy.io.mmwrite, scipy.sparse.coo_array(MATRIX)),
    "general.mtx.gz": gzip.compress(saved(scipy.io.mmwrite, scipy.sparse.coo_array(MATRIX), symmetry="general")),
    "dense.txt": saved(scipy.io.mmwrite, MATRIX),
    "networkx.gml": gml(MATRIX),
    "igraph.txt": 'Creator "igraph"\ngraph\n[\n'
    + "".join(f'node [ id {user} label "café" ]\n' for user in range(4))
    + "edge [ source 0 target 1 weight 5e-1 ]\n" * 2
    + "edge [ source 2 target 1 weight 2 ]\n]",
    "networkx.graphml": "\n".join(nx.generate_graphml(nx.from_numpy_array(MATRIX))),
    "numpy.txt": saved(np.savetxt, MATRIX),
    "pandas.csv": ",0,1,2,3\n0,0,0.5,0,0\n1,0.5,0,2,0\n2,0,2,0,0\n3,0,0,0,0\n",
    "numbered.csv": "0,1,2,3\n0,0.5,0,0\n0.5,0,2,0\n0,2,0,0\n0,0,0,0\n",
    "headed.csv": "Floor 2\n\na;b;c;d;\n0;0,5;0;0;\n0,5;0;2;0;\n0;2;0;0;\n0;0;0;0;\n",
    "r.txt": '"x" "y" "u" "v"\n"x" 0 0.5 0 0\n"y" 0.5 0 2 0\n"u" 0 2 0 0\n"v" 0 0 0 0\n',
    "triangle.csv": "AP,d,b,c,a\na,,0.5,,-\nb,,-,2,\nc,,,-,\nd,-,,,\n",
    "square.xlsx": workbook(notes=[["Measured in May"]], links=MATRIX.tolist()),
    "edges.txt": "0 1 0.5\n1 2 2\n3\n",
    "geometric.col": "p edge 4 2\nd 2 L2\nv 0 0\nv 1 0\nv 2 0\nv 9 9\nx MAXLENGTH 1.5\ne 1 2 0.5\ne 2 3 2\n",
}
WIGLE = """WigleWifi-1.4,appRelease=2,model=m
MAC,SSID,AuthMode,FirstSeen,Channel,RSSI,CurrentLatitude,CurrentLongitude,AltitudeMeters,AccuracyMeters,Type
02:00:00:00:00:0a,A,[ESS],2024-05-06 10:00:00,1,-90,60.5,5.5,0,4,WIFI
02:00:00:00:00:0b,B,[ESS],2024-05-06 10:00:00,6,-60,60.0,5.0008,0,4,WIFI
02:00:00:00:00:0b,B,[ESS],2024-05-06 10:00:01,6,-30,0.0,0.0,0,0,WIFI
02:00:00:00:00:ff,Watch,Misc,2024-05-06 10:00:02,0,-50,60.0,5.0,0,4,BLE
02:00:00:00:00:0A,A,[ESS],2024-05-06 10:00:03,1,-40,60.0,5.0,0,4,WIFI
02:00:00:00:00:0c,C,[ESS],2024-05-06 10:00:04,6,-60,60.0008,5.0,0,4,WIFI
"""
# At 60° north, B is 45 m east of A and C is 89 m north, so a reader that swaps the coordinates joins neither.
PLACES = {
    "points.json": geojson(point(5, 60), point(5.0008, 60, 12), {"type": "MultiPoint", "coordinates": [[5, 60.0008]]}),
    "sheet.xlsx": workbook(
        aps=[["Survey"], [], ["name", "lat", "lon"], ["A", 60, 5], ["B", "60", 5.0008], ["C", 60.0008, 5]]
    ),
    "wigle.csv": WIGLE,
    "pairs.csv": 'name,location\nA,"(60, 5)"\nB,"60.0,5.0008"\nC,60.0008 5.0\n',
    "reversed.csv": "name;lon/lat\nA;5.0,60.0\nB;5.0008,60.0\nC;5.0,60.0008\n",
    "wkt.csv": "WKT,name\nPOINT (5 60),A\nPOINT(5.0008 60),B\nPOINT Z (5 60.0008 3),C\n",
    "plane.csv": 'name,"x, y"\nA,"0, 100"\nB,"45, 100"\nC,"0, 189"\n',
    "units.csv": "name,x (m),y [metres]\nA,0,0\nB,45,0\nC,0,89\n",
    "zoo.gml": 'graph [ node [ id 1 label "A" Latitude 60 Longitude 5 ] node [ id 2 label "B" Latitude 60 '
    'Longitude 5.0008 ] node [ id 3 label "C" Latitude 60.0008 Longitude 5 ] ]',
}


@pytest.mark.parametrize("file", GRAPHS)
def test_a_graph_is_the_same_in_every_format_and_its_weights_can_be_dropped(tmp_path, file):
    graph, plain = graph_of(tmp_path, GRAPHS[file], file), graph_of(tmp_path, GRAPHS[file], file, weight="")
    assert (graph.size, graph.edges.tolist(), graph.weights.tolist()) == (4, [[0, 1], [1, 2]], [0.5, 2])
    assert (plain.size, plain.edges.tolist(), plain.weights) == (4, [[0, 1], [1, 2]], None)


@pytest.mark.parametrize("file", PLACES)
def test_positions_are_the_same_in_every_format(tmp_path, file):
    graph = graph_of(tmp_path, PLACES[file], file, **NEAR)
    assert (graph.names, named_edges(graph)) == (["A", "B", "C"], {"A-B": 1})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 7), st.integers(0, 1000))
def test_any_adjacency_matrix_survives_each_way_of_saving_it(tmp_path_factory, size, seed):
    upper = np.triu(np.random.default_rng(seed).integers(0, 4, (size, size)), 1)
    matrix = upper + upper.T
    for content in (saved(np.savetxt, matrix, "%d"), saved(scipy.io.mmwrite, matrix), gml(matrix)):
        graph = graph_of(tmp_path_factory.getbasetemp(), content)
        assert (graph.size, graph.edges.tolist()) == (size, np.argwhere(upper).tolist())
        assert list(named_edges(graph).values()) == upper[upper > 0].tolist()


@pytest.mark.parametrize(
    ("file", "content", "table"),
    [
        *((file, GRAPHS[file], '[topology]\nweight = ""') for file in list(GRAPHS)[:4] + list(GRAPHS)[-4:]),
        *((file, PLACES[file], "[topology]\nradius = 50\nskip_missing = true") for file in list(PLACES)[:4]),
        ("scan.dat", fftw_text(), "[recording]\nbands = 4"),
        ("scan.csv", column_text(), "[recording]\nbands = 4"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_run_is_repeated_from_its_own_folder(tmp_path, file, content, table):
    (source := tmp_path / "source").mkdir()
    rest = 'kind = "file"\n[spectrum]\navailability = [0.4, 0.9]' if "topology" in table else ""
    group = '[[groups]]\nrule = "lastra"\n' + "count = 3" * (not rest)
    scenario = f'rounds = 8\n{table}\npath = "{write(source, content, file)}"\n{rest}\n{group}'
    first = bandshare.run(source / write(source, scenario, "mine.toml"), on="memory", out=tmp_path / "first")
    shutil.rmtree(source)
    again = bandshare.run(first.folder / "scenario.toml", on="memory", out=tmp_path / "again")
    assert again.rounds.equals(first.rounds)


def test_names_come_from_headings_and_labels(tmp_path):
    node = '<node id="{}"><data key="g"><y:NodeLabel>{}<y:LabelModel/></y:NodeLabel></data></node>'
    edge = '<edge source="n0" target="n1"><data key="g"><y:EdgeLabel>wall</y:EdgeLabel></data></edge>'
    yed = f'<graphml><key id="g"/><graph>{node.format("n0", "hall")}{node.format("n1", " ")}{edge}</graph></graphml>'
    assert names_of(graph_of(tmp_path, yed)) == ["hall", "n1"]
    assert names_of(graph_of(tmp_path, yed, name="")) == ["n0", "n1"]
    assert names_of(graph_of(tmp_path, GRAPHS["headed.csv"])) == names_of(graph_of(tmp_path, GRAPHS["triangle.csv"]))
    assert names_of(graph_of(tmp_path, GRAPHS["r.txt"])) == ["x", "y", "u", "v"]


def test_users_named_by_their_places_make_an_edge_list(tmp_path):
    graph = graph_of(tmp_path, "\n".join(nx.generate_edgelist(nx.grid_2d_graph(2, 2), ";")))
    assert (graph.size, graph.edge_count) == (4, 4)


def test_dimacs_vertices_are_positions(tmp_path):
    assert graph_of(tmp_path, GRAPHS["geometric.col"]).positions.tolist() == [[0, 0], [1, 0], [2, 0], [9, 9]]


@pytest.mark.parametrize(
    ("content", "places"),
    [
        ("name,x,y\nA,0,0\nB,,\nC,1,0\nD,5,NA\n", "line 3: x is missing; line 5: y 'NA'"),
        (geojson(point(5, 0), None, point(5, 0), point()), "feature 2: latitude is missing; feature 4"),
    ],
    ids=["table", "GeoJSON"],
)
def test_users_with_no_position_are_all_named_and_can_be_left_out(tmp_path, content, places):
    with pytest.raises(InputError, match=f"{places}.*skip_missing = true"):
        graph_of(tmp_path, content, **NEAR)
    graph = graph_of(tmp_path, content, skip_missing=True, **NEAR)
    assert (graph.names, named_edges(graph)) == (["A", "C"], {"A-C": 1})


def test_the_keys_that_an_error_advises_settle_the_doubt(tmp_path):
    assert graph_of(tmp_path, "5 2\n0 1\n1 2\n", source=1, target=2).edge_count == 3
    two = 'from here,to here\n"1.5, 2.5","1.5, 2.5"\n"1.5, 2.5","8.5, 2.5"\n'
    with pytest.raises(InputError, match='latitude = "to here" and longitude = "to here"'):
        graph_of(tmp_path, two, **NEAR)
    counts = [graph_of(tmp_path, two, latitude=at, longitude=at, **NEAR).edge_count for at in ("from here", "to here")]
    assert counts == [1, 0]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (MARKET + "coordinate pattern general\n3 3 1\n0 2\n", {}, "line 3: .* counts from 0"),
        (MARKET + "coordinate real general\n3 3 1\n1 2 0,5\n", {}, "line 3: .* no entry"),
        (MARKET + "coordinate real general\n3 3 1\n1 2 1x", {}, "line 3: .* no entry"),
        (
            MARKET + "coordinate real general\n3 3 1\n1 2 -4\n",
            {},
            "edge from '1' to '2': weight '-4.0'.*weight = \"\"",
        ),
        (MARKET + "coordinate complex general\n3 3 0\n", {}, "line 1: .* real numbers"),
        (MARKET + "array real symmetric\n2 2\n0\n1\n", {}, "line 2: it promises 3 entries"),
        (MARKET + "array real general\n1 2\n5\n6\n", {}, "1 by 2 is not an adjacency matrix"),
        (MARKET + "coordinate real general\n9999999 9999999 0\n", {}, "limit"),
        ("graph [ node [ id 0 ] edge [ source 0 target 7 ] ]", {}, "undefined target 7"),
        ("graph [ node 3 ]", {}, "not a list of nodes"),
        ("5 2\n0 1\n1 2\n", {}, "line 1: .* count of 5 users and 2 edges"),
        ("5,2\n1,2,0.5\n2,3,0.5\n", {}, "line 1: .* count of 5 users and 2 edges"),
        ("5 5 2\n1 2 1\n2 3 1\n", {}, "line 1: .* count of 5 users and 2 edges"),
        ("3 2\n2\n1 3\n2\n", {}, "line 1: .* count of 3 users and 2 edges"),
        ("0 1 0\n0 0 1\n0 0 0\n", {}, "square, but not symmetric"),
        (",a,b\na,0,1\nb,2,0\n", {}, "line 3: .* weight 2.0 here and 1.0 on line 2"),
        (",a,b,c\na,0,1,0\nb,1,0,1\n", {}, "line 1: .* differ in 'c'"),
        (",a,b\na,0,?\nb,!,0\n", {}, "line 2: '.' is not a number; line 3"),
        (",a,b\na,0,1\nb,1,0\n", NEAR, "no use for topology.radius"),
        ("0,1\n1,2\n", {"skip_missing": True}, "no use for topology.skip_missing"),
        ("x (ft),y_m\n0,0\n", NEAR, "feet and 'y_m' is in metres"),
        ("xkm,ym\n0,0\n", NEAR, "kilometres and 'ym' is in metres"),
        ("lat (rad),lon (rad)\n0.5,0.5\n", NEAR, "in radians"),
        ("x (deg),y (deg)\n0,0\n50,50\n", NEAR, "look like degrees"),
        ("source,target,weight (dB)\na,b,70\n", {}, "in decibels"),
        ("x,y\n" + "1,?\n" * 25, NEAR | {"skip_missing": True}, "line 2: .* line 21: .*; and 5 more"),
        ("x,y\n1,\n", NEAR | {"skip_missing": True}, "no user has a position"),
        ("name;at\nA;1.5,2.5\nB;1.5\n", NEAR, "line 3: '1.5' is not a pair"),
        (geojson(point(0, 0), {"type": "LineString", "coordinates": []}), NEAR, "feature 2: it is not one Point"),
        (geojson(point(0, 0), crs={"properties": {"name": "EPSG:2263"}}), NEAR, "Export it in WGS 84"),
        ("p edge 2 0\nd 2 L2\nv 0 0\nv 0 1\nx MAXLENGTH 2\n", {}, "line 5: .* lists none"),
        (fftw_text(), {}, "a recording, and not a topology"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_file_that_could_be_misread_is_refused_with_its_cause(tmp_path, content, keys, message):
    with pytest.raises(InputError, match=f"input.csv.*{message}"):
        graph_of(tmp_path, content, **keys)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(old=[["x", "y"], [0, 0]], new=[["x", "y"], [1, 1]]), "several sheets hold a table: 'old', 'new'"),
        (workbook(aps=[[], ["x", "y", "name"], [0, 0, "a\nb"], ["=A3+1", 0]]), r"line 4: x '=A3\+1'"),
        (workbook(aps=[["x", "y"]])[:-40], "not a sound Excel workbook"),
    ],
    ids=["two tables", "a formula with no result", "cut short"],
)
def test_a_workbook_that_could_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=f"input.xlsx.*{message}"):
        graph_of(tmp_path, content, "input.xlsx", **NEAR)


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("edges.csv", "0,1\n")


PATH = nx.path_graph(3)
UNREAD = {
    "GEXF": "\n".join(nx.generate_gexf(PATH)),
    "a Pajek network": "\n".join(nx.generate_pajek(PATH)),
    "a networkx adjacency list": saved(lambda file: nx.write_adjlist(PATH, file)),
    "graph6": nx.to_graph6_bytes(PATH),
    "a graph in JSON": json.dumps(nx.adjacency_data(PATH)),
    "JSON other than GeoJSON": '[{"x": 1, "y": 2}]',
    "Graphviz DOT": "graph G {\n a -- b\n}\n",
    "KML": '<?xml version="1.0"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"/>',
    "a web page": "<!DOCTYPE html><html></html>",
    "a DIMACS problem other than colouring": "p cnf 2 1\n1 -2 0\n",
    "a MATLAB file": saved(scipy.io.savemat, {"graph": MATRIX}),
    "a NumPy array": saved(np.save, MATRIX),
    "a NumPy archive": saved(np.savez, MATRIX),
    "a Python pickle": pickle.dumps([(0, 1)]),
    "a ZIP archive": saved(zipped),
    "gzip data whose name does not end in .gz": gzip.compress(b"0,1\n"),
    "binary data": np.linspace(-1, 1, 99, dtype=np.float32).tobytes(),
}


@pytest.mark.parametrize("read", [graph_of, primaries_of])
@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_is_not_read_is_named(tmp_path, name, read):
    with pytest.raises(InputError, match=f"input.csv: this is {name}, which bandshare does not read"):
        read(tmp_path, UNREAD[name])


def test_a_quoted_value_may_go_on_with_a_comment_mark(tmp_path):
    graph = graph_of(tmp_path, 'name,x,y\n"Main St\n#4",0,0\nB,1,0\n"C",2,0\n', radius=1)
    assert named_edges(graph) == {"B-Main St #4": 1, "B-C": 1}


def test_a_feature_whose_id_is_null_is_named_by_its_number(tmp_path):
    features = [{"type": "Feature", "id": name, "geometry": point(5, 0)} for name in ("roof", None)]
    graph = graph_of(tmp_path, json.dumps({"type": "FeatureCollection", "features": features}), radius=1)
    assert names_of(graph) == ["roof", "1"]
