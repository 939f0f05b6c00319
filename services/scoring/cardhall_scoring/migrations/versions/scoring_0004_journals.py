"""Add what lets grants and erasures outlive a restore, and an index for every list."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _add_journals()
    _add_indexes()


def _add_journals() -> None:
    journals = op.create_table(
        "scoring_journals",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("sequence", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("stored_at", sa.Text(), nullable=False, server_default=""),
        sa.Column("refills_due", sa.Integer(), nullable=False),
        sa.Column("restored", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    names = ("grants", "erasures", "operations")
    op.bulk_insert(journals, [{"name": name, "refills_due": 1} for name in names])
    op.create_table(
        "scoring_erasures",
        sa.Column("player_id", sa.Text(), primary_key=True),
        sa.Column("at", sa.BigInteger(), nullable=False),
    )
    op.execute(
        "INSERT INTO scoring_erasures SELECT subject, max(at) FROM scoring_operations "
        "WHERE action = 'ErasePlayer' GROUP BY subject"
    )
    # Every backup that has a grant must give it the same id, or the journal would repeat it.
    op.execute(
        "UPDATE scoring_entries SET request_id = '\t' || id || ' at ' || at "
        "WHERE kind = 'grant' AND request_id IS NULL"
    )


def _add_indexes() -> None:
    _index("entries_granted", "at", "id", where="request_id IS NOT NULL")
    _index("operations_in_order", "at", "id")
    _index("operations_of_action", "action", "at")
    op.drop_index("scoring_ratings_ranked")
    _index("ratings_ranked", "game", sa.column("ordinal").desc(), "player_id")
    op.drop_index("scoring_bests_ranked")
    merit = "demerit", "moves", "duration_ms"
    _index("bests_ranked", "game", "options", *merit, "achieved_at", "player_id")
    _index("bests_of_player", "player_id", "achieved_at")
    op.drop_index("scoring_sittings_of_player")
    of_player = "player_id", "sat_at", "table_id", "record"
    _index("sittings_of_player", *of_player)
    _index("sittings_open_of_player", *of_player, where="left_at IS NULL")
    _index("sittings_open_at_table", "table_id", "seat", "record", where="left_at IS NULL")
    _index("sittings_in_order", "table_id", "record", "seat")
    _index("sittings_by_length", "player_id", sa.text("(left_at - sat_at)"))


def _index(name: str, *columns: str | sa.ClauseElement, where: str = "") -> None:
    table, condition = name.partition("_")[0], sa.text(where) if where else None
    op.create_index(
        f"scoring_{name}",
        f"scoring_{table}",
        columns,  # type: ignore[arg-type]
        sqlite_where=condition,
        postgresql_where=condition,
    )
