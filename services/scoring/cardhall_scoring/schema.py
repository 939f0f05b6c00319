"""Scoring's SQL tables. Times are milliseconds since the epoch."""

from pathlib import Path

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from cardhall_runtime.database.statements import partial_index

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "scoring_version"

metadata = MetaData()

# SQLite numbers rows by itself only in a column of type INTEGER.
_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_ANCHORED = "anchor IS NOT NULL"
_FROZEN = "frozen_reason IS NOT NULL"
_OPEN = "left_at IS NULL"
_GRANTED = "request_id IS NOT NULL"
# SQLite uses a partial index only for a query that repeats its condition word for word.
HOLD_IS_OPEN = "state NOT IN ('settled', 'released')"
# Such an operation's subject is a table, and its detail a player.
IS_ABOUT_A_SEAT = "action IN ('RemovePlayer', 'SeatPlayer')"

cursors = Table(
    "scoring_cursors",
    metadata,
    Column("stream", Integer, primary_key=True, autoincrement=False),
    # Everything before it is archived, and needed by no open table.
    Column("sequence", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    # The identity of the stream that its sequences, and its tables' sequences, count through.
    Column("identity", Text, nullable=False, server_default=""),
    # The first sequence that had not been read, as of the last save.
    Column("unread", BigInteger, nullable=False, server_default="1"),
    # The latest record that had been read, and its SHA-256. A log without it has gone back.
    Column("last_sequence", BigInteger),
    Column("last_hash", LargeBinary),
)

tables = Table(
    "scoring_tables",
    metadata,
    Column("table_id", Text, primary_key=True),
    Column("stream", Integer, nullable=False),
    # The sequence of the checkpoint that a fold starts from. Null once the table has ended.
    Column("anchor", BigInteger),
    # The sequence of the last archived record.
    Column("archived", BigInteger, nullable=False),
    # The number of the last record that the result and the ledger reflect.
    Column("believed", BigInteger, nullable=False),
    # A cardhall.v1.TableResult.
    Column("result", LargeBinary, nullable=False),
    # For each seated hold, the chips that it would take away now.
    Column("worth", JSON, nullable=False),
    Column("ended", Boolean, nullable=False),
    Column("frozen_reason", Text),
    Column("resolved_at", BigInteger),
    # When its chunks began to be deleted for their age.
    Column("pruned_at", BigInteger),
    partial_index("scoring_tables_anchors", "stream", "anchor", where=_ANCHORED),
    partial_index("scoring_tables_frozen", "resolved_at", where=_FROZEN),
)

chunks = Table(
    "scoring_archive",
    metadata,
    Column("table_id", Text, primary_key=True),
    # The sequence of the chunk's last record.
    Column("sequence", BigInteger, primary_key=True),
    # The latest round dealt by then. Null for records that did not replay.
    Column("round", BigInteger),
    Column("records", LargeBinary, nullable=False),
    Index("scoring_archive_rounds", "table_id", "round", "sequence"),
)

rounds = Table(
    "scoring_rounds",
    metadata,
    Column("table_id", Text, primary_key=True),
    Column("round", BigInteger, primary_key=True),
    Column("void", Boolean, nullable=False),
    Column("points", JSON, nullable=False),
    Column("chips", JSON, nullable=False),
    Column("players", JSON, nullable=False),
    Column("moves", Integer, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("ended_at", BigInteger, nullable=False),
)

sittings = Table(
    "scoring_sittings",
    metadata,
    Column("table_id", Text, primary_key=True),
    Column("seat", Integer, primary_key=True),
    # The number of the record that seated them.
    Column("record", BigInteger, primary_key=True),
    Column("player_id", Text, nullable=False),
    Column("hold_id", Text, nullable=False),
    Column("sat_at", BigInteger, nullable=False),
    Column("first_round", BigInteger, nullable=False),
    Column("left_at", BigInteger),
    Column("last_round", BigInteger),
    # A `Tally` of the stay's rounds up to this one. Readers add the later ones.
    Column("tallied_through", BigInteger, nullable=False, server_default="0"),
    Column("rounds", BigInteger, nullable=False, server_default="0"),
    Column("score", BigInteger, nullable=False, server_default="0"),
    Column("chips", BigInteger, nullable=False, server_default="0"),
    Index("scoring_sittings_of_player", "player_id", "sat_at", "table_id", "record"),
    partial_index(
        "scoring_sittings_open_of_player", "player_id", "sat_at", "table_id", "record", where=_OPEN
    ),
    partial_index("scoring_sittings_open_at_table", "table_id", "seat", "record", where=_OPEN),
    Index("scoring_sittings_in_order", "table_id", "record", "seat"),
    Index("scoring_sittings_by_length", "player_id", text("(left_at - sat_at)")),
    Index("scoring_sittings_at_table", "table_id", "player_id", "first_round"),
)

names = Table(
    "scoring_names",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("display_name", Text, nullable=False),
    # Its skeleton and its plain spelling, as bytes so that both databases sort them alike.
    # Null in a row that an earlier release wrote, until `naming.keep_keying` reaches it.
    Column("skeleton", LargeBinary),
    Column("plain", LargeBinary),
    Column("set_at", BigInteger, nullable=False, server_default="0"),
    Index("scoring_names_by_skeleton", "skeleton", unique=True),
    Index("scoring_names_by_plain", "plain", "player_id"),
)

# The latest of each cardhall.v1.AccountsNote.Restriction.
restrictions = Table(
    "scoring_restrictions",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("role", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("until", BigInteger, nullable=False),
    # Rises with each change, so that a replica can read only what is new.
    Column("revision", BigInteger, nullable=False),
    Index("scoring_restrictions_in_order", "revision", unique=True),
)

links = Table(
    "scoring_links",
    metadata,
    Column("guest_id", Text, primary_key=True),
    Column("player_id", Text, nullable=False),
    Column("chips", BigInteger, nullable=False),
    Column("at", BigInteger, nullable=False),
    # A cardhall.v1.AccountsNote, until it has been read back from the journal.
    Column("unjournaled", LargeBinary),
    Index("scoring_links_of_player", "player_id", "guest_id"),
    partial_index("scoring_links_unjournaled", "at", where="unjournaled IS NOT NULL"),
)

# What staff wrote about a player. It is in no other place, so that it can be erased.
memos = Table(
    "scoring_memos",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("player_id", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("operator_id", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("text", Text, nullable=False),
    Index("scoring_memos_of_player", "player_id", "id"),
)

ratings = Table(
    "scoring_ratings",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("game", Text, primary_key=True),
    Column("mu", Double, nullable=False),
    Column("sigma", Double, nullable=False),
    Column("ordinal", Double, nullable=False),
    Column("matches", Integer, nullable=False),
)
Index("scoring_ratings_ranked", ratings.c.game, ratings.c.ordinal.desc(), ratings.c.player_id)

seasons = Table(
    "scoring_seasons",
    metadata,
    Column("game", Text, primary_key=True),
    Column("season", Text, primary_key=True),
    # When the first match that scoring rated for it ended.
    Column("began_at", BigInteger, nullable=False),
    Index("scoring_seasons_in_order", "game", "began_at", "season"),
)

season_ratings = Table(
    "scoring_season_ratings",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("season", Text, primary_key=True),
    Column("game", Text, primary_key=True),
    Column("mu", Double, nullable=False),
    Column("sigma", Double, nullable=False),
    Column("ordinal", Double, nullable=False),
    Column("matches", Integer, nullable=False),
)
Index(
    "scoring_season_ratings_ranked",
    season_ratings.c.game,
    season_ratings.c.season,
    season_ratings.c.ordinal.desc(),
    season_ratings.c.player_id,
)

bests = Table(
    "scoring_bests",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("game", Text, primary_key=True),
    # As JSON with sorted keys.
    Column("options", Text, primary_key=True),
    # The points, negated unless the lowest score wins, so that less is better in every column.
    Column("demerit", BigInteger, nullable=False),
    Column("moves", BigInteger, nullable=False),
    Column("duration_ms", BigInteger, nullable=False),
    Column("achieved_at", BigInteger, nullable=False),
    # A cardhall.v1.SoloBest.
    Column("best", LargeBinary, nullable=False),
    Index(
        "scoring_bests_ranked",
        "game",
        "options",
        "demerit",
        "moves",
        "duration_ms",
        "achieved_at",
        "player_id",
    ),
    Index("scoring_bests_of_player", "player_id", "achieved_at"),
)

# A row of ratings or bests as it was before a change. One that was new has no rank.
past_places = Table(
    "scoring_past_places",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("board", Text, nullable=False),
    Column("player_id", Text, nullable=False),
    Column("rank_1", Double),
    Column("rank_2", BigInteger),
    Column("rank_3", BigInteger),
    Column("rank_4", BigInteger),
    Column("rating", JSON),
    Column("best", LargeBinary),
    Index("scoring_past_places_ranked", "board", *(f"rank_{n}" for n in range(1, 5)), "player_id"),
    Index("scoring_past_places_of_player", "player_id", "board", "id"),
)

balances = Table(
    "scoring_balances",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("balance", BigInteger, nullable=False),
    # A restore lost chips that the log shows them staking.
    Column("overdrawn", Boolean, nullable=False, server_default=false()),
    CheckConstraint("balance >= 0 OR overdrawn", name="scoring_balances_not_negative"),
)

holds = Table(
    "scoring_holds",
    metadata,
    Column("hold_id", Text, primary_key=True),
    Column("player_id", Text, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("table_id", Text),
    # While held, when it expires. From then on, when it was bound.
    Column("due_at", BigInteger, nullable=False),
    # What its table paid for it. Null unless it was seated and has been settled.
    Column("paid", BigInteger),
    # A restore gave it back, and then the log showed that it had been staked.
    Column("held_again", Boolean, nullable=False, server_default=false()),
    Index("scoring_holds_due", "state", "due_at"),
    Index("scoring_holds_at_table", "table_id", "state"),
    partial_index("scoring_holds_open_of_player", "player_id", "due_at", where=HOLD_IS_OPEN),
)

# Each row is both entries of a transfer: a debit of one account and a credit of another.
entries = Table(
    "scoring_entries",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("debit", Text, nullable=False),
    Column("credit", Text, nullable=False),
    Column("amount", BigInteger, nullable=False),
    # Whose balance it changed, if anyone's.
    Column("player_id", Text),
    Column("hold_id", Text),
    Column("table_id", Text),
    # Every grant and spend has one, and no other entry does.
    Column("request_id", Text),
    Column("memo", Text),
    CheckConstraint("amount > 0", name="scoring_entries_positive"),
    Index("scoring_entries_of_player", "player_id", "id"),
    Index("scoring_entries_requested", "player_id", "request_id", unique=True),
    partial_index("scoring_entries_granted", "at", "id", where=_GRANTED),
)

# Spends that have not yet been read back from the journal.
unjournaled = Table(
    "scoring_unjournaled",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("request_id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    # A cardhall.v1.GrantsNote.
    Column("note", LargeBinary, nullable=False),
)

# Events that wait for a page. Here and there, `events` is a cardhall.v1.WatchFeedResponse.
feed_outbox = Table(
    "scoring_feed_outbox",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("events", LargeBinary, nullable=False),
)

feed_pages = Table(
    "scoring_feed_pages",
    metadata,
    Column("page", BigInteger, primary_key=True, autoincrement=False),
    Column("tag", BigInteger, nullable=False),
    # The tag of the page before it.
    Column("follows", BigInteger, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("events", LargeBinary, nullable=False),
)

# One row: a `feed.cursors.Head`.
feed_head = Table(
    "scoring_feed_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("era", BigInteger, nullable=False),
    Column("page", BigInteger, nullable=False),
    Column("tag", BigInteger, nullable=False),
    Column("ends", JSON, nullable=False),
)

operations = Table(
    "scoring_operations",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("operator_id", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Text, nullable=False),
    # For one that came by way of the log, the hash of its note, so that it is copied once.
    Column("note_hash", LargeBinary),
    Index("scoring_operations_noted", "note_hash", unique=True),
    Index("scoring_operations_in_order", "at", "id"),
    Index("scoring_operations_of_action", "action", "at"),
    Index("scoring_operations_of_subject", "subject", "at", "id"),
    partial_index("scoring_operations_of_seated", "detail", "at", "id", where=IS_ABOUT_A_SEAT),
)

# When each erased player was last erased.
erasures = Table(
    "scoring_erasures",
    metadata,
    Column("player_id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
)

journals = Table(
    "scoring_journals",
    metadata,
    Column("name", Text, primary_key=True),
    # The last note that this database has copied, and when NATS says that it was stored.
    Column("sequence", BigInteger, nullable=False, server_default="0"),
    Column("stored_at", Text, nullable=False, server_default=""),
    # Above 0 while the journal may lack something that this database has.
    Column("refills_due", Integer, nullable=False),
    # A restore was declared, and the journal has not been read to its end since.
    Column("restored", Boolean, nullable=False, server_default=false()),
)

signing_keys = Table(
    "scoring_signing_keys",
    metadata,
    Column("public_key", LargeBinary, primary_key=True),
    Column("first_signed_at", BigInteger, nullable=False),
)
