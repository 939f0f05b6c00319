"""Stand in for the players' apps: sign in some guests, and play each match that they are given."""

import asyncio
import sys

from cardhall_client import Client, Player


async def play_every_match(player: Player) -> None:
    async for seat in player.matches():
        table = await player.resume(seat.table_id)
        async for turn in table.turns():
            await turn.play(turn.suggest())


async def main(count: int) -> None:
    async with Client() as client:
        guests = [await client.guest() for _ in range(count)]
        print(*[(await guest.profiles())[0].player_id for guest in guests], flush=True)
        await asyncio.gather(*map(play_every_match, guests))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
