"""For each kind of stage: what it is given, and what it must give back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from scenebench.api import Captions, Context, Graph, Losses, Regions, Vocabulary
from scenebench.engine.pipeline import first_context

from .inputs import Inputs
from .scenes import SCENE_CLASSES
from .values import SHARE, describe, expect, expect_corners, expect_type, require

FLOAT, LONG, BOOL = torch.float32, torch.int64, torch.bool
# All unlike, so that a stage cannot pass by taking one for another.
REGIONS = {"region_width": 24, "context_width": 24}
ENCODED = REGIONS | {"context_width": 20}
DECODED = ENCODED | {"state_width": 12, "scene_words": SCENE_CLASSES}
GUESSED = DECODED | {"guess_width": len(SCENE_CLASSES)}


@dataclass(frozen=True, eq=False)
class Result:
    output: Any
    losses: Losses = field(default_factory=dict)


class Contract(ABC):
    # Changes to the data's `Setup`. The first that the stage does not refuse is used.
    setups: ClassVar[tuple[Mapping[str, Any], ...]] = ({},)
    trains: ClassVar[bool] = True  # the engine calls it in training mode
    needs_references: ClassVar[bool] = False  # but only on a batch that has any
    captioner: ClassVar[bool] = False  # its `fit` sees all annotations

    @abstractmethod
    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        """Those of the engine's call, by name and in order."""

    def call(self, stage: Any, arguments: dict[str, Any]) -> Result:
        output, losses = _pair(stage(*arguments.values()), "its output and its losses")
        return Result(output, _losses(losses))

    @abstractmethod
    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        """Raise a fault on a wrong type, shape or range."""

    @abstractmethod
    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        """What the output says of one scene, without its padding."""

    def handed_on(self, output: Any) -> list[Tensor]:
        """The tensors through which a later stage's loss can reach this one."""
        return []


class DetectorContract(Contract):
    captioner = True

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        return {"batch": inputs.batch}

    def call(self, stage: Any, arguments: dict[str, Any]) -> Result:
        result = super().call(stage, arguments)
        regions = result.output
        expect_type("the output", regions, Regions, "Return `Regions(...), losses`.")
        kept = regions.mask if stage.training else stage.suppress(arguments["batch"], regions)
        return replace(result, output=(regions, kept))

    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        regions, kept = output
        scenes = {"B": len(inputs.batch.ids)}
        _, count = expect("Regions.mask", regions.mask, BOOL, {**scenes, "R": None})
        require(count, "R of at least 1", "R=0", "Pad the regions with `pad_regions`.")
        rows, width = {**scenes, "R": count}, {"self.width": stage.width}
        expect("Regions.boxes", regions.boxes, FLOAT, rows | _corners(inputs))
        expect_corners("Regions.boxes", regions.boxes[regions.mask])
        expect("Regions.scores", regions.scores, FLOAT, rows, SHARE)
        expect("Regions.features", regions.features, FLOAT, rows | width)
        expect("the result of `suppress`", kept, BOOL, rows)
        if (chances := regions.class_probabilities) is not None:
            classes = {"classes": len(inputs.setup.classes)}
            expect("Regions.class_probabilities", chances, FLOAT, rows | classes, SHARE)
        if regions.positions is not None:
            expect("Regions.positions", regions.positions, FLOAT, rows | {"xyz": 3})
        if regions.scene_features is not None:
            expect("Regions.scene_features", regions.scene_features, FLOAT, scenes | width)

    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        regions, kept = output
        real = regions.mask[scene]
        return {"suppress": kept[scene, real]} | {
            f"Regions.{name}": rows[scene] if name == "scene_features" else rows[scene, real]
            for name, rows in vars(regions).items()
            if rows is not None
        }

    def handed_on(self, output: Any) -> list[Tensor]:
        return [rows for rows in vars(output[0]).values() if rows is not None]


