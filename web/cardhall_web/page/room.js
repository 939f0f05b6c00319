// The card room: gets in, then shows the screen that the address names.

import { enter, signInPanel } from "./hall/entrance.js";
import { showScreens } from "./hall/screens.js";
import { account } from "./screens/account.js";
import { invited } from "./screens/invited.js";
import { leaderboard } from "./screens/leaderboard.js";
import { lobby } from "./screens/lobby.js";
import { party } from "./screens/party.js";
import { replay } from "./screens/replay.js";
import { results } from "./screens/results.js";
import { statement } from "./screens/statement.js";
import { playAtTable, watchTable } from "./screens/table.js";
import { keepTicket, waiting } from "./screens/waiting.js";
import { redraw } from "./ui/dom.js";
import { receiptStorage } from "./ui/storage.js";

/** @import { Queue } from "./hall/queue.js" */
/** @import { Visit } from "./hall/screens.js" */

/** @typedef {Visit & {queue: Queue}} Room The queue holds the ticket, which outlasts the screen. */
/** @typedef {(room: Room, ...parts: string[]) => Promise<void>} Screen */

/** @type {Screen} */
const signIn = async ({ main, me }) =>
  redraw(main, signInPanel(`You are signed in as the ${me.role} ${me.playerId}.`));

const SCREENS = new Map([
  ["table", playAtTable],
  ["watch", watchTable],
  ["join", invited],
  ["party", party],
  ["waiting", waiting],
  ["results", results],
  ["chips", statement],
  ["leaders", leaderboard],
  ["replay", replay],
  ["account", account],
  ["sign-in", signIn],
]);

const hall = await enter(receiptStorage);
const queue = keepTicket(hall);
showScreens(hall, "Back to the lobby", (name, visit, parts) =>
  (SCREENS.get(name) ?? lobby)({ ...visit, queue }, ...parts),
);
