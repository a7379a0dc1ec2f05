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
from ..hidden import TEST_LIST
from ..labels import LABEL_TABLE
from ..raw import ScanFiles
from ..rotations import ROTATIONS
from ..scannet import ScanFolder
from ..scanrefer import ScanRefer, description_file
from ..scans import ScanOptions
from .captions import describe
from .furniture import KINDS
from .layout import Room, draw_rooms
from .surfaces import nyu40_id, scan_room
from .views import film_room, yaw

VERSION = 2  # of the generator; raise it whenever the rooms change
MAX_SCENES = 10_000  # a split; a room takes a third of a megabyte
# These get no rotation, as many objects have none in Scan2CAD.
_UNMODELLED = frozenset({"door", "window", "picture", "counter", "curtain", "shower curtain"})


@dataclass(frozen=True, kw_only=True)
class RoomOptions(ScanOptions):
    train_scenes: int = 240
    val_scenes: int = 60
    test_scenes: int = 10
    seed: int = 0  # of the rooms, apart from the run's
    synthetic_rotations: bool = False  # take the rooms' own file for `rotations`

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("train_scenes", "val_scenes", "test_scenes"):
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

    def rotation_file(self) -> Path | None:
        if self.options.synthetic_rotations and not self.options.rotations:
            return self.folder.require(ROTATIONS, "holds the objects' rotations")
        return self.options.rotations

    def is_synthetic(self) -> bool:
        return True


def write_rooms(
    folder: Path,
    *,
    train_scenes: int,
    val_scenes: int,
    test_scenes: int = 0,
    seed: int = 0,
    frames: bool = False,
) -> None:
    """Fill a new folder. Room n of a split is the same however many rooms are asked for."""
    arrays = folder / "scannet_data"
    arrays.mkdir(parents=True)
    note = f"Synthetic rooms from scenebench's generator, version {VERSION}, seed {seed}.\n"
    (folder / SYNTHETIC_MARKER).write_text(note, encoding="utf-8")
    table = "".join(f"{kind.name}\t{nyu40_id(kind)}\n" for kind in KINDS)
    (folder / LABEL_TABLE).write_text(f"raw_category\tnyu40id\n{table}", encoding="utf-8")

    rotations = {}
    counts = {"train": train_scenes, "val": val_scenes, "test": test_scenes}
    for stream, (split, count) in enumerate(counts.items()):
        rng, hidden = np.random.default_rng([stream, seed]), split == "test"
        ids = [f"synthetic{seed}-{split}{number:04}_00" for number in range(count)]
        records = []
        for scan_id, room in zip(ids, draw_rooms(rng), strict=False):
            scan = scan_room(room, rng)
            if hidden:
                np.save(arrays / f"{scan_id}_vert.npy", scan.vertices)
            else:
                ScanFiles.at(arrays, scan_id).write(scan)
                records += _descriptions(scan_id, room, rng)
                rotations[scan_id] = _rotations(room)
            if frames:  # from a stream of their own, so that the rooms are the same without
                place = folder / ("scans_test" if hidden else "scans") / scan_id
                film_room(
                    room, place, np.random.default_rng([*scan_id.encode()]), aligned=not hidden
                )
        if not hidden:
            (folder / description_file(split)).write_text(json.dumps(records), encoding="utf-8")
        elif ids:
            (folder / TEST_LIST).write_text("\n".join(ids) + "\n", encoding="utf-8")
    (folder / ROTATIONS).write_text(json.dumps(rotations), encoding="utf-8")


def _descriptions(scan_id: str, room: Room, rng: np.random.Generator) -> list[dict[str, object]]:
    return [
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


def _rotations(room: Room) -> dict[str, object]:
    return {
        str(object_id): yaw(item.turns * np.pi / 2).round().tolist()
        for object_id, item in enumerate(room.items)
        if item.kind.name not in _UNMODELLED
    }


def _cached_rooms(options: RoomOptions) -> Path:
    train, val, test = options.train_scenes, options.val_scenes, options.test_scenes
    frames = bool(options.frames or options.multiview_backbone)
    name = f"v{VERSION}-{train}-{val}-{test}-seed{options.seed}{'-frames' * frames}"
    write = partial(
        write_rooms,
        train_scenes=train,
        val_scenes=val,
        test_scenes=test,
        seed=options.seed,
        frames=frames,
    )
    return build_once(cache_folder("synthetic-rooms") / name, write)
