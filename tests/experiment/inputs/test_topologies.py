import io

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare import InputError
from bandshare_channel.world.layouts import lattice, random_graph
from bandshare_experiment.inputs.settings import FileTopology
from bandshare_experiment.inputs.topologies.graphml import write_graphml
from bandshare_experiment.inputs.topologies.topology import read_topology
from tests.experiment.inputs.samples import graph_of, named_edges, names_of, write
from tests.playing import experiment_of


def graphml(body, keys=""):
    return f'<graphml>{keys}\n<graph edgedefault="directed">\n{body}</graph></graphml>'


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y\nA,0.5,0\nB,1.5,0\nC,9,-2.25\n",
        "\ufeffName,X (m),Y (m)\r\nA,0.5,0\r\nB,1.5,0\r\nC,9,-2.25",
        "sep=;\nname;x;y\nA;0,5;0\nB;1,5;0\nC;9;−2,25\n;;\n",
        "Access points,,\n\n,,\nname,x,y,\nA,0.5,0,\n\nB, 1.5, 0,\nC,9,-2.25,\n",
        'y\tremarks\tx\tlabel\n0\t"a, b\nc"\t0.5\tA\n0\t\t1.5\tB\n-2.25\t\t9\tC\n',
        "# from a to b\n# name x y\nA  0.5 0\n# moved\nB\t1.5 0\nC 9e0 -2.25\n",
        '"","name","x","y"\n"1","A",0.5,0\n"2","B",1.5,0\n"3","C",9,-2.25\n',
    ],
)
def test_positions_read_the_same_however_they_were_saved(tmp_path, text):
    graph = graph_of(tmp_path, text, radius=1.0)
    assert (graph.names, named_edges(graph)) == (["A", "B", "C"], {"A-B": 1})
    assert graph.positions.tolist() == [[0.5, 0], [1.5, 0], [9, -2.25]]


def test_columns_are_named_by_heading_or_by_number(tmp_path):
    by_heading = graph_of(tmp_path, "who,east,north\nA,0,0\nB,1,0\n", radius=1.0, x="East", y="north", name="who")
    by_number = graph_of(tmp_path, "A,0,0\nB,1,0\n", radius=1.0, x=2, y=3, name=1)
    assert named_edges(by_heading) == named_edges(by_number) == {"A-B": 1}


def test_rounding_does_not_part_users_exactly_a_radius_apart(tmp_path):
    assert graph_of(tmp_path, "x,y\n" + "".join(f"0.{i},0\n" for i in range(10)), radius=0.1).edge_count == 9


@pytest.mark.parametrize(
    ("one", "other", "metres"),
    [
        ("0,0", "0,0.001", 111.3195),  # a degree on the WGS 84 equator is 111,319.5 m east and 110,574.3 m north
        ("0,0", "0.001,0", 110.5743),
        ("60,10", "60,10.001", 55.8000),
        ("0,179.9995", "0,-179.9995", 111.3195),
        ("0,359.9995", "0,0.0005", 111.3195),
        ("89.9995,0", "89.9995,180", 111.6940),
        ("-90,0", "-89.999,77", 111.6940),
        ("0,1", "0,10", 1_001_875),
    ],
)
def test_a_radius_is_in_metres_anywhere_on_the_globe(tmp_path, one, other, metres):
    text = f"lat,lon\n{one}\n{other}\n"
    near, far = (graph_of(tmp_path, text, radius=metres * scale) for scale in (1.00001, 0.99999))
    assert (near.edge_count, far.edge_count) == (1, 0)
    assert np.hypot(*np.diff(near.positions, axis=0)[0]) == pytest.approx(metres, rel=0.01)


def test_a_radius_past_half_the_globe_joins_opposite_places(tmp_path):
    assert graph_of(tmp_path, "lat,lon\n0,10\n0,-170\n", radius=4e7).edge_count == 1


