// What interrupts play: a pause, another tab, an absence, or a move that the server made.

import { alarm } from "../deal/verdicts.js";
import { button, h } from "../ui/dom.js";
import { report } from "../ui/notices.js";
import { tellMove } from "./narration.js";

/** @import { LiveTable } from "../hall/live-table.js" */
/** @import { View } from "../hall/view.js" */

/** @param {LiveTable} table @param {View} view @param {() => void} playHere */
export function banners(table, view, playHere) {
  return h("div", { class: "banners" }, alarm(table.audit), interruption(table, view, playHere));
}

/** @param {LiveTable} table @param {View} view @param {() => void} playHere */
function interruption(table, view, playHere) {
  if (table.isReplaced)
    return banner(
      "replaced",
      "You are playing this seat in another tab or device.",
      "Play here",
      playHere,
    );
  if (table.pause) return banner("paused", table.pause);
  if (view.seat === undefined || view.ending) return undefined;
  const proxy =
    view.playedForYou && `The server played for you: ${tellMove(view.playedForYou.move)}.`;
  if (view.seats[view.seat].absence === "ABSENCE_UNSPECIFIED")
    return proxy && banner("proxy", proxy);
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
