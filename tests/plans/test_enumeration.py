"""Blocks and plans against the enumeration of all vertex subsets."""

import random
from collections import Counter
from itertools import combinations

import networkx as nx
import pytest

from incidence import System
from incidence.realization.plan_blocks import blocks
from incidence.realization.plan_check import plan_faults
from incidence.realization.planning import plan
from incidence.rigidity import pebble_orientation
from tests.plans.brute import Brute, choices, maximal, random_system


def sized(quick, slow):
    return pytest.mark.parametrize("count", [quick, pytest.param(slow, marks=pytest.mark.slow)])


def edges_of(node):
    return frozenset(map(frozenset, node.edges))


def closed_sets(found):
    """The vertex sets of all sets of blocks that hold whatever they rest on."""
    sets = [frozenset()]
    for number, block in enumerate(found.blocks):
        sets += [part | {number} for part in sets if part.issuperset(block.rests_on)]
    return {frozenset(v for n in part for v in found.blocks[n].vertices) for part in sets[1:]}


def assert_follows_theorem17(found, brute):
    nodes = brute.nodes()
    assert {edges_of(root) for root in found.roots} == maximal(nodes)
    for node in found.rigid_nodes():
        proper = maximal([other for other in nodes if other < edges_of(node)])
        children = [edges_of(child) for child in node.children]
        if any(one & other for one, other in combinations(proper, 2)):
            assert len(set(children) & proper) == len(children) == 2
            assert children[0] & children[1]
        else:
            assert Counter(children) == Counter(proper)


def compare(system, seen):
    """Everything that a plan claims, for the pins or rows that it chose."""
    best, paper = plan(system), plan(system, "theorem17")
    whole = Brute(system)
    rigid_part = frozenset().union(*whole.rigid_sets())
    assert set(system.vertices) - set(best.flexible_vertices) == rigid_part
    assert not rigid_part or whole.is_rigid(rigid_part)
    if best.selection is None:
        brute = whole
    elif best.selection.unit == "pins":
        brute = Brute(best.subsystem)
    else:
        arrays = best.forest.blocks
        brute = Brute(system, rows=arrays.demands - arrays.redundant)
    rigid = set(brute.rigid_sets())
    assert all(a | b in rigid and (a & b in rigid or not a & b) for a, b in combinations(rigid, 2))
    assert closed_sets(best) == closed_sets(paper) == rigid
    assert best.max_fan_in == brute.optimum() <= paper.max_fan_in
    assert_follows_theorem17(paper, brute)
    assert paper.max_fan_in == max((node.fan_in for node in paper.rigid_nodes()), default=0)
    assert (paper.optimal is False) == (paper.max_fan_in > best.max_fan_in)
    assert plan_faults(best, system) == plan_faults(paper, system) == []
    seen["theorem 17 is worse"] += paper.max_fan_in > best.max_fan_in
    seen["minimally rigid"] += best.selection is None and not best.flexible_vertices
    seen["forest"] += bool(best.flexible_vertices and rigid_part)
    seen["overconstrained"] += best.selection is not None
    seen["counts lie"] += pebble_orientation(system).is_tight and bool(best.flexible_vertices)
    seen["several pins"] += any(
        system.weights[system.hypergraph.find(edge)] > 1 for b in best.blocks for edge in b.edges
    )


@sized(15, 400)
@pytest.mark.parametrize("d", [3, 4, 5])
def test_random_systems(d, count):
    rng, seen = random.Random(d), Counter()
    for _ in range(count):
        compare(random_system(rng, d, rng.randint(4, 7), rng.choice([0, 0, 0, 0, -1, 1, 2])), seen)
    assert all(seen[kind] for kind in ("minimally rigid", "forest", "overconstrained"))
    if count > 100:
        assert seen["theorem 17 is worse"]
        assert seen["several pins"]
        assert bool(seen["counts lie"]) == (d > 3)


def test_systems_with_known_verdicts(cases):
    from incidence import load_all

    seen = Counter()
    for system in load_all(cases / "verdicts.jsonl"):
        expected, found = system.metadata["expected"], plan(system, limit=200)
        assert (not found.flexible_vertices) == expected["rigid"]
        if expected["rigid"]:
            assert (found.selection is None) == expected["independent"]
        if system.n_vertices <= 6 and system.n_edges <= 12:
            compare(system, seen)
    assert seen["counts lie"] >= 5


