"""Weights on disk: safetensors, with the vocabulary and the classes in the header."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from scenebench.api import InputError, Setup, Stage, Vocabulary
from scenebench.paths import replacing

from .pipeline import Pipeline

FORMAT = 1
KEPT = 2


@dataclass(frozen=True, eq=False)
class Checkpoint:
    weights: Mapping[str, Mapping[str, Tensor]]  # by stage name
    vocabulary: Vocabulary  # GloVe's vectors are among the weights
    point_channels: tuple[str, ...]
    setup: Setup  # what the stages were built from, so that no data set is needed to do it again

    def fits(self, name: str, stage: Stage) -> bool:
        """Whether it holds this stage with weights of the same shapes."""
        return name in self.weights and _fit(self.weights[name], stage)

    def lends(self, name: str, stage: Stage, vocabulary: Vocabulary) -> bool:
        """Whether it lacks this stage, and holds all that the stage `borrows`, for these words."""
        then = self.vocabulary
        return (
            name not in self.weights
            and bool(stage.borrows)
            and (then.words, then.glove is None) == (vocabulary.words, vocabulary.glove is None)
            and all(_fit(saved, module) for saved, module in self._loans(stage))
        )

    def lend_to(self, stage: Stage) -> None:
        for saved, module in self._loans(stage):
            module.load_state_dict(saved)

    def load_into(self, name: str, stage: Stage) -> None:
        for key, buffer in stage.named_buffers():
            if key in self.weights[name]:
                buffer.resize_(self.weights[name][key].shape)
        stage.load_state_dict(self.weights[name])

    def _loans(self, stage: Stage) -> Iterator[tuple[dict[str, Tensor], nn.Module]]:
        for own, source in stage.borrows.items():
            lender, _, prefix = f"{source}.".partition(".")
            weights = self.weights.get(lender, {})
            saved = {k.removeprefix(prefix): weights[k] for k in weights if k.startswith(prefix)}
            yield saved, stage.get_submodule(own)


def _fit(saved: Mapping[str, Tensor], module: nn.Module) -> bool:
    """An empty buffer takes any shape: it awaits `Stage.fit`."""
    own = module.state_dict()
    return saved.keys() == own.keys() and all(
        saved[key].shape == tensor.shape or not tensor.numel() for key, tensor in own.items()
    )


def save_checkpoint(
    pipeline: Pipeline, point_channels: tuple[str, ...], folder: Path, step: int
) -> None:
    """Write beside the earlier ones, then drop all but the last two."""
    from safetensors.torch import save_file

    tensors = {
        # A copy, since safetensors refuses tied weights.
        f"{name}.{key}": tensor.cpu().contiguous().clone()
        for name, stage in pipeline.stages.items()
        for key, tensor in stage.state_dict().items()
    }
    header = {
        "format": FORMAT,
        "stages": list(pipeline.stages),
        "modality": pipeline.setup.modality,
        "classes": pipeline.setup.classes,
        "subclasses": pipeline.setup.subclasses,
        "scene_classes": pipeline.setup.scene_classes,
        "point_features": pipeline.setup.point_features,
        "point_channels": point_channels,
        "frames": pipeline.setup.frames,
        "words": pipeline.vocabulary.words,
        "scene_words": pipeline.vocabulary.scenes,
        "word_width": pipeline.vocabulary.width,
        "glove": pipeline.vocabulary.glove is not None,
    }
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / f"step-{step:09}.safetensors") as partial:
        save_file(tensors, partial, metadata={"scenebench": json.dumps(header)})
    for old in _paths(folder)[:-KEPT]:
        old.unlink()


def latest_checkpoint(folder: Path) -> Checkpoint:
    from safetensors import SafetensorError, safe_open

    if not (paths := _paths(folder)):
        raise InputError(f"{folder} holds no checkpoint. Name a run that was trained and finished.")
    try:
        with safe_open(paths[-1], "pt") as file:
            header = json.loads(file.metadata()["scenebench"])
            if header["format"] > FORMAT:
                raise InputError(f"{paths[-1]} is from a newer release. Upgrade scenebench.")
            weights: dict[str, dict[str, Tensor]] = {name: {} for name in header["stages"]}
            for full_key in file.keys():  # noqa: SIM118 (it is no mapping)
                name, _, key = full_key.partition(".")
                weights[name][key] = file.get_tensor(full_key)
    except (SafetensorError, OSError, KeyError, TypeError) as error:
        raise InputError(f"{paths[-1]} is damaged ({error}). Train the run again.") from error
    vocabulary = Vocabulary(
        tuple(header["words"]),
        header["word_width"],
        {} if header["glove"] else None,
        scenes=tuple(header["scene_words"]),
    )
    setup = Setup(
        modality=header["modality"],
        vocabulary=vocabulary,
        classes=tuple(header["classes"]),
        subclasses=header["subclasses"],
        scene_classes=tuple(header["scene_classes"]),
        point_features=header["point_features"],
        frames=header.get("frames", False),
    )
    return Checkpoint(weights, vocabulary, tuple(header["point_channels"]), setup)


def _paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.safetensors"))
