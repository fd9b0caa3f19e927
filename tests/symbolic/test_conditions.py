import json
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import sympy
from flint import fmpz_mpoly_ctx

from incidence import System, symbolic
from incidence.errors import InputError, LimitError
from incidence.formats import from_record
from incidence.model import Framework
from incidence.rigidity.frameworks import analyse, random_framework, validate
from incidence.symbolic.factors import irreducible_factors

EXAMPLE_3 = System(3, [(1,), (2,), (1, 3), (2, 4), (3, 4)], weights=[1, 1, 1, 1, 2])
K4 = System(4, nx.complete_graph(4))
SMALL = [
    EXAMPLE_3,
    K4,
    System(2, [("b",), ("a",)], vertices="ab"),
    System(3, [(2, 0), (0, 1), (1, 2)], weights=2),
    System(4, [(3,), (1,), (0,), (2, 0, 1), (3, 2)]),
    System(5, [(0,), (1,), (4,), (2, 1), (3, 2, 0), (4, 3, 1), (3, 4, 0, 2)]),
]


def random_point(*expressions):
    rng = np.random.default_rng(0)
    symbols = sorted(set().union(*(x.free_symbols for x in expressions)), key=str)
    return {symbol: sympy.Integer(rng.integers(2, 10**6)) for symbol in symbols}


@pytest.mark.parametrize("system", SMALL)
def test_the_pure_condition_is_the_jacobians_determinant(system):
    matrix = symbolic.jacobian(system).xreplace(symbolic.on_variety(system))
    point = random_point(matrix)
    value = matrix.xreplace(point).to_DM().det()
    assert value == symbolic.pure_condition(system).expr.xreplace(point) != 0


@pytest.mark.parametrize("system", SMALL)
def test_laplace_terms_add_up_and_are_map_decompositions(system):
    matrix, terms = symbolic.rigidity_matrix(system), symbolic.laplace_terms(system)
    point = random_point(matrix)
    assert sum(term.expr.xreplace(point) for term in terms) == matrix.xreplace(point).to_DM().det()
    for term in terms:
        assert term.expr != 0
        assert sorted(row for tails in term.maps for row in tails) == symbolic.row_names(system)
        shared_tails = Counter()
        for j, tails in enumerate(term.maps, 1):
            assert Counter(tails.values()) == Counter(system.vertices)
            assert len({(row.edge, row.pin) for row in tails}) == len(tails)
            for row, tail in tails.items():
                edge = system.edges[row.edge - 1]
                assert tail in edge
                assert j in symbolic.column_sets(system.d, len(edge))[row.t - 1]
                shared_tails[row.edge, row.t, tail] += 1
        assert term.meets_2b == (max(shared_tails.values()) == 1)


def test_factors_are_those_of_flint():
    x, y, z, w = fmpz_mpoly_ctx.get(["x", "y", "z", "w"], "lex").gens()
    for polynomial in -6 * w * (y - x * z) * (y + z) ** 2, (1 - 2 * x) * (4 - 2 * y * w), x * 0 - 3:
        ours, theirs = irreducible_factors(polynomial), polynomial.factor()
        assert (ours[0], sorted(map(str, ours[1]))) == (theirs[0], sorted(map(str, theirs[1])))


def test_a_huge_factor_is_summarised_without_being_expanded(monkeypatch):
    monkeypatch.setattr("incidence.symbolic.factors.MAX_COUNTED_TERMS", 5)
    factor = max(symbolic.pure_condition(EXAMPLE_3).factors, key=lambda f: len(f.homogeneous))
    assert "degree 2 in 6 variables, with 6 terms, before" in factor.text(max_terms=5)
    assert "polynomial" not in vars(factor)


def test_example_3_factors_into_its_five_degeneracies():
    condition = symbolic.pure_condition(EXAMPLE_3)
    assert [block.vertices for block in condition.blocks] == [(1,), (2,), (3, 4)]
    assert {factor.meaning for factor in condition.factors} == {
        "pin 1 of {1, 3} is at 1",
        "pin 1 of {2, 4} is at 2",
        "the pins of {3, 4} are linearly dependent",
        "the vertices {1, 3, 4} lie on a line",
        "the vertices {2, 3, 4} lie on a line",
    }


@pytest.mark.parametrize("code", [b"E?~w", b"ECzw", b"EEjw", b"EEzg", b"EQjw"])
def test_the_five_counterexamples_have_a_pure_condition_of_zero(code):
    condition = symbolic.pure_condition(System(4, nx.from_graph6_bytes(code)))
    assert condition.is_zero
    assert condition.expr == 0
    assert "expands to 0" in condition.reason


def test_a_counterexample_has_terms_that_meet_the_theorem():
    terms = symbolic.laplace_terms(System(4, nx.from_graph6_bytes(b"EEzg")))
    assert any(term.meets_2b for term in terms)


def test_every_small_square_case_that_is_not_rigid_is_proved_so(cases):
    proved = 0
    for record in map(json.loads, (cases / "verdicts.jsonl").read_text().splitlines()):
        system, expected = from_record(record), record["metadata"]["expected"]
        if expected["dof"] == expected["redundancy"] > 0 and system.d <= 4:
            assert symbolic.pure_condition(system).is_zero
            proved += 1
    assert proved == 16


@pytest.mark.parametrize("system", SMALL[:5])
def test_a_factor_vanishes_exactly_at_the_special_frameworks(system):
    rng, seen = np.random.default_rng(0), set()
    assert symbolic.vanishing_factors(random_framework(system)) == []
    for _ in range(16):
        positions = rng.integers(-1, 2, (system.n_vertices, system.d))
        pins = np.concatenate(
            [
                rng.integers(1, 4, (weight, len(edge)))
                @ positions[system.hypergraph.positions(edge)]
                for edge, weight in zip(system.edges, system.weights, strict=True)
            ]
        )
        if not (pins.any(axis=1).all() and positions.any(axis=1).all()):
            continue
        if validate(framework := Framework(system.with_pins(pins), positions)):
            exact = list(map(str, symbolic.vanishing_factors(framework)))
            assert bool(exact) != analyse(framework).rigid
            rounded = Framework(system.with_pins(pins / 7), positions / 3)
            assert list(map(str, symbolic.vanishing_factors(rounded))) == exact
            seen.add(bool(exact))
    assert seen == ({False, True} if system.d > 2 else {False})


def test_what_has_no_determinant_or_too_large_a_one_is_refused():
    with pytest.raises(InputError, match="3 × 6"):
        symbolic.pure_condition(System(3, nx.complete_graph(3)))
    with pytest.raises(LimitError, match="terms before collection"):
        symbolic.pure_condition(System(3, nx.octahedral_graph()))
    with pytest.raises(LimitError, match="the blocks would have"):
        symbolic.pure_condition(System(3, nx.disjoint_union_all([nx.complete_graph(5)] * 20)))
    large = System(3, nx.circulant_graph(100, [1, 2]))
    for function in symbolic.pure_condition, symbolic.laplace_terms:
        with pytest.raises(LimitError, match="past the limit"):
            function(large)


@pytest.mark.slow
def test_k5_has_one_factor_of_721218_terms():
    system = System(3, nx.complete_graph(5))
    condition = symbolic.pure_condition(system)
    (factor,) = condition.factors
    assert "721,218 terms" in str(condition)
    matrix = symbolic.jacobian(system).xreplace(symbolic.on_variety(system))
    point = random_point(matrix)
    values = [int(point.get(sympy.Symbol(name), 0)) for name in factor.polynomial.context().names()]
    assert condition.constant * factor.polynomial(*values) == matrix.xreplace(point).to_DM().det()
