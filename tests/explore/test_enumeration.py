import shutil
import subprocess
from itertools import combinations, permutations, product

import networkx as nx
import pytest

from incidence import InputError, LimitError
from incidence.explore import Enumeration, Sample, census, enumeration, least_supports, random_tight
from tests.oracles import all_graphs, is_sparse_by_subsets, weighted_edges


def form(n, weighted):
    """The least relabelling, by trying them all."""
    return min(
        tuple(sorted((tuple(sorted(order[v] for v in edge)), w) for edge, w in weighted))
        for order in permutations(range(n))
    )


def by_brute_force(d, n, sizes, max_weight, least, most, min_degree):
    edges = [edge for size in sizes for edge in combinations(range(n), size)]
    forms = set()
    for weights in product(range(max_weight + 1), repeat=len(edges)):
        weighted = [(edge, w) for edge, w in zip(edges, weights, strict=True) if w]
        excess = sum(w * (d - len(edge)) for edge, w in weighted) - (d - 1) * n
        degrees = [sum(w for edge, w in weighted if v in edge) for v in range(n)]
        if least <= excess <= most and min(degrees) >= min_degree:
            forms.add(form(n, weighted))
    return forms


@pytest.mark.parametrize(
    "case",
    [
        (3, 4, [2], 2, -8, 2, 0),
        (3, 4, [1, 2], 1, -2, 1, 1),
        (4, 3, [1, 2, 3], 2, -9, 0, 2),
        (4, 4, [2, 3], 1, -3, 0, 3),
        (4, 4, [2], 2, 0, 0, 2),
        (4, 4, [3], 4, 0, 0, 3),
        (5, 5, [3], 1, -2, 0, 2),
        (4, 2, [3], 1, -6, 0, 0),
        (3, 2, [2], 1, -5, -5, 0),
    ],
)
def test_each_class_comes_once(case):
    d, n, sizes, weight, least, most, degree = case
    source = Enumeration(d, n, sizes, weight, excess=(least, most), min_degree=degree)
    assert sorted(form(n, weighted_edges(s)) for s in source) == sorted(by_brute_force(*case))


def test_the_numbers_of_graphs_are_the_known_ones():
    # OEIS A000088.
    counts = [len(list(Enumeration(3, n, excess=(None, 14), min_degree=0))) for n in range(1, 8)]
    assert counts == [1, 2, 4, 11, 34, 156, 1044]


def test_pruning_by_degree_loses_nothing():
    expected = [e for e in all_graphs(7, 11) if min(dict(nx.Graph(e).degree).values()) >= 3]
    expected = [edges for edges in expected if len(nx.Graph(edges)) == 7]
    assert len(list(Enumeration(4, 7, excess=(1, 1), min_degree=3))) == len(expected) > 0


def test_chunks_of_any_size_give_the_same_classes(monkeypatch):
    whole = sorted(s.edges for s in Enumeration(4, 8))
    monkeypatch.setattr(enumeration, "ROOTS_PER_CHUNK", 3)
    monkeypatch.setattr(enumeration, "CHILDREN_AT_ONCE", 100)
    assert sorted(s.edges for s in Enumeration(4, 8)) == whole
    slow = Enumeration(4, 8).chunks(is_slow=True)
    assert sum(len(batch) for chunk in slow for batch in chunk.batches(None)) == len(whole) == 515


def test_the_workers_do_nearly_all_of_a_dense_enumeration(monkeypatch):
    source = Enumeration(5, 5, (3, 4), 2, excess=-6)
    monkeypatch.setattr(enumeration, "FEW_NODES", 100)
    chunks = list(source.chunks())
    count = sum(len(batch) for chunk in chunks for batch in chunk.batches(None))
    assert 0 < sum(len(chunk.nodes) for chunk in chunks) < 0.04 * count
    assert count == sum(len(chunk.nodes) for chunk in source.chunks(is_slow=True))


def test_least_supports_are_those_of_the_bound():
    found = sorted(
        form(5, weighted_edges(s)) for s in least_supports(5, 3, 5) if s.weights.max() < 2
    )
    assert found == sorted(by_brute_force(5, 5, [3], 1, 0, 0, 2))


@pytest.mark.slow
@pytest.mark.parametrize(("d", "n", "m"), [(4, 10, 15), (3, 9, 18), (5, 12, 16)])
def test_nauty_generates_as_many(d, n, m):
    geng = shutil.which("nauty-geng") or pytest.skip("nauty-geng is not installed")
    lines = subprocess.run([geng, "-q", "-d2", str(n), str(m)], capture_output=True).stdout
    assert sum(1 for _ in Enumeration(d, n)) == len(lines.split())


@pytest.mark.parametrize(
    "case", [(3, 7, 2, 1), (4, 6, 2, 1), (6, 8, 2, 1), (4, 5, 3, 3), (5, 6, (1, 2, 3, 4), 2)]
)
def test_random_systems_are_tight(case):
    d, n, _, weight = case
    for seed in range(5):
        system = random_tight(*case, seed=seed)
        copies = [(edge, w * (d - len(edge))) for edge, w in weighted_edges(system)]
        assert system.n_constraints == (d - 1) * n
        assert system.weights.max() <= weight
        assert is_sparse_by_subsets(range(n), copies, d - 1)


def test_a_sample_reaches_every_class_and_follows_its_seed():
    first, again, other = (census(Sample(4, 4, 2, 2, count=300), seed=s) for s in (1, 1, 2))
    assert first.table.text == again.table.text != other.table.text
    tight = census(Enumeration(4, 4, 2, 2), "counts").systems()
    assert {form(4, weighted_edges(s)) for s in first.systems()} == {
        form(4, weighted_edges(s)) for s in tight
    }


def test_a_range_skips_the_orders_with_nothing_tight():
    assert [t["n_vertices"] for t in census(Sample(4, range(3, 8), count=1)).totals] == [4, 6]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Enumeration(4, 6, 4), InputError, "less than d"),
        (lambda: Enumeration(4, []), InputError, "at least one"),
        (lambda: Enumeration(4, 6.5), InputError, "whole number"),
        (lambda: Enumeration(4, 6, excess=(1, 0)), InputError, "rising"),
        (lambda: Enumeration(4, 6, excess=0.5), InputError, "rising"),
        (lambda: Enumeration(4, 6, min_degree=1.5), InputError, "whole number"),
        (lambda: Enumeration(4, 60), LimitError, "take a sample"),
        (lambda: Sample(4, 5, count=3), InputError, "exactly 15 constraints"),
        (lambda: random_tight(3, 4), InputError, "exactly 8 constraints"),
    ],
)
def test_bad_spaces_are_refused(make, error, words):
    with pytest.raises(error, match=words):
        make()
