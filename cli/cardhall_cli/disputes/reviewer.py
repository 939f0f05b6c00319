"""Calling the scoring service as a reviewer, who may read any finished round."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall.v1.desk_pb2_grpc import DeskServiceStub
from cardhall.v1.replay_pb2_grpc import ReplayServiceStub
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_cli.locate import reach_hall
from cardhall_cli.operating import login
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import Role

PATIENCE_S = 30

_Reply = TypeVar("_Reply")


class ReviewerClient:
    def __init__(self, channel: grpc.aio.Channel, token: str) -> None:
        self.replay = ReplayServiceStub(channel)
        self.scoring = ScoringServiceStub(channel)
        self.accounts = AccountServiceStub(channel)
        self.desk = DeskServiceStub(channel)
        self.metadata = bearer(token)

    async def ask(self, rpc: Callable[..., Awaitable[_Reply]], request: Message) -> _Reply:
        return await retrying(
            lambda: rpc(request, metadata=self.metadata), give_up_after_s=PATIENCE_S
        )

    async def ask_scoring(self, rpc: str, request: Message) -> Any:
        stub = self.accounts if hasattr(self.accounts, rpc) else self.scoring
        return await self.ask(getattr(stub, rpc), request)


@asynccontextmanager
async def connect_as_reviewer(data: Path | None) -> AsyncIterator[ReviewerClient]:
    """As whoever CARDHALL_TOKEN names or, given the hall's keys, as a reviewer."""
    async with reach_hall(data, services=["scoring"]) as hall:
        token = hall.token(login(), Role.REVIEWER)
        async with open_channel(hall.scoring, hall.authorities) as channel:
            yield ReviewerClient(channel, token)


def as_dict(message: Message) -> dict[str, Any]:
    return MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
