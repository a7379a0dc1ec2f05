"""Real Ray Train, with two workers on logical GPUs."""

import json
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from scenebench.cluster import quiet_environment
from scenebench.cluster.processes import end_followers


def outcome(scenario, folder):
    """Every scenario also waits until the workers are gone and their GPUs are free."""
    with tempfile.TemporaryDirectory(prefix="sb-", dir="/tmp") as short:  # for sockets' paths
        environment = quiet_environment("ray") | {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": short,
            "RAY_enable_worker_prestart": "0",
            "RAY_worker_niceness": "0",
            "CUDA_VISIBLE_DEVICES": "8,9",  # none that a machine has
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        command = [sys.executable, "-m", "tests.cluster.parallel_scenarios", scenario, folder]
        driver = subprocess.Popen(command, env=environment, start_new_session=True)
        try:
            assert driver.wait(400) == 0
        finally:
            end_followers(driver.pid)
            driver.kill()
            driver.wait()
    return json.loads((folder / "outcome.json").read_text())


def test_two_workers_stop_and_finish_a_run_without_a_shared_folder_or_an_open_port(tmp_path):
    result = outcome("run", tmp_path)
    assert result["suspended"] == "Stopped at step 2 of training."
    assert result["steps"] == [1, 2, 3, 4]
    assert result["predicted"] == [2, 2]  # of three scenes
    assert result["protocols"] == 6
    assert set(result["listening"]) <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert (tmp_path / "0" / "predictions.json").exists()
    assert not list((tmp_path / "1").iterdir())
