"""Add each stay's running totals, and an index of a player's open stakes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("tallied_through", "rounds", "score", "chips"):
        column = sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")
        op.add_column("scoring_sittings", column)
    is_open = sa.text("state NOT IN ('settled', 'released')")
    op.create_index(
        "scoring_holds_open_of_player",
        "scoring_holds",
        ["player_id", "due_at"],
        sqlite_where=is_open,
        postgresql_where=is_open,
    )
