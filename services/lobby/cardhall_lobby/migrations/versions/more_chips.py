"""Let a ticket bring a returner's whole stack, or top up a seat."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, false

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("lobby_tickets", Column("brings", BigInteger, nullable=False, server_default="0"))
    op.add_column(
        "lobby_tickets", Column("top_up", Boolean, nullable=False, server_default=false())
    )
