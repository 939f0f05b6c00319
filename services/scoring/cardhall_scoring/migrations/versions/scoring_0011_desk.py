"""Index the record of operations by whom and what they concern."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_index("scoring_operations_of_subject", "scoring_operations", ["subject", "at", "id"])
    only = sa.text("action IN ('RemovePlayer', 'SeatPlayer')")
    op.create_index(
        "scoring_operations_of_seated",
        "scoring_operations",
        ["detail", "at", "id"],
        sqlite_where=only,
        postgresql_where=only,
    )
