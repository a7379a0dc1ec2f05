"""The durable queue: owners, terms and attempts, and what reuse needs."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("runs", sa.Column("owner", sa.Text))
    op.add_column(
        "runs", sa.Column("durable", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("runs", sa.Column("retries", sa.Integer, nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("node", sa.Text))
    op.add_column("runs", sa.Column("waiting", sa.Text))
    op.add_column("runs", sa.Column("advanced", sa.DateTime))
    op.add_column("runs", sa.Column("identity", sa.Text))
    op.create_index("ix_runs_status", "runs", ["status"])
    op.create_index("ix_runs_identity", "runs", ["identity"])
    _table_of_runs("orders", [], sa.Column("terms", sa.Text, nullable=False))
    _table_of_runs(
        "attempts",
        ["number"],
        sa.Column("number", sa.Integer),
        sa.Column("node", sa.Text),
        sa.Column("gpus", sa.Text, nullable=False),
        sa.Column("started", sa.DateTime, nullable=False),
        sa.Column("ended", sa.DateTime),
        sa.Column("outcome", sa.Text),
    )
    _table_of_runs("aliases", ["name"], sa.Column("name", sa.Text))
    op.create_index("ix_aliases_name", "aliases", ["name"])


def _table_of_runs(name: str, key: list[str], *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("run", sa.Integer),
        *columns,
        sa.PrimaryKeyConstraint("run", *key, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["run"], ["runs.number"], f"fk_{name}_run", ondelete="CASCADE"),
    )
