"""The exact rank, the verdict, its reasons and its evidence."""

from importlib import import_module
from typing import Any

# Loaded on first use: a plain verdict needs few of them.
_EXPORTS = {
    "generic": ["pebble_orientation"],
    "rank": ["Rank", "fixed_vertices", "generic_rank", "independent_rows"],
    "theorem": ["Theorem12", "theorem12"],
    "verdict": ["Verdict", "check"],
    "dependence": ["dependent_pins"],
    "choice": ["Choice"],
    "removal": ["pins_to_remove"],
    "addition": ["pins_to_add"],
    "repairs": ["Repair", "repair"],
    "explanation": ["Explanation", "explain"],
    "certificates": ["certificate"],
    "evidence": ["parse_certificates"],
    "verification": ["Verification", "verify"],
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name in _HOME:
        return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
