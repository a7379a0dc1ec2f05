"""What makes two submits the same run."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from scenebench.config import resolve
from scenebench.errors import RunError
from scenebench.records import silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import plan_training
from scenebench.runs.work import RunWork


@dataclass(frozen=True)
class Options:
    weights: Path


@pytest.fixture
def plan():
    shrunk = ["train.steps=0", "dataset.train_scenes=4", "dataset.val_scenes=2"]
    return plan_training(resolve("votenet", "demo", shrunk))


def sameness(plan, workers=1, **changes):
    return RunWork.of(replace(plan, spec=replace(plan.spec, **changes)), "", {}, workers).sameness


def test_a_file_that_is_replaced_by_one_of_its_size_and_time_makes_another_run(plan, tmp_path):
    (folder := tmp_path / "weights").mkdir()
    (file := folder / "vectors").write_text("old")
    naming = [
        {"words": replace(plan.spec.words, glove=file)},
        {"stages": (replace(plan.spec.stages[0], options=Options(file)),)},
        {"stages": (replace(plan.spec.stages[0], options=Options(folder)),)},
    ]
    before, then = [sameness(plan, **each) for each in naming], file.stat()
    assert [sameness(plan, **each) for each in naming] == before
    file.write_text("new")
    os.utime(file, ns=(then.st_atime_ns, then.st_mtime_ns))
    assert {sameness(plan, **each) for each in naming}.isdisjoint(before)


def test_other_inputs_or_workers_make_another_run_and_are_not_scored_as_this_one(plan, tmp_path):
    other = replace(plan, scored_inputs="other points")
    assert len({sameness(plan), sameness(plan, workers=2), sameness(other)}) == 3
    with pytest.raises(RunError, match="data set changed"):
        execute(other, tmp_path, silent)
