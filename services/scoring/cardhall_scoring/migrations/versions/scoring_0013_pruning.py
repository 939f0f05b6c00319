"""Add when a table's records were pruned from the archive."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("scoring_tables", sa.Column("pruned_at", sa.BigInteger()))
    if op.get_bind().dialect.name == "postgresql":
        # By default, pruned rows would keep their room until they were a fifth of the archive.
        op.execute("ALTER TABLE scoring_archive SET (autovacuum_vacuum_scale_factor = 0.02)")
