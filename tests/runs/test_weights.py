import psutil
import pytest
import torch

from scenebench.config import resolve
from scenebench.errors import InputError, RunError
from scenebench.records import silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import plan_training
from scenebench_more.slgc import Slgc

TINY = ["train.steps=1", "dataset.train_scenes=4", "dataset.val_scenes=2"]
# The system would grant a layer this wide, and kill the process that filled it.
GRANTED = int(0.8 * psutil.virtual_memory().total) // (4 * 96)


@pytest.mark.parametrize(
    ("key", "width", "stage"),
    [
        ("slgc.width", GRANTED, "slgc"),
        ("slgc.width", 10**12, "slgc"),
        ("attention-gru.width", 10**17, "attention-gru"),
        ("attention-gru.width", 10**30, "attention-gru"),
        ("votenet.width", 10**10, "votenet"),
        ("words.width", 10**11, "slgc"),
    ],
    ids=["granted", "refused", "bytes past 64 bits", "past 64 bits", "detector", "words"],
)
def test_a_huge_width_is_refused_with_its_stage(key, width, stage):
    with pytest.raises(InputError, match=f"^{stage} is too large for this machine's"):
        plan_training(resolve("more", "demo", [*TINY, f"{key}={width}"]))


def test_a_step_that_the_allocator_refuses_says_what_to_lower(tmp_path, monkeypatch):
    monkeypatch.setattr(Slgc, "forward", lambda *inputs: torch.empty(10**15))
    with pytest.raises(RunError, match=r"more memory .* Lower train\.batch_size"):
        execute(plan_training(resolve("more", "demo", TINY)), tmp_path, silent)
