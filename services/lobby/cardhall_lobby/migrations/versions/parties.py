"""Keep parties, and whom each player avoids."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Text, text

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("lobby_tickets", Column("party", Text))
    op.add_column(
        "lobby_tickets", Column("party_size", Integer, nullable=False, server_default="0")
    )
    op.add_column("lobby_tickets", Column("own_rating", Double, nullable=False, server_default="0"))
    is_set = text("party IS NOT NULL")
    op.create_index(
        "lobby_tickets_party",
        "lobby_tickets",
        ["party", "state"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
    op.create_table(
        "lobby_parties",
        Column("id", Text, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("queue", Text, nullable=False),
        Column("size", Integer, nullable=False),
        Column("due_at", BigInteger, nullable=False),
    )
    op.create_index("lobby_parties_digest", "lobby_parties", ["digest"], unique=True)
    op.create_index("lobby_parties_due", "lobby_parties", ["due_at"])
    op.create_table(
        "lobby_avoided",
        Column("id", Text, primary_key=True),
        Column("player_ids", JSON, nullable=False),
    )
