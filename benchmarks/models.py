"""A preset's model over the engine alone: no Ray, no store."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from scenebench import engine
from scenebench.api import Predictions
from scenebench.config import RunSpec, resolve
from scenebench.data.splits import load_split, load_training
from scenebench.metrics import evaluate
from scenebench.records import ProtocolResult
from scenebench.runs.plan import open_dataset
from scenebench.runs.weights import assemble, choose_vocabulary


@dataclass(frozen=True)
class Model:
    spec: RunSpec
    pipeline: engine.Pipeline
    training: engine.Scenes
    scored: engine.Scenes

    def predict(self, scenes: engine.Scenes) -> dict[str, Predictions]:
        return engine.predict(self.pipeline, scenes, engine.choose_device(self.spec.train.device))


def build_model(preset: str, *overrides: str) -> Model:
    engine.keep_freed_memory()
    spec = resolve("more", preset, overrides)
    dataset, split = open_dataset(spec), spec.dataset.options.split
    training, scored = load_training(dataset, split), load_split(dataset, split)
    dataset.prepare({**training, **scored})
    pipeline = assemble(spec, dataset, choose_vocabulary(spec, dataset, training, None))
    return Model(spec, pipeline, engine.Scenes(dataset, training), engine.Scenes(dataset, scored))


def score(scenes: engine.Scenes, predictions: Mapping[str, Predictions]) -> ProtocolResult:
    (result,) = evaluate(
        "scan-captioning",
        scenes.annotations,
        predictions,
        scenes.dataset.classes,
        protocols=["vote2cap"],
        intervals=False,
    )
    return result


def value(result: ProtocolResult, name: str) -> float:
    return next(score.value for score in result.scores if score.name == name)


def scans(data: Path | None) -> list[str]:
    """Overrides for real scans where there are any, else for as many synthetic rooms."""
    if data is None:
        return ["dataset.name=synthetic-rooms", "dataset.train_scenes=9", "dataset.val_scenes=2"]
    return [f"dataset.root={data / 'scanrefer-scans'}"]


def papers_size(data: Path | None) -> list[str]:
    """Overrides of `scanrefer-rgb` for scans without normals, and no GloVe."""
    return [*scans(data), "dataset.normals=false", "words.learn=true"]
