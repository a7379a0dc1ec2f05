"""Built-in methods end with the same results, wherever they were stopped or killed."""

import random
from functools import partial

import pytest
import torch

from scenebench.config import resolve
from scenebench.engine.checkpoints import checkpoint_paths, read_checkpoint
from scenebench.records import Supervisor, Suspended, silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import Parent, plan_training
from tests.engine.test_resuming import Killed, killing

OFTEN = ["train.steps=4", "train.batch_size=2", "train.checkpoint_minutes=0", "search.max_words=6"]
ROOMS = [*OFTEN, "dataset.train_scenes=4", "dataset.val_scenes=2"]
BOXES = [*ROOMS, "detector=gt-boxes"]
PICTURES = [*OFTEN, "dataset.train_images=12", "dataset.val_images=3"]


def from_trained(folder, *overrides, freeze=()):
    plan = plan_training(resolve("more", "demo", BOXES))
    execute(plan, folder, silent)
    parent = Parent("parent", folder, plan.training_ids, plan.spec.to_json())
    return plan_training(resolve("more", "demo", [*BOXES, *overrides], freeze), parent)


def fresh(*request):
    return lambda folder: plan_training(resolve(*request))


PLANS = {
    "end to end": fresh("more", "demo", ROOMS),
    "fitted decoder": fresh("oracle-retr-3d", "demo", ROOMS),
    "fitted scene stages": fresh("much", "demo-images", PICTURES),
    "frozen detector": partial(from_trained, freeze=["detector"]),
    "self-critical": lambda folder: from_trained(folder, "train.self_critical=true"),
}


@pytest.mark.parametrize("name", PLANS)
def test_a_disturbed_run_ends_with_the_metrics_and_the_weights_of_a_calm_one(tmp_path, name):
    plan, points = PLANS[name](tmp_path), []
    calm, disturbed = tmp_path / "calm", tmp_path / "disturbed"
    expected = execute(plan, calm, points.append)
    draw = random.Random(name)

    def in_training(report):
        return lambda progress: progress.phase == "training" and report(progress)

    def until(phase):
        def report(progress):
            if progress.phase == phase:
                raise Killed

        return report

    with pytest.raises(Killed):
        execute(plan, disturbed, in_training(killing(draw.randint(2, 3))))
    steps = []
    stopping = Supervisor(stopping=lambda: len(steps) > 0)
    with pytest.raises(Suspended):
        execute(plan, disturbed, in_training(steps.append), stopping)
    assert steps[0].done > 1
    fits = [point.phase for point in points if point.phase.startswith("fitting")]
    for phase in [*fits[-1:], "predicting"]:
        with pytest.raises(Killed):
            execute(plan, disturbed, until(phase))

    points.clear()
    assert repr(execute(plan, disturbed, points.append)) == repr(expected)
    assert not any(point.phase.startswith(("training", "fitting")) for point in points)
    assert (disturbed / "predictions.json").read_bytes() == (calm / "predictions.json").read_bytes()
    one, two = (read_checkpoint(checkpoint_paths(f / "checkpoints")[-1]) for f in (calm, disturbed))
    torch.testing.assert_close(one.weights, two.weights, rtol=0, atol=0)
    assert not two.place.moment.tensors  # a finished run keeps no optimiser
