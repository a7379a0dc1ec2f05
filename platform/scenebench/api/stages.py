"""The kinds of stage. One pipeline chains them, for scans and images alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from torch import Tensor, nn

from scenebench.data.vocabulary import Vocabulary
from scenebench.errors import InputError
from scenebench.records import Modality

from .batch import Batch
from .outputs import Captions, Context, Matches, Regions, Targets
from .search import Search

# Named, weighted scalars; training minimises their sum. Each is a mean over the batch's scenes,
# or else comes from `mean_over`.
Losses = Mapping[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a stage is built from besides its options: the data, and the widths before it."""

    modality: Modality
    vocabulary: Vocabulary
    classes: tuple[str, ...] = ()  # of regions
    subclasses: int = 0  # how many values `Truth.subclasses` takes
    scene_classes: tuple[str, ...] = ()
    point_features: int | None = None  # F of `Batch.point_features`; None without points
    frames: bool = False  # scans come with `Batch.frames`
    region_width: int = 0  # of `Regions.features` and `Context.features`
    context_width: int = 0  # of `Context.items` and `Context.graph`
    state_width: int = 0  # of `Captions.states`
    scene_words: tuple[str, ...] = ()  # that the decoder names in `Captions.scene_probabilities`
    guess_width: int = 0  # of the region classifier's probabilities
    pool_states: bool = False  # the scene classifier wants the states pooled, not those
    pooled_width: int = 0  # of the pooled vector

    def require_features(self, reader: str) -> None:
        """Refuse a detector that gives no features, such as `annotated-boxes`."""
        if not self.region_width:
            raise InputError(
                f"{reader} reads the regions' features, and this detector gives none. Choose "
                "another detector."
            )


class Stage(nn.Module, ABC):
    """Built as `Stage(options, setup)`, which raises `InputError` if the two cannot work.

    It never writes into its arguments, and its result depends neither on padding nor, in
    prediction, on the other scenes of the batch. It draws from torch's own generator, and keeps
    all that it learns in parameters and buffers.
    """

    modalities: ClassVar[tuple[Modality, ...]] = ("scan", "image")
    # Words that it gives to a `WordEmbedding`: their GloVe vectors are read even if no caption
    # uses them.
    words: ClassVar[tuple[str, ...]] = ()
    # If the run of `--from` lacks this stage, these of its modules start as those of another
    # stage there, as in {"left.lstm": "joint-lstm.lstm"}.
    borrows: ClassVar[Mapping[str, str]] = {}
    # An oracle names the annotations it reads in prediction. They fix the run's setting.
    needs: frozenset[Literal["boxes", "classes", "captions"]] = frozenset()
    width: int = 0  # of the features it hands on
    notes: tuple[str, ...] = ()  # what a reader of the run must know of how it was built

    def fit(self, inputs: Iterable[tuple[Any, ...]]) -> None:
        """Fit what is not trained by gradient, once, when the stages before it are final.

        `inputs` yields the arguments of `forward` for each batch of training scenes, as in
        prediction but with the labels: all annotations up to the decoder, and the scenes'
        classes after it. Keep the result in buffers, so that it is saved with the weights;
        one whose shape only `fit` knows starts empty.
        Weights that need a gradient are trained too: up to the decoder before this, else after.
        """

    def advance(self, progress: float) -> None:
        """Called before each training step with the share of steps done, for a schedule."""


class Detector(Stage):
    """Finds regions. `width` is that of its `Regions.features`.

    One that `needs` boxes returns `Truth.boxes` as its regions, in their order.
    """

    # The objectness test. Later stages see regions that score above this, and training targets.
    min_score: float = 0.0
    # A reference trains the region that overlaps its box most, if by more than this.
    min_iou: float = 0.25
    # If set, regions choose instead: up to this many a scene each learn a reference of the box
    # that they overlap most, by more than `min_iou`. A box may then train several regions.
    positives: int | None = None

    @abstractmethod
    def forward(self, batch: Batch) -> tuple[Regions, Losses]:
        """Propose regions. Losses are due only in training mode."""

    def suppress(self, batch: Batch, regions: Regions) -> Tensor:
        """The regions to report in prediction, as a (B, R) mask: the detector's own NMS."""
        return regions.mask


class RelationEncoder(Stage):
    """Gives each target a context. `width` is that of its `Context.items` and graph.

    It keeps the targets' order, and `Context.features` as wide as they came. There may be no
    target, and a scene may have one region or none.
    """

    @abstractmethod
    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, context: Context
    ) -> tuple[Context, Losses]:
        """Relate each target to the other regions, given the context so far."""


class Decoder(Stage):
    """Writes captions. `width` is that of its `Captions.states`, and 0 if it gives none.

    A target may have no real item. `search_words` and `caption_loss` do the loops over words.
    """

    names_scenes: ClassVar[bool] = False  # it gives `Captions.scene_probabilities`
    # It repeats training captions, so the vocabulary keeps rare words and those that GloVe lacks.
    quotes: ClassVar[bool] = False

    @abstractmethod
    def forward(self, batch: Batch, context: Context, search: Search) -> Captions:
        """Describe each target.

        Self-critical training asks for samples here, and follows the gradient of their
        `log_probabilities`.
        """

    @abstractmethod
    def losses(self, batch: Batch, context: Context, matches: Matches) -> Losses:
        """Learn from the references that were matched to the targets.

        End the name of a loss on the words with "caption". Self-critical training takes the
        place of those, and keeps the others.
        """

    def diagnose(self, context: Context, captions: Captions) -> Mapping[str, Tensor]:
        """Named values (M, ...) behind each caption, for a metric that asks for them."""
        return {}


class Selector(Stage):
    """Chooses and ranks the captions that a run reports. It may `fit`, and is never trained."""

    @abstractmethod
    def forward(
        self, batch: Batch, regions: Regions, targets: Targets, captions: Captions
    ) -> tuple[Tensor, Tensor]:
        """The indices of the captions to keep, best first within a scene, and their scores.

        They are what the run reports. Scene recognition reads the captions from before this
        choice. The regions come without their features, which are too large to cache.
        """


class RegionClassifier(Stage):
    """Guesses the scene from each caption. `width` is the number of scene classes."""

    @abstractmethod
    def forward(self, batch: Batch, targets: Targets, captions: Captions) -> tuple[Tensor, Losses]:
        """Scene probabilities (M, K) from each caption. The most confident come first."""


class Pooling(Stage):
    """Merges a scene's captioned regions, of which there may be none, into one vector."""

    top: int | None = None  # it is given only this many regions of a scene

    @abstractmethod
    def forward(self, batch: Batch, regions: Regions) -> tuple[Tensor, Losses]:
        """One vector (B, `width`) a scene, from its captioned regions, best first.

        Their `class_probabilities` are over scene classes, and their `features` are the
        decoder's states where it has any.
        """


class SceneClassifier(Stage):
    """Names the scene, from the pooled vector, the pixels or both. It learns `scene_labels`."""

    reads_states: ClassVar[bool] = False  # sets `Setup.pool_states`, if the decoder has states

    @abstractmethod
    def forward(self, batch: Batch, pooled: Tensor | None) -> tuple[Tensor, Losses]:
        """Scene probabilities (B, K). `pooled` is None in a method without a pooling."""
