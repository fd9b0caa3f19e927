"""Images, as people save them."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from incidence import InputError
from incidence.formats.pictures import Picture, read_picture, write_picture


@pytest.mark.parametrize(
    ("shape", "dtype", "suffix"),
    [
        ((9, 11), np.uint8, ".png"),
        ((9, 11, 2), np.uint8, ".png"),
        ((9, 11, 3), np.uint8, ".bmp"),
        ((9, 11, 4), np.uint8, ".png"),
        ((9, 11), np.uint16, ".png"),
        ((9, 11), np.uint16, ".pgm"),
        ((9, 11), np.float32, ".tif"),
    ],
)
def test_images_keep_their_depth_and_transparency(tmp_path, shape, dtype, suffix):
    pixels = np.random.default_rng(0).integers(60_000, size=shape).astype(dtype)
    Image.fromarray(pixels).save(tmp_path / f"in{suffix}")
    picture = read_picture(tmp_path / f"in{suffix}")
    write_picture(tmp_path / f"out{suffix}", picture.pixels.astype(float), picture)
    assert_array_equal(Image.open(tmp_path / f"out{suffix}"), pixels)
    if picture.alpha is not None or dtype != np.uint8:
        with pytest.raises(InputError, match="cannot hold"):
            write_picture(tmp_path / "out.jpg", picture.pixels, picture)


def test_a_jpeg_keeps_fine_colours(tmp_path):
    stripes = np.tile(np.uint8([[200, 60, 60], [60, 60, 200]]), (16, 8, 1))
    write_picture(tmp_path / "out.jpg", stripes, Picture(stripes))
    assert abs(np.asarray(Image.open(tmp_path / "out.jpg"), float) - stripes).max() < 8


def test_images_are_read_upright_and_in_their_palettes_colours(tmp_path):
    image = Image.new("P", (3, 2), 1)
    image.putpalette([0, 0, 0, 10, 20, 30])
    exif = Image.Exif()
    exif[0x0112] = 6
    image.save(tmp_path / "in.png", exif=exif)
    assert_array_equal(read_picture(tmp_path / "in.png").pixels, np.full((3, 2, 3), [10, 20, 30]))


def test_stacks_and_other_files_are_no_images(tmp_path):
    frames = [Image.new("L", (9, 9), shade) for shade in (0, 9)]
    frames[0].save(tmp_path / "frames.tif", append_images=frames[1:])
    (tmp_path / "PNG.png").write_text("text")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f": .*{path.stem}"):
            read_picture(path)


def test_a_palette_of_greys_is_a_grey_image(tmp_path):
    pixels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    Image.fromarray(pixels).convert("P").save(tmp_path / "grey.png")
    assert_array_equal(read_picture(tmp_path / "grey.png").pixels, pixels, strict=True)


def test_deep_samples_are_kept_or_refused(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 1 1 65535 " + bytes(6))
    with pytest.raises(InputError, match="16-bit colour"):
        read_picture(tmp_path / "a.ppm")

    def with_tag(pixels, tag, old, new):
        Image.fromarray(pixels).save(path := tmp_path / "a.tif")
        entries = (struct.pack("<HHIH", tag, 3, 1, value) for value in (old, new))
        path.write_bytes(path.read_bytes().replace(*entries))
        return read_picture(path).pixels.tolist()

    # White is zero, and then 32 bits with no sign.
    assert with_tag(np.array([[0, 65000]], np.uint16), 262, 1, 0) == [[65535, 535]]
    assert with_tag(np.array([[5, -1]], np.int32), 339, 2, 1) == [[5, 2**32 - 1]]
