import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from scenebench.data.images.pixels import read_pixels
from scenebench.errors import InputError
from tests.data.images.roots import GREY, RED, picture, save


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("CMYK", "JPEG"),
        ("P", "GIF"),
        ("P", "PNG"),
        ("RGBA", "PNG"),
        ("RGB", "BMP"),
        ("RGB", "TIFF"),
    ],
)
def test_any_encoding_named_jpg_gives_its_colours(tmp_path, mode, kind):
    image = picture().quantize() if mode == "P" else picture().convert(mode)
    pixels = read_pixels(save(image, tmp_path / "a.jpg", kind))
    assert (pixels.shape, pixels.dtype) == ((30, 40, 3), np.uint8)
    assert pixels[[10, 20], [9, 30]] == pytest.approx(np.array([RED, GREY]), abs=25)


@pytest.mark.parametrize("values", [np.uint8(120), np.uint16(120 * 257)])
def test_grey_of_8_and_16_bits_fills_three_channels(tmp_path, values):
    path = save(Image.fromarray(np.full((3, 4), values)), tmp_path / "a.png")
    assert read_pixels(path).tolist() == np.full((3, 4, 3), 120).tolist()


def test_transparent_pixels_are_white_whatever_they_hide(tmp_path):
    path = save(Image.new("RGBA", (2, 2), (255, 0, 0, 0)), tmp_path / "a.png")
    assert (read_pixels(path) == 255).all()


def test_an_animation_gives_its_first_frame(tmp_path):
    first, second = (Image.new("RGB", (4, 4), color) for color in (RED, GREY))
    first.save(tmp_path / "a.jpg", "GIF", save_all=True, append_images=[second])
    assert (read_pixels(tmp_path / "a.jpg") == RED).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_pillow_applies_it(tmp_path, orientation, kind):
    path = save(picture(), tmp_path / "a", kind, orientation)
    with path.open("rb") as file:
        expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert expected.shape == ((40, 30, 3) if orientation > 4 else (30, 40, 3))
    assert np.array_equal(read_pixels(path), expected)


@pytest.mark.parametrize(
    "exif",
    [
        b"Exif\0\0garbage!",
        b"Exif\0\0II*\0\x08\0\0\0\xff\xff",
        b"Exif\0\0MM\0*" + struct.pack(">IHHHIII", 8, 1, 0x0112, 5, 1, 8, 0),  # as a fraction
        b"Exif\0\0MM\0*" + struct.pack(">IHHHIII", 8, 1, 0x0112, 3, 5, 0x60000, 0),
    ],
)
def test_broken_metadata_is_no_fault(tmp_path, exif):
    picture().save(tmp_path / "a.jpg", exif=exif)
    assert read_pixels(tmp_path / "a.jpg").shape == (30, 40, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "WEBP"])
@pytest.mark.parametrize("share", [0, 0.1, 0.6])
def test_a_cut_file_is_named(tmp_path, kind, share):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    path = save(Image.fromarray(noise), tmp_path / "cut.jpg", kind)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=r"cut\.jpg: .*Download"):
        read_pixels(path)


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_the_limit_is_read_from_the_header_before_any_pixel(tmp_path, side):
    content = bytearray(save(picture(), tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.png: .* limit of 100 megapixels"):
        read_pixels(tmp_path / "a.png")
