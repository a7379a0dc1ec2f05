import os
import tempfile
from pathlib import Path

import psutil
import pytest

from scenebench.cluster import Grant, embedded_ray
from scenebench.errors import RunError
from scenebench.records import silent
from tests.cluster import works


def test_one_ray_outlives_failures_and_then_leaves_nothing(tmp_path, monkeypatch):
    # One test, since each start of Ray takes seconds.
    (deep := tmp_path / ("deep" * 30)).mkdir()
    monkeypatch.setenv("SCENEBENCH_HOME", str(deep))
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:9")
    monkeypatch.setenv("SCENEBENCH_DATABASE_URL", "postgresql://ann:s3cret@/runs")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    log, reports = tmp_path / "log", []
    before = set(psutil.Process().children(recursive=True))

    with embedded_ray(Grant(cpus=2, gpus=0)) as run:
        first_worker, environment = run(works.chatter, log, reports.append)
        with pytest.raises(RunError, match="ZeroDivisionError: division by zero"):
            run(works.divide, log, silent)
        with pytest.raises(RunError, match="worker crashed"):
            run(works.crash, log, silent)
        assert run(works.write_natively, log, silent) != first_worker
        started = set(psutil.Process().children(recursive=True)) - before
        assert {"raylet", "gcs_server"} <= {p.name() for p in started if works.alive(p)}

    assert not any(map(works.alive, started))
    assert not Path(environment["RAY_TMPDIR"]).exists()
    assert [report.done for report in reports if report.losses] == list(range(100, 1001, 100))
    assert environment["HOME"] == os.environ["HOME"]
    assert environment["OMP_NUM_THREADS"] == "2"
    assert "s3cret" not in str(environment)
    text = log.read_text()
    for part in ("printed", "warned", "INFO plugin: logged", "return 1 / 0", "native"):
        assert part in text
    assert text.count("last words") == 1  # Ray did not try again
