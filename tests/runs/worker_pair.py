"""Run by test_workers.py: do some runs alone or as one of two workers, and save what they gave."""

import os
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from torch import distributed, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from scenebench import api, engine
from scenebench.api import search
from scenebench.config import reopen, resolve
from scenebench.records import Supervisor, Suspended, silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import Parent, plan_evaluation, plan_training
from scenebench_baselines.votenet.layers import Layer
from tests.engine.toys import Halves, OneWord, flags, toy_pipeline

# Batches of three scenes, so that the workers' parts differ. The rate keeps the weights alike.
SMALL = ["train.steps=2", "train.batch_size=3", "train.learning_rate=1e-30", "search.max_words=6"]
ROOMS = [*SMALL, "dataset.train_scenes=6", "dataset.val_scenes=3"]
PICTURES = [*SMALL, "dataset.train_images=12", "dataset.val_images=5"]
BOXES = [*ROOMS, "detector=gt-boxes", "gt-boxes.features=points"]
RUNS = {
    "votenet": ("votenet", "demo", ROOMS),
    "more": ("more", "demo", [*BOXES, "train.captions_per_scene=5"]),
    "scan2cap": ("scan2cap", "demo", BOXES),
    "gru": ("more", "demo", [*BOXES, "decoder=gru", "relation_encoders=[]"]),
    "self-critical": ("more", "demo", [*BOXES, "train.self_critical=true"]),
    "one scene a batch": ("more", "demo", [*BOXES, "train.batch_size=1"]),
    "fcln": ("fcln", "demo-images", PICTURES),
    "yang": ("yang", "demo-images", PICTURES),
    "much": ("much", "demo-images", PICTURES),
}


class Patchy(OneWord):
    """One scene alone has a loss on one of its weights, and no scene on another."""

    def __init__(self, options, setup):
        super().__init__(options, setup)
        self.rare, self.idle = nn.Parameter(torch.ones(())), nn.Parameter(torch.ones(()))

    def losses(self, batch, context, matches):
        losses = {}
        if "train-11" in batch.ids:
            losses["rare"] = api.mean_over("rarities", 3 * self.rare, 2)
        mean, words = super().losses(batch, context, matches)["word"], len(matches.words)
        return losses | {"word": api.mean_over("words", mean * words, words)}


def patchy():
    """Most scenes have no captions, so one worker often runs no decoder."""
    scenes = flags("train")
    counts = {"train-00": 1, "train-11": 2, "train-12": 1, "train-20": 2}
    annotations = {
        i: replace(scene, descriptions=scene.descriptions[: counts.get(i, 0)])
        for i, scene in scenes.annotations.items()
    }
    options = engine.TrainOptions(steps=12, batch_size=3, learning_rate=1e-30, device="cpu")
    engine.train(toy_pipeline(Halves, Patchy), replace(scenes, annotations=annotations), options)


def full_length(allowed, scores, *, ending):
    end = torch.arange(scores.shape[1]) == api.Vocabulary.EOS
    return allowed(scores, ending=ending).masked_fill(end & (not ending), -torch.inf)


@contextmanager
def without_chance():
    """Take batch statistics, dropout and the draws of regions and words out of training."""
    changes = [
        (kind, "train", lambda self, mode=True: nn.Module.train(self, False))
        for kind in (Layer, nn.BatchNorm1d, nn.BatchNorm2d, nn.Dropout)
    ]
    changes.append((torch, "randperm", torch.arange))
    # A region's five samples follow each other and, as none ends early, keep their rows.
    changes.append((search, "_allowed", partial(full_length, search._allowed)))
    changes.append((torch, "rand_like", lambda x: (torch.arange(len(x)) % 5 / 5).view_as(x)))
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        yield


def gradients(train):
    steps = []

    def note(optimizer, *arguments):
        weights = optimizer.param_groups[0]["params"]
        steps.append([None if w.grad is None else w.grad.clone() for w in weights])

    with register_optimizer_step_pre_hook(note):
        train()
    return steps


def made(folder):
    folder.mkdir(parents=True)
    return folder


def suspended_and_calm(own):
    """With dropout and batch statistics, which are each worker's own."""
    longer = [*BOXES, "train.steps=4", "train.learning_rate=1e-3"]
    plan = plan_training(resolve("more", "demo", longer))
    execute(plan, made(own / "calm"), silent)
    points, folder = [], made(own / "suspended")
    supervisor = Supervisor(stopping=lambda: any(point.phase == "training" for point in points))
    with pytest.raises(Suspended, match="step 2"):
        execute(plan, folder, points.append, supervisor)
    execute(plan, folder, silent)


def main(root, rank):
    own = root / rank
    if rank != "alone":
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        store = distributed.FileStore(str(root / "meeting"), 2)
        distributed.init_process_group("gloo", store=store, rank=int(rank), world_size=2)
        suspended_and_calm(own)
    with without_chance():
        found = {"patchy": gradients(patchy)}
    for name, request in RUNS.items():
        plan = plan_training(resolve(*request))
        with without_chance():
            found[name] = gradients(partial(execute, plan, made(own / name), silent))
        if name in ("votenet", "more", "much"):
            parent = Parent(name, root / "alone" / name, plan.training_ids, plan.spec.to_json())
            again = plan_evaluation(reopen(parent.spec, ["search.mode=sample"]), parent)
            execute(again, made(own / f"{name} again"), silent)
    torch.save(found, root / f"{rank}.gradients")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
