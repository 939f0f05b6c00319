"""Find a table's live tickets, and a player's seats there, without reading those it refused."""

from alembic import op
from sqlalchemy import text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _sparse("lobby_tickets_at_table", "table_id", "state", where="table_id")
    _sparse("lobby_tickets_seated", "table_id", "player_id", where="version")
    op.drop_index("lobby_tickets_table", "lobby_tickets")


def _sparse(name: str, *columns: str, where: str) -> None:
    is_set = text(f"{where} IS NOT NULL")
    op.create_index(name, "lobby_tickets", columns, sqlite_where=is_set, postgresql_where=is_set)
