"""Writing pictures and animations to files."""

import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from incidence.draw.game import GameAnimation
from incidence.draw.style import any_glyphs
from incidence.draw.tikz import tikz_picture
from incidence.errors import InputError
from incidence.files import atomic_write

PICTURE_FORMATS = ("png", "svg", "pdf", "tikz", "tex")
ANIMATION_FORMATS = ("gif", "html", "pdf")
MAX_PIXELS = 200_000_000
# Text stays text, and the same picture gives the same bytes.
SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "incidence", "pdf.fonttype": 42}
UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def format_of(path: str | os.PathLike[str], animated: bool = False) -> str:
    """The format that the file's extension names."""
    formats = ANIMATION_FORMATS if animated else PICTURE_FORMATS
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in formats:
        kind = "an animation" if animated else "a picture"
        raise InputError(f"{path}: the name of {kind} must end in .{', .'.join(formats)}")
    return suffix


def save(picture: Any, path: str | os.PathLike[str], *, dpi: float | None = None) -> None:
    """Write the figure of some axes, or the pebble game's animation, by the file's extension.

    A picture goes to .png, .svg, .pdf, .tikz (for `\\input`) or .tex (a whole document), and an
    animation to .gif, .html or .pdf (a page for each move). TikZ keeps a mosaic's pixels in a PNG
    file beside it. `dpi` is 200 by default, and 100 for an animation.
    """
    animated = isinstance(picture, GameAnimation)
    format, figure = format_of(path, animated), _figure(picture.ax if animated else picture)
    dpi = (100 if animated else 200) if dpi is None else dpi
    if not 10 <= dpi <= (MAX_PIXELS / figure.get_size_inches().prod()) ** 0.5:
        raise InputError(f"dpi must be at least 10 and give at most {MAX_PIXELS:,} pixels")
    # Whatever shows an SVG or TikZ file brings its own fonts.
    glyphs = any_glyphs() if format in ("svg", "tikz", "tex") else nullcontext()
    with matplotlib.rc_context(SETTINGS), glyphs, atomic_write(path) as stream:
        if animated:
            _animation(picture, figure, stream, format, dpi)
        elif format in ("tikz", "tex"):
            stream.write(_tikz(figure, Path(path), format == "tex").encode())
        else:
            metadata = UNDATED.get(format)
            figure.savefig(
                stream,
                format=format,
                dpi=dpi,
                bbox_inches="tight",
                pad_inches=0.04,
                metadata=metadata,
            )


def _figure(picture: Any) -> Figure:
    if isinstance(picture, np.ndarray | list | tuple) and len(picture):
        picture = np.ravel(np.asarray(picture, object))[0]
    if not hasattr(picture, "get_figure"):
        raise InputError(f"expected axes, a figure or an animation, not {type(picture).__name__}")
    figure: Figure = picture.get_figure(root=True)
    return figure


def _tikz(figure: Figure, path: Path, document: bool) -> str:
    numbers = count(1)

    def store(pixels: Any) -> str:
        name = f"{re.sub(r'[^A-Za-z0-9-]', '-', path.stem)}-image{next(numbers)}.png"
        # Viewers blur an image of few pixels.
        zoom = max(1, 1200 // max(pixels.shape))
        with atomic_write(path.with_name(name)) as stream:
            Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1)).save(stream, "png")
        return name

    return tikz_picture(figure, store, document)


def _animation(
    game: GameAnimation, figure: Figure, stream: BinaryIO, format: str, dpi: float
) -> None:
    def frames() -> Iterator[Figure]:
        for number in range(game.n_frames):
            game.show(number)
            yield figure

    if format == "html":
        page = '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>The pebble game</title>\n'
        with matplotlib.rc_context({"savefig.dpi": dpi}):
            stream.write((page + game.player()).encode())
    elif format == "pdf":
        from matplotlib.backends.backend_pdf import PdfPages

        with PdfPages(stream, metadata=UNDATED["pdf"]) as pages:
            for frame in frames():
                pages.savefig(frame)
    else:
        first, *others = (_pixels(frame, dpi) for frame in frames())
        durations = [game.interval] * len(others) + [3 * game.interval]
        first.save(stream, "gif", save_all=True, append_images=others, duration=durations, loop=0)


def _pixels(figure: Figure, dpi: float) -> Image.Image:
    from io import BytesIO

    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 0})
    return Image.open(buffer).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
