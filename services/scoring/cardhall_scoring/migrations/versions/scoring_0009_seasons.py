"""Add seasons, and their ratings."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "scoring_seasons",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("game", "season")),
        sa.Column("began_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("scoring_seasons_in_order", "scoring_seasons", ["game", "began_at", "season"])
    op.create_table(
        "scoring_season_ratings",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("player_id", "season", "game")),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("mu", "sigma", "ordinal")),
        sa.Column("matches", sa.Integer(), nullable=False),
    )
    op.create_index(
        "scoring_season_ratings_ranked",
        "scoring_season_ratings",
        ["game", "season", sa.text("ordinal DESC"), "player_id"],
    )
