"""The one chain of stages, for scans and images."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import torch
from torch import Tensor, nn

from scenebench.api import (
    Batch,
    Captions,
    Context,
    Decoder,
    Detector,
    InputError,
    Losses,
    Pooling,
    RegionClassifier,
    Regions,
    RelationEncoder,
    SceneClassifier,
    Search,
    Selector,
    Setup,
    Stage,
    Targets,
    Vocabulary,
)
from scenebench.records import Setting

from .findings import Findings, find_captioned, for_pooling, with_uncaptioned
from .matching import match, with_targets

Kind = TypeVar("Kind", bound=Stage)

# Each kind of stage, and the kinds that it cannot work without.
REQUIRES: Mapping[type[Stage], tuple[type[Stage], ...]] = {
    RelationEncoder: (Decoder,),
    Decoder: (Detector,),
    Selector: (Decoder,),
    RegionClassifier: (Decoder, Pooling),
    Pooling: (Decoder, SceneClassifier),
}
# The fields of `Setup` that a stage's width sets for the stages after it.
WIDTHS: Mapping[type[Stage], tuple[str, ...]] = {
    Detector: ("region_width", "context_width"),
    RelationEncoder: ("context_width",),
    Decoder: ("state_width",),
    Pooling: ("pooled_width",),
}


@dataclass(frozen=True, eq=False)
class Output:
    """What prediction gives for a batch; None where the method lacks the stage."""

    regions: Regions | None = None
    captions: Captions | None = None
    findings: Findings | None = None
    scene_probabilities: Tensor | None = None  # (B, K)


class Pipeline(nn.Module):
    def __init__(self, stages: Mapping[str, Stage], vocabulary: Vocabulary, search: Search) -> None:
        super().__init__()
        self.stages = dict(stages)
        self.registered = nn.ModuleList(stages.values())
        self.vocabulary = vocabulary
        self.search = search
        self.frozen: frozenset[str] = frozenset()
        self.matched: Tensor | int = 0  # references that have trained a region; on the device

    def first(self, kind: type[Kind]) -> Kind | None:
        return next((stage for stage in self.stages.values() if isinstance(stage, kind)), None)

    @property
    def needs(self) -> frozenset[str]:
        return frozenset(need for stage in self.stages.values() for need in stage.needs)

    @property
    def setting(self) -> Setting:
        if "captions" in self.needs:
            return "annotated-captions"
        if "classes" in self.needs:
            return "layout"
        return "annotated-boxes" if self.needs else "detected"

    def freeze(self, names: Collection[str]) -> None:
        """Keep these stages' weights as they are, and the stages in eval mode."""
        self.frozen = frozenset(names)
        for name in names:
            self.stages[name].requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in self.frozen:
            self.stages[name].eval()
        return self

    def losses(self, batch: Batch, regions: Regions | None = None) -> Losses:
        """All named losses of a training batch. Given `regions`, the detector does not run."""
        losses: dict[str, Tensor] = {}
        if (detector := self.first(Detector)) is not None:
            regions = regions or self._call(detector, losses, batch)
            decoder, truth = self.first(Decoder), batch.truth
            if decoder is not None and truth is not None and truth.sentences is not None:
                targets, matches = match(detector, regions, truth, truth.sentences)
                self.matched = self.matched + matches.mask.sum()
                objects = with_targets(_objects(detector, regions), targets, matches)
                context = self._relate(batch, objects, targets, losses)
                self._record(decoder, losses, decoder.losses(batch, context, matches))
        if self.first(SceneClassifier) is not None:
            self._output(batch, regions, losses)
        return losses

    def predict(self, batch: Batch) -> Output:
        detector = self.first(Detector)
        return self._output(batch, None if detector is None else detector(batch)[0], {})

    def _output(self, batch: Batch, regions: Regions | None, losses: dict[str, Tensor]) -> Output:
        detector, decoder = self.first(Detector), self.first(Decoder)
        captions = findings = pooled = probabilities = None
        if detector is not None and regions is not None:
            reported = detector.suppress(batch, regions) & regions.mask
            if decoder is not None:
                objects = _objects(detector, regions)
                targets = Targets(*(reported & objects.mask).nonzero(as_tuple=True))
                with torch.no_grad():  # no gradient passes through the choice of words
                    captions = decoder(
                        batch, self._relate(batch, objects, targets, {}), self.search
                    )
                findings = find_captioned(regions, targets, captions)
                if (selector := self.first(Selector)) is not None:
                    rows, scores = selector(batch, objects, targets, captions)
                    findings = replace(findings.pick(rows), scores=scores)
                if (namer := self.first(RegionClassifier)) is not None:
                    guesses = self._call(namer, losses, batch, targets, captions)
                    captions = replace(captions, scene_probabilities=guesses)
                if (pooling := self.first(Pooling)) is not None:
                    kept = for_pooling(findings, regions, captions)
                    pooled = self._call(pooling, losses, batch, kept)
            if self.first(Selector) is None:
                findings = with_uncaptioned(findings, regions, reported)
        if (classifier := self.first(SceneClassifier)) is not None:
            probabilities = self._call(classifier, losses, batch, pooled)
        return Output(regions, captions, findings, probabilities)

    def _relate(
        self, batch: Batch, regions: Regions, targets: Targets, losses: dict[str, Tensor]
    ) -> Context:
        features = regions.features[targets.scene, targets.region]
        real = torch.ones_like(features[:, :1], dtype=torch.bool)
        context = Context(features, features[:, None], real)
        for stage in self.stages.values():
            if isinstance(stage, RelationEncoder):
                context = self._call(stage, losses, batch, regions, targets, context)
        return context

    def _call(self, stage: Stage, losses: dict[str, Tensor], *inputs: object) -> Any:
        output, own = stage(*inputs)
        self._record(stage, losses, own)
        return output

    def _record(self, stage: Stage, losses: dict[str, Tensor], own: Losses) -> None:
        name = next(name for name, other in self.stages.items() if other is stage)
        losses |= {f"{name}/{key}": loss for key, loss in own.items()}


def _objects(detector: Detector, regions: Regions) -> Regions:
    """The regions that pass the objectness test."""
    return replace(regions, mask=regions.mask & (regions.scores > detector.min_score))


def build_pipeline(
    choices: Sequence[tuple[str, type[Any], object]], setup: Setup, search: Search, seed: int = 0
) -> Pipeline:
    """Build each (name, class, options) from the widths of the stages before it."""
    for name, build, _ in choices:
        if setup.modality not in build.modalities:
            takes = " and ".join(f"{modality}s" for modality in build.modalities)
            raise InputError(f"{name} takes {takes}, but the data set holds {setup.modality}s.")
        for kind, required in REQUIRES.items():
            for other in required if issubclass(build, kind) else ():
                if not any(issubclass(choice[1], other) for choice in choices):
                    raise InputError(f"{name} needs a {other.__name__}, and the run has none.")
    stages: dict[str, Stage] = {}
    for name, build, options in choices:
        # Seeded apart, so that swapping one stage leaves the others' first weights alone.
        torch.manual_seed(zlib.crc32(f"{seed} {name}".encode()))
        stage = stages[name] = build(options, setup)
        for kind, widths in WIDTHS.items():
            if isinstance(stage, kind):
                changes: dict[str, Any] = dict.fromkeys(widths, stage.width)
                setup = replace(setup, **changes)
    return Pipeline(stages, setup.vocabulary, search)
