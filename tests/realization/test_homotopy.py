"""The tracker, the trace test, the stopping rule and the proofs."""

import signal
import time
from collections import Counter
from itertools import combinations

import mpmath
import networkx as nx
import numpy as np
import pytest
from flint import ctx

import incidence
from drplan.solving import balls, endpoints, monodromy, precise_path
from drplan.solving.budget import Budget
from drplan.solving.compare import distinct
from drplan.solving.equations import residuals
from drplan.solving.local import trace_terms
from drplan.solving.monodromy import solve_shape
from drplan.solving.shape import gaussian
from drplan.solving.stages import Stages
from drplan.solving.tracker import track
from incidence import System, realizations, realize
from incidence.realization.plan_blocks import blocks
from tests.realization.systems import (
    K5,
    TRIANGLE,
    assert_realizes,
    cycle,
    gap,
    planted,
    strip,
    with_random_pins,
)

BUDGET = Budget(threads=1)


def shape_of(system):
    stages = Stages.of(blocks(system), system.d)
    return stages.shape(stages.nonlinear[-1])[0]


@pytest.fixture(scope="module")
def k5():
    shape = shape_of(System(3, K5))
    return shape, solve_shape(shape, np.random.default_rng(0), BUDGET)


def test_a_path_there_and_back():
    shape, rng = shape_of(System(4, nx.cubical_graph())), np.random.default_rng(0)
    states, parameters = shape.random_frameworks(rng, 19)
    here = np.arange(19)
    there = track(shape, states, parameters, here, np.roll(here, 1), BUDGET)
    for state, target in zip(there.states, np.roll(parameters, 1, axis=0), strict=True):
        assert np.abs(residuals(shape, state, target)).max() < 1e-13
    back = track(shape, there.states, parameters, np.roll(here, 1), here, BUDGET)
    assert max(map(gap, shape.positions(back.states), shape.positions(states))) < 1e-10


def test_high_precision_follows_the_same_path(k5):
    shape, start = k5
    target = gaussian(np.random.default_rng(1), *start.parameters.shape)
    table, zero = np.stack([start.parameters, target]), np.zeros(1, np.int64)
    quick = track(shape, start.states[:1], table, zero, zero + 1, BUDGET).states[0]
    slow = precise_path.follow(shape, start.states[0], 0.0, *table, BUDGET)
    assert gap(shape.positions(quick), shape.positions(slow)) < 1e-9


@pytest.mark.parametrize("precise_works", [True, False])
def test_a_failed_path_is_retried_or_reported(monkeypatch, k5, precise_works):
    shape, start = k5

    def failing(shape, states, *rest):
        ends = track(shape, states, *rest)
        failed = (states == start.states[0]).all(axis=1)
        ends.states[failed], ends.times[failed], ends.conditions[failed] = states[failed], 0, np.inf
        return ends

    monkeypatch.setattr(endpoints, "track", failing)
    if not precise_works:
        monkeypatch.setattr(precise_path, "follow", lambda *_: None)
    rng, events = np.random.default_rng(2), Counter()
    targets = gaussian(rng, 1, *start.parameters.shape)
    found = endpoints.transport(shape, start, targets, rng, BUDGET, events)
    assert len(distinct(found.positions)) == len(found.positions) >= 5 + precise_works
    assert +events == ({} if precise_works else {"lost": 1})


def test_the_trace_test_refuses_every_proper_subset(k5):
    shape, start = k5
    terms = trace_terms(
        shape, start.states, start.parameters, gaussian(np.random.default_rng(3), 2, 3)
    )
    assert np.abs(terms.sum(axis=0)).max() < 1e-11
    for size in range(1, 6):
        for subset in combinations(terms, size):
            assert np.abs(sum(subset)).max() > 1e-4


def test_isomorphic_blocks_are_solved_once(monkeypatch):
    monodromy.forget()
    calls = []
    monkeypatch.setattr(monodromy, "solve_shape", lambda *a: calls.append(a) or solve_shape(*a))
    graph = nx.circulant_graph(7, [1, 2])
    for seed in range(4):
        labels = dict(enumerate(np.random.default_rng(seed).permutation(7).tolist()))
        edges = sorted(nx.relabel_nodes(graph, labels).edges)
        assert realizations(with_random_pins(3, edges, seed)).n_complex == 29
    assert len(calls) == 1


