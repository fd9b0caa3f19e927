"""Slow and obvious answers, and inputs to ask them about. Nothing here uses the product's logic."""

import random
from functools import cache
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from flint import nmod_mat
from scipy.optimize import LinearConstraint, milp

from incidence import System

PRIME = 2**61 - 1


def few_then_many(few, many):
    """Run a test with `trials` small among the quick tests, and large among the slow ones."""
    return pytest.mark.parametrize("trials", [few, pytest.param(many, marks=pytest.mark.slow)])


def subsets(items):
    items = list(items)
    return (set(part) for size in range(len(items) + 1) for part in combinations(items, size))


def weighted_edges(system):
    return list(zip(system.edges, system.weights.tolist(), strict=True))


def slow_rank(system, seed=0):
    """The rank of the Jacobian of x = Σ bᵢpᵢ in p and b, less the number of the b."""
    draw, d = random.Random(seed), system.d
    points = {v: [draw.randrange(PRIME) for _ in range(d)] for v in system.vertices}
    column = {v: d * number for number, v in enumerate(system.vertices)}
    pins = [edge for edge, weight in weighted_edges(system) for _ in range(weight)]
    n_coefficients = sum(map(len, pins))
    rows, first = [], d * len(points)
    for edge in pins:
        coefficients = [draw.randrange(PRIME) for _ in edge]
        for axis in range(d):
            row = [0] * (d * len(points) + n_coefficients)
            for place, vertex in enumerate(edge):
                row[column[vertex] + axis] = coefficients[place]
                row[first + place] = points[vertex][axis]
            rows.append(row)
        first += len(edge)
    return nmod_mat(rows, PRIME).rank() - n_coefficients if rows else 0


def is_sparse_by_subsets(vertices, copies, k, l=0):
    """`copies` lists (hyperedge, multiplicity)."""
    for part in subsets(vertices):
        spanned = sum(count for edge, count in copies if part.issuperset(edge))
        if spanned and spanned > k * len(part) - l:
            return False
    return True


def in_general_position(system):
    return all(
        sum(weight for edge, weight in weighted_edges(system) if part.issuperset(edge)) <= len(part)
        for part in subsets(system.vertices)
        if len(part) < system.d
    )


def has_labeling_by_programme(system):
    """Condition (2) word for word: a 0/1 variable for each row, tail and compatible map."""
    d, groups = system.d, {}
    variables = [
        (number, pin, row, tail, map_)
        for number, (edge, weight) in enumerate(weighted_edges(system))
        for pin, row, tail in product(range(weight), range(d - len(edge)), edge)
        for map_ in [*range(len(edge) - 1), len(edge) - 1 + row]
    ]
    for index, (number, pin, row, tail, map_) in enumerate(variables):
        for key in (
            ("once", number, pin, row),
            ("tail", tail, map_),
            ("2a", number, pin, map_),
            ("2b", number, row, tail),
        ):
            groups.setdefault(key, []).append(index)
    matrix = np.zeros((len(groups), len(variables)))
    for line, indices in zip(matrix, groups.values(), strict=True):
        line[indices] = 1
    lower = [key[0] == "once" for key in groups]
    constraints = LinearConstraint(matrix, lower, 1)
    return milp(np.zeros(len(variables)), constraints=constraints, integrality=1).success


def random_system(seed, dimensions=(2, 3, 4, 5, 6), most_vertices=7, fill=None):
    """Mixed sizes and weights, with about `fill` constraints for each unknown."""
    draw = random.Random(seed)
    d, n = draw.choice(dimensions), draw.randint(2, most_vertices)
    possible = range(1, min(d - 1, n) + 1)
    sizes = draw.sample(possible, draw.randint(1, len(possible)))
    target = (fill or draw.choice([0.5, 0.9, 1, 1, 1.2, 3])) * (d - 1) * n
    edges = []
    while sum(d - len(edge) for edge in edges) < target:
        repeat = edges and draw.random() < 0.15
        edges.append(edges[-1] if repeat else draw.sample(range(n), draw.choice(sizes)))
    return System(d, edges, vertices=range(n))


@cache
def all_graphs(n, m):
    """The edge lists of the graphs with n ≤ 8 vertices and m edges, up to isomorphism."""
    atlas = [list(g.edges) for g in nx.graph_atlas_g() if len(g) == min(n, 7)]
    if n <= 7:
        return [edges for edges in atlas if len(edges) == m]
    pynauty, found = pytest.importorskip("pynauty"), {}
    for edges in atlas:
        for neighbours in combinations(range(7), m - len(edges)) if len(edges) <= m else ():
            larger = edges + [(vertex, 7) for vertex in neighbours]
            adjacency = {u: [b for a, b in larger if a == u] for u in range(8)}
            found[pynauty.certificate(pynauty.Graph(8, adjacency_dict=adjacency))] = larger
    return list(found.values())
