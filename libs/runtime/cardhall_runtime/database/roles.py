"""A PostgreSQL role that may use the rows of one service's tables, and nothing else.

It owns and creates nothing: a function of its making could run with another role's rights.
"""

import os
from typing import NamedTuple, Self

from asyncpg import PostgresError
from sqlalchemy import URL, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_runtime.database.engines import parse_url, patient_engine
from cardhall_runtime.database.migrations import MigrationError
from cardhall_runtime.database.outages import driver_error
from cardhall_runtime.settings import SettingsError

MAX_NAME_BYTES = 63
_LOGIN_REFUSED = "28"
_NOT_PERMITTED = "42501"

# Each query gives statements. PostgreSQL quotes the names, since these take no parameters.
_LOGIN = text("""
    SELECT format(
        '%s ROLE %I LOGIN PASSWORD %L',
        CASE WHEN EXISTS (SELECT FROM pg_roles WHERE rolname = :role)
            THEN 'ALTER' ELSE 'CREATE' END,
        CAST(:role AS text), CAST(:password AS text))
""")
_GRANTS = text("""
    SELECT format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), CAST(:role AS name))
    WHERE NOT has_database_privilege(:role, current_database(), 'CONNECT')
    UNION ALL
    SELECT format('GRANT USAGE ON SCHEMA %I TO %I', current_schema(), :role)
    WHERE NOT has_schema_privilege(:role, current_schema(), 'USAGE')
    UNION ALL
    SELECT format('GRANT %s ON %s TO %I', CASE
            WHEN relkind = 'S' THEN 'USAGE'
            WHEN relname = :prefix || 'version' THEN 'SELECT'
            ELSE 'SELECT, INSERT, UPDATE, DELETE' END,
        CAST(oid AS regclass), :role)
    FROM pg_class
    WHERE relkind IN ('r', 'S') AND starts_with(relname, :prefix) AND pg_table_is_visible(oid)
""")
_EXCESS = text("""
    SELECT format('may use the table %I. Give each service a role of its own', relname)
    FROM pg_class
    WHERE relkind = 'r' AND relname ~ '^(lobby|scoring)_' AND pg_table_is_visible(oid)
        AND NOT starts_with(relname, :prefix)
        AND has_table_privilege(CAST(:role AS name), oid, 'SELECT, INSERT, UPDATE, DELETE')
    UNION ALL
    SELECT format(
        'may create objects. As a superuser, run REVOKE CREATE ON SCHEMA %I FROM PUBLIC, %I '
        'and GRANT CREATE ON SCHEMA %1$I TO %3$I', current_schema(), :role, current_user)
    WHERE has_schema_privilege(:role, current_schema(), 'CREATE')
""")


class ServiceRole(NamedTuple):
    service: str
    variable: str
    url: URL

    @classmethod
    def from_environment(cls, service: str) -> Self | None:
        variable = f"CARDHALL_{service.upper()}_DATABASE_URL"
        if not (written := os.environ.get(variable, "").strip()):
            return None
        url = parse_url(written, variable)
        if url.get_backend_name() != "postgresql" or not (url.username and url.password):
            raise SettingsError(f"{variable} must be postgresql://USER:PASSWORD@HOST/DATABASE.")
        if len(url.username.encode()) > MAX_NAME_BYTES:
            raise SettingsError(f"{variable} names a role of over {MAX_NAME_BYTES} bytes.")
        return cls(service, variable, url)

    async def admit(self, owner: AsyncConnection) -> None:
        """Make the role if it cannot log in, and grant it its tables. Safe to repeat."""
        if owner.dialect.name != "postgresql" or owner.engine.url.database != self.url.database:
            raise SettingsError(f"{self.variable} must name the database in CARDHALL_DATABASE_URL.")
        if self.url.username == await owner.scalar(text("SELECT current_user")):
            raise SettingsError(f"{self.variable} names the owner. Give it a role of its own.")
        role = {"role": self.url.username, "prefix": f"{self.service}_"}
        # A role that was made beforehand is left alone, so the owner needs no right to make one.
        if not await self._can_log_in():
            await self._set_login(owner)
        for statement in await owner.scalars(_GRANTS, role):
            await owner.exec_driver_sql(statement)
        if excess := await owner.scalar(_EXCESS, role):
            raise MigrationError(f"The role in {self.variable} {excess}.")

    async def _can_log_in(self) -> bool:
        try:
            async with patient_engine(self.url).connect():
                return True
        except (DBAPIError, PostgresError) as error:
            if _state_of(error).startswith(_LOGIN_REFUSED):
                return False
            if _state_of(error) == _NOT_PERMITTED:  # It only lacks CONNECT.
                return True
            raise

    async def _set_login(self, owner: AsyncConnection) -> None:
        login = {"role": self.url.username, "password": self.url.password}
        try:
            await owner.exec_driver_sql((await owner.execute(_LOGIN, login)).scalar_one())
        except DBAPIError as error:
            if _state_of(error) != _NOT_PERMITTED:
                raise
            raise MigrationError(
                f"The role in {self.variable} cannot log in, and the one in CARDHALL_DATABASE_URL "
                "may not make or change it. Give that one CREATEROLE, or make the role yourself."
            ) from None


def _state_of(error: Exception) -> str:
    return getattr(driver_error(error), "sqlstate", None) or ""
