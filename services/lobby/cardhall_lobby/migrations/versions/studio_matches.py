"""Keep the matches that a studio arranges."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Text, false, text

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column(
        "lobby_tickets", Column("arranged", Boolean, nullable=False, server_default=false())
    )
    op.add_column("lobby_tables", Column("arranged_by", Text, nullable=False, server_default=""))
    op.add_column("lobby_tables", Column("request_key", Text))
    op.add_column("lobby_tables", Column("request_digest", Text, nullable=False, server_default=""))
    op.add_column("lobby_tables", Column("tags", JSON))
    op.add_column("lobby_tables", Column("announced_at", BigInteger))
    _sparse("lobby_tables_request", "request_key", unique=True)
    _sparse("lobby_tables_announced", "announced_at", unique=False)


def _sparse(name: str, column: str, *, unique: bool) -> None:
    is_set = text(f"{column} IS NOT NULL")
    op.create_index(
        name, "lobby_tables", [column], unique=unique, sqlite_where=is_set, postgresql_where=is_set
    )
