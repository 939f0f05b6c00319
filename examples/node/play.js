// Plays one match of any game. Usage: node play.js [GAME] [--pool]

import { randomBytes, randomInt, randomUUID } from "node:crypto";
import { parseArgs } from "node:util";
import { Hall, HallError } from "./hall.js";

// These refusals mean that the table has moved on, and a newer view says where to.
const OVERTAKEN = ["TURN_OVER", "NOT_YOUR_TURN", "STALE_SECRET_HASH", "TABLE_ENDED"];

async function seatAmongBots(hall, game) {
  const { games } = await hall.call(hall.lobby, "ListGames", {});
  const bots = (games.find(({ name }) => name === game)?.defaultSeats ?? 1) - 1;
  const request = { game, bots, requestId: randomUUID() };
  return (await hall.call(hall.lobby, "CreateTable", request)).seat;
}

async function seatFromPool(hall, game) {
  const joined = await hall.call(hall.lobby, "Join", { game, requestId: randomUUID() });
  if (joined.seat) return joined.seat;
  console.log("Waiting for other players.");
  const request = { ticketId: joined.ticket.ticketId };
  for await (const { seat, ticket } of hall.follow(hall.lobby, "WatchTicket", () => request)) {
    if (seat) return seat;
    if (!["TICKET_STATE_WAITING", "TICKET_STATE_MATCHED"].includes(ticket.state)) {
      throw new Error(ticket.message);
    }
  }
}

function pick(items, count) {
  const rest = [...items];
  return items.slice(0, count).map(() => rest.splice(randomInt(rest.length), 1)[0]);
}

/** Any legal move. A real client asks its player here. */
function chooseMove(choices) {
  const [{ verb, cards, positions, count, minAmount, suits }] = pick(choices, 1);
  const picked = { cards: pick(cards, count), positions: pick(positions, count) };
  return { verb, ...picked, amount: minAmount, suit: pick(suits, 1)[0] };
}

const isGiven = (value) => value !== undefined;

async function play(hall, tableId) {
  let newest;
  let offeredFor = 0;
  let answered = 0;

  // It is not awaited, so that views keep coming while a call is being retried.
  function send(method, request) {
    hall.call(hall.table, method, { tableId, ...request }).then(
      ({ view }) => see(view),
      (error) => OVERTAKEN.includes(error.reason) || giveUp(error),
    );
  }

  function see(view) {
    if (newest && view.table.version <= newest.table.version) return;
    newest = view;
    const { table, you } = view;
    if (!you || table.ending) return;
    if (offeredFor <= table.round && !you.entropy.length) {
      offeredFor = table.round + 1;
      send("AddEntropy", { secretHash: table.nextSecretHash, entropy: randomBytes(32) });
    }
    if (you.turn > answered) {
      answered = you.turn;
      const move = chooseMove(you.choices);
      const words = [move.verb, ...move.cards, ...move.positions, move.amount, move.suit];
      console.log(`Round ${table.round}, turn ${you.turn}: ${words.filter(isGiven).join(" ")}`);
      send("Act", { turn: you.turn, move });
    }
  }

  const onBreak = () => console.log("Reconnecting.");
  const clientId = randomInt(1, 2 ** 32);
  const watch = (attempt) => ({ tableId, clientId, attempt });
  for await (const update of hall.follow(hall.table, "Watch", watch, onBreak)) {
    if (update.view) see(update.view);
    if (update.paused) console.log(update.paused.message);
    if (update.closed) {
      console.log(update.closed.message);
      return newest;
    }
  }
}

function giveUp(error) {
  console.error(error instanceof HallError ? `${error.message} (${error.reason})` : error);
  process.exit(1);
}

async function main() {
  const options = { pool: { type: "boolean" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const hall = new Hall(
    process.env.CARDHALL_LOBBY_ADDRESS ?? "127.0.0.1:7400",
    process.env.CARDHALL_TABLE_ADDRESS ?? "127.0.0.1:7401",
  );
  console.log("Signing in.");
  const guest = { displayName: "Node", requestId: randomUUID() };
  hall.token = (await hall.call(hall.lobby, "SignInAsGuest", guest)).token;

  const findSeat = values.pool ? seatFromPool : seatAmongBots;
  const { tableId, seat } = await findSeat(hall, positionals[0] ?? "oh_hell");
  console.log(`Seat ${seat} at table ${tableId}`);

  const { table } = await play(hall, tableId);
  console.log("Scores:", ...table.seats.map(({ score }) => score));
  hall.close();
}

main().catch(giveUp);
