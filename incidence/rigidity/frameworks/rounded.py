"""Frameworks with rounded coordinates: doubles, or mpmath's numbers at any precision."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from incidence.errors import LimitError
from incidence.model import Framework, System
from incidence.model.extent import affine_units, is_raised, unit_size
from incidence.model.points import Points, digits_of, kind_of
from incidence.model.system import spanning_pins
from incidence.rigidity.frameworks import spectrum
from incidence.rigidity.frameworks.entries import Array, Entries, Stack
from incidence.rigidity.frameworks.geometry import Geometry, Ranks, SizeClass
from incidence.rigidity.frameworks.orthogonal import (
    FLAT_SIMPLEX,
    adjoint,
    complement,
    lengths,
    normalised,
    orthonormalise,
    rounded_rows,
    spreading,
)
from incidence.rigidity.frameworks.yardstick import yardstick
from pebblegame.arrays import Ints

DOUBLE_DIGITS = 16
GUARD_DIGITS = 10
# An entry's error is at most about this many times that of the points, over their independence.
ERROR_GROWTH = 4
# A singular value counts as nonzero when it is this many times the error of its matrix.
CLEAR_GAP = 1000
# With a larger error than this, a small singular value says nothing.
USELESS_ERROR = 1e-4
MAX_CONFIRMED = 200
# Up to this many roundings, it does not matter in which coordinates a residual is measured.
NEGLIGIBLE = 10_000


def correct_digits(points: Points) -> int | None:
    """The decimal digits that these points carry; None if they are exact."""
    kind = kind_of(points)
    if kind == "exact":
        return None
    return digits_of(points) if kind == "multiprecision" else DOUBLE_DIGITS


class Precision:
    """Doubles if `digits` is None, and otherwise mpmath."""

    def __init__(self, digits: int | None) -> None:
        self.digits = digits

    def context(self) -> AbstractContextManager[Any]:
        if self.digits is None:
            return nullcontext()
        import mpmath

        return mpmath.workdps(self.digits + GUARD_DIGITS)  # type: ignore[no-any-return]

    def power(self, exponent: float) -> Any:
        """A power of ten, which in mpmath cannot underflow."""
        if self.digits is None:
            return 10.0**exponent
        import mpmath

        return mpmath.mpf(10) ** exponent

    def tolerance(self, digits: int, magnification: float) -> Any:
        """The largest angle that is put down to rounding: half the digits must be right."""
        return max(self.power(-digits / 2), 1000 * magnification * self.power(-digits))


class RoundedGeometry(Geometry):
    """Working points are unit rows, after a projective map that spreads them out."""

    def __init__(self, framework: Framework, digits: int | None, tolerance: float | None) -> None:
        super().__init__(framework)
        self._precision = precision = Precision(digits)
        working = digits or DOUBLE_DIGITS
        given = [correct_digits(x) or working for x in (framework.coordinates, framework.pins)]
        self.method = "singular values" + (f" at {digits} digits" if digits else "")
        self.max_entries = 400_000 if digits else 100_000_000
        n_vertices = self.system.n_vertices
        with self.precision():
            unit = np.concatenate(
                [rounded_rows(x, digits) for x in (framework.coordinates, framework.pins)]
            )
            self.framework = Framework(
                System.from_parts(
                    self.system.d, self.system.hypergraph, unit[n_vertices:], unit[:n_vertices]
                )
            )
            telling = np.r_[:n_vertices, n_vertices + spanning_pins(self.system)]
            units = affine_units(framework.coordinates, framework.pins)
            sized = unit_size(framework.system, framework.coordinates)
            spread = spreading(unit[telling], units, sized, tolerance)
            self._map = spread.matrix.astype(object) if digits else spread.matrix
            mapped = unit @ self._map
            self._scales = lengths(mapped)
            self._points, self._pins = np.split(mapped / self._scales[:, None], [n_vertices])
            # Positions that were refined for given pins are as good as their own digits.
            rounding = 2 * spread.magnification * precision.power(-min(working, given[0]))
            # Where points stay crowded, a product of small angles can pass for zero.
            useful = spread.thinnest**2 if spread.settled else 0.0
            self._useless_error = USELESS_ERROR if digits else min(USELESS_ERROR, useful)
            allowed = tolerance or precision.tolerance(min(working, *given), spread.magnification)
            self.tolerance = float(allowed)
            # Typed decimals can meet the pins exactly, and are no more accurate for that.
            sines = self._measure(rounding, allowed / 100 if is_raised(tolerance) else 0)
            # The span of nearly dependent points is itself uncertain, the more so far from them.
            share = 1 - ERROR_GROWTH * rounding * self._b_lengths / np.where(sines > 0, sines, 1)
            if sines.max(initial=0) > NEGLIGIBLE * precision.power(-working):
                sines = self._sines(yardstick(unit[n_vertices:], spread.matrix, sized, tolerance))
            self._distances = sines
            self.residual, self.is_off = float(sines.max(initial=0)), sines * share > allowed
        if digits is None:
            self._confirm_degenerate(spread.settled)

    def _confirm_degenerate(self, is_spread: bool) -> None:
        """Spreading costs digits, so a degenerate hyperedge must be so as it was given, too."""
        for group in self.classes:
            is_degenerate = self.dimensions[group.edges] < group.members.shape[1]
            points = self.framework.coordinates[group.members[is_degenerate]]
            if not is_spread:
                points = normalised(normalised(points.swapaxes(1, 2)).swapaxes(1, 2))
            if (np.linalg.svd(points, compute_uv=False)[:, -1] > FLAT_SIMPLEX).any():
                raise LimitError(
                    "the points are too crowded for doubles to tell if a hyperedge is degenerate"
                )

    def _measure(self, rounding: Any, least_miss: Any) -> Array:
        """Find the spans, and the sine from each pin to its own."""
        system, d = self.system, self.system.d
        self._flat = 100 * rounding
        real = self._points.real.dtype
        self.dimensions = np.zeros(system.n_edges, np.int64)
        self.errors, sines = np.zeros(system.n_edges, real), np.zeros(system.n_pins, real)
        self.coefficients, self._bases = [], []
        for group in self.classes:
            basis, heights, b, off = self._project(group)
            self.dimensions[group.edges] = (heights > self._flat).sum(axis=1)
            sines[group.pins] = off
            worst = np.maximum.reduceat(off, np.flatnonzero(np.diff(group.owners, prepend=-1)))
            independence = np.maximum(heights[:, -1], self._flat)
            self.errors[group.edges] = (
                ERROR_GROWTH * (np.maximum(worst, least_miss) + rounding) / independence
            )
            self.coefficients.append(b)
            self._bases.append(basis[:, :, :d])
        self._b_lengths = np.ones(system.n_pins, real)
        for group, b in zip(self.classes, self.coefficients, strict=True):
            self._b_lengths[group.pins] = lengths(b)
        self.coefficients = list(map(normalised, self.coefficients))
        return sines

    def _sines(self, frame: Array) -> Array:
        """The sine from each pin to its span, after a further map."""
        sines, pins = np.zeros(len(self._pins), self.errors.dtype), normalised(self._pins @ frame)
        for group, basis in zip(self.classes, self._bases, strict=True):
            own = orthonormalise(basis @ frame, self.system.d, 0)[0][group.owners]
            x = pins[group.pins][:, None]
            sines[group.pins] = lengths(x - x @ adjoint(own) @ own)[:, 0]
        return sines

    def _project(self, group: SizeClass) -> tuple[Array, Array, Array, Array]:
        """Each span's basis and heights, and each pin's b and its distance from the span."""
        (count, size), d = group.members.shape, self.system.d
        points, pins = self._points, self._pins
        identity = np.broadcast_to(np.eye(size, dtype=points.dtype), (count, size, size))
        stack = np.concatenate([points[group.members], identity], axis=2)
        basis, heights = orthonormalise(stack, d, self._flat)
        own, x = basis[group.owners], pins[group.pins][:, None]
        nearest = ((x @ adjoint(own[:, :, :d])) @ own)[:, 0]
        return basis, heights, nearest[:, d:], lengths(x[:, 0] - nearest[:, :d])

    def precision(self) -> AbstractContextManager[Any]:
        return self._precision.context()

    def distances(self, pins: Ints) -> list[float]:
        return list(map(float, self._distances[pins]))

    def find_normals(self) -> list[Array]:
        return [complement(basis).conj() for basis in self._bases]

    def find_tangents(self) -> Array:
        return complement(self._points[:, None])

    def ranks(self, stack: Stack, errors: Array, quick: bool) -> Ranks:
        entries, count = stack.entries, len(stack)
        # Rows are no longer than 1, so a column's error grows with the root of its entries.
        places = np.repeat(np.arange(count), np.diff(stack.offsets)) * entries.shape[1]
        filled = np.bincount(places + entries.columns, minlength=count * entries.shape[1])
        errors = errors * np.sqrt(filled.reshape(count, -1).max(axis=1))
        values = spectrum.small_singular_values(stack, CLEAR_GAP * errors, quick)
        full = min(entries.shape)
        levels = np.minimum(values / errors[:, None], 1e300).astype(float)
        is_zero = (levels <= 1) & (errors < self._useless_error)[:, None]
        gaps = np.where(is_zero, np.inf, levels).min(axis=1)
        return Ranks(full - (levels < CLEAR_GAP).sum(axis=1), full - is_zero.sum(axis=1), gaps)

    def confirms(self, matrix: Entries, rank: int, irreducible: bool) -> bool:
        if min(matrix.shape) < spectrum.LONG_BLOCK:
            return True
        error = self.errors.max()
        if spectrum.fades(matrix, rank, min(min(matrix.shape) - rank, MAX_CONFIRMED), error):
            return False
        if self._precision.digits or not irreducible or max(matrix.shape) - rank > MAX_CONFIRMED:
            return True
        return spectrum.is_fragile(matrix, rank, error)

    def null_vectors(self, matrix: Entries, left: bool, nullity: int, count: int) -> Array:
        return spectrum.null_vectors(matrix, left, nullity, count, self.errors.max(initial=0))

    def given_velocities(self, velocities: Array) -> Array:
        if self._precision.digits:
            import mpmath

            inverse = np.array(mpmath.inverse(self._map.tolist()).tolist(), object)
        else:
            inverse = np.linalg.inv(self._map)
        given: Array = velocities @ inverse * self._scales[: self.system.n_vertices, None]
        return given

    def given_covectors(self, covectors: Array) -> Array:
        scales = self._scales[self.system.n_vertices :] * self._b_lengths
        given: Array = covectors @ self._map.T / scales[:, None]
        return given

    def flexes(self, vectors: Array) -> Array:
        return _unit_arrays(super().flexes(vectors))

    def stresses(self, vectors: Array) -> Array:
        return _unit_arrays(super().stresses(vectors))


def _unit_arrays(arrays: Array) -> Array:
    count, height, width = arrays.shape
    return normalised(arrays.reshape(count, height * width)).reshape(arrays.shape)
