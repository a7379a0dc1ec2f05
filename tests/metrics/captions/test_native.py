import math
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from scenebench.metrics.captions import References, native, ngrams, rouge
from scenebench.metrics.captions.meteor import lexicon, statistics
from tests.metrics.captions.generated import repetitive_sentences


class Vector(NamedTuple):
    values: np.ndarray
    length: int


@native.kernel
def _total(vector):
    total = 0
    for index in range(vector.length):
        total += vector.values[index]
    return total


@native.kernel
def _checked(number):
    if number < 0:
        raise ValueError("negative")
    return math.floor(number)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_CACHE", str(tmp_path))
    return tmp_path / "kernels"


def test_a_kernel_is_compiled_once_for_each_type_of_argument(empty_cache):
    for dtype in (np.int8, np.int64, np.int8):
        assert _total(Vector(np.array([1, -2, 100, 100], dtype), 4)) == 199
    assert len(list(empty_cache.iterdir())) == 2


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:200], lambda code: code[:64] + b"?" + code[65:]]
)
def test_damaged_machine_code_is_compiled_again(empty_cache, monkeypatch, damage):
    monkeypatch.setattr(native, "_load", native._load.__wrapped__)  # past the process's copy
    vector = Vector(np.array([1, 2], np.int32), 2)
    _total(vector)
    [file] = empty_cache.iterdir()
    damaged = damage(file.read_bytes())
    file.write_bytes(damaged)
    assert _total(vector) == 3
    assert file.read_bytes() != damaged


def test_a_kernel_that_needs_numba_to_run_is_refused(empty_cache):
    with pytest.raises(TypeError, match="allocates or raises"):
        _checked(1)
    assert list(empty_cache.iterdir()) == []


def test_a_strided_array_is_refused():
    with pytest.raises(ValueError, match="contiguous"):
        _total(Vector(np.arange(4)[::2], 2))


class Bounded:
    """An array as a kernel sees it, but with every index checked, negative ones too."""

    def __init__(self, array):
        self.array = array

    def __getitem__(self, index):
        assert 0 <= index < len(self.array)
        return self.array[index].item()

    def __setitem__(self, index, value):
        assert 0 <= index < len(self.array)
        self.array[index] = value


def bounded(value):
    if isinstance(value, tuple):
        return type(value)(*map(bounded, value))
    return Bounded(value) if isinstance(value, np.ndarray) else value


def test_the_kernels_stay_within_their_arrays_and_agree_with_python(monkeypatch):
    candidates = ["", "a " * 32, *repetitive_sentences(0, 20, 12)]
    references = [[text, ""] for text in ["a", "the a " * 16, *repetitive_sentences(1, 20, 12)]]
    compiled = References(references).measure(candidates)

    def interpret(function, *arguments):
        return function(*map(bounded, arguments))

    for module, names in (
        (ngrams, ["_number_grams", "_count_items", "_compare"]),
        (rouge, ["_common_subsequences"]),
        (lexicon, ["_find_phrases"]),
        (statistics, ["_align_pairs"]),
    ):
        for name in names:
            monkeypatch.setattr(module, name, partial(interpret, getattr(module, name).__wrapped__))
    monkeypatch.setattr(statistics, "_FIRST_CAPACITY", 8)
    for name, values in vars(References(references).measure(candidates)).items():
        np.testing.assert_allclose(values, getattr(compiled, name), rtol=1e-12)
