import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import CheckConstraint, inspect

from cardhall_runtime.database import migrate, open_engine, reading
from cardhall_scoring.schema import MIGRATIONS, VERSION_TABLE, metadata


def compare(connection):
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    assert compare_metadata(context, metadata) == []
    # Alembic compares neither of these.
    stored = inspect(connection)
    for name, table in metadata.tables.items():
        checks = {each.name for each in table.constraints if isinstance(each, CheckConstraint)}
        assert {each["name"] for each in stored.get_check_constraints(name)} == checks
        assert stored.get_pk_constraint(name)["constrained_columns"] == table.primary_key.c.keys()


# The test of query plans covers the one index that SQLite cannot describe.
@pytest.mark.filterwarnings("ignore:.*expression-based index .?scoring_sittings_by_length")
async def test_the_migrations_make_the_models(database_url):
    engine = open_engine(database_url)
    try:
        await migrate(engine, MIGRATIONS, VERSION_TABLE)
        async with reading(engine) as connection:
            await connection.run_sync(compare)
    finally:
        await engine.dispose()
