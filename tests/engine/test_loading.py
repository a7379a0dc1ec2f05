import gc
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from scenebench import api, engine
from scenebench.engine.loading import TrainingSteps
from tests.engine.toys import VOCABULARY, Flags, flags


def copied_bytes():
    """By page faults: a process's private memory also grows when its parent writes."""
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt * resource.getpagesize()


class Measured(Flags):
    """Names each sample by the memory that a collection of garbage made its process copy."""

    def sample(self, scene_id, annotations, rng, *, augment):
        before = copied_bytes()
        gc.collect()
        sample = super().sample(scene_id, annotations, rng, augment=augment)
        return replace(sample, id=str(copied_bytes() - before))


def copied_by_a_loader():
    dataset = Measured()
    dataset.others = [api.Description(i, "", "", ()) for i in range(400_000)]  # over 30 MB
    scenes = engine.Scenes(dataset, flags("train").annotations)
    options = engine.TrainOptions(steps=1, batch_size=1, loaders=1)
    (step,) = TrainingSteps(scenes, VOCABULARY, options, 0).load(torch.device("cpu"))
    return step.batch.ids[0]


@pytest.mark.skipif(sys.platform != "linux", reason="loaders are forked on Linux alone")
def test_a_loader_makes_no_copy_of_annotations_that_are_python_objects():
    # In a new process: what earlier tests left in this one would be counted too.
    script = "from tests.engine.test_loading import *; print(copied_by_a_loader())"
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 5e6


@pytest.mark.parametrize("ranks", [2, 3, 5])
def test_workers_parts_make_up_the_batch_with_the_same_captions(ranks):
    options = engine.TrainOptions(epochs=2, batch_size=4, captions_per_scene=1)
    whole = TrainingSteps(flags("train"), VOCABULARY, options, 0)

    def captions(step):
        sentences = step.batch.truth.sentences
        scenes = [step.batch.ids[scene] for scene in sentences.scene]
        return list(zip(scenes, sentences.region.tolist(), strict=True))

    for number in range(len(whole)):
        parts = [replace(whole, rank=rank, ranks=ranks)[number] for rank in range(ranks)]
        parts = [part for part in parts if part is not None]
        assert sorted(c for part in parts for c in captions(part)) == sorted(
            captions(whole[number])
        )
        assert sum(part.share for part in parts) == pytest.approx(1)
