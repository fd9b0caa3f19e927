import dataclasses
import random

import numpy as np
import pytest

from incidence import System
from pebblegame import Hypergraph, Labeling, Overload, capped_orientation, find_labeling
from pebblegame.checkers import labeling_fault, overload_fault
from pebblegame.labeling import has_labeling
from tests.oracles import (
    few_then_many,
    has_labeling_by_programme,
    is_sparse_by_subsets,
    random_system,
    weighted_edges,
)


@few_then_many(40, 120)
def test_a_labeling_is_found_exactly_when_an_integer_programme_finds_one(trials):
    answers = []
    for seed in range(1500):
        system = random_system(seed, most_vertices=5, fill=1)
        d, graph = system.d, system.hypergraph
        copies = [(edge, m * (d - len(edge))) for edge, m in weighted_edges(system)]
        tight = system.n_constraints == system.n_unknowns
        if len(answers) == trials:
            break
        if not (tight and is_sparse_by_subsets(graph.vertices, copies, d - 1)):
            continue
        result = find_labeling(graph, d)
        answers.append(has_labeling_by_programme(system))
        assert has_labeling(capped_orientation(graph, d)) is answers[-1]
        if answers[-1]:
            assert labeling_fault(result) is None
        else:
            assert isinstance(result, Overload)
            caps = system.codimensions.tolist()
            assert overload_fault(graph, d - 1, graph.copies(d).tolist(), caps, result) is None
    assert set(answers) == {True, False}


def planted_multi_pinned(seed, n):
    """Hyperedges with 1 < m < s < d − 1, on which the first colouring can fail."""
    draw = random.Random(seed)
    d = draw.randint(5, 8)
    free, edges = [d - 1] * n, []
    while sum(free):
        size = draw.randint(3, min(d - 2, n))
        weight = draw.randint(2, size - 1)
        edge = sorted(range(n), key=lambda v: (not free[v], draw.random()))[:size]
        room = [v for v in edge for _ in range(min(free[v], d - size))]
        if len(room) < weight * (d - size):
            tails = [edge[0]]
            edges.append([edge[0], *draw.sample([v for v in range(n) if v != edge[0]], d - 2)])
        else:
            tails = draw.sample(room, weight * (d - size))
            edges += [edge] * weight
        for tail in tails:
            free[tail] -= 1
    return System(d, edges)


@pytest.mark.parametrize(
    ("trials", "n"), [(60, 9), (3, 300), pytest.param(5000, 9, marks=pytest.mark.slow)]
)
def test_recolouring_labels_hyperedges_with_several_pins(trials, n):
    labeled = 0
    for seed in range(trials):
        system = planted_multi_pinned(seed, n)
        if capped_orientation(system.hypergraph, system.d).is_tight:
            assert labeling_fault(find_labeling(system.hypergraph, system.d)) is None
            labeled += 1
    assert labeled > trials / 2


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, None),
        ({"tail": [0, 0, 0, 1, 0, 1]}, "more than 3"),
        ({"map": [0, 0, 0, 2, 2, 1]}, "twice in one map"),
        ({"row": [1, 0, 1, 0, 0, 0]}, "outside its C"),
        ({"pin": [0, 0, 0, 0, 0, 0]}, "same label"),
        ({"pin": [0, 1, 0, 1, 0, 0], "row": [1, 0, 0, 1, 0, 0]}, "(2a)"),
        ({"pin": [0, 0, 1, 2, 0, 0]}, "not a row"),
    ],
)
def test_the_checker_finds_each_fault(changes, fault):
    graph = Hypergraph([(0, 1), (0, 1, 2), (0, 1, 3), (2,), (3,)], weights=[2, 1, 1, 1, 1])
    own = {
        "edge": [0, 0, 0, 0, 1, 2],
        "tail": [0, 0, 1, 1, 0, 1],
        "map": [0, 1, 0, 2, 2, 1],
        "pin": [0, 0, 1, 1, 0, 0],
        "row": [1, 0, 0, 1, 0, 0],
    }
    singles = {
        "edge": [3, 3, 3, 4, 4, 4],
        "tail": [2, 2, 2, 3, 3, 3],
        "map": [0, 1, 2] * 2,
        "pin": [0] * 6,
        "row": [0, 1, 2] * 2,
    }
    arrays = {key: np.array((own | changes)[key] + singles[key]) for key in own}
    found = labeling_fault(Labeling(graph, 3, **arrays))
    assert found is None if fault is None else fault in found


def test_the_checker_finds_two_pins_with_one_row_on_one_tail():
    graph = Hypergraph([(0, 1), (1,)], weights=[2, 1])
    arrays = [0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 0, 0], [0, 0, 0, 1]
    labeling = Labeling(graph, 2, *map(np.array, arrays))
    assert "(2b)" in labeling_fault(labeling)
    assert labeling_fault(dataclasses.replace(labeling, row=labeling.row[:3]))
