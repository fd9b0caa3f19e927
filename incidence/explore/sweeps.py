"""A function of the user's over a grid of parameters, as a run that lasts."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from incidence.errors import InputError
from incidence.explore.records import fingerprint
from incidence.explore.runs import Destination, Job, Piece, Tally, run
from incidence.explore.sources import require_whole
from incidence.explore.tables import Table, as_text, csv_text

Row = Mapping[str, Any]


class _Cell(NamedTuple):
    point: dict[str, Any]
    trials: range

    def content(self) -> bytes:
        import joblib

        return str(joblib.hash((self.point, self.trials.start, self.trials.stop))).encode()


def sweep(
    function: Callable[..., Row | Iterable[Row]],
    grid: Mapping[str, Any] | Iterable[Row],
    trials: int = 1,
    *,
    trials_per_chunk: int = 1,
    out: Destination = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    progress: Callable[[int], None] | None = None,
) -> Table:
    """Call `function(rng, **point)` `trials` times at each point, and tabulate what it returns.

    `grid` gives the value or values of each parameter, or lists the points. The function returns a
    row as a dictionary, or several. The other options are those of `census`.

    >>> table = sweep(lambda rng, n: {"square": n * n}, {"n": [2, 3]}, jobs=1)
    >>> print(table.text, end="")
    n,trial,square
    2,0,4
    3,0,9
    """
    if hasattr(grid, "columns") and hasattr(grid, "to_dict"):
        grid = grid.to_dict("records")
    if isinstance(grid, Mapping):
        axes = map(_axis, grid.values())
        grid = [dict(zip(grid, values, strict=True)) for values in product(*axes)]
    points, numbers = list(map(dict, grid)), range(require_whole("the number of trials", trials, 1))
    if any("trial" in point for point in points):
        raise InputError("the parameter 'trial' would replace the sweep's column; rename it")
    step = require_whole("the number of trials in a chunk", trials_per_chunk, 1)
    cells = (_Cell(point, numbers[i : i + step]) for point in points for i in numbers[::step])
    parameters: dict[str, Any] = {"trials": trials, "trials_per_chunk": step}
    if out is not None:
        import joblib

        parameters |= {"function": fingerprint(function), "grid": joblib.hash(points)}
    job = Job(parameters, require_whole("the seed", seed, 0), cells, partial(_try, function), _add)
    if len(points) > 1 or trials > step:
        # The first call alone might take hours, with every other core idle.
        job = job._replace(seconds_alone=0)
    table, _ = run(
        job, out=out, overwrite=overwrite, jobs=jobs, scheduler=scheduler,
        progress=progress and (lambda tally: progress(tally["trials"])),
    )  # fmt: skip
    return table


def _axis(values: Any) -> Iterable[Any]:
    # The order of a set of words changes with each process, and the seeds would with it.
    if isinstance(values, set | frozenset) and str in map(type, values):
        return sorted(values, key=str)
    return values if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _try(function: Callable[..., Any], cell: _Cell, rng: np.random.Generator) -> Piece:
    rows = []
    for trial in cell.trials:
        # A function that changes its arguments must not change the next trial's, or the table.
        result = function(rng, **deepcopy(cell.point))
        for row in (
            result if isinstance(result, Iterable) and not isinstance(result, Mapping) else [result]
        ):
            if not isinstance(row, Mapping):
                raise InputError(f"a sweep's function must return dictionaries, not {row!r}")
            given = {**cell.point, "trial": trial}
            for name in given.keys() & row.keys():
                if _cell(row[name]) != _cell(given[name]):
                    raise InputError(f"the function's column {name!r} would replace the sweep's")
            rows.append({**given, **row})
    for row in rows:
        if row.keys() != rows[0].keys():
            raise InputError(f"the columns changed from {tuple(rows[0])} to {tuple(row)}")
    columns = tuple(rows[0]) if rows else ()
    cells = ([_cell(row[name]) for name in columns] for row in rows)
    return Piece(columns, csv_text(cells), {"trials": len(cell.trials)})


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str | np.generic) else _plain(value)


def _plain(value: Any) -> Any:
    # An array's own text is rounded, and leaves out the middle of a long one.
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value


def _add(total: Tally, part: Tally) -> None:
    total["trials"] = total.get("trials", 0) + part["trials"]
