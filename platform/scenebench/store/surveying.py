"""Queries over many runs at once. Each takes a fixed number of statements."""

import io
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, and_, false, func, select

from scenebench.records import Setting

from .reader import UNDER_WAY, Reader
from .records import Run
from .tables import details, results, runs, scores

Document = Mapping[str, Any]


class Surveyor(Reader):
    def __init__(self, store: Reader) -> None:
        super().__init__(store._database)

    def stamp(self) -> tuple[object, ...]:
        """Changes whenever a run finishes, or a finished one is deleted, grouped or named."""
        query = select(func.count(), func.max(runs.c.heartbeat), func.sum(runs.c.number))
        query = query.add_columns(func.count(runs.c.group), func.count(runs.c.name))
        query = query.add_columns(func.count(runs.c.group.distinct()))
        return self.location, *self._rows(query.where(runs.c.status == "finished"))[0]

    def finished(self, fingerprint: str, setting: Setting) -> list[Run]:
        """The finished runs on that data, oldest first, without their scores."""
        return self._runs(_finished(fingerprint, setting), false())

    def metrics(self, fingerprint: str, setting: Setting, protocol: str) -> list[str]:
        """Those that any finished run on that data has, in the order in which runs list them."""
        query = select(scores.c.name).where(scores.c.protocol == protocol)
        query = query.where(scores.c.run.in_(_numbers(fingerprint, setting)))
        query = query.group_by(scores.c.name).order_by(func.max(scores.c.position), scores.c.name)
        return [row.name for row in self._rows(query)]

    def values(
        self, fingerprint: str, setting: Setting, protocol: str, metric: str
    ) -> dict[str, float]:
        """One metric of each finished run on that data that has it."""
        query = (
            select(runs.c.id, scores.c.value).join(scores).where(_finished(fingerprint, setting))
        )
        rows = self._rows(query.where(scores.c.protocol == protocol, scores.c.name == metric))
        return {row[0]: row[1] for row in rows}

    def scored(self, run_ids: Collection[str], protocol: str) -> dict[str, Run]:
        """A few runs by id, with their scores under one protocol."""
        return {r.id: r for r in self._runs(runs.c.id.in_(run_ids), scores.c.protocol == protocol)}

    def specs(self, fingerprint: str, setting: Setting) -> Iterator[tuple[str, Document]]:
        """The id and spec of each finished run on that data, never all in memory at once."""
        yield from self._stream(_finished(fingerprint, setting), details.c.spec)

    def described(
        self, fingerprint: str, setting: Setting
    ) -> Iterator[tuple[Run, Document, Document]]:
        """Each finished run on that data, without its scores, with its spec and provenance."""
        which = _finished(fingerprint, setting)
        found = {run.id: run for run in self.finished(fingerprint, setting)}
        for run_id, spec, provenance in self._stream(which, details.c.spec, details.c.provenance):
            if run_id in found:  # or else it has finished since
                yield found[run_id], spec, provenance

    def parents_groups(self) -> dict[str, str]:
        """The group of each run that is in one, and that another starts from."""
        parents = select(runs.c.parent).correlate(None)
        which = runs.c.id.in_(parents), runs.c.group.is_not(None)
        return {r.id: r.group for r in self._rows(select(runs.c.id, runs.c.group).where(*which))}

    def items(
        self, run_ids: Collection[str], protocol: str
    ) -> dict[str, Mapping[str, NDArray[Any]]]:
        """Each run's per-item scores. An array is unpacked whenever it is asked for."""
        query = select(runs.c.id, results.c.arrays).join(runs)
        rows = self._rows(query.where(runs.c.id.in_(run_ids), results.c.protocol == protocol))
        return {row.id: np.load(io.BytesIO(row.arrays), allow_pickle=False) for row in rows}

    def under_way(self) -> list[Run]:
        """Waiting and running runs, oldest first, and those whose owner has fallen silent."""
        return self._runs(runs.c.status.in_(UNDER_WAY), false())

    def ended(self, limit: int) -> list[Run]:
        """The runs that ended last, the latest first, without their scores."""
        query = select(runs.c.id).where(runs.c.status.not_in(UNDER_WAY))
        latest = query.order_by(runs.c.heartbeat.desc()).limit(limit).correlate(None)
        found = self._runs(runs.c.id.in_(latest), false())
        return sorted(found, key=lambda run: run.heartbeat, reverse=True)

    def _stream(self, which: ColumnElement[bool], *columns: ColumnElement[Any]) -> Iterator[Any]:
        query = select(runs.c.id, *columns).select_from(details.join(runs)).where(which)
        with self._database.transaction() as connection:
            yield from connection.execute(query.order_by(runs.c.number))


def _numbers(fingerprint: str, setting: Setting) -> Select[int]:
    return select(runs.c.number).where(_finished(fingerprint, setting))


def _finished(fingerprint: str, setting: Setting) -> ColumnElement[bool]:
    return and_(
        runs.c.status == "finished",
        runs.c.evaluation_fingerprint == fingerprint,
        runs.c.setting == setting,
    )
