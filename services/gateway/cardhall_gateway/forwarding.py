"""Calls to the lobby, scoring and replay, made with the player's own token.

A field of `ClientFrame` that holds one of their requests is forwarded, and answered in the field of
`ServerFrame` with the same name. So a new RPC needs only its two fields in gateway.proto.
"""

from collections.abc import AsyncGenerator
from typing import NamedTuple

import grpc
from google.protobuf.descriptor import MethodDescriptor

from cardhall.v1 import accounts_pb2, desk_pb2, lobby_pb2, replay_pb2, scoring_pb2
from cardhall.v1.gateway_pb2 import ClientFrame
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_runtime.settings import Settings

CALL_TIMEOUT_S = 30


class Route(NamedTuple):
    server: str
    method: MethodDescriptor


_SERVERS = {
    lobby_pb2: "lobby",
    scoring_pb2: "scoring",
    replay_pb2: "scoring",
    accounts_pb2: "scoring",
    desk_pb2: "scoring",
}
ROUTES = {
    field.name: Route(server, method)
    for module, server in _SERVERS.items()
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    for field in ClientFrame.DESCRIPTOR.fields
    if field.message_type is method.input_type
}


class Forwarder:
    def __init__(self, settings: Settings) -> None:
        self._channels = {
            "lobby": open_channel(settings.lobby_address, settings.authorities),
            "scoring": open_channel(settings.scoring_address, settings.authorities),
        }

    async def answers(self, route: Route, request: bytes, token: str) -> AsyncGenerator[bytes]:
        """Each serialized answer as it comes. Raises HallError."""
        channel, method = self._channels[route.server], route.method
        path = f"/{method.containing_service.full_name}/{method.name}"
        metadata = bearer(token) if token else ()
        try:
            if not method.server_streaming:
                ask: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(path)
                yield await ask(request, metadata=metadata, timeout=CALL_TIMEOUT_S)
                return
            follow: grpc.aio.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(path)
            stream = follow(request, metadata=metadata)
            try:
                async for answer in stream:
                    yield answer
            finally:
                stream.cancel()
        except grpc.aio.AioRpcError as failed:
            error = HallError.from_rpc(failed)
            if error.reason == error.code.name and error.retryable:
                # gRPC's own words name addresses inside the hall.
                error.message = f"The {route.server} service is not answering. Try again."
            raise error from None

    async def aclose(self) -> None:
        for channel in self._channels.values():
            await channel.close()
