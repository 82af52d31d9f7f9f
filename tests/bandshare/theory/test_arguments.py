"""The ways to describe a network, and what a mistake is told."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from bandshare import InputError, theory

TWO = {"availability": [0.2, 0.8]}


def test_a_network_may_be_a_name_a_file_a_dict_a_graph_or_a_number(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('spectrum.availability = [0.2, 0.8]\n[[groups]]\ncount = 10\nrule = "lastra"\n')
    table = {"spectrum": TWO, "groups": [{"count": 10, "rule": "lastra"}]}
    for scenario in ("network2", path, str(path), table):
        assert theory.equilibria(scenario) == [(2, 8)]
    for plain in (10, np.int64(10), nx.complete_graph(10), nx.complete_graph(10, nx.DiGraph)):
        assert theory.equilibria(plain, availability=(0.2, 0.8)) == [(2, 8)]


def test_a_round_chooses_the_spectrum_and_the_users():
    groups = [{"count": 5, "rule": "lastra"}, {"count": 5, "rule": "lastra", "join": 10}]
    table = {"spectrum": TWO, "groups": groups, "changes": [{"round": 20, "availability": [0.8, 0.2]}]}
    assert [theory.equilibria(table, round=round_) for round_ in (0, 10)] == [[(1, 4)], [(2, 8)]]
    assert theory.equilibria(table) == [(8, 2)]
    assert theory.equilibria(table, availability=[0.5, 0.5]) == [(5, 5)]
    assert theory.optimum(table, round=0).bands[5:].tolist() == [-1] * 5


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: theory.equilibria(10), "availability="),
        (lambda: theory.equilibria(**TWO), "number of users"),
        (lambda: theory.equilibria(10, availabilty=[1]), "Did you mean 'availability'"),
        (lambda: theory.equilibria(10, availability=[0.5, 2]), "availability.1"),
        (lambda: theory.equilibria("graphical"), "complete graph"),
        (lambda: theory.equilibria("network1", round=500), "0 to 499"),
        (lambda: theory.is_nash("network1", [9, 16, 25]), "3 values for 50 users"),
        (lambda: theory.is_nash(2, [1, 2], **TWO), "no band 2"),
        (lambda: theory.is_nash(2, [0.5, 1], **TWO), "whole numbers"),
        (lambda: theory.is_nash(nx.path_graph("ab"), {"a": 0}, **TWO), "user 'b'"),
        (lambda: theory.optimum(nx.Graph([(0, 1, {"weight": "x"})]), **TWO), "finite number"),
        (lambda: theory.potential(nx.path_graph(3), [0, 1, 0], **TWO), "only on a complete graph"),
        (lambda: theory.regret("network1"), "anti-coordination"),
        (lambda: theory.lastra_chain("network2"), "constant ε"),
        (lambda: theory.lastra_chain("network2", epsilon=0), "epsilon: 0"),
    ],
)
def test_a_mistake_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_importing_is_light_and_a_complete_graph_needs_no_scipy():
    code = (
        "import sys; from bandshare import theory; assert 'numpy' not in sys.modules; theory.optimum('network1'); "
        "assert not {'scipy', 'networkx'} & set(sys.modules); [getattr(theory, name) for name in theory.__all__]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
