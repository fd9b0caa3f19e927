"""A way through a deep plan whose exact solution degenerates.

Rounding the pins changes the solution of a deep plan entirely, and neighbours in the new one can
come closer than doubles tell apart. By the same sensitivity, moving the pins by far less than the
tolerance gives yet another solution. So where points come too close, the last stretch is solved
again with its pins nudged at random.
"""

from drplan.solving.linear import solve_linear
from drplan.solving.options import Options
from drplan.solving.shape import Complexes

NUDGE = 1e-9
# A hyperedge with the least margin still meets its pins to about 1e-9. Among points that are
# crowded, nudges hardly grow, so the search steers away long before that.
LEAST_MARGIN, AMPLE_MARGIN = 1e-7, 1e-3
# Linear blocks are solved this many at a time.
STRETCH = 16
# Tries for an ample margin, and the stretches that each may solve again.
TRIES, REACH = 4, 12
MAX_RETREATS = 150


def solve_nudged(options: Options) -> bool:
    """Fill in `options.branch`, or give up."""
    solver, stages = options.solver, options.stages
    if len(stages) <= STRETCH:
        # A shallow plan degenerates because its pins are special, which nudges would only disguise.
        return False
    stretches = [run[i : i + STRETCH] for run in stages.runs for i in range(0, len(run), STRETCH)]
    nudged, done, record, retreats = solver.known.copy(), 0, 0, 0
    while done < len(stretches):
        if retreats > MAX_RETREATS or solver.budget.spent:
            return False
        if _advance(options, stretches[max(done + 1 - REACH, 0) : done + 1], nudged):
            done += 1
        else:
            retreats += 1
            done = max(done - REACH - int(solver.rng.integers(2 * retreats)), 0)
        if done > record:
            record, retreats = done, 0
            solver.budget.progress(stretches[done - 1].stop, len(stages))
    return True


def _advance(options: Options, stretches: list[range], nudged: Complexes) -> bool:
    """Solve the last stretch, and if need be the others again, keeping the best of some tries."""
    stages, branch = options.stages, options.branch[0]
    first, last = stages.vertex_offsets[[stretches[0].start, stretches[-1].stop]]
    vertices, best = stages.vertices[first:last], _last_margin(options, stretches[-1:], nudged)
    for _ in range(TRIES):
        if best > AMPLE_MARGIN:
            break
        before = branch[:, vertices]
        if (margin := _last_margin(options, stretches, nudged)) > best:
            best = margin
        else:
            branch[:, vertices] = before
    return best > 0


def _last_margin(options: Options, stretches: list[range], nudged: Complexes) -> float:
    """Solve these with fresh nudges. Returns the last one's margin, or 0 if any has too little."""
    solver, stages, branch = options.solver, options.stages, options.branch[0]
    (offsets, members), size = stages.constraints, min(NUDGE, solver.tolerance / 10) / stages.d**0.5
    first, last = stages.starts[[stretches[0].start, stretches[-1].stop]]
    pins = members[offsets[first:last]] - solver.n
    # Each shadow has nudges of its own, so that the error estimate covers them.
    given = solver.known[:, pins]
    nudged[:, pins] = given + solver.rng.uniform(-size, size, given.shape)
    # Flexible vertices get fresh places too.
    first, last = stages.vertex_offsets[[stretches[0].start, stretches[-1].stop]] * stages.d
    solver.noise[first:last] = solver.rng.standard_normal(last - first)
    for run in stretches:
        if stages.is_linear[run.start]:
            margin = solve_linear(stages, run, branch, nudged, solver.noise)[0][0]
        else:
            vertices = options.vertices_of(run.start)
            options.preferred[vertices] = solver.rng.standard_normal((len(vertices), stages.d))
            option = next(options.of(run.start), None)
            margin = option is not None and options.place(run.start, option)
        if not margin >= LEAST_MARGIN:
            return 0.0
    return float(margin)
