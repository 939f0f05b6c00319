import random

from cardhall_domain.games import installed_games
from cardhall_lobby.pools.config import Level, Pool
from cardhall_lobby.pools.gathering import gathered
from cardhall_lobby.pools.matching import by_level, in_turn, seat_plan, vacancies
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import State, Ticket

TRIO = Pool("trio", installed_games().find("oh_hell"), 3, {})


def waiting(*ratings):
    return [
        Ticket(f"t{n}", f"p{n}", "pools", None, "", 0, 0, 0, 0, number=n, rating=rating)
        for n, rating in enumerate(ratings)
    ]


def numbers(groups):
    return [sorted(ticket.number for ticket in group) for group in groups]


def test_the_oldest_sit_first_and_the_rest_get_bots_only_after_the_wait():
    tickets, pool = waiting(0, 0, 0, 0), TRIO._replace(bots_after_ms=5_000)
    assert numbers(in_turn(pool, tickets, now=4_999)) == [[0, 1, 2]]
    assert numbers(in_turn(pool, tickets, now=5_000)) == [[0, 1, 2], [3]]


def test_a_seeker_takes_the_closest_ratings_once_its_reach_has_grown_to_them():
    tickets, level = waiting(25, 40, 22, 26, 10), Level(1, 1)
    assert numbers(by_level(TRIO, level, tickets[:1], tickets, now=1_999)) == []
    assert numbers(by_level(TRIO, level, tickets[:1], tickets, now=2_000)) == [[0, 2, 3]]
    assert numbers(by_level(TRIO, level, tickets, tickets, now=60_000)) == [[0, 2, 3]]


def test_level_tables_are_full_close_and_share_nobody():
    chance = random.Random(5)
    tickets = waiting(*(round(chance.gauss(25, 8), 1) for _ in range(300)))
    groups = list(by_level(TRIO, Level(0.3, 0), tickets, tickets, now=0))
    seated = [ticket.id for group in groups for ticket in group]
    assert len(set(seated)) == len(seated) == 3 * len(groups) > 100
    assert all(group[-1].rating - group[0].rating <= 0.61 for group in groups)


def test_free_seats_fill_the_fullest_table_first_but_not_with_one_who_is_leaving_it():
    table = Table("", "", 6, {}, None, 0, [], 0, 0)
    tables = [
        table._replace(id="empty", free_seats=4),
        table._replace(id="full", free_seats=1, players=["p0"]),
    ]
    sent = [(ticket.player_id, to) for ticket, to in vacancies(waiting(0, 0, 0), tables)]
    assert sent == [("p1", "full"), ("p0", "empty"), ("p2", "empty")]


def parties(*sizes):
    names = [(f"party{n}", size) for n, size in enumerate(sizes) for _ in range(size)]
    return [
        ticket._replace(party=name, party_size=size) if size > 1 else ticket
        for ticket, (name, size) in zip(waiting(*[25] * len(names)), names, strict=True)
    ]


def test_parties_sit_whole_and_as_partners_and_nobody_sits_with_one_whom_they_avoid():
    pool, chance, tables = (
        Pool("four", installed_games().find("euchre"), 4, {}),
        random.Random(1),
        0,
    )
    for _ in range(200):
        tickets = parties(*chance.choices([1, 1, 2, 2, 3, 4], k=8))
        alone = [each.player_id for each in tickets if not each.party]
        avoided = {each: {chance.choice(tickets).player_id} - {each} for each in alone}
        for groups in (
            list(in_turn(pool, tickets, 0, avoided)),
            list(by_level(pool, Level(1, 0), tickets, tickets, 0, avoided)),
        ):
            seated = [ticket.id for group in groups for ticket in group]
            assert len(set(seated)) == len(seated) == 4 * len(groups)
            for group in groups:
                tables += 1
                plan = seat_plan(pool, group, chance.sample(range(4), 4))
                assert sorted(plan.values()) == [0, 1, 2, 3]
                for ticket in group:
                    assert avoided.get(ticket.player_id, set()).isdisjoint(
                        x.player_id for x in group
                    )
                    sides = [plan[x.id] % 2 for x in group if x.party and x.party == ticket.party]
                    assert len(sides) == ticket.party_size
                    assert len(sides) != 2 or sides[0] == sides[1]
    assert tables > 1_000


def test_a_party_that_does_not_fit_or_is_not_all_there_holds_nobody_up():
    assert numbers(in_turn(TRIO, parties(2, 2, 1), 0)) == [[0, 1, 4]]
    assert numbers(in_turn(TRIO, parties(2, 1, 1, 1)[1:], 0)) == [[2, 3, 4]]


def test_a_party_waits_at_the_mean_of_its_ratings_from_when_its_last_member_came():
    members = [
        ticket._replace(state=State.WAITING, queue="level", own_rating=rating)
        for ticket, rating in zip(parties(2), (10, 40), strict=True)
    ]

    whole = gathered(members, 7, now=5_000)

    assert [(x.rating, x.number, x.created_at) for x in whole] == [(25, 8, 5_000), (25, 9, 5_000)]
    assert gathered(whole, 9, now=6_000) == whole
    assert [each.waiting_in for each in gathered(whole[:1], 9, now=6_000)] == [None]


def test_a_cash_table_is_not_filled_with_anyone_who_avoids_or_is_avoided_there():
    table = Table("t", "holdem", 6, {}, None, 0, [], 0, 0, free_seats=5, players=["sam"])
    avoided = {"sam": {"p0"}, "p1": {"sam"}, "p3": {"p2"}}

    sent = vacancies(waiting(0, 0, 0, 0, 0), [table], avoided)

    assert [ticket.player_id for ticket, _ in sent] == ["p2", "p4"]
