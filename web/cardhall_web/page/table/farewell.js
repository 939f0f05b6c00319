// What a player is told once their seat has gone, while the table plays on.

import { link } from "../routes.js";
import { filesButton } from "../screens/match-files.js";
import { millis } from "../sdk.js";
import { h } from "../ui/dom.js";
import { figure, minutes } from "../ui/words.js";

/** @import { View } from "../sdk.js" */
/** @import { Visit } from "../screens/table.js" */

/** @param {Visit} visit @param {View} view */
export function farewell(visit, view) {
  const { room, table } = visit;
  const again =
    view.terms.cash &&
    table.inviteCode &&
    h("a", { class: "button", href: link("join", table.inviteCode) }, "Sit down again");
  return h(
    "section",
    { class: "farewell", "aria-label": "Your seat", tabindex: -1 },
    h("p", { role: "alert" }, h("b", {}, whyOut(visit, view)), ` ${whatFollows(view)}`),
    h(
      "div",
      { class: "buttons" },
      h("a", { class: "button primary", href: link() }, "Lobby"),
      again,
      filesButton(room.hall, table.id),
    ),
  );
}

/** @param {Visit} visit @param {View} view */
export function whyOut({ presence }, { terms }) {
  const window = minutes(millis(terms.returnWindow));
  if (presence.hasLeft) return terms.cash ? "You got up." : "You left the match.";
  if (presence.wasAbsent) return `You were out of play for over ${window}, so you lost your seat.`;
  return `Your seat has gone. A seat is kept for ${window} without its player.`;
}

/** @param {View} view */
function whatFollows({ terms }) {
  if (terms.cash)
    return terms.stake ? "Any chips that you have left go to your balance between rounds." : "";
  const stake = terms.stake ? `, and forfeit your stake of ${figure(terms.stake)}` : "";
  return `You are placed below all who stay${stake}. You are now watching.`;
}
