import asyncio

import pytest
from google.protobuf.wrappers_pb2 import BytesValue
from grpc import StatusCode
from grpc.aio import EOF, AioRpcError

from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.serving import MAX_REQUEST_BYTES, Service
from cardhall_runtime.settings import KeyList
from tests.support.echo import ACCESS, DESCRIPTOR, KINDS, echo_service, text

GUARDED = ["Say", "Spell", "Join", "Chat"]


async def answers(stub, rpc, request, metadata):
    """Make a call of any kind with one request, and list its responses."""
    call = getattr(stub.once, rpc)(request, metadata=metadata)
    streams_responses = KINDS[rpc].endswith("stream")
    return [reply.value async for reply in call] if streams_responses else [(await call).value]


async def refusal_of(stub, rpc, request, metadata):
    with pytest.raises(AioRpcError) as raised:
        await answers(stub, rpc, request, metadata)
    return HallError.from_rpc(raised.value)


def raising(rpc, error):
    async def reply(request, caller):
        raise error

    async def stream(request, caller):
        yield text("first")
        raise error

    return {rpc: stream if KINDS[rpc].endswith("stream") else reply}


async def test_calls_of_every_kind_are_answered(echo_with, ann):
    echo = await echo_with()
    assert await answers(echo, "Say", text("hi"), ann) == ["ann: hi"]
    assert await answers(echo, "Say", text(""), ann) == ["ann: "]
    assert await answers(echo, "Spell", text("hi"), ann) == ["h", "i"]
    assert await echo.Join(map(text, ["a", "", "b"]), metadata=ann) == text("ab")


async def test_a_two_way_stream_answers_each_request_before_the_next(echo_with, ann):
    chat = (await echo_with()).Chat(metadata=ann)
    for word in ("one", "", "two"):
        await chat.write(text(word))
        assert await chat.read() == text(word)
    await chat.done_writing()
    assert await chat.read() is EOF
    assert await chat.code() is StatusCode.OK


async def test_a_handler_gets_the_raw_token_and_may_answer_in_bytes(echo_with, tokens):
    async def say(request, caller):
        return text(caller.token).SerializeToString()

    async def spell(request, caller):
        yield text("bytes").SerializeToString()
        yield b""

    echo = await echo_with(Say=say, Spell=spell)
    token = tokens.mint("ann", Role.PLAYER, 3_600)
    assert await answers(echo, "Say", text(""), [("authorization", f"bearer  {token}")]) == [token]
    assert await answers(echo, "Spell", text(""), bearer(token)) == ["bytes", ""]


@pytest.mark.parametrize("rpc", GUARDED)
async def test_no_handler_runs_without_a_good_token_and_an_allowed_role(echo_with, tokens, rpc):
    calls = []
    echo = await echo_with(**{rpc: lambda *arguments: calls.append(arguments)})
    foreign = Tokens(KeyList.generate())
    cases = [
        ((), "TOKEN_MISSING"),
        ([("authorization", "Basic YW5uOg==")], "TOKEN_MISSING"),
        (bearer("nonsense"), "TOKEN_INVALID"),
        (bearer(foreign.mint("ann", Role.PLAYER, 3_600)), "TOKEN_INVALID"),
        (bearer(tokens.mint("ann", Role.PLAYER, -1)), "TOKEN_EXPIRED"),
        (bearer(tokens.mint("ann", Role.REVIEWER, 3_600)), "ROLE_NOT_ALLOWED"),
    ]
    for metadata, reason in cases:
        refusal = await refusal_of(echo, rpc, text("hi"), metadata)
        code = "PERMISSION_DENIED" if reason == "ROLE_NOT_ALLOWED" else "UNAUTHENTICATED"
        assert (refusal.code.name, refusal.reason) == (code, reason)
    assert calls == []


async def test_an_open_call_needs_no_token_and_ignores_a_stale_one(echo_with, tokens):
    echo = await echo_with()
    for metadata in ((), bearer(tokens.mint("ann", Role.PLAYER, -1))):
        assert await answers(echo, "Open", text("hi"), metadata) == ["somebody: hi"]


