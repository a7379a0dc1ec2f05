import numpy as np
import pytest

import scenebench
from scenebench.errors import InputError
from scenebench.metrics import read_predictions
from tests.data.folders import BOXES, SCAN, record, write_arrays, write_records
from tests.metrics.scenes import write_json


def score(tmp_path, boxes, shift, **options):
    moved = BOXES.copy()
    moved[:, :3] += shift
    write_arrays(tmp_path, aligned_bbox=moved)
    write_records(tmp_path, [record(), record("2")], "val")
    regions = [{"box": box, "caption": "a chair ."} for box in boxes.tolist()]
    path = write_json(tmp_path / "p.json", {SCAN: regions})
    run = scenebench.score("scanrefer", path, root=tmp_path, **options)
    return read_predictions(run.folder / "predictions.json")[SCAN].boxes


# Far below the origin, every size is above its centre, as a high corner is above a low one.
@pytest.mark.parametrize("shift", [0, 10, -10])
@pytest.mark.parametrize("box_format", ["center-size", "corner-size"])
def test_a_few_sizes_are_refused_until_they_are_declared(tmp_path, shift, box_format):
    centres, sizes = BOXES[:, :3] + shift, BOXES[:, 3:6]
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
    given = np.hstack([centres if box_format == "center-size" else corners[:, :3], sizes])
    with pytest.raises(InputError, match=f"3 then lie on an .* Give --box-format {box_format},"):
        score(tmp_path, given, shift)
    assert score(tmp_path, given, shift, box_format=box_format) == pytest.approx(corners)
    assert score(tmp_path, corners[:, [3, 4, 5, 0, 1, 2]], shift) == pytest.approx(corners)


def test_declared_corners_are_taken_at_their_word(tmp_path):
    boxes = score(tmp_path, BOXES[:, :6], 0, box_format="corners")
    assert boxes[0].tolist() == [1, 0.6, 0.5, 1, 2, 1]
