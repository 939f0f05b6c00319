"""The statements that a service really runs, and what the database does for each.

with recording("cardhall_scoring") as statements:
    ...  # Call every RPC of a service that runs in this process.
assert await plan_faults(database_url, statements, allowed={"chips.audit": "It reads all"}) == []

A plan shows a full scan or a sort even on an empty database. It does not show a search that reads
much and keeps little, so fill the database and ask `heavy_statements` too.
"""

import contextlib
import re
import traceback
from typing import NamedTuple

import greenlet
from sqlalchemy import Engine, event

from cardhall_runtime.database import open_engine

# An INSERT of plain values has no plan to speak of.
_HAS_PLAN = re.compile(r"\s*(SELECT|UPDATE|DELETE|WITH|INSERT\b.*\bSELECT)\b", re.DOTALL)
# With few rows PostgreSQL rightly scans and sorts. Told not to, it does so only if it must.
_SHUNNED = ("seqscan", "bitmapscan", "sort", "incremental_sort", "hashjoin", "mergejoin")
_POSTGRES_INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid, 1, true), indpred IS NOT NULL
    FROM pg_index
"""
_SQLITE_PARTIAL_INDEXES = "SELECT name FROM sqlite_master WHERE type='index' AND sql LIKE '%WHERE%'"
_SQLITE_STEPS_A_ROW = 10


class Statement(NamedTuple):
    sql: str
    parameters: tuple
    callers: tuple[str, ...]
    """Innermost first, each as "module.function" without the package's name."""

    def comes_from(self, place):
        """`place` is a module or a function, and may be any of the callers."""
        return any(f"{caller}.".startswith(f"{place}.") for caller in self.callers)

    def __str__(self):
        return f"{' < '.join(self.callers[:3])}: {' '.join(self.sql.split())}"


@contextlib.contextmanager
def recording(package):
    """Gives a set that gathers the statements run by a package's code, but not its migrations."""
    statements = set()

    def note(connection, cursor, sql, parameters, context, executemany):
        # SQLAlchemy runs this in a greenlet. The coroutines that wait for it are in its parent.
        waiting = greenlet.getcurrent().parent
        frames = traceback.walk_stack(waiting.gr_frame) if waiting else ()
        places = [f"{x.f_globals['__name__']}.{x.f_code.co_name}" for x, _ in frames]
        callers = tuple(x.removeprefix(f"{package}.") for x in places if x.startswith(package))
        if callers and _HAS_PLAN.match(sql) and not any(".migrations." in x for x in places):
            first = parameters[0] if isinstance(parameters, list) else parameters
            statements.add(Statement(sql, tuple(first), callers))

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield statements
    finally:
        event.remove(Engine, "before_cursor_execute", note)


async def plan_faults(database_url, statements, *, allowed=(), small_tables=()):
    """A line for each statement that scans a whole table or index, or that sorts.

    `allowed` names the modules and functions that may. `small_tables` have a fixed number of rows.
    A partial index may be scanned, and so may the first rows of any index, up to a LIMIT.
    """
    faults = set()
    async with _connected(database_url) as connection:
        faults_in = _sqlite_faults if connection.dialect.name == "sqlite" else _postgres_faults
        for statement in {(x.sql, x.callers): x for x in _but(allowed, statements)}.values():
            tables = set(re.findall(r"\b(?:FROM|JOIN|UPDATE) (\w+)", statement.sql))
            if tables <= set(small_tables):
                continue
            async with _rolled_back(connection):
                if found := await faults_in(connection, statement):
                    faults.add(f"{'; '.join(found)} in {statement}")
    return sorted(faults)


