"""Each finished run's scores as the text that `runs --json` prints."""

import json
from itertools import groupby

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    listings = op.create_table(
        "listings",
        sa.Column("run", sa.Integer),
        sa.Column("metrics", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("run", name="pk_listings"),
        sa.ForeignKeyConstraint(["run"], ["runs.number"], "fk_listings_run", ondelete="CASCADE"),
    )
    keys = ("protocol", "name", "value", "low", "high")
    query = sa.text(f"SELECT run, {', '.join(keys)} FROM scores ORDER BY run, position")
    rows = [
        {"run": run, "metrics": json.dumps([dict(zip(keys, s[1:], strict=True)) for s in scores])}
        for run, scores in groupby(op.get_bind().execute(query), lambda row: row.run)
    ]
    op.bulk_insert(listings, rows)
