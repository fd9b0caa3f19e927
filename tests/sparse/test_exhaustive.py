"""The sparsest code, the frame constant, and the small helpers."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard

from incidence import InputError, LimitError, NoAnswerError
from incidence.sparse import (
    atoms_recovered,
    coherence,
    dct_dictionary,
    frame_constant,
    omp,
    planted,
    sparsest_code,
)


def test_the_sparsest_code_is_the_planted_one_where_omp_fails():
    data = planted(60, 6, 14, 3)
    assert omp(data.signals, data.atoms, rtol=1e-9).nnz > data.codes.nnz
    assert_allclose(sparsest_code(data.signals, data.atoms).toarray(), data.codes.toarray(), 1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_the_sparsest_size_agrees_with_ranks(seed):
    rng = np.random.default_rng(seed)
    atoms = rng.integers(-1, 2, (8, 4))
    signals = rng.integers(-1, 2, (8, 8)) @ atoms
    codes = sparsest_code(signals, atoms)
    assert_allclose(codes @ atoms, signals, atol=1e-12)
    for signal, size in zip(signals, np.diff(codes.indptr), strict=True):
        for smaller in combinations(atoms, size - 1) if size else ():
            assert np.linalg.matrix_rank([*smaller, signal]) > np.linalg.matrix_rank(
                [*smaller, 0 * signal]
            )


def test_the_sparsest_code_has_limits():
    data = planted(1, 20, 50, 3)
    with pytest.raises(LimitError, match="19,600 sets of 3"):
        sparsest_code(data.signals, data.atoms, limit=5000)
    with pytest.raises(NoAnswerError, match="do not span"):
        sparsest_code([0, 0, 1], np.eye(3)[:2])
    assert sparsest_code([1, 0.1, 0.1], np.eye(3)[:2], rtol=0.12).nnz == 2
    assert sparsest_code([1, 0.1, 0.1], np.eye(3)[:2], rtol=0.15).nnz == 1


def test_frame_constants_of_known_frames():
    two_bases = np.vstack([np.eye(4), hadamard(4) / 2])
    assert frame_constant(two_bases, 1) == pytest.approx(0, abs=1e-12)
    assert frame_constant(two_bases, 2) == pytest.approx(0.5)
    assert frame_constant(two_bases, 3) == pytest.approx(0.5**0.5)
    assert frame_constant(two_bases, 4) == pytest.approx(1)
    assert frame_constant(2 * np.eye(3), 2, normalize=False) == pytest.approx(3)
    with pytest.raises(LimitError):
        frame_constant(planted(1, 64, 256, 1).atoms, 8)


def test_the_second_frame_constant_is_the_coherence():
    atoms = planted(1, 9, 30, 1).atoms * np.arange(1, 31)[:, np.newaxis]
    assert frame_constant(atoms, 2) == pytest.approx(coherence(atoms))


def test_a_found_atom_recovers_only_one_true_atom():
    true = [[1, 0], [1, 0.01], [0, 1]]
    assert atoms_recovered(true, [[-2, 0]]) == 1
    assert atoms_recovered(true, [[-2, 0], [5, 0], [0.2, 1]]) == 2
    with pytest.raises(InputError, match="differ in length"):
        atoms_recovered(true, np.eye(3))


def test_planted_data_is_as_described():
    data = planted(6000, 10, 6, 2, snr=10, seed=1)
    clean = data.codes @ data.atoms
    assert np.sum(clean**2) / np.sum((data.signals - clean) ** 2) == pytest.approx(10, rel=0.03)
    pairs, counts = np.unique(data.codes.indices.reshape(-1, 2), axis=0, return_counts=True)
    assert pairs.tolist() == [list(pair) for pair in combinations(range(6), 2)]
    assert_allclose(counts, 400, rtol=0.2)
    assert_array_equal(planted(6000, 10, 6, 2, snr=10, seed=1).signals, data.signals)


@pytest.mark.parametrize(("shape", "count"), [(16, 40), ((8, 8), 256), ((4, 6), 61), ((3, 3), 9)])
def test_cosine_atoms_are_distinct_and_span_everything(shape, count):
    atoms = dct_dictionary(shape, count)
    assert atoms.shape == (count, np.prod(shape))
    assert_allclose(np.linalg.norm(atoms, axis=1), 1)
    assert_allclose(atoms[1:].sum(axis=1), 0, atol=1e-12)
    assert np.linalg.matrix_rank(atoms) == atoms.shape[1]
    assert coherence(atoms) < 0.9999


def test_a_wave_is_one_cosine_atom():
    wave = np.cos(np.pi * 5 * np.arange(16) / 40)
    assert omp(wave - wave.mean(), dct_dictionary(16, 40), rtol=1e-9).indices.tolist() == [5]
