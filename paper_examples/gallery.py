"""The pictures of the manual: `python -m paper_examples.gallery DIR`, from a checkout."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import pyplot
from PIL import Image

import paper_examples
from incidence import draw, sparse
from incidence.files import atomic_write
from incidence.formats import load
from incidence.model import System

EXAMPLES = Path(__file__).parent.parent / "examples"


def pictures() -> Iterator[tuple[str, Any]]:
    """Each picture with the name of its file."""
    k5, wrong = load(EXAMPLES / "k5-spread.json"), load(EXAMPLES / "counterexample.json")
    faces = System(4, map(tuple, ["abc", "bcd", "ade", "ce", "e"]), weights=[2, 1, 1, 1, 1])
    loose = System(
        3,
        map(tuple, ["ab", "bc", "ac", "cd", "bd", "de", "ef", "fb"]),
        weights=[2, 2, 2, 2, 1, 1, 1, 1],
    )
    yield "hypergraph.png", draw.hypergraph(faces)
    yield "explanation.png", draw.explanation(loose)
    yield "flex.png", draw.flex(wrong)
    yield "maps.png", draw.maps(wrong)
    yield "matrix.png", draw.matrix(wrong)
    yield "plan.png", draw.plan(load(EXAMPLES / "shared_base.json"))
    yield "realizations.png", draw.realizations(k5)
    yield (
        "game.gif",
        draw.pebble_game(
            System(3, map(tuple, ["bd", "cd", "ab", "bc", "ac"]), weights=[1, 1, 2, 2, 3])
        ),
    )

    waves = sparse.dct_dictionary((8, 8), 64)
    rng = np.random.default_rng(0)
    signals = sparse.planted(4000, 64, 64, 3).codes @ waves + 0.02 * rng.normal(size=(4000, 64))
    learners = {
        name: kind(64, 3, max_iter=25, random_state=0).fit(signals)
        for name, kind in (("K-SVD", sparse.KSVD), ("MOD", sparse.MOD))
    }
    _, (left, right) = pyplot.subplots(1, 2, figsize=(7.5, 3.2), layout="constrained")
    draw.atoms(learners["K-SVD"], left)
    yield "dictionary.png", draw.learning_curve(learners, right, floor=0.02)

    for name in paper_examples.NAMES:
        if name.startswith(("figure", "counterexamples", "matrix")):
            yield f"{name}.png", paper_examples.make(name).figure


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, picture in pictures():
        path = folder / name
        draw.save(picture, path, dpi=80 if path.suffix == ".gif" else 130)
        pyplot.close("all")
        if path.suffix == ".png":
            # A palette makes the file a third of the size.
            small = (
                Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
            )
            with atomic_write(path) as stream:
                small.save(stream, "png", optimize=True)


if __name__ == "__main__":
    matplotlib.use("agg")
    parser = argparse.ArgumentParser("python -m paper_examples.gallery", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    main(parser.parse_args().folder)
