"""All realizations, and their number."""

import math
import signal
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

import incidence
from incidence import System, count_realizations, realizations
from tests.oracles import random_system
from tests.realization.systems import (
    CORNER,
    K5,
    TRIANGLE,
    assert_realizes,
    gap,
    planted,
    quadratic_triangle,
    triangles,
    with_random_pins,
)

QUICK = "d3_K5 d3_octahedron d3_C7_12 d3_double_n7 d3_red_K5_plus2 d4_K33 d4_K4 d4_cube"
QUICK += " d5_mixed_n7 d5_s2_n9 d5_s3_n5 paper_example3"
LARGE = "d3_C8_12 d3_C10_13 d3_C12_13 d4_s3_n7 d5_s3_n8"


def counts(found):
    return {"n_complex": found.n_complex, "n_real": found.n_real}


@pytest.mark.parametrize("name", QUICK.split())
def test_known_counts(cases, name):
    system = incidence.load(cases / "realizations" / f"{name}.json")
    found = realizations(system)
    assert counts(found) == system.metadata["expected"]
    assert found.complete
    assert int(count_realizations(system.with_pins(None))) == found.n_complex
    assert [one.is_real for one in found.complex] == [
        i < found.n_real for i in range(found.n_complex)
    ]
    for one in found.complex:
        assert_realizes(one)
    assert all(gap(a.positions, b.positions) > 1e-6 for a, b in combinations(found.complex, 2))


@pytest.mark.slow
@pytest.mark.parametrize("name", QUICK.split() + LARGE.split())
def test_known_counts_from_twenty_seeds(cases, name):
    system = incidence.load(cases / "realizations" / f"{name}.json")
    for seed in range(20):
        found = realizations(system, seed=seed, exact=False)
        assert counts(found) == system.metadata["expected"], seed
        assert found.complete


def test_every_case_is_tested(cases):
    names = {path.stem for path in (cases / "realizations").iterdir()}
    assert names == {*QUICK.split(), *LARGE.split()}


def assert_planted_is_found(seeds):
    solved = 0
    for seed in seeds:
        graph = random_system(seed, most_vertices=6)
        edges = [e for e, w in zip(graph.edges, graph.weights, strict=True) for _ in range(w)]
        system, points = planted(graph.d, edges, seed) if edges else (graph, None)
        if edges and incidence.check(system).rigid:
            found = realizations(system, seed=seed)
            assert found.complete, seed
            assert min(gap(one.positions, points) for one in found.real) < 1e-6, seed
            if not incidence.check(system).redundancy:
                assert found.n_complex == count_realizations(system, seed=seed).n_complex, seed
            solved += 1
    assert solved > len(seeds) // 10


def test_a_planted_framework_is_among_the_solutions():
    assert_planted_is_found(range(80))


@pytest.mark.slow
def test_many_planted_frameworks():
    assert_planted_is_found(range(80, 1200))


def test_counts_multiply_over_blocks():
    system, points = planted(3, triangles(6))
    count, found = count_realizations(system), realizations(system)
    assert sorted(count.factors) == [1] * 3 + [2] * 6
    assert found.n_complex == count.n_complex == 64
    assert min(gap(one.positions, points) for one in found.real) < 1e-8


def test_a_shared_parent_lowers_the_count():
    """With two lines through one vertex, one solution of the triangle is degenerate."""
    edges = [(0,), (3, 4), (4, 5), (3, 5), (0, 3), (0, 4), (0, 5)]
    assert count_realizations(System(3, edges)).n_complex == 1
    assert realizations(with_random_pins(3, edges)).n_complex == 1


def test_counts_that_are_not_a_number_of_solutions():
    assert count_realizations(System(3, nx.complete_graph(6))).n_complex == 0
    assert count_realizations(System(4, nx.from_graph6_bytes(b"EEzg"))).n_complex == 0
    flexible = count_realizations(System(3, [(0, 1)]))
    assert (flexible.n_complex, flexible.dof) == (None, 3)
    with pytest.raises(incidence.NoAnswerError):
        int(flexible)


