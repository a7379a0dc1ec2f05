"""What an owner reads and writes. Each write names its attempt; a stale one changes nothing."""

import io
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, update

from scenebench.records import Progress, ProtocolResult

from . import tables
from .reader import UNDER_WAY, Reader
from .records import Ending, Held, Usage, listed_scores
from .tables import attempts, curves, details, orders, runs


class Ledger(Reader):
    def held(self, owner: str) -> list[Held]:
        """The owner's runs that are under way, oldest first."""
        parents = runs.alias()
        own = (runs.c[field.name] for field in fields(Held)[:-1])
        query = select(*own, parents.c.status).outerjoin(parents, parents.c.id == runs.c.parent)
        query = query.where(runs.c.owner == owner, runs.c.status.in_(UNDER_WAY))
        return [Held(*row) for row in self._rows(query.order_by(runs.c.number))]

    def terms(self, run_ids: Collection[str] | None = None) -> dict[str, dict[str, Any]]:
        """By id, the terms of those runs, or of all, that can be started again."""
        which = true() if run_ids is None else runs.c.id.in_(run_ids)
        query = select(runs.c.id, orders.c.terms).join(orders).where(which)
        return {row.id: row.terms for row in self._rows(query)}

    def is_current(self, run_id: str, attempt: int) -> bool:
        which = runs.c.id == run_id, runs.c.attempt == attempt, runs.c.status == "running"
        return bool(self._rows(select(runs.c.number).where(*which)))

    def start(
        self, run_id: str, attempt: int, node: str | None = None, gpus: Sequence[str] = ()
    ) -> bool:
        """Begin attempt number `attempt`, unless it was already begun or the run has ended."""
        now = datetime.now(UTC)
        state = {"status": "running", "attempt": attempt, "node": node, "advanced": now}
        with self._database.transaction() as connection:
            number = _update(connection, run_id, attempt - 1, UNDER_WAY, **state, waiting=None)
            if number is not None:
                row = {"run": number, "number": attempt, "node": node, "gpus": list(gpus)}
                connection.execute(insert(attempts), row | {"started": now})
        return number is not None

    def beat(self, run_ids: Collection[str]) -> None:
        """Say that the owner of these runs is alive, whether they run or wait."""
        which = update(runs).where(runs.c.id.in_(run_ids), runs.c.status.in_(UNDER_WAY))
        with self._database.transaction() as connection:
            connection.execute(which.values(heartbeat=datetime.now(UTC)))

    def explain(self, run_ids: Collection[str], waiting: str) -> None:
        """Say what these runs wait for."""
        which = update(runs).where(runs.c.id.in_(run_ids), runs.c.status == "queued")
        with self._database.transaction() as connection:
            connection.execute(which.values(waiting=_storable(waiting)))

    def advance(self, run_id: str, attempt: int, reports: Sequence[Progress]) -> None:
        """Note where the last report stands, and keep those that are points of a curve."""
        last, now = reports[-1], datetime.now(UTC)
        place = {"phase": last.phase, "step": last.done, "steps": last.total, "advanced": now}
        with self._database.transaction() as connection:
            if (number := _update(connection, run_id, attempt, ["running"], **place)) is None:
                return
            for point in (report for report in reports if report.losses):
                key = {"run": number, "phase": point.phase, "step": point.done}
                # A later attempt passes the same steps again.
                connection.execute(delete(curves).filter_by(**key))
                connection.execute(
                    insert(curves).values(**key, steps=point.total, losses=dict(point.losses))
                )

    def finish(
        self,
        run_id: str,
        attempt: int,
        results: Sequence[ProtocolResult],
        usage: Usage,
        provenance: Mapping[str, Any] | None = None,
        identity: str | None = None,
    ) -> bool:
        """Store the results and the finished state together. False if the attempt is stale.

        `provenance` is what only the worker knew. Later submits of that `identity` reuse the run.
        """
        state = {"status": "finished", "peak_memory": usage.peak_memory, "identity": identity}
        with self._database.transaction() as connection:
            spent = _spent(usage.wall_seconds)
            if (
                number := _update(connection, run_id, attempt, ["running"], **state, **spent)
            ) is None:
                return False
            insert_results(connection, number, results)
            close_attempts(connection, [number], "Finished.")
            connection.execute(delete(orders).filter_by(run=number))
            if provenance:
                known = connection.scalar(select(details.c.provenance).filter_by(run=number))
                change = update(details).filter_by(run=number)
                connection.execute(change.values(provenance={**known, **provenance}))
        return True

    def requeue(
        self, run_id: str, attempt: int, reason: str, *, retry: bool, seconds: float = 0
    ) -> None:
        """End an attempt of so many seconds, and let the run wait for another."""
        state = {"status": "queued", "retries": runs.c.retries + int(retry), **_spent(seconds)}
        with self._database.transaction() as connection:
            if (number := _update(connection, run_id, attempt, ["running"], **state)) is not None:
                close_attempts(connection, [number], reason)

    def stop(
        self, run_id: str, attempt: int, status: Ending, error: str, seconds: float = 0
    ) -> None:
        """End a run without results. One that has already ended stays as it is."""
        which = (runs.c.id == run_id) & (runs.c.attempt == attempt)
        self._end_all(which, status, error, **_spent(seconds))

    def abandon(self, owner: str, status: Ending, error: str) -> list[str]:
        """End all of the owner's runs that have not ended, and return their ids."""
        return self._end_all(runs.c.owner == owner, status, error)

    def _end_all(
        self, which: ColumnElement[bool], status: Ending, error: str, **more: Any
    ) -> list[str]:
        change = update(runs).where(which, runs.c.status.in_(UNDER_WAY))
        change = change.values(status=status, error=_storable(error), waiting=None, **more)
        with self._database.transaction() as connection:
            rows = sorted(connection.execute(change.returning(runs.c.number, runs.c.id)))
            close_attempts(connection, [row.number for row in rows], error)
        return [row.id for row in rows]


