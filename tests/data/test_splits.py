from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.data.splits import load_split, load_training
from scenebench.errors import InputError
from tests.data.folders import dataset


def with_rooms(numbers):
    """A data set with two scans of each of these rooms."""
    scans = dict.fromkeys(f"scene{n:04}_{scan:02}" for n in numbers for scan in (0, 1))
    return SimpleNamespace(annotations={"train": scans, "val": {"v": 0}}.get, place=dataset().place)


@given(st.sets(st.integers(0, 999), min_size=2, max_size=8))
def test_the_holdout_and_its_training_set_share_out_the_places(numbers):
    data = with_rooms(numbers)
    held, kept = load_split(data, "holdout"), load_training(data, "holdout")
    assert held
    assert kept
    assert sorted([*held, *kept]) == sorted(data.annotations("train"))
    assert not set(map(data.place, held)) & set(map(data.place, kept))


def test_the_holdout_is_about_15_percent_and_stays_put_as_train_grows():
    large = load_split(with_rooms(range(1000)), "holdout")
    assert len(large) / 2000 == pytest.approx(0.15, abs=0.03)
    small = load_split(with_rooms(reversed(range(100))), "holdout")
    assert set(small) == {scan for scan in large if scan < "scene0100"}


def test_scoring_val_trains_on_all_of_train():
    data = with_rooms(range(20))
    assert (len(load_training(data, "val")), list(load_split(data, "val"))) == (40, ["v"])


def test_one_place_cannot_be_divided():
    with pytest.raises(InputError, match="two or more places"):
        load_split(with_rooms([1]), "holdout")
