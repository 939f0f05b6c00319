from datetime import timedelta

from cardhall_domain.games import installed_games
from cardhall_lobby.api.service import ACCESS
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from tests.lobby.harness import refusal
from tests.support.tables import until

NO_TIME = timedelta()
BAD_REQUESTS = [
    ("Join", {"game": "snap"}, "NOT_FOUND", "UNKNOWN_GAME"),
    ("Join", {}, "NOT_FOUND", "UNKNOWN_GAME"),
    ("Join", {"game": "oh_hell", "stake": 7}, "NOT_FOUND", "UNKNOWN_POOL"),
    ("Join", {"game": "hearts", "pool": "trio"}, "NOT_FOUND", "UNKNOWN_POOL"),
    ("Join", {"pool": "\0" * 9_000}, "NOT_FOUND", "UNKNOWN_POOL"),
    ("Join", {"game": "oh_hell", "stake": -1}, "INVALID_ARGUMENT", "BAD_STAKE"),
    ("Join", {"pool": "trio", "stake": 100}, "INVALID_ARGUMENT", "BAD_STAKE"),
    ("Join", {"pool": "trio", "seat": 0}, "INVALID_ARGUMENT", "BAD_SEATS"),
    ("Join", {"pool": "trio", "request_id": "r" * 129}, "INVALID_ARGUMENT", "BAD_REQUEST"),
    ("Join", {"invite_code": "hello"}, "INVALID_ARGUMENT", "INVALID_INVITE_CODE"),
    ("CreateTable", {"game": "snap"}, "NOT_FOUND", "UNKNOWN_GAME"),
    ("CreateTable", {"game": "hearts", "seats": 5}, "INVALID_ARGUMENT", "BAD_SEATS"),
    ("CreateTable", {"game": "hearts", "bots": 4}, "INVALID_ARGUMENT", "BAD_SEATS"),
    ("CreateTable", {"game": "hearts", "seat": 2**32 - 1}, "INVALID_ARGUMENT", "BAD_SEATS"),
    ("CreateTable", {"game": "hearts", "bots": 1, "stake": 5}, "INVALID_ARGUMENT", "BAD_STAKE"),
    ("CreateTable", {"game": "hearts", "options": {"a": "b"}}, "INVALID_ARGUMENT", "BAD_OPTION"),
    ("CreateTable", {"game": "hearts", "turn_timeout": NO_TIME}, "INVALID_ARGUMENT", "BAD_TIMING"),
    ("Rematch", {"table_id": "\0"}, "NOT_FOUND", "UNKNOWN_TABLE"),
    ("GetRematch", {"table_id": "\0"}, "NOT_FOUND", "UNKNOWN_TABLE"),
    ("GetInvite", {"invite_code": "\0"}, "INVALID_ARGUMENT", "INVALID_INVITE_CODE"),
    ("ListTables", {"game": "snap"}, "NOT_FOUND", "UNKNOWN_GAME"),
    ("ListTables", {"page_token": "x"}, "INVALID_ARGUMENT", "BAD_REQUEST"),
    ("SignInAsGuest", {}, "PERMISSION_DENIED", "GUESTS_NOT_ALLOWED"),
]  # fmt: skip


async def test_bad_requests_and_tokens_get_their_status_and_reason_and_change_nothing(harness):
    await harness.add_lobby()
    for name, fields, *expected in BAD_REQUESTS:
        assert list(await refusal(harness.call(name, "ann", **fields))) == expected, (name, fields)
    tokens = {
        "TOKEN_MISSING": "",
        "TOKEN_EXPIRED": harness.tables.token("ann", ttl_s=-5),
        "TOKEN_INVALID": Tokens(KeyList.generate()).mint("ann", Role.PLAYER, 60),
    }
    for name in set(ACCESS) - {"SignInAsGuest"}:
        for reason, token in tokens.items():
            assert await refusal(harness.call(name, "", token=token)) == ("UNAUTHENTICATED", reason)
    reviewer = harness.tables.token("ann", Role.REVIEWER)
    assert (await refusal(harness.call("Join", "", token=reviewer)))[1] == "ROLE_NOT_ALLOWED"
    assert not (await harness.call("ListSeats", "ann")).ListFields()


