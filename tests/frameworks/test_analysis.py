import json
from fractions import Fraction

import mpmath
import networkx as nx
import numpy as np
import pytest
from flint import fmpz_mat

from incidence import System
from incidence.errors import InputError, LimitError, NoAnswerError
from incidence.formats import from_record
from incidence.model import Framework
from incidence.rigidity.frameworks import (
    analyse,
    determinant,
    random_framework,
    spectrum,
    validate,
)
from tests.oracles import few_then_many

TRIANGLE = System(3, [(0, 1), (1, 2), (0, 2)], weights=2)
COUNTEREXAMPLE = System(4, nx.from_graph6_bytes(b"EEzg"))


@pytest.fixture(scope="module")
def verdicts(cases):
    records = map(json.loads, (cases / "verdicts.jsonl").read_text().splitlines())
    return [(from_record(record), record["metadata"]["expected"]) for record in records]


def rebuilt(framework, pins, positions):
    return Framework(framework.system.with_pins(pins), positions)


def assert_kernels(analysis, tolerance=1e-9):
    """Flexes and stresses are what their definitions say, by a computation of their own."""
    framework, system = analysis.framework, analysis.framework.system
    points, pins = framework.coordinates.astype(complex), framework.pins.astype(complex)
    flexes, stresses = (
        np.array([(v / np.abs(v).max()).astype(complex) for v in basis]).reshape(basis.shape)
        for basis in (analysis.flexes, analysis.stresses)
    )
    scale = np.linalg.norm(points, axis=1).max()
    forces = np.zeros((len(stresses), *points.shape), complex)
    for edge in range(system.n_edges):
        members = system.hypergraph.members_of(edge)
        inverse = np.linalg.pinv(points[members])
        off_span = np.eye(system.d) - inverse @ points[members]
        for pin in range(*system.pin_offsets[edge : edge + 2]):
            b = pins[pin] @ inverse
            assert np.abs(b @ flexes[:, members] @ off_span).max(initial=0) <= tolerance * max(
                abs(b)
            )
            assert np.abs(stresses[:, pin] @ points[members].T).max(initial=0) < tolerance * scale
            forces[:, members] += b[:, None] * stresses[:, pin][:, None]
    assert np.abs(forces).max(initial=0) < tolerance * max(np.abs(pins).max() / scale, 1)
    assert np.abs((flexes * points.conj()).sum(axis=2)).max(initial=0) < tolerance * scale
    for basis in flexes, stresses:
        if len(basis) and not framework.is_exact:
            assert np.linalg.matrix_rank(basis.reshape(len(basis), -1)) == len(basis)


@pytest.mark.parametrize("exact", [False, True])
@few_then_many(30, 107)
def test_random_frameworks_have_the_generic_rank(verdicts, exact, trials):
    for seed, (system, expected) in enumerate(verdicts[:trials]):
        framework = random_framework(system, seed, exact)
        assert validate(framework).valid
        analysis = analyse(framework)
        for key in "rank", "dof", "redundancy", "rigid", "independent":
            assert getattr(analysis, key) == expected[key]
        assert (len(analysis.flexes), len(analysis.stresses)) == (analysis.dof, analysis.redundancy)
        assert (analysis.gap is None) == exact
        assert_kernels(analysis)


def small_integer_framework(system, rng):
    """Coordinates of −1, 0 and 1 give points at infinity, parallels and many special cases."""
    positions = rng.integers(-1, 2, (system.n_vertices, system.d))
    pins = [
        rng.integers(-1, 3, (weight, len(edge))) @ positions[list(edge)]
        for edge, weight in zip(system.edges, system.weights, strict=True)
    ]
    try:
        framework = Framework(system.with_pins([p.tolist() for p in pins]), positions)
    except InputError:
        return None
    return framework if validate(framework) else None


def plain_rank(framework):
    """The rank of x = Σ bᵢpᵢ in all of p and b, less the unknowns b: no normals, no blocks."""
    system, d = framework.system, framework.system.d
    points, pins = framework.coordinates.astype(float), framework.pins.astype(float)
    n_b = int(system.weights @ system.hypergraph.sizes)
    matrix, column = np.zeros((d * system.n_pins, points.size + n_b)), points.size
    for pin, edge in enumerate(np.repeat(np.arange(system.n_edges), system.weights)):
        members = system.hypergraph.members_of(edge)
        for vertex, b in zip(members, pins[pin] @ np.linalg.pinv(points[members]), strict=True):
            matrix[d * pin : d * pin + d, d * vertex : d * vertex + d] = b * np.eye(d)
            matrix[d * pin : d * pin + d, column] = points[vertex]
            column += 1
    return np.linalg.matrix_rank(matrix, tol=1e-9) - n_b


