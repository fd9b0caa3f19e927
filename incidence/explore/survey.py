"""The census: a row for each system of a source, and the totals."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from incidence.errors import InputError
from incidence.explore.batches import Batch, parse_edges
from incidence.explore.enumeration import Enumeration
from incidence.explore.measures import Columns, measure
from incidence.explore.records import FIELDS, Predicate, Record, as_predicate, fingerprint
from incidence.explore.runs import Destination, Job, Piece, Tally, run
from incidence.explore.sources import Chunk, Source, as_source, require_whole
from incidence.explore.tables import Table, as_text, csv_text
from incidence.model import System
from incidence.rigidity.rank import certainty
from incidence.text import Report, titled

if TYPE_CHECKING:
    import pandas as pd

EXTRAS = {"obstruction": ("obstruction",), "realizations": ("realizations", "completeness")}
TOTALS = ("examined", "kept", "counts", "theorem12", "minimally_rigid", "hidden")


@dataclass(frozen=True)
class Census(Report):
    """The result of `census`.

    `totals` has an entry for each d and n: how many systems were `examined` and `kept`, how many of
    those kept have each verdict, and their `obstructions` if these were asked for. `smallest` is
    the first kept system with the fewest vertices, then pins, then hyperedges. `error_bound` bounds
    the probability that any rank is too low.
    """

    source: str
    coverage: str
    totals: tuple[dict[str, Any], ...]
    smallest: Record | None
    error_bound: float
    table: Table
    # How many systems met a conjecture's premise; None if a stored run did not count them.
    _n_tried: int | None = field(default=None, repr=False)

    def total(self, name: str) -> int:
        """One of the totals, over all d and n."""
        if name not in TOTALS:
            raise InputError(f"there is no total {name!r}; there are {', '.join(TOTALS)}")
        return sum(entry[name] for entry in self.totals)

    def to_pandas(self) -> "pd.DataFrame":
        """The table, a row for each kept system."""
        return self.table.to_pandas().fillna({"edges": ""})

    def systems(self) -> Iterator[System]:
        """The kept systems, on the vertices 0 to n − 1."""
        for row in self.table.rows():
            yield parse_edges(int(row["d"]), int(row["n_vertices"]), row["edges"])

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "coverage": self.coverage,
            "totals": list(self.totals),
            "smallest": self.smallest and fields_of(self.smallest),
            "error_bound": self.error_bound,
            "table": self.table.path and str(self.table.path),
        }

    def __str__(self) -> str:
        names = sorted({name for entry in self.totals for name in entry["obstructions"]})
        heading = ["d", "n", *TOTALS, *names]
        lines = [heading] + [
            [f"{entry[name]:,}" for name in ("d", "n_vertices", *TOTALS)]
            + [f"{entry['obstructions'].get(name, 0):,}" for name in names]
            for entry in self.totals
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        is_filtered = self.total("kept") < self.total("examined")
        table = "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)
        return titled(
            ("Source", self.source),
            ("Totals", table if self.totals else "it holds no system"),
            ("Ranks", certainty(self.error_bound) if self.totals else None),
            ("Smallest", self.smallest.edges if self.smallest and is_filtered else None),
            ("Table", self.table.path),
        )


def fields_of(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in FIELDS}


def census(
    source: Source | Iterable[System],
    where: Predicate | str | None = None,
    *,
    extras: Iterable[str] = (),
    out: Destination = None,
    keep: bool = True,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    progress: Callable[[int], None] | None = None,
) -> Census:
    """Measure the systems of an `Enumeration`, `Sample`, `File` or iterable, and keep some.

    A system is kept if `where`, a function of its `Record` or an expression in its names, is true.
    `extras` adds the columns "obstruction" and "realizations". Rows go to the CSV file `out`, from
    which a killed run resumes, or else to memory if `keep` is true. The run uses `jobs` processes,
    all cores by default, or the Dask cluster at `scheduler`; the result is the same. `progress` is
    called with the number of systems examined.

    >>> from incidence.explore import Enumeration
    >>> found = census(Enumeration(d=4, n=6), where="theorem12 and not rigid")
    >>> found.total("examined"), found.total("kept")
    (15, 5)
    """
    source = as_source(source)
    asked = {extras} if isinstance(extras, str) else set(extras)
    for name in asked - EXTRAS.keys():
        raise InputError(f"there is no extra column {name!r}; there are {' and '.join(EXTRAS)}")
    added = tuple(column for name in EXTRAS if name in asked for column in EXTRAS[name])
    columns = (*source.labels, *FIELDS[:-1], *added, FIELDS[-1])
    condition = None if where is None else as_predicate(where)
    parameters = {"source": source.coverage, **source.parameters(), "extras": added}
    if out is not None:
        parameters["where"] = condition and fingerprint(condition)
    work = partial(_survey, condition, columns, keep or out is not None)
    is_slow = "realizations" in asked
    job = Job(parameters, require_whole("the seed", seed, 0), source.chunks(is_slow), work, _merge)
    if isinstance(source, Enumeration):
        job = job._replace(version1_chunks=source.chunks(is_slow, is_version1=True))
    table, tally = run(
        job, out=out, keep=keep, overwrite=overwrite, jobs=jobs, scheduler=scheduler,
        columns=columns, progress=progress and (lambda tally: progress(tally.get("examined", 0))),
    )  # fmt: skip
    totals = tuple(sorted(_entries(tally), key=lambda entry: (entry["d"], entry["n_vertices"])))
    smallest = Record(**tally["smallest"]) if "smallest" in tally else None
    error_bound = tally.get("error_bound", 0.0)
    tried = tally.get("tried", 0)
    n_tried = tried if tried + tally.get("ruled_out", 0) == tally.get("examined", 0) else None
    return Census(str(source), source.coverage, totals, smallest, error_bound, table, n_tried)


def _entries(tally: Tally) -> Iterator[dict[str, Any]]:
    for key, counts in tally.get("totals", {}).items():
        d, n = map(int, key.split())
        named = {name: counts[name] for name in sorted(counts.keys() - set(TOTALS))}
        totals = {name: counts.get(name, 0) for name in TOTALS}
        yield {"d": d, "n_vertices": n, **totals, "obstructions": named}


def _survey(
    where: Predicate | None,
    names: tuple[str, ...],
    wants_rows: bool,
    chunk: Chunk,
    rng: np.random.Generator,
) -> Piece:
    texts: list[str] = []
    tally: Tally = {}
    for batch in chunk.batches(rng):
        examined = measure(batch, rng) | batch.labels
        kept, ruled_out = _select(batch, examined, where, names, int(rng.integers(2**32)))
        premise = {"ruled_out": ruled_out, "tried": len(batch) - ruled_out}
        _merge(tally, _tally(examined, kept) | premise)
        if "name" in kept:
            kept["name"] = list(map(as_text, kept["name"]))
        if wants_rows:
            texts.append(csv_text(zip(*(kept[name] for name in names), strict=True)))
    return Piece(names, "".join(texts), tally)


def _select(
    batch: Batch, columns: Columns, where: Predicate | None, names: tuple[str, ...], seed: int
) -> tuple[Columns, int]:
    """The rows that pass, with the extra columns, and how many a `Premise` ruled out."""
    added = [name for name in names if name not in columns]
    if where is None and not added:
        return dict(columns), 0
    passes, extra, ruled_out = [], [], 0
    for index, record in enumerate(map(Record, *(columns[name] for name in FIELDS))):
        vars(record).update(_seed=seed, _origin=partial(batch.system, index))
        passes.append(where is None or where(record))
        ruled_out += record._is_ruled_out
        if passes[-1]:
            extra.append([getattr(record, name) for name in added])
    kept = {name: list(compress(column, passes)) for name, column in columns.items()}
    kept |= {name: [row[place] for row in extra] for place, name in enumerate(added)}
    return kept, ruled_out


def _tally(examined: Columns, kept: Columns) -> Tally:
    totals: dict[int, Counter[str]] = {n: Counter() for n in set(examined["n_vertices"])}
    orders = kept["n_vertices"]
    flagged = {name: compress(orders, kept[name]) for name in TOTALS[2:]}
    for name, values in {"examined": examined["n_vertices"], "kept": orders, **flagged}.items():
        for n, count in Counter(values).items():
            totals[n][name] = count
    for n, name in zip(orders, kept.get("obstruction", ()), strict=False):
        if name:
            totals[n][name] += 1
    tally: Tally = {
        "totals": {f"{examined['d'][0]} {n}": dict(counts) for n, counts in totals.items()},
        "examined": len(examined["d"]),
        "error_bound": sum(examined["error_bound"]),
    }
    if orders:
        first = min(zip(orders, kept["n_pins"], kept["n_edges"], range(len(orders)), strict=True))
        tally["smallest"] = {name: kept[name][first[-1]] for name in FIELDS}
    return tally


def _merge(total: Tally, part: Tally) -> None:
    for name in ("examined", "tried", "ruled_out", "error_bound"):
        total[name] = total.get(name, 0) + part.get(name, 0)
    for key, counts in part.get("totals", {}).items():
        entry = total.setdefault("totals", {}).setdefault(key, {})
        entry.update({name: entry.get(name, 0) + count for name, count in counts.items()})
    if rivals := [tally["smallest"] for tally in (total, part) if "smallest" in tally]:
        total["smallest"] = min(rivals, key=lambda r: (r["n_vertices"], r["n_pins"], r["n_edges"]))
