"""Follow links and erasures: keep the place in scoring's feed, and when each player was avoided."""

from alembic import op
from sqlalchemy import JSON, Column, Integer, Text, column, table

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.alter_column("lobby_avoided", "player_ids", new_column_name="named_at")
    lists = table("lobby_avoided", column("id", Text), column("named_at", JSON))
    for player_id, others in op.get_bind().execute(lists.select()).all():
        theirs = lists.update().where(lists.c.id == player_id)
        op.get_bind().execute(theirs.values(named_at=dict.fromkeys(others, 0)))
    op.create_table(
        "lobby_links",
        Column("guest_id", Text, primary_key=True),
        Column("player_id", Text, nullable=False),
    )
    op.create_index("lobby_links_player", "lobby_links", ["player_id"])
    feed = op.create_table(
        "lobby_feed",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("cursor", Text, nullable=False),
    )
    op.bulk_insert(feed, [{"id": 1, "cursor": ""}])
