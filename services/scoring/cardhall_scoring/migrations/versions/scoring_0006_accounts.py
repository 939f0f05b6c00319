"""Add the keys that names are compared by, bans and revocations, and staff's memos."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("scoring_names", sa.Column("skeleton", sa.LargeBinary()))
    op.add_column("scoring_names", sa.Column("plain", sa.LargeBinary()))
    set_at = sa.Column("set_at", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("scoring_names", set_at)
    op.create_index("scoring_names_by_skeleton", "scoring_names", ["skeleton"], unique=True)
    op.create_index("scoring_names_by_plain", "scoring_names", ["plain", "player_id"])
    op.create_table(
        "scoring_restrictions",
        *(
            sa.Column(x, sa.Text(), primary_key=True)
            for x in ("player_id", "kind", "role", "token")
        ),
        *(sa.Column(x, sa.BigInteger(), nullable=False) for x in ("at", "until", "revision")),
        sa.Index("scoring_restrictions_in_order", "revision", unique=True),
    )
    op.create_table(
        "scoring_memos",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("player_id", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        *(sa.Column(x, sa.Text(), nullable=False) for x in ("operator_id", "action", "text")),
        sa.Index("scoring_memos_of_player", "player_id", "id"),
    )
    op.execute("INSERT INTO scoring_journals (name, refills_due) VALUES ('accounts', 1)")