class EncoderContract(Contract):
    setups = (REGIONS,)
    needs_references = captioner = True

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        regions, targets = inputs.regions, inputs.targets
        context = first_context(regions, targets)
        if inputs.setup.context_width != inputs.setup.region_width:  # second in a chain
            context = replace(inputs.context, graph=inputs.graph, scene=None, boxes=None)
        return {"batch": inputs.batch, "regions": regions, "targets": targets, "context": context}

    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        expect_type("the output", output, Context, "Return `Context(...), losses`.")
        targets, width = {"T": len(inputs.targets.scene)}, {"self.width": stage.width}
        own = {"setup.region_width": inputs.setup.region_width}
        expect("Context.features", output.features, FLOAT, targets | own)
        _, count, _ = expect("Context.items", output.items, FLOAT, {**targets, "K": None, **width})
        expect("Context.mask", output.mask, BOOL, targets | {"K": count})
        if (graph := output.graph) is not None:
            expect_type("Context.graph", graph, Graph, "Give a `Graph`, or leave it None.")
            nodes = dict(zip("BR", inputs.regions.mask.shape, strict=True))
            expect("Graph.nodes", graph.nodes, FLOAT, nodes | width)
            *_, count = expect("Graph.mask", graph.mask, BOOL, {**nodes, "K": None})
            edges = nodes | {"K": count}
            expect("Graph.neighbors", graph.neighbors, LONG, edges, (0, nodes["R"] - 1))
            expect("Graph.edges", graph.edges, FLOAT, edges | width)

    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        own, real = inputs.targets.scene == scene, inputs.regions.mask[scene]
        values = {
            "Context.features": output.features[own],
            "Context.items": output.items[own][output.mask[own]],
        }
        if (graph := output.graph) is not None:
            values["Graph.nodes"] = graph.nodes[scene, real]
            values["Graph.edges"] = graph.edges[scene, real][graph.mask[scene, real]]
        return values

    def handed_on(self, output: Any) -> list[Tensor]:
        graph = [output.graph.nodes, output.graph.edges] if output.graph else []
        return [output.features, output.items, *graph]


class DecoderContract(Contract):
    setups = (ENCODED, REGIONS)
    needs_references = captioner = True

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        last = (
            {"matches": inputs.matches} if inputs.case.training else {"search": inputs.case.search}
        )
        return {"batch": inputs.batch, "context": inputs.context, **last}

    def call(self, stage: Any, arguments: dict[str, Any]) -> Result:
        if "matches" in arguments:
            return Result(None, _losses(stage.losses(*arguments.values())))
        captions = stage(*arguments.values())
        expect_type("the output", captions, Captions, "Return `Captions`, as `search_words` does.")
        return Result((captions, stage.diagnose(arguments["context"], captions)))

    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        if inputs.case.training:
            return
        captions, diagnostics = output
        last = len(inputs.targets.scene) - 1
        (count,) = expect("Captions.target", captions.target, LONG, {"M": None}, (0, last))
        rows, known = {"M": count}, (0, len(inputs.setup.vocabulary) - 1)
        _, length = expect("Captions.words", captions.words, LONG, {**rows, "L": None}, known)
        ends = (captions.words == Vocabulary.EOS).long()
        padding = ends.cumsum(1) - ends > 0
        wrong = (ends.sum(1) != 1) | (padding != (captions.words == Vocabulary.PAD)).any(1)
        require(
            not wrong.any(),
            f"each caption to end in one EOS ({Vocabulary.EOS}), then PAD ({Vocabulary.PAD}) alone",
            f"the words {captions.words[wrong][:1].tolist()}",
            "Decode with `search_words`, which ends and pads each caption.",
        )
        chances, sides = captions.log_probabilities, rows | {"L": length}
        expect("Captions.log_probabilities", chances, FLOAT, sides, (-math.inf, SHARE[1] - 1))
        require(
            not chances[padding].any(),
            "Captions.log_probabilities to be 0 on padding",
            "other values there",
            "Zero them after the EOS: they are summed into a caption's probability.",
        )
        if captions.boxes is not None:
            expect("Captions.boxes", captions.boxes, FLOAT, rows | _corners(inputs))
            expect_corners("Captions.boxes", captions.boxes)
        require(
            captions.states is not None or not stage.width,
            f"Captions.states, since `self.width` is {stage.width}",
            "None",
            "A decoder's `width` is that of its states, and later stages are built to read them. "
            "Give them, or keep your own width under another name.",
        )
        if captions.states is not None:
            expect("Captions.states", captions.states, FLOAT, rows | {"self.width": stage.width})
        if stage.names_scenes or captions.scene_probabilities is not None:
            _probabilities("Captions.scene_probabilities", captions.scene_probabilities, rows)
        if captions.telling is not None:
            expect("Captions.telling", captions.telling, BOOL, rows)
        expect_type("the result of `diagnose`", diagnostics, Mapping, "Return a dict of tensors.")
        for name, values in diagnostics.items():
            require(
                isinstance(values, Tensor) and values.shape[:1] == (count,),
                f"the diagnostic {name!r} as a tensor of shape (M={count}, ...)",
                describe(values),
                "Give it a row for each caption: index by `captions.target`.",
            )

    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        if inputs.case.training:
            return {}
        captions = output[0]
        own = inputs.targets.scene[captions.target] == scene
        values = {name: rows[own] for name, rows in vars(captions).items() if rows is not None}
        written = values["words"] != Vocabulary.PAD
        values |= {name: values[name][written] for name in ("words", "log_probabilities")}
        values["target"] = values["target"] - (inputs.targets.scene < scene).sum()
        return {f"Captions.{name}": rows for name, rows in values.items()}


