"""One socket, from its first frame to its close."""

from typing import NamedTuple

from aiohttp import WSMsgType

from cardhall.v1.gateway_pb2 import ServerFrame
from cardhall.v1.table_pb2 import Heartbeat
from cardhall_gateway import limits
from cardhall_gateway.calls import Backends, Calls
from cardhall_gateway.frames import Codec, Unreadable, timestamp
from cardhall_gateway.limits import CloseCode
from cardhall_gateway.outbox import Outbox
from cardhall_gateway.websocket import WebSocket
from cardhall_rpc.errors import HallError
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import bad_request

_MOST_WAITING_FRAMES = 2 * (limits.MAX_OPEN_CALLS + limits.MAX_WATCHES)


class Shared(NamedTuple):
    """What every session uses."""

    backends: Backends
    frames: RateLimit
    sign_in_s: int


class Session:
    __slots__ = (
        "_age_s",
        "_calls",
        "_codec",
        "_outbox",
        "_refusals",
        "_shared",
        "_silent_s",
        "_socket",
        "_waiting",
        "address",
        "number",
    )

    def __init__(
        self, shared: Shared, number: int, socket: WebSocket, codec: Codec, address: str
    ) -> None:
        self.number = number
        self.address = address
        self._shared = shared
        self._socket = socket
        self._codec = codec
        self._outbox = Outbox(socket, codec.opcode.value)
        self._calls = Calls(shared.backends, self._outbox, codec, address)
        self._age_s = self._silent_s = self._refusals = 0
        self._waiting: list[tuple[bytes, HallError | None]] | None = None
        """The frames that have come while a table server checks the token."""
        socket.listen(self)

    def end(self, code: CloseCode, sentence: str) -> None:
        self._socket.close(code, sentence)

    def has_room(self) -> None:
        self._outbox.release()

    def hang_up(self) -> None:
        self._waiting = None
        self._calls.cancel_all()
        self._outbox.forget_all()

    def tick(self, now: int) -> None:
        """Call once a second. Counting calls, a pause of our own is not held against the client."""
        outbox, caller = self._outbox, self._calls.caller
        self._age_s += 1
        self._silent_s += 1
        self._refusals = 0
        outbox.quiet_s += 1
        if self._silent_s >= limits.GIVE_UP_AFTER_S:
            self.end(CloseCode.SILENT, "Nothing came from you, not even the answer to a ping.")
        elif caller is None and self._age_s > self._shared.sign_in_s:
            self.end(CloseCode.NO_TOKEN, f"No good token came in {self._shared.sign_in_s} s.")
        elif caller and (refusal := self._shared.backends.tokens.refusal(caller, now)):
            self.end(CloseCode.NO_TOKEN, refusal.message)
        if self._silent_s == limits.PING_AFTER_S:
            outbox.post((WSMsgType.PING, b""))
        if outbox.quiet_s == limits.HEARTBEAT_AFTER_S or self._age_s % limits.CLOCK_EVERY_S == 0:
            self._calls.send(ServerFrame(heartbeat=Heartbeat(server_time=timestamp(now))))

    def hear(self, kind: WSMsgType, data: bytes) -> None:
        self._silent_s, too_fast = 0, None
        try:
            self._shared.frames.charge(self.number)
        except HallError as error:
            too_fast = error
            self._refusals += 1
            if self._refusals > limits.MAX_REFUSALS_PER_S:
                self.end(CloseCode.FLOODING, "You kept sending after TOO_MANY_REQUESTS.")
        if len(data) > limits.MAX_FRAME_BYTES:
            self.end(CloseCode.TOO_LARGE, f"A frame has at most {limits.MAX_FRAME_BYTES} bytes.")
        elif kind is self._codec.opcode:
            self._take(data, too_fast)
        elif kind is WSMsgType.PING:
            self._outbox.post((WSMsgType.PONG, data))
        elif kind is not WSMsgType.PONG:
            wanted = self._codec.opcode.name.lower()
            self.end(CloseCode.BAD_FRAME, f"This subprotocol has only {wanted} frames.")

    def _take(self, data: bytes, too_fast: HallError | None) -> None:
        if self._waiting is None:
            self._dispatch(data, too_fast)
            if signing_in := self._calls.signing_in:
                self._calls.signing_in, self._waiting = None, []
                signing_in.add_done_callback(self._take_waiting)
        elif (
            len(self._waiting) >= _MOST_WAITING_FRAMES
            or sum(len(each) for each, _ in self._waiting) > limits.MAX_FRAME_BYTES
        ):
            self.end(CloseCode.FLOODING, "Too much came before your token had been checked.")
        else:
            self._waiting.append((data, too_fast))

    def _take_waiting(self, _: object) -> None:
        frames, self._waiting = self._waiting or [], None
        for data, too_fast in frames:
            if not self._socket.is_closing:
                self._take(data, too_fast)

    def _dispatch(self, data: bytes, too_fast: HallError | None) -> None:
        calls = self._calls
        try:
            frame = self._codec.read(data)
        except Unreadable as unreadable:
            if not unreadable.call_id:
                self.end(CloseCode.BAD_FRAME, "A frame is not a ClientFrame with an id.")
            elif self._is_free(unreadable.call_id):
                calls.refuse(unreadable.call_id, bad_request(unreadable.sentence))
            return
        call_id, kind = frame.id, frame.WhichOneof("request")
        if kind == "cancel":
            calls.cancel(call_id)
        elif not self._is_free(call_id):
            return
        elif too_fast:
            calls.refuse(call_id, too_fast)
        elif kind is None:
            calls.refuse(call_id, bad_request("The frame has no request that this gateway knows."))
        else:
            try:
                calls.take(call_id, kind, getattr(frame, kind))
            except HallError as error:
                calls.refuse(call_id, error)

    def _is_free(self, call_id: int) -> bool:
        """If it is not, the session ends: a refusal would read as the end of the open call."""
        if call_id and call_id not in self._calls:
            return True
        self.end(CloseCode.BAD_FRAME, "A frame's id is 0, or that of an open call or watch.")
        return False
