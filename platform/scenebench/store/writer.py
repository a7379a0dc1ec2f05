"""Writes. Those about a run under way name its attempt, and a stale attempt changes nothing."""

import io
import secrets
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, insert, update

from scenebench.errors import InputError
from scenebench.paths import replacing
from scenebench.records import Progress, ProtocolResult

from . import tables
from .reader import UNDER_WAY, Reader
from .records import Ending, Facts, NewRun, Run, Usage, run_folder
from .tables import curves, runs

_LONGEST_NAME = 200


def check_name(name: str | None) -> None:
    """Refuse a name that could not be shown on one line, or typed again."""
    if name is not None and not (name.strip() and name.isprintable()):
        raise InputError(f"The name {name!r} is blank or has control characters. Choose another.")
    if name is not None and len(name) > _LONGEST_NAME:
        raise InputError(f"A name has at most {_LONGEST_NAME} characters. Choose a shorter one.")


class Store(Reader):
    def queue(self, new_runs: Sequence[NewRun]) -> list[Run]:
        """Store runs as waiting. Several form a group."""
        group = _new_id() if len(new_runs) > 1 else None
        ids = [_new_id() for _ in new_runs]
        with self._database.transaction() as connection:
            for run_id, new in zip(ids, new_runs, strict=True):
                _insert(connection, new, id=run_id, group=group, status="queued", attempt=0)
        return self._runs(runs.c.id.in_(ids))

    def start(self, run_id: str, attempt: int) -> bool:
        """Begin attempt number `attempt`, unless it was already begun or the run has ended."""
        with self._database.transaction() as connection:
            number = _update(connection, run_id, attempt - 1, status="running", attempt=attempt)
        return number is not None

    def beat(self, run_ids: Collection[str]) -> None:
        """Say that the owner of these runs is alive, whether they run or wait."""
        which = update(runs).where(runs.c.id.in_(run_ids), runs.c.status.in_(UNDER_WAY))
        with self._database.transaction() as connection:
            connection.execute(which.values(heartbeat=datetime.now(UTC)))

    def advance(self, run_id: str, attempt: int, reports: Sequence[Progress]) -> None:
        """Note where the last report stands, and keep those that are points of a curve."""
        last = reports[-1]
        place = {"phase": last.phase, "step": last.done, "steps": last.total}
        with self._database.transaction() as connection:
            if (number := _update(connection, run_id, attempt, **place)) is None:
                return
            for point in (report for report in reports if report.losses):
                key = {"run": number, "phase": point.phase, "step": point.done}
                # A later attempt passes the same steps again.
                connection.execute(delete(curves).filter_by(**key))
                connection.execute(
                    insert(curves).values(**key, steps=point.total, losses=dict(point.losses))
                )

    def finish(
        self, run_id: str, attempt: int, results: Sequence[ProtocolResult], usage: Usage
    ) -> bool:
        """Store the results and the finished state together. False if the attempt is stale."""
        with self._database.transaction() as connection:
            number = _update(connection, run_id, attempt, status="finished", **asdict(usage))
            if number is not None:
                _insert_results(connection, number, results)
        return number is not None

    def stop(self, run_id: str, attempt: int, status: Ending, error: str) -> None:
        """End a run without results. One that has already ended stays as it is."""
        # PostgreSQL refuses NUL, and both refuse the surrogates of an undecodable file name.
        error = error.replace("\0", "\\0").encode(errors="backslashreplace").decode()
        with self._database.transaction() as connection:
            _update(connection, run_id, attempt, status=status, error=error)

    def record(
        self,
        new: NewRun,
        results: Sequence[ProtocolResult],
        usage: Usage,
        save_predictions: Callable[[Path], object],
    ) -> Run:
        """Store a run that is already finished, whole or not at all.

        `save_predictions` is given the path to write the run's `predictions.json` to.
        """
        run_id = _new_id()
        folder = run_folder(run_id)
        folder.mkdir(parents=True)
        try:
            with replacing(folder / "predictions.json") as partial:
                save_predictions(partial)
            with self._database.transaction() as connection:
                state = {"id": run_id, "status": "finished", "attempt": 1, **asdict(usage)}
                _insert_results(connection, _insert(connection, new, **state), results)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return self.find(run_id)


def _new_id() -> str:
    # A letter first, and no "e": spreadsheets and YAML read "12e345678901" as a number.
    return secrets.choice("abcdf") + "".join(secrets.choice("0123456789abcdf") for _ in range(9))


def _insert(connection: Connection, new: NewRun, **state: Any) -> int:
    check_name(new.name)
    now = datetime.now(UTC)
    facts = {field.name: getattr(new, field.name) for field in fields(Facts)}
    row = insert(runs).values(**facts, **state, created=now, heartbeat=now)
    number: int = connection.execute(row.returning(runs.c.number)).scalar_one()
    connection.execute(
        insert(tables.details).values(
            run=number,
            spec=dict(new.spec),
            provenance=dict(new.provenance),
            notes=new.notes,
            training_ids=sorted(new.training_ids),
        )
    )
    return number


def _update(connection: Connection, run_id: str, at_attempt: int, **values: Any) -> int | None:
    """Change a run that is under way at this attempt. Its number, or None if there is none."""
    which = runs.c.id == run_id, runs.c.attempt == at_attempt, runs.c.status.in_(UNDER_WAY)
    change = update(runs).where(*which).values(**values, heartbeat=datetime.now(UTC))
    return connection.execute(change.returning(runs.c.number)).scalar_one_or_none()


def _insert_results(connection: Connection, number: int, results: Sequence[ProtocolResult]) -> None:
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
