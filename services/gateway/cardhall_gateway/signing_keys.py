"""The hall's public keys, at an address that anyone can fetch."""

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from cardhall.v1.replay_pb2 import ListSigningKeysResponse
from cardhall_gateway.forwarding import ROUTES, Forwarder
from cardhall_rpc.errors import HallError
from cardhall_wire.evidence.keys import keys_to_json


def signing_keys(forwarder: Forwarder) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        answers = forwarder.answers(ROUTES["list_signing_keys"], b"", "")
        try:
            published = ListSigningKeysResponse.FromString(b"".join([x async for x in answers]))
        except HallError as error:
            raise web.HTTPServiceUnavailable(text=f"{error.message}\n") from None
        headers = {hdrs.ACCESS_CONTROL_ALLOW_ORIGIN: "*"}
        return web.json_response(text=keys_to_json(published), headers=headers)

    return handle
