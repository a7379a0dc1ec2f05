"""A run on disk: safetensors, with the vocabulary, the classes and its place in the header."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor, nn

from scenebench.api import InputError, Setup, Stage, Vocabulary
from scenebench.paths import replacing

from .moments import Moment
from .pipeline import Pipeline

FORMAT = 2
KEPT = 2
_MOMENT = ""  # its tensors stand beside the stages', under a name that no stage has


class DamagedCheckpoint(InputError):
    pass


@dataclass(frozen=True, eq=False)
class Place:
    """How far a run has learned."""

    phase: int = 0  # the phases of training that are done
    moment: Moment = field(default_factory=Moment)  # within the next one
    notes: tuple[str, ...] = ()  # of those that are done
    finished: bool = False  # nothing is left to train or to fit


@dataclass(frozen=True, eq=False)
class Checkpoint:
    weights: Mapping[str, Mapping[str, Tensor]]  # by stage name
    vocabulary: Vocabulary  # GloVe's vectors are among the weights
    point_channels: tuple[str, ...]
    setup: Setup  # what the stages were built from, so that no data set is needed to do it again
    place: Place | None = None  # without one, no run can go on from it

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
        load_weights(stage, self.weights[name])

    def _loans(self, stage: Stage) -> Iterator[tuple[dict[str, Tensor], nn.Module]]:
        for own, source in stage.borrows.items():
            lender, _, prefix = f"{source}.".partition(".")
            weights = self.weights.get(lender, {})
            saved = {k.removeprefix(prefix): weights[k] for k in weights if k.startswith(prefix)}
            yield saved, stage.get_submodule(own)


def load_weights(module: nn.Module, weights: Mapping[str, Tensor]) -> None:
    for key, buffer in module.named_buffers():
        if key in weights:
            buffer.resize_(weights[key].shape)
    module.load_state_dict(weights)


def _fit(saved: Mapping[str, Tensor], module: nn.Module) -> bool:
    """An empty buffer takes any shape: it awaits `Stage.fit`."""
    own = module.state_dict()
    return saved.keys() == own.keys() and all(
        saved[key].shape == tensor.shape or not tensor.numel() for key, tensor in own.items()
    )


def save_checkpoint(
    pipeline: Pipeline,
    point_channels: tuple[str, ...],
    folder: Path,
    step: int,
    place: Place | None = None,
) -> Path:
    """Write beside the earlier ones, then drop all but the last two. A failure drops none."""
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    parts: dict[str, Mapping[str, Tensor]] = {_MOMENT: place.moment.tensors if place else {}}
    parts |= {name: stage.state_dict() for name, stage in pipeline.stages.items()}
    tensors = {
        # A copy, since safetensors refuses tied weights.
        f"{name}.{key}": tensor.to("cpu", copy=True).contiguous()
        for name, part in parts.items()
        for key, tensor in part.items()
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
        "place": place and [place.phase, place.moment.step, place.notes, place.finished],
    }
    folder.mkdir(parents=True, exist_ok=True)
    earlier = checkpoint_paths(folder)
    if earlier:  # the end of a phase and the end of the run come at one step
        step = max(step, int(earlier[-1].stem.removeprefix("step-")) + 1)
    path = folder / f"step-{step:09}.safetensors"
    with replacing(path) as partial:
        try:
            save_file(tensors, partial, metadata={"scenebench": json.dumps(header)})
        except SafetensorError as error:  # which is how it tells of a full disk
            raise OSError(str(error)) from error
        with partial.open("r+b") as file:  # on the disk, before an earlier one goes
            os.fsync(file.fileno())
    for old in [*earlier, path][:-KEPT]:
        old.unlink(missing_ok=True)
    return path


def latest_checkpoint(folder: Path) -> Checkpoint:
    if not (paths := checkpoint_paths(folder)):
        raise InputError(f"{folder} holds no checkpoint. Name a run that was trained and finished.")
    return read_checkpoint(paths[-1])


def read_checkpoint(path: Path) -> Checkpoint:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["scenebench"])
            if header["format"] > FORMAT:
                raise InputError(f"{path} is from a newer release. Upgrade scenebench.")
            weights: dict[str, dict[str, Tensor]] = {n: {} for n in (*header["stages"], _MOMENT)}
            for full_key in file.keys():  # noqa: SIM118 (it is no mapping)
                name, _, key = full_key.partition(".")
                weights[name][key] = file.get_tensor(full_key)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise DamagedCheckpoint(f"{path} is damaged ({error}). Train the run again.") from error
    moment = weights.pop(_MOMENT)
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
    place = None
    if header.get("place"):
        phase, step, notes, finished = header["place"]
        place = Place(phase, Moment(step, moment), tuple(notes), finished)
    return Checkpoint(weights, vocabulary, tuple(header["point_channels"]), setup, place)


def checkpoint_paths(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("step-*.safetensors"))
