"""The checks that the services' tests of query plans rely on can fail."""

from cardhall_runtime.database import open_engine, writing
from tests.support.query_plans import Statement, heavy_statements, plan_faults

SET_UP = (
    "CREATE TABLE hands (id INTEGER PRIMARY KEY, owner INTEGER, score INTEGER, note INTEGER)",
    "CREATE INDEX hands_of_owner ON hands (owner, score)",
    (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) "
        "INSERT INTO hands SELECT i, i / 2500, i, i FROM n"
    ),
)
QUERIES = {
    "seeks": "SELECT * FROM hands WHERE owner = 1 ORDER BY score LIMIT 5",
    "stops": "SELECT * FROM hands ORDER BY owner, score LIMIT 5",
    "scans": "SELECT * FROM hands WHERE note = 0",
    "scans_an_index": "SELECT owner FROM hands WHERE score = 0",
    "scans_for_the_most": "SELECT max(note) FROM hands",
    "sorts": "SELECT * FROM hands WHERE owner = 1 ORDER BY note LIMIT 5",
    "sifts": "SELECT * FROM hands WHERE owner = 1 AND note = 0",
}


async def test_scans_sorts_and_searches_that_keep_little_are_found(database_url):
    engine = open_engine(database_url)
    async with writing(engine) as connection:
        for sql in SET_UP:
            await connection.exec_driver_sql(sql)
    await engine.dispose()
    statements = [Statement(sql, (), (name,)) for name, sql in QUERIES.items()]

    def named(lines):
        return {name for name in QUERIES if any(f" in {name}: " in line for line in lines)}

    faults = await plan_faults(database_url, statements)
    assert named(faults) == {"scans", "scans_an_index", "scans_for_the_most", "sorts"}
    assert await plan_faults(database_url, statements, allowed=named(faults)) == []
    heavy = named(await heavy_statements(database_url, statements, most_rows=500))
    assert {"scans", "sorts", "sifts"} <= heavy and not {"seeks", "stops"} & heavy
