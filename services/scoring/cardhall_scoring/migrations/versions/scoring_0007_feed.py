"""Add the feed of events, spends and memos."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    _add_feed()
    op.add_column("scoring_entries", sa.Column("memo", sa.Text()))
    op.add_column(
        "scoring_holds",
        sa.Column("held_again", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "scoring_unjournaled",
        sa.Column("player_id", sa.Text(), primary_key=True),
        sa.Column("request_id", sa.Text(), primary_key=True),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("note", sa.LargeBinary(), nullable=False),
    )


def _add_feed() -> None:
    op.create_table(
        "scoring_feed_outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("events", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "scoring_feed_pages",
        sa.Column("page", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("tag", "follows", "at")),
        sa.Column("events", sa.LargeBinary(), nullable=False),
    )
    head = op.create_table(
        "scoring_feed_head",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("era", "page", "tag")),
        sa.Column("ends", sa.JSON(), nullable=False),
    )
    drawn = {"era": secrets.randbits(63), "tag": secrets.randbits(63)}
    op.bulk_insert(head, [{"id": 1, "page": 0, "ends": [], **drawn}])
