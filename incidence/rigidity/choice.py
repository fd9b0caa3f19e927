"""The outcome of a search for whole pins, and the ways in which it can fail."""

from dataclasses import dataclass

import numpy as np

from incidence.rigidity.generic import miss_probability
from incidence.rigidity.pins import Pins, pins_text
from incidence.rigidity.rank import DEFAULT_ERROR, certainty
from incidence.text import Report
from pebblegame.arrays import Ints

# The search works on a dense matrix, with a column for each constraint to remove or to add.
MAX_DIMENSION = 2000
MAX_DENSE_ENTRIES = 100_000_000


@dataclass(frozen=True)
class Choice(Report):
    """Whether whole pins can do it: True with `pins`, False with `reason`, None if not decided."""

    possible: bool | None
    pins: Pins = ()
    reason: str = ""

    def __str__(self) -> str:
        if self.possible:
            return pins_text(self.pins)
        return f"{'not decided' if self.possible is None else 'impossible'}: {self.reason}"


GAVE_UP = Choice(None, reason="the search ended before it had tried every choice")


def too_large(n_rows: int, dimension: int) -> Choice | None:
    """The refusal of a search on a matrix of this shape, if it is past the limits."""
    if dimension <= MAX_DIMENSION and n_rows * dimension <= MAX_DENSE_ENTRIES:
        return None
    return Choice(
        None,
        reason=f"the search needs a dense {n_rows:,} × {dimension:,} matrix, past the limit of "
        f"{MAX_DIMENSION:,} columns and {MAX_DENSE_ENTRIES:,} entries",
    )


def no_sum(codimensions: Ints, total: str, error_bound: float) -> Choice:
    """The failure that arithmetic alone shows."""
    sizes = " or ".join(map(str, np.unique(codimensions).tolist()))
    reason = f"each pin gives {sizes} constraints, and no choice adds up to {total}"
    return Choice(False, reason=f"{reason} ({certainty(error_bound)})")


def exhausted(n_rows: int, largest_size: int, n_draws: int, rank_error: float) -> Choice | None:
    """The failure of so many complete searches; None while bad luck could still explain it."""
    bound = miss_probability(n_rows, largest_size) ** n_draws
    if bound >= DEFAULT_ERROR:
        return None
    return Choice(False, reason=f"every choice was tried ({certainty(bound + rank_error)})")
