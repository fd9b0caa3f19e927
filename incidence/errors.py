"""The errors that the library raises on purpose."""


class InputError(ValueError):
    """The input is malformed. The message names the place and the cause."""


class LimitError(InputError):
    """The input is past a stated limit of size."""


class NoAnswerError(RuntimeError):
    """The input is valid, but no answer was reached."""


class HyperedgeError(InputError):
    """One hyperedge is malformed. Readers turn `index`, counted from 0, into a place in a file."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index = index
        self.cause = cause

    def __str__(self) -> str:
        return f"hyperedge {self.index + 1}: {self.cause}"
