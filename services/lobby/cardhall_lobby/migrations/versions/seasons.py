"""Note the season that a table's match counts for."""

from alembic import op
from sqlalchemy import Column, Text

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column("lobby_tables", Column("season", Text, nullable=False, server_default=""))
