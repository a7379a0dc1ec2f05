import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from scenebench.errors import InputError
from scenebench.metrics import as_corners, read_image_predictions, write_predictions
from scenebench.metrics.images.formats import BoxFormat
from tests.metrics.images.examples import found, image, noisy_predictions, real_images

REGION = {"box": [1, 2, 30, 40], "score": -0.5, "caption": "a dog"}
RESULT = {"img_name": "dir/7.jpg", "boxes": [[145, 1, 72, 36]], "scores": [-2], "captions": ["x"]}
FORMATS = ["xyxy", "xywh", "xyxy@720", "xywh@720", "xyxy@1x1"]


@pytest.fixture
def read(tmp_path):
    def run(content, *options):
        (path := tmp_path / "model.json").write_text(json.dumps(content), encoding="utf-8-sig")
        return read_image_predictions(path, *options)

    return run


@pytest.fixture(scope="module", params=["vg-regions", "flickr-regions"])
def sample(request, real_data):
    truth = real_images(real_data / request.param, 25)
    return truth, noisy_predictions(truth, 30)


def written_as(text, truth, predictions):
    layout, _, frame = text.partition("@")
    written = {}
    for image_id, each in predictions.items():
        size, boxes = np.array(truth[image_id].size * 2), each.boxes.copy()
        if frame:
            boxes *= int(frame.split("x")[0]) / (size if "x" in frame else size.max())
        if layout == "xywh":
            boxes[:, 2:] -= boxes[:, :2]
        written[image_id] = replace(each, boxes=boxes)
    return written


@pytest.mark.parametrize("real", FORMATS)
def test_only_the_true_format_is_accepted_and_the_refusal_names_it(real, sample):
    truth, predictions = sample
    given = written_as(real, *sample)
    for image_id, each in as_corners("f", given, truth, BoxFormat.parse(real)).items():
        np.testing.assert_allclose(each.boxes, predictions[image_id].boxes, atol=1e-9)
    for told in set(FORMATS) - {real}:
        with pytest.raises(InputError, match=f"cannot be .*give --box-format {real}\\.$"):
            as_corners("f", given, truth, BoxFormat.parse(told))


@pytest.mark.parametrize("real", ["xyxy@128x128", "xyxy@1333"])
def test_an_unusual_frame_is_read_off_the_boxes(real, sample):
    with pytest.raises(InputError, match=f"give --box-format {real}\\.$"):
        as_corners("f", written_as(real, *sample), sample[0], BoxFormat())


def test_poor_and_unclipped_boxes_are_scored_and_not_refused(sample):
    truth, predictions = sample
    rng = np.random.default_rng(0)
    small = np.sort(rng.uniform(0, 100, (len(truth), 30, 2, 2)), axis=2).reshape(-1, 30, 4)
    for boxes in (
        small,
        [np.tile([0.0, 0, 50, 50], (30, 1))] * len(truth),
        [each.boxes + np.array([-9, -9, 9, 9]) for each in predictions.values()],
    ):
        given = {i: replace(predictions[i], boxes=x) for i, x in zip(truth, boxes, strict=True)}
        kept = as_corners("f", given, truth, BoxFormat())
        assert all(np.array_equal(kept[i].boxes, given[i].boxes) for i in truth)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((300, 200, 50, 40), r"negative width or height, such as \[300, 200, 50, 40\] at index 0"),
        ((10, 10, 720, 540), r"far outside .* of image '7' \(500 by 375\)"),
        ((0.1, 0.1, 0.5, 0.5), "within the first pixel"),
    ],
)
def test_one_impossible_box_is_enough(box, cause):
    truth = {"7": image([((300, 200, 350, 240), "a dog")], (500, 375))}
    with pytest.raises(InputError, match=f"{cause}.*--box-format"):
        as_corners("f", {"7": found((box, 1, "a dog"))}, truth, BoxFormat())


@pytest.mark.parametrize(
    ("options", "corners"), [({}, [101, 1, 151, 26]), ({"image_size": 1000}, [73, 1, 109, 19])]
)
def test_densecaps_boxes_come_back_in_original_pixels(read, options, corners):
    given, told = read({"opt": options, "results": [RESULT]})
    (each,) = as_corners("f", given, {"7": image([], (500, 375))}, told).values()
    assert (each.boxes.tolist(), each.scores.tolist()) == ([pytest.approx(corners)], [-2])


def test_a_real_results_file_with_its_unclipped_boxes_is_accepted(real_data):
    given, told = read_image_predictions(real_data / "vg-regions/densecap-results-example.json")
    corners = as_corners("f", given, dict.fromkeys(given, image([], (1280, 720))), told)
    assert len(corners) == 34
    assert sum("<UNK>" in caption for each in corners.values() for caption in each.captions) == 195


def test_written_predictions_read_back_with_each_regions_likeliest_scene(tmp_path):
    rows = ((1, 2, 3, 4), -0.5, "sos é eos"), ((0.1, 2, 3, 4), 2, None)
    scenes = {"scene_probabilities": [0.2, 0.8], "region_scenes": [1, 0]}
    written = {"1": found(*rows, **scenes), "2": found(), "3": found(scene_probabilities=[1, 0])}
    write_predictions(tmp_path / "saved.json", written)
    back, _ = read_image_predictions(tmp_path / "saved.json", scene_classes=2)
    np.testing.assert_equal(*({i: asdict(p) for i, p in x.items()} for x in (back, written)))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ([REGION], (), "expected DenseCap's results file"),
        ({"7": [REGION, REGION | {"box": [1, 2, 3]}]}, (), "image '7', index 1: \"box\" is"),
        ({"7": [REGION, REGION | {"score": float("nan")}]}, (), 'index 1: "score" is nan'),
        ({"7": [REGION, REGION | {"score": None}]}, (), 'index 1: "score" is None'),
        ({"7": [{"box": [1, 2, 3, 4], "caption": ""}]}, (), '"score" is missing'),
        ({"7": [REGION | {"caption": ["a"]}]}, (), '"caption" is'),
        ({"7": [REGION | {"scene": 2}]}, (None, 2), "one of the 2 scene classes"),
        ({"7": {"scene_probabilities": [1, 0, 0]}}, (None, 2), "3 scene prob.* has 2 classes"),
        ({"7": [0.2, 0.8]}, (None, 2), 'write {"scene_probabilities"'),
        ({"7": "beach"}, (None, 2), 'write {"scene_probabilities"'),
        ({"7": [REGION]}, ("cxcywh",), "no --box-format 'cxcywh'"),
        ({"7": [REGION]}, ("xyxy@0",), "no --box-format"),
        ({"results": [RESULT]}, ("xyxy",), "Leave out --box-format"),
        ({"results": [RESULT, RESULT]}, (), "result 1: image '7' again"),
        ({"results": [RESULT | {"scores": []}]}, (), "three lists of one length"),
        ({"results": [{}]}, (), 'no "img_name"'),
        ({"results": [], "opt": {"image_size": "big"}}, (), "opt.image_size"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, *options)


@pytest.mark.parametrize("name", ["regions", "scene_probabilities"])
def test_an_images_fields_in_another_letter_case_are_not_dropped(tmp_path, name):
    region = {"box": [0, 0, 5, 5], "score": 0.5, "caption": "a cat"}
    image = {"regions": [region], "scene_probabilities": [0.25, 0.75]}
    image[name.title()] = image.pop(name)
    (path := tmp_path / "p.json").write_text(json.dumps({"1": image}))
    found = read_image_predictions(path, scene_classes=2)[0]["1"]
    assert found.captions == ("a cat",)
    assert found.scene_probabilities.tolist() == [0.25, 0.75]
