"""Arithmetic modulo a 50-bit prime, on whole numbers held exactly in doubles.

A residue is any representative of absolute value under the prime, so only 0.0 stands for zero.
Fused multiply-add recovers the whole 100-bit product, and loops over it vectorise.
"""

from typing import Any

import numpy as np
from flint import fmpz
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pebblegame.jit import kernel

Residues = NDArray[np.float64]

PRIME_BITS = 50
LEAST_PRIME = 1 << (PRIME_BITS - 1)


def is_prime(number: int) -> bool:
    """Whether the number is a prime; the answer is proved."""
    return bool(fmpz(number).is_prime())


def random_prime(rng: np.random.Generator) -> int:
    """A prime drawn uniformly from those of 50 bits."""
    while True:
        for candidate in (rng.integers(LEAST_PRIME, 2 * LEAST_PRIME, 32) | 1).tolist():
            if is_prime(candidate):
                return int(candidate)


def random_residues(rng: np.random.Generator, prime: int, shape: int | tuple[int, ...]) -> Residues:
    """Uniform residues, between −prime/2 and prime/2."""
    return rng.integers(-(prime // 2), prime // 2 + 1, shape).astype(np.float64)


@intrinsic  # type: ignore[untyped-decorator]
def _fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), emit


@kernel(error_model="numpy")
def add_product(x: float, a: float, b: float, prime: float) -> float:
    """x + a·b. Arguments under 0.8·prime in absolute value give a result that is too."""
    high = a * b
    low = _fma(a, b, -high)
    quotient = np.rint((high + x) * (1.0 / prime))
    return float(_fma(-quotient, prime, high) + (low + x))


@kernel(error_model="numpy")
def inverse(a: float, prime: float) -> float:
    """The inverse of a nonzero residue, by Euclid's algorithm with nearest quotients."""
    remainder, next_remainder = prime, a
    factor, next_factor = 0.0, 1.0
    while next_remainder:
        quotient = np.rint(remainder / next_remainder)
        remainder, next_remainder = next_remainder, remainder - quotient * next_remainder
        factor, next_factor = next_factor, factor - quotient * next_factor
    return add_product(0.0, factor, remainder, prime)


@kernel
def add_multiple(target: Residues, factor: float, source: Residues, prime: float) -> None:
    """target += factor · source."""
    for index in range(len(target)):
        target[index] = add_product(target[index], factor, source[index], prime)
