"""What stages hand on. A stage returns a new value and never writes into its input."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .graph import Graph


@dataclass(frozen=True, eq=False)
class Regions:
    """A detector's output for a `Batch` of B scenes, padded to R >= 1 regions."""

    boxes: Tensor  # (B, R, 6) metres, z up, or (B, R, 4) original pixels; low corner, high corner
    scores: Tensor  # (B, R) in [0, 1]
    features: Tensor  # (B, R, D)
    mask: Tensor  # (B, R) bool, True where the region is real
    class_probabilities: Tensor | None = None  # (B, R, C)
    positions: Tensor | None = None  # (B, R, 3) the vote cluster that proposed each box
    scene_features: Tensor | None = None  # (B, D) the whole image as one more region


def pad_regions(scenes: Sequence[Tensor]) -> Tensor:
    """A field of `Regions`, (B, R, ...), from each scene's rows."""
    spare = scenes[0].new_zeros(1, *scenes[0].shape[1:])  # keeps R >= 1
    return pad_sequence([*scenes, spare], batch_first=True)[:-1]


@dataclass(frozen=True, eq=False)
class Targets:
    """The T regions to describe: `regions.features[targets.scene, targets.region]`."""

    scene: Tensor  # (T,) position in the batch
    region: Tensor  # (T,) index into that scene's regions


@dataclass(frozen=True, eq=False)
class Matches:
    """The S references of a training batch, longest first, each with the target it trains."""

    target: Tensor  # (S,) index into `Targets`
    mask: Tensor  # (S,) bool, False where no region overlaps the box enough: no loss is due
    words: Tensor  # (S, L) as in `Sentences`
    lengths: tuple[int, ...]
    boxes: Tensor  # (S, 6) or (S, 4) the annotated box
    proposals: Tensor  # (S, 6) or (S, 4) the target's box
    region: Tensor | None = None  # (S,) index of the annotated box in its scene's `Truth.boxes`


@dataclass(frozen=True, eq=False)
class Context:
    """What a decoder knows of each target. Before any encoder, a target's one item is itself."""

    features: Tensor  # (T, D) the target's own, as wide as `Regions.features`
    items: Tensor  # (T, K, C) what the decoder may attend to
    mask: Tensor  # (T, K) bool, True where the item is real
    graph: Graph | None = None  # over all regions, for the next encoder in the chain
    # The pipeline sets these two for the decoder, after the last encoder.
    scene: Tensor | None = None  # (T,) position in the batch
    boxes: Tensor | None = None  # (T, 6) or (T, 4) the target's, for a decoder that refines it


@dataclass(frozen=True, eq=False)
class Captions:
    """M captions, any number for each target."""

    target: Tensor  # (M,) index into `Targets`
    words: Tensor  # (M, L) word ids, ending in `Vocabulary.EOS`, then `Vocabulary.PAD`
    log_probabilities: Tensor  # (M, L) of each word; 0 on padding
    boxes: Tensor | None = None  # (M, 6) or (M, 4), where the decoder refines its region
    scene_probabilities: Tensor | None = None  # (M, K); a decoder's are over `Vocabulary.scenes`
    states: Tensor | None = None  # (M, `Decoder.width`), for a region classifier
    telling: Tensor | None = None  # (M,) bool: those that scene recognition reads, if not all
