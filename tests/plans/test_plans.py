"""Known plans, the checker, large systems, and what a plan shows."""

import json
import pickle
import random
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import incidence
from incidence import InputError, LimitError, System
from incidence.realization import plan_plane, planning
from incidence.realization.plan_blocks import RigidPart, blocks
from incidence.realization.plan_check import plan_faults
from incidence.realization.plan_growth import grow
from incidence.realization.plan_selection import rows_are_basis
from incidence.realization.planning import max_fan_in, plan
from incidence.rigidity.generic import GenericMatrix
from tests.plans.brute import Brute

EXAMPLES = Path(__file__).parents[2] / "examples"
SHARED_BASE = incidence.load(EXAMPLES / "shared_base.json")


def graph6(text, d):
    return System(d, nx.from_graph6_bytes(text.encode()))


def strip(n, back=(1, 2)):
    edges = [(vertex, vertex - step) for vertex in range(2, n) for step in back if step <= vertex]
    return System(3, [(0,), (1,), *edges])


def fan_ins(found):
    return sorted((node.fan_in for node in found.rigid_nodes() if node.fan_in), reverse=True)


def test_figure_5():
    system = incidence.load(EXAMPLES / "figure5.json")
    paper, best = plan(system, "theorem17"), plan(system)
    assert (fan_ins(paper), fan_ins(best)) == ([12, 7, 7, 2], [12, 7, 7])
    assert paper.optimal
    left, right = paper.roots[0].parts
    assert left.parts[0] is right.parts[0]
    assert paper.tree().count("as above") == 1


def test_theorem_17_is_not_always_optimal():
    paper, best = plan(SHARED_BASE, "theorem17"), plan(SHARED_BASE)
    assert (paper.max_fan_in, paper.optimal, best.max_fan_in, best.optimal) == (8, False, 7, True)
    assert [child.vertices for child in best.roots[0].parts] == [(0, 1, 2)]
    assert max_fan_in(SHARED_BASE) == Brute(SHARED_BASE).optimum() == 7


def test_fan_in_counts_hyperedges_and_not_pins():
    triangle = plan(System(3, [(0, 1), (1, 2), (0, 2)], weights=2))
    assert (triangle.max_fan_in, triangle.blocks[0].rows) == (3, (2, 2, 2))


@pytest.mark.parametrize("code", ["E?~w", "ECzw", "EEjw", "EEzg", "EQjw"])
def test_no_node_is_rigid_by_the_counts_alone(code):
    found = plan(graph6(code, 4))
    # The last has a K4, which is rigid.
    assert [len(block.vertices) for block in found.blocks] == [4] * (code == "EQjw")
    assert len(found.roots) == (4 if found.blocks else 9)
    assert 0 < found.error_bound < 1e-11


def test_the_cap_on_one_hyperedge():
    """Three doubly pinned edges at one vertex pass the plain count, and fix only that vertex."""
    system = System(3, [(0, 1), (0, 2), (0, 3), (1, 2), (2, 3)], weights=[2, 2, 2, 1, 1])
    assert Brute(system).rigid_sets() == []
    assert plan(system).flexible_vertices == (0, 1, 2, 3)


def test_a_fixed_vertex_need_not_be_in_a_rigid_subsystem():
    system = System(3, [(0,), (0, 1), (1, 2)], weights=[1, 1, 2])
    assert incidence.rigidity.fixed_vertices(system).tolist() == [True, True, False]
    assert plan(system).flexible_vertices == (1, 2)


def test_the_wheel_needs_rows():
    found = plan(incidence.load(EXAMPLES / "wheel.json"))
    assert (found.selection.unit, found.selection.subsystem_exists) == ("rows", False)
    assert sum(found.blocks[0].rows) == 15
    assert list(found.unused_rows.values()) == [1]


@pytest.mark.parametrize("limit", [0, 1000])
def test_a_subsystem_that_greed_can_miss(limit):
    found = plan(graph6("ETzg", 4), limit=limit)
    assert found.selection.unit == "pins"
    assert incidence.check(found.subsystem).minimally_rigid


def test_the_choice_of_rows_is_tested_by_rank():
    system = System(4, [(0, 1), (1, 2), (0, 2), (0,), (1,)])
    assert rows_are_basis(system, np.array([0, 2, 1, 3, 3]))
    assert not rows_are_basis(system, np.array([1, 1, 1, 3, 3]))
    # Both pass the counts; a pinned vertex has no reason to lie in the plane of a triangle's pins.
    assert not rows_are_basis(system, np.array([2, 2, 2, 3, 0]))


