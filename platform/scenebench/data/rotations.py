"""Objects' rotations from Scan2CAD (Avetisyan et al., CVPR 2019), in the file Scan2Cap makes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.errors import InputError
from scenebench.records import Annotations

from .files import read_json, reading
from .raw import check_rigid

ROTATIONS = "scannet_instance_rotations.json"


def with_rotations(scenes: Mapping[str, Annotations], path: Path) -> dict[str, Annotations]:
    table = read_json(path)
    remedy = f"Name Scan2Cap's {ROTATIONS}, which maps scan, then object id, to a 3x3 matrix."
    if not isinstance(table, dict) or not all(isinstance(v, dict) for v in table.values()):
        raise InputError(f"{path}: not a table of rotations. {remedy}")
    turned, count = {}, 0
    for scan, scene in scenes.items():
        rotations = np.full((len(scene.boxes), 3, 3), np.nan)
        for row, object_id in enumerate(scene.region_ids):
            if (given := table.get(scan, {}).get(object_id)) is not None:
                kind = f"a 3x3 rotation for object {object_id} of {scan}"
                with reading(path, kind, TypeError, OverflowError):
                    rotations[row] = np.array(given, dtype=np.float64).reshape(3, 3)
                    check_rigid(rotations[row])
                count += 1
        turned[scan] = replace(scene, rotations=rotations)
    if not count:
        raise InputError(f"{path}: no object of the training scans is in it. {remedy}")
    return turned
