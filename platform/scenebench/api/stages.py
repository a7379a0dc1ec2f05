"""The kinds of stage. One pipeline chains them, for scans and images alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from torch import Tensor, nn

from scenebench.data.vocabulary import Vocabulary
from scenebench.records import Modality

from .batch import Batch
from .outputs import Captions, Context, Matches, Regions, Targets
from .search import Search

Losses = Mapping[str, Tensor]  # named, weighted scalars; training minimises their sum


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a stage is built from besides its options: the data, and the widths before it."""

    modality: Modality
    vocabulary: Vocabulary
    classes: tuple[str, ...] = ()  # of regions
    subclasses: int = 0  # how many values `Truth.subclasses` takes
    scene_classes: tuple[str, ...] = ()
    point_features: int | None = None  # F of `Batch.point_features`; None without points
    region_width: int = 0  # of `Regions.features` and `Context.features`
    context_width: int = 0  # of `Context.items` and `Context.graph`
    state_width: int = 0  # of `Captions.states`
    pooled_width: int = 0  # of the pooled vector


class Stage(nn.Module, ABC):
    """Built as `Stage(options, setup)`, which raises `InputError` if the two cannot work."""

    modalities: ClassVar[tuple[Modality, ...]] = ("scan", "image")
    # Words that it gives to a `WordEmbedding`: their GloVe vectors are read even if no caption
    # uses them.
    words: ClassVar[tuple[str, ...]] = ()
    # An oracle names the annotations it reads in prediction. They fix the run's setting.
    needs: frozenset[Literal["boxes", "classes", "captions"]] = frozenset()
    width: int = 0  # of the features it hands on

    def fit(self, inputs: Iterable[tuple[object, ...]]) -> None:
        """Fit what is not trained by gradient, once, after training.

        `inputs` yields the arguments of `forward` for each batch of training scenes, with
        their annotations. Keep the result in buffers, so that it is saved with the weights.
        """

    def advance(self, progress: float) -> None:
        """Called before each training step with the share of steps done, for a schedule."""


class Detector(Stage):
    """A detector that `needs` boxes returns `Truth.boxes` as its regions, in their order."""

    # The objectness test. Later stages see regions that score above this, and training targets.
    min_score: float = 0.0
    # A reference trains the region that overlaps its box most, if by more than this.
    min_iou: float = 0.25

    @abstractmethod
    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        """Propose regions. Losses are due only in training mode."""

    def suppress(self, batch: Batch, regions: Regions) -> Tensor:
        """The regions to report in prediction, as a (B, R) mask: the detector's own NMS."""
        return regions.mask


class RelationEncoder(Stage):
    @abstractmethod
    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        """Relate each target to the other regions, given the context so far."""


class Decoder(Stage):
    @abstractmethod
    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        """Describe each target."""

    @abstractmethod
    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        """Learn from the references that were matched to the targets."""


class Selector(Stage):
    @abstractmethod
    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, captions: Captions
    ) -> tuple[Tensor, Tensor]:
        """The indices of the captions to keep, best first within a scene, and their scores."""


class RegionClassifier(Stage):
    @abstractmethod
    def forward(self, batch: Batch, targets: Targets, captions: Captions) -> tuple[Tensor, Losses]:
        """Scene probabilities (M, K) from each caption."""


class Pooling(Stage):
    @abstractmethod
    def forward(self, batch: Batch, regions: Regions) -> tuple[Tensor, Losses]:
        """One vector (B, `width`) a scene, from its captioned regions, best first.

        Their `class_probabilities` are over scene classes, and their `features` are the
        decoder's states where it has any.
        """


class SceneClassifier(Stage):
    @abstractmethod
    def forward(self, batch: Batch, pooled: Tensor | None) -> tuple[Tensor, Losses]:
        """Scene probabilities (B, K). `pooled` is None in a method without a pooling."""
