"""Decoding an image by its content, to RGB, upright."""

from __future__ import annotations

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError

from ..files import reading

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 100_000_000
# Pillow knows more, some of which it hands to other programs.
FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".gif": "GIF",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
}
_KINDS = tuple(dict.fromkeys(FORMATS.values()))
# Besides OSError, what Pillow's parsers raise on damaged headers and metadata.
_DAMAGED = (SyntaxError, ValueError, TypeError, LookupError, struct.error)
_ORIENTATION = 0x0112
# What each EXIF orientation asks for. `ImageOps.exif_transpose` also writes the other tags
# anew, which fails where a camera wrote them wrongly.
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
_REMARKS = {
    "1": "grey",
    "L": "grey",
    "LA": "grey",
    "I;16": "grey",
    "P": "palette",
    "PA": "palette",
}


@dataclass(frozen=True, eq=False)
class Decoded:
    stored: Image  # RGB, in the orientation of the file's rows
    turn: str | None  # what makes it upright
    remarks: tuple[str, ...]  # how the file differs from a plain RGB image

    def upright(self) -> Image:
        from PIL.Image import Transpose

        return self.stored.transpose(Transpose[self.turn]) if self.turn else self.stored


def read_pixels(path: Path, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
    """(H, W, 3) RGB, upright. Given the `size` that boxes were drawn at, in their frame."""
    with quiet_decoders():
        decoded = decode(path)
    image = decoded.upright()
    if size not in (None, image.size):
        # Boxes of the stored size were drawn by a program that ignored the orientation.
        image = decoded.stored if decoded.stored.size == size else image.resize(size)
    return np.array(image)


@contextmanager
def quiet_decoders() -> Iterator[None]:
    """Pillow warns of broken metadata and of sizes under our limit. Enter this in one thread."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


def decode(path: Path) -> Decoded:
    """The first frame, whatever the file is named."""
    from PIL import Image, UnidentifiedImageError

    with reading(path, "an image", *_DAMAGED), path.open("rb") as file:
        try:
            image = Image.open(file, formats=_KINDS)
            check_size(str(path), image.size)
            image.load()
        except Image.DecompressionBombError as error:
            raise _too_large(str(path), "the image") from error
        except UnidentifiedImageError as error:
            raise InputError(
                f"{path}: not an image of a known kind ({', '.join(_KINDS)}). Download it again, "
                "or convert it."
            ) from error
        except OSError as error:  # Pillow's word for a damaged stream
            raise ValueError(error) from error
        turn = _turn(image)
        kind = "JPEG" if image.format == "MPO" else image.format  # a camera's JPEG with a preview
        remarks = {
            f"{_REMARKS.get(image.mode, image.mode)} images converted to RGB": image.mode != "RGB",
            f"{kind} files under another ending": FORMATS.get(path.suffix.lower()) != kind,
            "images with an EXIF orientation": turn is not None,
        }
        return Decoded(_to_rgb(image), turn, tuple(text for text in remarks if remarks[text]))


def check_size(place: str, size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise _too_large(place, f"{size[0]:,} x {size[1]:,}")


def _too_large(place: str, what: str) -> InputError:
    return InputError(
        f"{place}: {what} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
    )


def _turn(image: Image) -> str | None:
    try:
        return _TURNS.get(image.getexif().get(_ORIENTATION, 1))
    except _DAMAGED:  # viewers show such a file as it is stored
        return None


def _to_rgb(image: Image) -> Image:
    from PIL import Image

    if image.mode in ("I", "F"):
        raise ValueError("32-bit samples have no fixed range; save it with 8 or 16")
    if image.mode.startswith("I;16"):  # `convert` would clip at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # as a page shows it; hidden pixels may hold any colour
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
