"""Add the mark that tells a log which has gone back, and indexes for long-lived tables."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("scoring_cursors", sa.Column("last_sequence", sa.BigInteger()))
    op.add_column("scoring_cursors", sa.Column("last_hash", sa.LargeBinary()))
    op.create_index("scoring_archive_rounds", "scoring_archive", ["table_id", "round", "sequence"])
    op.create_index(
        "scoring_sittings_at_table", "scoring_sittings", ["table_id", "player_id", "first_round"]
    )
