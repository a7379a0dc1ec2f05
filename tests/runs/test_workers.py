"""Two processes under torch.distributed against one, on the built-in methods."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from scenebench.engine import latest_checkpoint
from tests.runs.worker_pair import RUNS


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("workers")
    environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", "tests.runs.worker_pair", root]
    for ranks in (["alone"], ["0", "1"]):
        processes = [
            subprocess.Popen([*command, rank], env=environment, cwd=Path(__file__).parents[2])
            for rank in ranks
        ]
        try:
            assert [process.wait(600) for process in processes] == [0] * len(ranks)
        finally:
            for process in processes:
                process.kill()
                process.wait()
    return root


@pytest.mark.parametrize("name", [*RUNS, "patchy"])
def test_two_workers_have_the_gradients_of_one(root, name):
    alone, first, second = (torch.load(root / f"{r}.gradients")[name] for r in ("alone", 0, 1))
    assert len(alone) == len(first) >= 2
    for expected, found, other in zip(alone, first, second, strict=True):
        assert [g is None for g in found] == [g is None for g in expected]
        expected, found, other = (
            [g for g in gs if g is not None] for gs in (expected, found, other)
        )
        assert all(map(torch.equal, found, other))
        largest = max(gradient.norm() for gradient in expected)
        for one, two in zip(expected, found, strict=True):
            assert (one - two).norm() < 1e-4 * one.norm() + 1e-7 * largest


@pytest.mark.parametrize(("name", "scenes"), [("votenet", 3), ("more", 3), ("much", 5)])
def test_two_workers_predict_each_scene_exactly_as_one_does(root, name, scenes):
    one, two = ((root / r / f"{name} again/predictions.json").read_text() for r in ("alone", "0"))
    assert one == two
    assert len(json.loads(two)) == scenes


def test_only_the_first_worker_writes(root):
    assert not [path for path in (root / "1").rglob("*") if path.is_file()]


def test_two_workers_that_were_stopped_end_with_the_weights_of_two_that_were_not(root):
    calm, suspended = (
        latest_checkpoint(root / "0" / run / "checkpoints").weights for run in ("calm", "suspended")
    )
    torch.testing.assert_close(calm, suspended, rtol=0, atol=0)
