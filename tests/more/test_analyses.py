from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from scenebench.records import Annotations, Description, Predictions
from scenebench_more.madgap import madgap
from scenebench_more.relations import relational_words


def cubes(centers):
    centers = np.array(centers, dtype=np.float64)
    return np.hstack([centers - 0.01, centers + 0.01])


def plain_madgap(centers, features):
    near, remote = [], []
    for i, own in enumerate(features):
        others = [j for j in range(len(centers)) if j != i]
        others.sort(key=lambda j: np.linalg.norm(centers[j] - centers[i]))
        cosines = [
            own @ features[j] / np.linalg.norm(own) / np.linalg.norm(features[j]) for j in others
        ]
        near.append(1 - fmean(cosines[:10]))
        remote.append(1 - fmean(cosines[10:]))
    return fmean(remote) - fmean(near)


@pytest.mark.parametrize("seed", range(5))
def test_madgap_equals_a_plain_loop_over_the_captioned_regions(seed):
    rng = np.random.default_rng(seed)
    count = 13 + 5 * seed
    centers, nodes, attended = (rng.normal(size=(count, width)) for width in (3, 8, 5))
    captions = (None, *["a chair"] * (count - 1))
    diagnostics = {"node": nodes, "attended": attended}
    scene = Predictions(cubes(centers), np.ones(count), captions, diagnostics=diagnostics)
    assert madgap(None, scene) == {
        "madgap-nodes": pytest.approx(plain_madgap(centers[1:], nodes[1:])),
        "madgap-attended": pytest.approx(plain_madgap(centers[1:], attended[1:])),
    }
    assert madgap(None, replace(scene, diagnostics={})) == {}


def test_madgap_is_one_for_two_distant_groups_of_unlike_features_and_absent_for_one_group():
    centers = [(100 * group + x, 0, 0) for group in range(2) for x in range(11)]
    nodes = {"node": np.repeat(np.eye(2), 11, axis=0)}
    scene = Predictions(cubes(centers), np.ones(22), ("x",) * 22, diagnostics=nodes)
    assert madgap(None, scene) == {"madgap-nodes": pytest.approx(1)}
    assert madgap(None, replace(scene, captions=("x",) * 11 + (None,) * 11)) == {}


def test_relational_words_are_counted_once_an_object_and_only_where_it_was_found():
    written = [
        (0, "Left of the bed, in the corner."),
        (0, "a lefty's chair"),
        (1, "the second from the right, between two"),
        (2, "on top, near the left"),
    ]
    truth = Annotations(
        cubes([(0, 0, 0), (1, 0, 0), (2, 0, 0)]),
        np.zeros(3, dtype=np.int64),
        ("0", "1", "2"),
        tuple(Description(region, "", text, ()) for region, text in written),
    )
    captions = ("left left leftmost", "behind it", "middle", None)
    scene = Predictions(cubes([(1, 0, 0), (0, 0, 0), (9, 0, 0), (2, 0, 0)]), np.ones(4), captions)
    assert relational_words(truth, scene) == {
        "simple-words": 1.5,
        "complex-words": 0.5,
        "total-words": 2,
        "simple-reference-words": 0.75,
        "complex-reference-words": 1.25,
        "total-reference-words": 2,
    }
    assert relational_words(truth, replace(scene, boxes=scene.boxes + 50)) == {}
