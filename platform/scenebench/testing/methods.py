"""The checks of a method: a few scenes of a demo preset go through all its stages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from scenebench.api import InputError, Modality
from scenebench.config import resolve
from scenebench.engine import Scenes, fit, predict
from scenebench.engine.batches import collate
from scenebench.runs.plan import Plan, open_dataset, plan_training
from scenebench.runs.weights import assemble

from .reports import Check, attempting
from .scenes import PRESETS, SIZES
from .values import require

STAGE_FIX = "Find the stage at fault with `platform plugins check STAGE`."


@dataclass(eq=False)
class MethodChecks:
    name: str
    modality: Modality
    overrides: Sequence[str]

    def __iter__(self) -> Iterator[Check]:
        yield Check("builds", lambda: self.plan)
        yield Check("runs", self.runs, ("builds",))

    @cached_property
    def plan(self) -> Plan:
        preset = PRESETS[self.modality]
        sizes = [f"dataset.{key}={size}" for key, size in SIZES[self.modality].items()]
        fix = "Change the method's config as the message says. It takes the keys of a config file."
        with attempting(f"in planning it on the preset {preset}", fix):
            try:
                return plan_training(resolve(self.name, preset, [*sizes, *self.overrides]))
            except InputError as error:
                if not str(error).startswith("--set"):
                    raise
                slip = error
        raise slip  # the user's, and no fault of the method

    def runs(self) -> None:
        spec, device = self.plan.spec, torch.device("cpu")
        dataset = open_dataset(spec)
        training, scored = (Scenes(dataset, dataset.annotations(s)) for s in ("train", "val"))
        with attempting("in a training step, fitting or prediction", STAGE_FIX):
            for scenes in (training, scored):
                dataset.prepare(scenes.annotations)
            pipeline = assemble(spec, dataset, self.plan.vocabulary)
            batch = collate([training.sample(i) for i in training.ids[:2]], pipeline.vocabulary)
            for name, loss in pipeline.part(pipeline.captioner).train().losses(batch).items():
                require(loss.isfinite(), f"a finite loss {name!r}", str(loss.item()), STAGE_FIX)
            fit(pipeline, training, device)
            predict(pipeline, scored, device)
