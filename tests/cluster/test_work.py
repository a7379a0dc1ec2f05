import sys

import pytest
import torch

from scenebench.cluster import Grant, in_this_process
from scenebench.cluster.work import throttled
from scenebench.errors import RunError
from scenebench.records import Progress, silent
from tests.cluster import works


def test_output_goes_to_the_log_and_stderr_but_never_to_stdout(tmp_path, capsys):
    with in_this_process(Grant(1, 0)) as run:
        run(works.chatter, tmp_path / "log", silent)
    assert capsys.readouterr() == ("", "printed\nwarned\n")
    text = (tmp_path / "log").read_text()
    assert text.startswith("printed\nwarned\n")
    assert text.endswith("INFO plugin: logged\n")


def test_torch_has_the_granted_threads_for_the_run_alone(tmp_path):
    before = torch.get_num_threads()
    with in_this_process(Grant(before + 1, 0)) as run:
        assert run(lambda _: torch.get_num_threads(), tmp_path / "log", silent) == before + 1
    assert torch.get_num_threads() == before


def test_work_that_exits_is_a_failed_run(tmp_path):
    with in_this_process(Grant(1, 0)) as run, pytest.raises(RunError, match="SystemExit: 3"):
        run(lambda _: sys.exit(3), tmp_path / "log", silent)
    assert "Traceback" in (tmp_path / "log").read_text()


def test_throttling_keeps_losses_and_the_ends_of_each_phase():
    kept = []
    report = throttled(kept.append, seconds=3600)
    for phase in ("training", "predicting"):
        for step in range(1, 10):
            report(Progress(phase, step, 9, {"a": 1} if (phase, step) == ("training", 4) else {}))
    assert [progress.done for progress in kept] == [1, 4, 9, 1, 9]
