// Ann plays hold'em, gets up, misses rounds, and sits down again while her first table is open.
// Prints her token and her receipts.

import assert from "node:assert/strict";
import { Client, receiptToJson, savedReceipts } from "@cardhall/client";
import { WebSocket } from "ws";

const items = new Map();
const receiptStorage = {
  getItem: (key) => items.get(key) ?? null,
  setItem: (key, value) => items.set(key, value),
  removeItem: (key) => items.delete(key),
};
const url = `ws://${process.env.GATEWAY}/ws`;
const [hers, theirs] = [
  new Client(url, { WebSocket, receiptStorage }),
  new Client(url, { WebSocket }),
];
const [ann, bob, cy] = [await hers.guest(), await theirs.guest(), await theirs.guest()];
const callDown = (turn) =>
  turn.play({ verb: turn.choices.some(({ verb }) => verb === "check") ? "check" : "call" });

const options = { rounds: "1000", buy_in: "1000000" };
const hosts = await bob.createTable({ game: "holdem", seats: 4, options });
const { inviteCode } = hosts;
const table = await ann.join({ inviteCode, seat: 2 });
const others = [hosts, await cy.join({ inviteCode, seat: 1 })];
for (const each of [table, ...others]) each.onTurn((turn) => callDown(turn).catch(() => {}));

await table.until(() => table.checks.length >= 2);
await table.leave({ forfeit: true });
const { round: left } = await table.until((view) => !view.seats[2].playerId);
await table.until((view) => view.round > left + 1);
const before = table.checks.length;
await ann.call("join", { inviteCode, seat: Number(process.argv[2]) });
await table.until((view) => table.checks.length >= before + 2 || view.playedForYou);
assert.equal(table.view.playedForYou, undefined);
for (const each of [table, ...others]) await each.leave({ forfeit: true });
await table.finished;
await ann.result(table.id);

const rounds = table.checks.map(({ round }) => round);
assert.deepEqual(new Set(table.checks.map(({ verdict }) => verdict)), new Set(["partly proved"]));
assert.deepEqual(
  rounds,
  [...new Set(rounds)].sort((a, b) => a - b),
);
assert.ok(!rounds.includes(left + 1));
const saved = savedReceipts(receiptStorage, ann.id, table.id).map(({ receipt }) =>
  receiptToJson(receipt),
);
assert.deepEqual(saved.reverse(), table.receipts.map(receiptToJson));
console.log(JSON.stringify([ann.token, ...saved]));
hers.close();
theirs.close();
