"""ScanNet's test scans, whose labels only the benchmark's server has."""

from pathlib import Path

import numpy as np

from scenebench.errors import InputError
from scenebench.records import Annotations

from .descriptions import check_scan_id, read_scan_list
from .files import read_json, reading
from .folder import Folder

TEST_LIST = "scannetv2_test.txt"
UNLABELLED = Annotations(np.empty((0, 6)), np.empty(0, np.int64), (), ())

_LISTINGS = ("ScanRefer_filtered_test.json", TEST_LIST, "scans_test")


def find_listing(folder: Folder) -> Path | None:
    return folder.first(_LISTINGS)


def hidden_scenes(folder: Folder) -> dict[str, Annotations]:
    if (path := find_listing(folder)) is None:
        raise InputError(
            f"{folder.root}: nothing lists the test scans. Add ScanNet's scans_test/, or "
            f"{' or '.join(_LISTINGS[:2])} beside their arrays."
        )
    with reading(path, "a list of test scans", KeyError, TypeError):
        if path.is_dir():
            ids = sorted(p.name for p in path.iterdir() if p.is_dir() and p.name[0] != ".")
        elif path.suffix == ".json":
            ids = [record["scene_id"] for record in read_json(path)]
        else:
            ids = read_scan_list(path)
    if not ids:
        raise InputError(f"{path}: it has no scans. Download it again.")
    return {check_scan_id(str(path), scan): UNLABELLED for scan in ids}
