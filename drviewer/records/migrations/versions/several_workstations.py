"""What several computers need to share the records."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("sightings", sa.Column("workstation", sa.Text, nullable=False, server_default=""))
    op.add_column("signatures", sa.Column("signer", sa.Text))
    op.add_column("audit", sa.Column("account", sa.Text))
    op.add_column("visits", sa.Column("done", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute("UPDATE visits SET done = true WHERE id IN (SELECT visit FROM readings WHERE signature IS NOT NULL)")
    op.create_index("visits_not_done", "visits", ["id"], sqlite_where=sa.text("NOT done"))
    op.create_table(
        "removals",
        sa.Column("revision", sa.Integer, primary_key=True),
        sa.Column("visit", sa.Integer, primary_key=True),
    )