def misses(shape, count, runs):
    rngs = map(np.random.default_rng, range(runs))
    return sum(len(solve_shape(shape, r, BUDGET, use_trace=False).states) != count for r in rngs)


def test_the_stopping_rule_finds_both_solutions():
    assert misses(shape_of(System(3, TRIANGLE)), 2, 30) == 0


@pytest.mark.slow
def test_the_stopping_rule_finds_two_that_loops_seldom_exchange():
    assert misses(shape_of(System(3, cycle(60))), 2, 3) == 0


@pytest.mark.slow
def test_the_stopping_rule_misses_under_one_in_a_thousand():
    assert misses(shape_of(System(3, TRIANGLE)), 2, 3000) == 0


@pytest.mark.slow
def test_the_trace_test_and_the_stopping_rule_agree():
    graphs = (g for g in nx.graph_atlas_g() if len(g) >= 5 and g.size() == 2 * len(g))
    systems = [s for s in (System(3, g) for g in graphs) if incidence.check(s).minimally_rigid]
    assert len(systems) == 1 + 5 + 59
    for shape in {shape_of(system) for system in systems}:
        for seed in range(5):
            found = solve_shape(shape, np.random.default_rng(seed), BUDGET)
            assert found.completeness == "trace test"
            assert misses(shape, len(found.states), 1) == 0


@pytest.mark.parametrize("name", ["d3_K5", "d3_red_K5_plus2", "d5_s2_n9"])
def test_certified_counts(cases, name):
    system = incidence.load(cases / "realizations" / f"{name}.json")
    found = realizations(system, certify=True)
    assert found.certified
    assert {"n_complex": found.n_complex, "n_real": found.n_real} == system.metadata["expected"]
    for proved, plain in zip(found.complex, realizations(system).complex, strict=True):
        assert np.abs(proved.positions - plain.positions).max() < 1e-10


@pytest.mark.slow
def test_every_case_is_certified(cases):
    for path in (cases / "realizations").iterdir():
        assert realizations(incidence.load(path), certify=True).certified, path.name


def test_proofs_fail_where_they_should(k5):
    shape, start = k5
    guesses, parameters = shape.positions(start.states), precise_path.as_balls(start.parameters)
    with ctx.workprec(200):
        found = [balls.enclose_block(shape, guess, parameters, real=False) for guess in guesses]
        enclosures = [balls.Enclosure(points, False) for points in found]
        assert balls.are_distinct(enclosures)
        assert not balls.are_distinct([*enclosures, enclosures[2]])
        wide = parameters + precise_path.acb("0 +/- 0.1")
        assert balls.enclose_block(shape, guesses[0], wide, real=False) is None


@pytest.mark.parametrize("edges", [K5, strip(50)])
def test_digits_are_correct(edges):
    system, points = planted(3, edges, whole=True)
    found = realize(system, digits=150, near=points)
    with mpmath.workdps(170):
        for point, whole in zip(found.coordinates, points.tolist(), strict=True):
            scale = mpmath.sign(whole[-1]) / mpmath.norm(whole)
            assert max(abs(x - y * scale) for x, y in zip(point, whole, strict=True)) < 1e-149


def test_spare_pins_are_certified_only_exactly():
    edges = list(combinations(range(6), 2))
    assert realizations(planted(3, edges, whole=True)[0], certify=True).certified
    found = realizations(planted(3, edges)[0], certify=True)
    assert found.certified is False
    assert "misses no spare pin by more than" in found.notes[0]


def test_refined_positions_report_their_own_residual():
    """They meet the selected rows exactly, so the spare pins bear all the rounding."""
    system = planted(3, list(combinations(range(6), 2)))[0]
    found = realize(system.with_pins(system.pins.round(7)), certify=True, tolerance=1e-4)
    assert "Proved" in found.notes[0]
    assert_realizes(found, found.residual)


def test_ctrl_c_halts_a_long_part():
    def run(part, halt):
        if part.stop:
            signal.raise_signal(signal.SIGINT)
            while not halt[0]:
                time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        Budget(threads=1).share(run, 1, cost=10**9)


def test_a_proof_in_several_parts_is_the_same(monkeypatch):
    system = planted(3, K5, whole=True)[0]
    whole = realize(system, digits=30)
    monkeypatch.setattr(balls, "_COLUMNS", 7)
    assert realize(system, digits=30).coordinates.tolist() == whole.coordinates.tolist()
