import pickle
import random
from collections import defaultdict
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

from incidence import Framework, InputError, LimitError, System


def pins_by_edge(system):
    return {frozenset(edge): system.pins_of(k).tolist() for k, edge in enumerate(system.edges)}


def test_counts():
    system = System(4, [("a",), ("a", "b"), ("a", "b", "c")], weights=[1, 2, 3], vertices="abcd")
    assert (system.n_vertices, system.n_edges, system.n_pins) == (4, 3, 6)
    assert (system.n_unknowns, system.n_constraints) == (12, 3 + 4 + 3)
    assert system.edges_by_size == {1: 1, 2: 1, 3: 1}


def test_every_way_to_give_edges_agrees():
    edges = [(0, 1), (1, 2), (1, 0)]
    expected = System(3, edges[:2], weights=[2, 1])
    weighted = nx.Graph([(0, 1, {"weight": 2}), (1, 2)])
    for given in (edges, iter(edges), np.array(edges), nx.MultiGraph(edges), weighted):
        assert System(3, given) == expected
        assert hash(System(3, edges)) == hash(expected)
    assert System(4, edges) != expected


def test_every_way_to_give_pins_agrees():
    edges, rows = [(0, 1), (1, 2)], [[1, 2, 1], [3, 4, 1], [5, 6, 1]]
    expected = System(3, edges, pins=[rows[:2], rows[2]])
    assert expected.weights.tolist() == [2, 1]
    assert System(3, edges, weights=[2, 1], pins=np.array(rows)) == expected
    assert System(3, edges, weights=[2, 1]).with_pins([row[:2] for row in rows]) == expected
    assert System(3, [(0, 1), (1, 2), (1, 0)], pins=[rows[0], rows[2], rows[1]]) == expected
    assert expected.with_pins(None) != expected


def test_edits_agree_with_a_dict_of_pins():
    rng = random.Random(0)
    system, model = System(4, []), defaultdict(list)
    for step in range(300):
        action = rng.random()
        if action < 0.6 or not model:
            edge, pin = rng.sample("abcde", rng.randint(1, 3)), [step, 0, 0, 1]
            system = system.add_edge(edge, pins=pin)
            model[frozenset(edge)].append(pin)
        elif action < 0.95:
            edge = rng.choice(list(model))
            index = rng.randrange(len(model[edge]))
            system = system.remove_pin(edge, index)
            del model[edge][index]
        else:
            kept = set(system.vertices[1:])
            system = system.subsystem(kept)
            model = {edge: pins for edge, pins in model.items() if edge <= kept}
        model = defaultdict(list, {edge: pins for edge, pins in model.items() if pins})
        assert pins_by_edge(system) == model


def test_a_system_cannot_be_changed_even_after_pickling():
    pins, metadata = np.ones((1, 3)), {"tags": ["a"]}
    original = System(3, [(0, 1)], pins=pins, positions=np.eye(3)[:2], metadata=metadata)
    pins[0, 0] = 9
    metadata["tags"].append("b")
    for system in (original, pickle.loads(pickle.dumps(original))):
        assert (system.pins.tolist(), system.metadata) == ([[1, 1, 1]], {"tags": ["a"]})
        assert not any(a.flags.writeable for a in (system.pins, system.positions, system.weights))
        with pytest.raises(AttributeError):
            system.d = 4


def test_positions_follow_their_vertices():
    system = System(3, [("a", "b")], pins=[(1, 1)], positions={"b": (2, 2), "a": (0, 0)})
    assert system.subsystem(["b"]).positions.tolist() == [[2, 2, 1]]
    assert system.with_pins([(5, 5)]).positions is None
    assert system.add_edge(("b", "c"), pins=(1, 1)).positions is None


def test_from_codes_leaves_out_what_does_not_bind():
    codes = np.array([[1, 0, 2, 0], [0, 0, 0, 0], [1, 1, 1, 0], [0, 5, 0, 0], [3, 0, 1, 0]])
    signals = np.arange(15).reshape(5, 3)
    expected = System(3, [(0, 2), (1,)], pins=[signals[[0, 4]], signals[3]], vertices=range(4))
    for given in (codes, csr_array(codes)):
        assert System.from_codes(3, given, pins=signals) == expected


EDGE = System(3, [(0, 1)])


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: System(1, []), "at least 2"),
        (lambda: System(3.0, []), "whole number"),
        (lambda: System(3, [(0, 1), (0, 1, 2)]), "hyperedge 2: it has 3 vertices"),
        (lambda: System(3, [(0, 0)]), "repeated"),
        (lambda: System(3, ["ab"]), "expected a tuple"),
        (lambda: System(3, [(0, 1)], vertices=[0]), "not among"),
        (lambda: System(3, [(0, 1)], weights=[1.5]), "whole number of pins"),
        (lambda: System(3, [(0, 1)], weights=2, pins=[(1, 1)]), "weight is 2, but it has 1 pin"),
        (lambda: System(3, [(0,), (1,)], pins=[(1, 1)]), "pins for 1 of 2"),
        (lambda: System(3, [(0,), (1,)], pins=[(1, 1), []]), "hyperedge 2: its list"),
        (lambda: System(3, [(0,)], pins=[[(1, 1, 1), (0, 0, 0)]]), "pin 2 is the zero"),
        (lambda: EDGE.with_positions({0: (1, 1)}), "vertex 1 has no position"),
        (lambda: EDGE.with_weights([2]), "from 0 to all"),
        (lambda: EDGE.with_weights([np.nan]), "from 0 to all"),
        (lambda: EDGE.add_edge((1, 2), pins=(1, 1)), "either every hyperedge"),
        (lambda: EDGE.remove_pin((0,)), "no hyperedge"),
        (lambda: EDGE.remove_pin((0, 1), 1), "none of index 1"),
        (lambda: EDGE.subsystem([7]), "no vertex 7"),
        (lambda: EDGE.pins_of(0), "no pins"),
        (lambda: System.from_codes(3, [[np.nan]]), "finite"),
        (lambda: System.from_codes(4, [[4, 7, 9], [1, 2, 7]]), "atom numbers"),
        (lambda: Framework(EDGE, [(0, 0), (1, 1)]), "needs positions and pins"),
    ],
)
def test_faults(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


@pytest.mark.parametrize(("d", "n"), [(10**9, 1), (3, 10**9), (4000, 10**6)])
def test_limits(d, n):
    with pytest.raises(LimitError):
        System(d, [], vertices=range(n))


def test_a_frameworks_views():
    system = System(3, [("a", "b")], pins=[(1, 1)])
    framework = Framework(system, [(0, 0, 2), (4, 4, 7)])
    np.testing.assert_allclose(framework.position("b"), [4 / 9, 4 / 9, 7 / 9])
    assert framework.affine().tolist() == [[0, 0], [Fraction(4, 7)] * 2]
    assert (framework.is_exact, framework.is_real) == (True, True)
    assert "b: (0.444444 : 0.444444 : 0.777778)" in str(framework)
    distant = Framework(system, [(0, 0, 1), (1j, 1j, 0)])
    assert (distant.is_exact, distant.is_real) == (False, False)
    with pytest.raises(InputError, match="'b' is at infinity"):
        distant.affine()
