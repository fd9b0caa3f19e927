from fractions import Fraction
from itertools import combinations, product
from math import comb
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.figure import Figure

import incidence
from incidence import InputError, LimitError, System, explore
from incidence.draw import questions
from incidence.explore import least, programmes, weights
from tests.oracles import slow_rank

FINDINGS = Path(__file__).parents[2] / "findings"


def is_rigid(system):
    return slow_rank(system) == system.n_unknowns


def rigid_splits(d, s, n, m):
    """By the rank of every weighted hypergraph."""
    edges, found = list(combinations(range(n), s)), set()
    for counts in product(range(s + 1), repeat=len(edges)):
        if sum(counts) == m:
            pins = [edge for edge, count in zip(edges, counts, strict=True) for _ in range(count)]
            if is_rigid(System(d, pins, vertices=range(n))):
                found.add(tuple(sorted(filter(None, counts), reverse=True)))
    return found


@pytest.mark.parametrize(
    "case",
    [
        (3, 2, 4),
        pytest.param((4, 2, 4), marks=pytest.mark.slow),
        (4, 3, 4),
        (5, 2, 3),
        (6, 2, 4),
        (6, 3, 4),
    ],
)
def test_least_data_and_its_splits_by_brute_force(case):
    found = explore.least_data(*case)
    assert found.optimal
    assert is_rigid(found.system)
    assert found.system.n_pins == found.value
    assert not rigid_splits(*case, found.value - 1)
    splits = explore.splits(*case)
    assert None not in [split.possible for split in splits]
    assert {split.classes for split in splits if split.possible} == rigid_splits(*case, found.value)


def test_the_census_settles_what_the_search_does_not(monkeypatch):
    assert explore.least_data(4, 2, 6, steps=0).value == 9
    assert {split.possible for split in explore.splits(4, 2, 6, steps=0)} == {True, False}
    monkeypatch.setattr(least, "MAX_EXHAUSTIVE", 0)
    assert {split.possible for split in explore.splits(4, 2, 6, steps=0)} == {None, False}


def test_classes_of_one_size():
    found = explore.least_data(6, 3, 12, class_size=3)
    assert (found.value, found.bound, found.classes, found.optimal) == (24, 20, (3,) * 8, True)
    assert is_rigid(found.system)
    none = explore.least_data(4, 3, 4, class_size=2)
    assert (none.value, none.lower) == (None, None)
    assert "no data" in str(none)


def is_light(best, d, s):
    sets = (set(t) for size in range(s, d + 1) for t in combinations(range(best.n), size))
    return sum(best.weights.values()) == best.value and all(
        sum(w for subset, w in best.weights.items() if t.issuperset(subset)) < len(t) for t in sets
    )


