"""The benchmark runner, on a pretend clock and made-up rows."""

import sys
from dataclasses import replace

import pytest
import torch

from benchmarks import __main__ as runner
from benchmarks import kernels, timing

ROW = timing.Comparison(work="a|b", peer="p", ours=2, theirs=3000, unit="ms", ratio=3, target=2)


def test_calls_take_turns_on_equal_threads_and_the_warm_up_is_not_counted(monkeypatch):
    clock, log = [0], []
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])

    def taking(name, *seconds):
        durations = iter(seconds)

        def call():
            log.append((name, torch.get_num_threads()))
            clock[0] += next(durations)

        return call

    before = torch.get_num_threads()
    ours, theirs = taking("ours", 99, 1, 3), taking("theirs", 0, 6, 6)
    row = timing.compare_times("work", "peer", ours, theirs, target=4, repeats=2, threads=3)
    assert log == [("ours", 3), ("theirs", 3)] * 3
    assert (row.ours, row.theirs, row.ratio, row.missed) == (2000, 6000, 3, True)
    assert torch.get_num_threads() == before


def test_the_table_marks_missed_targets():
    rows = [ROW, replace(ROW, target=5), replace(ROW, target=None, remark="r")]
    assert runner.table(rows).splitlines()[2:] == [
        r"| a\|b | p | 2 ms | 3,000 ms | 3x | 2x |  |",
        r"| a\|b | p | 2 ms | 3,000 ms | 3x | 5x, **missed** |  |",
        r"| a\|b | p | 2 ms | 3,000 ms | 3x |  | r |",
    ]


def test_a_failing_benchmark_still_prints_its_earlier_rows(monkeypatch, capsys):
    def comparisons(data):
        yield ROW
        raise MemoryError

    monkeypatch.setattr(kernels, "comparisons", comparisons)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "kernels"])
    with pytest.raises(MemoryError):
        runner.main()
    assert runner.table([ROW]) + "\n\nHardware: " in capsys.readouterr().out


def test_a_module_that_is_no_benchmark_is_refused(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["benchmarks", "timing"])
    with pytest.raises(SystemExit):
        runner.main()
    assert "no benchmark 'timing'" in capsys.readouterr().err
