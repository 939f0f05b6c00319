// The bar above the table, and the way to everything that is not a move.

import { verdictBadge } from "../deal/verdicts.js";
import { button, h } from "../ui/dom.js";
import { openDialog } from "../ui/notices.js";
import { chipsPanel } from "./chips.js";
import { openEmotes } from "./emotes.js";
import { openLog } from "./log.js";
import { askToLeave, freeSeats, invitation, scores } from "./panels.js";

/** @import { View } from "../sdk.js" */
/** @import { Visit } from "../screens/table.js" */
/** @import { Scene } from "./zones.js" */

const SMALL = "button small";

/** @param {Visit} visit @param {Scene} scene */
export function bar(visit, { view }) {
  const { room, pace, openLive, proofs } = visit;
  const openScores = () => (view.ending ? pace.showResult(true) : openLive("Scores", scores));
  const openMenu = () =>
    openLive("Menu", (scene) => h("div", { class: "menu" }, tools(visit, scene.view, "button")));
  return h(
    "div",
    { class: "bar" },
    button(["‹", h("span", { class: "wide" }, " Leave")], () => askToLeave(visit), {
      class: `${SMALL} icon`,
      key: "leave",
      "aria-label": "Leave",
    }),
    h("h1", {}, room.titleOf(view.terms.game), h("small", {}, subtitle(view))),
    tools(visit, view, `${SMALL} wide`),
    verdictBadge(proofs),
    button("Scores", openScores, { class: SMALL, key: "scores" }),
    button("☰", openMenu, { class: `${SMALL} icon narrow`, key: "menu", "aria-label": "Menu" }),
  );
}

/**
 * A narrow screen has these in a menu.
 * @param {Visit} visit
 * @param {View} view
 * @param {string} style
 */
function tools(visit, view, style) {
  const { room, table, openLive } = visit;
  const rules = room.games.find(({ name }) => name === view.terms.game)?.rules;
  const tool = (/** @type {string} */ label, /** @type {() => void} */ open) =>
    button(label, open, { class: style, key: label });
  return [
    table.inviteCode &&
      view.round > 0 &&
      !view.ending &&
      freeSeats(view) > 0 &&
      tool("Invite", () => openDialog("Invite friends", invitation(table.inviteCode))),
    view.terms.cash &&
      view.seat !== undefined &&
      !view.ending &&
      tool("Chips", () => openLive("Your chips", (scene) => chipsPanel(visit, scene.view))),
    rules &&
      tool("Rules", () =>
        openDialog("Rules", ...rules.split("\n").map((paragraph) => h("p", {}, paragraph))),
      ),
    view.seats.length > 1 && tool("Emotes", () => openEmotes(visit)),
    tool("Log", () => openLog(visit)),
  ];
}

/** @param {View} view */
function subtitle({ round, seat, terms }) {
  return [
    round > 0 && `Round ${round}`,
    seat === undefined ? "watching" : terms.practice && "practice",
  ]
    .filter(Boolean)
    .join(" · ");
}
