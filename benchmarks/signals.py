"""Data for the sparse coding and dictionary learning suites."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import Row
from incidence.sparse import image_patches
from incidence.sparse.checks import Array

THREADS = sorted({1, os.cpu_count() or 1})
IMAGES = Path(os.environ.get("INCIDENCE_SHARED", "")) / "images"
SKIPPED = Row("image patches", "", "", "skipped: INCIDENCE_SHARED is not set", "", None)


def picture(name: str) -> Array:
    return np.asarray(Image.open(IMAGES / f"{name}.png"), float)


def patches() -> tuple[Array, Array]:
    """20,000 patches to learn from and 10,000 others to test on: 8 × 8, without their means."""
    names = "barbara", "house", "peppers"
    drawn = np.vstack([image_patches(picture(name), count=10_000) for name in names])
    drawn = np.random.default_rng(0).permutation(drawn - drawn.mean(axis=1, keepdims=True))
    return drawn[:20_000], drawn[20_000:]
