import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench_kernels.ranking import best_precisions


@given(
    st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=12),
    st.lists(st.integers(0, 3), min_size=3, max_size=3),
)
def test_precisions_are_those_of_the_ranking_written_out(detections, weights):
    written = np.cumsum([right for image, right in detections for _ in range(weights[image])])
    expected = [
        max((true / (rank + 1) for rank, true in enumerate(written) if true >= needed), default=0)
        for needed in range(8)
    ]
    images, ranks = [image for image, _ in detections], range(len(detections))
    true = [[right for _, right in detections]]
    assert best_precisions(images, ranks, true, [weights], [range(8)])[0, 0].tolist() == expected


@pytest.mark.parametrize(
    ("images", "ranks"), [([0, 1], [0, 1]), ([0, 0], [1, 0]), ([0, 0], [0, 2]), ([0], [0])]
)
def test_indices_out_of_bounds_are_refused(images, ranks):
    with pytest.raises(ValueError, match=r"must|expected"):
        best_precisions(images, ranks, [[True, True]], [[1]], [[0]])
