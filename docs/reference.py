"""Rewrite the list of public names in reference.md from the docstrings."""

import importlib
import inspect
from pathlib import Path

PAGE = Path(__file__).with_name("reference.md")
MARKER = "<!-- Written by `python docs/reference.py`. -->\n"
PACKAGES = [
    "incidence",
    "incidence.formats",
    "incidence.rigidity",
    "incidence.rigidity.frameworks",
    "incidence.symbolic",
    "incidence.realization",
    "incidence.sparse",
    "incidence.dictionary",
    "incidence.explore",
    "incidence.draw",
    "pebblegame",
]


def public_names() -> str:
    """A table for each package, with each function and class under its shortest path."""
    seen, lines = set(), []
    for package in PACKAGES:
        module = importlib.import_module(package)
        lines += ["", f"### `{package}`", "", "| name | what it is |", "|---|---|"]
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if callable(value) and value not in seen:
                seen.add(value)
                summary = " ".join(inspect.getdoc(value).split("\n\n")[0].split())
                lines.append(f"| `{name}` | " + summary.replace("|", r"\|") + " |")
    return "\n".join(lines) + "\n"


def current_page() -> str:
    introduction, _ = PAGE.read_text(encoding="utf-8").split(MARKER)
    return introduction + MARKER + public_names()


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
