"""Four ways to solve (JᵀJ + damping) step = descent."""

from typing import Any

import numpy as np

from drplan.least_squares.linearization import (
    Floats,
    Linearization,
    Problem,
    add,
    assign,
    dot,
    sparse_jacobian,
    tangent_charts,
)
from pebblegame.hypergraph import Hypergraph
from pebblegame.jit import kernel

MAX_DENSE_UNKNOWNS = 2500
MAX_BLOCK_ENTRIES = 2e7
# Up to this size even the fill of a random graph fits in memory.
MAX_SPARSE_UNKNOWNS = 25_000
MAX_ENVELOPE = 5e7
DEAR_FILL = 8


@kernel(fastmath=True)
def _normal_equations(problem: Problem, found: Linearization) -> Floats:
    """The lower triangle of JᵀJ on the free vertices, with the descent as one more row."""
    offsets, members, weights, _, free = problem
    bases, rows, descent = found.bases, found.rows, found.descent
    n, d = descent.shape
    column = np.empty(n, np.int64)
    order = 0
    for vertex in range(n):
        column[vertex] = order
        order += d * free[vertex]
    matrix, normal = np.zeros((order + 1, order)), np.empty((d, d))
    next_row = 0
    for edge in range(len(weights)):
        first, size = offsets[edge], offsets[edge + 1] - offsets[edge]
        n_rows = min(weights[edge], size)
        normal.fill(0.0)
        for axis in range(d):
            normal[axis, axis] = 1.0
            for i in range(first, first + size):
                add(normal, axis, -bases[i, axis], bases, i)
        for i in range(size):
            for j in range(size):
                u, v = members[first + i], members[first + j]
                if u >= v and free[u] and free[v]:
                    gram = 0.0
                    for row in range(next_row, next_row + n_rows * size, size):
                        gram += rows[row + i] * rows[row + j]
                    for axis in range(d):
                        for other in range(d):
                            matrix[column[u] + axis, column[v] + other] += (
                                gram * normal[axis, other]
                            )
        next_row += n_rows * size
    for vertex in range(n):
        for axis in range(d * free[vertex]):
            matrix[order, column[vertex] + axis] = descent[vertex, axis]
    return matrix


