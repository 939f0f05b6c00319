import asyncio
from itertools import islice

import pytest
from grpc import StatusCode

from cardhall_local.ports import HOST, free_port
from cardhall_rpc.channels import open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff, retrying
from cardhall_runtime.auth.tokens import Tokens
from cardhall_runtime.serving import serve
from cardhall_runtime.serving import server as listening
from cardhall_runtime.settings import KeyList, Settings
from tests.support.echo import echo_service, echo_stub, text


def failing_with(*errors):
    """A call that raises each error in turn and then succeeds, and the times it was made."""
    times = []

    async def call():
        times.append(asyncio.get_running_loop().time())
        if len(times) <= len(errors):
            raise errors[len(times) - 1]
        return "done"

    return call, times


def test_delays_are_jittered_and_double_up_to_a_limit():
    delays = list(islice(backoff(1, 8), 6))
    for delay, ceiling in zip(delays, [1, 2, 4, 8, 8, 8], strict=True):
        assert ceiling / 2 <= delay <= ceiling
    assert len(set(delays)) == 6


async def test_passing_failures_are_retried_and_a_requested_delay_is_kept():
    call, times = failing_with(
        HallError(StatusCode.RESOURCE_EXHAUSTED, "TOO_FAST", "Wait.", retry_after_ms=200),
        HallError(StatusCode.UNAVAILABLE, "DOWN", "Down."),
        TimeoutError(),
    )
    assert await retrying(call, give_up_after_s=60) == "done"
    assert times[1] - times[0] >= 0.2


@pytest.mark.parametrize(
    "error",
    [
        HallError(StatusCode.FAILED_PRECONDITION, "NOT_YOUR_TURN", "Wait."),
        HallError(StatusCode.UNAVAILABLE, "DOWN", "Come back tomorrow.", retry_after_ms=86_400_000),
    ],
)
async def test_a_refusal_or_a_delay_longer_than_our_patience_is_raised_at_once(error):
    call, times = failing_with(error)
    with pytest.raises(HallError) as raised:
        await retrying(call, give_up_after_s=60)
    assert (raised.value, len(times)) == (error, 1)


async def test_a_call_that_hangs_is_given_up():
    with pytest.raises(HallError, match="DEADLINE_EXCEEDED"):
        await retrying(asyncio.Event().wait, give_up_after_s=0.01)


async def test_cancelling_is_not_mistaken_for_a_timeout():
    task = asyncio.create_task(retrying(asyncio.Event().wait, give_up_after_s=60))
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_a_call_fails_while_nobody_listens_and_gets_through_once_a_server_starts():
    settings = Settings(token_keys=KeyList.generate(), listen=f"{HOST}:{free_port()}")
    async with open_channel(settings.listen) as channel:

        def call():
            return echo_stub(channel).Open(text("hello"))

        with pytest.raises(HallError) as raised:
            await retrying(call, give_up_after_s=0.2)
        assert raised.value.retryable

        patient = asyncio.create_task(retrying(call, give_up_after_s=60))
        await asyncio.sleep(0.05)
        async with serve(settings, Tokens(settings.token_keys), [echo_service()]):
            assert await patient == text("somebody: hello")


async def test_calls_that_a_swamped_server_sheds_may_be_made_again(monkeypatch):
    room = [(f"grpc.server.max_pending_requests{kind}", 2) for kind in ("", "_hard_limit")]
    monkeypatch.setattr(listening, "_SERVER_OPTIONS", room)
    settings = Settings(token_keys=KeyList.generate())
    async with (
        serve(settings, Tokens.of(settings), [echo_service()]) as server,
        open_channel(server.address) as channel,
    ):
        call = echo_stub(channel).Open
        await call(text("connect"))
        ends = await asyncio.gather(*(call(text("")) for _ in range(200)), return_exceptions=True)
    shed = [HallError.from_rpc(end) for end in ends if isinstance(end, Exception)]
    assert shed and all(error.retryable for error in shed)
