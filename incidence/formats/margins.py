"""Columns of times, ids or classes beside the signals in a matrix, and a row of times above."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError
from incidence.formats.headers import HOW_TO_SAY
from incidence.formats.reading import excerpt

Array = NDArray[Any]

_FEWEST_STEPS, _MOST_LINES, _COMPARED = 8, 1000, 50
# A clock may jitter, drop samples and start again.
_JITTER, _EVEN_SHARE = 0.1, 0.8
_DWARFS, _SMOOTHER = 20, 10
_UNIT = r"(?:[ _.]?[(\[].*|[ _./](?:[mµun]?s|secs?|seconds|min|h|utc))?"
_CLOCKS = r"time(?:[ _]?stamp)?|date(?:time)?|epoch|elapsed(?:[ _]?time)?|zeit|temps"
_TIME = re.compile(rf"(?:{_CLOCKS}|(?:milli)?seconds|m?secs?|ms|minutes|hours){_UNIT}", re.I)
_ID = re.compile(
    r"(?i:(?:.*[ _.])?(?:id|idx|index)|sample|subject|patient|trial|frame|nr\.?"
    r"|label|class|target|cluster|group)|.*[a-z]I[dD]"
)


def signals_of(
    matrix: Array, headings: list[str], skipped: int, header: bool | None, index: bool | None
) -> Array:
    """The matrix without first columns of times or ids. What only may be such is refused.

    The file has `skipped` columns of labels before it; `header` and `index` are the user's word.

    >>> signals_of(np.array([[0.0, 7, 3], [0.5, 2, 9]]), ["Time (s)", "x", "y"], 0, None, None)
    array([[7., 3.],
           [2., 9.]])
    """
    first, width = 0, matrix.shape[1]
    if index is not False:
        named = [k for k in range(len(headings)) if _is_named(headings, k, matrix[:, k])]
        # Where all are named alike, they are the data.
        named *= len(named) < width
        # Among whole numbers, only its order tells an id from a signal.
        is_whole = bool(named) and not (np.delete(matrix[:_MOST_LINES], named, 1) % 1).any()
        while first in named and (not is_whole or _rises(matrix[:_MOST_LINES, first])):
            first += 1
        for column in (
            named[first:]
            or _even(lines := matrix[:, first:].T, first, (0, 1, -1))
            or _dwarfing(lines, first)
        ):
            name = f", {excerpt(headings[column])}," if headings else ""
            raise InputError(
                f"column {skipped + column + 1}{name} may hold times, ids or classes; "
                f"{'remove it' if skipped + column else 'pass --index to skip it'}, or "
                f"{'remove the index and ' * bool(skipped + first)}pass --no-index to read it "
                "(in Python, index=)"
            )
    if header is None and not headings and _even(matrix, 0, (0,)):
        raise InputError(f"the first row rises or falls evenly, as times do; {HOW_TO_SAY}")
    return matrix[:, first:]


def has_siblings(headings: list[str], place: int) -> bool:
    """Whether another heading differs from this one only in its number, as trial.1 from trial."""
    stems = re.sub(r"[^\w\0]|[\d_]", "", "\0".join(headings)).split("\0")
    return bool(stems[place]) and stems.count(stems[place]) > 1


def _is_named(headings: list[str], place: int, column: Array) -> bool:
    """Whether the values bear out a lone heading: a time that rises, or an id that is whole."""
    heading, values = headings[place], column[:_MOST_LINES]
    if _TIME.fullmatch(heading) or (place == 0 and re.fullmatch(f"t{_UNIT}", heading)):
        fits = _rises(values)
    else:
        fits = bool(_ID.fullmatch(heading)) and not (values % 1).any()
    return fits and not has_siblings(headings, place)


def _rises(values: Array) -> bool:
    """Whether these mostly go up; a clock may start again."""
    ups, downs = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(ups and downs <= (1 - _EVEN_SHARE) * ups)


def _dwarfing(lines: Array, offset: int) -> list[int]:
    """The first or last line, if it is far larger than the rest, and rises or names each place."""
    if len(lines) < 2 or lines.shape[1] <= _FEWEST_STEPS:
        return []
    for place, rest in (0, lines[1:]), (len(lines) - 1, lines[:-1]):
        values, others = lines[place, :_MOST_LINES], rest[:_COMPARED, :_MOST_LINES].astype(float)
        if np.isfinite(values).all() and np.median(values) / _DWARFS > abs(others).max():
            is_id = not (values % 1).any() and len(np.unique(values)) == len(values)
            if is_id or _rises(values):
                return [offset + place]
    return []


def _even(lines: Array, offset: int, places: tuple[int, ...]) -> list[int]:
    """Which of these lines move in equal steps, if most lines do not."""
    if len(lines) < 2 or lines.shape[1] <= _FEWEST_STEPS:
        return []
    some = np.unique(np.r_[: min(len(lines), _COMPARED), len(lines) - 1])
    with np.errstate(all="ignore"):
        steps = np.diff(lines[some, :_MOST_LINES].astype(float))
        usual = np.median(steps, axis=1, keepdims=True)
        is_even = (abs(steps - usual) < _JITTER * abs(usual)).mean(axis=1) >= _EVEN_SHARE
        # The steps of a slow wave are nearly equal too, but they change smoothly.
        bends = np.median(abs(np.diff(steps)), axis=1)
        drifts = np.median(abs(steps - usual), axis=1) > 2 * bends
        # Noise can hide that, but then the wave is about as rough as the other lines.
        roughness = np.nan_to_num(bends / np.median(abs(steps), axis=1), nan=1, posinf=1)
        drifts |= _SMOOTHER * roughness > np.sort(roughness)[len(some) // 2]
    if is_even.sum() > min(len(places), len(some) / 2):
        return []
    return [offset + int(some[place]) for place in places if is_even[place] and not drifts[place]]
