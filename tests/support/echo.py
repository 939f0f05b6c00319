"""A small gRPC service with an RPC of each kind, for testing how calls are served and made.

Run as a module, it serves with the settings in the environment and prints its address.
"""

import asyncio
from types import SimpleNamespace

from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.wrappers_pb2 import StringValue

from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.serving import ANYONE, Service, serve
from cardhall_runtime.settings import Settings, load

KINDS = {
    "Open": "unary_unary",
    "Say": "unary_unary",
    "Spell": "unary_stream",
    "Join": "stream_unary",
    "Chat": "stream_stream",
}
ACCESS = dict.fromkeys(KINDS, (Role.PLAYER, Role.SERVICE)) | {"Open": ANYONE}


def _describe():
    file = FileDescriptorProto(name="echo.proto", package="test", syntax="proto3")
    file.dependency.append(StringValue.DESCRIPTOR.file.name)
    service = file.service.add(name="Echo")
    for name, kind in KINDS.items():
        service.method.add(
            name=name,
            input_type=".google.protobuf.StringValue",
            output_type=".google.protobuf.StringValue",
            client_streaming=kind.startswith("stream"),
            server_streaming=kind.endswith("stream"),
        )
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return added.services_by_name["Echo"]


DESCRIPTOR = _describe()


def text(value):
    return StringValue(value=value)


async def _say(request, caller):
    return text(f"{caller.player_id if caller else 'somebody'}: {request.value}")


async def _spell(request, caller):
    for letter in request.value:
        yield text(letter)


async def _join(requests, caller):
    return text("".join([request.value async for request in requests]))


async def _chat(requests, caller):
    async for request in requests:
        yield request


def echo_service(**handlers):
    """The service, with any of its handlers replaced."""
    usual = {"Open": _say, "Say": _say, "Spell": _spell, "Join": _join, "Chat": _chat}
    return Service(DESCRIPTOR, SimpleNamespace(**usual | handlers), ACCESS)


def echo_stub(channel):
    """Its calls take a message, or bytes to be sent as they are.

    Those of `once` send a single request whatever their kind, which on the wire is a stream of one.
    gRPC reports a stream's own write that races a refusal as INTERNAL, and theirs cannot race.
    """

    def calls(kind_of):
        made = {name: getattr(channel, kind_of(kind)) for name, kind in KINDS.items()}
        return {
            name: make(f"/test.Echo/{name}", _serialize, StringValue.FromString)
            for name, make in made.items()
        }

    once = calls(lambda kind: kind.replace("stream_", "unary_"))
    return SimpleNamespace(**calls(str), once=SimpleNamespace(**once))


def _serialize(request):
    return request if isinstance(request, bytes) else request.SerializeToString()


async def _main():
    settings = load(Settings)
    async with serve(settings, Tokens(settings.token_keys), [echo_service()]) as server:
        print(server.address, flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_main())
