"""The SymPy layer, and the flexes of a large framework."""

import tracemalloc
from collections.abc import Iterator

import networkx as nx
from sympy import Matrix
from sympy.core.cache import clear_cache

from benchmarks.harness import Row, duration, seconds, speedup
from incidence import System, symbolic
from incidence.rigidity.frameworks import analyse, random_framework
from incidence.symbolic.patterns import pattern

SECONDS_FOR_A_CONDITION = 10


def _derivation() -> Row:
    system = System(4, nx.random_regular_graph(3, 200, seed=0))
    matrices, variables = symbolic.incidence_matrices(system), symbolic.variables(system)
    columns = [[j - 1 for j in chosen] for chosen in symbolic.column_sets(4, 2)]
    results = {}

    def ours() -> None:
        clear_cache()
        pattern.cache_clear()
        results["ours"] = symbolic.equations(system), symbolic.jacobian(system)

    def plain() -> None:
        clear_cache()
        equations = Matrix([e[:, chosen].det() for e in matrices.values() for chosen in columns])
        results["plain"] = list(equations), equations.jacobian(variables)

    times = seconds(ours, repeats=3), seconds(plain, repeats=1)
    (equations, jacobian), (plain_equations, plain_jacobian) = results.values()
    assert equations == [equation.expand() for equation in plain_equations]
    assert jacobian.todok() == plain_jacobian.todok()
    work = "Equations and Jacobian, d = 4, cubic graph of 200 vertices"
    return speedup(work, times[0], "SymPy det and jacobian", times[1], 20)


def _pure_condition(name: str, system: System) -> Row:
    terms = []

    def work() -> None:
        terms[:] = [factor.n_terms for factor in symbolic.pure_condition(system).factors]

    time = seconds(work, repeats=2)
    result = f"factors: {len(terms)}, the longest of {max(terms):,} terms"
    goal, met = f"{SECONDS_FOR_A_CONDITION} s", time < SECONDS_FOR_A_CONDITION
    return Row(f"Factored pure condition of {name}", duration(time), "", result, goal, met)


def _flexes(name: str, d: int, graph: nx.Graph) -> Row:
    graph.remove_edge(*next(iter(graph.edges)))
    system = System(d, graph)
    framework, found = random_framework(system), []
    time = seconds(lambda: found.append(analyse(framework).flexes), repeats=1)
    assert len(found[0]) == d - 2
    tracemalloc.start()
    _ = analyse(framework).flexes
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    dense = 8 * system.n_constraints * system.n_unknowns / 2**20
    work = f"Rank and flexes in doubles, d = {d}, {name} of 10,000 vertices less an edge"
    result = f"{peak:,.0f} MB; the dense matrix would take {dense:,.0f} MB"
    return Row(work, duration(time), "", result, "no dense matrix", peak < dense / 4)


def run() -> Iterator[Row]:
    yield _derivation()
    example_3 = System(3, [(1,), (2,), (1, 3), (2, 4), (3, 4), (3, 4)])
    yield _pure_condition("Example 3", example_3)
    yield _pure_condition("K4, d = 4", System(4, nx.complete_graph(4)))
    yield _pure_condition("K5, d = 3", System(3, nx.complete_graph(5)))
    yield _flexes("torus grid", 3, nx.grid_2d_graph(100, 100, periodic=True))
    yield _flexes("random cubic graph", 4, nx.random_regular_graph(3, 10_000, seed=0))