@sized(12, 100)
@pytest.mark.parametrize("d", [3, 4])
def test_the_best_subsystem_is_found(d, count):
    rng, units = random.Random(d), Counter()
    while units.total() < count:
        system = random_system(rng, d, rng.randint(3, 5), rng.choice([1, 2]))
        everything = frozenset(system.vertices)
        if not Brute(system).is_rigid(everything):
            continue
        sizes = system.codimensions
        kept = [Brute(system, weights) for weights in choices(system, system.weights, sizes)]
        unit = "pins" if any(brute.is_rigid(everything) for brute in kept) else "rows"
        if unit == "rows":
            all_rows = choices(system, system.weights * sizes, [1] * system.n_edges)
            kept = [Brute(system, rows=rows) for rows in all_rows]
        least = min(brute.optimum() for brute in kept if brute.is_rigid(everything))
        found, guessed = plan(system), plan(system, limit=0)
        assert (found.max_fan_in, found.optimal, found.selection.unit) == (least, True, unit)
        assert found.selection.subsystem_exists == (unit == "pins")
        assert guessed.selection.unit == unit
        assert guessed.max_fan_in >= least
        assert guessed.optimal is None or guessed.max_fan_in == least
        assert plan_faults(guessed, system) == []
        units[unit] += 1
    assert units["pins"]


@sized(15, 400)
@pytest.mark.parametrize("d", [3, 4, 5])
def test_the_arrays_hold_a_row_basis_in_irreducible_blocks(d, count):
    rng = random.Random(d)
    for _ in range(count):
        system = random_system(rng, d, rng.randint(4, 7), rng.randint(-1, 5))
        found, graph = blocks(system), system.hypergraph
        rigid = Brute(system, rows=found.rows).rigid_sets()
        assert frozenset(graph.labels(found.vertices)) == frozenset().union(
            *Brute(system).rigid_sets()
        )
        solved = frozenset()
        for block in range(len(found)):
            larger = solved | set(graph.labels(found.vertices_of(block)))
            assert [part for part in rigid if solved < part <= larger] == [larger]
            touched = found.block_of[graph.members[graph.places(found.edges_of(block))]]
            assert sorted(found.parents_of(block)) == sorted(set(touched) - {block})
            assert found.rows[found.edges_of(block)].sum() == (d - 1) * len(larger - solved)
            solved = larger


def least_bound(found):
    """The schedule's rule in its plainest form: always the block with the fewest children."""
    graph, waiting, largest = nx.Graph(), dict(enumerate(found.blocks)), 0

    def fan_in(number):
        block = waiting[number]
        parts = {min(nx.node_connected_component(graph, parent)) for parent in block.rests_on}
        return len(block.edges) + len(parts)

    while waiting:
        ready = [n for n, block in waiting.items() if all(p in graph for p in block.rests_on)]
        number = min(ready, key=fan_in)
        largest = max(largest, fan_in(number))
        graph.add_node(number)
        graph.add_edges_from((number, parent) for parent in waiting.pop(number).rests_on)
    return largest


@sized(15, 600)
def test_blocks_that_must_wait(count):
    """Cycles of several lengths over many pinned vertices: too large to enumerate."""
    rng, worse = random.Random(0), 0
    for _ in range(count):
        n = rng.randint(5, 10)
        edges = [(vertex,) for vertex in range(n)]
        for _ in range(rng.randint(2, 12)):
            if length := rng.choice([0, 0, 3, 4, 4, 5]):
                edges += [(n + i, n + (i + 1) % length) for i in range(length)]
                edges += [(n + i, rng.randrange(min(n, 12))) for i in range(length)]
            else:
                edges += [(n, parent) for parent in rng.sample(range(n), 2)]
            n += length or 1
        best, paper = plan(System(3, edges)), plan(System(3, edges), "theorem17")
        assert best.max_fan_in == least_bound(best) == max(b.fan_in for b in best.blocks)
        assert paper.max_fan_in == max(block.fan_in for block in paper.blocks)
        worse += paper.max_fan_in > best.max_fan_in
    assert worse >= count // 4


@pytest.mark.slow
@pytest.mark.parametrize("d", [3, 4])
def test_every_graph_of_at_most_six_vertices_with_none_or_two_pinned(d):
    seen = Counter()
    for graph in nx.graph_atlas_g()[2:209]:
        for pinned in [], [(0,), (1,)]:
            compare(System(d, [*graph.edges, *pinned], vertices=graph), seen)
    assert seen["minimally rigid"] >= 10
