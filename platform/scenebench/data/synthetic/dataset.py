"""Writing synthetic rooms to disk, and reading them back as any ScanRefer folder is read."""

import json
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from scenebench.errors import InputError
from scenebench.paths import cache_folder

from ..files import build_once
from ..folder import SYNTHETIC_MARKER
from ..labels import LABEL_TABLE
from ..raw import ScanFiles
from ..scannet import ScanFolder
from ..scanrefer import ScanRefer, description_file
from ..scans import ScanOptions
from .captions import describe
from .furniture import KINDS
from .layout import draw_rooms
from .surfaces import nyu40_id, scan_room

VERSION = 1  # of the generator; raise it whenever the rooms change
MAX_SCENES = 10_000  # a split; a room takes a third of a megabyte


@dataclass(frozen=True, kw_only=True)
class RoomOptions(ScanOptions):
    train_scenes: int = 240
    val_scenes: int = 60
    seed: int = 0  # of the rooms, apart from the run's

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("train_scenes", "val_scenes"):
            if not 1 <= (count := getattr(self, name)) <= MAX_SCENES:
                raise ValueError(f"{name} must be from 1 to {MAX_SCENES:,}, not {count}")
        if not 0 <= self.seed < 2**64:
            raise ValueError(f"seed must be from 0 to 2**64 - 1, not {self.seed}")


class SyntheticRooms(ScanRefer):
    options: RoomOptions

    @cached_property
    def folder(self) -> ScanFolder:
        folder = ScanFolder(self.options.root or _cached_rooms(self.options))
        if folder.find(SYNTHETIC_MARKER) is None:
            raise InputError(
                f"{folder.root}: not a folder of synthetic rooms, as it has no {SYNTHETIC_MARKER}. "
                "Leave dataset.root unset to generate them, or choose the data set scanrefer."
            )
        return folder

    def is_synthetic(self) -> bool:
        return True


def write_rooms(folder: Path, *, train_scenes: int, val_scenes: int, seed: int = 0) -> None:
    """Fill a new folder. Room n of a split is the same however many rooms are asked for."""
    arrays = folder / "scannet_data"
    arrays.mkdir(parents=True)
    note = f"Synthetic rooms from scenebench's generator, version {VERSION}, seed {seed}.\n"
    (folder / SYNTHETIC_MARKER).write_text(note, encoding="utf-8")
    table = "".join(f"{kind.name}\t{nyu40_id(kind)}\n" for kind in KINDS)
    (folder / LABEL_TABLE).write_text(f"raw_category\tnyu40id\n{table}", encoding="utf-8")

    for stream, (split, count) in enumerate([("train", train_scenes), ("val", val_scenes)]):
        rng = np.random.default_rng([stream, seed])
        records = []
        for number, room in zip(range(count), draw_rooms(rng), strict=False):
            scan_id = f"synthetic{seed}-{split}{number:04}_00"
            ScanFiles.at(arrays, scan_id).write(scan_room(room, rng))
            records += [
                {
                    "scene_id": scan_id,
                    "object_id": str(object_id),
                    "object_name": item.kind.name.replace(" ", "_"),
                    "ann_id": str(ann_id),
                    "description": text.replace(" .", "."),
                    "token": text.split(),
                }
                for object_id, item in enumerate(room.items)
                for ann_id, text in enumerate(describe(item, room, rng))
            ]
        (folder / description_file(split)).write_text(json.dumps(records), encoding="utf-8")


def _cached_rooms(options: RoomOptions) -> Path:
    train, val, seed = options.train_scenes, options.val_scenes, options.seed
    folder = cache_folder("synthetic-rooms") / f"v{VERSION}-{train}-{val}-seed{seed}"
    return build_once(folder, partial(write_rooms, train_scenes=train, val_scenes=val, seed=seed))
