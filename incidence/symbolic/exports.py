"""A polynomial system, and the input files of Singular and msolve."""

from dataclasses import dataclass, field
from typing import Any

from flint import fmpz

from incidence.errors import InputError
from incidence.text import Report

MAX_CHARACTERISTIC = 2**31 - 1
# From this prime on, msolve 0.10 prints that it is too large, and tries again for ever.
MSOLVE_HANGS = 1_518_500_213
# Over a larger prime, Singular 4.3 crashes on a ring with parameters.
MAX_WITH_PARAMETERS = 2**29
SMALL_PRIME = 1_000_000


@dataclass(frozen=True)
class PolynomialSystem(Report):
    """Polynomials over the integers, as python-flint's, that are to vanish.

    `parameters` are the symbolic pins. `notes` say how to read a solution; they hold no labels.
    """

    unknowns: tuple[str, ...]
    parameters: tuple[str, ...]
    polynomials: tuple[Any, ...] = field(repr=False)
    notes: tuple[str, ...]

    def notes_for(self, characteristic: int) -> tuple[str, ...]:
        """The notes, and what reducing modulo this prime does to the solutions."""
        if not characteristic:
            return self.notes
        how = "may well differ" if characteristic < SMALL_PRIME else "rarely differs"
        count = f"Modulo {characteristic}, the number of solutions {how} from the complex one."
        return (*self.notes, count)

    def _written(self, characteristic: int) -> list[str]:
        if characteristic and not (
            0 < characteristic <= MAX_CHARACTERISTIC and fmpz(characteristic).is_prime()
        ):
            raise InputError(
                f"the characteristic must be 0 or a prime under 2^31, not {characteristic}"
            )
        polynomials = (f % characteristic if characteristic else f for f in self.polynomials)
        return [str(f).replace(" ", "") for f in polynomials if f != 0] or ["0"]

    def to_msolve(self, characteristic: int = 0) -> str:
        """A file for `msolve -f FILE`. The format has no place for the notes."""
        if self.parameters:
            raise InputError("msolve needs numbers for the pins; only Singular takes symbols")
        if characteristic >= MSOLVE_HANGS:
            raise InputError(f"msolve needs a prime under {MSOLVE_HANGS}, such as 1073741827")
        body = ",\n".join(self._written(characteristic))
        if body == "0":
            raise InputError("there are no equations, and msolve needs one")
        return f"{','.join(self.unknowns)}\n{characteristic}\n{body}\n"

    def to_singular(self, characteristic: int = 0) -> str:
        """A script for `Singular -q FILE`, which prints the number of complex solutions."""
        body = ",\n  ".join(self._written(characteristic))
        if self.parameters and characteristic > MAX_WITH_PARAMETERS:
            raise InputError("with symbolic pins Singular needs a prime up to 536870909")
        ground = ",".join([str(characteristic), *self.parameters])
        return "\n".join(
            [
                *(f"// {note}" for note in self.notes_for(characteristic)),
                f"ring R = ({ground}), ({','.join(self.unknowns)}), dp;",
                f"ideal I =\n  {body};",
                # Over Q, std drowns in its coefficients.
                f"ideal G = {'std' if characteristic else 'slimgb'}(I);",
                "if (dim(G) > 0)",
                '{ print("infinitely many solutions, of dimension " + string(dim(G))); }',
                'else { print("solutions, with multiplicity: " + string(vdim(G))); }',
                "quit;\n",
            ]
        )

    def __str__(self) -> str:
        return "\n".join([*self.notes, *(f"{f} = 0" for f in self.polynomials)])
