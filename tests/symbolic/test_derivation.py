import json
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy
from flint import fmpz_mat
from sympy import Matrix, Symbol

from incidence import System, check, symbolic
from incidence.errors import InputError, LimitError
from incidence.formats import from_record
from incidence.model import Framework
from incidence.rigidity.frameworks import random_framework
from incidence.symbolic.expressions import written

MIXED = System(4, [("a",), ("b", "a"), ("c", "a", "b"), ("c", "d")], weights=[1, 2, 2, 1])


def plain_equations(system):
    matrices = symbolic.incidence_matrices(system)
    return [
        matrix[:, [j - 1 for j in symbolic.column_sets(system.d, matrix.rows)[row.t - 1]]].det()
        for row in symbolic.row_names(system)
        for matrix in [matrices[row.edge, row.pin]]
    ]


@pytest.mark.parametrize("system", [MIXED, random_framework(MIXED, exact=True).system])
def test_patterns_agree_with_plain_sympy(system):
    plain = Matrix(plain_equations(system))
    assert symbolic.equations(system) == list(plain.expand())
    assert symbolic.jacobian(system) == plain.jacobian(symbolic.variables(system)).expand()


@pytest.mark.parametrize(("d", "s"), [(d, s) for d in range(2, 6) for s in range(1, d)])
def test_row_3_is_row_2_on_the_variety_signs_included(d, s):
    system = System(d, [range(s)], weights=2 if s < 4 else 1)
    variety = symbolic.on_variety(system)
    polynomials = sympy.ring(sorted(Matrix(list(variety.values())).free_symbols, key=str), "ZZ")[0]

    def expanded(entries):
        return [polynomials(entry.xreplace(variety)) for entry in entries]

    differentiated = expanded(symbolic.jacobian(system))
    assert differentiated == expanded(symbolic.rigidity_matrix(system))
    assert sum(map(bool, differentiated)) == system.n_constraints * s * s
    assert not any(expanded(symbolic.equations(system)))


def test_the_jacobian_over_q_has_the_verdicts_rank(cases):
    records = map(json.loads, (cases / "verdicts.jsonl").read_text().splitlines())
    for record in records:
        system, expected = from_record(record), record["metadata"]["expected"]
        assert symbolic.jacobian_rank(system) == check(system).rank == expected["rank"]


def test_off_the_variety_a_counterexample_has_full_rank():
    system = System(4, nx.from_graph6_bytes(b"EEzg"))
    rng = np.random.default_rng(0)

    def random_rank(matrix):
        symbols = sorted(matrix.free_symbols, key=str)
        values = {s: int(rng.integers(10**6)) for s in symbols}
        return fmpz_mat([list(map(int, row)) for row in matrix.xreplace(values).tolist()]).rank()

    for matrix in symbolic.rigidity_matrix(system), symbolic.jacobian(system):
        assert random_rank(matrix) == 18
        assert random_rank(matrix.xreplace(symbolic.on_variety(system))) == 17


def test_written_expressions_read_back():
    pinned = System(3, [("a", "b"), ("a",)], pins=[(Fraction(-1, 3), 1), (0, 11)])
    edge = System(3, [("a", "b")], weights=2)
    found = [
        *symbolic.equations(pinned),
        *symbolic.jacobian(pinned),
        *symbolic.jacobian(edge).xreplace(symbolic.on_variety(edge))[0, :],
        *symbolic.rigidity_matrix(edge).xreplace(symbolic.on_variety(edge))[0, :],
        *(term.expr for term in symbolic.laplace_terms(edge.add_edge(("a",)))),
    ]
    assert [(sympy.sympify(written(x)) - x).expand() for x in found] == [0] * len(found)


def test_examples_1_and_2():
    system = System(4, [("v1", "v2")], weights=2)
    d11, d21, d, b1, b2 = sympy.symbols("D1_1_1 D1_2_1 D1 b1_2_1 b1_2_2")
    assert symbolic.row_names(system) == [(1, 1, 1), (1, 1, 2), (1, 2, 1), (1, 2, 2)]
    plain, regrouped = (symbolic.rigidity_matrix(system, flag) for flag in (False, True))
    assert list(plain[1, :]) == [d11 * b1, d * b1, 0, d11 * b2, d * b2, 0]
    assert list(regrouped[3, :]) == [d21 * b1, d21 * b2, 0, 0, d * b1, d * b2]


def test_pins_at_infinity_change_the_chart():
    system = System(3, [("a", "b"), ("b", "c")], pins=[(1, 0, 0), (0, 1, 0)])
    framework = Framework(system, [(0, 0, 1), (1, 0, 1), (1, -2, 1)])
    assert not symbolic.chart(framework.system).is_standard
    values = symbolic.at_framework(framework)
    assert [f.xreplace(values) for f in symbolic.equations(framework.system)] == [0, 0]
    jacobian = symbolic.jacobian(framework.system).xreplace(values)
    assert jacobian == symbolic.rigidity_matrix(system).xreplace(values)
    assert jacobian.rank() == 2


def test_rounded_pins_are_read_as_decimals_and_complex_ones_refused():
    rounded, exact = (System(2, [("a",)], pins=[(x,)]) for x in (0.1, Fraction(1, 10)))
    assert symbolic.equations(rounded) == symbolic.equations(exact)
    assert symbolic.equations(exact) == [Symbol("p1_1") - sympy.Rational(1, 10)]
    assert symbolic.equations(exact.with_positions([(1j, 2)])) == symbolic.equations(exact)
    with pytest.raises(InputError, match="complex"):
        symbolic.equations(System(2, [("a",)], pins=[(1j,)]))


@pytest.mark.parametrize(
    "function",
    [symbolic.equations, symbolic.jacobian, symbolic.on_variety, symbolic.jacobian_rank],
)
@pytest.mark.parametrize(
    "system", [System(200, [range(190)]), System(3, [(0, 1)], weights=10**9)], ids=["wide", "heavy"]
)
def test_large_work_is_refused_with_its_size(function, system):
    with pytest.raises(LimitError, match=r"would have .*\d"):
        function(system)
