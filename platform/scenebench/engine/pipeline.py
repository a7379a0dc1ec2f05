"""The one chain of stages, for scans and images."""

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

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
    Matches,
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
)
from scenebench.api.backbones import restoring
from scenebench.records import Setting

from .batches import map_tensors
from .described import Described
from .findings import Findings, find_captioned, first_of_each_scene, for_pooling, with_uncaptioned
from .matching import match, with_targets

Teach = Callable[[Decoder, Batch, Context, Matches], Losses]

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
    RegionClassifier: ("guess_width",),
    Pooling: ("pooled_width",),
}
CAPTIONER = (Detector, RelationEncoder, Decoder)
NODE = "node"  # the one diagnostic that is not the decoder's


@dataclass(frozen=True, eq=False)
class Output:
    """What prediction gives for a batch; None where the method lacks the stage."""

    regions: Regions | None = None
    captions: Captions | None = None
    findings: Findings | None = None
    scene_probabilities: Tensor | None = None  # (B, K)
    diagnostics: tuple[tuple[str, Tensor], ...] = ()  # as in `Described`


class Pipeline(nn.Module):
    def __init__(self, stages: Mapping[str, Stage], setup: Setup, search: Search) -> None:
        super().__init__()
        self.stages = dict(stages)
        self.registered = nn.ModuleList(stages.values())
        self.setup = setup
        self.vocabulary = setup.vocabulary
        self.search = search
        self.frozen: frozenset[str] = frozenset()
        self.diagnostics: frozenset[str] = frozenset()  # those that prediction is to give
        self.matched: Tensor | int = 0  # references that have trained a region; on the device

    def first[Kind: Stage](self, kind: type[Kind]) -> Kind | None:
        return next((stage for stage in self.stages.values() if isinstance(stage, kind)), None)

    @property
    def captioner(self) -> tuple[str, ...]:
        """The names of the stages up to the decoder, which are trained together."""
        return tuple(name for name, stage in self.stages.items() if isinstance(stage, CAPTIONER))

    def leading_to(self, name: str) -> list[str]:
        """This stage and those that it depends on. None depends on a selector."""
        before = list(self.stages)[: list(self.stages).index(name)]
        return [*(n for n in before if not isinstance(self.stages[n], Selector)), name]

    def part(self, names: Collection[str]) -> "Pipeline":
        """A pipeline of some of these same stages."""
        stages = {name: stage for name, stage in self.stages.items() if name in names}
        part = Pipeline(stages, self.setup, self.search)
        part.frozen = self.frozen.intersection(stages)
        part.diagnostics = self.diagnostics
        return part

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
        self.frozen |= frozenset(names)
        for name in names:
            self.stages[name].requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in self.frozen:
            self.stages[name].eval()
        return self

    def losses(
        self, batch: Batch, given: Regions | Described | None = None, teach: Teach | None = None
    ) -> Losses:
        """A training batch's named losses: the captioner's, unless its output is `given`.

        Given regions, the detector does not run. `teach` stands in for `Decoder.losses`.
        """
        losses: dict[str, Tensor] = {}
        if (detector := self.first(Detector)) is None:
            self._recognize(batch, None, losses)
        elif isinstance(given, Described):
            self._recognize(batch, given, losses)
        else:
            regions = given or self._call(detector, losses, batch)
            decoder, truth = self.first(Decoder), batch.truth
            if decoder is not None and truth is not None and truth.sentences is not None:
                targets, matches = match(detector, regions, truth, truth.sentences)
                self.matched = self.matched + matches.mask.sum()
                objects = with_targets(_objects(detector, regions), targets, matches)
                context = self._relate(batch, objects, targets, losses)
                learn = partial(teach, decoder) if teach else decoder.losses
                self._record(decoder, losses, learn(batch, context, matches))
        return losses

    def predict(self, batch: Batch, described: Described | None = None) -> Output:
        """Given what it `described`, the captioner does not run."""
        described = described or self.describe(batch)
        output = self._recognize(batch, described, {})
        if described is None or (detector := self.first(Detector)) is None:
            return output
        output = replace(output, diagnostics=described.diagnostics)
        regions, targets, captions = described.regions, described.targets, described.captions
        findings = None
        if targets is not None and captions is not None:
            findings = find_captioned(regions, targets, captions)
            if (selector := self.first(Selector)) is not None:
                rows, scores = selector(batch, _objects(detector, regions), targets, captions)
                findings = replace(findings.pick(rows), scores=scores)
                return replace(
                    output, findings=findings, captions=self._scenes(captions, output.captions)
                )
        if output.findings is not None:  # without a selector, report the regions that were pooled
            return output
        return replace(
            output,
            findings=with_uncaptioned(findings, regions, described.reported),
            captions=self._scenes(captions, output.captions) if captions else None,
        )

    def describe(self, batch: Batch) -> Described | None:
        """Run the captioner, if there is one."""
        if (detector := self.first(Detector)) is None:
            return None
        regions, _ = detector(batch)
        reported = detector.suppress(batch, regions) & regions.mask
        targets = captions = None
        diagnostics: tuple[tuple[str, Tensor], ...] = ()
        if (decoder := self.first(Decoder)) is not None:
            objects = _objects(detector, regions)
            targets = Targets(*(reported & objects.mask).nonzero(as_tuple=True))
            context = self._relate(batch, objects, targets, {})
            captions = decoder(batch, context, self.search)
            diagnostics = self._diagnose(decoder, targets, context, captions)
            if "boxes" in detector.needs:  # annotated boxes are not refined
                captions = replace(captions, boxes=None)
        regions = replace(regions, features=regions.features[..., :0], scene_features=None)
        return Described(regions, reported, targets, captions, diagnostics)

    def _diagnose(
        self, decoder: Decoder, targets: Targets, context: Context, captions: Captions
    ) -> tuple[tuple[str, Tensor], ...]:
        """Of the diagnostics asked for: the target's node in the last graph, and the decoder's."""
        found = dict(decoder.diagnose(context, captions)) if self.diagnostics - {NODE} else {}
        if NODE in self.diagnostics and context.graph is not None:
            found[NODE] = context.graph.nodes[targets.scene, targets.region][captions.target]
        return tuple((name, found[name]) for name in sorted(self.diagnostics & found.keys()))

    def _recognize(
        self, batch: Batch, described: Described | None, losses: dict[str, Tensor]
    ) -> Output:
        """Name the scene. No selector has a say: its scores may hold a guess of its own."""
        output, pooled = Output(described.regions if described else None), None
        namer, pooling = self.first(RegionClassifier), self.first(Pooling)
        if described and described.targets and described.captions and (namer or pooling):
            regions, targets, captions = described.regions, described.targets, described.captions
            rows = find_captioned(regions, targets, captions)
            if captions.telling is not None:
                rows = rows.pick(captions.telling)
            rows = rows.pick(rows.scores.argsort(descending=True, stable=True))
            if namer is not None:
                told = map_tensors(captions, lambda column: column[rows.caption])
                guesses = self._call(namer, losses, batch, targets, told)
                spread = guesses.new_zeros(len(captions.target), guesses.shape[1])
                spread = spread.index_copy(0, rows.caption, guesses)
                captions = replace(captions, scene_probabilities=spread)
            if pooling is not None:
                rows = first_of_each_scene(rows, pooling.top)
                pooled = self._call(pooling, losses, batch, for_pooling(rows, regions, captions))
            output = Output(regions, self._scenes(captions) if namer is None else captions, rows)
        if (classifier := self.first(SceneClassifier)) is not None:
            probabilities = self._call(classifier, losses, batch, pooled)
            output = replace(output, scene_probabilities=probabilities)
        return output

    def _scenes(self, captions: Captions, classified: Captions | None = None) -> Captions:
        """Give each caption its scene among this data's classes, or give none of them one.

        It is the region classifier's where that read the caption, and else the decoder's.
        """
        own = captions.scene_probabilities
        if self.setup.scene_classes not in ((), self.vocabulary.scenes):
            own = None
        guesses = classified.scene_probabilities if classified else None
        if guesses is None:
            guesses = own
        elif captions.telling is not None:
            guesses = None if own is None else guesses.where(captions.telling[:, None], own)
        return replace(captions, scene_probabilities=guesses)

    def _relate(
        self, batch: Batch, regions: Regions, targets: Targets, losses: dict[str, Tensor]
    ) -> Context:
        context = first_context(regions, targets)
        for stage in self.stages.values():
            if isinstance(stage, RelationEncoder):
                context = self._call(stage, losses, batch, regions, targets, context)
        boxes = regions.boxes[targets.scene, targets.region]
        return replace(context, scene=targets.scene, boxes=boxes)

    def _call(self, stage: Stage, losses: dict[str, Tensor], *inputs: object) -> Any:
        output, own = stage(*inputs)
        self._record(stage, losses, own)
        return output

    def _record(self, stage: Stage, losses: dict[str, Tensor], own: Losses) -> None:
        name = next(name for name, other in self.stages.items() if other is stage)
        losses |= {f"{name}/{key}": loss for key, loss in own.items()}


