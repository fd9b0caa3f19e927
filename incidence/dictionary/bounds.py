"""The counts of Corollaries 13 and 14: (d − 1) unknowns an atom, (d − s) constraints a signal."""

from incidence.errors import InputError
from incidence.sparse.checks import whole_number


def codimension(d: int, sparsity: int, name: str = "the sparsity") -> int:
    """d − s, which must be positive."""
    if whole_number(sparsity, name) >= whole_number(d, "d"):
        raise InputError(f"{name} must be below the signals' length {d}, not {sparsity}")
    return int(d) - int(sparsity)


def least_atoms(n_signals: int, d: int, sparsity: int) -> int:
    """⌈(d − s)m/(d − 1)⌉: no smaller dictionary represents m generic signals.

    >>> least_atoms(300, d=4, sparsity=2)
    200
    """
    return -(-codimension(d, sparsity) * whole_number(n_signals, "n_signals", 0) // (int(d) - 1))


def least_signals(n_atoms: int, d: int, sparsity: int) -> int:
    """⌈(d − 1)n/(d − s)⌉: with fewer signals of s atoms each, no dictionary is locally unique.

    Whether this many are enough depends on their supports; `identifiability` says.

    >>> least_signals(50, d=20, sparsity=3)
    56
    """
    constraints = codimension(d, sparsity)
    return -(-(int(d) - 1) * whole_number(n_atoms, "n_atoms", 0) // constraints)
