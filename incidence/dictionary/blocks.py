"""Stages 2 and 3 of Corollary 15: one rigid block, repeated on d base atoms.

Restricted to its new vertices the block is a tree, so their coefficients can all be scaled to 1.
In the coordinates of the base atoms, hyperedge e then says λₑxₑ = Σ pᵥ + (any vector on its own
base atoms), which is linear in the scales λ and the new vertices p.
"""

from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import splu

from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.base import block_size
from pebblegame.arrays import Ints, Mask, offsets_of

# A signal's rounding error is about 1e-16 times the sum of its coefficients.
MAX_GROWTH = 1e5
HOPELESS = 1e13
ENTRIES_AT_ONCE = 1 << 18
FLOPS_PER_COPY = 2e9
# Hyperedges for each new vertex, from which a hub is better conditioned than a plain cycle.
LONG_BLOCK = 8
# With more hyperedges, exchanges are judged by the scales alone, so many at a time.
MAX_UNLEVELLED, CANDIDATES = 32, 32
MAX_SPREAD = 2e3


class Block:
    """The block's hyperedges, and the parts of its linear system that all copies share.

    With c hyperedges and a new vertices, hyperedge e has those that meet [ea/c, (e + 1)a/c): the
    orientation in which the modified pebble game accepts them all. The base atoms are dealt out
    in a cycle, one being skipped after each hyperedge. Were the skipped atom allowed too, any λ
    would have one solution, so the c − 1 conditions on λ are that no skipped atom is used.

    Each condition ties a scale to the one before, so in a long block the scales drift apart
    exponentially. There the hyperedges of one new vertex all skip the last base atom, the hub,
    which ties their scales to that vertex instead.
    """

    def __init__(self, d: int, s: int) -> None:
        self.d = d
        self.n_vertices, self.n_edges = a, c = block_size(d, s)
        edges = np.arange(c)
        first, last = edges * a // c, ((edges + 1) * a - 1) // c
        paired = last > first
        dealt = s - paired - (edges == c - 1)
        ends = offsets_of(dealt)
        skips = ends[1:-1] - 1
        slot_edges, slot_atoms = np.repeat(edges, dealt), np.arange(ends[-1]) % d
        at_hub = ~paired[:-1] & (c >= LONG_BLOCK * a)
        if at_hub.any():
            in_cycle = np.ones(ends[-1], np.bool_)
            in_cycle[skips[at_hub]] = False
            slot_atoms = np.where(in_cycle, (np.cumsum(in_cycle) - 1) % (d - 1), d - 1)
        self._skipped, self._skipped_atoms = a * d + skips, slot_atoms[skips]

        axes = np.arange(d)
        tree_edges, tree_vertices = np.append(edges, edges[paired]), np.append(first, last[paired])
        rows = np.append(tree_edges[:, None] * d + axes, slot_edges * d + slot_atoms)
        columns = np.append(tree_vertices[:, None] * d + axes, np.arange(a * d, c * d))
        matrix = csc_array((np.ones(len(rows)), (rows, columns)), shape=(c * d, c * d))
        self._factors = splu(matrix)
        # The axes do not interact, so one solve serves all the skipped atoms that differ.
        selector = np.zeros(c * d)
        selector[self._skipped] = 1
        weights = self._factors.solve(selector, "T").reshape(c, d)
        self._conditions = weights[:, self._skipped_atoms]
        if at_hub.any():
            on_axis = np.append(np.arange(a) * d + d - 1, self._skipped[at_hub])
            inverse = np.linalg.inv(matrix[:, on_axis][d - 1 :: d].toarray())
            self._conditions[:, at_hub] = inverse[a:].T
        self._conditions[abs(self._conditions) < 1e-9] = 0

        # For each hyperedge, its new vertices and then its slots for base atoms.
        slots = a + ends[:-1, None] - 1 - paired[:, None] + np.arange(s)
        slots[:, 0], slots[paired, 1] = first, last[paired]
        self._sources = slots
        self.is_new = slots < a
        self.members = np.where(self.is_new, slots, slot_atoms[np.maximum(slots - a, 0)])

    def solve(self, pins: Floats) -> tuple[Floats, Floats, Floats]:
        """For (k, c, d) pins: the new unit vertices, the (k, c, s) coefficients, and their growth.

        The growth is each pin's error in units of the rounding error.
        """
        k, a, d = len(pins), self.n_vertices, self.d
        conditions = pins[:, :, self._skipped_atoms] * self._conditions
        scales = np.linalg.qr(conditions, mode="complete")[0][:, :, -1]
        unknowns = self._factors.solve((pins * scales[:, :, None]).reshape(k, -1).T).T
        vertices = unknowns[:, : a * d].reshape(k, a, d)
        lengths = np.sqrt(np.einsum("kvi,kvi->kv", vertices, vertices))
        with np.errstate(all="ignore"):
            values = np.hstack([lengths, unknowns[:, a * d :]])[:, self._sources]
            values /= scales[:, :, None]
            growth = np.einsum("kes->ke", abs(values))
            growth[:, :-1] += abs(unknowns[:, self._skipped] / scales[:, :-1]) * 1e15
            # A vertex of length zero has no direction.
            growth[(lengths < 1 / HOPELESS).any(axis=1)] = HOPELESS
            return vertices / lengths[:, :, None], values, np.fmin(growth, HOPELESS)

    def level(self, points: Floats, order: Ints, n_real: int, rng: np.random.Generator) -> None:
        """Reorder one copy's points until its scales are alike.

        The conditions are sparse, and an exchange of two points changes two of their columns. So
        Woodbury's formula gives the scales after each of many exchanges, and the best is made.
        """
        c = self.n_edges
        weights = csr_array(self._conditions)

        def columns(edges: Ints, pins: Ints) -> Any:
            """These hyperedges' columns with these pins, and a last row that is left empty."""
            own = weights[edges]
            entries = points[np.repeat(pins, np.diff(own.indptr)), self._skipped_atoms[own.indices]]
            return csc_array((own.data * entries, own.indices, own.indptr), shape=(c, len(edges)))

        # The last equation sets the first scale to 1.
        first, last = csc_array(([1.0], ([c - 1], [0])), shape=(c, c)), np.eye(1, c, c - 1)[0]
        idle = 0
        for _ in range(c):
            try:
                factors = splu(columns(np.arange(c), order) + first)
            except RuntimeError:
                return
            scales = factors.solve(last)
            logs = np.log(abs(scales))
            if idle > c // 16 or not np.log(MAX_SPREAD) < np.ptp(logs) < np.inf:
                return
            # Half of the exchanges move a point with one of the most extreme scales.
            pairs = rng.integers(c, size=(CANDIDATES, 2))
            pairs[::2, 0] = np.argsort(logs)[rng.integers(-4, 4, CANDIDATES // 2)]
            pairs = pairs[np.equal(*(order[pairs] < n_real).T)]
            edges = pairs.ravel()
            changes = columns(edges, order[pairs[:, ::-1].ravel()]) - columns(edges, order[edges])
            effects = factors.solve(changes.toarray()).T.reshape(-1, 2, c)
            inner = np.eye(2) + np.take_along_axis(effects, pairs[:, None], axis=2)
            (p, q), (r, t) = inner.transpose(1, 2, 0)
            left, right = scales[pairs].T
            shares = np.column_stack([t * left - r * right, p * right - q * left])
            after = (p * t - q * r)[:, None] * scales - np.einsum("kj,kjc->kc", shares, effects)
            costs, idle = _unevenness(np.log(abs(after))), idle + 1
            if len(pairs) and costs[best := costs.argmin()] < _unevenness(logs):
                order[pairs[best]], idle = order[pairs[best, ::-1]], 0


def _unevenness(logs: Floats) -> Floats:
    """A smooth measure of the range of each row. It is infinite where a row is not finite."""
    squares = (logs - logs.mean(axis=-1, keepdims=True)) ** 2
    sums: Floats = np.einsum("...c,...c->...", squares, squares)
    return np.nan_to_num(sums, nan=np.inf)


class _Assignment:
    """Points dealt to copies of the block, with each copy's solution.

    Random points, numbered after the real ones, fill the last copy.
    """

    def __init__(self, block: Block, points: Floats, rng: np.random.Generator) -> None:
        self.block, self.rng, self.n_real = block, rng, len(points)
        c = block.n_edges
        n_copies = -(-len(points) // c)
        self.points = np.vstack([points, unit(rng.standard_normal((4 * c, block.d)))])
        self.order = np.arange(n_copies * c).reshape(n_copies, c)
        self.vertices, self.values, self.excess = self._solve(self.order)

    def _solve(self, order: Ints) -> tuple[Floats, Floats, Floats]:
        """The solutions, and by how many e-folds each is worse conditioned than allowed."""
        parts = []
        stride = max(ENTRIES_AT_ONCE // (self.block.n_edges * self.block.d), 1)
        for start in range(0, len(order), stride):
            chosen = order[start : start + stride]
            vertices, values, growth = self.block.solve(self.points.take(chosen, axis=0))
            excess = np.log(np.maximum(growth / MAX_GROWTH, 1)) * (chosen < self.n_real)
            parts.append((vertices, values, np.einsum("ke->k", excess)))
        vertices, values, excess = map(np.concatenate, zip(*parts, strict=True))
        return vertices, values, excess

    def swap(self, failing: Ints) -> bool:
        """Try one exchange of points for each failing copy. Says whether any got better."""
        rng, (n_copies, c) = self.rng, self.order.shape
        failing = rng.permutation(failing)[: max(n_copies // 2, 1)]
        others = np.ones(n_copies, np.bool_)
        others[failing] = False
        pairs = failing[:, None]
        if n_copies > 1:
            partners = rng.choice(np.flatnonzero(others), len(failing), replace=False)
            pairs = np.column_stack([failing, partners])
        order = self.order[pairs].reshape(len(pairs), -1)
        rows = np.arange(len(pairs))
        here, there = rng.integers(c, size=len(rows)), rng.integers(order.shape[1], size=len(rows))
        mine, theirs = order[rows, here], order[rows, there]
        real = (mine < self.n_real) & (theirs < self.n_real)
        filler = rng.integers(self.n_real, len(self.points), size=len(rows))
        order[rows, there] = np.where(real, mine, theirs)
        order[rows, here] = np.where(real, theirs, np.where(mine < self.n_real, mine, filler))
        order = order.reshape(-1, c)
        vertices, values, excess = self._solve(order)
        before, after = self.excess[pairs], excess.reshape(pairs.shape)
        gain = before.sum(axis=1) - after.sum(axis=1)
        kept = np.repeat(gain >= 0, pairs.shape[1])
        changed = pairs.ravel()[kept]
        self.order[changed], self.excess[changed] = order[kept], excess[kept]
        self.vertices[changed], self.values[changed] = vertices[kept], values[kept]
        return bool((gain > 0.01).any())

    def improve(self) -> None:
        """Exchange points until every copy is well conditioned, or that stops working."""
        n_copies, c = self.order.shape
        if c > MAX_UNLEVELLED and len(failing := np.flatnonzero(self.excess)):
            for copy in failing:
                with np.errstate(all="ignore"):
                    self.block.level(self.points, self.order[copy], self.n_real, self.rng)
            solved = self._solve(self.order[failing])
            self.vertices[failing], self.values[failing], self.excess[failing] = solved
        budget, idle = (n_copies + 20) * min(10 + 5 * c, FLOPS_PER_COPY / c**3), 0
        while len(failing := np.flatnonzero(self.excess)) and budget > 0 and idle < 30 + 4 * c:
            idle = 0 if self.swap(failing) else idle + 1
            budget -= len(failing)


def repeat_block(points: Floats, s: int, rng: np.random.Generator) -> tuple[Floats, Ints, Any]:
    """New atoms for points that are given in the coordinates of d base atoms.

    Returns the atoms, the numbers of the points that were reached, and their codes, in which the
    base atoms come first. The points of a singular copy of the block are left out.
    """
    d = points.shape[1]
    block = Block(d, s)
    dealt = _Assignment(block, points, rng)
    dealt.improve()
    solved = dealt.excess < np.log(HOPELESS / MAX_GROWTH) / 2
    reached: Mask = ((dealt.order < len(points)) & solved[:, None]).ravel()
    firsts = d + block.n_vertices * np.arange(len(dealt.order))
    columns = (block.members + block.is_new * firsts[:, None, None]).reshape(-1, s)[reached]
    values = dealt.values.reshape(-1, s)[reached]
    atoms = np.nan_to_num(dealt.vertices.reshape(-1, d), posinf=0, neginf=0)
    offsets = s * np.arange(len(values) + 1)
    shape = (len(values), d + len(atoms))
    codes = csr_array((values.ravel(), columns.ravel(), offsets), shape=shape)
    return atoms, dealt.order.ravel()[reached], codes
