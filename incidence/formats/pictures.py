"""Images, through Pillow, or as arrays in any of the formats for data matrices."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base

from incidence.errors import InputError, LimitError
from incidence.files import FilePath, atomic_write
from incidence.formats import matrices
from incidence.formats.matrices import Array
from incidence.formats.tables import Layout

_FORMATS = {
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
    ".webp": "WEBP",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".pgm": "PPM",
    ".ppm": "PPM",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    # By default, JPEG keeps colours at half the resolution.
    "JPEG": {"quality": 95, "subsampling": "4:4:4"},
    "WEBP": {"lossless": True, "exact": True},
}
SUFFIXES = (*_FORMATS, *matrices.SUFFIXES)
MOST_PIXELS = 80_000_000
_WHITE_IS_ZERO, _UNSIGNED = 0, 1


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels as rows × columns, or × 3 colours, and what goes back into a file with them."""

    pixels: Array
    alpha: Array | None = None
    profile: bytes | None = None


def read_picture(
    path: FilePath,
    *,
    variable: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
    decimal: str | None = None,
) -> Picture:
    """An image, upright and at its own depth, or an array as `read_matrix` finds it."""
    if matrices.suffix(path) in (*matrices.SUFFIXES, ".txt", ".tsv"):
        return Picture(matrices.read_array(path, variable, Layout(header, index, decimal)))
    with matrices.open_binary(path, "an image") as stream:
        opened = _open(stream)
        # A camera's JPEG may hold previews as further frames.
        if getattr(opened, "n_frames", 1) > 1 and opened.format != "MPO":
            raise InputError("it has several frames; save the one to use by itself")
        if len(opened.getbands()) > 1 and any(map(_is_deep, opened.tile)):
            raise InputError("16-bit colour would be cut to 8 bits; save it as a .npy array")
        upright = ImageOps.exif_transpose(opened)
        if upright.mode.startswith(("I", "F")):
            return Picture(_deep_greys(upright, opened), None, upright.info.get("icc_profile"))
        return _picture(upright)


def _open(stream: BinaryIO) -> ImageFile.ImageFile:
    too_large = LimitError(f"it is past the limit of {MOST_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(stream, formats=[*dict.fromkeys(_FORMATS.values()), "GIF"])
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(
            "it is not a PNG, TIFF, JPEG, BMP, WebP, GIF or PGM image, "
            "or has pixels of a rare kind, such as doubles; save those as a .npy array"
        ) from None
    if opened.width * opened.height > MOST_PIXELS:
        raise too_large
    return opened


def _is_deep(tile: Any) -> bool:
    """Whether the file has more than 8 bits to a sample. PPM states its largest value."""
    is_ppm = tile.codec_name.startswith("ppm")
    return bool(tile.args[-1] > 255 if is_ppm else re.search(";16[BLN]", str(tile.args)))


def _deep_greys(upright: Image.Image, opened: Image.Image) -> Array:
    """Greys of more than 8 bits, whose sign and polarity Pillow leaves to its caller."""
    pixels, tags = np.asarray(upright), getattr(opened, "tag_v2", {})
    depth = pixels.dtype.newbyteorder("=")
    if upright.mode == "I" and tags.get(Base.SampleFormat, (_UNSIGNED,))[0] == _UNSIGNED:
        depth = np.dtype(np.uint32 if tags else np.uint16)
    pixels = pixels.astype(depth)
    if tags.get(Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        if depth.kind == "f":
            raise InputError("its floats count from white; save it with 0 as black")
        return ~pixels
    return pixels


def _picture(image: Image.Image) -> Picture:
    profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
    is_grey_palette = image.mode == "P" and not np.ptp(np.asarray(image.convert("RGB")), 2).any()
    mode = "L" if is_grey_palette or image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return Picture(np.asarray(image.convert(mode)), None, profile)
    image = image.convert(mode + "A")
    return Picture(np.asarray(image.convert(mode)), np.asarray(image.getchannel("A")), profile)


def check_picture_output(path: FilePath, source: Picture, *inputs: FilePath) -> None:
    """Refuse a file whose format cannot hold the depth, colours or transparency of `source`."""
    matrices.check_output(path, SUFFIXES, *inputs)
    kind, pixels = _FORMATS.get(matrices.suffix(path)), source.pixels
    if kind is None:
        fits = source.alpha is None and (pixels.ndim == 2 or matrices.suffix(path) != ".csv")
    elif pixels.dtype == np.uint8:
        fits = pixels.shape[2:] in ((), (3,))
        fits &= source.alpha is None or kind in ("PNG", "TIFF", "WEBP")
    else:
        kinds = ("PNG", "TIFF", "PPM") if pixels.dtype == np.uint16 else ("TIFF",)
        fits = pixels.ndim == 2 and kind in kinds
    if not fits:
        what = f"{pixels.dtype} pixels of shape {pixels.shape}"
        advice = f"{what}; use .npy" if source.alpha is None else "transparency; use .png"
        raise InputError(f"{path}: this format cannot hold {advice}")


def write_picture(path: FilePath, pixels: Array, source: Picture) -> None:
    """Save new pixels atomically: as they are in an array, or at the depth of `source`."""
    check_picture_output(path, source)
    kind, depth = _FORMATS.get(matrices.suffix(path)), source.pixels.dtype
    if kind is None:
        matrices.write_matrix(path, pixels, "image")
        return
    if depth in (np.uint8, np.uint16):
        image = Image.fromarray(np.clip(np.rint(pixels), 0, np.iinfo(depth).max).astype(depth))
    else:
        image = Image.fromarray(pixels.astype(np.float32))
    if source.alpha is not None:
        image.putalpha(Image.fromarray(source.alpha))
    with atomic_write(path) as stream:
        image.save(stream, kind, icc_profile=source.profile, **_OPTIONS.get(kind, {}))
