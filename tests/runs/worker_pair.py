"""Run by test_workers.py: do some runs alone or as one of two workers, and save what they gave."""

import os
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from torch import distributed, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from scenebench.config import reopen, resolve
from scenebench.records import Supervisor, Suspended, silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import Parent, plan_evaluation, plan_training
from scenebench_baselines.votenet.layers import Layer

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
    "one scene a batch": ("more", "demo", [*BOXES, "train.batch_size=1"]),
    "fcln": ("fcln", "demo-images", PICTURES),
    "yang": ("yang", "demo-images", PICTURES),
    "much": ("much", "demo-images", PICTURES),
}


def without_chance():
    """Take batch statistics, dropout and the sampling of regions out of training."""
    for kind in (Layer, nn.BatchNorm1d, nn.BatchNorm2d, nn.Dropout):
        patch.object(kind, "train", lambda self, mode=True: nn.Module.train(self, False)).start()
    patch.object(torch, "randperm", torch.arange).start()


def gradients(plan, folder):
    steps = []

    def note(optimizer, *arguments):
        weights = optimizer.param_groups[0]["params"]
        steps.append([None if w.grad is None else w.grad.clone() for w in weights])

    with register_optimizer_step_pre_hook(note):
        execute(plan, made(folder), silent)
    return steps[:2]  # those of the captioner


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
    without_chance()
    found = {}
    for name, request in RUNS.items():
        plan = plan_training(resolve(*request))
        found[name] = gradients(plan, own / name)
        if name in ("votenet", "more", "much"):
            parent = Parent(name, root / "alone" / name, plan.training_ids, plan.spec.to_json())
            again = plan_evaluation(reopen(parent.spec, ["search.mode=sample"]), parent)
            execute(again, made(own / f"{name} again"), silent)
    torch.save(found, root / f"{rank}.gradients")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
