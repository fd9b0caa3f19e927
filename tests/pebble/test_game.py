import random

import pytest

from pebblegame import AddEdge, Hypergraph, PebbleGame, is_sparse, is_tight, modified_game
from tests.oracles import all_graphs, is_sparse_by_subsets, random_system, weighted_edges


@pytest.mark.parametrize(
    ("n", "expected"),
    [(4, 1), (5, 3), (6, 13), (7, 70), pytest.param(8, 608, marks=pytest.mark.slow)],
)
def test_numbers_of_laman_graphs(n, expected):
    """OEIS A227117."""
    graphs = (Hypergraph(edges, vertices=range(n)) for edges in all_graphs(n, 2 * n - 3))
    assert sum(is_tight(graph, 2, 3) for graph in graphs) == expected


@pytest.mark.parametrize("record", [False, True])
def test_the_game_accepts_exactly_what_stays_sparse(record):
    draw = random.Random(0)
    for _ in range(60):
        k = draw.randint(1, 3)
        l = draw.randrange(3 * k)
        game, accepted = PebbleGame(range(6), k, l, record), []
        for _ in range(12):
            edge, copies = draw.sample(range(6), draw.randint(1, 4)), draw.randint(1, 2)
            expected = is_sparse_by_subsets(range(6), [*accepted, (edge, copies)], k, l)
            edges, weights = zip(*accepted, (edge, copies), strict=True)
            assert is_sparse(Hypergraph(edges, weights), k, l) == expected
            assert game.add(edge, copies) == expected
            accepted += [(edge, copies)] * expected
        assert len(game.accepted) == sum(copies for _, copies in accepted)


def test_recorded_moves_are_legal_and_lead_to_the_final_state():
    n_shifts = 0
    for seed in range(40):
        system = random_system(seed)
        game = modified_game(system.hypergraph, system.d, record=True)
        pebbles, tails = dict.fromkeys(system.vertices, system.d - 1), {}
        for move in game.moves:
            assert move.tail in move.edge
            assert pebbles[move.tail] > 0
            pebbles[move.tail] -= 1
            if not isinstance(move, AddEdge):
                assert tails[move.copy] == move.old_tail
                pebbles[move.old_tail] += 1
                n_shifts += 1
            tails[move.copy] = move.tail
        assert (pebbles, tuple(tails.values())) == (game.pebbles, game.tails)
    assert n_shifts


def test_the_modified_game_takes_whole_pins():
    for seed in range(40):
        system = random_system(seed, most_vertices=6)
        d, expected = system.d, []
        for edge, weight in weighted_edges(system):
            for _ in range(weight):
                trial = [*expected, (edge, d - len(edge))]
                expected = (
                    trial if is_sparse_by_subsets(system.vertices, trial, d - 1) else expected
                )
        copies = [edge for edge, count in expected for _ in range(count)]
        assert modified_game(system.hypergraph, d).accepted == copies


def test_a_copy_of_a_game_plays_on_alone():
    game = PebbleGame("ab", 1)
    game.add("ab")
    twin = game.copy()
    assert twin.add("ab")
    assert (twin.is_tight, game.is_tight) == (True, False)
    assert dict(twin.to_networkx().out_degree) == {"a": 1, "b": 1}


def test_a_long_strip_needs_no_recursion():
    n = 20_000
    strip = [(v, v - step) for v in range(1, n) for step in (1, 2) if v >= step]
    assert is_tight(Hypergraph(strip), 2, 3)
