"""Add what leaderboards held before their latest changes."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    rank = "rank_1", "rank_2", "rank_3", "rank_4"
    op.create_table(
        "scoring_past_places",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("board", sa.Text(), nullable=False),
        sa.Column("player_id", sa.Text(), nullable=False),
        sa.Column(rank[0], sa.Double()),
        *(sa.Column(name, sa.BigInteger()) for name in rank[1:]),
        sa.Column("rating", sa.JSON()),
        sa.Column("best", sa.LargeBinary()),
        sa.Index("scoring_past_places_ranked", "board", *rank, "player_id"),
        sa.Index("scoring_past_places_of_player", "player_id", "board", "id"),
    )
