"""Note which tables are unrated. Those from before were all rated."""

from alembic import op
from sqlalchemy import Boolean, Column, false

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column(
        "lobby_tables", Column("unrated", Boolean, nullable=False, server_default=false())
    )