@pytest.mark.parametrize("rpc", GUARDED)
@pytest.mark.parametrize("in_task_group", [False, True])
async def test_a_raised_refusal_reaches_the_client_whole(echo_with, ann, rpc, in_task_group):
    error = HallError(StatusCode.ABORTED, "BUSY", "Follow ♥, 100%.", {"rule": "follow"}, 250)
    echo = await echo_with(**raising(rpc, ExceptionGroup("", [error]) if in_task_group else error))
    assert vars(await refusal_of(echo, rpc, text("hi"), ann)) == vars(error)


async def test_a_refusal_too_long_for_headers_is_cut_and_keeps_its_reason(echo_with, ann):
    long = "\ud800\n" + "♥" * 50_000
    error = HallError(StatusCode.NOT_FOUND, "UNKNOWN_GAME", long, {"game": long})
    refusal = await refusal_of(await echo_with(**raising("Say", error)), "Say", text(""), ann)
    assert refusal.reason == "UNKNOWN_GAME"
    assert refusal.message.endswith("♥...")


@pytest.mark.parametrize("rpc", GUARDED)
@pytest.mark.parametrize("kind", [KeyError, TimeoutError])
async def test_any_other_exception_is_logged_and_hidden(echo_with, ann, caplog, rpc, kind):
    refusal = await refusal_of(await echo_with(**raising(rpc, kind("QS"))), rpc, text(""), ann)
    assert refusal.code is StatusCode.INTERNAL
    assert "QS" not in str(vars(refusal))
    [record] = [record for record in caplog.records if record.exc_info]
    assert (record.rpc, record.exc_info[0]) == (f"test.Echo.{rpc}", kind)


async def test_an_answer_of_the_wrong_type_is_never_sent(echo_with, ann):
    async def say(request, caller):
        return BytesValue(value=b"QS")

    assert (await refusal_of(await echo_with(Say=say), "Say", text(""), ann)).reason == "INTERNAL"


@pytest.mark.parametrize("rpc", GUARDED)
@pytest.mark.parametrize("raw", [b"\xff\xff", b"\x0a\x01\xff"], ids=["not protobuf", "not UTF-8"])
async def test_a_request_that_does_not_parse_is_an_invalid_argument(echo_with, ann, rpc, raw):
    refusal = await refusal_of(await echo_with(), rpc, raw, ann)
    assert (refusal.code, refusal.reason) == (StatusCode.INVALID_ARGUMENT, "MALFORMED_REQUEST")


@pytest.mark.parametrize("rpc", ["Say", "Chat"])
async def test_a_request_over_the_size_limit_is_refused(echo_with, ann, rpc):
    echo = await echo_with()
    assert await answers(echo, rpc, text("x" * (MAX_REQUEST_BYTES - 4)), ann)
    refusal = await refusal_of(echo, rpc, text("x" * MAX_REQUEST_BYTES), ann)
    assert refusal.code is StatusCode.RESOURCE_EXHAUSTED


@pytest.mark.parametrize("flooding", [False, True])
async def test_a_stream_is_closed_quietly_when_its_client_goes(echo_with, ann, caplog, flooding):
    closed = asyncio.Event()

    async def spell(request, caller):
        try:
            yield text("first")
            while flooding:
                yield text("x" * 100_000)
            await asyncio.Event().wait()
        finally:
            closed.set()

    call = (await echo_with(Spell=spell)).Spell(text(""), metadata=ann)
    await call.read()
    call.cancel()
    await asyncio.wait_for(closed.wait(), 30)
    await asyncio.sleep(0.05)
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_a_service_with_an_rpc_left_open_misnamed_or_unhandled_cannot_be_made():
    handlers = echo_service().handlers
    with pytest.raises(ValueError, match="no entry in the access table for Chat"):
        Service(DESCRIPTOR, handlers, {rpc: ACCESS[rpc] for rpc in ACCESS if rpc != "Chat"})
    with pytest.raises(ValueError, match="no RPC, named Shout"):
        Service(DESCRIPTOR, handlers, ACCESS | {"Shout": {Role.PLAYER}})
    del handlers.Say
    with pytest.raises(ValueError, match="no handler for Say"):
        Service(DESCRIPTOR, handlers, ACCESS)
