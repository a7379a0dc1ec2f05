import sys

from scenebench.cli.progress import Meter
from scenebench.records import Progress


def train(steps):
    """Report a step a second."""
    with Meter(clock=iter(range(steps)).__next__) as meter:
        for step in range(1, steps + 1):
            meter.report(Progress("training", step, steps, {"a": 1.0, "b": 0.5}))


def test_a_pipe_gets_a_few_plain_lines_with_the_time_left(capsys):
    train(21)
    assert capsys.readouterr() == (
        "",
        "training 2/21, loss 1.500, 0:00:19 left\n"
        "training 17/21, loss 1.500, 0:00:04 left\n"
        "training 21/21, loss 1.500, took 0:00:20\n",
    )


def test_a_terminal_gets_a_bar_and_its_cursor_back(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    train(5)
    err = capsys.readouterr().err
    assert "━" in err
    assert "training 3/5, loss 1.500, 0:00:02 left" in err
    assert err.rindex("\x1b[?25h") > err.rindex("\x1b[?25l")
