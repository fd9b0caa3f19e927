import networkx as nx
import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.sparse import csr_array
from sklearn.decomposition import sparse_encode

from incidence import InputError, LimitError, NoAnswerError
from incidence.dictionary import balanced_supports, identifiability
from incidence.dictionary.crossings import companions, crossed_atoms
from incidence.sparse import planted


def codes_on(supports, n, rng):
    codes = np.zeros((len(supports), n))
    for code, support in zip(codes, supports, strict=True):
        code[list(support)] = rng.uniform(0.5, 1.5, len(support))
    return codes


def dense_freedom(atoms, codes):
    """From the null space of the whole rigidity matrix, in floating point."""
    n = len(atoms)
    rows = [np.kron(np.eye(n)[v], atoms[v])[None] for v in range(n)]
    rows += [np.kron(code, null_space(atoms[code != 0]).T) for code in codes if code.any()]
    flexes = null_space(np.vstack(rows), 1e-10)
    by_atom = np.split(flexes, n)
    return flexes.shape[1], [np.linalg.matrix_rank(f, 1e-8) if f.size else 0 for f in by_atom]


@pytest.mark.parametrize("seed", range(40))
def test_against_a_dense_null_space(seed):
    rng = np.random.default_rng(seed)
    d, n = int(rng.integers(3, 10)), int(rng.integers(6, 12))
    # Some atoms are used much more than others, so that there is a rigid core and a loose rest.
    shares = rng.dirichlet(np.full(n, 0.7)) + 1e-3
    sizes = rng.integers(seed % 3, 4, rng.choice([8, 20, 120]))
    supports = [rng.choice(n, size, False, shares / shares.sum()) for size in sizes]
    atoms, codes = rng.standard_normal((n, d)), codes_on(supports, n, rng)
    dof, freedom = dense_freedom(atoms, codes)
    found = identifiability(atoms, codes)
    assert (found.dof, found.freedom.tolist()) == (dof, freedom)
    assert found.loose_atoms == found.free_atoms
    assert found.n_ignored == np.count_nonzero((sizes == 0) | (sizes >= d))
    more = found.more_supports()
    assert found.signals_needed <= len(more) <= 2 * found.signals_needed + n
    assert dense_freedom(atoms, np.vstack([codes, codes_on(more, n, rng)]))[0] == 0


def test_crossed_atoms_are_fixed_in_a_dense_null_space():
    counts = set()
    for seed in range(24):
        rng = np.random.default_rng(seed)
        d, n = int(rng.integers(3, 7)), int(rng.integers(7, 10))
        shares = rng.dirichlet(np.full(n, 0.7)) + 1e-3
        sizes = rng.integers(1 + seed % (d - 1), d, rng.choice([15, 40, 80]))
        codes = codes_on([rng.choice(n, s, False, shares / shares.sum()) for s in sizes], n, rng)
        slides = companions(csr_array(codes != 0))
        core = crossed_atoms(d, csr_array(codes), slides, seed, use_ranks=True)
        freedom = np.array(dense_freedom(rng.standard_normal((n, d)), codes)[1])
        assert np.array_equal(freedom[core], slides[core])
        counts.add((core.any(), core.all()))
    assert len(counts) == 3


@pytest.mark.parametrize("seed", range(20))
def test_atoms_slide_towards_those_in_all_their_codes(seed):
    rng = np.random.default_rng(seed)
    d, n, hubs = int(rng.integers(5, 9)), int(rng.integers(7, 11)), 1 + seed % 2
    supports = [
        [*range(hubs), *rng.choice(range(hubs, n), rng.integers(1, 3), False)]
        for _ in range(rng.choice([12, 60]))
    ]
    codes = codes_on(supports, n, rng)
    codes[: seed % 3, 0] = 0
    dof, freedom = dense_freedom(rng.standard_normal((n, d)), codes)
    found = identifiability(d, codes)
    assert (found.dof, found.freedom.tolist()) == (dof, freedom)


def test_an_atom_in_every_code_needs_no_rank():
    codes = planted(2000, 64, 256, 7).codes.toarray()
    codes[:, 0] = 1
    found = identifiability(64, codes, max_unknowns=0)
    assert (found.freedom.tolist(), found.error_bound) == ([0] + [1] * 255, 0)


def test_long_supports_need_no_large_rank():
    assert identifiability(16, planted(600, 16, 64, 11).codes, max_unknowns=300).identifiable
    assert identifiability(100, planted(20_000, 100, 2000, 8).codes).identifiable


def test_the_rank_decides_and_not_the_count():
    edges = list(nx.from_graph6_bytes(b"E?~w").edges)
    found = identifiability(4, codes_on(edges, 6, np.random.default_rng(0)))
    assert (found.identifiable, found.dof, found.loose_atoms) == (False, 2, None)
    assert 0 < found.error_bound < 1e-12


def test_codes_from_scikit_learn():
    data = planted(400, 20, 50, 3)
    atoms = np.vstack([data.atoms, np.zeros(20)])
    found = identifiability(atoms, sparse_encode(data.signals, atoms, alpha=0.1))
    assert (found.free_atoms, found.dof) == ((50,), 19)
    assert "1 of 51 atoms free to move (50)" in str(found)


def test_atoms_that_were_drawn_with_seed_0_can_be_loose():
    data = planted(1, 8, 12, 2, seed=0)
    assert identifiability(data.atoms, data.codes).loose_atoms == tuple(range(12))


def test_special_atoms_are_seen_only_at_the_given_dictionary():
    codes = [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1]]
    assert identifiability(np.eye(3), codes).loose_atoms == ()
    found = identifiability([[1, 0, 0], [0, 1, 0], [1, 2, 0]], codes)
    assert (found.identifiable, found.loose_atoms) == (True, (2,))


def test_a_large_dictionary_is_decided_in_a_lower_dimension():
    # There are too few signals for each atom to have two of its own.
    codes = codes_on(balanced_supports(60, 110, 3), 60, np.random.default_rng(0))
    assert identifiability(200, codes, max_unknowns=500).identifiable
    with pytest.raises(LimitError, match="past the limit"):
        identifiability(200, codes[:40], max_unknowns=500)


def test_supports_that_constrain_nothing():
    found = identifiability(3, [[0, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1]])
    assert (found.dof, found.n_ignored, found.free_atoms) == (8, 3, (0, 1, 2, 3))
    with pytest.raises(NoAnswerError, match="span"):
        identifiability(5, np.ones((9, 2))).more_supports()


def test_bad_input():
    with pytest.raises(InputError, match="atoms must be rows"):
        identifiability(np.ones((3, 5)), np.ones((9, 5)))
    with pytest.raises(InputError, match="finite"):
        identifiability(3, [[np.nan, 1]])
    with pytest.raises(InputError, match="at least 2"):
        identifiability(1, [[1, 1]])
