"""Visual Genome's regions, indexed once and then read image by image from mapped files.

The release has 5.4 million regions, which take several gigabytes as Python objects.
"""

import json
import math
from array import array
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import cache_folder
from scenebench.records import Progress, Report, silent

from ..descriptions import MAX_TOKENS
from ..files import build_once, cache_key, read_json_items, stamp
from .ids import image_id
from .pixels import check_size

VERSION = 2  # of the index; part of the cache's key
_FARTHEST = 1e9  # pixels; whole numbers up to here survive every later conversion


class Regions(NamedTuple):
    boxes: NDArray[np.float64]  # (G, 4) x, y, x + width, y + height, unclipped
    ids: list[str]
    phrases: list[str]


class RegionIndex:
    """A folder of three files.

    `ids.json` names the N images. Row n of `table.npy` says where in `regions.bin` image n's
    boxes start and its text starts and ends, and then its listed width and height, or zeros.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows = {i: row for row, i in enumerate(json.loads((folder / "ids.json").read_bytes()))}
        self._table = np.asarray(np.load(folder / "table.npy", mmap_mode="r"))
        self._bytes = np.asarray(np.memmap(folder / "regions.bin", np.uint8, "r"))

    def __reduce__(self) -> tuple[Any, ...]:
        return RegionIndex, (self.folder,)  # a loader process maps the files, and gets no copy

    def size(self, image: str) -> tuple[int, int] | None:
        width, height = self._table[self.rows[image], 3:].tolist()
        return (width, height) if width else None

    def regions(self, image: str) -> Regions:
        start, middle, end = self._table[self.rows[image], :3].tolist()
        boxes = self._bytes[start:middle].copy().view(np.float64).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        return Regions(boxes, *json.loads(self._bytes[middle:end].tobytes()))


def open_index(regions: Path, sizes: Path | None, report: Report = silent) -> RegionIndex:
    key = cache_key(VERSION, stamp(regions), sizes and stamp(sizes))
    folder = cache_folder("region-index") / key
    return RegionIndex(build_once(folder, partial(_write, regions, sizes, report)))


def _write(regions: Path, sizes: Path | None, report: Report, folder: Path) -> None:
    listed = _read_sizes(sizes) if sizes else {}
    rows: dict[str, int] = {}
    table = array("q")
    folder.mkdir()
    with (folder / "regions.bin").open("wb") as file:
        for number, entry in enumerate(read_json_items(regions), start=1):
            where = f"{regions}, entry {number}"
            image = _id_of(entry, where)
            if (first := rows.setdefault(image, number)) != number:
                raise InputError(f"{where}: image {image} is entry {first} too. Merge the two.")
            table.append(file.tell())
            for part in _pack(entry.get("regions"), f"{where} (image {image})"):
                file.write(part)
                table.append(file.tell())
            table.extend(listed.get(image, (0, 0)))
            if number < len(listed):  # the only estimate of their number
                report(Progress("indexing regions", number, len(listed)))
    if not rows:
        raise InputError(f"{regions}: the list is empty. Download the file again.")
    report(Progress("indexing regions", len(rows), len(rows)))
    np.save(folder / "table.npy", np.array(table).reshape(-1, 5))
    (folder / "ids.json").write_text(json.dumps(list(rows)), encoding="utf-8")


def _id_of(entry: Any, where: str) -> str:
    """Version 1.0 has `id` where later ones have `image_id`."""
    if not isinstance(entry, dict) or not {"id", "image_id"} & entry.keys():
        raise InputError(f"{where}: no id. Each entry is an object with id or image_id.")
    return image_id(entry.get("image_id", entry.get("id")), where)


def _pack(regions: Any, where: str) -> tuple[bytes, bytes]:
    """An image's boxes as float64 xywh, and its regions' ids and phrases as JSON."""
    if not isinstance(regions, list):
        raise InputError(f"{where}: no list under regions. Write [] if the image has none.")
    boxes, ids, phrases = array("d"), [], []
    for number, region in enumerate(regions, start=1):
        try:
            boxes.extend(map(float, (region["x"], region["y"], region["width"], region["height"])))
            phrase = "" if region["phrase"] is None else str(region["phrase"])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else "a value of the wrong type"
            raise InputError(
                f"{where}, region {number}: {cause}. Each region needs a phrase and the numbers "
                "x, y, width and height."
            ) from error
        if len(phrase) > MAX_TOKENS and len(phrase.split()) > MAX_TOKENS:
            raise InputError(
                f"{where}, region {number}: over the limit of {MAX_TOKENS:,} words. Shorten it."
            )
        own = region.get("region_id", region.get("id", number))
        ids.append(str(int(own) if isinstance(own, float) and own.is_integer() else own))
        phrases.append(phrase)
    if not (sound := np.abs(np.array(boxes)) <= _FARTHEST).all():
        raise InputError(
            f"{where}, region {sound.argmin() // 4 + 1}: the box holds "
            f"{boxes[int(sound.argmin())]}. Write it in pixels."
        )
    return boxes.tobytes(), json.dumps([ids, phrases], separators=(",", ":")).encode()


def _read_sizes(path: Path) -> dict[str, tuple[int, int]]:
    """A row without a usable size counts as no row: the image's file then gives it."""
    sizes: dict[str, tuple[int, int]] = {}
    for number, entry in enumerate(read_json_items(path), start=1):
        where = f"{path}, entry {number}"
        image = _id_of(entry, where)
        try:
            width, height = (math.ceil(float(entry.get(k) or 0)) for k in ("width", "height"))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{where}: width or height is no number. Write pixels.") from error
        if min(width, height) > 0:
            check_size(where, (width, height))
            if sizes.setdefault(image, (width, height)) != (width, height):
                raise InputError(f"{where}: image {image} has another size above. Keep one.")
    return sizes
