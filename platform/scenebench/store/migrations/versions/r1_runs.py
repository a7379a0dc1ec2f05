"""Runs, with their details, learning curves, results and scores."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("number", sa.Integer),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("group", sa.Text),
        sa.Column("parent", sa.Text),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("dataset", sa.Text, nullable=False),
        sa.Column("split", sa.Text, nullable=False),
        sa.Column("setting", sa.Text, nullable=False),
        sa.Column("synthetic", sa.Boolean, nullable=False),
        sa.Column("official", sa.Boolean, nullable=False),
        sa.Column("model_labelled", sa.Boolean, nullable=False),
        sa.Column("self_critical", sa.Boolean, nullable=False),
        sa.Column("substitute_input", sa.Boolean, nullable=False),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.Column("partition", sa.Integer),
        sa.Column("train_fingerprint", sa.Text),
        sa.Column("evaluation_fingerprint", sa.Text, nullable=False),
        sa.Column("seed", sa.BigInteger),
        sa.Column("parameters", sa.BigInteger),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("heartbeat", sa.DateTime, nullable=False),
        sa.Column("phase", sa.Text),
        sa.Column("step", sa.BigInteger),
        sa.Column("steps", sa.BigInteger),
        sa.Column("error", sa.Text),
        sa.Column("wall_seconds", sa.Double),
        sa.Column("peak_memory", sa.BigInteger),
        sa.PrimaryKeyConstraint("number", name="pk_runs"),
    )
    op.create_index("ix_runs_id", "runs", ["id"], unique=True)
    op.create_index("ix_runs_name", "runs", ["name"])
    op.create_index("ix_runs_group", "runs", ["group"])
    op.create_index("ix_runs_evaluation_fingerprint", "runs", ["evaluation_fingerprint", "setting"])
    _create_child(
        "details",
        [],
        sa.Column("spec", sa.Text, nullable=False),
        sa.Column("provenance", sa.Text, nullable=False),
        sa.Column("notes", sa.Text, nullable=False),
        sa.Column("training_ids", sa.Text, nullable=False),
    )
    _create_child(
        "curves",
        ["phase", "step"],
        sa.Column("phase", sa.Text),
        sa.Column("step", sa.BigInteger),
        sa.Column("steps", sa.BigInteger, nullable=False),
        sa.Column("losses", sa.Text, nullable=False),
    )
    _create_child(
        "results",
        ["protocol"],
        sa.Column("protocol", sa.Text),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("notes", sa.Text, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
    _create_child(
        "scores",
        ["protocol", "name"],
        sa.Column("protocol", sa.Text),
        sa.Column("name", sa.Text),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("value", sa.Double, nullable=False),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
    )


def _create_child(table: str, key: list[str], *columns: sa.schema.SchemaItem) -> None:
    run = sa.ForeignKey("runs.number", name=f"fk_{table}_run", ondelete="CASCADE")
    op.create_table(
        table,
        sa.Column("run", sa.Integer, run),
        *columns,
        sa.PrimaryKeyConstraint("run", *key, name=f"pk_{table}"),
    )
