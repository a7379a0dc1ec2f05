"""The protocols on a real file, against loops over pycocoevalcap."""

import pytest

from scenebench.data.scanrefer import ScanRefer
from scenebench.data.scans import ScanOptions
from scenebench.metrics import PROTOCOLS, evaluate, read_predictions
from scenebench.metrics.items import caption_thresholds
from tests.metrics import plain
from tests.metrics.captions.oracle import java_meteor  # noqa: F401 (a fixture)
from tests.metrics.scenes import values

ALL = PROTOCOLS["scan-captioning"]


@pytest.fixture(scope="module")
def files(real_data):
    return plain.load(real_data / "scanrefer-boxes")


@pytest.fixture(scope="module")
def results(real_data):
    root = real_data / "scanrefer-boxes"
    dataset = ScanRefer(ScanOptions(root=root))
    predictions = read_predictions(root / "predictions/mask3d-retrieval.val.json")
    results = evaluate(dataset.task, dataset.annotations("val"), predictions, dataset.classes)
    return {result.protocol: result for result in results}


@pytest.mark.parametrize("protocol", ALL)
def test_every_object_takes_the_prediction_that_a_plain_loop_gives_it(files, results, protocol):
    items = results[protocol].items
    assert {"0.25", "0.5"} <= set(caption_thresholds(items))
    for k in caption_thresholds(items):
        expected = plain.matches(files, protocol, float(k))
        assert items[f"prediction@{k}"].tolist() == list(expected.values())


@pytest.mark.parametrize("protocol", ALL)
def test_scores_equal_a_loop_over_pycocoevalcap(files, results, protocol, java_meteor):  # noqa: F811
    expected = plain.caption_scores(files, protocol, 0.5, java_meteor)
    ours = values(results[protocol])
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [("vote2cap", [33.345, 21.451, 24.234, 48.331]), ("strict", [33.774, 15.855, 22.572, 45.079])],
)
def test_scores_equal_those_of_an_independent_evaluator(results, protocol, expected):
    ours = values(results[protocol])
    names = ("cider@0.5", "bleu4@0.5", "meteor@0.5", "rouge@0.5")
    assert [ours[name] for name in names] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("protocol", "k"), [("vote2cap", 0.25), ("strict", 0.5), ("benchmark", 0.5)]
)
def test_map_equals_a_plain_loop(files, results, protocol, k):
    described, objects, predictions = files
    if protocol == "benchmark":
        objects = {s: {o: objects[s][o] for o in described[s]} for s in described}
    expected = [plain.average_precision(objects, predictions, label, k) for label in range(18)]
    assert results[protocol].items[f"ap@{k}"].tolist() == pytest.approx(expected, abs=1e-9)
    assert values(results[protocol])[f"map@{k}"] == pytest.approx(100 * sum(expected) / 18)


def test_every_metric_lies_inside_its_interval(results):
    scores = [score for result in results.values() for score in result.scores]
    assert len(scores) == 5 * 10 + 38
    assert all(0 < score.low < score.value < score.high for score in scores)
