"""The minimal dependent systems that no count detects."""

from collections.abc import Iterable
from typing import Any

from incidence.explore.enumeration import Enumeration
from incidence.explore.survey import Census, census


def hidden_dependencies(
    d: int,
    n: int | Iterable[int],
    sizes: int | Iterable[int] = 2,
    max_weight: int = 1,
    **options: Any,
) -> Census:
    """All of them on these numbers of vertices, each with its named obstruction.

    They are sparse and meet the general-position rule, yet are dependent, and without any one pin
    they are not. Every system that passes Theorem 12 and is not rigid contains one. The options are
    those of `census`.

    >>> hidden_dependencies(d=4, n=range(4, 8)).to_pandas().obstruction.tolist()
    ['hinge', 'flat', 'cone', 'hinge', 'hanging cone', 'hanging cone']
    """
    # The rows of a vertex's only pin are independent of all others.
    candidates = Enumeration(d, n, sizes, max_weight, excess=(None, 0), min_degree=2)
    return census(candidates, "hidden and minimal_dependent", extras=["obstruction"], **options)
