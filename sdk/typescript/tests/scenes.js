// What the SDK promises, each against a real hall. test_play.py runs it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Absence,
  Client,
  Code,
  DealMismatch,
  exportToJson,
  HallError,
  overallVerdict,
  randomMove,
  readMove,
  STANDARD_PACK,
  savedReceipts,
} from "@cardhall/client";
import { WebSocket } from "ws";

const URL = `ws://${process.env.GATEWAY}/ws`;

function clientFor(scene, options = {}) {
  const client = new Client(URL, { WebSocket, ...options });
  scene.after(() => client.close());
  return client;
}

const tokenFor = async (player, seconds) =>
  (await fetch(`${process.env.ISSUER}?player=${player}&seconds=${seconds}`)).text();

const ohHell = (player, rounds = 1, tricks = 1) =>
  player.createTable({
    game: "oh_hell",
    seats: 3,
    bots: 2,
    options: { rounds: `${rounds}`, tricks: `${tricks}` },
  });

async function playOut(table) {
  for await (const turn of table.turns()) await turn.play(randomMove(turn.choices));
}

async function eventually(check) {
  while (!(await check())) await sleep(20);
}

/** A WebSocket class whose network can be switched off. */
function switchable() {
  const network = { isUp: true };
  network.WebSocket = function Socket(url, protocol) {
    if (network.isUp) return new WebSocket(url, protocol);
    this.close = () => {};
    setTimeout(() => this.onerror());
  };
  return network;
}

function storage() {
  const items = new Map();
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
  };
}

test("in every game, the view rebuilt from deltas is the whole one", async (scene) => {
  const player = await clientFor(scene).guest();
  const games = await player.games();
  assert.ok(games.length >= 5);
  for (const { name, defaultSeats } of games) {
    const table = await player.createTable({ game: name, bots: defaultSeats - 1 });
    let compared = 0;
    for await (const turn of table.turns()) {
      const whole = await player.call("getView", { tableId: table.id });
      if (whole.table.version === turn.version) {
        assert.deepEqual([turn.message.table, turn.message.you], [whole.table, whole.you]);
        if (++compared === 3) break;
      }
      await turn.play(randomMove(turn.choices.slice(0, 1)));
    }
    assert.ok(compared > 0, name);
    await table.leave({ forfeit: true });
  }
});

test("an illegal move names its rule, and leaves the turn open", async (scene) => {
  const table = await ohHell(await clientFor(scene).guest());
  const { turn, choices } = await table.until((view) => view.turn);

  const refusal = await table.play(turn, { verb: "bid", amount: 9n }).catch((error) => error);

  assert.ok(refusal instanceof HallError && refusal.metadata.rule);
  assert.deepEqual([refusal.code, refusal.reason], [Code.FAILED_PRECONDITION, "ILLEGAL_MOVE"]);
  assert.ok(table.secondsLeft() > 0 && table.secondsLeft() <= 30);
  assert.equal(await table.play(turn, readMove(`${choices[0].minAmount}`, choices)), true);
  assert.ok(table.history.some(({ seat }) => seat === table.view.seat));
});

test("a request that cannot be sent is refused, and the socket stays", async (scene) => {
  const states = [];
  const player = await clientFor(scene, { onConnection: (is) => states.push(is) }).guest();

  for (const [name, request] of [
    ["setDisplayName", { displayName: "x".repeat(20_000) }],
    ["createTable", { game: "hearts", seats: 2.5 }],
    ["dance", {}],
  ]) {
    await assert.rejects(player.call(name, request), { reason: "BAD_REQUEST" });
  }

  await assert.rejects(player.resume("nowhere"), { reason: "UNKNOWN_TABLE" });
  assert.deepEqual(states, [true]);
});