async def test_the_menu_has_every_game_and_each_players_calls_are_limited(harness):
    await harness.add_lobby(lobby_calls_per_s=0.001)

    games = {game.name: game for game in (await harness.call("ListGames", "ann")).games}

    assert list(games) == [game.name for game in installed_games()]
    faces = {face.code: face for face in games["last_card"].faces}
    assert faces.keys() == set(games["last_card"].deck) and faces["red-draw2"].text == "+2"
    assert all(game.rules for game in games.values())
    assert games["memory"].rules.splitlines()[1].endswith("and the next player tries.")
    oh_hell = games["oh_hell"]
    assert (oh_hell.min_seats, oh_hell.default_seats, oh_hell.max_seats) == (3, 6, 7)
    assert [(pool.name, pool.stake) for pool in oh_hell.pools] == [("trio", 0), ("trio-100", 100)]
    assert oh_hell.pools[0].turn_timeout.seconds == 300
    assert (len(oh_hell.deck), len(games["memory"].deck)) == (0, 16)
    buy_in = next(option for option in games["holdem"].options if option.name == "buy_in")
    assert buy_in.min <= int(buy_in.default_value) <= buy_in.max
    assert (await refusal(harness.call("ListGames", "ann")))[1] == "TOO_MANY_REQUESTS"
    assert (await harness.call("ListGames", "bob")).games


async def test_spectators_page_through_the_live_public_tables(harness):
    await harness.add_lobby()
    pairs = [(await harness.seat_all(f"a{n}", f"b{n}", pool="pair"))[0] for n in range(3)]
    solo = await harness.seat("cy", pool="solo")

    async def listed(**fields):
        tables, token = [], ""
        while True:
            page = await harness.call("ListTables", "eve", page_size=2, page_token=token, **fields)
            tables += page.tables
            if not (token := page.next_page_token):
                return tables

    newest_first = [seat.table_id for seat in [solo, *reversed(pairs)]]
    assert [table.table_id for table in await listed()] == newest_first
    assert sorted((await listed(game="Crazy Eights"))[0].player_ids) == ["a2", "b2"]
    await harness.end(solo)

    async def is_gone():
        return not await listed(game="memory")

    await until(is_gone)


async def test_a_guest_gets_a_token_a_name_and_one_gift(harness):
    await harness.start_scoring()
    await harness.add_lobby(guests=True, guest_chips=500)
    fields = {"display_name": " 美咲 ", "request_id": "0123456789abcdef"}

    first, again = [await harness.call("SignInAsGuest", "", **fields) for _ in range(2)]

    assert first.player_id == again.player_id
    player = await harness.player(first.player_id)
    assert (player.display_name, player.balance) == ("美咲", 500)
    assert (await harness.call("Join", "", token=first.token, pool="pair-100")).ticket.stake == 100
    assert (await harness.call("SignInAsGuest", "")).player_id != first.player_id
    for name in ("a\0b", "n" * 100, "n" * 9_000):
        bad = await refusal(harness.call("SignInAsGuest", "", display_name=name))
        assert bad == ("INVALID_ARGUMENT", "BAD_DISPLAY_NAME")
    assert (await refusal(harness.call("SignInAsGuest", "", request_id="1")))[1] == "BAD_REQUEST"
    assert (await harness.ask_scoring("Audit")).chips_granted == 1_000


async def test_the_first_guest_is_paid_at_once_though_scoring_started_after_the_lobby(harness):
    await harness.add_lobby(guests=True, guest_chips=500, lobby_retry_ms=60_000)
    await harness.start_scoring()

    ann = await harness.call("SignInAsGuest", "")

    assert (await harness.player(ann.player_id)).balance == 500


async def test_a_guest_whose_gift_is_overdue_can_stake_it_and_no_more(harness):
    await harness.add_lobby(guests=True, guest_chips=100, lobby_retry_ms=60_000)
    ann = await harness.call("SignInAsGuest", "", display_name="Ann")
    await harness.start_scoring()

    async def create(stake):
        fields = {"token": ann.token, "game": "oh_hell", "stake": stake}
        return await harness.patiently("CreateTable", "", **fields)

    assert (await create(100)).seat.stake == 100
    assert (await refusal(create(1)))[1] == "INSUFFICIENT_CHIPS"
    player = await harness.player(ann.player_id)
    assert (player.display_name, player.balance) == ("Ann", 0)


async def test_guests_sign_in_while_scoring_is_down_and_their_chips_follow(harness):
    await harness.add_lobby(guests=True, guest_chips=500, guests_per_s=0.2)
    ann, odd = [await harness.call("SignInAsGuest", "", display_name=n) for n in ("Ann", "a\0b")]
    assert (await refusal(harness.call("SignInAsGuest", "")))[1] == "TOO_MANY_REQUESTS"
    await harness.stop_lobby()

    await harness.start_scoring()
    await harness.add_lobby()

    await harness.balance_becomes(ann.player_id, 500)
    await harness.balance_becomes(odd.player_id, 500)
    assert (await harness.player(ann.player_id)).display_name == "Ann"
