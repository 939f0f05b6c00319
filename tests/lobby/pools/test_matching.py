import random

from cardhall_domain.games import installed_games
from cardhall_lobby.pools.config import Level, Pool
from cardhall_lobby.pools.matching import by_level, in_turn, vacancies
from cardhall_lobby.tables import Table
from cardhall_lobby.tickets import Ticket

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
