import random
import shutil
import subprocess
from collections import Counter

import networkx as nx
import pytest

from incidence import InputError, System, load_all
from incidence.formats import dumps
from incidence.formats.graph6 import decode_graph6
from tests.formats.samples import weights_of

needs_nauty = pytest.mark.skipif(not shutil.which("nauty-geng"), reason="nauty is not installed")


def nauty(command, text=None):
    arguments = f"nauty-{command} -q".split()
    return subprocess.run(arguments, input=text, capture_output=True, text=True, check=True).stdout


def edges_of(graph):
    return Counter(map(frozenset, graph.edges()))


def test_against_networkx(read):
    rng = random.Random(0)
    for n in [*range(2, 18), 32, 62, 63, 64, 100] * 2:
        graph = nx.gnp_random_graph(n, rng.random() ** 3, seed=rng)
        system = read(nx.to_graph6_bytes(graph), "g6", 3)
        assert (system.n_vertices, weights_of(system)) == (n, edges_of(graph))
        assert dumps(system, "graph6").encode() == nx.to_graph6_bytes(graph, header=False).strip()
        graph = nx.MultiGraph(graph)
        graph.add_edges_from(rng.choices(range(n), k=2) for _ in range(rng.randint(0, 3)))
        system = read(nx.to_sparse6_bytes(graph), "s6", 3)
        assert (system.n_vertices, weights_of(system)) == (n, edges_of(graph))
        assert edges_of(nx.from_sparse6_bytes(dumps(system, "sparse6").encode())) == edges_of(graph)


@needs_nauty
@pytest.mark.parametrize(
    "source",
    ["geng 1", "geng 2", "geng 4", "geng 6 -h", "geng 8 0:4", "genrang -g -S1 -e5 16 300"],
)
def test_against_nauty(file_of, source):
    dense = nauty(source)
    sparse = nauty("copyg -s -x", dense)
    systems = list(load_all(file_of(dense, "g6"), 3))
    assert [system.name for system in systems] == dense.removeprefix(">>graph6<<").split()
    assert [dumps(system, "sparse6") for system in systems] == sparse.split()
    for text in (sparse, nauty("copyg -i", dense)):
        assert list(load_all(file_of(text, "s6"), 3)) == systems


def test_the_specifications_examples(read):
    line = bytes([68, 81, 99])
    assert read(line, "g6", 3).edges == ((0, 2), (1, 3), (0, 4), (3, 4))
    assert read(":Fa@x^\n", "s6", 3).edges == ((0, 1), (0, 2), (1, 2), (5, 6))
    for n, order in (30, [93]), (12345, [126, 66, 63, 120]):
        assert dumps(System(3, [], vertices=range(n)), "sparse6") == ":" + bytes(order).decode()
    with pytest.raises(InputError, match="460,175,067 vertices"):
        read(b":" + bytes([126, 126, 63, 90, 90, 90, 90, 90]), "s6", 3)


@pytest.mark.slow
@needs_nauty
def test_nautys_multigraphs_and_long_orders(file_of):
    for system in load_all(file_of(nauty("genrang -S1 -r4 -m3 -l2 8 50"), "s6"), 3):
        assert system.n_pins == 16
    text = nauty("genrang -S1 -r3 258048 1")
    (system,) = load_all(file_of(text, "s6"), 3)
    assert text.startswith(":~~")
    assert (system.n_vertices, system.n_edges, system.name) == (258_048, 387_072, None)
    assert set(Counter(system.hypergraph.members.tolist()).values()) == {3}


def test_files_as_saved(file_of):
    text = "\ufeff>>graph6<<Bw\r\n\r\n# a note\r\n  BO \r\n:Bd\r\n?"
    systems = list(load_all(file_of(text, "g6"), 3))
    assert [system.n_edges for system in systems] == [3, 1, 2, 0]
    assert systems[1] == System(3, [(0, 2)], vertices=range(3))
    assert list(load_all(file_of("", "g6"), 3)) == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("G?zT", "has 6 characters, and this has 4; it may be cut off"),
        ("Bww", "has 2 characters, and this has 3"),
        ("Bx", "padding bits"),
        ("B 1", "' ' in 'B 1' is not a graph6 or sparse6 character"),
        ("Bé", "'é' in"),
        ("~?", "cut off inside"),
        (":", "cut off inside"),
        ("&BP_", "digraph6"),
        (">>digraph6<<&BP_", "have no direction"),
        (":Fa@x^~~", "names a vertex beyond"),
        (":~?@c_GE", "cut off"),
    ],
)
def test_faults_name_the_line(refusal, line, cause):
    message = refusal("Bw\n" * 9 + f"{line}\nBw\n", "g6", 3)
    assert message.startswith("line 10: ")
    assert cause in message


def test_what_the_file_cannot_say(refusal):
    assert "pass --dim" in refusal("Bw", "g6")
    assert "line 1: edge {0, 1}: it has 2 vertices" in refusal("Bw", "g6", 2)
    assert "line 1: incremental" in refusal(";Bw", "s6", 3)


def test_a_cut_sparse6_file_is_noticed(refusal):
    # With 32 vertices each character is a whole unit, so no padding betrays the cut.
    text = nx.to_sparse6_bytes(nx.path_graph(32), header=False).strip()
    for length in range(1, len(text)):
        assert "cut off" in refusal(text[:length], "s6", 3)


def test_a_batch_has_one_order():
    with pytest.raises(InputError, match="differ in their number of vertices"):
        decode_graph6(["Bw", "Cw"])
