"""A store of many made-up runs in one ranking, and the queries that a page takes on it."""

import io
import json
import sys
from pathlib import Path

import numpy as np
from sqlalchemy import Engine, event, insert, select

import scenebench_leaderboard
from scenebench.config import resolve
from scenebench.metrics import PROTOCOLS
from scenebench.metrics.estimators import estimator
from scenebench.metrics.statistics import bootstrap
from scenebench.runs.provenance import provenance
from scenebench.store import open_store, tables
from tests.store.samples import finished

SCENES = 141  # as in ScanRefer val
_OUTCOMES = 50  # distinct sets of per-scene scores


def crowd(count: int) -> None:
    """Add `count` synthetic runs, each a row of its own, with a full config and six protocols.

    They are inserted in bulk, since the store's own way takes minutes for thousands.
    """
    rng = np.random.default_rng(0)
    sizes = rng.integers(5, 25, SCENES)
    outcomes = [_outcome(sizes, rng) for _ in range(_OUTCOMES)]
    specs = [resolve(name, "scanrefer-rgb").to_json() for name in ("more", "edgeconv", "gru")]
    about = {"provenance": provenance(), "notes": [], "training_ids": []}
    with open_store() as store:
        model = finished(store, synthetic=True, official=False, parameters=10**6)
        with store._database.transaction() as connection:
            query = select(tables.runs).where(tables.runs.c.id == model.id)
            row = dict(connection.execute(query).mappings().one())
            connection.execute(tables.runs.delete().where(tables.runs.c.id == model.id))
            for number in range(1, count + 1):
                spec = json.loads(json.dumps(specs[number % 3]))
                spec["config"]["train"]["learning_rate"] = (1 + number // 3) * 1e-6
                arrays, scores = outcomes[rng.integers(_OUTCOMES)]
                facts = {"number": number, "id": f"a{number:09}", "name": f"trial-{number}"}
                connection.execute(insert(tables.runs), row | facts | {"method": spec["method"]})
                connection.execute(insert(tables.details), {"run": number, "spec": spec, **about})
                keys = [{"run": number, "protocol": p} for p in PROTOCOLS["scan-captioning"]]
                blob = {"notes": [], "arrays": arrays}
                results = [key | blob | {"position": i} for i, key in enumerate(keys)]
                connection.execute(insert(tables.results), results)
                lines = [key | vars(score) for key in keys for score in scores]
                lines = [line | {"position": i} for i, line in enumerate(lines)]
                connection.execute(insert(tables.scores), lines)


def _outcome(sizes, rng):
    skill = rng.uniform(0.2, 0.6)
    items = {"sizes": sizes}
    for k in (0.25, 0.5):
        items[f"sums@{k}"] = (sizes[:, None] * skill * rng.uniform(0.5, 1.5, (SCENES, 4))).round(2)
    np.savez_compressed(arrays := io.BytesIO(), **items)
    return arrays.getvalue(), bootstrap(estimator(items), sizes, intervals=True)


def queries_of_the_ranking() -> int:
    """The statements that it takes to show the ranking when nothing is remembered."""
    from streamlit.testing.v1 import AppTest

    from scenebench_leaderboard.evidence import _slot

    _slot.cache_clear()
    statements = []

    def note(connection, cursor, statement, *rest):
        statements.append(statement)

    main = sys.modules["__main__"]  # which Streamlit replaces with its script
    event.listen(Engine, "before_cursor_execute", note)
    try:
        app = Path(scenebench_leaderboard.__file__).with_name("app.py")
        shown = AppTest.from_file(app, default_timeout=120).run()
    finally:
        sys.modules["__main__"] = main
        event.remove(Engine, "before_cursor_execute", note)
    assert not shown.exception
    assert any("trial-" in element.proto.body for element in shown.get("html"))
    return len(statements)
