"""ScanRefer's 18 classes, and ScanNet's table from object names to NYU40 ids."""

from pathlib import Path

import numpy as np

from scenebench.errors import InputError

from .files import read_rows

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
    """The NYU40 id of each raw category."""
    table = {}
    for number, row in read_rows(path, ("raw_category", "nyu40id")):
        nyu40 = row["nyu40id"].strip()
        if not nyu40.isdecimal() or int(nyu40) >= len(CLASS_OF_NYU40):
            raise InputError(
                f"{path}, row {number}: nyu40id is {nyu40!r}, not a number from 0 to 40. "
                "Use the table that ScanNet publishes."
            )
        table[row["raw_category"].strip()] = int(nyu40)
    return table
