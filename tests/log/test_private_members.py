import asyncio

from cardhall_log import session


async def test_nats_py_still_has_the_private_members_that_a_session_uses(nats_url):
    """Without them, a session would go wrong in silence. Pass this before raising the pin."""
    opened = await session.NatsSession.open(nats_url, session.Credentials(None, None, None, None))
    heard = asyncio.Queue()
    headers = b"NATS/1.0\r\nFence: 7\r\n\r\n"
    try:
        async with opened.listening(lambda *message: heard.put_nowait(message)) as inbox:
            opened.publish(f"{inbox.decode()}1", b"record", b"back", headers)
            opened.publish(f"{inbox.decode()}2", b"")
            assert await heard.get() == (inbox + b"1", b"back", b"record", headers)
            assert await heard.get() == (inbox + b"2", b"", b"", None)
        assert len(opened._client._listeners) == len(opened._client._subs) == 1
        assert callable(opened._client._transport._io_writer.transport.abort)
    finally:
        await opened.close()
