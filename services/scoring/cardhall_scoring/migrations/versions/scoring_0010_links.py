"""Add the guests who have been linked to an account."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    waiting = sa.text("unjournaled IS NOT NULL")
    op.create_table(
        "scoring_links",
        sa.Column("guest_id", sa.Text(), primary_key=True),
        sa.Column("player_id", sa.Text(), nullable=False),
        sa.Column("chips", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("unjournaled", sa.LargeBinary()),
        sa.Index("scoring_links_of_player", "player_id", "guest_id"),
        sa.Index("scoring_links_unjournaled", "at", sqlite_where=waiting, postgresql_where=waiting),
    )