def test_repeated_names_and_places_are_separate_users(tmp_path):
    graph = graph_of(tmp_path, "name,x,y\nA,0,0\nA,0,0\nA #2,5,5\n,7,7\n3,9,9\n", radius=1.0)
    assert graph.names == ["A", "A #3", "A #2", "3 #2", "3"]
    assert named_edges(graph) == {"A-A #3": 1}


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\n10,2,0.5\n2,10,0.5\n2,3,\n7,,\n3,3,9\n",
        "From;To;Weight\n10;2;0,5\n2;3;1\n7;7;1\n",
        "10 2 0.5\n2 3\n7\n",
        "10 2 {'weight': np.float64(0.5), 'colour': 'red'}\n2 3 {}\n7 7 {}\n",
        ",source,target,weight\n0,10,2.0,0.5\n1,2,3.0,1.0\n2,7,,\n",
    ],
)
def test_an_edge_list_counts_repeats_once_and_keeps_isolated_users(tmp_path, text):
    graph = graph_of(tmp_path, text)
    assert (graph.names, named_edges(graph)) == (["2", "3", "7", "10"], {"10-2": 0.5, "2-3": 1})


def test_users_named_like_headings_are_not_taken_for_them(tmp_path):
    assert named_edges(graph_of(tmp_path, "u v\nv w\nx y\ny w\n")) == {"u-v": 1, "v-w": 1, "x-y": 1, "w-y": 1}


def test_weights_can_be_left_out(tmp_path):
    assert graph_of(tmp_path, "source,target,weight\na,b,-61\nb,a,-64\n", weight="").weights is None


def test_dimacs_counts_from_one_and_keeps_isolated_users(tmp_path):
    graph = graph_of(tmp_path, "c a comment\np edge 4 4\nn 1 7\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n", "graph.txt")
    assert (graph.names, named_edges(graph)) == (["1", "2", "3", "4"], {"1-2": 1, "2-3": 1})


def test_graphml_from_networkx_keeps_order_labels_weights_and_places(tmp_path):
    network = nx.MultiDiGraph()
    network.add_nodes_from(
        [("n2", {"label": "Z", "x": 1, "y": 2.5}), ("n1", {"x": 0.5, "y": 0}), ("n0", {"x": 3, "y": 4})]
    )
    network.add_edges_from([("n2", "n1", {"weight": 2}), ("n1", "n2", {"weight": 2.0}), ("n1", "n0", {})])
    nx.write_graphml(network, file := io.BytesIO())
    graph = graph_of(tmp_path, file.getvalue())
    assert (graph.names, named_edges(graph)) == (["Z", "n1", "n0"], {"Z-n1": 2, "n0-n1": 1})
    assert graph.positions.tolist() == [[1, 2.5], [0.5, 0], [3, 4]]


def test_graphml_has_defaults_and_may_list_an_edge_before_its_nodes(tmp_path):
    key = '<key id="d" for="edge" attr.name="weight"><default>3</default></key>'
    text = graphml('<edge source="b" target="a"/><node id="a"/><node id="b"/>', key)
    graph = graph_of(tmp_path, text)
    assert (graph.names, named_edges(graph)) == (["a", "b"], {"a-b": 3})


def test_graphml_without_edges_is_joined_by_a_radius(tmp_path):
    write_graphml(random_graph(30, 10, 1e-9, seed=1), tmp_path / "places.graphml")
    graph = read_topology(FileTopology(path="places.graphml", radius=3.0), tmp_path)
    assert np.array_equal(graph.edges, random_graph(30, 10, 3, seed=1).edges)


def assert_survives_graphml(graph, folder):
    write_graphml(graph, folder / "out.graphml")
    again = read_topology(FileTopology(path="out.graphml"), folder)
    for part in ("size", "names", "edges", "weights", "positions"):
        assert np.array_equal(getattr(again, part), getattr(graph, part)), part
    assert list(nx.read_graphml(folder / "out.graphml")) == names_of(graph)


@pytest.mark.parametrize("graph", [lattice(1), lattice(10), random_graph(200, 10, 1.2, seed=3)])
def test_a_generated_graph_survives_graphml(tmp_path, graph):
    assert_survives_graphml(graph, tmp_path)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.text(max_size=6), st.floats(0, 1e15)), min_size=1, max_size=8))
def test_any_names_and_weights_survive_graphml(tmp_path_factory, spokes):
    rows = [
        f'hub,"<&{name.replace(chr(34), chr(34) * 2)}{user}",{weight!r}\n' for user, (name, weight) in enumerate(spokes)
    ]
    folder = tmp_path_factory.getbasetemp()
    graph = graph_of(folder, ["source,target,weight\n", *rows])
    assert len(set(graph.names)) == graph.size
    assert_survives_graphml(graph, folder)