def first_context(regions: Regions, targets: Targets) -> Context:
    """What the first encoder gets: each target's one item is itself."""
    features = regions.features[targets.scene, targets.region]
    real = torch.ones(len(features), 1, dtype=torch.bool, device=features.device)
    return Context(features, features[:, None], real)


def _objects(detector: Detector, regions: Regions) -> Regions:
    """The regions that pass the objectness test."""
    return replace(regions, mask=regions.mask & (regions.scores > detector.min_score))


def build_pipeline(
    choices: Sequence[tuple[str, type[Any], object]],
    setup: Setup,
    search: Search,
    seed: int = 0,
    restored: Collection[str] = (),
) -> Pipeline:
    """Build each (name, class, options) from the widths of the stages before it.

    A checkpoint is to fill the stages named in `restored`, so they load no pretrained weights.
    """
    for name, build, _ in choices:
        if setup.modality not in build.modalities:
            takes = " and ".join(f"{modality}s" for modality in build.modalities)
            raise InputError(f"{name} takes {takes}, but the data set holds {setup.modality}s.")
        for kind, required in REQUIRES.items():
            for other in required if issubclass(build, kind) else ():
                if not any(issubclass(choice[1], other) for choice in choices):
                    raise InputError(f"{name} needs a {other.__name__}, and the run has none.")
        if issubclass(build, RegionClassifier | SceneClassifier) and len(setup.scene_classes) < 2:
            raise InputError(
                f"{name} tells scenes apart, and this data set has no scene classes. For Visual "
                "Genome, name them with --set dataset.scene_labels=FILE."
            )
    stages: dict[str, Stage] = {}
    reads_states = any(issubclass(c[1], SceneClassifier) and c[1].reads_states for c in choices)
    for name, build, options in choices:
        # Seeded apart, so that swapping one stage leaves the others' first weights alone.
        torch.manual_seed(zlib.crc32(f"{seed} {name}".encode()))
        with restoring(name in restored):
            stage = stages[name] = build(options, setup)
        for kind, widths in WIDTHS.items():
            if isinstance(stage, kind):
                changes: dict[str, Any] = dict.fromkeys(widths, stage.width)
                setup = replace(setup, **changes)
        if isinstance(stage, Decoder):
            detector, first = next(iter(stages.items()))
            if "captions" in stage.needs and "boxes" not in first.needs:
                raise InputError(
                    f"{name} needs the annotated boxes, which {detector} does not give."
                )
            words = setup.vocabulary.scenes if stage.names_scenes else ()
            setup = replace(setup, scene_words=words, pool_states=reads_states and stage.width > 0)
    return Pipeline(stages, setup, search)
