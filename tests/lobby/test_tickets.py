from types import SimpleNamespace

import pytest

from cardhall_lobby.tickets import (
    CANCELLED,
    MAX_RETURNS,
    SEAT_OVER,
    IllegalTransition,
    State,
    new_ticket,
)

SETTINGS = SimpleNamespace(ticket_ttl_ms=30_000, lobby_retry_ms=5_000)
EVENTS = {
    "admit": lambda ticket: ticket.admitted(25.0),
    "match": lambda ticket: ticket.matched("table", 0, 0, founder=True),
    "seat": lambda ticket: ticket.seated(0, 1),
    "requeue": lambda ticket: ticket.requeued(0, SETTINGS),
    "close": lambda ticket: ticket.closed(CANCELLED, 0),
}
LEGAL = {
    "entering": {"admit": "waiting", "match": "matched", "requeue": "entering", "close": "over"},
    "waiting": {"match": "matched", "close": "over"},
    "matched": {"seat": "seated", "requeue": "entering", "close": "over"},
    "seated": {"close": "over"},
    "over": {},
}


def staked(**fields):
    return new_ticket("ann", "pools", None, "hearts", 100, 0, SETTINGS)._replace(**fields)


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("state", [state.value for state in State])  # As SQL gives them.
def test_a_ticket_makes_the_changes_in_the_diagram_and_no_others(state, event):
    ticket = staked(state=state)
    if event in LEGAL[state]:
        assert EVENTS[event](ticket).state == LEGAL[state][event]
    else:
        with pytest.raises(IllegalTransition, match=f"is {state}, and cannot {event.upper()}"):
            EVENTS[event](ticket)


def test_a_ticket_that_tables_keep_refusing_takes_a_new_hold_each_time_and_is_then_over():
    ticket, holds = staked(queue="hearts-100"), []
    while ticket.state != State.OVER:
        holds.append(ticket.hold_id)
        ticket = EVENTS["match"](ticket.admitted(25.0)).turned_away(SEAT_OVER, 0, SETTINGS)
    assert len(set(holds)) == len(holds) == MAX_RETURNS + 1


def test_a_ticket_that_a_private_table_refuses_is_over_at_once():
    ticket = EVENTS["match"](staked()).turned_away(SEAT_OVER, 0, SETTINGS)
    assert (ticket.state, ticket.reason) == (State.OVER, "SEAT_OVER")
