from pathlib import Path

from scenebench.records import ProtocolResult, Score
from scenebench.store import Spread, open_store
from scenebench_leaderboard.ranking import metrics, rank
from tests.store.samples import USAGE, finished, new_run, seed_group


def test_groups_rank_by_their_mean_and_ties_share_a_rank():
    with open_store() as store:
        boxes_only = ProtocolResult("vote2cap", (Score("map@0.5", 99.0),), (), {})
        store.record(new_run(method="detector"), [boxes_only], USAGE, Path.touch)
        seed_group(store, [10.0, 50.0, 30.0, None], method="seeds")
        finished(store, 40.0, method="a")
        finished(store, 40.0, method="b")
        runs = store.ranked(store.cohorts()[0], "vote2cap")

    rows = rank(runs, "vote2cap", "cider@0.5")
    assert [(row.rank, row.group.runs[0].method, row.interval) for row in rows] == [
        (1, "a", (38, 43)),
        (1, "b", (38, 43)),
        (3, "seeds", None),
        (None, "detector", None),
    ]
    assert rows[2].spreads["cider@0.5"] == Spread(30.0, 20.0)
    assert metrics(runs, "vote2cap") == ["map@0.5", "cider@0.5"]
