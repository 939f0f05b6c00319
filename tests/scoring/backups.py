"""Backing up and restoring a `ScoringHall`'s database."""

from cardhall_runtime.database import writing
from cardhall_scoring import schema
from cardhall_scoring.chips.restored import declare


async def back_up(hall):
    async with writing(hall.engine) as connection:
        tables = schema.metadata.sorted_tables
        return {x: (await connection.execute(x.select())).mappings().all() for x in tables}


async def restore(hall, backup, *, declared=True):
    await hall.stop()
    async with writing(hall.engine) as connection:
        for table, rows in backup.items():
            await connection.execute(table.delete())
            if rows:
                await connection.execute(table.insert(), list(map(dict, rows)))
        if declared:
            await declare(connection, "olive", "")
    await hall.start()
