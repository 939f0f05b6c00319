"""A consumer of the feed, and what SQL says that it should have been told."""

from collections import Counter

from sqlalchemy import func, select

from cardhall.v1.feed_pb2 import FeedEvent, WatchFeedRequest
from cardhall.v1.scoring_pb2 import LedgerEntry, TableResult
from cardhall_runtime.database import reading
from cardhall_runtime.database.statements import rows_among
from cardhall_scoring import schema


def told(events):
    """The events as facts, in a list for each table and each player."""
    facts = {}
    for x in events:
        match x.kind:
            case FeedEvent.KIND_LEDGER_ENTRY:
                kind = LedgerEntry.Kind.Name(x.entry.kind).removeprefix("KIND_").lower()
                subject = "ledger", x.player_id
                fact = kind, x.entry.amount, x.entry.hold_id
            case FeedEvent.KIND_TABLE_OPENED:
                subject, fact = ("table", x.table_id), ("opened", x.terms.game)
            case FeedEvent.KIND_ROUND_SCORED:
                subject = "table", x.table_id
                fact = "round", x.round.round, x.round.void, list(x.round.points)
            case FeedEvent.KIND_TABLE_ENDED:
                subject, fact = ("table", x.table_id), ("ended", x.ended.result)
            case FeedEvent.KIND_PLAYER_SEATED:
                subject, fact = ("seat", x.table_id, x.seat), x.player_id
            case _:
                continue
        facts.setdefault(subject, []).append(fact)
    return facts


async def last_entry(engine):
    async with reading(engine) as connection:
        return await connection.scalar(select(func.max(schema.entries.c.id))) or 0


async def stored(engine, table_ids=None, *, after_entry=0):
    """The same facts, from results and the ledger. By default, from all of them."""
    async with reading(engine) as connection:
        if table_ids is None:
            table_ids = (await connection.scalars(select(schema.tables.c.table_id))).all()
        tables, rounds, sittings = [
            await rows_among(
                connection, select(x).order_by(*x.primary_key), x.c.table_id, table_ids
            )
            for x in (schema.tables, schema.rounds, schema.sittings)
        ]
        newer = select(schema.entries).where(schema.entries.c.id > after_entry)
        entries = (await connection.execute(newer)).all()
    results = [TableResult.FromString(row["result"]) for row in tables if row["believed"]]
    facts = {("table", x.table_id): [("opened", x.terms.game)] for x in results}
    for row in rounds:
        facts["table", row["table_id"]].append(("round", row["round"], row["void"], row["points"]))
    for result in results:
        if result.HasField("ending"):
            facts["table", result.table_id].append(("ended", result))
    for row in sittings:
        facts.setdefault(("seat", row["table_id"], row["seat"]), []).append(row["player_id"])
    for row in (row for row in entries if row.player_id):
        amount = row.amount if row.credit == f"player:{row.player_id}" else -row.amount
        fact = row.kind, amount, row.hold_id or ""
        facts.setdefault(("ledger", row.player_id), []).append(fact)
    return facts


def differences(events, facts):
    """One line for each repeated id, and for each table, seat or player that is not as stored."""

    def settled(subject, listed):
        # A ledger's rows are numbered before its balance is locked, so not in the order of commits.
        return sorted(listed) if subject[0] == "ledger" else listed

    heard, counts = told(events), Counter(each.id for each in events)
    return [f"Event {key} came {n} times" for key, n in counts.items() if n > 1] + [
        f"{subject}: the feed gave {heard.get(subject)}, and SQL has {facts.get(subject)}"
        for subject in sorted(heard.keys() | facts.keys())
        if settled(subject, heard.get(subject, [])) != settled(subject, facts.get(subject, []))
    ]


def balances(events):
    """What each player's entries add up to, counting each id once."""
    sums = Counter()
    for each in {event.id: event for event in events}.values():
        sums[each.player_id] += each.entry.amount
    return sums


class Consumer:
    """For a `ScoringHall`. Each `catch_up` is a new call, from the last cursor."""

    def __init__(self, hall, cursor="", **fields):
        self.hall, self.cursor, self.fields = hall, cursor, fields
        self.events, self.rewinds = [], 0

    async def catch_up(self):
        """The new events. A refusal is raised as a HallError."""
        had = len(self.events)
        async with self.hall.watching(WatchFeedRequest(cursor=self.cursor, **self.fields)) as feed:
            async for batch in feed:
                self.events += batch.events
                self.cursor = batch.cursor
                self.rewinds += batch.rewound
                if batch.caught_up:
                    break
        return self.events[had:]
