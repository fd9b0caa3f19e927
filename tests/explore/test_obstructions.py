import json
import lzma
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import incidence
from incidence import System
from incidence.explore import (
    Enumeration,
    census,
    hidden_dependencies,
    in_general_position,
    random_tight,
)
from incidence.rigidity.obstructions import FAMILIES, find_obstruction
from tests.oracles import random_system, slow_rank, weighted_edges

FINDINGS = Path(__file__).parents[2] / "findings"


def fan(apex, path):
    return [*nx.utils.pairwise(path), *((apex, v) for v in path[::2])]


EXAMPLES = {
    "hinge": System(4, nx.complete_bipartite_graph(2, 5)),
    "flat": System(4, nx.windmill_graph(4, 3)),
    "cone": System(4, nx.from_graph6_bytes(b"EEjw")),
    "hanging cone": System(4, nx.from_graph6_bytes(b"F?ovw")),
    "pencil": System(4, [*combinations(range(6), 3)][:18] + [(0, "v", k) for k in (1, 2, 3)]),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_has_a_dependent_example(name):
    system = EXAMPLES[name]
    assert find_obstruction(system).name == name
    assert slow_rank(system) < system.n_constraints


def assert_sound(system):
    """Any obstruction's slides are as few pins as it says, and as many motions."""
    if (found := find_obstruction(system)) is None:
        return False
    assert system.n_unknowns - slow_rank(system) >= len(found.slides) > found.allowed
    assert found.allowed == system.n_unknowns - system.n_constraints
    for slide in found.slides:
        if slide.apex is not None:
            moved = set(slide.vertices)
            pins = sum(
                w for e, w in weighted_edges(system) if moved & set(e) and slide.apex not in e
            )
            assert pins == len(moved) - 1
            assert slide.apex not in moved
    return True


def test_no_obstruction_fires_on_an_independent_system():
    systems = [random_system(seed, fill=0.6 + seed % 4 / 10) for seed in range(600)]
    systems += [random_tight(6, 6, (1, 2, 3, 4, 5), 3, seed) for seed in range(100)]
    systems += [System(d, nx.cycle_graph(n)) for d in (3, 4, 7) for n in range(3, 12)]
    assert sum(map(assert_sound, systems)) > 50


@pytest.mark.parametrize(
    "space",
    [
        (3, range(1, 5), (1, 2), 2),
        (4, range(3, 9), 2, 1),
        (4, 4, (2, 3), 2),
        (5, 5, 4, 4),
        pytest.param((4, 10, 2, 1), marks=pytest.mark.slow),
        pytest.param((4, 5, (1, 2, 3), 1), marks=pytest.mark.slow),
        pytest.param((5, 5, (2, 3, 4), 1), marks=pytest.mark.slow),
    ],
)
def test_no_independent_system_of_a_census_has_one(space):
    source = Enumeration(*space, excess=(None, 0), min_degree=1 + (space[1] == 10))
    wrong = census(source, lambda r: r.independent and find_obstruction(r.system), jobs=1)
    assert wrong.total("examined") > 50
    assert wrong.total("kept") == 0


def test_a_vertex_slides_in_the_meet_of_two_planes():
    # Two pins each fix nothing more than that v is on a line.
    found = find_obstruction(
        System(4, [(0,), (1,), (2,), (3,), (0, 1, "v"), (2, 3, "v")], weights=[1, 1, 1, 1, 1, 2])
    )
    assert [str(slide) for slide in found.slides] == ["v along all its hyperedges"]


@pytest.mark.parametrize(
    ("space", "total"),
    [
        ((4, range(2, 9)), 47),
        ((5, range(2, 10)), 118),
        ((5, range(2, 7), 3), 56),
        pytest.param((4, range(2, 11)), 2134, marks=pytest.mark.slow),
    ],
)
def test_every_hidden_dependence_is_explained(space, total):
    found = hidden_dependencies(*space, jobs=1)
    assert found.total("kept") == total
    assert set(found.to_pandas().obstruction) <= set(FAMILIES)
    assert all(map(assert_sound, list(found.systems())[-50:]))


def test_the_stored_catalogue_is_the_computed_one():
    stored = [
        nx.from_graph6_bytes(line)
        for path in FINDINGS.glob("hidden/d4-graphs.*.g6.xz")
        for line in lzma.decompress(path.read_bytes()).split()
        if line[0] - 63 <= 8
    ]
    computed = [nx.Graph(s.edges) for s in hidden_dependencies(4, range(2, 9)).systems()]
    assert len(stored) == len(computed)
    assert all(any(nx.is_isomorphic(graph, other) for other in stored) for graph in computed)


def test_a_large_cone_is_found():
    n = 20_001
    system = System(4, [*fan("apex", range(n)), ("apex", 1), ("apex", 3)])
    found = find_obstruction(system)
    assert (found.name, len(found.slides[0].vertices)) == ("cone", n)


def test_check_explain_reports_it_in_the_users_labels(cli, tmp_path):
    path = tmp_path / "windmill.json"
    incidence.save(System(4, nx.relabel_nodes(nx.windmill_graph(4, 3), {0: "hub"})), path)
    assert "Flat: " in cli("check", path, "--explain").out
    found = json.loads(cli("check", path, "--explain", "--json").out)["explanation"]["dependent"]
    assert (found["obstruction"]["name"], found["obstruction"]["allowed"]) == ("flat", 3)
    assert [slide["apex"] for slide in found["obstruction"]["slides"]] == ["hub"] * 4


def test_a_count_comes_before_an_obstruction():
    explanation = incidence.explain(System(3, [(0, 1), (0, 2), (0, 3)], weights=2))
    assert explanation.obstruction is None
    assert "room" in explanation.cause


@pytest.mark.parametrize("n", [6, pytest.param(8, marks=pytest.mark.slow)])
def test_pins_in_general_position_do_not_save_the_theorem(n):
    failures = list(census(Enumeration(4, n), "theorem12 and not rigid").systems())
    assert len(failures) == {6: 5, 8: 130}[n]
    rng = np.random.default_rng(0)
    for system in failures:
        points = rng.integers(-(10**6), 10**6, (n, 4))
        pins = [rng.integers(1, 10**6, 2) @ points[list(edge)] for edge in system.edges]
        assert in_general_position(pins)
