"""ScanRefer's 18 classes, and ScanNet's table from object names to NYU40 ids."""

from pathlib import Path

import numpy as np

from scenebench.errors import InputError

from .files import read_rows, whole_number

LABEL_TABLE = "scannetv2-labels.combined.tsv"

NYU40_IDS = {
    "cabinet": 3,
    "bed": 4,
    "chair": 5,
    "sofa": 6,
    "table": 7,
    "door": 8,
    "window": 9,
    "bookshelf": 10,
    "picture": 11,
    "counter": 12,
    "desk": 14,
    "curtain": 16,
    "refrigerator": 24,
    "shower curtain": 28,
    "toilet": 33,
    "sink": 34,
    "bathtub": 36,
}
CLASSES = (*NYU40_IDS, "others")
OTHERS = CLASSES.index("others")
OBJECT_IDS = frozenset(range(3, 41)) - {22}  # all but wall, floor and ceiling

CLASS_OF_NYU40 = np.full(41, OTHERS, dtype=np.int64)
CLASS_OF_NYU40[list(NYU40_IDS.values())] = np.arange(len(NYU40_IDS))


def read_label_table(path: Path) -> dict[str, int]:
    """The NYU40 id of each raw category, by its `category_name`."""
    table: dict[str, int] = {}
    remedy = "Use the table that ScanNet publishes."
    for number, row in read_rows(path, ("raw_category", "nyu40id")):
        name, nyu40 = category_name(row["raw_category"]), whole_number(row["nyu40id"])
        if nyu40 is None or int(nyu40) >= len(CLASS_OF_NYU40):
            raise InputError(
                f"{path}, row {number}: nyu40id is {row['nyu40id']!r}, not a number from 0 to 40. "
                f"{remedy}"
            )
        if table.setdefault(name, int(nyu40)) != int(nyu40):
            raise InputError(f"{path}, row {number}: {name!r} has another nyu40id above. {remedy}")
    return table


def category_name(text: str) -> str:
    """Descriptions write `office_chair` where the table has `office chair`."""
    return " ".join(text.lower().replace("_", " ").split())
