"""Network partitions: who is cut from whom, and in which direction."""

import itertools
from enum import StrEnum
from typing import NamedTuple

_BRIEF_SHARE = 0.2
_LONGER_THAN_ANY_TIMEOUT_S = 12


class Between(StrEnum):
    TABLE_AND_NATS = "Table server from all of NATS"
    TABLE_AND_ITS_NODE = "Table server from its NATS node"
    LEADER_AND_PEERS = "NATS leader from its peers"
    NODE_AND_PEERS = "A table server's NATS node from its peers"
    SCORING_AND_NATS = "Scoring replica from all of NATS"
    INFORMANT_AND_NATS = "The server that tells the gateway the owners, from all of NATS"
    GATEWAY_AND_INFORMANT = "Gateway from the server that tells it the owners"
    GATEWAY_AND_OWNER = "Gateway from a table's owner"
    TABLE_AND_OWNER = "Table server from a table's owner"
    LOBBY_AND_SCORING = "Lobby from scoring"
    LOBBY_AND_TABLES = "Lobby from the table servers"


_ELECTING = (Between.LEADER_AND_PEERS, Between.NODE_AND_PEERS)


class Way(StrEnum):
    BOTH = "both ways"
    OUT = "what it sends"
    IN = "what it is sent"


class Cut(NamedTuple):
    between: Between
    way: Way
    victim: int
    """Any number. It picks one of those that fit."""
    length: float
    """From 0 to 1."""

    def __str__(self):
        return f"{self.between}: {self.way}, {self.least_s:.0f} s"

    @property
    def is_brief(self):
        """It heals while leases and connections are still deciding whether to give up."""
        return self.length < _BRIEF_SHARE

    @property
    def least_s(self):
        return 2 + 20 * self.length if self.is_brief else _LONGER_THAN_ANY_TIMEOUT_S + self.length

    async def pairs(self, cluster, hall, crowd):
        """The senders and receivers whose packets are lost."""
        near, far = await self._sides(cluster, hall, crowd)
        out = [(near.machine, each.machine) for each in far]
        back = [pair[::-1] for pair in out]
        return {Way.BOTH: out + back, Way.OUT: out, Way.IN: back}[self.way]

    async def _sides(self, cluster, hall, crowd):
        table = self._pick(hall.tables)
        match self.between:
            case Between.TABLE_AND_NATS:
                return table, cluster.nodes
            case Between.TABLE_AND_ITS_NODE:
                return table, await cluster.nodes_serving(table.machine)
            case Between.LEADER_AND_PEERS:
                stream = self._pick(["KV_cardhall", "cardhall_log_0"])
                leader = cluster.nodes[await cluster.leader(stream)]
                return leader, [node for node in cluster.nodes if node is not leader]
            case Between.NODE_AND_PEERS:
                own, *_ = await cluster.nodes_serving(table.machine)
                return own, [node for node in cluster.nodes if node is not own]
            case Between.INFORMANT_AND_NATS:
                return hall.informant(), cluster.nodes
            case Between.GATEWAY_AND_INFORMANT:
                return hall.gateways[0], [hall.informant()]
            case Between.SCORING_AND_NATS:
                return self._pick(hall.scoring), cluster.nodes
            case Between.GATEWAY_AND_OWNER:
                return hall.gateways[0], [hall.owner(self._pick(crowd.at_the_gateway))]
            case Between.TABLE_AND_OWNER:
                return table, [hall.tables[hall.tables.index(table) - 1]]
            case Between.LOBBY_AND_SCORING:
                return hall.lobbies[0], hall.scoring
            case Between.LOBBY_AND_TABLES:
                return hall.lobbies[0], hall.tables

    def _pick(self, choices):
        return choices[self.victim % len(choices)]


def plan_cuts(chance, count, kinds=()):
    """Each kind comes once before any comes again, and in three rounds it goes each way.

    Unless they are named, a run too short for every kind leaves out those that take longest.
    """
    kinds = kinds or [x for x in Between if count >= len(Between) or x not in _ELECTING]
    ways = {kind: itertools.cycle(chance.sample(list(Way), len(Way))) for kind in kinds}
    rounds = (kind for _ in itertools.count() for kind in chance.sample(kinds, len(kinds)))
    return [
        Cut(kind, next(ways[kind]), chance.randrange(60), chance.random())
        for kind in itertools.islice(rounds, count)
    ]
