"""Add the public keys that have signed rounds."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "scoring_signing_keys",
        sa.Column("public_key", sa.LargeBinary(), primary_key=True),
        sa.Column("first_signed_at", sa.BigInteger(), nullable=False),
    )
