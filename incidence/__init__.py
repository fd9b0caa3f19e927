"""Rigidity, realization and dictionary learning for pinned subspace-incidence systems."""

from importlib import import_module
from typing import Any

# Names are loaded on first use, so that no command pays for another's imports.
_EXPORTS = {
    "errors": ["InputError", "LimitError", "NoAnswerError"],
    "model": ["Framework", "System"],
    "formats": ["load", "load_all", "save"],
    "rigidity": ["certificate", "check", "explain", "repair", "verify"],
    "realization": ["count_realizations", "plan", "realizations", "realize"],
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBPACKAGES = {*_EXPORTS, "dictionary", "draw", "explore", "sparse", "symbolic"}

__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name in _HOME:
        return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_HOME, *_SUBPACKAGES})