@few_then_many(20, 80)
def test_special_frameworks_in_every_arithmetic_and_under_projective_maps(trials, verdicts):
    rng, n_special = np.random.default_rng(1), 0
    for index, (system, expected) in enumerate(verdicts[:trials]):
        tries = (small_integer_framework(system, rng) for _ in range(10))
        if (framework := next(filter(None, tries), None)) is None:
            continue
        rank = plain_rank(framework)
        n_special += rank < expected["rank"]
        for digits in (None, 15, 40) if index % 5 == 0 else (None, 15):
            analysis = analyse(framework, digits)
            assert analysis.rank == rank
            assert_kernels(analysis)
        d = system.d
        turns = np.linalg.qr(rng.standard_normal((2, d, d)))[0]
        squeeze = turns[0] * np.logspace(0, -5, d) @ turns[1]
        for transform in squeeze, turns[0] + 0.5j * turns[1], np.diag(np.logspace(0, 9, d)):
            pins, positions = (
                x.astype(float) @ transform * 10.0 ** rng.integers(-100, 100, (len(x), 1))
                for x in (framework.pins, framework.coordinates)
            )
            analysis = analyse(rebuilt(framework, pins, positions))
            assert analysis.rank == rank
            if np.iscomplexobj(transform):
                assert_kernels(analysis)
    assert n_special > trials // 4


@few_then_many(17, 107)
def test_maps_that_crowd_all_but_the_points_at_infinity_are_undone(verdicts, trials):
    rng, decided = np.random.default_rng(5), []
    for system, _ in verdicts[:trials]:
        tries = (small_integer_framework(system, rng) for _ in range(10))
        if (framework := next(filter(None, tries), None)) is None:
            continue
        rank, points = plain_rank(framework), (framework.pins, framework.coordinates)
        shift = np.eye(system.d)
        shift[-1, :-1] = 1e6
        assert analyse(rebuilt(framework, *(x.astype(float) @ shift for x in points))).rank == rank
        shift[-1, :-1] = 1e5
        turn = np.linalg.qr(rng.standard_normal(shift.shape))[0]
        for transform in shift[:, ::-1], np.diag([1e-7] * (system.d - 1) + [1]) @ turn:
            hidden = rebuilt(framework, *(x.astype(float) @ transform for x in points))
            least, most = analyse(hidden).rank_bounds
            assert least <= rank <= most
            decided.append(least == most)
    assert np.mean(decided) > 0.95


def test_rounded_numbers_have_the_degenerate_hyperedges_of_exact_ones(verdicts):
    rng = np.random.default_rng(0)
    for system, _ in verdicts[:60]:
        positions = rng.integers(-1, 2, (system.n_vertices, system.d))
        positions[:, -1] = 1
        pins = np.repeat([positions[edge[0]] for edge in system.edges], system.weights, axis=0)
        exact = Framework(system.with_pins(pins), positions)
        rounded = rebuilt(exact, pins.astype(float), positions.astype(float))
        assert validate(rounded).degenerate == validate(exact).degenerate


def nearly_special(offset):
    """Vertex 2 is the meeting point of two lines whose angle is about `offset`."""
    system = System(
        3,
        [(0,), (1,), (0, 2), (1, 2)],
        pins=[(0, 0), (2, 0), (Fraction(1, 2), offset / 2), (Fraction(3, 2), offset / 2)],
    )
    other = system.add_edge([3], pins=[(1, 3)]).add_edge([4], pins=[(-2, 1)])
    return Framework(other, [(0, 0), (2, 0), (1, offset), (1, 3), (-2, 1)])


@pytest.mark.parametrize(("exponent", "rank"), [(3, 10), (9, 10), (13, None), (20, 9)])
def test_doubles_are_undecided_between_zero_and_clearly_nonzero(exponent, rank):
    framework = nearly_special(Fraction(1, 10**exponent))
    analysis = analyse(framework, digits=15)
    assert analysis.rank == rank
    assert analyse(framework).rank == analyse(framework, digits=40).rank == 10
    if rank is None:
        assert (analysis.rank_bounds, analysis.rigid, analysis.dof) == ((9, 10), None, None)
        assert analysis.gap < 1000
        assert "undecided" in str(analysis)
        with pytest.raises(NoAnswerError, match="no clear gap"):
            _ = analysis.flexes


