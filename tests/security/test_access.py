"""Every RPC in the protos, against every role and none. A new RPC fails until it has a row."""

import importlib
import pkgutil
from itertools import product

import grpc
import pytest

import cardhall.v1
from cardhall.v1.gateway_pb2 import ClientFrame
from cardhall.v1.table_pb2 import LinkCall, LinkRequest
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall_log import new_table_id
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.needs import NEEDS
from cardhall_runtime.auth.tokens import Role, Tokens
from tests.support.keys import tokens_of
from tests.support.sockets import connect

PLAYERS = {"player"}
OPERATORS = {"operator"}
ADMINS = {"operator", "service"}
AGENTS = {"reviewer", "operator"}
READERS = {"player", "reviewer", "operator"}
SIGNED_IN = {role.value for role in Role}
ANYONE = SIGNED_IN | {"no token", "forged token"}

ALLOWED = {
    "LobbyService": {
        "SignInAsGuest": ANYONE,
        "ListGames GetHall ListTables": SIGNED_IN,
        "CreateMatch": ADMINS,
        "WatchMatches CreateParty GetParty AvoidPlayer": PLAYERS,
        "ListAvoided": PLAYERS | ADMINS,
        "Join WatchTicket CancelTicket CreateTable Rematch ListSeats": PLAYERS,
        "GetInvite GetRematch TopUp RenewGuest": PLAYERS,
    },
    "TableService": {
        "GetView Watch Link": SIGNED_IN,
        "Act Leave Return AddEntropy Emote": PLAYERS,
    },
    "TableAdminService": {
        "OpenTable SeatPlayer RemovePlayer EndTable GetClosure": ADMINS,
        "ListServers DrainServer CloseHall OpenHall": OPERATORS,
        "GetTime GetSigningKeys": ANYONE,
        "ReportTroubles WatchOwners": {"service"},
        "GetCaller": SIGNED_IN,
    },
    "ScoringService": {
        "GetResult ListResults GetPlayers GetLeaderboard": SIGNED_IN,
        "ListLedgerEntries SetDisplayName": SIGNED_IN,
        "GrantChips SpendChips TakeBackChips HoldStake BindStakes ReleaseStake": ADMINS,
        "ErasePlayer": ADMINS | PLAYERS,
        "Audit Rebuild ResolveSettlement": OPERATORS,
        "ListOperations": AGENTS,
        "WatchAudit RecordOperation GetStatus SettleLostTables": OPERATORS,
    },
    "AccountService": {
        "FindPlayers GetAccount": SIGNED_IN - PLAYERS,
        "BanPlayer RenamePlayer RevokeTokens": ADMINS,
        "LinkGuest": PLAYERS,
        "ExportPlayer": ADMINS | PLAYERS,
        "WatchBlocks": ANYONE,
    },
    "DeskService": {"ReviewSittings ListCounterparties": AGENTS},
    "FeedService": {"WatchFeed": ADMINS},
    "ReplayService": {
        "GetHistory GetViewAt GetDealProof ExportTable": READERS,
        "ListSigningKeys": ANYONE,
    },
}
ROWS = {
    f"cardhall.v1.{service}.{name}": callers
    for service, rows in ALLOWED.items()
    for names, callers in rows.items()
    for name in names.split()
}
METHODS = [
    method
    for module in pkgutil.iter_modules(cardhall.v1.__path__, "cardhall.v1.")
    if module.name.endswith("_pb2")
    for service in importlib.import_module(module.name).DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
# A request is read only once its caller is let in, so this one shows that and changes nothing.
MALFORMED = b"\xff"


@pytest.fixture
def callers(hall):
    forged = Tokens(KeyList.generate()).mint("walker", Role.OPERATOR, 3_600)
    signed_in = {role: bearer(hall.mint("walker", role)) for role in SIGNED_IN}
    return signed_in | {"no token": (), "forged token": bearer(forged)}


async def reason_for(channel, method, metadata):
    # A stream of one request is a unary one on the wire, and its write cannot race the refusal.
    shape = channel.unary_stream if method.server_streaming else channel.unary_unary
    call = shape(f"/{method.containing_service.full_name}/{method.name}")(
        MALFORMED, metadata=metadata
    )
    try:
        if method.server_streaming:
            async for _ in call:
                pass
        else:
            await call
    except grpc.aio.AioRpcError as error:
        return HallError.from_rpc(error).reason
    return "OK"


def test_every_rpc_has_a_row():
    assert sorted(method.full_name for method in METHODS) == sorted(ROWS)


@pytest.mark.slow
async def test_every_rpc_lets_in_exactly_those_in_its_row(hall, callers):
    refusals = {"no token": "TOKEN_MISSING", "forged token": "TOKEN_INVALID"}
    found, wanted = {}, {}
    for address in (hall.lobby, hall.table, hall.scoring):
        async with open_channel(address) as channel:
            for method in METHODS:
                reasons = {who: await reason_for(channel, method, callers[who]) for who in callers}
                if set(reasons.values()) != {"UNIMPLEMENTED"}:
                    found[address, method.full_name] = reasons
                    wanted[address, method.full_name] = {
                        who: "MALFORMED_REQUEST"
                        if who in ROWS[method.full_name]
                        else refusals.get(who, "ROLE_NOT_ALLOWED")
                        for who in callers
                    }
    assert found == wanted
    assert {name for _, name in found} == set(ROWS)


@pytest.mark.slow
@pytest.mark.parametrize("service", NEEDS)
async def test_a_services_own_token_makes_only_the_calls_that_it_needs(hall, service):
    own = tokens_of(service, hall.token_keys("to test")).mint(service, Role.SERVICE, 3_600)
    let_in = set()
    for address in (hall.lobby, hall.table, hall.scoring):
        async with open_channel(address) as channel:
            for method in METHODS:
                reason = await reason_for(channel, method, bearer(own))
                if reason == "MALFORMED_REQUEST" and ROWS[method.full_name] != ANYONE:
                    let_in.add(method.name)
    assert let_in == NEEDS[service]


@pytest.mark.slow
async def test_the_gateways_own_token_does_nothing_on_the_link_that_it_opens(hall):
    own = tokens_of("gateway", hall.token_keys("to test")).mint("gateway", Role.SERVICE, 3_600)
    fields = [
        f for f in LinkCall.DESCRIPTOR.oneofs_by_name["request"].fields if f.name != "unwatch"
    ]
    table = {"table_id": new_table_id(0, bytes(16))}
    calls = [
        LinkCall(id=number, token=token, **{field.name: table})
        for number, (field, token) in enumerate(product(fields, ("", own)), 1)
    ]
    async with open_channel(hall.table) as channel:
        link, reasons = TableServiceStub(channel).Link(metadata=bearer(own)), []
        await link.write(LinkRequest(calls=calls))
        while len(reasons) < len(calls):
            reasons += [each.failure.reason for each in (await link.read()).replies]
    assert set(reasons) <= {"ROLE_NOT_ALLOWED", "TOKEN_MISSING"}


@pytest.mark.slow
@pytest.mark.parametrize("opener", ["player", "service"])
async def test_a_call_on_a_link_is_held_to_the_same_row_whoever_opened_it(hall, callers, opener):
    rows = {method.input_type: ROWS[method.full_name] for method in METHODS}
    fields = LinkCall.DESCRIPTOR.oneofs_by_name["request"].fields
    cases = [(f, role) for f in fields if f.name != "unwatch" for role in SIGNED_IN]
    table = {"table_id": new_table_id(0, bytes(16))}
    calls = [
        LinkCall(id=number, token=hall.mint("walker", role), **{field.name: table})
        for number, (field, role) in enumerate(cases, 1)
    ]
    async with open_channel(hall.table) as channel:
        link, reasons = TableServiceStub(channel).Link(metadata=callers[opener]), {}
        await link.write(LinkRequest(calls=calls))
        while len(reasons) < len(calls):
            reasons |= {each.id: each.failure.reason for each in (await link.read()).replies}
    for number, (field, role) in enumerate(cases, 1):
        is_let_in = reasons[number] != "ROLE_NOT_ALLOWED"
        assert is_let_in == (role in rows[field.message_type]), (field.name, role)


@pytest.mark.slow
async def test_a_socket_without_a_token_can_only_get_one(hall):
    fields = {field.name for field in ClientFrame.DESCRIPTOR.oneofs_by_name["request"].fields}
    async with connect(hall.gateway) as stranger:
        for name in fields - {"sign_in_as_guest", "cancel"}:
            assert (await stranger.ask(**{name: {}})).failure.reason == "TOKEN_MISSING", name
