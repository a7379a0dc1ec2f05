"""What the stages before the checked one would hand on, made up.

A real row follows from its scene's id alone, whatever the batch and the padding. A padded scene
has the same padding in every batch, so that the checks of the two do not find each other's faults.
"""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from scenebench.api import (
    Batch,
    Captions,
    Context,
    Graph,
    Matches,
    Regions,
    Sample,
    Search,
    Setup,
    Targets,
    Vocabulary,
    box_centers,
    box_sizes,
    nearest_neighbors,
    take,
)
from scenebench.engine.batches import collate, conceal, map_tensors

from .scenes import MOST_REGIONS

SLOTS = 2 * MOST_REGIONS + 1  # R and G of a padded batch
ITEMS = 3  # real ones of a target
LONGEST = 6  # words of a made-up caption, with its end


@dataclass(frozen=True, eq=False)
class Case:
    samples: tuple[Sample, ...]
    training: bool = False
    padding: int | None = 0  # seeds what the padding holds. None: one scene, without padding
    matched: bool = True  # else no region overlaps any reference, as early in training
    search: Search = field(default_factory=lambda: Search(max_words=LONGEST))


def noise(key: object, *shape: int) -> Tensor:
    seed = zlib.crc32(repr(key).encode())
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@dataclass(frozen=True, eq=False)
class Inputs:
    case: Case
    setup: Setup
    needs: frozenset[str]

    @cached_property
    def annotated(self) -> Batch:
        batch = collate(self.case.samples, self.setup.vocabulary)
        truth = batch.truth
        assert truth is not None
        spare = self._slots - truth.mask.shape[1]
        columns = {
            name: torch.cat([rows, rows.new_zeros(len(rows), spare, *rows.shape[2:])], dim=1)
            for name in ("boxes", "mask", "classes", "subclasses", "rotations", "rotation_mask")
            if (rows := getattr(truth, name)) is not None
        }
        junk = torch.stack([self._junk(sample) for sample in self.case.samples])
        columns["boxes"] = columns["boxes"].where(columns["mask"][..., None], junk)
        return replace(batch, truth=replace(truth, **columns))  # type: ignore[arg-type]

    @cached_property
    def batch(self) -> Batch:
        return self.annotated if self.case.training else conceal(self.annotated, self.needs)

    @cached_property
    def regions(self) -> Regions:
        """Near the annotated ones. Those that fail a detector's tests leave gaps between them."""
        regions = self._padded(self.setup.region_width, len(self.setup.classes), self._stride)
        if self.setup.modality == "scan":
            return replace(regions, positions=box_centers(regions.boxes))
        whole = torch.stack([noise(s.id, self.setup.region_width) for s in self.case.samples])
        return replace(regions, class_probabilities=None, scene_features=whole)

    @cached_property
    def ranked(self) -> Regions:
        """As a pooling gets them."""
        return self._padded(self.setup.state_width, self.setup.guess_width, stride=1, ranked=True)

    @cached_property
    def targets(self) -> Targets:
        truth = self.annotated.truth
        if self.case.training and truth and truth.sentences:
            return Targets(truth.sentences.scene, truth.sentences.region * self._stride)
        return Targets(*self.regions.mask.nonzero(as_tuple=True))

    @cached_property
    def context(self) -> Context:
        """As some encoder gives it. A region alone in its scene has no real item."""
        scene, region = self.targets.scene, self.targets.region
        features, width = self.regions.features[scene, region], self.setup.context_width
        items = (features[:, None, None] @ noise("items", ITEMS, features.shape[1], width))[:, :, 0]
        items = items / features.shape[1] ** 0.5
        mask = (self.regions.mask.sum(1) > 1)[scene, None].repeat(1, ITEMS)
        if self.case.padding is not None:
            junk = noise(self.case.padding, ITEMS, width).expand_as(items)
            items = torch.stack([items, junk], dim=2).flatten(1, 2)
            mask = torch.stack([mask, torch.zeros_like(mask)], dim=2).flatten(1)
        return Context(features, items, mask, None, scene, self.regions.boxes[scene, region])

    @cached_property
    def graph(self) -> Graph:
        features = self.regions.features
        nodes = (features @ noise("nodes", features.shape[2], self.setup.context_width)).tanh()
        neighbors, mask = nearest_neighbors(self.regions.boxes, self.regions.mask, ITEMS)
        return Graph(nodes, neighbors, mask, take(nodes, neighbors) - nodes[:, :, None])

    @cached_property
    def matches(self) -> Matches:
        """Every third reference is unmatched, and so counts as padding."""
        truth = self.annotated.truth
        assert truth is not None
        sentences = truth.sentences
        assert sentences is not None
        subject, words = sentences.subject, sentences.words
        mask = (torch.arange(len(subject)) % 3 < 2) & self.case.matched
        junk = self._words(self.case.padding, *words.shape)
        return Matches(
            target=subject,
            mask=mask,
            words=words.where(mask[:, None] | (words <= Vocabulary.EOS), junk),
            lengths=sentences.lengths,
            boxes=truth.boxes[sentences.scene, sentences.region][subject],
            proposals=self.regions.boxes[self.targets.scene, self.targets.region][subject],
            region=sentences.region[subject],
        )

    @cached_property
    def captions(self) -> Captions:
        """Two for each target, the most confident regions' first. Some have no word."""
        scene, region = self.targets.scene, self.targets.region
        target = self.regions.scores[scene, region].argsort(descending=True).repeat_interleave(2)
        ids, ordinals = self.annotated.ids, (region // self._stride)[target].tolist()
        keys = [
            (ids[own], ordinal, row % 2)
            for row, (own, ordinal) in enumerate(zip(scene[target].tolist(), ordinals, strict=True))
        ]

        def draw(width: int) -> Tensor:
            return torch.stack([noise(key, width) for key in [*keys, "spare"]])[:-1]

        ends = torch.tensor([(2 * ordinal + second + 3) % LONGEST for _, ordinal, second in keys])
        after = torch.arange(LONGEST) - ends[:, None]
        words = torch.stack([self._words(key, LONGEST) for key in [*keys, "spare"]])[:-1]
        words = words.where(after < 0, Vocabulary.EOS).where(after <= 0, Vocabulary.PAD)
        spare = (0, 0 if self.case.padding is None else 3)
        return Captions(
            target=target,
            words=functional.pad(words, spare),
            log_probabilities=functional.pad(-draw(LONGEST).abs() * (after <= 0), spare),
            scene_probabilities=draw(len(self.setup.scene_words)).softmax(-1),
            states=draw(self.setup.state_width),
        )

    @cached_property
    def pooled(self) -> Tensor | None:
        width = self.setup.pooled_width
        rows = torch.stack([noise(sample.id, width) for sample in self.case.samples])
        return rows.softmax(-1) if width else None

    @property
    def _stride(self) -> int:
        """An oracle's regions are numbered as the annotated ones."""
        return 1 if self.needs or self.case.padding is None else 2

    @property
    def _slots(self) -> int:
        if self.case.padding is None:
            return max(1, len(self.case.samples[0].annotations.boxes))
        return SLOTS

    def _padded(self, width: int, classes: int, stride: int, *, ranked: bool = False) -> Regions:
        scenes = []
        for sample in self.case.samples:
            boxes = torch.tensor(sample.annotations.boxes, dtype=torch.float32)
            if not self.needs:  # this also breaks the ties between distances
                shift = 0.03 * noise(sample.id, *box_sizes(boxes).shape) * box_sizes(boxes)
                boxes = boxes + shift.repeat(1, 2)
            real = _rows(sample.id, boxes, width, classes)
            if ranked:
                real = map_tensors(real, lambda rows, by=-real.scores: rows[by.argsort()])  # type: ignore[misc]
            scene = _rows((sample.id, self.case.padding), self._junk(sample), width, classes)
            scene.mask.fill_(False)
            for name, rows in vars(real).items():
                if rows is not None:
                    getattr(scene, name)[: stride * len(boxes) : stride] = rows
            scenes.append(vars(scene))
        names = [name for name, rows in scenes[0].items() if rows is not None]
        return Regions(**{name: torch.stack([scene[name] for scene in scenes]) for name in names})

    def _junk(self, sample: Sample) -> Tensor:
        """Boxes for padding, anywhere in the scene."""
        if sample.pixels is not None:
            low, high = torch.zeros(2), torch.tensor(sample.pixels.shape[1::-1])
        else:
            low, high = torch.tensor(sample.points).aminmax(dim=0)
        shares = noise((sample.id, self.case.padding), self._slots, 2, len(low)).sigmoid()
        return (low + shares.sort(dim=1).values * (high - low)).flatten(1)

    def _words(self, key: object, *shape: int) -> Tensor:
        first = Vocabulary.EOS + 1
        return first + (1e4 * noise(key, *shape).abs()).long() % (
            len(self.setup.vocabulary) - first
        )


def _rows(key: object, boxes: Tensor, width: int, classes: int) -> Regions:
    """One scene's regions, without the batch's side."""
    count = len(boxes)
    return Regions(
        boxes=boxes,
        scores=noise((key, "scores"), count).sigmoid(),
        features=noise((key, "features"), count, width),
        mask=torch.ones(count, dtype=torch.bool),
        class_probabilities=noise((key, "classes"), count, classes).softmax(-1),
    )
