"""Calls to ReplayService. "rev" is a reviewer, "olive" an operator, and anyone else a player."""

import grpc

from cardhall.v1 import replay_pb2 as pb
from cardhall.v1.replay_pb2_grpc import ReplayServiceStub
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import Role
from cardhall_wire.export.file import line_to_json
from tests.support.scoring import id_of

_ROLES = {"rev": Role.REVIEWER, "olive": Role.OPERATOR, "lobby": Role.SERVICE}


class Reader:
    def __init__(self, hall):
        self._tokens = hall.tokens
        self._channel = open_channel(hall.replicas[-1].address)
        self._stub = ReplayServiceStub(self._channel)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self._channel.close()

    async def once(self, rpc, table, by, **fields):
        request = getattr(pb, f"{rpc}Request")(table_id=id_of(table), **fields)
        token = self._tokens.mint(by, _ROLES.get(by, Role.PLAYER), 3_600)
        call = getattr(self._stub, rpc)(request, metadata=bearer(token))
        try:
            if rpc == "ExportTable":
                return [line async for batch in call for line in batch.lines]
            return await call
        except grpc.aio.AioRpcError as error:
            raise HallError.from_rpc(error) from None

    async def call(self, rpc, table, by, **fields):
        return await retrying(lambda: self.once(rpc, table, by, **fields), give_up_after_s=60)

    async def refusal(self, rpc, table, by, **fields):
        try:
            answer = await self.call(rpc, table, by, **fields)
        except HallError as error:
            return error.reason
        raise AssertionError(f"{rpc} was not refused: {answer}")

    async def history(self, table, by, **viewpoint):
        pages = [await self.call("GetHistory", table, by, viewpoint=viewpoint)]
        while round := pages[-1].next_round:
            pages.append(await self.call("GetHistory", table, by, round=round, viewpoint=viewpoint))
        return pages

    async def view(self, table, by, version, **viewpoint):
        return (await self.call("GetViewAt", table, by, version=version, viewpoint=viewpoint)).view

    async def proof(self, table, by, round):
        return (await self.call("GetDealProof", table, by, round=round)).proof

    async def export(self, table, by, **fields):
        lines = await self.call("ExportTable", table, by, **fields)
        return "".join(map(line_to_json, lines)).encode()
