"""What solving returns."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from incidence.errors import NoAnswerError
from incidence.model import Framework, System
from incidence.model.points import digits_of, format_number, kind_of, unit_rows
from incidence.text import Report, counted, edge_text, label_text, titled
from pebblegame.hypergraph import Edge

SHOWN_VERTICES, SHOWN_CHARACTERS = 20, 120

HOW_KNOWN = {
    "linear": "every block is linear",
    "closed form": "every block is linear or has a closed form",
    "trace test": "by the trace test, which is numerical",
    "stopping rule": "by the stopping rule, which is heuristic",
    "counts": "by counting dimensions",
}


class Pin(NamedTuple):
    """The pin of this number, from 0, on a hyperedge."""

    edge: Edge
    number: int

    def __str__(self) -> str:
        return f"pin {self.number + 1} of {edge_text(self.edge)}"


class NoRealizationError(NoAnswerError):
    """No real realization is returned.

    `complete` says that the search was complete, so that there is none. Without the `pins`, if any
    are named, the others have a realization.
    """

    def __init__(self, message: str, complete: bool = False, pins: tuple[Pin, ...] = ()) -> None:
        super().__init__(message)
        self.complete, self.pins = complete, pins


UNSETTLED = (
    "Monodromy did not settle on a block: too many paths failed, the trace test refused the "
    "solutions found, or they filled the memory allowed."
)


def _completeness_text(completeness: str) -> str:
    return f"yes, {HOW_KNOWN[completeness]}" if completeness in HOW_KNOWN else "not known"


def _whole(number: int) -> str:
    # Decimal, unlike int, prints more than 4,300 digits.
    return f"{Decimal(number):,}" if number < 10**30 else f"about {Decimal(number):.6e}"


@dataclass(frozen=True, init=False, repr=False)
class Realization(Framework):
    """A framework that has been checked against every pin.

    `residual` is the largest sine of a pin's angle to its span. `error` estimates the largest angle
    by which rounding the pins can move a vertex. For affine pins, both are about a distance over
    the figure's diameter. `dof` is the generic number of flexes. The metadata holds all these under
    "realization", so they are saved with it.
    """

    residual: float
    error: float
    dof: int
    certified: bool
    notes: tuple[str, ...]

    def __init__(self, system: System, **findings: Any) -> None:
        facts = {"dof": 0, "certified": False, "notes": ()} | findings
        metadata = {**system.metadata, "realization": facts}
        parts = system.d, system.hypergraph, system.pins, system.positions, metadata
        super().__init__(System.from_parts(*parts))
        self.__dict__.update({name: facts[name] for name in Realization.__annotations__})

    def coordinates_text(self) -> str:
        """The first vertices, a line for each, with the digits that were computed."""
        points = self.coordinates[:SHOWN_VERTICES]
        digits = digits_of(points) if kind_of(points) == "multiprecision" else 0
        lines = []
        for vertex, point in zip(self.system.vertices, points, strict=False):
            texts = [
                str(format_number(x, digits)) if points.dtype == object else f"{x + 0:.12g}"
                for x in point
            ]
            cut = (t if len(t) <= SHOWN_CHARACTERS else f"{t[:40]}…" for t in texts)
            lines.append(f"{label_text(vertex)}: ({' : '.join(cut)})")
        if (hidden := self.system.n_vertices - len(points)) > 0:
            lines.append(f"and {counted(hidden, 'more vertex', 'more vertices')}")
        return "\n".join(lines)

    def __str__(self) -> str:
        accuracy = f"residual {self.residual:.1e}, estimated error {self.error:.1e}"
        return titled(
            ("System", self.system),
            ("Positions", self.coordinates_text()),
            ("Accuracy", "exact" if self.is_exact else accuracy),
            ("Certified", "a realization lies at these positions" if self.certified else None),
            ("Flexible", counted(self.dof, "degree") + " of freedom" if self.dof else None),
            ("Notes", "\n".join(self.notes) or None),
        )


@dataclass(frozen=True, repr=False)
class Realizations(Report):
    """The isolated realizations. `complex` holds them all, the real ones first.

    `completeness` says how it is known that there are no others, or is "incomplete". `certified` is
    None unless a proof was asked for. Where realizations form a family, `example` is a real one.
    """

    system: System
    complex: list[Realization]
    real: list[Realization]
    completeness: str
    dof: int = 0
    certified: bool | None = None
    example: Realization | None = None
    disagreeing: tuple[Pin, ...] = ()
    stopped: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def n_complex(self) -> int:
        return len(self.complex)

    @property
    def n_real(self) -> int:
        return len(self.real)

    @property
    def complete(self) -> bool:
        return self.completeness != "incomplete"

    @property
    def globally_rigid(self) -> bool | None:
        """Whether there is at most one real realization; None if that is not known."""
        if self.n_real > 1 or (self.dof and self.example is not None):
            return False
        if self.complex and unit_rows(self.complex[0].pins).dtype.kind == "c":
            return None
        return True if self.complete and not self.dof else None

    def to_json(self) -> dict[str, Any]:
        """The summary, without the positions."""
        names = "n_complex n_real complete completeness globally_rigid certified dof stopped notes"
        pins = [pin._asdict() for pin in self.disagreeing]
        return {name: getattr(self, name) for name in names.split()} | {"disagreeing": pins}

    def __str__(self) -> str:
        found = f"{counted(self.n_complex, 'isolated realization')}, {self.n_real:,} of them real"
        rigid = {True: "globally rigid", False: "not globally rigid", None: None}
        proof = {True: "they exist, are distinct, and are real or not as listed", False: "no"}
        accuracy = None
        if self.complex:
            residual = max(one.residual for one in self.complex)
            error = max(one.error for one in self.complex)
            accuracy = f"residuals up to {residual:.1e}, estimated errors up to {error:.1e}"
        return titled(
            ("System", self.system),
            ("Found", found),
            ("Complete", _completeness_text(self.completeness)),
            ("Uniqueness", rigid[self.globally_rigid] if self.real or self.example else None),
            ("Flexible", counted(self.dof, "degree") + " of freedom" if self.dof else None),
            ("Accuracy", "exact" if self.complex and self.complex[0].is_exact else accuracy),
            ("Certified", None if self.certified is None else proof[self.certified]),
            ("Notes", "\n".join(self.notes) or None),
        )

    def __repr__(self) -> str:
        return f"<Realizations: {self.n_complex} complex, {self.n_real} real, {self.completeness}>"


@dataclass(frozen=True, repr=False)
class Count(Report):
    """The number of complex realizations for generic pins: the product of the blocks' `factors`.

    It is 0 for an overconstrained system, None (infinite) for an independent flexible one, and a
    lower bound unless `complete`.
    """

    system: System
    n_complex: int | None
    factors: tuple[int, ...]
    completeness: str
    dof: int = 0
    stopped: str | None = None

    @property
    def complete(self) -> bool:
        return self.completeness != "incomplete"

    def __int__(self) -> int:
        if self.n_complex is None or not self.complete:
            raise NoAnswerError("the number of realizations is infinite or not known")
        return self.n_complex

    def to_json(self) -> dict[str, Any]:
        """A count past 2^53 is a string, which no JSON reader rounds."""
        names = "factors", "complete", "completeness", "dof", "stopped"
        number = None if self.n_complex is None else format_number(self.n_complex)
        return {"n_complex": number} | {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        if self.n_complex is None:
            count = f"infinitely many, with {counted(self.dof, 'degree')} of freedom"
        elif self.n_complex == 0:
            count = "none for generic pins: the system is overconstrained"
        else:
            count = f"{'at least ' * (not self.complete)}{_whole(self.n_complex)} for generic pins"
        powers = sorted(Counter(n for n in self.factors if n != 1).items(), reverse=True)
        product = " × ".join(f"{base}^{power}".removesuffix("^1") for base, power in powers)
        return titled(
            ("System", self.system),
            ("Count", count),
            ("By block", product if len(self.factors) > 1 else None),
            ("Complete", _completeness_text(self.completeness)),
            ("Stopped by", self.stopped),
            ("Notes", None if self.complete or self.stopped else UNSETTLED),
        )

    def __repr__(self) -> str:
        return f"<Count: {self.n_complex and _whole(self.n_complex)}, {self.completeness}>"
