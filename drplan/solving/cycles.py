"""Cycles of vertices that slide on lines, in closed form.

Each link of the cycle maps one vertex's line projectively to the next one's. The solutions are the
fixed points of the composition: the two eigenvectors of a 2 × 2 matrix. One attracts and the other
repels, so the first is carried round forwards and the second backwards, which is stable.
"""

from typing import NamedTuple

import numpy as np

from drplan.solving.lanes import ZERO
from drplan.solving.linear import MIN_MARGIN, add_normal, add_point, add_rows, margin_of
from drplan.solving.shape import Complexes, gaussian
from drplan.solving.stages import Stages
from pebblegame.arrays import Ints, Mask
from pebblegame.jit import inner, kernel

# Below these, a link's map counts as singular, and the two eigenvalues as equal.
_SINGULAR, _DOUBLE = 1e-9, 1e-6
_MAX_RESIDUAL = 1e-9


class Roots(NamedTuple):
    """For each branch, two (1 + shadows, k, d) arrays, and which of them are regular solutions.

    Where both are, there is no other solution. Elsewhere nothing is known of the rest.
    """

    positions: Complexes
    sound: Mask


def solve_cycle(stages: Stages, block: int, branches: Complexes, known: Complexes) -> Roots:
    """The block's solutions on each branch, in linear time. Its vertices there are overwritten."""
    vertices = stages.vertices[stages.vertex_offsets[block] : stages.vertex_offsets[block + 1]]
    positions = np.empty((len(branches), 2, len(known), len(vertices), stages.d), complex)
    roots = Roots(positions, np.empty((len(branches), 2), np.bool_))
    offsets, members = stages.constraints
    offsets = offsets[stages.starts[block] : stages.starts[block + 1] + 1]
    _solve_cycle(offsets, members, stages.places, vertices, branches, known, *roots)
    return roots


def two_valued(stages: Stages) -> set[int]:
    """The cycles that have both solutions for generic pins. Shared parents can spoil one."""
    cycles = [block for block in stages.nonlinear if stages.is_cycle[block]]
    if not cycles:
        return set()
    n = len(stages.blocks.block_of)
    points = gaussian(np.random.default_rng(0), stages.constraints.members.max() + 1, stages.d)
    branch, known = points[None, None, :n], points[None, n:]
    return {block for block in cycles if solve_cycle(stages, block, branch, known).sound.all()}


@kernel(error_model="numpy")
def _solve_cycle(
    offsets: Ints,
    members: Ints,
    places: Ints,
    vertices: Ints,
    branches: Complexes,
    known: Complexes,
    roots: Complexes,
    sound: Mask,
) -> None:
    k, d = len(vertices), known.shape[2]
    # Rows d − 2 and d − 1 of a vertex's frame span its line.
    frames, maps = np.empty((k, d, d), np.complex128), np.empty((k, 2, 2), np.complex128)
    basis, table = np.empty((d, d), np.complex128), np.empty((6, max(k, d + 1)), np.int64)
    order, links = table[0], table[1]
    _walk(offsets, places, k, order, links, table[2], table[3])
    for branch in range(len(branches)):
        for shadow in range(len(known)):
            points, pins = branches[branch, shadow], known[shadow]
            regular = _lines(offsets, members, places, points, pins, basis, frames, table[4:])
            for step in range(k):
                part = slice(offsets[links[step]], offsets[links[step] + 1])
                regular &= _normals(members[part], places[part], points, pins, basis)
                regular &= _link(
                    basis, frames[order[step]], frames[order[(step + 1) % k]], maps[step]
                )
            own, main = roots[branch, :, shadow], roots[branch, :, 0]
            regular &= _fixed_points(maps, frames, order, own)
            if shadow:
                _match(own, main)
                continue
            for root in range(2):
                for place in range(k):
                    for axis in range(d):
                        points[vertices[place], axis] = own[root, place, axis]
                met = regular
                for j in range(len(offsets) - 1):
                    group = members[offsets[j] : offsets[j + 1]]
                    met &= margin_of(group, points, pins, basis) >= MIN_MARGIN
                    met &= add_point(group[0], points, pins, basis, len(group) - 1) < _MAX_RESIDUAL
                sound[branch, root] = met


@inner
def _ends(offsets: Ints, places: Ints, constraint: int) -> tuple[int, int]:
    """The first and the last free vertex of a constraint. They differ on a link."""
    first = last = ZERO - 1
    for member in range(offsets[constraint], offsets[constraint + 1]):
        if places[member] >= 0:
            first, last = places[member] if first < 0 else first, places[member]
    return first, last


@inner
def _walk(
    offsets: Ints, places: Ints, k: int, order: Ints, links: Ints, one: Ints, both: Ints
) -> None:
    """The vertices in their order round the cycle, and the link that leaves each."""
    for place in range(k):
        both[place] = 0
    for constraint in range(len(offsets) - 1):
        first, last = _ends(offsets, places, constraint)
        if first != last:
            one[first] = one[last] = constraint
            both[first] += constraint
            both[last] += constraint
    place, link = 0, one[0]
    for step in range(k):
        order[step], links[step] = place, link
        first, last = _ends(offsets, places, link)
        place = first + last - place
        link = both[place] - link


