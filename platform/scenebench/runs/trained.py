"""A trained run's pipeline, built again from its stored spec and checkpoint alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from scenebench import engine
from scenebench.api import Annotations, Dataset, Decoder, InputError, Predictions
from scenebench.cluster.files import CHECKPOINTS
from scenebench.config import reopen
from scenebench.data.features import CHANNELS
from scenebench.records import Progress, Report, silent

from .card import Card
from .weights import build_stages

_AT_A_TIME = 64  # scenes whose predictions are held in memory


@dataclass(frozen=True, eq=False)
class Trained:
    pipeline: engine.Pipeline
    point_channels: tuple[str, ...]

    @property
    def describes(self) -> bool:
        return self.pipeline.first(Decoder) is not None

    def predict(
        self, dataset: Dataset, scenes: Mapping[str, Annotations], report: Report = silent
    ) -> Iterator[tuple[str, Predictions]]:
        """In the order of `scenes`."""
        device, ids, done = engine.choose_device("auto"), iter(scenes), 0
        while some := {i: scenes[i] for i in islice(ids, _AT_A_TIME)}:
            found = engine.predict(self.pipeline, engine.Scenes(dataset, some), device)
            yield from ((i, found[i]) for i in some)
            report(Progress("predicting", done := done + len(some), len(scenes)))

    def scene(self, predictions: Predictions) -> tuple[str, float] | None:
        """The likeliest scene and its probability, if the run predicts one."""
        if (chances := predictions.scene_probabilities) is None:
            return None
        return self.pipeline.setup.scene_classes[int(chances.argmax())], float(chances.max())


def load_trained(run: Card) -> Trained:
    """Needs no data set, word vectors or published weights: the checkpoint has it all.

    Refuses a run that reads camera frames, or point features that a PLY file lacks.
    """
    checkpoint = engine.latest_checkpoint(run.folder / CHECKPOINTS)
    lacking = {name.partition(":")[0] for name in checkpoint.point_channels} - CHANNELS.keys()
    inputs = [f"{name} features" for name in sorted(lacking)]
    if checkpoint.setup.frames:
        inputs.append("camera frames")
    if inputs:
        raise InputError(
            f"Run {run.id} was trained with {' and '.join(inputs)}, which a PLY file does not "
            "hold. Name a run that reads points alone, as one of the preset scanrefer-rgb."
        )
    pipeline = build_stages(reopen(run.spec), checkpoint.setup)
    for name, stage in pipeline.stages.items():
        if not checkpoint.fits(name, stage):
            raise InputError(
                f"The weights of run {run.id} do not fit {name} as it is installed now. Install "
                "the version that `platform show` gives for the run, or train it again."
            )
        checkpoint.load_into(name, stage)
    engine.keep_freed_memory()
    return Trained(pipeline, checkpoint.point_channels)
