"""Writing predictions: whole in the plain format, or as the Scan2Cap benchmark takes them."""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from scenebench.paths import replacing
from scenebench.records import Predictions

from .reading import unmarked

# Whether each of the benchmark's eight corners lies at the high end of x, y and z.
_CORNERS = np.array(
    [[1, 1, 1], [1, 0, 1], [0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 1, 0]], bool
)


def write_predictions(path: Path, predictions: Mapping[str, Predictions]) -> None:
    """Save all that scores depend on. Equal predictions give equal bytes."""
    _save(path, predictions, _plain)


def write_submission(path: Path, predictions: Mapping[str, Predictions]) -> None:
    """Save the captioned boxes. The benchmark ignores `position`, which `scan2cap` needs."""
    _save(path, predictions, _submitted)


def _plain(scene: Predictions) -> object:
    regions = []
    for row, caption in enumerate(scene.captions):
        if caption is not None and unmarked(caption) != caption:
            caption = f"sos {caption} eos"  # reading takes one pair of markers off
        region = {
            "box": scene.boxes[row].tolist(),
            "score": float(scene.scores[row]),
            "caption": caption,
        }
        if scene.class_probabilities is not None:
            region["class_probabilities"] = scene.class_probabilities[row].tolist()
        if scene.positions is not None:
            region["position"] = scene.positions[row].tolist()
        if scene.region_scenes is not None:
            region["scene"] = int(scene.region_scenes[row])
        if scene.diagnostics:
            region["diagnostics"] = {
                name: scene.diagnostics[name][row].tolist() for name in sorted(scene.diagnostics)
            }
        regions.append(region)
    if scene.scene_probabilities is None:
        return regions
    return {"regions": regions, "scene_probabilities": scene.scene_probabilities.tolist()}


def _submitted(scene: Predictions) -> object:
    regions = []
    for row, caption in enumerate(scene.captions):
        if caption is None:
            continue
        box, score = scene.boxes[row], float(scene.scores[row])
        region = {
            "caption": " ".join(["sos", *caption.split(), "eos"]),
            "box": np.where(_CORNERS, box[3:], box[:3]).tolist(),
            "obj_prob": [1 - score, score],
        }
        if scene.class_probabilities is not None:
            region["sem_prob"] = scene.class_probabilities[row].tolist()
        if scene.positions is not None:
            region["position"] = scene.positions[row].tolist()
        regions.append(region)
    return regions


def copy_predictions(path: Path, saved: Path) -> None:
    with _writing(path) as file, saved.open("rb") as source:
        shutil.copyfileobj(source, file)


def _save(
    path: Path, predictions: Mapping[str, Predictions], form: Callable[[Predictions], object]
) -> None:
    """A scene at a time: as Python objects, all would take twenty times their arrays' memory."""
    with _writing(path) as file:
        file.write(b"{")
        for index, scene in enumerate(sorted(predictions)):
            member = json.dumps({scene: form(predictions[scene])}, separators=(",", ":"))[1:-1]
            file.write((f",{member}" if index else member).encode())
        file.write(b"}\n")


@contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    """The file, or its one member if it is named as a zip."""
    with replacing(path) as partial:
        if path.suffix.lower() == ".zip":
            with (
                zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
                archive.open("predictions.json", "w", force_zip64=True) as member,
            ):
                yield member
        else:
            with partial.open("wb") as file:
                yield file
