"""Scoring's database.

To avoid deadlocks, a transaction locks in this order, and each table by key: the journal of grants,
holds, balances, the journal of erasures, ratings, bests.
"""

from cardhall_runtime.database import SqlStore
from cardhall_scoring.schema import MIGRATIONS, VERSION_TABLE


class Store(SqlStore):
    migrations = MIGRATIONS
    version_table = VERSION_TABLE
