"""What users do to the store: add runs, and cancel, resume or delete them."""

import secrets
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, or_, select, update

from scenebench.errors import InputError
from scenebench.paths import replacing
from scenebench.records import ProtocolResult

from . import tables
from .ledger import Ledger, close_attempts, insert_results
from .reader import STALE_AFTER, UNDER_WAY
from .records import Entry, Facts, NewRun, Run, Usage, run_folder
from .tables import orders, runs

_LONGEST_NAME = 200


def check_name(name: str | None) -> None:
    """Refuse a name that could not be shown on one line, or typed again."""
    if name is not None and not (name.strip() and name.isprintable()):
        raise InputError(f"The name {name!r} is blank or has control characters. Choose another.")
    if name is not None and len(name) > _LONGEST_NAME:
        raise InputError(f"A name has at most {_LONGEST_NAME} characters. Choose a shorter one.")


class Store(Ledger):
    def enqueue(
        self, entries: Sequence[Entry], owner: str | None = None, durable: bool = False
    ) -> None:
        """Store all of a submit's runs as waiting for `owner`, or none of them."""
        state = {"status": "queued", "attempt": 0, "owner": owner, "durable": durable}
        with self._database.transaction() as connection:
            for entry in entries:
                if entry.reused:
                    _reuse(connection, entry)
                    continue
                number = _insert(connection, entry.run, id=entry.id, group=entry.group, **state)
                if entry.terms is not None:
                    connection.execute(insert(orders), {"run": number, "terms": entry.terms})

    def cancel(self, run_ids: Collection[str]) -> list[str]:
        """End those that are under way, and return their ids. Their owners then stop them."""
        return self._end_all(runs.c.id.in_(run_ids), "cancelled", "Cancelled.")

    def resume(
        self, terms: Mapping[str, Mapping[str, Any]], owner: str, durable: bool = False
    ) -> None:
        """Queue runs again under new terms, by id. None may be finished or have a live owner."""
        state = {"status": "queued", "owner": owner, "durable": durable, "retries": 0}
        with self._database.transaction() as connection:
            for run_id, new in terms.items():
                which = runs.c.id == run_id, runs.c.status != "finished", _unowned()
                change = update(runs).where(*which).returning(runs.c.number)
                change = change.values(**state, error=None, heartbeat=datetime.now(UTC))
                if (number := connection.scalar(change)) is None:
                    raise InputError(f"Run {run_id} is under way or finished. Leave it be.")
                close_attempts(connection, [number], "Its process was gone.")
                connection.execute(update(orders).filter_by(run=number).values(terms=new))

    def delete(self, run_ids: Collection[str]) -> None:
        """Forget the runs and remove their folders, unless one is still needed."""
        with self._database.transaction() as connection:
            gone = delete(runs).where(runs.c.id.in_(run_ids), ~_awaited()).returning(runs.c.id)
            kept = set(run_ids) - set(connection.scalars(gone))
            heirs = select(runs.c.parent, runs.c.id).where(runs.c.parent.in_(run_ids), _awaited())
            if heir := connection.execute(heirs.where(runs.c.id.not_in(run_ids))).first():
                raise InputError(
                    f"Run {heir.id} has not ended, and starts from run {heir.parent}. Wait for it, "
                    f"or end it with: platform cancel {heir.id}"
                )
            if busy := connection.scalar(select(runs.c.id).where(runs.c.id.in_(kept))):
                raise InputError(f"Run {busy} has not ended. End it with: platform cancel {busy}")
        for run_id in run_ids:
            with suppress(FileNotFoundError):  # it never started
                shutil.rmtree(run_folder(run_id))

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
        run_id = new_id()
        folder = run_folder(run_id)
        folder.mkdir(parents=True)
        try:
            with replacing(folder / "predictions.json") as partial:
                save_predictions(partial)
            with self._database.transaction() as connection:
                state = {"id": run_id, "status": "finished", "attempt": 1, **asdict(usage)}
                insert_results(connection, _insert(connection, new, **state), results)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return self.find(run_id)


def new_id() -> str:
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


def _reuse(connection: Connection, entry: Entry) -> None:
    """Put a finished run in the entry's group, and let the entry's name find it."""
    change = update(runs).where(runs.c.id == entry.id).returning(runs.c.number, runs.c.name)
    change = change.values(
        group=func.coalesce(runs.c.group, entry.group),
        name=func.coalesce(runs.c.name, entry.run.name),
    )
    if (row := connection.execute(change).first()) is None:
        raise InputError(f"Run {entry.id} was deleted as it was being reused. Submit again.")
    if entry.run.name not in (None, row.name):
        alias = {"run": row.number, "name": entry.run.name}
        connection.execute(delete(tables.aliases).filter_by(**alias))
        connection.execute(insert(tables.aliases), alias)


def _unowned() -> ColumnElement[bool]:
    stale = datetime.now(UTC) - STALE_AFTER
    return or_(runs.c.status.not_in(UNDER_WAY), runs.c.heartbeat < stale)


def _awaited() -> ColumnElement[bool]:
    """Whether a run has a live owner, or waits for its cluster's next head."""
    return or_(~_unowned(), and_(runs.c.durable, runs.c.status.in_(UNDER_WAY)))
