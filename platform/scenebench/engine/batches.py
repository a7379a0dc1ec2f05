"""Making a `Batch` from samples, and moving it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scenebench.api import Annotations, Batch, Frames, Sample, Sentences, Truth, Vocabulary


def collate(samples: Sequence[Sample], vocabulary: Vocabulary) -> Batch:
    scenes = [sample.annotations for sample in samples]
    count = max(1, *(len(scene.boxes) for scene in scenes))
    boxes = np.zeros((len(scenes), count, scenes[0].boxes.shape[1]), np.float32)
    classes, subclasses = np.zeros((2, len(scenes), count), np.int64)
    for i, scene in enumerate(scenes):
        boxes[i, : len(scene.boxes)], classes[i, : len(scene.boxes)] = scene.boxes, scene.classes
        if scene.subclasses is not None:
            subclasses[i, : len(scene.boxes)] = scene.subclasses
    rotations, rotation_mask = _rotations(scenes, count)
    truth = Truth(
        boxes=torch.from_numpy(boxes),
        mask=torch.arange(count) < torch.tensor([len(scene.boxes) for scene in scenes])[:, None],
        classes=torch.from_numpy(classes),
        subclasses=None if scenes[0].subclasses is None else torch.from_numpy(subclasses),
        sentences=_sentences(samples, vocabulary),
        point_regions=_stack([sample.point_regions for sample in samples]),
        scene_classes=torch.tensor(
            [-1 if s.scene_class is None else s.scene_class for s in scenes]
        ),
        rotations=rotations,
        rotation_mask=rotation_mask,
    )
    pixels = [torch.tensor(s.pixels).permute(2, 0, 1) for s in samples if s.pixels is not None]
    return Batch(
        ids=tuple(sample.id for sample in samples),
        points=_stack([sample.points for sample in samples]),
        point_features=_stack([sample.point_features for sample in samples]),
        pixels=tuple(pixels) or None,
        truth=truth,
        frames=tuple(Frames.of(s.frames) for s in samples if s.frames is not None) or None,
    )


def _rotations(scenes: Sequence[Annotations], count: int) -> tuple[Tensor | None, Tensor | None]:
    if all(scene.rotations is None for scene in scenes):
        return None, None
    rotations = np.full((len(scenes), count, 3, 3), np.nan, np.float32)
    for padded, scene in zip(rotations, scenes, strict=True):
        if scene.rotations is not None:
            padded[: len(scene.boxes)] = scene.rotations
    known = np.isfinite(rotations).all(axis=(2, 3))
    rotations[~known] = np.eye(3)
    return torch.from_numpy(rotations), torch.from_numpy(known)


def _stack(arrays: Sequence[NDArray[Any] | None]) -> Tensor | None:
    present = [array for array in arrays if array is not None]
    return torch.from_numpy(np.stack(present)) if len(present) == len(arrays) else None


def _sentences(samples: Sequence[Sample], vocabulary: Vocabulary) -> Sentences | None:
    subjects: dict[tuple[int, int], int] = {}
    captions = [
        (subjects.setdefault((scene, item.region), len(subjects)), vocabulary.encode(item.tokens))
        for scene, sample in enumerate(samples)
        for item in sample.annotations.descriptions
    ]
    if not captions:
        return None
    order = sorted(range(len(captions)), key=lambda i: -len(captions[i][1]))
    captions = [captions[i] for i in order]
    words = np.full((len(captions), len(captions[0][1])), Vocabulary.PAD, np.int64)
    for row, (_, ids) in zip(words, captions, strict=True):
        row[: len(ids)] = ids
    scene, region = torch.tensor(list(zip(*subjects, strict=True))).clone().unbind()
    return Sentences(
        scene=scene,
        region=region,
        subject=torch.tensor([subject for subject, _ in captions]),
        words=torch.from_numpy(words),
        lengths=tuple(len(ids) for _, ids in captions),
        order=torch.tensor(order),
    )


def conceal(batch: Batch, needs: Collection[str]) -> Batch:
    """Remove every annotation that no oracle stage declared. Boxes come with their points."""
    if not needs or batch.truth is None:
        return replace(batch, truth=None)
    truth = Truth(
        boxes=batch.truth.boxes,
        mask=batch.truth.mask,
        classes=batch.truth.classes if "classes" in needs else None,
        subclasses=batch.truth.subclasses if "classes" in needs else None,
        sentences=batch.truth.sentences if "captions" in needs else None,
        point_regions=batch.truth.point_regions,
    )
    return replace(batch, truth=truth)


def map_tensors[Value](value: Value, change: Callable[[Tensor], Any]) -> Value:
    """A copy of one of the API's frozen types with each tensor changed."""
    result: Any = value
    if isinstance(value, Tensor):
        result = change(value)
    elif isinstance(value, tuple):
        result = tuple(map_tensors(item, change) for item in value)
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {f.name: map_tensors(getattr(value, f.name), change) for f in fields(value)}
        result = replace(value, **parts)
    return result  # type: ignore[no-any-return]


def to_device[Value](value: Value, device: torch.device) -> Value:
    if device.type == "cuda":  # a copy from memory that is not pinned can wait for the device
        value = map_tensors(value, lambda tensor: tensor.pin_memory() if tensor.is_cpu else tensor)
    return map_tensors(value, lambda tensor: tensor.to(device, non_blocking=device.type == "cuda"))
