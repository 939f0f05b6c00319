// What interrupts play: a pause, another tab, an absence, or a move that the server made.

import { alarm } from "../deal/verdicts.js";
import { Absence, millis, Phase } from "../sdk.js";
import { button, h } from "../ui/dom.js";
import { report } from "../ui/notices.js";
import { topUpButton } from "./chips.js";
import { tellMove } from "./narration.js";
import { isBust, isDealtIn, timeLeft } from "./seats.js";

/** @import { Table, View } from "../sdk.js" */
/** @import { Visit } from "../screens/table.js" */
/** @import { Child } from "../ui/dom.js" */

/** @param {Visit} visit @param {View} view */
export function banners(visit, view) {
  return h("div", { class: "banners" }, alarm(visit.proofs), interruption(visit, view));
}

/** @param {Visit} visit @param {View} view */
function interruption(visit, view) {
  const { room, table, presence } = visit;
  if (table.isReplaced) {
    const sentence = "You are playing this seat in another tab or device.";
    return banner("replaced", sentence, answer("Play here", room.reopen));
  }
  const { safeUntilMs } = presence;
  if (safeUntilMs) {
    return safeUntilMs > room.hall.now()
      ? banner("offline", ["You are offline. Your seat is safe for ", timeLeft(safeUntilMs), "."])
      : banner("offline", "You have been offline for so long that your seat may be gone.");
  }
  if (table.paused) return banner("paused", table.paused);
  if (view.seat === undefined || view.ending) return undefined;
  return aboutTheSeat(visit, view, view.seat);
}

/** @param {Visit} visit @param {View} view @param {number} number */
function aboutTheSeat(visit, view, number) {
  const { table } = visit;
  const seat = view.seats[number];
  const within = (/** @type {string} */ deed) =>
    seat.returnBy
      ? [` ${deed} within `, timeLeft(millis(seat.returnBy)), " to keep your seat."]
      : [];
  const comeBack = () => table.comeBack().catch(report);
  const proxy = playedForYou(table, view);
  if (isBust(view, number))
    return banner("bust", ["You are out of chips.", ...within("Buy in")], topUpButton(visit, view));
  if (seat.absence !== Absence.UNSPECIFIED) {
    const meanwhile = isDealtIn(view, number) ? (proxy ?? "The server plays for you.") : "";
    const sentences = [`You are marked away. ${meanwhile}`, ...within("Come back")];
    return banner("away", sentences, answer("I'm back", comeBack));
  }
  if (seat.sittingOut) {
    const state = seat.returnBy ? "You are sitting out." : "You will sit out after this round.";
    return banner("sitting", [state, ...within("Come back")], answer("Deal me in", comeBack));
  }
  if (view.terms.cash && view.phase === Phase.PLAYING && !isDealtIn(view, number)) {
    const sentence =
      "You will be dealt in next round or, if the rules say so, once the deal has passed you.";
    return banner("newcomer", sentence);
  }
  return proxy && banner("proxy", proxy);
}

/**
 * A move's amount is 0 also when it has none, so what was told of it decides.
 * @param {Table} table
 * @param {View} view
 */
function playedForYou(table, view) {
  const move = view.playedForYou?.move;
  if (!move) return undefined;
  const told = [...table.history, ...view.happenings].findLast(
    ({ seat, by }) => by && seat === view.seat,
  );
  return `The server played for you: ${tellMove(move, told?.amount === 0n)}.`;
}

/** @param {string} label @param {() => unknown} action */
const answer = (label, action) => button(label, action, { class: "button small primary" });

/** @param {string} key @param {Child} sentences @param {Child} [remedy] */
const banner = (key, sentences, remedy) =>
  h("div", { class: "banner", role: "alert", key }, h("span", {}, sentences), remedy);
