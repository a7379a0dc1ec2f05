"""Building one stage and calling it as the engine would."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch

from scenebench.api import Component, InputError, Modality, Setup, Stage
from scenebench.api.backbones import restoring
from scenebench.engine import is_fitted
from scenebench.engine.batches import map_tensors
from scenebench.engine.prediction import with_classes

from .contracts import Contract, Result
from .inputs import Case, Inputs, noise
from .reports import FaultError, attempting
from .scenes import World, synthetic_world
from .values import difference

NUDGE = 0.02
BUILD_FIX = "A stage is built as `Stage(options, setup)`, and first calls `super().__init__()`."
CALL_FIX = (
    "Mend that line. Take widths from `setup`. Name in `modalities` only the data that the stage "
    "reads. In prediction `batch.truth` is None, unless `needs` asks for it."
)


@dataclass(frozen=True, eq=False)
class Call:
    contract: Contract
    inputs: Inputs
    result: Result
    modified: str | None  # what it did to its arguments
    drew: bool  # it took random numbers from torch

    def of_scene(self, scene: int) -> dict[str, Any]:
        return self.contract.of_scene(self.inputs, self.result.output, scene)

    @property
    def values(self) -> dict[str, Any]:
        """All that it says of real regions, and its losses."""
        scenes = range(len(self.inputs.case.samples))
        values = {f"scene {i}'s {k}": v for i in scenes for k, v in self.of_scene(i).items()}
        return values | {f"the loss {name!r}": loss for name, loss in self.result.losses.items()}


@dataclass(frozen=True, eq=False)
class Rig:
    component: Component
    options: object
    contract: Contract
    world: World
    setup: Setup

    @classmethod
    def accepted(
        cls, component: Component, options: object, contract: Contract, modality: Modality
    ) -> Self:
        """With the first data and widths that the stage does not refuse."""
        for frames in (False, True) if modality == "scan" else (False,):
            world = synthetic_world(modality, frames=frames)
            for changes in contract.setups:
                rig = cls(component, options, contract, world, replace(world.setup, **changes))
                try:
                    rig.build()
                except InputError as error:
                    refusal = str(error)
                else:
                    return rig
        raise FaultError(
            f"a stage that accepts synthetic {modality}s",
            f"the refusal: {refusal}",
            f"Take {modality!r} out of `modalities`, or give options that suit with --set.",
        )

    def build(self, seed: int = 0) -> Stage:
        torch.manual_seed(seed)
        # `restoring`, since a check downloads no backbone.
        with attempting("in building it", BUILD_FIX, allow=(InputError,)), restoring():
            stage: Stage = self.component.build(self.options, self.setup)
        return stage

    def learned(self) -> Stage:
        """A new stage as a run might leave it: moved weights, a training step's state, fitted."""
        stage = self.build()
        with torch.no_grad():
            for name, weight in stage.named_parameters():
                if weight.requires_grad:  # a layer that starts at zero would hide all before it
                    weight.add_(noise(name, *weight.shape), alpha=NUDGE)
            if not self.contract.captioner:
                self.fit(stage)
            if self.trains:
                with attempting("in `advance`", CALL_FIX):
                    stage.advance(0.5)
                self.call(Case(self.world.usual, training=True), stage)
            if self.contract.captioner:
                self.fit(stage)
        return stage

    @cached_property
    def stage(self) -> Stage:
        return self.learned()

    @cached_property
    def trains(self) -> bool:
        """Whether a run may call it in training mode. It freezes a later stage without weights."""
        weighted = any(weight.requires_grad for weight in self.build().parameters())
        return self.contract.trains and (weighted or self.contract.captioner)

    def copy(self) -> Stage:
        with attempting("in copying it", "Keep no open file, lock or generator in a stage."):
            return deepcopy(self.stage)

    @torch.no_grad()
    def fit(self, stage: Stage) -> str | None:
        """Says what `fit` did to its arguments."""
        if not is_fitted(stage):
            return None
        batches = []
        for sample in self.world.training:
            inputs = Inputs(Case((sample,), padding=None), self.setup, stage.needs)
            batch = inputs.annotated
            if not self.contract.captioner:
                batch = with_classes(inputs.batch, batch)
            batches.append(self.contract.arguments(inputs) | {"batch": batch})
        handed = list(map(_cloned, batches))
        torch.manual_seed(0)
        fix = "`fit` gets an iterator, to be read once, of the arguments of `forward` as tuples."
        with attempting("in `fit`", fix):
            stage.eval().fit(tuple(arguments.values()) for arguments in handed)
        return next(filter(None, map(difference, batches, handed, strict=True)), None)

    def call(self, case: Case, stage: Stage | None = None) -> Call:
        """Training changes a stage, so by default it runs on a copy."""
        if stage is None:
            stage = self.copy() if case.training else self.stage
        inputs = Inputs(case, self.setup, stage.needs)
        arguments = self.contract.arguments(inputs)
        handed, state = _cloned(arguments), torch.manual_seed(0).get_state()
        phase = "in training" if case.training else "in prediction"
        gradients = case.training and torch.is_grad_enabled()
        with attempting(phase, CALL_FIX), torch.set_grad_enabled(gradients):
            stage.train(case.training)
            result = self.contract.call(stage, handed)
        self.contract.verify(stage, inputs, result.output)
        drew = not torch.equal(state, torch.get_rng_state())
        return Call(self.contract, inputs, result, difference(arguments, handed), drew)


def _cloned(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: map_tensors(value, torch.clone) for name, value in arguments.items()}
