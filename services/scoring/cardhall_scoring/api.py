"""ScoringService: who may ask what, and whether they asked properly."""

from collections.abc import AsyncIterator

from cardhall.v1 import scoring_pb2 as pb
from cardhall.v1.journal_pb2 import GrantsNote
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import Catalog
from cardhall_domain.rules.options import settle_options
from cardhall_log import JetStreamLog, LogUnavailable
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.ownership import own
from cardhall_runtime.auth.tokens import Caller, Role, require_player_id, require_role
from cardhall_runtime.clock import now_ms
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import bad_request, error_for, unknown_table
from cardhall_runtime.serving import Service
from cardhall_scoring import history, leaderboards, lost, operations, players, results
from cardhall_scoring.accounts import naming
from cardhall_scoring.accounts.names import tidy_name
from cardhall_scoring.chips import resolving, restored, stakes, unopened
from cardhall_scoring.chips.audit import Audit
from cardhall_scoring.chips.entries import TAKE_BACK_KEY
from cardhall_scoring.chips.ledger import MAX_HOLD_ID_CHARACTERS
from cardhall_scoring.chips.statement import statement
from cardhall_scoring.journals import erasures, grants, spends
from cardhall_scoring.journals.copier import Copier
from cardhall_scoring.rebuild import rebuild
from cardhall_scoring.requests import (
    NO_RESULT,
    check_count,
    needing_the_log,
    read_amount,
    read_memo,
    read_page,
    read_range,
    read_season,
    read_table_id,
    read_text,
)
from cardhall_scoring.status import status
from cardhall_scoring.store import Store

PLAYER_CALLS = 50, 500
"""A second, and in a burst."""
PLAYER_RENAMINGS = 0.1, 30
"""Each is recorded for ever."""
PLAYER_ERASURES = 1 / 3_600, 5

_USUAL_TTL_MS = 5 * 60 * 1000
_MAX_TTL_MS = 24 * 60 * 60 * 1000

_EVERY_ROLE = frozenset(Role)
_STAFF = _EVERY_ROLE - {Role.PLAYER}
_BANKERS = frozenset({Role.OPERATOR, Role.SERVICE})
_OPERATORS = frozenset({Role.OPERATOR})
_ACCESS = {
    "GetResult": _EVERY_ROLE,
    "ListResults": _EVERY_ROLE,
    "GetPlayers": _EVERY_ROLE,
    "GetLeaderboard": _EVERY_ROLE,
    "ListLedgerEntries": _EVERY_ROLE,
    "SetDisplayName": _EVERY_ROLE,
    "GrantChips": _BANKERS,
    "SpendChips": _BANKERS,
    "TakeBackChips": _BANKERS,
    "HoldStake": _BANKERS,
    "BindStakes": _BANKERS,
    "ReleaseStake": _BANKERS,
    "ErasePlayer": _BANKERS | {Role.PLAYER},
    "Audit": _OPERATORS,
    "WatchAudit": _OPERATORS,
    "Rebuild": _OPERATORS,
    "ResolveSettlement": _OPERATORS,
    "ListOperations": _OPERATORS | {Role.REVIEWER},
    "RecordOperation": _OPERATORS,
    "GetStatus": _OPERATORS,
    "SettleLostTables": _OPERATORS,
}


def scoring_service(store: Store, log: JetStreamLog, games: Catalog, copier: Copier) -> Service:
    descriptor = pb.DESCRIPTOR.services_by_name["ScoringService"]
    return Service(
        descriptor, _Scoring(store, log, games, copier), _ACCESS, RateLimit(*PLAYER_CALLS)
    )