def test_the_file_sets_the_users_and_their_names(tmp_path):
    path = tmp_path / write(tmp_path, "source,target\nhall,lab\nlab,gate\n")
    scenario = {"spectrum": {"availability": [0.5, 0.5]}, "groups": [{"rule": "lastra"}]}
    experiment = experiment_of(scenario | {"topology": {"kind": "file", "path": str(path)}})
    assert [experiment.place(user).name for user in range(experiment.users)] == ["hall", "lab", "gate"]


NEAR = {"radius": 100.0}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("Lat,Long_,X,Y\n1,2,3,4\n", NEAR, 'x = "X" and y = "Y", or latitude = "Lat" and longitude = "Long_"'),
        ("x,y,X\n1,2,3\n", NEAR, "several columns could be x"),
        ("X,Y\n-73.99,40.59\n-73.76,40.72\n", NEAR, "look like degrees"),
        ("1,2\n3,4\n", NEAR, "not clear what the columns are"),
        ("0.5,2.5\n3.5,2.5\n", {}, "not clear what the columns are"),
        ("a 1 2\nb 1 3\n", {}, "not clear what the columns are"),
        ("1 2 0,5\n2 3 1,5\n", {}, "not clear what the columns are"),
        ("left,right\na,b\n", {}, "not clear what the columns are"),
        ("x,y\n1,2\n", {}, "Set topology.radius"),
        ("x,y\n1,2\n", NEAR | {"name": "who"}, "no column 'who'"),
        ("x,y\n1,2\n3,\n", NEAR, "line 3: y is missing"),
        ("x,y\n1,2\nnan,3\n", NEAR, "line 3: x 'nan' is not a number"),
        ("x;y\n1,200;2\n5;3\n", NEAR, "line 2: .* decimals or thousands"),
        ("name,x,y\nHall, east,1,2\n", NEAR, "line 2: 4 values"),
        ('name,x,y\n"Hall,1,2\nLab,1,2\n', NEAR, "line 2: .* quote"),
        ('x,y,name\n1,2,"Hall\n3,4,Lab\n', NEAR, "line 2: .* quote"),
        ("name,x,y\nA,0,0\n#1,1,2\n", NEAR, "line 3: .* comment or data"),
        ("name,x,y\nA,1,2\nTotal,1,2\n", NEAR, "line 3: .* sum"),
        ("lat,lon\n95,0\n", NEAR, "line 2: latitude '95' is not a number from -90 to 90"),
        ("source,target\na,b\n", NEAR, "no use for topology.radius"),
        ("source,target\na,b\nExported today\n", {}, "line 3: .* not a row"),
        ("1 2 0.5\n2 3 1\n2 1 0.7\n", {}, "line 3: .* 0.7 here and 0.5 on line 1"),
        ("1 2 -1\n", {}, "line 1: weight '-1'"),
        ("1 2 inf\n", {}, "line 1: weight 'inf'"),
        ("p edge 3 3\ne 1 2\n", {}, "line 1: it promises 3 edges"),
        ("p edge 3 1\ne 0 2\n", {}, "line 2: '0' is not a node from 1 to 3"),
        ("p edge 99999999999 0\n", {}, "limit"),
        (graphml('<node id="a"/>\n<node id="a"/>'), {}, "line 4: the id 'a' is also on line 3"),
        (graphml('<node id="a"/><edge source="a" target="b"/>'), {}, "line 3: no node has the id 'b'"),
        (graphml("<node/>"), {}, "line 3: .* no 'id'"),
        (graphml('<node id="a"><graph/></node>'), {}, "one plain graph"),
        (graphml('<node id="a"/>')[:-5], {}, "not well-formed"),
        ('<!DOCTYPE g [<!ENTITY a "b">]>' + graphml('<node id="&a;"/>'), {}, "entity"),
        ("x,y\n1,2\n".encode("utf-16"), NEAR, "UTF-8"),
        (" \n", {}, "empty"),
    ],
)
def test_a_wrong_or_ambiguous_file_is_refused_with_its_place_and_cause(tmp_path, content, keys, message):
    with pytest.raises(InputError, match=f"input.csv.*{message}"):
        graph_of(tmp_path, content, **keys)
