"""The figures, examples and table of Wang and Sitharam's paper, each from one short script.

`python -m paper_examples --out DIR` writes them all. A script's `make()` returns its `Exhibit`.
"""

from importlib import import_module

from paper_examples.exhibit import Exhibit, system

NAMES = (
    *(f"figure{number}" for number in range(1, 7)),
    "counterexamples",
    *(f"example{number}" for number in range(1, 4)),
    "matrix6",
    "table1",
)

__all__ = ["NAMES", "Exhibit", "make", "system"]


def make(name: str) -> Exhibit:
    """Run the script of one of the `NAMES`."""
    import matplotlib

    if name not in NAMES:
        raise ValueError(f"there is no {name!r}; choose from {', '.join(NAMES)}")
    with matplotlib.rc_context({"font.family": "STIXGeneral", "mathtext.fontset": "stix"}):
        exhibit: Exhibit = import_module(f"{__name__}.{name}").make()
    return exhibit
