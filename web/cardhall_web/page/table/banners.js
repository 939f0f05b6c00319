// What interrupts play: a pause, another tab, an absence, or a move that the server made.

import { alarm } from "../deal/verdicts.js";
import { Absence } from "../sdk.js";
import { button, h } from "../ui/dom.js";
import { report } from "../ui/notices.js";
import { tellMove } from "./narration.js";

/** @import { Table, View } from "../sdk.js" */

/** @param {Table} table @param {View} view @param {() => void} playHere */
export function banners(table, view, playHere) {
  return h("div", { class: "banners" }, alarm(table), interruption(table, view, playHere));
}

/** @param {Table} table @param {View} view @param {() => void} playHere */
function interruption(table, view, playHere) {
  if (table.isReplaced)
    return banner(
      "replaced",
      "You are playing this seat in another tab or device.",
      "Play here",
      playHere,
    );
  if (table.paused) return banner("paused", table.paused);
  if (view.seat === undefined || view.ending) return undefined;
  const proxy =
    view.playedForYou?.move && `The server played for you: ${tellMove(view.playedForYou.move)}.`;
  if (view.seats[view.seat].absence === Absence.UNSPECIFIED) return proxy && banner("proxy", proxy);
  const sentence = `You are marked away. ${proxy ?? "The server plays for you."}`;
  return banner("away", sentence, "I'm back", () => table.comeBack().catch(report));
}

/**
 * @param {string} key
 * @param {string} sentence
 * @param {string} [label]
 * @param {() => unknown} [action]
 */
function banner(key, sentence, label, action) {
  const answer = action && button(label, action, { class: "button small primary" });
  return h("div", { class: "banner", role: "alert", key }, h("span", {}, sentence), answer);
}
