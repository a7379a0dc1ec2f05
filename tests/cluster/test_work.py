from scenebench.cluster.work import throttled
from scenebench.records import Progress


def test_throttling_keeps_losses_and_the_ends_of_each_phase():
    kept = []
    report = throttled(kept.append, seconds=3600)
    for phase in ("training", "predicting"):
        for step in range(1, 10):
            report(Progress(phase, step, 9, {"a": 1} if (phase, step) == ("training", 4) else {}))
    assert [progress.done for progress in kept] == [1, 4, 9, 1, 9]