@pytest.mark.parametrize(("d", "n", "fan_in", "largest"), [(3, 30, 10, 5), (4, 30, 6, 4)])
def test_the_heuristic_finds_the_smallest_seed_of_a_complete_graph(d, n, fan_in, largest):
    system = System(d, nx.complete_graph(n))
    found = plan(system)
    assert (found.max_fan_in, found.optimal, found.selection.search) == (fan_in, None, "heuristic")
    assert incidence.check(found.subsystem).minimally_rigid
    assert np.diff(blocks(system).vertex_offsets).max() == largest


@pytest.mark.parametrize("d", [3, 4])
def test_growth_goes_on_after_a_block_too_large_for_it(d):
    rng, core = random.Random(0), nx.random_regular_graph(4 if d == 3 else 3, 300, seed=1)
    later = [(v, parent) for v in range(300, 400) for parent in rng.sample(range(v), 3)]
    system = System(d, [*core.edges, *later])
    found = blocks(system)
    assert rows_are_basis(system, found.rows)
    assert len(found) > 50


def assert_plans_the_rigid_part(system, found):
    rigid = blocks(system.with_weights(found.rows // system.codimensions))
    assert (len(rigid), rigid.redundant.sum()) == (len(found), 0)
    assert np.array_equal(found.block_of >= 0, RigidPart.of(system, 0).orientation.free == 0)
    assert all((found.parents_of(block) < block).all() for block in range(len(found)))


@pytest.mark.parametrize("copies", [1, 4])
def test_each_random_graph_starts_from_a_dense_core(copies, monkeypatch):
    monkeypatch.setattr(plan_plane, "LARGE", 1000)
    n, rng = 2400 // copies, np.random.default_rng(0)
    tours = [rng.permutation(n) + copy * n for copy in range(copies) for _ in range(3)]
    system = System(3, np.vstack([np.stack([tour, np.roll(tour, 1)], 1) for tour in tours]))
    found = plan(system).forest.blocks
    assert_plans_the_rigid_part(system, found)
    assert np.diff(found.vertex_offsets).max() < 0.4 * n


def test_a_large_graph_starts_from_its_densest_vertices(monkeypatch):
    monkeypatch.setattr(plan_plane, "LARGE", 1000)
    monkeypatch.setattr(plan_plane, "DENSEST", 5)
    edges = [(v, (v + step) % 1000) for v in range(1000) for step in (1, 2, 3)]
    found = blocks(System(3, [*edges, (500, 504)]))
    assert sorted(found.vertices_of(0).tolist()) == [*range(500, 505)]
    assert len(found) == 996


@pytest.mark.parametrize("large", [1, 10_000])
def test_the_heuristic_finds_the_rigid_part_in_the_plane(large, monkeypatch):
    for name, value in {"LARGE": large, "SAMPLE": 1, "DENSEST": 6}.items():
        monkeypatch.setattr(plan_plane, name, value)
    rng = random.Random(0)
    for _ in range(30):
        n = rng.randrange(3, 60)
        edges = [rng.sample(range(n), 1 + (rng.random() > 0.01)) for _ in range(3 * n // 2)]
        edges += rng.choices(edges, k=rng.randrange(2 * n))
        system = System(3, edges)
        found = plan_plane.plane_blocks(system, 0)
        assert_plans_the_rigid_part(system, found)
        # Too many rivals rule out the exhaustive search, so they must never be overcounted.
        assert plan_plane.rivals(found) <= RigidPart.of(system, 0).orientation.overloaded()[1].sum()


def test_growth_from_pinned_vertices_gives_the_pebble_games_plan(monkeypatch):
    def facts(system):
        found = plan(system, limit=0)
        parts = {frozenset(block.vertices): block.edges for block in found.blocks}
        return parts, found.max_fan_in, found.selection

    rng, systems = random.Random(0), []
    for n in range(4, 44):
        edges = [rng.sample(range(n), 2) for _ in range(rng.randrange(n, 2 * n))]
        systems.append(System(3, [(0,), (1,), (2,), *edges]))
    expected = list(map(facts, systems))
    monkeypatch.setattr(planning, "MANY_VERTICES", 0)
    assert list(map(facts, systems)) == expected
    assert len({selection for *_, selection in expected}) == 2


def test_pebbles_find_the_pieces_that_the_matrix_finds():
    rng, n_solved = random.Random(0), 0
    for n in range(5, 65):
        edges = [rng.sample(range(n), 2) for _ in range(rng.randrange(n, 3 * n))]
        system = System(3, edges + rng.choices(edges, k=rng.randrange(n)))
        start, answers = np.arange(system.n_vertices) < n % 3, []
        for source in system, GenericMatrix(system, np.random.default_rng(0)):
            solved, rows = start.copy(), np.zeros(system.n_edges, np.int64)
            grow(source, system.codimensions, solved, rows)
            answers.append((solved.tolist(), rows.tolist()))
        assert answers[0] == answers[1]
        n_solved += solved.sum()
    assert n_solved > 1000


def test_cores_are_taken_only_if_no_larger_than_a_piece_already_taken(monkeypatch):
    parts = [nx.random_regular_graph(5, 20, seed=seed) for seed in range(60)]
    system = System(3, nx.disjoint_union_all(parts))
    searched = np.diff(blocks(system).vertex_offsets).max()
    for name, value in {"LARGE": 100, "SAMPLE": 50, "DENSEST": 50}.items():
        monkeypatch.setattr(plan_plane, name, value)
    found = blocks(system)
    assert_plans_the_rigid_part(system, found)
    assert np.diff(found.vertex_offsets).max() <= searched


def test_growth_stands_in_for_the_rank_only_where_it_solves_all(monkeypatch):
    monkeypatch.setattr(planning, "MANY_VERTICES", 0)
    lattice = System(4, nx.triangular_lattice_graph(4, 6))
    assert plan_faults(plan(lattice, limit=0), lattice) == []
    # The second part passes the counts and is flexible.
    parts = nx.complete_graph(6), nx.from_graph6_bytes(b"EEzg")
    found = plan(System(4, nx.disjoint_union(*parts)), limit=0)
    assert found.flexible_vertices == tuple(range(6, 12))


def test_growth_finds_triangles_among_spare_pins():
    rng, edges = random.Random(0), [(0,), (1,), (2,)]
    for v in range(3, 30_000, 3):
        edges += [(v + i, v + (i + 1) % 3) for i in range(3)]
        edges += [(v + i, parent) for i, parent in enumerate(rng.sample(range(v), 3))]
        edges += [(v, rng.randrange(v))] * (rng.random() < 0.01)
    found = blocks(System(3, edges, vertices=rng.sample(range(30_000), 30_000)))
    assert len(found.flexible_vertices) == 0
    assert np.diff(found.vertex_offsets).max() == 3


def test_deep_plans():
    n = 12_000
    for system in strip(n), strip(n, back=(1, 2, 3)):
        for method in "optimal", "theorem17":
            found = plan(system, method)
            assert (len(found.blocks), found.max_fan_in) == (n, 4)
    assert found.blocks[-1].vertices == (n - 1,)
    assert len(str(found).splitlines()) < 100
    with pytest.raises(LimitError, match="10,000 nodes"):
        found.to_networkx()
    assert found.to_json()["nodes"] is None
    assert nx.is_arborescence(plan(strip(3000)).to_networkx())


def test_a_long_chain_of_fixed_vertices_is_not_rigid():
    n = 30_000
    found = blocks(System(3, [(v, v + 1) for v in range(n)], weights=2))
    assert (len(found), len(found.flexible_edges)) == (0, n)


def test_a_plan_that_is_exponential_as_a_tree_is_small_when_shared():
    edges = [(0,), (1,)] + [(v, v // 2 * 2 - back) for v in range(2, 60) for back in (1, 2)]
    graph = plan(System(3, edges), "theorem17").to_networkx()
    size = {}
    for node in reversed(list(nx.topological_sort(graph))):
        size[node] = 1 + sum(size[child] for child in graph[node])
    assert size[0] > 2**28
    assert len(graph) < 300


def test_systems_with_nothing_rigid():
    for method in "optimal", "theorem17":
        for system in System(3, []), System(3, [], vertices="ab"), System(2, [(0,)], weights=9):
            found = plan(system, method)
            assert found.max_fan_in == 0
            assert len(found.to_networkx()) == len(found.roots) == system.n_edges
            assert plan_faults(found, system) == []
            assert "maximum fan-in 0" in str(found)
            assert len(found.to_json()["nodes"]) == system.n_edges


def test_a_billion_pins():
    found = plan(System(3, [(0, 1), (1, 2), (0, 2)], weights=10**9))
    assert found.subsystem.weights.tolist() == [2, 2, 2]


def test_the_checker_finds_each_fault():
    def faults(change, system=SHARED_BASE):
        graph = plan(SHARED_BASE).to_networkx()
        change(graph)
        return " ".join(plan_faults(graph, system))

    def leaf(graph, edge):
        return next(node for node, own in graph.nodes(data="edge") if own == edge)

    def group(*edges):
        return lambda g: g.add_edges_from([(0, "x"), *(("x", leaf(g, edge)) for edge in edges)])

    assert faults(lambda graph: None) == ""
    assert "cycle" in faults(lambda graph: graph.add_edge(1, 0))
    assert "not induced" in faults(lambda graph: graph.remove_node(leaf(graph, (3, 4))))
    assert "x is not rigid" in faults(group((3, 4), (4, 5), (3, 5)))
    assert "x is not connected" in faults(group((0,), (1,)))
    assert "x is no larger" in faults(group((0,)))
    assert "not a hyperedge" in faults(lambda graph: graph.add_edge(0, "x"))
    assert "not maximal" in faults(lambda graph: graph.remove_node(0))
    assert "has no root" in faults(lambda graph: graph.clear())
    assert "repeated" in faults(lambda g: g.add_edges_from([("x", child) for child in g[0]]))
    assert "stated fan-in" in faults(lambda graph: graph.nodes[0].update(fan_in=3))
    assert "vertices of its leaves" in faults(lambda graph: graph.nodes[0].update(vertices=[0]))
    assert "not maximal" in faults(
        lambda graph: None, SHARED_BASE.add_edge((5, 6), 1).add_edge((6,))
    )
    assert plan_faults(plan(SHARED_BASE), strip(4)) == ["the plan is of another system"]


def test_the_checker_asks_the_rank():
    system = graph6("EEzg", 4)
    graph = nx.DiGraph(("root", edge) for edge in system.edges)
    nx.set_node_attributes(graph, {edge: edge for edge in system.edges}, "edge")
    assert "node root is not rigid" in plan_faults(graph, system)


def test_labels_and_display():
    a, b = ("x", 1), "<b>[red]"
    found = plan(System(3, [(a,), (b,), (a, 2), (b, 2), (2, "2")]))
    assert [block.vertices for block in found.blocks] == [(a,), (b,), (2,)]
    assert found.blocks[2].rests_on == (0, 1)
    assert found.blocks.index(found.blocks[2]) == 2
    assert len({*found.blocks, *found.blocks}) == 3
    assert found.blocks[2].edges == ((a, 2), (b, 2))
    assert found.tree() == "\n".join([
        "{('x', 1), '<b>[red]', 2}, fan-in 4",
        "├─ 2 hyperedges: {('x', 1), 2}, {'<b>[red]', 2}",
        "├─ {('x', 1)}, pinned",
        "└─ {'<b>[red]'}, pinned",
        "on their own, 1 hyperedge: {2, '2'}",
    ])  # fmt: skip
    assert found.tree(depth=1, lines=1) == "{('x', 1), '<b>[red]', 2}, fan-in 4 …\n… (cut off)"
    assert "<b>" not in found._repr_html_()
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_a_plan_whose_nodes_were_all_made_can_be_pickled():
    found = plan(strip(3000))
    assert len(found.rigid_nodes()) == 3000
    assert pickle.loads(pickle.dumps(found)).tree() == found.tree()


def test_bad_arguments():
    with pytest.raises(InputError, match="optimal or theorem17"):
        plan(SHARED_BASE, "best")
    with pytest.raises(InputError, match="expected a System"):
        plan(nx.complete_graph(5))
    with pytest.raises(InputError, match="at least 0"):
        plan(SHARED_BASE, limit=-1)
    with pytest.raises(InputError, match="the seed"):
        plan(SHARED_BASE, seed=0.5)


def test_the_command(cli, tmp_path):
    status, out, err = cli("plan", EXAMPLES / "shared_base.json", "--method", "theorem17")
    assert (status, err) == (0, "")
    assert "maximum fan-in 8 (not optimal: the default plan has 7)" in out

    path = tmp_path / "two.jsonl"
    complete = [{"d": 3, "edges": list(combinations(range(n), 2))} for n in (4, 6)]
    path.write_text("\n".join(map(json.dumps, complete)))
    status, out, _ = cli("plan", path, "--json", "--verify")
    flexible, spare = map(json.loads, out.splitlines())
    assert (flexible["blocks"], len(flexible["flexible_edges"])) == ([], 6)
    assert spare["selection"] == {"unit": "pins", "search": "exhaustive", "subsystem_exists": True}
    assert (spare["index"], spare["max_fan_in"], len(spare["unused"])) == (1, 10, 3)
    assert spare["nodes"] == [
        {"block": 1, "children": [1], "fan_in": 3},
        {"block": 0, "children": [], "fan_in": 10},
    ]
    assert "a heuristic" in cli("plan", path, "--limit", 10).out

    status, out, err = cli("plan", path, "--method", "other")
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_any_limit_is_accepted():
    assert plan(System(3, nx.complete_graph(6)), limit=10**30).selection.search == "exhaustive"
