"""What every method takes and returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from drplan.least_squares.linearization import Floats
from incidence.model import System
from incidence.sparse import checks
from incidence.sparse import rows as sparse_rows
from incidence.sparse.measures import root_mean_square
from incidence.text import Report, counted
from pebblegame.arrays import Mask

# The relative error up to which a signal counts as reproduced.
EXACT = 1e-9


def as_rows(rows: ArrayLike, noun: str = "signal") -> Floats:
    """A checked copy in double precision."""
    checked = np.array(checks.as_rows(rows, noun), np.float64, order="C")
    directions(checked, noun)
    return checked


def directions(rows: Floats, noun: str = "signal") -> tuple[Floats, Floats]:
    """The rows scaled to length 1, and their lengths, at any scale. Rows of zeros stay."""
    return sparse_rows.directions(rows, noun)


def own_stream(seed: int) -> np.random.Generator:
    """Random numbers that differ from those of data that was drawn with the same seed.

    Otherwise a random start would be the planted atoms, and a random nudge would not turn them.
    """
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2**31,)))


def relative_errors(signals: Floats, approximations: Floats) -> Floats:
    """|x − y| / |x| for each row, and 0 for a zero signal."""
    lengths = directions(signals)[1]
    return directions(signals - approximations)[1] / np.where(lengths > 0, lengths, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Dictionary(Report):
    """Unit `atoms` and CSR `codes` with `signals` ≈ `codes @ atoms`."""

    atoms: Floats
    codes: Any
    signals: Floats

    @property
    def n_atoms(self) -> int:
        return len(self.atoms)

    @cached_property
    def residuals(self) -> Floats:
        """Each signal's error, relative to its length."""
        return relative_errors(self.signals, self.codes @ self.atoms)

    @property
    def residual(self) -> float:
        """The largest relative error of a signal that is not an outlier."""
        return float(self.residuals[self._inliers].max(initial=0.0))

    @property
    def rmse(self) -> float:
        """The root mean square error of an entry, over all signals."""
        norms = self.residuals * directions(self.signals)[1]
        return root_mean_square(norms, self.signals.shape[1])

    @property
    def _inliers(self) -> Mask:
        return np.ones(len(self.signals), np.bool_)

    @cached_property
    def system(self) -> System:
        """The pinned system: a vertex at each atom, and each signal as a pin on its support."""
        pattern = csr_array((np.ones(self.codes.nnz), self.codes.indices, self.codes.indptr),
                            shape=self.codes.shape)  # fmt: skip
        pins, kept = self.signals, self._inliers & self.signals.any(axis=1)
        if not kept.all():
            pattern, pins = pattern[kept], pins[kept]
        return System.from_codes(pins.shape[1], pattern, pins=pins).with_positions(self.atoms)

    def _headline(self) -> str:
        m, d = self.signals.shape
        return f"{counted(self.n_atoms, 'atom')} for {counted(m, 'signal')} in R^{d}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"
