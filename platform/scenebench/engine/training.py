"""The training loop."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import torch
from torch import nn

from scenebench.api import Decoder, Losses
from scenebench.records import UNSUPERVISED, Progress, Report, Suspended, silent

from . import workers
from .batches import to_device
from .curves import LossLog
from .frozen import FrozenCaptions, FrozenRegions
from .gradients import backward, shared_backward
from .loading import Scenes, Step, TrainingSteps
from .moments import Moment, random_state, seed_worker
from .options import TrainOptions, choose_device
from .pipeline import Pipeline
from .self_critical import Critic, Reward, stop_dropout

CURVE_POINTS = 100  # at least, where a run has that many steps
MAX_UNCHECKED_STEPS = 100


def train(
    pipeline: Pipeline,
    scenes: Scenes,
    options: TrainOptions,
    *,
    seed: int = 0,
    report: Report = silent,
    cached: FrozenRegions | FrozenCaptions | None = None,
    phase: str = "training",
    reward: Reward | None = None,
    start: Moment | None = None,
    save: Callable[[Moment], object] | None = None,
    stopping: Callable[[], bool] = UNSUPERVISED.stopping,
) -> None:
    """Train in place, going on from `start` if the weights are those of that moment.

    `save` is called every `checkpoint_minutes`, and before `stopping` raises `Suspended`, but not
    after the last step. `options.self_critical` needs a `reward`.
    """
    device = choose_device(options.device)
    pipeline.to(device).train()
    weights = [weight for weight in pipeline.parameters() if weight.requires_grad]
    if not weights:
        return
    start = start or Moment()
    own = start.own()
    pipeline.matched = pipeline.matched + int(own.get("matched", 0))
    critic = None
    if options.self_critical:
        if reward is None:
            raise ValueError("Self-critical training needs a reward.")
        others = bool(own.get("other losses", True))
        critic = Critic(reward, options.samples, pipeline.vocabulary, pipeline.search, others)
        stop_dropout(pipeline)
    views = cached.views if cached else None
    steps = TrainingSteps(
        scenes, pipeline.vocabulary, options, seed, views, workers.rank(), workers.count()
    )
    optimizer = _optimizer(weights, options)
    if start.step:
        start.load_into(optimizer)
    halved = options.bfloat16 and device.type == "cuda" and torch.cuda.is_bf16_supported(False)
    log, saved, total = LossLog(), time.monotonic(), len(steps)
    interval = min(max(1, total // CURVE_POINTS), MAX_UNCHECKED_STEPS)

    def losses_of(step: Step | None) -> Losses:
        if step is None:
            return {}
        given = to_device(cached.batch(step.batch.ids, step.view), device) if cached else None
        teach = partial(critic.losses, step.region_ids) if critic else None
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            return pipeline.losses(step.batch, given, teach)

    def moment(done: int) -> Moment:
        state = {"matched": pipeline.matched, "other losses": not critic or critic.has_others}
        tensors = {key: torch.as_tensor(value) for key, value in state.items()}
        return Moment.of(done, optimizer, tensors | random_state(device))

    seed_worker(seed, start, device)
    with _reproducible(device), _compiled(pipeline) if options.compile else nullcontext():
        for done, step in enumerate(steps.load(device, start.step), start=start.step + 1):
            for stage in pipeline.stages.values():
                stage.advance((done - 1) / total)
            optimizer.param_groups[0]["lr"] = options.rate(done - 1, total)
            compute = partial(losses_of, step)
            if workers.count() == 1:
                losses = backward(compute)
            else:
                share = step.share if step else 0.0
                losses = shared_backward(compute, weights, share, options.compile)
            if losses:
                log.add(done, losses, _update(optimizer, weights, options.clip_norm))

            late = time.monotonic() - saved >= 60 * options.checkpoint_minutes
            due, stop = map(any, zip(*workers.gather((late, stopping())), strict=True))
            # A checkpoint follows a check of the losses, so none holds a run that has diverged.
            checked = done % interval == 0 or done == total or stop
            report(Progress(phase, done, total, log.flush() if checked else {}))
            if done < total:
                if save and checked and (due or stop):
                    save(moment(done))
                    saved = time.monotonic()
                if stop:
                    raise Suspended(f"Stopped at step {done} of {phase}.")


def _optimizer(weights: list[nn.Parameter], options: TrainOptions) -> torch.optim.Optimizer:
    decay = options.weight_decay
    if options.optimizer == "sgd":
        sgd = torch.optim.SGD(weights, momentum=options.momentum, weight_decay=decay, fused=True)
        # Fused, it fails on a weight whose first gradient comes later than the others'.
        for weight in weights if options.momentum else ():
            sgd.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        return sgd
    decoupled = options.optimizer == "adamw"
    return torch.optim.Adam(
        weights, weight_decay=decay, decoupled_weight_decay=decoupled, fused=True
    )


def _update(
    optimizer: torch.optim.Optimizer, weights: list[nn.Parameter], clip_norm: float | None
) -> torch.Tensor:
    """Take one step, and return the gradient's norm."""
    norm = nn.utils.get_total_norm([w.grad for w in weights if w.grad is not None])
    if clip_norm is not None:
        nn.utils.clip_grads_with_norm_(weights, clip_norm, norm)
    # The flag by which GradScaler has a fused optimiser skip a step on the device. The weights
    # stay finite, so no kernel trips over them before the log names the loss.
    vars(optimizer)["found_inf"] = (~norm.isfinite()).float()
    optimizer.step()
    optimizer.zero_grad()
    return norm


@contextmanager
def _compiled(pipeline: Pipeline) -> Iterator[None]:
    """Compile for training alone: compiled code rounds differently, and would move the scores.

    Not a decoder, whose loop over words would be unrolled again for each length of caption.
    """
    stages = [
        stage
        for name, stage in pipeline.stages.items()
        if name not in pipeline.frozen and not isinstance(stage, Decoder)
    ]
    for stage in stages:
        vars(stage)["forward"] = torch.compile(stage.forward)  # `stage.compile` cannot be undone
    try:
        yield
    finally:
        for stage in stages:
            del vars(stage)["forward"]


@contextmanager
def _reproducible(device: torch.device) -> Iterator[None]:
    """On a CPU, have threads sum the gradients of indexing in a fixed order."""
    before = torch.get_deterministic_debug_mode()
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.set_deterministic_debug_mode("warn" if device.type == "cpu" else before)
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)