def test_precision_past_the_range_of_doubles():
    framework = nearly_special(Fraction(1, 10**400))
    assert [analyse(framework, digits).rank for digits in (300, 500)] == [9, 10]


def test_multiprecision_input_gives_flexes_of_its_own_precision():
    exact = random_framework(COUNTEREXAMPLE, exact=True)
    with mpmath.workdps(60):
        pins, positions = (x * mpmath.sqrt(2) for x in (exact.pins, exact.coordinates))
    analysis = analyse(rebuilt(exact, pins, positions))
    assert (analysis.rank, analysis.method) == (17, "singular values at 60 digits")
    with mpmath.workdps(80):
        truth = np.frompyfunc(lambda x: mpmath.mpf(x.numerator) / x.denominator, 1, 1)(
            analyse(exact).affine_flexes[0]
        )
        found = analysis.affine_flexes[0]
        largest = np.abs(truth).argmax()
        assert np.abs(found / found.flat[largest] - truth / truth.flat[largest]).max() < 1e-50


def test_fractions_give_exact_kernels():
    whole = random_framework(COUNTEREXAMPLE, exact=True)
    pins, positions = (
        x * np.array([[Fraction(3, 7 + i)] for i in range(len(x))])
        for x in (whole.pins, whole.coordinates)
    )
    analysis = analyse(rebuilt(whole, pins, positions))
    assert all(isinstance(value, Fraction) for value in analysis.flexes.flat)
    assert not (analysis.flexes * positions).sum(axis=2).any()
    assert_kernels(analysis)


def strip(n):
    return System(3, [(0,), (1,), *((v - step, v) for v in range(2, n) for step in (1, 2))])


def test_a_long_chain_of_good_blocks_is_rigid_despite_its_tiny_singular_values():
    analysis = analyse(random_framework(strip(2000)))
    assert analysis.rigid
    assert analysis.gap > 1e3


@pytest.mark.parametrize("change", [-1, 0, 1])
def test_a_long_ring_has_full_rank_despite_its_tiny_singular_values(change):
    edges = [*nx.circulant_graph(1000, [1, 2]).edges, (0, 5)][: 2000 + change]
    analysis = analyse(random_framework(System(3, edges)))
    assert analysis.rank == min(2000, 2000 + change)
    assert analysis.gap > 1e3


@few_then_many(2, 12)
def test_a_ring_whose_determinant_vanishes_is_not_called_rigid(monkeypatch, trials):
    monkeypatch.setattr(determinant, "SMALL_CORE", 10)
    system = System(3, nx.circulant_graph(50, [1, 2]))
    for seed in range(trials):
        framework = random_framework(system, seed, exact=True)
        points, pins = framework.coordinates, framework.pins.copy()
        ends, values = points[list(system.edges[0])], []
        # The determinant of the derivatives of det(p, q, x) is linear in the first pin.
        for pins[0] in ends:
            jacobian = np.zeros((100, 50, 3), object)
            for row, (u, v), pin in zip(jacobian, system.edges, pins, strict=True):
                row[u], row[v] = np.cross(points[v], pin), np.cross(pin, points[u])
            values.append(int(fmpz_mat(jacobian[:, :, :2].reshape(100, 100).tolist()).det()))
        pins[0] = values[1] * ends[0] - values[0] * ends[1]
        assert analyse(rebuilt(framework, pins, points), digits=15).rank == 99


@pytest.mark.slow
def test_a_flex_that_fades_along_a_wheel_is_not_taken_for_a_true_one():
    # The rim slides towards the hub, but for one equation that closes the cycle.
    wheel = System(4, nx.wheel_graph(500))
    assert analyse(random_framework(wheel, exact=True)).rigid
    assert {analyse(random_framework(wheel, seed)).rigid for seed in range(3)} - {True} == {None}


@pytest.mark.parametrize("digits", [15, 20])
def test_a_planted_fading_flex_is_undecided_at_any_precision_that_loses_it(digits):
    framework = random_framework(System(4, nx.wheel_graph(49)), exact=True)
    pins, points = framework.pins.copy(), framework.coordinates
    for edge, (u, v) in enumerate(framework.system.edges):
        if u and v - u == 1:
            pins[edge] = 20 * points[u] + points[v] if u > 24 else points[u] + 20 * points[v]
    planted = rebuilt(framework, pins, points)
    assert analyse(planted).rigid
    assert analyse(planted, digits).rigid is None


