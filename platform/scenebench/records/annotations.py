"""What a data set knows of one scene: a scan or an image."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Description:
    """One reference caption of one region."""

    region: int  # row of `Annotations.boxes`
    name: str  # the object's name, with underscores for spaces; may be empty
    text: str  # as written
    tokens: tuple[str, ...]  # as the data set gives them: untruncated, without sos and eos


@dataclass(frozen=True, eq=False)
class Annotations:
    """The G annotated regions of a scene, described or not."""

    boxes: NDArray[np.float64]  # (G, 6) in metres, z up, or (G, 4) in pixels; low, high corner
    classes: NDArray[np.int64]  # (G,) index into the data set's `classes`
    region_ids: tuple[str, ...]  # (G,) the data set's own ids
    descriptions: tuple[Description, ...]  # in file order
    scene_class: int | None = None
    subclasses: NDArray[np.int64] | None = None  # (G,) finer labels, such as NYU40 ids
    size: tuple[int, int] | None = None  # an image's width and height, where they are known
    # (G, 3, 3) Scan2CAD's, NaN where a region has none. They are in that file's own frame, so only
    # the angle between two means anything, and no augmentation changes it.
    rotations: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class FrameArrays:
    """K >= 1 RGB-D frames of a scan. `scenebench.api.Frames` gives the conventions."""

    colors: NDArray[np.uint8]  # (K, H, W, 3) RGB
    depths: NDArray[np.uint16]  # (K, H, W) millimetres; 0 where there is none
    poses: NDArray[np.float64]  # (K, 4, 4) from the camera to the frame of the points
    intrinsics: NDArray[np.float64]  # (3, 3)


@dataclass(frozen=True, eq=False)
class Sample:
    """One scene as a model takes it. Boxes follow whatever augmentation moved the input."""

    id: str
    annotations: Annotations
    points: NDArray[np.float32] | None = None  # (N, 3) metres, z up
    point_features: NDArray[np.float32] | None = None  # (N, F)
    point_regions: NDArray[np.int64] | None = None  # (N,) row of `boxes`, or -1
    pixels: NDArray[np.uint8] | None = None  # (H, W, 3) RGB
    frames: FrameArrays | None = None


def fingerprint(scenes: Mapping[str, Annotations]) -> str:
    """Identify annotations by content, whatever their files' place, order or encoding."""
    digest = hashlib.sha256()
    for scene_id in sorted(scenes):
        scene = scenes[scene_id]  # one at a time: a large data set builds them on demand
        # To the millimetre, so that an import of raw scans equals the published boxes.
        boxes = np.rint(scene.boxes * 1000).astype(np.int64).tolist()
        labels = scene.classes if scene.subclasses is None else scene.subclasses
        regions = sorted(zip(scene.region_ids, labels.tolist(), boxes, strict=True))
        captions = sorted(
            (scene.region_ids[d.region], d.text, d.tokens) for d in scene.descriptions
        )
        content = [scene_id, scene.scene_class, regions, captions, *(scene.size or ())]
        digest.update(json.dumps(content).encode())
    return digest.hexdigest()[:16]
