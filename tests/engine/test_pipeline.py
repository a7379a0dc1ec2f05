import numpy as np
import pytest
import torch

from scenebench import api, engine
from scenebench.engine.batches import collate
from scenebench.engine.matching import match
from tests.engine.toys import (
    ALL,
    COLORS,
    VOCABULARY,
    Average,
    Halves,
    OneWord,
    flags,
    toy_pipeline,
)

CPU = torch.device("cpu")


def test_image_stages_of_every_kind_learn_save_and_predict_in_the_one_pipeline(tmp_path):
    trained = toy_pipeline(*ALL)
    options = engine.TrainOptions(epochs=40, batch_size=9, learning_rate=0.1, device="cpu")
    engine.train(trained, flags("train"), options)
    engine.fit(trained, flags("train"), CPU)
    engine.save_checkpoint(trained, (), tmp_path, 40)

    loaded, checkpoint = toy_pipeline(*ALL), engine.latest_checkpoint(tmp_path)
    for name, stage in loaded.stages.items():
        assert checkpoint.fits(name, stage)
        checkpoint.load_into(name, stage)
    for scene_id, scene in engine.predict(loaded, flags("val"), CPU).items():
        left = int(scene_id[-2])
        assert scene.captions == (COLORS[left],)
        assert scene.boxes.tolist() == [[0, 0, 4, 4]]
        assert scene.scores.tolist() == [1.25]
        assert scene.scene_probabilities.tolist() == np.eye(3)[left].tolist()


def test_predictions_keep_proposal_order_and_regions_that_fail_the_objectness_test():
    scene = engine.predict(toy_pipeline(Halves, OneWord), flags("val"), CPU)["val-00"]
    assert scene.scores == pytest.approx([0.8, 0.8, 0.9, 0.9, 0.2])
    assert [caption is None for caption in scene.captions] == [False] * 4 + [True]


@pytest.mark.parametrize(
    ("needs", "setting", "visible"),
    [
        ((), "detected", set()),
        (("boxes",), "annotated-boxes", {"boxes", "mask"}),
        (("boxes", "classes"), "layout", {"boxes", "mask", "classes"}),
        (("captions",), "annotated-captions", {"boxes", "mask", "sentences"}),
    ],
)
def test_prediction_shows_only_the_annotations_that_fix_the_setting(needs, setting, visible):
    pipeline = toy_pipeline(Halves, OneWord)
    pipeline.stages["halves"].needs = frozenset(needs)
    engine.predict(pipeline, flags("val"), CPU)
    truth = pipeline.stages["halves"].seen[0].truth
    assert {k for k, v in (vars(truth) if truth else {}).items() if v is not None} == visible
    assert pipeline.setting == setting


def test_a_scene_is_scored_on_the_same_input_every_time():
    pipeline = toy_pipeline(Halves)
    for seed in (1, 2):
        torch.manual_seed(seed)
        engine.predict(pipeline, flags("val"), CPU)
    seen = pipeline.stages["halves"].seen
    assert torch.equal(seen[0].pixels[0], seen[9].pixels[0])


@pytest.mark.parametrize(
    ("stages", "modality", "message"),
    [
        ((Halves,), "scan", "halves takes images, but the data set holds scans"),
        ((OneWord,), "image", "oneword needs a Detector"),
        ((Halves, OneWord, Average), "image", "average needs a SceneClassifier"),
    ],
)
def test_stages_that_cannot_work_together_are_refused(stages, modality, message):
    with pytest.raises(api.InputError, match=message):
        toy_pipeline(*stages, modality=modality)


def test_a_reference_trains_the_real_region_that_overlaps_it_most_and_enough():
    truth = collate([flags("val").sample("val-01")], VOCABULARY).truth
    boxes = torch.tensor([[[0.0, 0, 4, 4], [0, 0, 2, 4], [0, 0, 3, 4], [7, 0, 8, 4]]])
    mask = torch.tensor([[False, True, True, True]])
    regions = api.Regions(boxes, torch.ones(1, 4), torch.zeros(1, 4, 3), mask)
    targets, matches = match(Halves(None, None), regions, truth, truth.sentences)
    assert targets.region.tolist() == [2, 3]
    assert matches.mask.tolist() == [True, False]  # an IoU of exactly 0.25 is not enough
    assert [VOCABULARY.decode(row) for row in matches.words.tolist()] == ["red", "green"]


def test_the_decoder_learns_while_the_detector_believes_in_no_region():
    # Without a gradient, Adam's weight decay would take the decoder's weights to zero.
    pipeline = toy_pipeline(Halves, OneWord)
    pipeline.stages["halves"].min_score, seen = 1.0, []
    pipeline.stages["oneword"].losses = lambda batch, context, matches: seen.append(matches) or {}
    pipeline.losses(collate([flags("val").sample("val-01")], VOCABULARY))
    assert seen[0].mask.tolist() == [True, True]
