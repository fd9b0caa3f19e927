"""Errors in the description of a hypergraph."""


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
