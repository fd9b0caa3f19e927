"""`python -m paper_examples --out DIR [NAME ...]`."""

import argparse
from pathlib import Path

from paper_examples import NAMES, make


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m paper_examples", description="Write the paper's figures, examples and table."
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; all by default"
    )
    parser.add_argument("--out", "-o", required=True, type=Path, metavar="DIR")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f"there is no {unknown[0]!r}; choose from {', '.join(NAMES)}")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        for name in options.names or NAMES:
            exhibit = make(name)
            exhibit.write(options.out, name)
            print(f"{exhibit.caption}\n", flush=True)
    except OSError as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
