"""Systems in; plans and frameworks out."""

from importlib import import_module
from typing import Any

# Names are loaded on first use, so that planning does not pay for the solver's imports.
_HOME = {
    "Count": "results",
    "NoRealizationError": "results",
    "Plan": "planning",
    "Realization": "results",
    "Realizations": "results",
    "count_realizations": "counting",
    "plan": "planning",
    "realizations": "every",
    "realize": "one",
}

__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name in _HOME:
        return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
