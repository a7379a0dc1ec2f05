"""The checks of a stage, whatever its kind."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from scenebench.api import Component, InputError, Modality, Search, Stage
from scenebench.engine import Pipeline, latest_checkpoint, save_checkpoint

from .contracts import ENCODED, Contract, DecoderContract, EncoderContract
from .inputs import Case, noise
from .reports import Check, FaultError, NotApplicableError, attempting, given
from .rig import Call, Rig
from .values import TOLERANCE, difference, expect_same, require

SOUND = ("builds", "shapes")
REPEATABLE = (*SOUND, "seed")
FINITE_FIX = (
    "Clamp a count that you divide by, as in `mask.sum().clamp(min=1)`. Keep log and sqrt away "
    "from 0: a NaN that is masked afterwards still spoils the gradient."
)


@dataclass(eq=False)
class StageChecks:
    component: Component
    options: object
    contract: Contract
    modality: Modality

    def __iter__(self) -> Iterator[Check]:
        yield Check("builds", lambda: self.rig)
        yield Check("shapes", self.shapes, ("builds",))
        yield Check("inputs", self.inputs, SOUND)
        yield Check("losses", self.losses, SOUND)
        yield Check("gradients", self.gradients, (*SOUND, "losses"))
        yield Check("small-scenes", self.small_scenes, (*SOUND, "losses"))
        yield Check("seed", self.seed, SOUND)
        yield Check("padding", self.padding, REPEATABLE)
        yield Check("batch", self.batch, REPEATABLE)
        yield Check("weights", self.weights, REPEATABLE)
        if isinstance(self.contract, EncoderContract):
            yield Check("chain", self.chain, SOUND)

    @cached_property
    def rig(self) -> Rig:
        return Rig.accepted(self.component, self.options, self.contract, self.modality)

    @property
    def usual(self) -> list[Case]:
        """An ordinary batch in prediction and, if the stage ever gets there, in training."""
        case = Case(self.rig.world.usual)
        return [case, replace(case, training=True)] if self.rig.trains else [case]

    def shapes(self) -> None:
        case = self.usual[0]
        self.rig.call(case)  # `Rig.learned` has verified a training call
        if isinstance(self.contract, DecoderContract):
            for search in (replace(case.search, mode="beam"), replace(case.search, mode="sample")):
                with given(f"with search.mode={search.mode}"):
                    self.rig.call(replace(case, search=search))

    def inputs(self) -> None:
        changes = [self.rig.call(case).modified for case in self.usual]
        for change in filter(None, [*changes, self.rig.fit(self.rig.build())]):
            raise FaultError(
                "its arguments to be left as they were",
                change,
                "Write `x = x + y`, not `x += y`, `x[i] = y` or `inplace=True`, or `.clone()` "
                "first. Other stages and caches read the same tensors.",
            )

    def losses(self) -> None:
        if not self.rig.trains:
            raise NotApplicableError("it is not trained by gradient")
        self._gradients(self.usual[1])
        if isinstance(self.contract, DecoderContract):
            with given("when `matches.mask` is all False, as beside an untrained detector"):
                self._gradients(replace(self.usual[1], matched=False))

    def gradients(self) -> None:
        names = [name for name, weight in self.rig.stage.named_parameters() if weight.requires_grad]
        if not names:
            raise NotApplicableError("it has no weights that need a gradient")
        found = self._gradients(self.usual[1]) if self.rig.trains else {}
        # One number may rightly have none, as a bias before a softmax has.
        reached = {name for name, values in found.items() if values.any() or values.numel() == 1}
        missed = [name for name in names if name not in reached]
        require(
            not missed,
            "a gradient for every weight, from its losses or through its output",
            f"none for {', '.join(missed[:6])}{' and more' * (len(missed) > 6)}",
            "Use them in training, without `.detach()`, `argmax` or `no_grad` on the way, and "
            "return a loss if no later stage has one. Else `requires_grad_(False)`, or drop them."
            if self.contract.trains
            else "A selector is never trained. Set them in `fit`, with `requires_grad_(False)`.",
        )

    def small_scenes(self) -> None:
        world = self.rig.world
        cases = {
            "on a scene with one region": Case((world.single,), padding=None),
            "on a scene with no region": Case((world.empty,), padding=None),
            "on a batch in which scenes have no region and one": Case(
                (world.empty, world.usual[0], world.single)
            ),
        }
        fix = (
            "Allow for no targets, for a mask that is all False, and for fewer regions than you "
            "pick. Clamp a count that you divide by, mask with `torch.finfo(x.dtype).min` and not "
            "-inf, and give `view` its sides and not -1."
        )
        for circumstance, case in cases.items():
            described = any(sample.annotations.descriptions for sample in case.samples)
            with given(circumstance, fix):
                self.rig.call(case)
                if self.rig.trains and (described or not self.contract.needs_references):
                    self._gradients(replace(case, training=True))

    def seed(self) -> None:
        runs = []
        for stage in (self.rig.learned(), self.rig.learned()):
            weights = {f"the weight {k}": v.clone() for k, v in stage.state_dict().items()}
            runs.append([weights, *(self.rig.call(case, stage).values for case in self.usual)])
        for change in filter(None, map(difference, *runs, strict=True)):
            raise FaultError(
                "the same weights and results twice from one seed",
                change,
                "Draw from torch's own generator, which a run seeds: not from `random`, NumPy, the "
                "clock or the order of a set.",
            )

    def padding(self) -> None:
        for case in self.usual:
            phase = "training" if case.training else "prediction"
            for sample in case.samples[:2]:
                padded = self.rig.call(replace(case, samples=(sample,)))
                # Other shapes would get other random numbers, so then only the values change.
                for other in (1,) if padded.drew else (1, None):
                    again = self.rig.call(replace(case, samples=(sample,), padding=other))
                    expect_same(
                        f"the same result in {phase} whatever the padding",
                        difference(padded.values, again.values, TOLERANCE),
                        "Apply the mask in every sum, mean, softmax, norm and loss. Padding may "
                        "hold any values and lie between real rows. A reference whose "
                        "`matches.mask` is False counts as padding.",
                    )

    def batch(self) -> None:
        case = self.usual[0]
        together = self.rig.call(case)
        if together.drew:
            raise NotApplicableError("it draws random numbers in prediction")
        for scene, sample in enumerate(case.samples):
            alone = self.rig.call(replace(case, samples=(sample,)))
            expect_same(
                "the same prediction for a scene alone and among others",
                difference(alone.of_scene(0), together.of_scene(scene), TOLERANCE),
                "Reduce and attend within a scene, never across the first side. Index by "
                "`targets.scene`, and keep nothing from one call for the next.",
            )

    def weights(self) -> None:
        name, stage, fresh = self.component.name, self.rig.stage, self.rig.build(seed=1)
        fix = (
            "Keep all that is random, learned or fitted in parameters and buffers "
            "(`register_buffer`), and layers in an `nn.ModuleList`. A buffer whose shape only "
            "`fit` knows starts empty."
        )
        with tempfile.TemporaryDirectory() as folder, attempting("in saving and loading", fix):
            save_checkpoint(Pipeline({name: stage}, self.rig.setup, Search()), (), Path(folder), 0)
            checkpoint = latest_checkpoint(Path(folder))
            expected = "saved weights of the names and shapes of a newly built stage's"
            require(checkpoint.fits(name, fresh), expected, "others", fix)
            checkpoint.load_into(name, fresh)
        before, after = (self.rig.call(self.usual[0], each).values for each in (stage, fresh))
        expected = "the same prediction from saved weights, loaded into a new stage"
        expect_same(expected, difference(before, after, TOLERANCE), fix)

    def chain(self) -> None:
        second = replace(self.rig, setup=replace(self.rig.setup, **ENCODED))  # type: ignore[arg-type]
        fix = (
            "`regions.features` and `context.features` are `setup.region_width` wide, and "
            "`context.items` and `context.graph` `setup.context_width`. To refuse this place, "
            "raise `InputError` in `__init__`."
        )
        with suppress(InputError), given("after another encoder of another width", fix):
            second.call(self.usual[0])

    def _gradients(self, case: Case) -> dict[str, Tensor]:
        """Those that a training step gives, after checking that they and the losses are finite."""
        stage = self.rig.copy()
        call = self.rig.call(case, stage)
        for name, loss in call.result.losses.items():
            require(loss.isfinite(), f"a finite loss {name!r}", str(loss.item()), FINITE_FIX)
        found = _backward(stage, call)
        for name, values in found.items():
            expected = f"a finite gradient for {name}"
            require(values.isfinite().all(), expected, "NaN or infinity", FINITE_FIX)
        return found


def _backward(stage: Stage, call: Call) -> dict[str, Tensor]:
    """A random sum of its output stands in for the later stages' losses."""
    outputs = call.contract.handed_on(call.result.output)
    terms = [*call.result.losses.values(), *((x * noise(0, *x.shape)).sum() for x in outputs)]
    if terms := [term for term in terms if term.requires_grad]:
        with attempting("in the backward pass", "Do not change a tensor in place after its use."):
            torch.autograd.backward(terms)
    return {name: w.grad for name, w in stage.named_parameters() if w.grad is not None}
