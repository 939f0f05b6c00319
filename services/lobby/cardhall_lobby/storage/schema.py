"""The lobby's SQL tables. The columns are the fields of the records, in the same order."""

from pathlib import Path

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

from cardhall_runtime.database.statements import partial_index

MIGRATIONS = Path(__file__).parents[1] / "migrations"
VERSION_TABLE = "lobby_version"

metadata = MetaData()


def _sparse(name: str, *columns: str, where: str = "", unique: bool = False) -> Index:
    """An index of only those rows in which a column, by default its first, is set."""
    return partial_index(name, *columns, where=f"{where or columns[0]} IS NOT NULL", unique=unique)


queues = Table(
    "lobby_queues",
    metadata,
    Column("name", Text, primary_key=True),
    Column("issued", BigInteger, nullable=False),
)

tickets = Table(
    "lobby_tickets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("player_id", Text, nullable=False),
    Column("slot", Text),
    Column("request_key", Text),
    Column("game", Text, nullable=False),
    Column("stake", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Column("due_at", BigInteger),
    Column("pool", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("waiting_in", Text),
    Column("number", BigInteger, nullable=False),
    Column("rating", Double, nullable=False),
    Column("holds_spent", Integer, nullable=False),
    Column("returns", Integer, nullable=False),
    Column("held", Boolean, nullable=False),
    Column("table_id", Text),
    Column("seat", Integer),
    Column("founder", Boolean, nullable=False),
    Column("version", BigInteger),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("brings", BigInteger, nullable=False, server_default="0"),
    Column("top_up", Boolean, nullable=False, server_default=false()),
    Column("arranged", Boolean, nullable=False, server_default=false()),
    Column("party", Text),
    Column("party_size", Integer, nullable=False, server_default="0"),
    Column("own_rating", Double, nullable=False, server_default="0"),
    _sparse("lobby_tickets_party", "party", "state"),
    _sparse("lobby_tickets_slot", "player_id", "slot", where="slot", unique=True),
    _sparse("lobby_tickets_request", "request_key", unique=True),
    _sparse("lobby_tickets_turn", "waiting_in", "number"),
    _sparse("lobby_tickets_level", "waiting_in", "rating"),
    _sparse("lobby_tickets_at_table", "table_id", "state"),
    _sparse("lobby_tickets_seated", "table_id", "player_id", where="version"),
    _sparse("lobby_tickets_due", "due_at"),
)

tables = Table(
    "lobby_tables",
    metadata,
    Column("id", Text, primary_key=True),
    Column("game", Text, nullable=False),
    Column("seats", Integer, nullable=False),
    Column("options", JSON, nullable=False),
    Column("turn_ms", Integer),
    Column("stake", BigInteger, nullable=False),
    Column("bot_seats", JSON, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("due_at", BigInteger),
    Column("pool", Text, nullable=False),
    Column("invite_digest", LargeBinary),
    Column("rematch_of", Text),
    Column("stage", Text, nullable=False),
    Column("listed_at", BigInteger),
    Column("fills_from", Text),
    Column("free_seats", Integer, nullable=False),
    Column("players", JSON, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("checked_at", BigInteger, nullable=False),
    Column("forget_at", BigInteger),
    Column("unrated", Boolean, nullable=False, server_default=false()),
    Column("season", Text, nullable=False, server_default=""),
    Column("arranged_by", Text, nullable=False, server_default=""),
    Column("request_key", Text),
    Column("request_digest", Text, nullable=False, server_default=""),
    Column("tags", JSON),
    Column("announced_at", BigInteger),
    _sparse("lobby_tables_request", "request_key", unique=True),
    _sparse("lobby_tables_announced", "announced_at"),
    _sparse("lobby_tables_invite", "invite_digest", unique=True),
    _sparse("lobby_tables_rematch", "rematch_of", unique=True),
    _sparse("lobby_tables_listed", "listed_at", "id"),
    _sparse("lobby_tables_listed_by_game", "game", "listed_at", "id", where="listed_at"),
    _sparse("lobby_tables_vacancy", "fills_from", "free_seats"),
    _sparse("lobby_tables_staleness", "fills_from", "checked_at"),
    _sparse("lobby_tables_due", "due_at"),
    _sparse("lobby_tables_forget", "forget_at"),
)

parties = Table(
    "lobby_parties",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("due_at", BigInteger, nullable=False),
    Index("lobby_parties_digest", "digest", unique=True),
    Index("lobby_parties_due", "due_at"),
)

# One row for each player's whole list, so that one lock holds it to its limit.
avoided = Table(
    "lobby_avoided",
    metadata,
    Column("id", Text, primary_key=True),
    # Each avoided player's id, and when they were named.
    Column("named_at", JSON, nullable=False),
)

# The guests whom accounts have taken in, as scoring's feed tells of them.
links = Table(
    "lobby_links",
    metadata,
    Column("guest_id", Text, primary_key=True),
    Column("player_id", Text, nullable=False),
    Index("lobby_links_player", "player_id"),
)

# One row: the lobby's place in that feed.
feed = Table(
    "lobby_feed",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("cursor", Text, nullable=False),
)

guests = Table(
    "lobby_guests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("request_key", Text),
    # Bytes, because the name is unchecked until scoring has seen it. It is cleared then.
    Column("display_name", LargeBinary, nullable=False),
    Column("chips", BigInteger, nullable=False),
    Column("due_at", BigInteger, nullable=False),
    _sparse("lobby_guests_request", "request_key", unique=True),
    Index("lobby_guests_due", "due_at"),
)
