"""The input of every stage: scenes with all their captions."""

from dataclasses import dataclass

from torch import Tensor

from .frames import Frames


@dataclass(frozen=True, eq=False)  # == on tensors gives no single bool
class Sentences:
    """The S reference captions of a batch, longest first, of T described regions."""

    scene: Tensor  # (T,) position in the batch
    region: Tensor  # (T,) index into that scene's `Truth.boxes`
    subject: Tensor  # (S,) which of the T regions each caption describes
    words: Tensor  # (S, L) word ids, ending in `Vocabulary.EOS`, then `Vocabulary.PAD`
    lengths: tuple[int, ...]  # with the EOS; on the host, so that no loop waits for the device
    order: Tensor | None = None  # (S,) each caption's place in the samples, before the sort


@dataclass(frozen=True, eq=False)
class Truth:
    """Annotations, padded to G >= 1 regions. In prediction, only what oracle stages declare."""

    boxes: Tensor  # (B, G, 6) or (B, G, 4): low corner, high corner
    mask: Tensor  # (B, G) bool, True where the region is real
    classes: Tensor | None = None  # (B, G)
    sentences: Sentences | None = None
    point_regions: Tensor | None = None  # (B, N) the region of each point, or -1; comes with boxes
    scene_classes: Tensor | None = None  # (B,) or -1 where a scene has none
    subclasses: Tensor | None = None  # (B, G) finer labels; they come and go with `classes`
    # Scan2CAD's, for training alone. Only the angle between two of a scene means anything.
    rotations: Tensor | None = None  # (B, G, 3, 3); the identity where a region has none
    rotation_mask: Tensor | None = None  # (B, G) bool, True where it has one


@dataclass(frozen=True, eq=False)
class Batch:
    """B scans or images. A scan in the layout setting has no points."""

    ids: tuple[str, ...]
    points: Tensor | None = None  # (B, N, 3) float32 metres, z up
    point_features: Tensor | None = None  # (B, N, F)
    pixels: tuple[Tensor, ...] | None = None  # each (3, H, W) uint8, at its original size
    truth: Truth | None = None
    frames: tuple[Frames, ...] | None = None  # of each scan, if `dataset.frames` asks for them


def scene_labels(batch: Batch) -> Tensor:
    """The class (B,) of each scene of a training batch."""
    if batch.truth is None or batch.truth.scene_classes is None:
        raise ValueError("Scene labels are known in training and in `fit`, not in prediction.")
    return batch.truth.scene_classes
