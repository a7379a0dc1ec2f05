"""Queries. Each takes a fixed number of statements, however many runs there are."""

import io
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Executable,
    Row,
    Select,
    Table,
    and_,
    func,
    or_,
    select,
    true,
    tuple_,
)

from scenebench.errors import InputError
from scenebench.metrics import PROTOCOLS, task_of
from scenebench.records import Progress, ProtocolResult, Score

from . import tables
from .connection import Database
from .groups import Group, grouped
from .records import Attempt, Cohort, Details, Run
from .tables import results, runs, scores

STALE_AFTER = timedelta(seconds=45)
UNDER_WAY = ("queued", "running")
NO_HEAD = "its cluster's head, which is down"
_SILENT = "Its process stopped sending heartbeats."
_COLUMNS = [field.name for field in fields(Run) if field.name != "scores"]


class Reader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.location = database.location  # safe to show

    def close(self) -> None:
        """For a process that is about to be killed: let other hosts have the store at once."""
        self._database.engine.dispose()

    def apply[*Given, T](self, function: Callable[[Reader, *Given], T], *arguments: *Given) -> T:
        """Call `function` with this store. For a head's store that happens on the head."""
        return function(self, *arguments)

    def count(self) -> int:
        return int(self._rows(select(func.count()).select_from(runs))[0][0])

    def runs(self, *, limit: int | None = None, every_protocol: bool = True) -> list[Run]:
        """Runs, oldest first: all, or the newest `limit` and the rest of their groups.

        Without `every_protocol`, only the scores of each run's first protocol are read.
        """
        which: ColumnElement[bool] = true()
        newest = select(runs.c.number).order_by(runs.c.number.desc()).limit(limit)
        if limit is not None and (rows := self._rows(newest)):
            recent = runs.c.number >= rows[-1].number
            groups = select(runs.c.group).where(recent).correlate(None)
            which = or_(recent, runs.c.group.in_(groups))
        if every_protocol:
            return self._runs(which)
        firsts = select(results.c.run, results.c.protocol).where(results.c.position == 0)
        return self._runs(which, tuple_(scores.c.run, scores.c.protocol).in_(firsts))

    def listing(self) -> list[tuple[Run, str]]:
        """Every run, oldest first and without scores, beside `listed_scores` of them as JSON."""
        query = select(tables.listings.c.metrics, *(runs.c[name] for name in _COLUMNS))
        rows = self._rows(
            query.select_from(runs.outerjoin(tables.listings)).order_by(runs.c.number)
        )
        stale = datetime.now(UTC) - STALE_AFTER
        return [
            (_run(dict(zip(_COLUMNS, values, strict=True)), {}, stale), metrics or "[]")
            for metrics, *values in rows
        ]

    def find_group(self, reference: str) -> Group:
        """The group or the single run that an id, a name or a unique prefix of an id names."""
        if not reference or not reference.isprintable():
            raise InputError(f"{reference!r} is not a run. `platform runs` lists them.")
        if found := self._runs(runs.c.id == reference):
            return Group(reference, tuple(found))
        matches = grouped(self._runs(runs.c.group == reference))
        if not matches:
            also = select(tables.aliases.c.run).where(tables.aliases.c.name == reference)
            named = grouped(self._runs(or_(runs.c.name == reference, runs.c.number.in_(also))))
            # A run that was tried again under the same name replaces its failures.
            alive = ("finished", *UNDER_WAY)
            matches = [group for group in named if any(run.status in alive for run in group.runs)]
            matches = matches or named[-1:]
        if not matches:
            singles = self._runs(runs.c.id.startswith(reference, autoescape=True))
            matches = [Group(run.id, (run,)) for run in singles]
            matches += grouped(self._runs(runs.c.group.startswith(reference, autoescape=True)))
        if not matches:
            raise InputError(
                f"No run in {self.location} has the id or name {reference!r}. "
                "`platform runs` lists them."
            )
        if len(matches) > 1:
            ids = ", ".join(group.id for group in matches[-5:])
            raise InputError(
                f"{reference!r} matches {len(matches)} runs. Give an id; the newest are {ids}."
            )
        return matches[0]

    def find(self, reference: str) -> Run:
        """As `find_group`, where only one run will do."""
        members = self.find_group(reference).runs
        if len(members) > 1:
            ids = ", ".join(f"{run.id} (seed {run.seed})" for run in members)
            raise InputError(f"{reference!r} is a group of seeds. Give one of its runs: {ids}.")
        return members[0]

    def these(self, run_ids: Collection[str]) -> list[Run]:
        """Those of the runs that are still stored."""
        return self._runs(runs.c.id.in_(run_ids))

    def identical(self, identity: str) -> list[Run]:
        """The finished runs of that spec, code and data."""
        return self._runs(and_(runs.c.identity == identity, runs.c.status == "finished"))

    def attempts(self, run_id: str) -> list[Attempt]:
        rows = self._rows(_rows_of(tables.attempts, run_id).order_by(tables.attempts.c.number))
        return [Attempt(*row[1:]) for row in rows]

    def details(self, run_id: str) -> Details:
        (row,) = self._rows(_rows_of(tables.details, run_id))
        return Details(
            spec=row.spec,
            provenance=row.provenance,
            notes=tuple(row.notes),
            training_ids=frozenset(row.training_ids),
        )

    def curves(self, run_id: str) -> list[Progress]:
        """The points of the learning curves, by phase and step."""
        query = _rows_of(tables.curves, run_id).order_by(tables.curves.c.phase, "step")
        return [Progress(row.phase, row.step, row.steps, row.losses) for row in self._rows(query)]

    def results(self, run_id: str) -> tuple[ProtocolResult, ...]:
        """The results as they were stored, per-item scores included. Empty unless finished."""
        rows = self._rows(_rows_of(results, run_id).order_by("position"))
        by_protocol = self.find(run_id).scores
        return tuple(
            ProtocolResult(
                row.protocol,
                by_protocol.get(row.protocol, ()),
                tuple(row.notes),
                dict(np.load(io.BytesIO(row.arrays), allow_pickle=False)),
            )
            for row in rows
        )

    def cohorts(self) -> list[Cohort]:
        """The cohorts that have a finished run, the one with the newest run first.

        A run that is scored under two tasks is in a cohort of each.
        """
        key = results.c.protocol, runs.c.evaluation_fingerprint, runs.c.setting
        names = (func.min(runs.c[name]) for name in ("dataset", "split", "partition"))
        query = select(*key, *names).select_from(results.join(runs)).group_by(*key)
        query = query.order_by(func.max(runs.c.number).desc(), func.max(results.c.position))
        found: dict[object, Cohort] = {}
        for protocol, *facts in self._rows(query):
            cohort = Cohort(task_of(protocol), *facts)
            found.setdefault((cohort.task, cohort.evaluation_fingerprint, cohort.setting), cohort)
        return list(found.values())

    def protocols(self, cohort: Cohort) -> list[str]:
        """The protocols that the cohort's runs were scored under, the default first."""
        query = select(results.c.protocol).join(runs).where(_in(cohort)).group_by("protocol")
        found = {row.protocol for row in self._rows(query)}
        return [protocol for protocol in PROTOCOLS[cohort.task] if protocol in found]

    def ranked(self, cohort: Cohort, protocol: str) -> list[Run]:
        """The cohort's runs that have scores under `protocol`, with those scores alone."""
        return [run for run in self._runs(_in(cohort), scores.c.protocol == protocol) if run.scores]

    def _rows(self, query: Executable) -> list[Row[*tuple[Any, ...]]]:
        with self._database.transaction() as connection:
            return list(connection.execute(query).all())

    def _runs(self, which: ColumnElement[bool], *which_scores: ColumnElement[bool]) -> list[Run]:
        # Runs first: one that was finished by then is sure to have its scores.
        query = select(runs.c.number, *(runs.c[name] for name in _COLUMNS))
        rows = self._rows(query.where(which).order_by(runs.c.number))
        if not rows:
            return []
        query = select(scores).where(scores.c.run.in_(select(runs.c.number).where(which)))
        found: dict[int, dict[str, list[Score]]] = defaultdict(lambda: defaultdict(list))
        with self._database.transaction() as connection:
            for number, under, name, _, value, low, high in connection.execute(
                query.where(*which_scores).order_by(scores.c.run, scores.c.position)
            ):
                found[number][under].append(Score(name, value, low, high))
        stale = datetime.now(UTC) - STALE_AFTER
        return [
            _run(dict(zip(_COLUMNS, values, strict=True)), found[number], stale)
            for number, *values in rows
        ]


def _run(values: dict[str, Any], found: dict[str, list[Score]], stale: datetime) -> Run:
    if values["status"] in UNDER_WAY and values["heartbeat"] < stale:
        if values["durable"] and values["status"] == "queued":
            values["waiting"] = NO_HEAD
        else:
            values |= {"status": "interrupted", "error": _SILENT, "waiting": None}
    if values["status"] != "finished":
        found = {}
    return Run(**values, scores={protocol: tuple(each) for protocol, each in found.items()})


def _rows_of(table: Table, run_id: str) -> Select[*tuple[Any, ...]]:
    return select(table).join(runs).where(runs.c.id == run_id)


def _in(cohort: Cohort) -> ColumnElement[bool]:
    return and_(
        runs.c.status == "finished",
        runs.c.evaluation_fingerprint == cohort.evaluation_fingerprint,
        runs.c.setting == cohort.setting,
    )