def test_a_huge_count_is_given_but_not_listed():
    system = with_random_pins(3, triangles(200))
    count = count_realizations(system)
    assert count.n_complex == 2**200
    assert count.to_json()["n_complex"] == str(2**200)
    with pytest.raises(incidence.LimitError, match="too many to list"):
        realizations(system)


def test_a_block_past_the_limit_is_refused():
    with pytest.raises(incidence.LimitError, match="600 unknowns"):
        count_realizations(System(3, nx.circulant_graph(300, [1, 2])))


def test_threads_and_seeds_change_nothing(cases):
    system = incidence.load(cases / "realizations" / "d3_C8_12.json")
    one, other = realizations(system, threads=1), realizations(system, threads=3, seed=5)
    assert counts(one) == counts(other) == system.metadata["expected"]
    for a, b in zip(one.complex, other.complex, strict=True):
        assert np.abs(a.positions - b.positions).max() < 1e-8


def test_ctrl_c_keeps_what_was_found():
    system = with_random_pins(3, nx.circulant_graph(16, [1, 3]))
    pressed = []

    def press_once(done, total):
        if done > 30 and not pressed:
            pressed.append(done)
            signal.raise_signal(signal.SIGINT)

    found = realizations(system, progress=press_once, interruptible=True)
    assert (found.stopped, found.complete) == ("interrupt", False)
    assert found.n_complex > 0
    assert_realizes(found.complex[-1])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    pressed.clear()
    with pytest.raises(KeyboardInterrupt):
        realizations(system, progress=press_once)


def test_a_time_limit_gives_a_lower_bound():
    count = count_realizations(System(3, nx.circulant_graph(30, [1, 4])), time_limit=1e-9)
    assert (count.complete, count.stopped) == (False, "time limit")
    assert "at least" in str(count)


@pytest.mark.parametrize(
    ("d", "edges"),
    [
        (3, list(combinations(range(6), 2))),
        (3, K5 + [(0, 1)] * 3),
        # It has no minimally rigid subsystem, so rows are selected.
        (4, list(nx.wheel_graph(5).edges)),
        (4, list(combinations(range(6), 2))),
    ],
)
def test_spare_pins_leave_the_planted_solution(d, edges):
    system, points = planted(d, edges)
    found = realizations(system)
    assert (found.n_complex, found.globally_rigid) == (1, True)
    assert gap(found.real[0].positions, points) < 1e-9


def test_an_overconstrained_system_need_not_be_globally_rigid():
    system, _ = planted(3, [*TRIANGLE, (0, 1)])
    found = realizations(system)
    assert (found.n_real, found.globally_rigid) == (2, False)


@pytest.mark.parametrize("wrong", range(15))
def test_the_wrong_pin_is_named(wrong):
    system, _ = planted(3, list(combinations("abcdef", 2)))
    pins = system.pins.copy()
    pins[wrong] += 0.2
    found = realizations(system.with_pins(pins))
    assert (found.n_complex, found.complete) == (0, True)
    assert found.disagreeing == ((system.edges[wrong], 0),)


def test_a_flexible_system_gives_an_example():
    found = realizations(with_random_pins(3, K5[:-1]))
    assert (found.n_complex, found.dof, found.globally_rigid) == (0, 1, False)
    assert_realizes(found.example)


def test_equal_pins_give_no_degenerate_point(cases):
    system = incidence.load(cases / "realizations" / "d3_K5.json")
    pins = system.pins.astype(float)
    pins[0] = pins[1]
    for seed in range(5):
        found = realizations(system.with_pins(pins), seed=seed)
        # Of the six generic solutions, one has two coincident points here.
        assert (found.n_complex, found.n_real, found.complete) == (5, 5, True)
        assert "special" in found.notes[0]
        for one in found.complex:
            assert_realizes(one)