class SelectorContract(Contract):
    setups = (DECODED,)
    trains = False

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        regions = inputs.regions
        return {
            "batch": inputs.batch,
            "regions": replace(regions, features=regions.features[..., :0], scene_features=None),
            "targets": inputs.targets,
            "captions": inputs.captions,
        }

    def call(self, stage: Any, arguments: dict[str, Any]) -> Result:
        return Result(_pair(stage(*arguments.values()), "the captions' indices and their scores"))

    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        (kept, scores), scenes = output, _caption_scenes(inputs)
        (count,) = expect("the indices", kept, LONG, {"N": None}, (0, len(scenes) - 1))
        expect("the scores", scores, FLOAT, {"N": count})
        distinct = len(kept.unique())
        fix = "Return each caption's index at most once."
        require(distinct == count, "distinct indices", f"{distinct} among {count}", fix)
        require(
            all(
                (scores[scenes[kept] == scene].diff() <= 0).all() for scene in torch.unique(scenes)
            ),
            "the best caption first within each scene",
            "scores that rise",
            "Order the indices and the scores by `scores.argsort(descending=True)`.",
        )

    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        (kept, scores), own = output, _caption_scenes(inputs) == scene
        return {"the indices": own.cumsum(0)[kept[own[kept]]], "the scores": scores[own[kept]]}


class RegionClassifierContract(Contract):
    setups = (DECODED,)

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        return {"batch": inputs.batch, "targets": inputs.targets, "captions": inputs.captions}

    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        rows = {"M": len(inputs.captions.target)}
        _probabilities("the output", output, rows)
        expect("the output", output, FLOAT, rows | {"self.width": stage.width})

    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        return {"the output": output[_caption_scenes(inputs) == scene]}

    def handed_on(self, output: Any) -> list[Tensor]:
        return [output]


class PoolingContract(Contract):
    setups = (GUESSED, GUESSED | {"pool_states": True})

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        return {"batch": inputs.batch, "regions": inputs.ranked}

    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        expect("the output", output, FLOAT, {"B": len(inputs.batch.ids), "self.width": stage.width})

    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        return {"the output": output[scene]}

    def handed_on(self, output: Any) -> list[Tensor]:
        return [output]


class SceneClassifierContract(Contract):
    setups = (GUESSED | {"pooled_width": 11}, GUESSED | {"pooled_width": len(SCENE_CLASSES)}, {})

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        return {"batch": inputs.batch, "pooled": inputs.pooled}

    def verify(self, stage: Any, inputs: Inputs, output: Any) -> None:
        _probabilities("the output", output, {"B": len(inputs.batch.ids)})

    def of_scene(self, inputs: Inputs, output: Any, scene: int) -> dict[str, Any]:
        return {"the output": output[scene]}


CONTRACTS: Mapping[str, Contract] = {
    "detector": DetectorContract(),
    "relation-encoder": EncoderContract(),
    "decoder": DecoderContract(),
    "selector": SelectorContract(),
    "region-classifier": RegionClassifierContract(),
    "pooling": PoolingContract(),
    "scene-classifier": SceneClassifierContract(),
}


def _pair(value: Any, parts: str) -> Any:
    fix = f"End `forward` by returning both {parts}. No losses are `{{}}`."
    require(isinstance(value, tuple) and len(value) == 2, f"a pair: {parts}", describe(value), fix)
    return value


def _losses(losses: Any) -> Losses:
    expect_type("the losses", losses, Mapping, 'Name each loss, as in `{"caption": loss}`.')
    for name, loss in losses.items():
        require(
            isinstance(loss, Tensor) and loss.ndim == 0 and loss.is_floating_point(),
            f"the loss {name!r} as a float tensor of shape ()",
            describe(loss),
            "Reduce it with `.mean()` or `.sum()`, and do not call `.item()`.",
        )
    return dict(losses)


def _probabilities(name: str, value: Any, rows: Mapping[str, int]) -> None:
    expect(name, value, FLOAT, {**rows, "scene classes": len(SCENE_CLASSES)}, SHARE)


def _corners(inputs: Inputs) -> dict[str, int]:
    return {"corners": 6 if inputs.setup.modality == "scan" else 4}


def _caption_scenes(inputs: Inputs) -> Tensor:
    return inputs.targets.scene[inputs.captions.target]