@pytest.mark.parametrize(
    ("d", "values"),
    [(3, [n * n // 4 for n in range(5, 21)]), (4, [5, 6, 8, 10, 12, 15])],
)
def test_max_weight_for_graphs(d, values):
    found = explore.max_weights(len(values) + 4, d, 2)[4:]
    assert [(best.value, best.upper) for best in found] == list(zip(values, values, strict=True))
    assert is_light(found[-1], d, 2)


@pytest.mark.parametrize(("n", "d", "s"), [(5, 4, 3), (5, 5, 3), (5, 5, 4), (4, 2, 1), (2, 4, 3)])
@pytest.mark.parametrize("rounds", [0, weights.ROUNDS])
def test_max_weight_by_brute_force(n, d, s, rounds, monkeypatch):
    monkeypatch.setattr(weights, "ROUNDS", rounds)
    subsets = list(combinations(range(n), s))
    choices = np.array(list(product(range(s), repeat=len(subsets))), int)
    for t in (t for size in range(s, d + 1) for t in combinations(range(n), size)):
        choices = choices[choices @ [set(t) >= set(subset) for subset in subsets] < len(t)]
    best = explore.max_weight(n, d, s)
    assert (best.value, best.optimal) == (choices.sum(axis=1).max(), True)
    assert is_light(best, d, s)


def test_with_no_time_there_are_bounds():
    best = explore.max_weight(10, 4, 2, time_limit=0)
    assert best.value <= 15 < best.upper
    assert not best.optimal
    assert is_light(best, 4, 2)


@pytest.mark.slow
def test_a_long_programme_is_solved_in_another_process(monkeypatch):
    monkeypatch.setattr(weights, "ROUNDS", 0)
    monkeypatch.setattr(programmes, "SECONDS_HERE", 0)
    best = explore.max_weight(6, 4, 2)
    assert (best.value, best.upper, best.proof) == (6, 6, "integer programme")
    assert is_light(best, 4, 2)


def test_least_data_past_the_dense_ranks(monkeypatch):
    monkeypatch.setattr(least, "LARGEST_DENSE", 0)
    found = explore.least_data(4, 2, 8, class_size=1000)
    assert found.classes == (1000,) * 8
    assert is_rigid(found.system.with_weights(np.full(8, 2)))


def test_general_position_is_exact():
    assert not explore.in_general_position([[1, 2, 3], [Fraction(1, 3), Fraction(2, 3), 1]])
    assert explore.in_general_position([[10**30, 1], [10**30 + 1, 1], [0.5, 1]])
    assert not explore.in_general_position(np.array([[1, 0], [0, 1], [2, 0]]))


@pytest.mark.parametrize(("n", "d", "s", "m"), [(6, 3, 2, 30), (4, 4, 3, 12), (3, 4, 2, 3)])
def test_data_in_general_position(n, d, s, m):
    data = explore.general_position_data(n, d, s)
    assert (len(data.points), data.optimal) == (m, True)
    assert (data.codes @ data.atoms == data.points).all()
    assert (np.count_nonzero(data.codes, axis=1) == s).all()
    subsets = np.array(list(combinations(data.points, min(m, d))), float)
    assert (np.linalg.matrix_rank(subsets) == min(m, d)).all()
    assert data.framework.system.n_pins == m
    if s == d - 1:
        assert m == s * comb(n, s)
        assert data.generic_atoms == -(-m // (d - 1))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: explore.max_weight(8, 4, 4), InputError),
        (lambda: explore.max_weight(8, 4, 2, time_limit=-1), InputError),
        (lambda: explore.max_weight(500, 6, 3), LimitError),
        (lambda: explore.max_weight(8, 4, 2, time_limit=None), InputError),
        (lambda: explore.general_position_data(12, 6, 3, time_limit=10**6), LimitError),
        (lambda: explore.marks([explore.circulant(2000)]), LimitError),
        (lambda: explore.parse_edges(4, 4, "0-x"), InputError),
        (lambda: explore.least_data(4, 2, 2), InputError),
        (lambda: explore.least_data(100, 2, 100), LimitError),
        (lambda: explore.in_general_position([[1, np.nan]]), InputError),
        (lambda: explore.in_general_position(np.ones((500, 5))), LimitError),
        (lambda: explore.transitions(6, 2, 8, [4]), InputError),
    ],
)
def test_bad_questions_are_refused(call, error):
    with pytest.raises(error):
        call()


@pytest.mark.slow
def test_marks():
    table = explore.marks(explore.least_supports(4, 2, 6), jobs=1).to_pandas()
    assert table.locally_unique[table.largest_class == 1].sum() == 10
    assert (np.isfinite(table.condition) == table.locally_unique).all()
    assert table.least_uses.min() == 2


@pytest.mark.slow
def test_transitions_are_nested():
    table = explore.transitions(6, 2, 8, [8, 16, 200], trials=4, jobs=1).to_pandas()
    assert not table[table.m == 8][["locally_unique", "fitted", "ksvd"]].any(axis=None)
    assert table[table.m == 200][["locally_unique", "fitted"]].all(axis=None)
    assert table.ksvd.any()
    assert (table.covered >= table.locally_unique).all()
    assert all(trial.locally_unique.is_monotonic_increasing for _, trial in table.groupby("trial"))


@pytest.mark.slow
def test_realizations():
    five, six = explore.realization_spectra(3, [5, 6], jobs=1)
    assert five.counts == {6: 1}
    assert (sum(six.counts.values()), max(six.counts)) == (5, 14)
    assert incidence.count_realizations(
        explore.circulant(9)
    ).n_complex == explore.circulant_formula(9)


@pytest.mark.parametrize("stride", [97, pytest.param(9, marks=pytest.mark.slow)])
def test_the_stored_witnesses_hold(stride):
    for row in pd.read_csv(FINDINGS / "question3.csv").query("n <= 8").itertuples():
        system = explore.parse_edges(row.d, row.n, row.edges)
        chosen = dict(zip(system.edges, system.weights.tolist(), strict=True))
        assert is_light(explore.MaxWeight(row.n, row.value, row.upper, chosen, ""), row.d, row.s)
    for row in pd.read_csv(FINDINGS / "question4-least.csv.xz")[::stride].itertuples():
        system = explore.parse_edges(row.d, row.n, row.edges)
        assert system.n_pins == row.value
        assert is_rigid(system)


def test_the_plots_show_their_tables():
    def axes():
        return Figure().add_subplot()

    table = pd.read_csv(FINDINGS / "question4-transitions.csv")
    lines = questions.transitions(table, ax=axes()).lines
    assert lines[2].get_ydata() == pytest.approx(table.groupby("m").ksvd.mean().to_numpy())
    table = explore.least_data_table([(6, 2, 3), (6, 2, 8), (3, 2, 8)], jobs=1).to_pandas()
    assert [text.get_text() for text in questions.least_data(table, axes()).texts] == [
        "2",
        "0",
        "0",
    ]
    table = explore.least_data_table([(4, 2, 6, 1), (4, 2, 6, 2)], jobs=1).to_pandas()
    lines = questions.class_sizes(table, axes()).lines
    assert [line.get_ydata()[0] for line in lines] == [9, 12, 9]
    table = {
        "d": [3],
        "s": [2],
        "n": [5],
        "points": [20],
        "generic": [10],
        "value": [6],
        "upper": [7],
    }
    assert questions.dictionary_sizes(table, axes()).lines[0].get_xydata().tolist() == [[20, 0.5]]
    assert len(questions.weight_bounds(table, axes()).containers) == 1
    table = {"most_uses": [3, 3, 4], "locally_unique": [1, 0, 0], "condition": [9, np.inf, np.inf]}
    assert [t.get_text() for t in questions.marks(table, ax=axes()).texts] == ["1 of\n2", "0 of\n1"]
    bars = questions.spectrum({"realizations": [6, 6, 14, None]}, axes()).patches
    assert [bar.get_height() for bar in bars] == [2, 1]


def test_numpy_integers_are_taken_at_their_values():
    n, d, s = np.array([8, 4, 2], np.int8)
    assert explore.max_weight(n, d, s).value == 10
    assert explore.lower_bound(np.int8(100), s, np.int8(100)) == 102
    assert explore.circulant_formula(np.int8(100)) == explore.circulant_formula(100)


@pytest.mark.parametrize(
    "call",
    [
        lambda: explore.circulant(8, [1.5]),
        lambda: explore.least_data_table([(4, 2, 6, 2, 9)]),
        lambda: explore.random_tight(4, 10, seed=-1),
        lambda: explore.census([]).total("rigid"),
        lambda: explore.marks(System(3, [(0, 1)], weights=10**8)),
    ],
)
def test_other_bad_arguments_are_named(call):
    with pytest.raises((InputError, LimitError)):
        call()


@pytest.mark.parametrize(("n", "jumps"), [(8, [1, 4]), (4, [1, 2]), (7, [1, 6])])
def test_a_circulant_is_networkx_s(n, jumps):
    system, graph = explore.circulant(n, jumps, d=4), nx.circulant_graph(n, jumps)
    assert set(map(frozenset, system.edges)) == set(map(frozenset, graph.edges))
    assert system.n_pins == len(graph.edges)


def test_general_position_takes_sympy_s_fractions():
    assert explore.in_general_position(sympy.eye(3) / 2)
    assert not explore.in_general_position(sympy.Matrix([[1, 3], [sympy.Rational(1, 3), 1]]))
