// Putting what happens at a table into sentences.

import { cardName, SUIT_NAMES } from "../cards/codes.js";
import { EndReason, Mover } from "../sdk.js";
import { capital, counted, figure, listed, signed } from "../ui/words.js";

/** @import { Happening, Move } from "../sdk.js" */
/** @import { Scene } from "./zones.js" */

/** @type {Partial<Record<Mover, string>>} */
const MOVERS = { [Mover.TIMEOUT]: " (out of time)", [Mover.POLICY]: " (played by the server)" };

/** @param {Happening} told @param {(seat: number) => string} nameOf */
export function tell(told, nameOf) {
  const who = told.seat === undefined ? capital(told.verb) : `${nameOf(told.seat)} ${told.verb}`;
  const hidden = told.hiddenCards ? [counted(told.hiddenCards, "card")] : [];
  return `${[who, ...hidden, ...details(told)].join(" ")}${MOVERS[told.by] ?? ""}.`;
}

/**
 * A move sent back by the server has an amount of 0 when it had none.
 * @param {Move} move
 */
export function tellMove(move) {
  const amount = Number(move.amount) ? move.amount : undefined;
  return [move.verb, ...details({ ...move, amount })].join(" ");
}

/** @param {Scene} scene @returns {(seat: number) => string} */
export const youOrName =
  ({ view, nameOf }) =>
  (seat) =>
    seat === view.seat ? "You" : nameOf(seat);

/** @param {Scene} scene */
export function tellResult(scene) {
  const { lastResult, seats } = scene.view;
  if (!lastResult) return "";
  if (lastResult.void) return `Round ${lastResult.round} is void.`;
  const scores = lastResult.points.flatMap((points, seat) =>
    seats[seat].playerId || seats[seat].bot
      ? [`${youOrName(scene)(seat)} ${signed(Number(points))}`]
      : [],
  );
  return `Round ${lastResult.round}: ${scores.join(", ")}.`;
}

/** @param {Scene} scene */
export function tellWinner({ view, nameOf }) {
  if (view.ending?.reason !== EndReason.COMPLETED) return "The table has ended";
  const winners = view.ending.standings.filter(({ place }) => place === 1).map(({ seat }) => seat);
  if (winners.some((seat) => seat === view.seat))
    return winners.length > 1 ? "You share the win!" : "You win!";
  return `${listed(winners.map(nameOf))} ${winners.length > 1 ? "win" : "wins"}`;
}

/** @param {Pick<Happening, "cards" | "positions" | "amount" | "suit">} what */
function details({ cards, positions, amount, suit }) {
  return [
    listed(cards.map((code) => `the ${cardName(code)}`)),
    positions.length > 0 && `at ${listed(positions.map((position) => `place ${position + 1}`))}`,
    amount !== undefined && figure(amount),
    suit && `and named ${SUIT_NAMES[suit]}`,
  ].filter(Boolean);
}