def test_a_large_special_block_is_recognised():
    framework = random_framework(System(3, nx.random_regular_graph(4, 300, seed=0)))
    system, pins = framework.system, framework.pins.copy()
    # With all its pins at its neighbours, a vertex is free.
    for edge, ends in enumerate(system.edges):
        if 0 in ends:
            pins[edge] = framework.position(max(ends))
    analysis = analyse(rebuilt(framework, pins, framework.positions))
    assert (analysis.dof, analysis.redundancy) == (2, 2)
    assert_kernels(analysis)


def test_a_hub_keeps_the_factorization_sparse():
    analysis = analyse(random_framework(System(4, nx.complete_bipartite_graph(2, 400))), most=2)
    assert (analysis.dof, analysis.redundancy) == (2, 396)
    assert_kernels(analysis)


@pytest.mark.parametrize("exact", [False, True])
def test_large_blocks_agree_with_their_planted_rank(exact):
    cubic = nx.random_regular_graph(3, 200, seed=1)
    cubic.remove_edge(*next(iter(cubic.edges)))
    system = System(4, nx.disjoint_union(cubic, nx.from_graph6_bytes(b"EEzg")))
    analysis = analyse(random_framework(system, exact=exact))
    assert (analysis.dof, analysis.redundancy) == (3, 1)
    if not exact:
        assert_kernels(analysis)


def test_the_sparse_iteration_agrees_with_the_dense_decomposition(monkeypatch):
    graph = nx.random_regular_graph(4, 150, seed=2)
    # Two vertices of four triangles each hide stresses and flexes from every count.
    for hub in 0, 1:
        for pair in range(4):
            nx.add_cycle(graph, [hub, f"{hub}a{pair}", f"{hub}b{pair}"])
    frameworks = [random_framework(System(d, graph)) for d in (3, 4, 5)]
    frameworks.append(random_framework(System(4, nx.random_regular_graph(3, 100, seed=3))))
    frameworks.append(rebuilt(frameworks[0], frameworks[0].pins * 1j, frameworks[0].positions))
    monkeypatch.setattr(spectrum, "margin", lambda *_: None)
    monkeypatch.setattr(spectrum, "DENSE_WORK", 10**12)
    dense = list(map(analyse, frameworks))
    monkeypatch.setattr(spectrum, "DENSE_WORK", 0)
    for framework, truth in zip(frameworks, dense, strict=True):
        analysis = analyse(framework, most=3)
        assert analysis.rank == truth.rank is not None
        assert analysis.gap == pytest.approx(truth.gap, rel=0.5)
        assert len(analysis.stresses) == min(3, truth.redundancy)
        assert_kernels(analysis)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("system", "rank"),
    [(System(3, []), 0), (System(3, [], vertices="ab"), 0), (System(2, [(0,)], weights=3), 1)],
)
def test_trivial_systems(system, rank, exact):
    analysis = analyse(random_framework(system, exact=exact))
    assert analysis.rank == rank
    assert analysis.flexes.shape == (analysis.dof, system.n_vertices, system.d)
    assert analysis.stresses.shape == (analysis.redundancy, system.n_pins, system.d)


def test_bad_requests_are_refused():
    framework = random_framework(TRIANGLE)
    for options in {"digits": 0}, {"tolerance": 2.0}, {"most": -1}:
        with pytest.raises(InputError):
            analyse(framework, **options)
    with pytest.raises(InputError, match="off its span"):
        analyse(Framework(framework.system, np.eye(3)))
    with pytest.raises(InputError, match="needs positions and pins"):
        analyse(framework.system.with_positions(None))
    with pytest.raises(LimitError):
        random_framework(System(3, [(0, 1)], weights=10**9))
    with pytest.raises(LimitError, match="most="):
        _ = analyse(random_framework(System(3, [], vertices=range(10_000)))).flexes


@pytest.mark.slow
def test_flexes_of_ten_thousand_vertices():
    graph = nx.random_regular_graph(3, 10_000, seed=0)
    graph.remove_edge(*next(iter(graph.edges)))
    analysis = analyse(random_framework(System(4, graph)))
    assert (analysis.dof, analysis.redundancy) == (2, 0)
    assert_kernels(analysis)
