"""AccountService: who may ask what, and whether they asked properly."""

from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime

from cardhall.v1 import accounts_pb2 as pb
from cardhall.v1.scoring_pb2 import Operation
from cardhall_runtime.auth.ownership import own
from cardhall_runtime.auth.tokens import Caller, Role, Tokens, require_player_id
from cardhall_runtime.clock import now_ms
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import bad_request
from cardhall_runtime.serving import ANYONE, Access, Service
from cardhall_scoring import operations
from cardhall_scoring.accounts import exporting, finding, linking, naming, revoking, standing
from cardhall_scoring.accounts.block_feed import BlockFeed
from cardhall_scoring.accounts.identities import refuse_if_linked
from cardhall_scoring.accounts.names import tidy_name
from cardhall_scoring.journals.accounts import FOR_GOOD, Kind, Restriction, restrict
from cardhall_scoring.journals.copier import Copier
from cardhall_scoring.requests import needing_the_log, read_text
from cardhall_scoring.store import Store

MAX_BAN_MS = 36_525 * 24 * 60 * 60 * 1000
MAX_QUERY_CHARACTERS = 256
PLAYER_CALLS = 1 / 60, 20
"""A second, and in a burst: links and exports."""

_STAFF = frozenset(Role) - {Role.PLAYER}
_MODERATORS = frozenset({Role.OPERATOR, Role.SERVICE})
_ACCESS: dict[str, Access] = {
    "FindPlayers": _STAFF,
    "GetAccount": _STAFF,
    "BanPlayer": _MODERATORS,
    "RenamePlayer": _MODERATORS,
    "RevokeTokens": _MODERATORS,
    "LinkGuest": {Role.PLAYER},
    "ExportPlayer": _MODERATORS | {Role.PLAYER},
    "WatchBlocks": ANYONE,
}


def account_service(store: Store, copier: Copier, tokens: Tokens, blocks: BlockFeed) -> Service:
    descriptor = pb.DESCRIPTOR.services_by_name["AccountService"]
    return Service(
        descriptor, _Accounts(store, copier, tokens, blocks), _ACCESS, RateLimit(*PLAYER_CALLS)
    )


class _Accounts:
    def __init__(self, store: Store, copier: Copier, tokens: Tokens, blocks: BlockFeed) -> None:
        self._store = store
        self._copier = copier
        self._tokens = tokens
        self._blocks = blocks

    async def FindPlayers(
        self, request: pb.FindPlayersRequest, caller: Caller
    ) -> pb.FindPlayersResponse:
        query = request.query.removeprefix("\ufeff").strip()
        if not 0 < len(query) <= MAX_QUERY_CHARACTERS or "\0" in query:
            raise bad_request(f"query must be 1 to {MAX_QUERY_CHARACTERS} characters of text.")
        await self._copier.require_current()
        async with self._store.reading() as connection:
            return await finding.find(connection, query, min(request.limit or 20, 100))

    async def GetAccount(
        self, request: pb.GetAccountRequest, caller: Caller
    ) -> pb.GetAccountResponse:
        player_id = require_player_id(request.player_id)
        await self._copier.require_current()
        return pb.GetAccountResponse(account=await self._account(player_id))

    async def BanPlayer(self, request: pb.BanPlayerRequest, caller: Caller) -> pb.BanPlayerResponse:
        player_id = require_player_id(request.player_id)
        length_ms = request.duration.seconds * 1000 + request.duration.nanos // 10**6
        if not (request.HasField("duration") and 0 <= length_ms <= MAX_BAN_MS):
            raise bad_request("duration must be given: up to 100 years, or 0 to lift a ban.")
        ban = _of_player(player_id, Kind.BANNED, length_ms and now_ms() + length_ms)
        until = datetime.fromtimestamp(ban.until_ms // 1000, UTC)
        detail = f"until {until.isoformat()}" if length_ms else "lifted"
        await self._refuse_if_linked(player_id)
        await self._restrict([ban], caller, "BanPlayer", detail, request.memo)
        return pb.BanPlayerResponse(account=await self._account(player_id))

    async def RenamePlayer(
        self, request: pb.RenamePlayerRequest, caller: Caller
    ) -> pb.RenamePlayerResponse:
        player_id, name = require_player_id(request.player_id), tidy_name(request.display_name)
        changes = [_of_player(player_id, Kind.NAME_LOCKED, FOR_GOOD * request.lock)]
        detail = "locked" if request.lock else "unlocked"
        if is_renamed := request.HasField("display_name"):
            changes.append(_of_player(player_id, Kind.RENAMED, FOR_GOOD))
            detail = f"{'renamed' if name else 'name removed'}, {detail}"
        await self._refuse_if_linked(player_id)
        at = await self._restrict(changes, caller, "RenamePlayer", detail, request.memo)
        if is_renamed:
            async with self._store.writing() as connection:
                await naming.set_name(connection, player_id, name, at)
        return pb.RenamePlayerResponse(account=await self._account(player_id))

    async def RevokeTokens(
        self, request: pb.RevokeTokensRequest, caller: Caller
    ) -> pb.RevokeTokensResponse:
        changes, detail = revoking.wanted(request, caller, self._tokens)
        await self._restrict(changes, caller, "RevokeTokens", detail, request.memo)
        return pb.RevokeTokensResponse(player_id=changes[0].player_id)

    async def LinkGuest(self, request: pb.LinkGuestRequest, caller: Caller) -> pb.LinkGuestResponse:
        await self._copier.require_current()
        with needing_the_log():
            linked = await linking.link(
                self._store, self._copier.accounts, self._tokens, request.guest_token, caller
            )
        await self._blocks.read()
        return linked

    async def ExportPlayer(
        self, request: pb.ExportPlayerRequest, caller: Caller
    ) -> AsyncIterator[pb.ExportPlayerResponse]:
        player_id = own(request.player_id, caller, unless=_MODERATORS)
        await self._copier.require_current()
        if caller.role is not Role.PLAYER:
            async with self._store.writing() as connection:
                await operations.add(connection, caller.player_id, "ExportPlayer", player_id, "")
        async for part in exporting.parts(self._store, player_id):
            yield part

    def WatchBlocks(
        self, request: pb.WatchBlocksRequest, caller: None
    ) -> AsyncIterator[pb.WatchBlocksResponse]:
        return self._blocks.watch()

    async def _account(self, player_id: str) -> pb.Account:
        async with self._store.reading() as connection:
            return await standing.account_of(connection, player_id)

    async def _refuse_if_linked(self, player_id: str) -> None:
        await self._copier.require_current()
        async with self._store.reading() as connection:
            await refuse_if_linked(connection, player_id)

    async def _restrict(
        self, changes: Sequence[Restriction], caller: Caller, action: str, detail: str, memo: str
    ) -> int:
        player_id, memo = changes[0].player_id, read_text("memo", " ".join(memo.split()), 0, 500)
        why = Operation(
            operator_id=caller.player_id, action=action, subject=player_id, detail=detail
        )
        await self._copier.require_current()
        with needing_the_log():
            at = await restrict(self._store, self._copier.accounts, changes, why)
        async with self._store.writing() as connection:
            await standing.add_memo(connection, player_id, caller.player_id, action, memo)
        await self._blocks.read()
        return at


def _of_player(player_id: str, kind: Kind, until_ms: int) -> Restriction:
    return Restriction(player_id=player_id, kind=kind, role=Role.PLAYER, until_ms=until_ms)
