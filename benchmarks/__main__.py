"""Run benchmark suites, print their tables and, on request, record them in the docs."""

import argparse
import importlib
import pkgutil
import re
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import Row

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
HEADER = "| work | ours | peer | result | goal | met |\n|---|---|---|---|---|---|"
MET = {True: "yes", False: "**no**", None: ""}


def table_line(row: Row) -> str:
    return f"| {row.work} | {row.ours} | {row.peer} | {row.result} | {row.goal} | {MET[row.met]} |"


def record(suite: str, lines: list[str]) -> None:
    opening, closing = f"<!-- {suite} -->", f"<!-- /{suite} -->"
    table = "\n".join([opening, HEADER, *lines, closing])
    page = PAGE.read_text(encoding="utf-8")
    page, found = re.subn(f"{opening}.*?{closing}", lambda _: table, page, flags=re.DOTALL)
    if not found:
        raise SystemExit(f"{PAGE} has no place marked {opening}")
    PAGE.write_text(page, encoding="utf-8")


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--record", action="store_true", help=f"rewrite the tables in {PAGE.name}")
    arguments = parser.parse_args()
    for suite in arguments.suite or names:
        print(f"\n## {suite}\n\n{HEADER}", flush=True)
        lines = []
        for row in importlib.import_module(f"{suites.__name__}.{suite}").run():
            lines.append(table_line(row))
            print(lines[-1], flush=True)
        if arguments.record:
            record(suite, lines)


if __name__ == "__main__":
    main()
