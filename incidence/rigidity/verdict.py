"""The verdict on a system: from the rank, with Theorem 12's answer beside it."""

from dataclasses import dataclass, field
from typing import Any

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.generic import pebble_orientation
from incidence.rigidity.rank import DEFAULT_ERROR, certainty, generic_rank
from incidence.rigidity.theorem import Theorem12, theorem12
from incidence.text import Report, counted, titled


@dataclass(frozen=True)
class Verdict(Report):
    """The generic rigidity of a weighted hypergraph.

    `dof` is the unknowns less the rank and `redundancy` the constraints less the rank.
    `error_bound` bounds the probability that the rank is too low, and is 0 for a proof. `pins` and
    `framework` hold the findings about given pins and positions; they change nothing else.
    As a truth value, a verdict is `minimally_rigid`.
    """

    system: System = field(repr=False)
    rank: int
    dof: int
    redundancy: int
    rigid: bool
    independent: bool
    minimally_rigid: bool
    error_bound: float
    theorem12: Theorem12
    pins: Any = None
    framework: Any = None

    def __bool__(self) -> bool:
        return self.minimally_rigid

    @property
    def summary(self) -> str:
        """The verdict in a few words."""
        if self.minimally_rigid:
            return "minimally rigid"
        freedom = f"flexible, with {counted(self.dof, 'degree')} of freedom"
        excess = f"dependent, with {counted(self.redundancy, 'redundant constraint')}"
        if self.rigid:
            return f"not minimally rigid: rigid but {excess}"
        return (
            f"not minimally rigid: {freedom}, and {'independent' if self.independent else excess}"
        )

    @property
    def disagreement(self) -> str | None:
        """A sentence if Theorem 12 and the rank give different answers."""
        if self.theorem12.holds in (None, self.minimally_rigid):
            return None
        if self.minimally_rigid:
            return "Theorem 12 is wrong here: it rejects a system that the rank proves rigid."
        return (
            "Theorem 12 is wrong here: its conditions hold, yet the system is not rigid.\n"
            '(Reading its "general position" as "the pins can be algebraically generic" excludes\n'
            "this system, but then the theorem assumes what it claims.)"
        )

    def to_json(self) -> dict[str, Any]:
        """The verdict as plain data, with a description of the system."""
        system = self.system
        record: dict[str, Any] = {} if system.name is None else {"name": system.name}
        record |= {
            "d": system.d,
            "n_vertices": system.n_vertices,
            "n_edges": system.n_edges,
            "n_pins": system.n_pins,
            "edges_by_size": {str(size): n for size, n in system.edges_by_size.items()},
        }
        for key, value in vars(self).items():
            if key in ("pins", "framework"):
                record |= {} if value is None else {key: value.to_json()}
            elif key != "system":
                record[key] = dict(vars(value)) if key == "theorem12" else value
        if self.disagreement:
            record["disagreement"] = self.disagreement.replace("\n", " ")
        return record

    def __str__(self) -> str:
        system = self.system
        rank = (
            f"{self.rank:,}, for {counted(system.n_unknowns, 'unknown')} and "
            f"{counted(system.n_constraints, 'constraint')} ({certainty(self.error_bound)})"
        )
        return titled(
            ("System", system),
            ("Verdict", self.summary),
            ("Rank", rank),
            ("Theorem 12", self.theorem12),
            ("", self.disagreement),
            ("Pins", self.pins),
            ("Framework", self.framework),
        )


def check(
    system: System | Framework,
    seed: int = 0,
    *,
    error: float = DEFAULT_ERROR,
    tolerance: float | None = None,
) -> Verdict:
    """Decide whether the hypergraph is generically rigid, independent and minimally rigid.

    The rank is exact. It is proved, or else too low with a probability under `error`.
    `tolerance` is for the findings about given pins and positions, as in `frameworks.validate`.

    >>> verdict = check(System(4, [(hub, rim) for hub in "ab" for rim in range(5)]))
    >>> verdict.rank, verdict.dof, verdict.redundancy
    (19, 2, 1)
    """
    system = as_system(system)
    orientation = pebble_orientation(system)
    rank = generic_rank(system, seed, error=error, orientation=orientation)
    dof, redundancy = system.n_unknowns - rank.rank, system.n_constraints - rank.rank
    pins = framework = None
    if system.pins is not None or system.positions is not None:
        from incidence.rigidity import frameworks

        if system.pins is not None:
            pins = frameworks.pin_findings(system, tolerance)
        if system.positions is not None:
            framework = frameworks.framework_findings(system, rank.rank, tolerance)
    return Verdict(
        system=system,
        rank=rank.rank,
        dof=dof,
        redundancy=redundancy,
        rigid=dof == 0,
        independent=redundancy == 0,
        minimally_rigid=dof == redundancy == 0,
        error_bound=rank.error_bound,
        theorem12=theorem12(system, orientation=orientation, independent=redundancy == 0),
        pins=pins,
        framework=framework,
    )
