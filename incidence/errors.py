"""The errors that the library raises on purpose."""


class InputError(ValueError):
    """The input is malformed. The message names the place and the cause."""


class LimitError(InputError):
    """The input is past a stated limit of size."""


class NoAnswerError(RuntimeError):
    """The input is valid, but no answer was reached."""
