"""The schema. A change here needs a migration, and a new `REVISION`."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

REVISION = 3  # that of the newest migration


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so neither database is given one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Document(TypeDecorator[Any]):
    """JSON as text, since PostgreSQL's own type refuses the infinity that an option may hold."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return json.loads(value)


def _run_key() -> Column[int]:
    return Column("run", Integer, ForeignKey("runs.number", ondelete="CASCADE"), primary_key=True)


# Named constraints let later migrations alter them on SQLite.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True),  # the order of submission
    Column("id", Text, nullable=False, index=True, unique=True),
    Column("name", Text, index=True),
    Column("group", Text, index=True),
    Column("parent", Text),
    Column("method", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("dataset", Text, nullable=False),
    Column("split", Text, nullable=False),
    Column("setting", Text, nullable=False),
    Column("synthetic", Boolean, nullable=False),
    Column("official", Boolean, nullable=False),
    Column("model_labelled", Boolean, nullable=False),
    Column("self_critical", Boolean, nullable=False),
    Column("substitute_input", Boolean, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Column("partition", Integer),
    Column("train_fingerprint", Text),
    Column("evaluation_fingerprint", Text, nullable=False),
    Column("seed", BigInteger),
    Column("parameters", BigInteger),
    Column("status", Text, nullable=False, index=True),
    Column("attempt", Integer, nullable=False),
    Column("created", Moment, nullable=False),
    Column("heartbeat", Moment, nullable=False),
    Column("phase", Text),
    Column("step", BigInteger),
    Column("steps", BigInteger),
    Column("error", Text),
    Column("wall_seconds", Double),
    Column("peak_memory", BigInteger),
    Column("owner", Text),  # a cluster's queue, or one submit
    Column("durable", Boolean, nullable=False, server_default=false()),
    Column("retries", Integer, nullable=False, server_default="0"),
    Column("node", Text),
    Column("waiting", Text),
    Column("advanced", Moment),
    Column("identity", Text, index=True),  # of its spec, code and data, for reuse
    Index(None, "evaluation_fingerprint", "setting"),
)

# What an owner needs to start a run again. A finished run has none.
orders = Table("orders", metadata, _run_key(), Column("terms", Document, nullable=False))

attempts = Table(
    "attempts",
    metadata,
    _run_key(),
    Column("number", Integer, primary_key=True),
    Column("node", Text),
    Column("gpus", Document, nullable=False),
    Column("started", Moment, nullable=False),
    Column("ended", Moment),
    Column("outcome", Text),
)

# The names under which a run was submitted again, and reused.
aliases = Table("aliases", metadata, _run_key(), Column("name", Text, primary_key=True, index=True))

details = Table(
    "details",
    metadata,
    _run_key(),
    Column("spec", Document, nullable=False),
    Column("provenance", Document, nullable=False),
    Column("notes", Document, nullable=False),
    Column("training_ids", Document, nullable=False),
)

curves = Table(
    "curves",
    metadata,
    _run_key(),
    Column("phase", Text, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("steps", BigInteger, nullable=False),
    Column("losses", Document, nullable=False),
)

results = Table(
    "results",
    metadata,
    _run_key(),
    Column("protocol", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("notes", Document, nullable=False),
    Column("arrays", LargeBinary, nullable=False),  # `ProtocolResult.items`, as an .npz file
)

scores = Table(
    "scores",
    metadata,
    _run_key(),
    Column("protocol", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", Integer, nullable=False),  # among all the scores of the run
    Column("value", Double, nullable=False),
    Column("low", Double),
    Column("high", Double),
)

# A run's scores once more, as JSON. Encoding those of 10,000 runs anew takes seconds.
listings = Table("listings", metadata, _run_key(), Column("metrics", Text, nullable=False))
