"""A plugin that no host has installed. It notes each step, and can hold a run at one of them."""

import json
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import nn

from scenebench.api import Component, RelationEncoder, hookimpl

NOTES = Path("/run/notes")


@dataclass(frozen=True, kw_only=True)
class Options:
    case: str = "none"
    hold: int = 1  # step `hold + n` waits until the host's notes have the file CASE.n or CASE.all
    patience: float = 3600.0  # or for this many seconds


class Probe(RelationEncoder):
    def __init__(self, options, setup):
        super().__init__()
        self.options, self.width = options, setup.region_width
        # With dropout, a run ends the same only if its random state comes back too.
        self.project = nn.Sequential(nn.Dropout(0.3), nn.Linear(self.width, self.width))
        self.register_buffer("step", torch.tensor(0))

    def forward(self, batch, regions, targets, context):
        if self.training:
            self.step += 1
            self._note_and_wait(int(self.step))
        return replace(context, items=self.project(context.items)), {}

    def _note_and_wait(self, step):
        case, hold = self.options.case, self.options.hold
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
        note = {"hold": hold, "step": step, "pid": os.getpid(), "gpus": gpus, "time": time.time()}
        with (NOTES / f"{case}.steps").open("a") as file:
            file.write(json.dumps(note) + "\n")
        passes = [NOTES / f"{case}.{step - hold}", NOTES / f"{case}.all"]
        deadline = time.monotonic() + self.options.patience
        while step >= hold and not any(map(Path.exists, passes)) and time.monotonic() < deadline:
            time.sleep(0.1)


@hookimpl
def scenebench_relation_encoders():
    return [Component("probe", Options, Probe)]