test("callbacks play a match, and its export and rematch follow", async (scene) => {
  const player = await clientFor(scene).guest();
  const table = await ohHell(player, 2, 2);
  const turns = [];
  table.onTurn((turn) => turns.push(turn.turn) && turn.play(randomMove(turn.choices)));

  await table.finished;

  assert.deepEqual(turns, [...new Set(turns)]);
  assert.equal((await player.result(table.id)).rounds.length, 2);
  assert.equal((await player.statement()).balance, (await player.profiles())[0].balance);
  assert.deepEqual((await player.leaderboard("hearts", { season: "none" })).leaders, []);
  await assert.rejects(player.leaderboard("hearts", { season: "?" }), /season's name/);
  await assert.rejects(player.profiles([], { season: "?" }), /season's name/);
  let lines = 0;
  for await (const part of player.stream("exportTable", { tableId: table.id })) {
    lines += part.lines.length;
  }
  assert.ok(lines > turns.length);
  assert.notEqual((await player.rematch(table.id)).id, table.id);
});

test("a player steps away and comes back while a spectator looks on", async (scene) => {
  const client = clientFor(scene);
  const [ann, bob] = [await client.guest(), await client.guest()];
  const table = await ann.createTable({ game: "hearts", bots: 2 });
  const { inviteCode } = table;
  const seen = await (await client.guest()).watch(table.id, { inviteCode });
  await bob.join({ inviteCode });
  await table.until((view) => view.turn);

  await table.leave();
  await seen.until((view) => view.seats[0].absence === Absence.LEFT);
  await table.comeBack();

  assert.equal(table.view.seats[0].absence, Absence.UNSPECIFIED);
  assert.deepEqual([seen.view.seat, seen.view.hand, seen.receipts], [undefined, [], []]);
  const views = seen.views();
  await views.next();
  seen.close();
  for await (const view of views) assert.equal(view.seat, undefined);
});

test("a player sits out of a cash table, and is dealt in again", async (scene) => {
  const client = clientFor(scene);
  const [ann, bob] = [await client.guest(), await client.guest()];
  const table = await ann.createTable({ game: "holdem", seats: 2 });
  const { table: preview } = await bob.call("getInvite", { inviteCode: table.inviteCode });
  const rival = await bob.join({ inviteCode: table.inviteCode });
  await table.until((view) => view.round === 1);

  await table.sitOut();
  const stops = [table, rival].map((each) => each.onTurn((turn) => turn.play({ verb: "fold" })));
  await table.until(() => table.secondsToReturn() > 0);
  for (const stop of stops) stop();
  await table.comeBack();

  assert.equal(preview.tableId, table.id);
  assert.equal((await table.until((view) => view.round === 2)).deal.playing.length, 2);
  assert.equal(table.secondsToReturn(), undefined);
});

test("a replaced table does not reconnect, and its receipt carries on", async (scene) => {
  const receiptStorage = storage();
  const player = await clientFor(scene, { receiptStorage }).guest();
  const old = await ohHell(player, 2);
  await old.until((view) => view.turn && view.entropy.length);

  const again = await clientFor(scene, { receiptStorage }).player(player.token);
  const table = await again.resume(old.id);

  await assert.rejects(
    old.until(() => false),
    { reason: "REPLACED" },
  );
  assert.ok(old.isReplaced);
  await playOut(table);
  assert.match(overallVerdict(table.checks), /^(partly )?proved$/);
  assert.deepEqual(table.receipt.rounds[0].entropy, old.receipt.rounds[0].entropy);
});

test("players who share a storage get their own receipts, and an account its guest's", async (scene) => {
  const receiptStorage = storage();
  const client = clientFor(scene, { receiptStorage });
  const [ann, bob] = [await client.guest(), await client.guest()];
  const hers = await ann.createTable({
    game: "oh_hell",
    seats: 3,
    bots: 1,
    options: { rounds: "1" },
  });
  const his = await bob.join({ inviteCode: hers.inviteCode });
  await Promise.all([hers, his].map(playOut));
  const keptFor = ({ id }) =>
    savedReceipts(receiptStorage, id, hers.id).map(({ receipt }) => receipt.seat);

  assert.deepEqual([keptFor(ann), keptFor(bob)], [[hers.receipt.seat], [his.receipt.seat]]);

  await ann.result(hers.id);
  const account = await client.player(await tokenFor("shares-a-browser", 600));
  assert.deepEqual(keptFor(account), []);
  await account.link(ann.token);
  assert.deepEqual([keptFor(account), keptFor(bob)], [[hers.receipt.seat], [his.receipt.seat]]);
});

test("rounds that were missed offline are fetched, and in order", async (scene) => {
  const network = switchable();
  const client = clientFor(scene, { WebSocket: network.WebSocket });
  const player = await client.guest();
  const table = await ohHell(player, 5);
  await table.until((view) => view.turn && view.entropy.length);

  network.isUp = false;
  client.reconnect();
  assert.equal(table.isConnected, false);
  const elsewhere = await (await clientFor(scene).player(player.token)).resume(table.id);
  await playOut(elsewhere);
  network.isUp = true;
  await table.finished;

  assert.deepEqual(
    table.checks.map(({ round, verdict }) => [round, verdict.replace("partly ", "")]),
    [
      [1, "proved"],
      [2, "proved"],
      [3, "unproved"],
      [4, "unproved"],
      [5, "unproved"],
    ],
  );
  assert.doesNotMatch(JSON.stringify(table.checks), /did not give/);
  assert.equal(overallVerdict(table.checks), "partly proved");
});

test("a deck of 24 cards is proved", async (scene) => {
  const player = await clientFor(scene).guest();
  const table = await player.createTable({
    game: "memory",
    seats: 2,
    bots: 1,
    options: { grid: "4x6" },
  });
  await table.until((view) => view.deal);

  await table.leave({ forfeit: true });
  await table.finished;

  assert.deepEqual(table.checks, [{ round: 1, verdict: "proved", notes: [] }]);
});

test("a bad deal is thrown once, and play can go on", async (scene) => {
  const games = { oh_hell: { deck: () => STANDARD_PACK.slice(1) } };
  const table = await ohHell(await clientFor(scene, { games }).guest(), 2);

  for (const round of [1, 2]) {
    const alarm = await playOut(table).catch((error) => error);
    assert.ok(alarm instanceof DealMismatch);
    assert.deepEqual([alarm.check.round, alarm.receipt], [round, table.receipt]);
  }

  await playOut(table);
  assert.ok(table.view.ending);
});

test("aborting a join gives the ticket up", async (scene) => {
  const player = await clientFor(scene).guest();
  const stop = new AbortController();

  const joining = player.join(
    { pool: "lonely" },
    { signal: stop.signal, onWait: () => stop.abort() },
  );

  await assert.rejects(joining, { name: "AbortError" });
  await eventually(async () => !(await player.call("listSeats")).ticket);
});

test("a hall out of reach is given up on", async (scene) => {
  const network = switchable();
  network.isUp = false;
  const client = clientFor(scene, { WebSocket: network.WebSocket, patienceMs: 50 });

  await assert.rejects(client.guest(), { reason: "HALL_UNREACHABLE" });
  await assert.rejects(client.player("token"), { reason: "HALL_UNREACHABLE" });
});

test("tokens", { concurrency: true }, async (scenes) => {
  await Promise.all([
    scenes.test("are renewed, also after the issuer has failed", async (scene) => {
      let asked = 0;
      const source = () => (++asked === 2 ? Promise.reject(new Error("down")) : tokenFor("ann", 4));
      const table = await ohHell(await clientFor(scene).player(source), 1, 3);

      await eventually(() => asked >= 5);

      await playOut(table);
      assert.ok(table.view.ending);
    }),

    scenes.test("are fetched again if they expired offline", async (scene) => {
      const network = switchable();
      const client = clientFor(scene, { WebSocket: network.WebSocket });
      const player = await client.player(() => tokenFor("bob", 4));
      const [first, expiry] = [player.token, player.now() + 4000];

      network.isUp = false;
      client.reconnect();
      await eventually(() => player.now() > expiry);
      network.isUp = true;
      client.reconnect();

      assert.deepEqual(await player.seats(), []);
      assert.notEqual(player.token, first);
    }),

    scenes.test("of a guest renew themselves, and can be linked to an account", async (scene) => {
      const stored = [];
      const client = clientFor(scene, { onToken: (...told) => stored.push(told) });
      const guest = await client.player(await tokenFor("guest-old", 600));
      await guest.call("setDisplayName", { displayName: "Old hand" });
      await eventually(() => guest.expiresAt > guest.now() + 29 * 86_400_000);
      assert.deepEqual(stored, [[guest.token, "guest-old"]]);

      const di = await client.player(await tokenFor("di", 600));
      await di.avoid("pest");
      assert.equal(await di.link(guest.token), 0n);
      await eventually(() => !guest.isConnected);
      const data = JSON.parse(exportToJson(await di.export()));
      assert.equal(data.profile.display_name, "Old hand");
      assert.deepEqual(data.avoided_player_ids, ["pest"]);
      await di.erase();
      assert.equal((await di.profiles())[0].displayName, "");
    }),

    scenes.test("that cannot be renewed sign the player out", async (scene) => {
      const errors = [];
      const client = clientFor(scene, { onSignedOut: (error) => errors.push(error.reason) });
      await assert.rejects(client.player("nonsense"), { reason: "TOKEN_INVALID" });
      const table = await ohHell(await client.player(await tokenFor("cy", 5)));

      await assert.rejects(
        table.until(() => false),
        { reason: "TOKEN_EXPIRED" },
      );

      assert.deepEqual(errors, ["TOKEN_EXPIRED"]);
    }),
  ]);
});