class _Scoring:
    def __init__(self, store: Store, log: JetStreamLog, games: Catalog, copier: Copier) -> None:
        self._copier = copier
        self._store = store
        self._log = log
        self._games = games
        self._renamings = RateLimit(*PLAYER_RENAMINGS)
        self._erasures = RateLimit(*PLAYER_ERASURES)
        self._has_reread_the_log = False

    async def GetResult(self, request: pb.GetResultRequest, caller: Caller) -> pb.GetResultResponse:
        page = read_page(request.page_size, request.page_token, (int,) * 3, usual=200, most=1_000)
        try:
            table_id = read_table_id(request.table_id)
        except HallError:
            raise unknown_table(NO_RESULT) from None
        await self._copier.require_current()
        async with self._store.reading() as connection:
            return await results.result_of(connection, table_id, caller, page)

    async def ListResults(
        self, request: pb.ListResultsRequest, caller: Caller
    ) -> pb.ListResultsResponse:
        player_id = own(request.player_id, caller, unless=_STAFF)
        page = read_page(request.page_size, request.page_token, (int, str, int), usual=20, most=50)
        start, end = read_range(request)
        wanted = history.Wanted(player_id, start, end, request.skip_unplayed, request.skip_solo)
        await self._copier.require_current()
        async with self._store.reading() as connection:
            return await history.results_of(connection, wanted, caller, page)

    async def GetPlayers(
        self, request: pb.GetPlayersRequest, caller: Caller
    ) -> pb.GetPlayersResponse:
        check_count("player_ids", len(request.player_ids), 500)
        ids = list(map(require_player_id, request.player_ids)) or [caller.player_id]
        with_balance = set(ids) if caller.role in _BANKERS else {caller.player_id}.intersection(ids)
        await self._copier.require_current()
        async with self._store.reading() as connection:
            found = await players.describe(
                connection, ids, with_balance, read_season(request.season)
            )
        return pb.GetPlayersResponse(players=found)

    async def GetLeaderboard(
        self, request: pb.GetLeaderboardRequest, caller: Caller
    ) -> pb.GetLeaderboardResponse:
        page = read_page(
            request.page_size, request.page_token, leaderboards.PAGE_KEY, usual=20, most=100
        )
        if request.options and not request.solo:
            raise bad_request("options apply only with solo: a rating covers the whole game.")
        if (season := read_season(request.season)) and request.solo:
            raise bad_request("season applies only to ratings: solo bests have no seasons.")
        try:
            game = self._games.find(request.game)
            options = settle_options(game.options, request.options)
        except Refusal as refusal:
            raise error_for(refusal) from None
        await self._copier.require_current()
        async with self._store.reading() as connection:
            if request.solo:
                return await leaderboards.best_alone(connection, game.name, options, page)
            return await leaderboards.best_rated(connection, game.name, season, page)

    async def ListLedgerEntries(
        self, request: pb.ListLedgerEntriesRequest, caller: Caller
    ) -> pb.ListLedgerEntriesResponse:
        player_id = own(request.player_id, caller, unless=_STAFF)
        page = read_page(request.page_size, request.page_token, (int,), usual=50, most=500)
        await self._copier.require_current()
        async with self._store.reading() as connection:
            return await statement(connection, player_id, page)

    async def SetDisplayName(
        self, request: pb.SetDisplayNameRequest, caller: Caller
    ) -> pb.SetDisplayNameResponse:
        player_id = own(request.player_id, caller, unless=_BANKERS)
        name = tidy_name(request.display_name)
        if caller.role is Role.PLAYER:
            self._renamings.charge(player_id)
        await self._copier.require_current()
        async with self._store.writing() as connection:
            if caller.role is not Role.OPERATOR:
                await naming.refuse_if_locked(connection, player_id)
            name = await naming.set_name(connection, player_id, name)
            # Without the name, which must be erasable.
            await operations.record(connection, caller, "SetDisplayName", player_id)
        return pb.SetDisplayNameResponse(display_name=name)

    async def GrantChips(
        self, request: pb.GrantChipsRequest, caller: Caller
    ) -> pb.GrantChipsResponse:
        wanted, memo = _transfer(request, caller, "GrantChips"), read_memo(request.memo)
        await self._copier.require_current()
        with needing_the_log():
            balance = await grants.grant(self._store, self._copier.grants, wanted, memo)
        return pb.GrantChipsResponse(balance=balance)

    async def SpendChips(
        self, request: pb.SpendChipsRequest, caller: Caller
    ) -> pb.SpendChipsResponse:
        read_text("request_id", request.request_id, 1, 128)
        wanted, memo = _transfer(request, caller, "SpendChips"), read_memo(request.memo)
        return pb.SpendChipsResponse(balance=await self._spend(wanted, memo))

    async def TakeBackChips(
        self, request: pb.TakeBackChipsRequest, caller: Caller
    ) -> pb.TakeBackChipsResponse:
        read_text("request_id", request.request_id, 1, 128)
        reason = read_text("reason", " ".join(request.reason.split()), 1, 500)
        wanted = _transfer(request, caller, "TakeBackChips")
        wanted.request_id = TAKE_BACK_KEY + wanted.request_id
        return pb.TakeBackChipsResponse(balance=await self._spend(wanted, reason))

    async def _spend(self, wanted: GrantsNote.Transfer, why: str) -> int:
        await self._copier.require_current()
        with needing_the_log():
            if not self._log.ready:
                raise LogUnavailable("no chips are taken that could not be noted")
            if not self._has_reread_the_log:
                await restored.require_reread(self._store, self._log)
                self._has_reread_the_log = True
            return await spends.spend(self._store, self._copier.grants, wanted, why)

    async def ErasePlayer(
        self, request: pb.ErasePlayerRequest, caller: Caller
    ) -> pb.ErasePlayerResponse:
        player_id = own(require_player_id(request.player_id), caller, unless=_BANKERS)
        if caller.role is Role.PLAYER:
            self._erasures.charge(player_id)
        await self._copier.require_current()
        with needing_the_log():
            await erasures.erase(self._store, self._copier.erasures, player_id, caller.player_id)
        return pb.ErasePlayerResponse()

    async def HoldStake(self, request: pb.HoldStakeRequest, caller: Caller) -> pb.HoldStakeResponse:
        hold_id, player_id = _hold_id(request.hold_id), require_player_id(request.player_id)
        amount = read_amount(request.amount)
        ttl_ms = request.ttl.seconds * 1000 + request.ttl.nanos // 10**6
        if not request.HasField("ttl"):
            ttl_ms = _USUAL_TTL_MS
        if not 0 < ttl_ms <= _MAX_TTL_MS:
            raise bad_request("ttl must be from a millisecond to a day.")
        await self._copier.require_current()
        async with self._store.writing() as connection:
            balance = await stakes.hold(connection, hold_id, player_id, amount, ttl_ms)
            await operations.record(
                connection, caller, "HoldStake", player_id, f"{amount} in {hold_id}"
            )
        return pb.HoldStakeResponse(balance=balance)

    async def BindStakes(
        self, request: pb.BindStakesRequest, caller: Caller
    ) -> pb.BindStakesResponse:
        check_count("hold_ids", len(request.hold_ids), 100)
        table_id, hold_ids = read_table_id(request.table_id), list(map(_hold_id, request.hold_ids))
        async with self._store.writing() as connection:
            bad = await stakes.bind(connection, table_id, hold_ids)
            if not bad:
                detail = ", ".join(hold_ids)
                await operations.record(connection, caller, "BindStakes", table_id, detail)
        return pb.BindStakesResponse(bad_hold_ids=bad)

    async def ReleaseStake(
        self, request: pb.ReleaseStakeRequest, caller: Caller
    ) -> pb.ReleaseStakeResponse:
        hold_id = _hold_id(request.hold_id)
        if request.give_up_table:
            with needing_the_log():
                await unopened.give_up_table_of(self._store, self._log, hold_id)
        async with self._store.writing() as connection:
            await stakes.release(connection, hold_id)
            await operations.record(connection, caller, "ReleaseStake", hold_id)
        return pb.ReleaseStakeResponse()

    async def Audit(self, request: pb.AuditRequest, caller: Caller) -> pb.AuditResponse:
        return await Audit(self._store, self._log).run()

    def WatchAudit(
        self, request: pb.WatchAuditRequest, caller: Caller
    ) -> AsyncIterator[pb.WatchAuditResponse]:
        return Audit(self._store, self._log).watch()

    async def Rebuild(self, request: pb.RebuildRequest, caller: Caller) -> pb.RebuildResponse:
        page = read_page(0, request.page_token, (str,), usual=50, most=50)
        return await rebuild(self._store, self._games, caller, page, repair=request.repair)

    async def ResolveSettlement(
        self, request: pb.ResolveSettlementRequest, caller: Caller
    ) -> pb.ResolveSettlementResponse:
        note = read_text("note", request.note.strip(), 0, 500)
        match request.WhichOneof("subject"):
            case "table_id":
                subject, resolve = read_table_id(request.table_id), resolving.resolve_table
            case "hold_id":
                subject, resolve = _hold_id(request.hold_id), resolving.resolve_hold
                await resolving.refuse_if_in_play(self._store, self._log, subject)
            case _:
                raise bad_request("Name a table_id or a hold_id.")
        async with self._store.writing() as connection:
            response = await resolve(connection, subject)
            await operations.record(connection, caller, "ResolveSettlement", subject, note)
        return response

    async def ListOperations(
        self, request: pb.ListOperationsRequest, caller: Caller
    ) -> pb.ListOperationsResponse:
        page = read_page(request.page_size, request.page_token, (int, int), usual=50, most=500)
        if not (subject := read_text("subject", request.subject.strip(), 0, 256)):
            require_role(caller, _OPERATORS, "ListOperations without a subject")
        await operations.catch_up(self._copier.operations)
        async with self._store.reading() as connection:
            return await operations.listed(connection, subject, page)

    async def RecordOperation(
        self, request: pb.RecordOperationRequest, caller: Caller
    ) -> pb.RecordOperationResponse:
        # The prefix keeps it from passing for a change that the hall itself made.
        action = "Noted: " + read_text("action", request.action, 1, 64)
        subject = read_text("subject", request.subject, 0, 128)
        detail = read_text("detail", request.detail, 0, 500)
        async with self._store.writing() as connection:
            await operations.record(connection, caller, action, subject, detail)
        return pb.RecordOperationResponse()

    async def GetStatus(self, request: pb.GetStatusRequest, caller: Caller) -> pb.GetStatusResponse:
        with needing_the_log():
            return await status(self._store, self._log)

    async def SettleLostTables(
        self, request: pb.SettleLostTablesRequest, caller: Caller
    ) -> pb.SettleLostTablesResponse:
        note = read_text("note", request.note.strip(), 0, 500)
        with needing_the_log():
            return await lost.settle_some(self._store, self._log, self._games, caller, note)


def _transfer(
    request: pb.GrantChipsRequest | pb.SpendChipsRequest | pb.TakeBackChipsRequest,
    caller: Caller,
    action: str,
) -> GrantsNote.Transfer:
    return GrantsNote.Transfer(
        player_id=require_player_id(request.player_id),
        amount=read_amount(request.amount),
        request_id=read_text("request_id", request.request_id, 0, 128),
        at_ms=now_ms(),
        operator_id=operations.operator_id_of(
            caller, action, request.player_id, request.request_id
        ),
    )


def _hold_id(text: str) -> str:
    return read_text("hold_id", text, 1, MAX_HOLD_ID_CHARACTERS)