@inner
def _lines(
    offsets: Ints,
    members: Ints,
    places: Ints,
    points: Complexes,
    pins: Complexes,
    basis: Complexes,
    frames: Complexes,
    scratch: Ints,
) -> bool:
    """Fill in the frames. Returns whether each vertex's own constraints leave it just a line."""
    d, ranks, alone = len(basis), scratch[0], scratch[1]
    for place in range(len(frames)):
        ranks[place] = 0
    for constraint in range(len(offsets) - 1):
        place, last = _ends(offsets, places, constraint)
        if place == last:
            start, size = offsets[constraint], offsets[constraint + 1] - offsets[constraint]
            for member in range(size):
                alone[member] = min(places[start + member], 0)
            group = members[start : start + size]
            ranks[place] = add_rows(
                group, alone[:size], points, pins, basis, frames[place], ranks[place]
            )
    regular = True
    for place in range(len(frames)):
        regular &= ranks[place] == d - 2
        for row in range(ranks[place], d):
            add_normal(frames[place], row)
    return regular


@inner
def _normals(
    members: Ints, places: Ints, points: Complexes, pins: Complexes, basis: Complexes
) -> bool:
    """Make the last two rows of `basis` normal to a link's known points. False if dependent."""
    count, regular = ZERO, True
    for member in range(len(members)):
        if places[member] < 0:
            regular &= add_point(members[member], points, pins, basis, count) > _SINGULAR
            count += 1
    for row in range(count, len(basis)):
        add_normal(basis, row)
    return regular


@inner
def _projected(basis: Complexes, point: Complexes) -> tuple[complex, complex]:
    """A point's coordinates along the last two rows of `basis`."""
    x = y = 0j
    for axis in range(len(point)):
        x += basis[-2, axis].conjugate() * point[axis]
        y += basis[-1, axis].conjugate() * point[axis]
    return x, y


@inner
def _link(basis: Complexes, source: Complexes, target: Complexes, matrix: Complexes) -> bool:
    """The map between two lines whose points look alike from the link's known points."""
    (a, c), (b, d) = _projected(basis, source[-2]), _projected(basis, source[-1])
    (p, r), (q, s) = _projected(basis, target[-2]), _projected(basis, target[-1])
    matrix[0, 0], matrix[0, 1] = s * a - q * c, s * b - q * d
    matrix[1, 0], matrix[1, 1] = p * c - r * a, p * d - r * b
    return bool(abs(a * d - b * c) > _SINGULAR and abs(p * s - q * r) > _SINGULAR)


@inner
def _length(x: complex, y: complex) -> float:
    return float(np.sqrt(x.real**2 + x.imag**2 + y.real**2 + y.imag**2 + 1e-300))


@inner
def _fixed_points(maps: Complexes, frames: Complexes, order: Ints, roots: Complexes) -> bool:
    """Fill in both solutions. Returns whether they are distinct."""
    k = len(maps)
    a, b, c, d = 1 + 0j, 0j, 0j, 1 + 0j
    for step in range(k):
        m = maps[step]
        scale = 1.0 / (_length(a, c) + _length(b, d))
        a, c = (m[0, 0] * a + m[0, 1] * c) * scale, (m[1, 0] * a + m[1, 1] * c) * scale
        b, d = (m[0, 0] * b + m[0, 1] * d) * scale, (m[1, 0] * b + m[1, 1] * d) * scale
    gap = np.sqrt((a - d) * (a - d) + 4 * b * c)
    if (gap.conjugate() * (a + d)).real < 0:
        gap = -gap
    for root in range(2):
        value = (a + d + (1 - 2 * root) * gap) * 0.5
        x, y = b, value - a
        if _length(x, y) < _length(value - d, c):
            x, y = value - d, c
        # The first lap draws the point closer to the solution.
        for count in range(2 * k):
            step = (k - 1 - count % k) if root else count % k
            m = maps[step]
            if root:
                x, y = m[1, 1] * x - m[0, 1] * y, m[0, 0] * y - m[1, 0] * x
            else:
                x, y = m[0, 0] * x + m[0, 1] * y, m[1, 0] * x + m[1, 1] * y
            scale = 1.0 / _length(x, y)
            x, y, place = x * scale, y * scale, order[(step + 1 - root) % k]
            for axis in range(frames.shape[1]):
                roots[root, place, axis] = x * frames[place, -2, axis] + y * frames[place, -1, axis]
    return bool(abs(gap) > _DOUBLE * (_length(a, c) + _length(b, d)))


@inner
def _match(roots: Complexes, main: Complexes) -> None:
    """Exchange a shadow's two solutions if that brings them nearer to the main ones."""
    excess = 0.0
    for place in range(roots.shape[1]):
        same = other = 0j
        for axis in range(roots.shape[2]):
            same += main[0, place, axis].conjugate() * roots[0, place, axis]
            other += main[0, place, axis].conjugate() * roots[1, place, axis]
        excess += abs(other) - abs(same)
    for place in range(roots.shape[1] if excess > 0 else 0):
        for axis in range(roots.shape[2]):
            first, second = roots[0, place, axis], roots[1, place, axis]
            roots[0, place, axis], roots[1, place, axis] = second, first
