"""A conjecture against a census: its smallest counterexample, or how far it holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from incidence.explore.enumeration import Enumeration
from incidence.explore.records import Predicate, Premise, Record, as_predicate
from incidence.explore.sources import Source, as_source
from incidence.explore.survey import Census, census, fields_of
from incidence.model import System
from incidence.rigidity.rank import certainty
from incidence.text import Report, counted, titled


@dataclass(frozen=True)
class Trial(Report):
    """`counterexample` has the fewest vertices, then pins, of those in `source`, or is None.

    `coverage` is "exhaustive", "sampled" or "the given systems". Of the systems examined,
    `n_tried` met the condition `where`; it is None if a stored run did not count them.
    """

    counterexample: Record | None
    n_examined: int
    n_counterexamples: int
    source: str
    coverage: str
    error_bound: float
    n_tried: int | None = None

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "counterexample": self.counterexample and fields_of(self.counterexample)
        }

    def __str__(self) -> str:
        found, examined = self.counterexample, counted(self.n_examined, "system")
        if self.n_tried is None:
            examined += ", whether or not they meet the condition"
        elif self.n_tried < self.n_examined:
            examined = (
                f"{counted(self.n_tried, 'system')} with the condition, among {self.n_examined:,}"
            )
        verdict = f"false for {self.n_counterexamples:,} of" if found else "no counterexample in"
        return titled(
            ("Source", self.source),
            ("Conjecture", f"{verdict} {examined} ({self.coverage})"),
            ("Smallest", found and f"{found.system}\n{found.edges}"),
            ("Ranks", certainty(self.error_bound)),
        )


def find_counterexample(
    source: Source | Iterable[System],
    conjecture: Predicate | str,
    where: Predicate | str | None = None,
    **options: Any,
) -> Trial:
    """Look for a system for which `where` holds and the conjecture does not.

    An enumeration ends with the first n that has one, unless there is an `out`, which gets a row
    for every counterexample. The options are those of `census`.

    >>> trial = find_counterexample(Enumeration(d=4, n=range(4, 11)), "rigid", where="theorem12")
    >>> trial.counterexample.n_vertices, trial.n_examined
    (6, 16)
    """
    source = as_source(source)
    premise = None if where is None else Premise(as_predicate(where).predicate)
    refutes = partial(_refutes, as_predicate(conjecture), premise)
    stages = [source]
    if isinstance(source, Enumeration) and options.get("out") is None:
        stages = list(map(source.on, source.space.orders))
    results: list[Census] = []
    options.setdefault("keep", False)
    for stage in stages:
        results.append(census(stage, refutes, **options))
        if results[-1].smallest:
            break
    if isinstance(source, Enumeration) and len(results) < len(stages):
        source = source.on(source.space.orders[: len(results)])
    tried = [result._n_tried if premise else result.total("examined") for result in results]
    return Trial(
        counterexample=results[-1].smallest,
        n_examined=sum(result.total("examined") for result in results),
        n_counterexamples=results[-1].total("kept"),
        source=str(source),
        coverage=source.coverage,
        error_bound=sum(result.error_bound for result in results),
        n_tried=None if None in tried else sum(filter(None, tried)),
    )


def _refutes(conjecture: Predicate, where: Predicate | None, record: Record) -> bool:
    # Stored runs know this function by its code: with any other they would not resume.
    return bool(where is None or where(record)) and not conjecture(record)