async def heavy_statements(database_url, statements, *, most_rows, allowed=()):
    """A line for each statement that reads more rows than that, when run again and rolled back.

    SQLite counts only the steps of its virtual machine, which takes about ten for a row.
    """
    heavy = {}
    async with _connected(database_url) as connection:
        rows_read = _sqlite_rows if connection.dialect.name == "sqlite" else _postgres_rows
        for statement in _but(allowed, statements):
            async with _rolled_back(connection):
                rows = await rows_read(connection, statement)
            if rows > heavy.get(str(statement), most_rows):
                heavy[str(statement)] = rows
    return [f"{rows:,} rows in {statement}" for statement, rows in sorted(heavy.items())]


def _but(allowed, statements):
    return [each for each in list(statements) if not any(map(each.comes_from, allowed))]


@contextlib.asynccontextmanager
async def _connected(database_url):
    engine = open_engine(database_url)
    try:
        async with engine.connect() as connection:
            yield connection
    finally:
        await engine.dispose()


@contextlib.asynccontextmanager
async def _rolled_back(connection):
    try:
        yield
    finally:
        await connection.rollback()


async def _sqlite_faults(connection, statement):
    sql, parameters, _ = statement
    partial = set((await connection.exec_driver_sql(_SQLITE_PARTIAL_INDEXES)).scalars())
    plan = await connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", parameters)
    steps = [row.detail for row in plan]
    made = {step.split()[-1] for step in steps if step.startswith(("CO-ROUTINE", "MATERIALIZE"))}
    stops_early = "LIMIT" in sql and "WHERE" not in sql

    def is_fault(step):
        words = step.split()
        if "TEMP B-TREE" in step or "AUTOMATIC" in step:
            return True
        if words[0] == "SEARCH":  # With no condition, it is how min() and max() scan.
            return "USING" not in words and words[1] not in made
        if words[0] != "SCAN" or "CONSTANT" in words or words[1] in made:
            return False
        return not stops_early and words[-1] not in partial

    return list(filter(is_fault, steps))


async def _postgres_faults(connection, statement):
    indexes = {x[0]: x[1:] for x in await connection.exec_driver_sql(_POSTGRES_INDEXES)}
    for method in _SHUNNED:
        await connection.exec_driver_sql(f"SET LOCAL enable_{method} = off")

    def faults_in(node, is_limited):
        kind = node["Node Type"]
        if kind == "Seq Scan" or kind.endswith("Sort"):
            yield f"{kind} of {node.get('Relation Name') or ', '.join(node['Sort Key'])}"
        elif "Index Name" in node:
            first_column, is_partial = indexes[node["Index Name"]]
            condition = node.get("Index Cond", "")
            seeks = re.search(rf"\({re.escape(first_column)}[ ,)]", condition)
            stops_early = is_limited and not condition and "Filter" not in node
            if not (seeks or is_partial or stops_early):
                yield f"Full scan of {node['Index Name']}"
        for child in node.get("Plans", ()):
            yield from faults_in(child, kind == "Limit" or (is_limited and kind != "Aggregate"))

    return list(faults_in(await _postgres_plan(connection, statement), is_limited=False))


async def _postgres_plan(connection, statement, *options):
    explain = f"EXPLAIN ({', '.join(['FORMAT JSON', *options])}) {statement.sql}"
    return (await connection.exec_driver_sql(explain, statement.parameters)).scalar()[0]["Plan"]


async def _postgres_rows(connection, statement):
    def rows_in(node):
        own = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
        own = own * node["Actual Loops"] if node["Node Type"].endswith("Scan") else 0
        return own + sum(map(rows_in, node.get("Plans", ())))

    return int(rows_in(await _postgres_plan(connection, statement, "ANALYZE", "TIMING false")))


async def _sqlite_rows(connection, statement):
    ticks = []
    driver = (await connection.get_raw_connection()).driver_connection
    await driver.set_progress_handler(lambda: ticks.append(None), 10 * _SQLITE_STEPS_A_ROW)
    await connection.exec_driver_sql(statement.sql, statement.parameters)
    await driver.set_progress_handler(None, 0)
    return 10 * len(ticks)
