// Showing the screen that the address names, for the card room and for the desk.

import { currentRoute, link } from "../routes.js";
import { button, byId, h } from "../ui/dom.js";
import { closeDialog, sentenceOf } from "../ui/notices.js";
import { titleIn } from "./games.js";
import { Names } from "./names.js";

/** @import { GameInfo, Player } from "../sdk.js" */

/**
 * What every screen is given.
 * @typedef {object} Visit
 * @property {Player} hall The hall, as this player reaches it.
 * @property {{playerId: string, role: string}} me
 * @property {GameInfo[]} games
 * @property {(game: string) => string} titleOf
 * @property {Names} names
 * @property {HTMLElement} main
 * @property {AbortSignal} signal Aborts when the player leaves the screen.
 * @property {() => void} reopen Starts the screen afresh.
 */

/**
 * @param {Player} hall
 * @param {string} homeLabel For the way out of a screen that fails.
 * @param {(name: string, visit: Visit, parts: string[]) => Promise<void>} open
 */
export function showScreens(hall, homeLabel, open) {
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
      const names = new Names(hall);
      await open(name, { hall, me, games, titleOf, names, main, signal, reopen: show }, parts);
    } catch (error) {
      if (signal.aborted) return;
      visit.abort();
      const back = h("a", { class: "button primary", href: link() }, homeLabel);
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
}
