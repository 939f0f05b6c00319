// Plays a round in a world with no Web Crypto, and nothing of Node's or a browser's but these.

import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { WebSocket } from "ws";

const globals = {
  crypto: { getRandomValues: (bytes) => crypto.getRandomValues(bytes) },
  performance: { now: () => performance.now() },
  ...{ TextEncoder, TextDecoder, WebSocket, setTimeout, clearTimeout, queueMicrotask },
};
const sdk = runInNewContext(`${readFileSync("bare.bundle.js")}; sdk`, globals);

const client = new sdk.Client(`ws://${process.env.GATEWAY}/ws`);
const options = { rounds: "1", tricks: "2" };
const table = await (await client.guest()).createTable({
  game: "oh_hell",
  seats: 3,
  bots: 2,
  options,
});
for await (const turn of table.turns()) await turn.play(sdk.randomMove(turn.choices));
console.log(sdk.overallVerdict(table.checks));
client.close();
