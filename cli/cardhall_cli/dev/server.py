"""The page, and the one call that it makes. Only that page, on this computer, is answered."""

from pathlib import Path
from secrets import token_hex
from typing import Annotated, Any, Literal

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import ParseDict, ParseError
from pydantic import BaseModel, Field, ValidationError

from cardhall.v1 import game_pb2
from cardhall_cli.dev.faults import Declined, Fault
from cardhall_cli.dev.picture import picture
from cardhall_cli.dev.steps import Wait
from cardhall_cli.dev.workshop import Seating, Workshop
from cardhall_domain.cards import CardError, parse_cards
from cardhall_domain.kit import NotationError, Refusal
from cardhall_domain.kit.laws.script import Deal
from cardhall_domain.notation import parse_move
from cardhall_gateway.site import add_static_files, serving
from cardhall_wire.values import move_from_proto

LOOPBACK = "127.0.0.1"
MOST_REQUEST_BYTES = 64 * 1024

_Number = Annotated[int, Field(ge=0, lt=2**31)]


class _Request(BaseModel):
    do: Literal["look", "start", "deal", "move", "type", "bot", "default", "wait", "go", "test"]
    seen: str = ""
    """The mark of the picture that the page shows."""
    seat: _Number = 0
    move: dict[str, Any] = {}
    text: str = ""
    step: _Number = 0
    seats: _Number = 0
    options: dict[str, str] = {}
    dealer: _Number = 0
    seed: _Number = 0
    hands: list[str] = []
    stock: str = ""


def application(workshop: Workshop) -> web.Application:
    run = token_hex(4)  # A tab that outlives the command must not take the next run for this one.

    def mark() -> str:
        return f"{run}-{workshop.revision}"

    async def answer(http: web.Request) -> web.Response:
        try:
            request = _Request.model_validate_json(await http.read())
        except ValidationError as error:
            first = error.errors()[0]
            sentence = ": ".join([*map(str, first["loc"]), first["msg"]])
            return web.json_response({"refusal": sentence}, status=web.HTTPBadRequest.status_code)
        reply: dict[str, Any] = {}
        workshop.notice_saves()
        try:
            if request.do not in ("look", "start") and request.seen != mark():
                raise Declined("The table has changed. Try again.")
            reply = _do(workshop, request)
        except (Declined, Refusal, CardError, NotationError, ParseError) as error:
            reply["refusal"] = str(error)
        except Fault as error:
            reply["fault"] = str(error)
        if request.seen != mark():
            reply["picture"] = {**picture(workshop), "mark": mark()}
        return web.json_response(reply)

    app = web.Application(middlewares=[_own_page_only], client_max_size=MOST_REQUEST_BYTES)
    app.router.add_get("/", serving(Path(__file__).with_name("page.html")))
    app.router.add_post("/table", answer)
    add_static_files(app)
    return app


def _do(workshop: Workshop, request: _Request) -> dict[str, Any]:
    match request.do:
        case "start":
            seating = Seating(request.seats, request.options, request.dealer, request.seed)
            workshop.start(seating, _deal(request))
        case "deal":
            workshop.add(_deal(request))
        case "move":
            workshop.play(request.seat, move_from_proto(ParseDict(request.move, game_pb2.Move())))
        case "type":
            workshop.play(request.seat, parse_move(request.text))
        case "bot" | "default":
            workshop.play(request.seat, request.do)
        case "wait":
            workshop.add(Wait())
        case "go":
            workshop.go_to(request.step)
        case "test":
            return {"test": workshop.test()}
    return {}


def _deal(request: _Request) -> Deal:
    hands = tuple(map(parse_cards, request.hands))
    return Deal(hands if any(hands) else (), parse_cards(request.stock))


@web.middleware
async def _own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The host's name stops a site that points its own name here, and the origin any other."""
    host = request.headers.get(hdrs.HOST, "")
    is_local = host.partition(":")[0] in (LOOPBACK, "localhost")
    is_own = request.headers.get(hdrs.ORIGIN) == f"http://{host}"
    if not is_local or not (is_own or request.method in (hdrs.METH_GET, hdrs.METH_HEAD)):
        raise web.HTTPForbidden(text="Only the page at the address that was printed is answered.")
    return await handler(request)
