"""Runs for tests to store."""

from pathlib import Path

import numpy as np

from scenebench.records import ProtocolResult, Score
from scenebench.store import Entry, NewRun, Usage, new_id

USAGE = Usage(wall_seconds=1.5, peak_memory=5_000_000_000)


def new_run(**changes):
    facts = {
        "method": "more",
        "origin": "trained",
        "task": "scan-captioning",
        "dataset": "scanrefer",
        "split": "val",
        "setting": "detected",
        "synthetic": False,
        "official": True,
        "evaluation_fingerprint": "f00d",
        "seed": 0,
    }
    return NewRun(**facts | changes)


def results(cider=40.0):
    """Two protocols. `strict` scores half of `vote2cap`."""
    return tuple(
        ProtocolResult(
            protocol,
            (Score("map@0.5", 30.0), Score("cider@0.5", value, value - 2, value + 3)),
            (f"about {protocol}",),
            {"scenes": np.array(["scene0", "scène1"]), "cider@0.5": np.array([[0.25, 1.5]])},
        )
        for protocol, value in (("vote2cap", cider), ("strict", cider / 2))
    )


def finished(store, cider=40.0, **changes):
    return store.record(new_run(**changes), results(cider), USAGE, Path.touch)


def queued(store, new_runs):
    """Store runs as waiting, with no owner. Several form a group."""
    group = new_id() if len(new_runs) > 1 else None
    entries = [Entry(id=new_id(), run=new, group=group) for new in new_runs]
    store.enqueue(entries)
    return store.these([entry.id for entry in entries])


def seed_group(store, ciders, **changes):
    """A run for each value, which fails where the value is None."""
    runs = queued(store, [new_run(seed=seed, **changes) for seed in range(len(ciders))])
    for run, cider in zip(runs, ciders, strict=True):
        store.start(run.id, 1)
        if cider is None:
            store.stop(run.id, 1, "failed", "the loss is NaN")
        else:
            store.finish(run.id, 1, results(cider), USAGE)
    return runs
