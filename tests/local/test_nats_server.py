import nats

from cardhall_local.nats_server import nats_answers


async def test_a_killed_server_comes_back_on_its_port_with_its_messages(own_nats):
    client = await nats.connect(own_nats.url)
    await client.jetstream().add_stream(name="kept", subjects=["kept"])
    await client.jetstream().publish("kept", b"QS")
    await client.close()

    own_nats.kill()
    assert not nats_answers(own_nats.port)
    own_nats.start()

    client = await nats.connect(own_nats.url)
    assert (await client.jetstream().get_last_msg("kept", "kept")).data == b"QS"
    await client.close()


def test_a_frozen_server_does_not_count_as_answering(own_nats):
    own_nats.freeze()
    assert not nats_answers(own_nats.port)
    own_nats.thaw()
    assert any(nats_answers(own_nats.port) for _ in range(30))
