"""What this machine has of one scene: the run's predictions, and the data set's own files."""

import json
import mmap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.data.base import Dataset
from scenebench.data.catalog import BUILT_IN
from scenebench.data.files import map_array
from scenebench.data.images.dataset import ImageDataset
from scenebench.data.images.pixels import read_pixels
from scenebench.data.scans import ScanDataset
from scenebench.data.splits import load_split
from scenebench.errors import InputError
from scenebench.records import Annotations, fingerprint
from scenebench.store import Run

from ..shelf import Kept

MOST_POINTS = 150_000  # that the viewer turns smoothly
_SPLITS = Kept(1)


@dataclass(eq=False)
class Material:
    regions: list[dict[str, Any]] = field(default_factory=list)  # as in the predictions file
    scene_probabilities: list[float] | None = None
    annotations: Annotations | None = None
    points: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    colors: NDArray[np.float32] | None = None
    pixels: NDArray[np.uint8] | None = None
    notes: list[str] = field(default_factory=list)  # on what is missing


def gather(run: Run, spec: Mapping[str, Any], scene: str) -> Material:
    """`scene` is one that the run's stored result names."""
    found = Material()
    try:
        saved = saved_scene(run.folder / "predictions.json", scene)
        found.regions = saved["regions"] if isinstance(saved, dict) else saved
        found.scene_probabilities = (
            saved["scene_probabilities"] if isinstance(saved, dict) else None
        )
    except OSError, ValueError:
        found.notes.append("The run's predictions are not on this machine, so no box is theirs.")
    try:
        dataset, truth = _split(run, spec.get("config", spec)["dataset"])
        found.annotations = truth[scene]
        if isinstance(dataset, ImageDataset):
            found.pixels = read_pixels(dataset.path(scene), found.annotations.size)
        elif isinstance(dataset, ScanDataset):
            _add_points(found, dataset, scene)
    except InputError as error:
        shown = "boxes and text" if found.annotations else "predicted boxes and text"
        found.notes.append(f"Only {shown} are shown, as the data set cannot be read here. {error}")
    return found


def saved_scene(path: Path, scene: str) -> Any:
    """One scene's value in a run's predictions, which may be far larger than memory allows.

    The file is compact JSON, and quotes within its strings are escaped, so the key can be found.
    """
    key = json.dumps(scene).encode() + b":"
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        places = (text.find(before + key) for before in (b"],", b"},"))
        start = 1 if text[1 : len(key) + 1] == key else max(places) + 2
        if text[start : start + len(key)] != key:
            return []
        start, length = start + len(key), 1 << 16
        while start + length < len(text):
            with suppress(ValueError):
                return json.JSONDecoder().raw_decode(text[start : start + length].decode())[0]
            length *= 4
        return json.JSONDecoder().raw_decode(text[start:].decode())[0]


def _split(run: Run, stored: Mapping[str, Any]) -> tuple[Dataset, Mapping[str, Annotations]]:
    if run.dataset not in BUILT_IN:
        raise InputError(f"{run.dataset} comes from a plugin, and the board loads none.")
    options, build = BUILT_IN[run.dataset]
    given = {**stored, "partition": run.partition}
    values: dict[str, Any] = {
        each.name: Path(value) if "Path" in str(each.type) else value
        for each in fields(options)
        if (value := given.get(each.name)) is not None
    }

    def read() -> tuple[Dataset, Mapping[str, Annotations]]:
        dataset = build(options(**values))  # type: ignore[call-arg]
        truth = load_split(dataset, run.split)
        if fingerprint(truth) != run.evaluation_fingerprint:
            raise InputError("Its annotations have changed since the run was scored.")
        return dataset, truth

    return _SPLITS.get((run.dataset, run.evaluation_fingerprint, repr(values)), read)


def _add_points(found: Material, dataset: ScanDataset, scan: str) -> None:
    stored = map_array(dataset.folder.point_files(scan, normals=False).vertices)
    count = min(len(stored), MOST_POINTS)
    rows = np.sort(np.random.default_rng(0).choice(len(stored), count, replace=False))
    vertices = stored.take(rows, axis=0).astype(np.float32)
    vertices = vertices[np.isfinite(vertices[:, :6]).all(axis=1)]
    found.points = vertices[:, :3]
    if vertices.shape[1] >= 6 and vertices[:, 3:6].max(initial=0) > 1:
        found.colors = vertices[:, 3:6].clip(0, 255)
    if count < len(stored):
        found.notes.append(f"A random {count:,} of the scan's {len(stored):,} points are drawn.")
