import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from scenebench.metrics import scene_means
from scenebench.metrics.comparison import paired_differences

SIZES = np.array([5, 8, 10, 12, 14, 17, 19, 22, 30, 41])


def test_a_mean_over_scenes_gets_students_interval():
    column = np.random.default_rng(0).normal(0, 1, 20)
    (score,) = scene_means({str(n): {"gap": value} for n, value in enumerate(column)})
    low, high = 100 * np.array(stats.ttest_1samp(column, 0).confidence_interval())
    assert score.value == pytest.approx(100 * column.mean())
    assert (score.low, score.high) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_a_figure_is_averaged_over_the_scenes_that_have_it():
    scores = scene_means({"a": {"x": 0.1, "y": 0.5}, "b": {"x": 0.3, "y": np.nan}, "c": {}})
    assert [(score.name, score.value) for score in scores] == [("x", 20), ("y", 50)]
    assert scores[1].low is None


@pytest.mark.parametrize(("scenes", "least"), [(141, 93), (28, 92)])
def test_the_interval_covers_the_true_value(scenes, least):
    assert least <= coverage.rate(coverage.covers, SIZES, scenes, 1500) <= 97


@pytest.mark.parametrize(("seeds", "spread"), [(1, 0), (3, 0), (3, 0.1)])
def test_equal_methods_are_seldom_called_different(seeds, spread):
    assert 2.5 <= coverage.rate(coverage.called_different(seeds, spread), SIZES, 141, 600) <= 7.5


def test_a_real_gain_is_found():
    assert coverage.rate(coverage.called_different(3, 0.01, gain=1.25), SIZES, 141, 50) > 90


def test_where_scenes_agree_groups_get_welchs_test():
    a, b = [30.0, 31.0, 33.0], [32.0, 36.0, 35.0, 39.0]
    sides = [[coverage.mean_of(np.full(SIZES.sum(), x), SIZES) for x in side] for side in (a, b)]
    (row,) = paired_differences(*sides, sizes=SIZES)
    welch = stats.ttest_ind(b, a, equal_var=False)
    assert (row.low, row.high, row.p_value) == pytest.approx(
        (*welch.confidence_interval(), welch.pvalue)
    )
    assert row.first_spread == pytest.approx(np.std(a, ddof=1))
