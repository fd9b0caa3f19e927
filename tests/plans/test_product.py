"""The number of complex realizations is the product over the blocks, by Gröbner bases."""

import math
import random
import re
import subprocess
from pathlib import Path

import pytest

from incidence import System, check, plan

PRIME = 1_073_741_827


def degree(msolve, folder, system, rng):
    """The number of solutions of x = Σ bᵢpᵢ, Σ bᵢ = 1 for random pins, none degenerate."""
    k, names, equations = system.d - 1, [], []
    for number, edge in enumerate(system.edges):
        for pin in range(system.weights[number]):
            b = [f"b{number}x{pin}x{vertex}" for vertex in edge]
            names += b
            equations.append("+".join(b) + "-1")
            for j in range(k):
                terms = "+".join(f"{name}*p{v}x{j}" for name, v in zip(b, edge, strict=True))
                equations.append(f"{terms}-{rng.randrange(PRIME)}")
        # The points are affinely independent if a random vector, projected, is a combination.
        t = [f"t{number}x{vertex}" for vertex in edge[1:]]
        names += t
        for _ in t:
            weights = [rng.randrange(PRIME) for _ in range(k)]
            terms = "+".join(
                f"{weight}*{name}*p{v}x{j}-{weight}*{name}*p{edge[0]}x{j}"
                for name, v in zip(t, edge[1:], strict=True)
                for j, weight in enumerate(weights)
            )
            equations.append(f"{terms}-{rng.randrange(PRIME)}")
    names += [f"p{vertex}x{j}" for vertex in system.vertices for j in range(k)]
    path = folder / "system.ms"
    path.write_text(f"{','.join(names)}\n{PRIME}\n" + ",\n".join(equations) + "\n")
    run = subprocess.run([msolve, "-f", path], capture_output=True, text=True, check=True)
    zero_dimensional = re.match(r"\[0,\s*\[\d+,\s*\d+,\s*(\d+),", run.stdout)
    return int(zero_dimensional[1])


def stacked_cycles(rng, d):
    """Two cycles over pinned vertices, with one more row at each vertex to earlier ones."""
    n = d
    edges = [(vertex,) for vertex in range(n)]
    for length in rng.choice([3, 4]), 3:
        edges += [(n + i, n + (i + 1) % length) for i in range(length)]
        edges += [(n + i, *rng.sample(range(n), d - 2)) for i in range(length)]
        n += length
    return System(d, edges)


@pytest.mark.slow
@pytest.mark.parametrize("d", [3, 4])
def test_counts_multiply(d, tmp_path):
    msolve = Path(next(iter(pytest.importorskip("sage_wheels").__path__))) / "bin" / "msolve"
    rng, products = random.Random(d), []
    while len(products) < (8 if d == 3 else 3):
        system = stacked_cycles(rng, d)
        if not check(system).minimally_rigid:
            continue
        counts = []
        for block in plan(system).blocks:
            earlier = {vertex for edge in block.edges for vertex in edge} - set(block.vertices)
            weights = [system.weights[system.hypergraph.find(edge)] for edge in block.edges]
            edges = [*block.edges, *((vertex,) for vertex in earlier)]
            alone = System(d, edges, weights=weights + [1] * len(earlier))
            counts.append(degree(msolve, tmp_path, alone, rng))
        assert degree(msolve, tmp_path, system, rng) == math.prod(counts)
        products.append(math.prod(counts))
    assert max(products) >= 4