def close_attempts(connection: Connection, numbers: Collection[int], outcome: str) -> None:
    unended = update(attempts).where(attempts.c.run.in_(numbers), attempts.c.ended.is_(None))
    connection.execute(unended.values(ended=datetime.now(UTC), outcome=_storable(outcome)))


def insert_results(connection: Connection, number: int, results: Sequence[ProtocolResult]) -> None:
    scores: list[dict[str, Any]] = []
    for position, result in enumerate(results):
        key = {"run": number, "protocol": result.protocol}
        arrays = io.BytesIO()
        np.savez_compressed(arrays, allow_pickle=False, **result.items)
        connection.execute(
            insert(tables.results),
            key | {"position": position, "notes": result.notes, "arrays": arrays.getvalue()},
        )
        for score in result.scores:
            scores.append(key | asdict(score) | {"position": len(scores)})
    if scores:
        connection.execute(insert(tables.scores), scores)
        listed = json.dumps(listed_scores({each.protocol: each.scores for each in results}))
        connection.execute(insert(tables.listings), {"run": number, "metrics": listed})


def _update(
    connection: Connection, run_id: str, at_attempt: int, states: Collection[str], **values: Any
) -> int | None:
    """Change a run in one of these states at this attempt. Its number, or None if there is none."""
    which = runs.c.id == run_id, runs.c.attempt == at_attempt, runs.c.status.in_(states)
    change = update(runs).where(*which).values(**values, heartbeat=datetime.now(UTC))
    return connection.execute(change.returning(runs.c.number)).scalar_one_or_none()


def _spent(seconds: float) -> dict[str, Any]:
    return {"wall_seconds": func.coalesce(runs.c.wall_seconds, 0.0) + seconds} if seconds else {}


def _storable(text: str) -> str:
    # PostgreSQL refuses NUL, and both refuse the surrogates of an undecodable file name.
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()
