// The card room: gets in, then shows the screen that the address names.

import { enter, signInPanel } from "./hall/entrance.js";
import { titleIn } from "./hall/games.js";
import { Names } from "./hall/names.js";
import { currentRoute, link } from "./routes.js";
import { account } from "./screens/account.js";
import { invited } from "./screens/invited.js";
import { leaderboard } from "./screens/leaderboard.js";
import { lobby } from "./screens/lobby.js";
import { replay } from "./screens/replay.js";
import { results } from "./screens/results.js";
import { statement } from "./screens/statement.js";
import { playAtTable, watchTable } from "./screens/table.js";
import { keepTicket, waiting } from "./screens/waiting.js";
import { button, byId, h, redraw } from "./ui/dom.js";
import { closeDialog, sentenceOf } from "./ui/notices.js";
import { receiptStorage } from "./ui/storage.js";

/**
 * @typedef {object} Room
 * @property {import("./sdk.js").Player} hall The hall, as this player reaches it.
 * @property {{playerId: string, role: string}} me
 * @property {import("./sdk.js").GameInfo[]} games
 * @property {(game: string) => string} titleOf
 * @property {Names} names
 * @property {import("./hall/queue.js").Queue} queue The ticket, which outlasts the screen.
 * @property {HTMLElement} main
 * @property {AbortSignal} signal Aborts when the player leaves the screen.
 * @property {() => void} reopen Starts the screen afresh.
 */

/** @typedef {(room: Room, ...parts: string[]) => Promise<void>} Screen */

/** @type {Screen} */
const signIn = async ({ main, me }) =>
  redraw(main, signInPanel(`You are signed in as the ${me.role} ${me.playerId}.`));

const SCREENS = new Map([
  ["table", playAtTable],
  ["watch", watchTable],
  ["join", invited],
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
const me = { playerId: hall.id, role: hall.role };
const main = byId("main");
let visit = new AbortController();

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  closeDialog();
  main.replaceChildren(h("p", { class: "loading" }, "One moment…"));
  try {
    const [name = "", ...parts] = currentRoute();
    for (const tab of document.querySelectorAll("nav a")) {
      tab.ariaCurrent = tab.getAttribute("href") === link(name) ? "page" : null;
    }
    const games = await hall.games({ signal });
    const titleOf = (/** @type {string} */ game) => titleIn(games, game);
    await (SCREENS.get(name) ?? lobby)(
      { hall, me, games, titleOf, names: new Names(hall), queue, main, signal, reopen: show },
      ...parts,
    );
  } catch (error) {
    if (signal.aborted) return;
    visit.abort();
    const back = h("a", { class: "button primary", href: link() }, "Back to the lobby");
    main.replaceChildren(
      h(
        "div",
        { class: "panel narrow", role: "alert" },
        h("h1", {}, "That did not work"),
        h("p", {}, sentenceOf(error)),
        h("div", { class: "buttons" }, back, button("Try again", show)),
      ),
    );
  }
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  show();
});
show();
