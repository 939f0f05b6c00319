// Plays one match of any game. Usage: node play.js [GAME] [--pool]

import { parseArgs } from "node:util";
import { Client, HallError, randomMove } from "@cardhall/client";
import { WebSocket } from "ws";

const { values, positionals } = parseArgs({
  options: { pool: { type: "boolean" } },
  allowPositionals: true,
});
const game = positionals[0] ?? "oh_hell";

const client = new Client(`ws://${process.env.CARDHALL_GATEWAY_ADDRESS ?? "127.0.0.1:7403"}/ws`, {
  WebSocket, // Node 22 and later have their own.
  onConnection: (isConnected) => console.log(isConnected ? "Connected." : "Reconnecting."),
});

async function sitDown(player) {
  if (values.pool) return player.join({ game }, { onWait: () => console.log("Waiting.") });
  const usual = (await player.games()).find(({ name }) => name === game);
  return player.createTable({ game, bots: (usual?.defaultSeats ?? 1) - 1 });
}

try {
  const table = await sitDown(await client.guest("Node"));
  console.log(`Seat ${table.view.seat} at table ${table.id}`);
  for await (const turn of table.turns()) {
    const move = randomMove(turn.choices); // A real client asks its player here.
    console.log(`Round ${turn.round}, turn ${turn.turn}:`, move.verb, ...move.cards);
    await turn.play(move);
  }
  for (const { round, verdict } of table.checks) console.log(`Deal ${round}: ${verdict}`);
  console.log("Scores:", table.view.seats.map(({ score }) => score).join(" "));
} catch (error) {
  console.error(error instanceof HallError ? `${error.message} (${error.reason})` : error);
  process.exitCode = 1;
} finally {
  client.close();
}
