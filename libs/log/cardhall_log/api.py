"""JetStream's JSON requests, and what its refusals mean to us."""

import asyncio
import base64
import json
import re
from datetime import datetime
from typing import Any

from cardhall_log.contract import LogConflict, LogFull, LogUnavailable
from cardhall_log.session import NatsSession

Json = dict[str, Any]

NO_MESSAGE = 10037
NO_STREAM = 10059
NAME_IN_USE = 10058
SUBJECTS_IN_USE = 10065
NOT_CLUSTERED = 10074
NO_STORAGE = 10047
NO_PEERS = 10005
WRITE_IN_FLIGHT = 10164
_NO_LEADER = 10008
_WRONG_LAST_SEQUENCE = 10071
_STORE_FAILED = 10077
_ACCOUNT_FULL = 10002
_SERVER_FULL = 10023

# A leader hears from its peers every second, and they wait 4 s or more before they elect another.
_IN_TOUCH_NS = 3_000_000_000

_FENCE = "Nats-Expected-Last-Subject-Sequence"
_FENCE_IN_HEADERS = re.compile(rf"{_FENCE}: *(\d+)".encode())


class ApiError(LogUnavailable):
    """JetStream said no. Unless the caller knows the code, it is one more outage."""

    def __init__(self, error: Json) -> None:
        self.code: int = error.get("err_code", 0)
        super().__init__(f"JetStream: {error.get('description')} ({self.code})")


async def call(session: NatsSession, endpoint: str, request: Json | None = None) -> Json:
    body = b"" if request is None else json.dumps(request).encode()
    answer = await _ask(session, f"$JS.API.{endpoint}", body)
    if "error" in answer:
        raise ApiError(answer["error"])
    return answer


async def store(session: NatsSession, subject: str, data: bytes, after: int | None) -> int:
    """Store a message if the subject's last one has sequence `after`, or with None in any case."""
    if after and after < 0:
        raise ValueError(f"a sequence cannot be negative, and this one is {after}")
    fence = None if after is None else {_FENCE: str(after)}
    answer = await _ask(session, subject, data, fence)
    if "error" not in answer:
        return int(answer["seq"])
    error = ApiError(answer["error"])
    if error.code == _WRONG_LAST_SEQUENCE:
        raise LogConflict(str(error))
    stream_full = error.code == _STORE_FAILED and "maximum" in str(error)
    if stream_full or error.code in (_ACCOUNT_FULL, _SERVER_FULL):
        raise LogFull(str(error))
    raise error


async def _ask(
    session: NatsSession, subject: str, data: bytes, headers: dict[str, str] | None = None
) -> Json:
    progress, asked_at = session.progress, session.progress.ticks
    try:
        answer: Json = json.loads(await session.request(subject, data, headers))
    except LogUnavailable:
        progress.failed(subject, asked_at)
        raise
    except asyncio.CancelledError:
        progress.abandoned(subject, asked_at)
        raise
    if "error" in answer and answer["error"].get("err_code") in (_NO_LEADER, WRITE_IN_FLIGHT):
        progress.failed(subject, asked_at)
    else:
        progress.answered(subject, is_refusal="error" in answer)
    return answer


async def describe(session: NatsSession, stream: str, request: Json | None = None) -> Json:
    """What the stream holds, by a leader that cannot have been replaced.

    One that is cut off goes on answering for up to 20 s, and so does any node that knows no leader.
    """
    info = await call(session, f"STREAM.INFO.{stream}", request)
    if peers := info.get("cluster", {}).get("replicas"):
        in_touch = sum(0 < peer["active"] < _IN_TOUCH_NS for peer in peers)
        if not info["cluster"].get("leader") or 2 * in_touch < len(peers):
            raise LogUnavailable(f"the NATS node that answers for {stream} has no quorum")
    return info


async def find(session: NatsSession, stream: str, query: Json) -> Json | None:
    """One message, by `seq` or `last_by_subj`. None only if it really is not there."""
    message = await _get(session, stream, query)
    # The refusal does not say who gave it, and callers take it for a lost table or a lost log.
    if message is None and await _is_stored(session, stream, query):
        message = await _get(session, stream, query)
        if message is None:
            raise LogUnavailable(f"the NATS nodes disagree on what {stream} holds")
    return message


async def _is_stored(session: NatsSession, stream: str, query: Json) -> bool:
    if subjects := query.get("last_by_subj"):
        info = await describe(session, stream, {"subjects_filter": subjects})
        return bool(info["state"].get("subjects"))
    state = (await describe(session, stream))["state"]
    return state["first_seq"] <= query["seq"] <= state["last_seq"] and not state.get("num_deleted")


async def _get(session: NatsSession, stream: str, query: Json) -> Json | None:
    try:
        message: Json = (await call(session, f"STREAM.MSG.GET.{stream}", query))["message"]
    except ApiError as error:
        if error.code == NO_MESSAGE:
            return None
        raise
    return message


async def find_last(session: NatsSession, stream: str, subjects: str) -> tuple[bytes, int]:
    """The data and sequence of the last message on these subjects, or `(b"", 0)`."""
    message = await find(session, stream, {"last_by_subj": subjects})
    if message is None:
        return b"", 0
    return data_of(message), message["seq"]


def data_of(message: Json) -> bytes:
    return base64.b64decode(message.get("data", ""))


def milliseconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp() * 1000)


def fence_of(message: Json) -> int:
    """The `after` that a message was stored with: JetStream keeps its headers."""
    found = _FENCE_IN_HEADERS.search(base64.b64decode(message.get("hdrs", "")))
    return int(found[1]) if found else 0
