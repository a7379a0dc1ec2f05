"""Faults under Ray Train, for `make test-cluster`. Each starts a Ray."""

import pytest

from tests.cluster.test_parallel import outcome


@pytest.mark.parametrize(
    ("scenario", "error", "text"),
    [
        ("error", "ZeroDivisionError", "return 1 / 0"),
        ("death", "WorkerLost", "crashed"),
        ("cancel", "TaskCancelledError", ""),
        ("kill", "TaskCancelledError", ""),
    ],
)
def test_trouble_with_one_worker_or_the_caller_ends_all_workers(tmp_path, scenario, error, text):
    name, message = outcome(scenario, tmp_path)
    assert name.endswith((error, f"{error})"))
    assert text in message