@kernel(fastmath=True)
def dense_step(problem: Problem, found: Linearization, damping: float, step: Floats) -> None:
    """By Cholesky's method, for tiny systems."""
    matrix = _normal_equations(problem, found)
    order = matrix.shape[1]
    # Factoring the last row too substitutes forwards.
    for j in range(order):
        noise = 1e-15 * matrix[j, j]
        for i in range(j, order + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            if i > j:
                matrix[i, j] = total * matrix[j, j]
            else:
                # A pivot lost in rounding belongs to a flex or a vertex's scale: leave it be.
                matrix[j, j] = 1 / np.sqrt(total + damping) if total + damping > 10 * noise else 0.0
    for j in range(order - 1, -1, -1):
        matrix[order, j] *= matrix[j, j]
        for k in range(j):
            matrix[order, k] -= matrix[order, j] * matrix[j, k]
    column = 0
    for vertex in range(len(step)):
        for axis in range(step.shape[1]):
            step[vertex, axis] = matrix[order, column] if problem.free[vertex] else 0.0
            column += problem.free[vertex]


@kernel(fastmath=True)
def conjugate_gradients(
    problem: Problem, found: Linearization, damping: float, step: Floats, most: int, rtol: float
) -> bool:
    """Without a matrix, in O(sd) for each pin and iteration. Says whether `rtol` was reached."""
    offsets, members, weights, _, free = problem
    bases, rows = found.bases, found.rows
    n, d = step.shape
    scale = np.empty(n)
    scale.fill(damping)
    row = 0
    for edge in range(len(weights)):
        for _copy in range(min(weights[edge], offsets[edge + 1] - offsets[edge])):
            for place in range(offsets[edge], offsets[edge + 1]):
                scale[members[place]] += rows[row] ** 2
                row += 1
    rest, direction, image = np.empty((n, d)), np.empty((n, d)), np.empty((n, d))
    moved = np.empty((1, d))
    size = 0.0
    for vertex in range(n):
        scale[vertex] = 1 / scale[vertex] if free[vertex] else 0.0
        assign(rest, vertex, 1.0, found.descent, vertex)
        assign(direction, vertex, scale[vertex], rest, vertex)
        size += dot(rest, vertex, direction, vertex)
    step.fill(0.0)
    goal = size * rtol**2
    for _iteration in range(most):
        if size <= goal:
            break
        for vertex in range(n):
            assign(image, vertex, damping, direction, vertex)
        row = 0
        for edge in range(len(weights)):
            first, last = offsets[edge], offsets[edge + 1]
            for _copy in range(min(weights[edge], last - first)):
                assign(moved, 0, rows[row], direction, members[first])
                for place in range(first + 1, last):
                    add(moved, 0, rows[row + place - first], direction, members[place])
                for place in range(first, last):
                    add(moved, 0, -dot(moved, 0, bases, place), bases, place)
                for place in range(first, last):
                    add(image, members[place], rows[row], moved, 0)
                    row += 1
        curvature = 0.0
        for vertex in range(n):
            curvature += dot(direction, vertex, image, vertex)
        if curvature <= 0:
            break
        length, previous, size = size / curvature, size, 0.0
        for vertex in range(n):
            add(step, vertex, length, direction, vertex)
            add(rest, vertex, -length, image, vertex)
            size += scale[vertex] * dot(rest, vertex, rest, vertex)
        for vertex in range(n):
            for axis in range(d):
                direction[vertex, axis] = (
                    scale[vertex] * rest[vertex, axis] + size / previous * direction[vertex, axis]
                )
    return size <= goal


def lapack_step(problem: Problem, found: Linearization, damping: float) -> Floats:
    """By LAPACK's Cholesky factorization, for systems of middle size that fill up."""
    from scipy.linalg.lapack import dposv

    equations = _normal_equations(problem, found)
    matrix, right = equations[:-1], equations[-1]
    diagonal, failed, rounding = matrix.diagonal().copy(), True, 2e-15
    while failed and rounding < 1:
        np.fill_diagonal(matrix, diagonal * (1 + rounding) + damping)
        _, solution, failed = dposv(matrix.T, right)
        rounding *= 100
    step = np.zeros_like(found.descent)
    step[problem.free] = solution.reshape(-1, step.shape[1])
    return step


def sparse_step(
    hypergraph: Hypergraph,
    problem: Problem,
    positions: Floats,
    found: Linearization,
    damping: float,
) -> tuple[Floats, bool]:
    """By a sparse factorization, for long systems. Also says whether it filled up."""
    charts = tangent_charts(positions) * problem.free[:, None, None]
    right = np.einsum("vij,vi->vj", charts, found.descent).ravel()
    solution, is_dear = solve_damped(sparse_jacobian(hypergraph, found, charts), right, damping)
    step: Floats = np.einsum("vij,vj->vi", charts, solution.reshape(len(charts), -1))
    return np.ascontiguousarray(step), is_dear


def solve_damped(matrix: Any, right: Floats, damping: float) -> tuple[Floats, bool]:
    """The solution for a sparse J, and whether the factorization filled up."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    normal = (matrix.T @ matrix).tocsc()
    normal += diags_array(damping + 4e-16 * normal.diagonal(), format="csc")
    factors = splu(normal, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    return factors.solve(right), factors.nnz > DEAR_FILL * normal.nnz


def factorization(hypergraph: Hypergraph, d: int, n_free: int) -> str:
    """The factorization that suits the system: "dense", "sparse", or "none" if none would fit."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    sizes = hypergraph.sizes
    pairs = float(sizes @ sizes)
    if n_free * d <= MAX_DENSE_UNKNOWNS and (n_free * d < 500 or pairs > 0.03 * n_free**2):
        return "dense"
    if pairs * d * d > MAX_BLOCK_ENTRIES:
        return "none"
    if n_free * (d - 1) <= (MAX_SPARSE_UNKNOWNS if d <= 6 else MAX_DENSE_UNKNOWNS):
        return "sparse"
    shape = (hypergraph.n_edges, hypergraph.n_vertices)
    pattern = csr_array((np.ones(sizes.sum()), hypergraph.members, hypergraph.offsets), shape=shape)
    neighbours = (pattern.T @ pattern).tocsr()
    order = reverse_cuthill_mckee(neighbours, symmetric_mode=True)
    lower = neighbours[order][:, order].tocoo()
    reach = np.zeros(len(order))
    np.maximum.at(reach, lower.row, lower.row - lower.col)
    return "sparse" if reach.sum() * d * d <= MAX_ENVELOPE else "none"
