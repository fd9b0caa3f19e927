"""Errors in the description of a hypergraph, or of a game on it."""

from numbers import Integral


class HypergraphError(ValueError):
    """The hypergraph is malformed."""


class EdgeError(HypergraphError):
    """One hyperedge is malformed. `index` counts from 0, the message from 1."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index = index
        self.cause = cause

    def __str__(self) -> str:
        return f"hyperedge {self.index + 1}: {self.cause}"


def whole(name: str, value: object, least: int, error: type[ValueError] = ValueError) -> int:
    """A parameter that must be an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int | Integral) or int(value) < least:
        raise error(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)