def test_collinear_pins_give_a_family():
    system = with_random_pins(3, K5)
    found = realizations(system.with_pins(system.pins * [1, 1, 0]))
    assert (found.n_complex, found.complete) == (0, False)
    assert "not isolated" in found.notes[0]
    assert_realizes(found.example)


def test_real_complex_and_double_solutions_of_a_quadratic():
    """The slopes agree when a/(a − 1) − t = 4/a, that is (1 − t)a² + (t − 4)a + 4 = 0."""
    for t in 2, -3, -9:
        found = realizations(quadratic_triangle(t))
        roots = np.roots([1 - t, t - 4, 4])
        assert found.n_real == 2 * np.isreal(roots).all()
        values = [one.position(3)[0] / one.position(3)[2] for one in found.complex]
        assert np.abs(np.subtract.outer(values, roots)).min(axis=0).max() < 1e-10
    for seed in range(5):
        double = realizations(quadratic_triangle(-8), seed=seed)
        assert (double.n_complex, double.n_real, double.complete) == (1, 1, False)
        assert double.real[0].position(3)[0] / double.real[0].position(3)[2] == pytest.approx(2 / 3)
        assert "multiple" in double.notes[0]
    assert realizations(quadratic_triangle(-8), certify=True).certified is False


def test_a_linear_block_with_special_pins():
    def solve(*pins):
        return realizations(System(3, CORNER, pins=[(0, 0), (4, 0), *pins]))

    assert solve((0, 1), (4, 1)).real[0].coordinates[2].tolist() == [0, 1, 0]
    degenerate, family = solve((1, 0), (2, 1)), solve((1, 0), (2, 0))
    assert (degenerate.n_complex, degenerate.complete) == (0, True)
    assert (family.n_complex, family.complete) == (0, False)
    assert_realizes(family.example)


@pytest.mark.parametrize(("scale", "shift"), [(10, [5e5, 5e6]), (1e-9, 0), (1e9, 0)])
def test_the_chart_does_not_matter(cases, scale, shift):
    system = incidence.load(cases / "realizations" / "d3_K5.json")
    pins = system.pins.astype(float)
    moved = realizations(system.with_pins(pins[:, :2] / pins[:, 2:] * scale + shift))
    assert counts(moved) == system.metadata["expected"]
    for one in realizations(system).real:
        distances = [np.abs((o.affine() - shift) / scale - one.affine()).max() for o in moved.real]
        assert min(distances) < 1e-5


def test_complex_pins():
    system = with_random_pins(3, K5)
    found = realizations(system.with_pins(system.pins + 1j * system.pins[::-1]), certify=True)
    assert (found.n_complex, found.n_real, found.certified) == (6, 0, True)
    assert_realizes(found.complex[0])


@pytest.mark.parametrize("bad", [{"time_limit": 0}, {"threads": 0}, {"tolerance": math.nan}])
def test_bad_options(bad):
    with pytest.raises(ValueError, match="must"):
        realizations(with_random_pins(3, K5), **bad)


@pytest.mark.parametrize("n", [20, 40])
def test_a_deep_plan_keeps_real_solutions_real(n):
    """The strip is linear, so it has as many real solutions as the block that it starts from."""
    system, _ = planted(3, [*K5, *((v - j, v) for v in range(5, n) for j in (1, 2))], seed=2)
    found, first = realizations(system), realizations(System(3, K5, pins=system.pins[:10]))
    assert found.complete
    assert counts(found) == counts(first)


def test_a_point_that_spare_pins_leave_of_a_family_is_listed():
    """Two of the three lines through vertex 3 are the same."""
    points = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [3, 0, 1.0]])
    for parents in permutations([0, 1, 2]):
        edges = [(0,), (1,), (2,), *((v, 3) for v in parents)]
        pins = [points[list(edge)].sum(axis=0) for edge in edges]
        (found,) = realizations(System(3, edges, pins=pins)).real
        assert gap(found.positions, points) < 1e-12
