import os

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1.scoring_pb2 import Operation
from cardhall_log import new_table_id
from cardhall_log.journal import Place
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.clock import now_ms
from tests.support.tables import Tables


async def test_what_a_service_does_to_a_table_is_recorded_but_for_the_lobbys_routine(nats_url):
    async with Tables(nats_url) as tables:

        async def call(who, rpc, **fields):
            request = getattr(admin, f"{rpc}Request")(**fields)
            await tables.call(rpc, request, who, role=Role.SERVICE)

        for who in ("lobby", "shop"):
            table = {"table_id": new_table_id(now_ms(), os.urandom(16))}
            for _ in range(2):
                await call(who, "OpenTable", game="in_turn", seats=3, **table)
                await call(who, "SeatPlayer", entrant={"player_id": "ann"}, **table)
            await call(who, "EndTable", **table)
        table_id = await tables.open()
        await tables.on_turn(table_id)
        await call("shop", "RemovePlayer", table_id=table_id, player_id="bob")
        await call("lobby", "EndTable", table_id=table_id)

        notes = (await tables.log.journal("operations").read(Place())).notes
        assert [(x.operator_id, x.action, x.detail) for x in map(Operation.FromString, notes)] == [
            ("shop", "OpenTable", "in_turn"),
            ("shop", "SeatPlayer", "ann"),
            ("shop", "EndTable", ""),
            ("shop", "RemovePlayer", "bob"),
            ("lobby", "EndTable", ""),
        ]
