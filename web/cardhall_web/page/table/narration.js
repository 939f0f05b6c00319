// Putting what happens at a table into sentences.

import { cardName, SUIT_NAMES, shortName } from "../cards/codes.js";
import { EndReason, Mover } from "../sdk.js";
import { capital, counted, figure, listed, signed } from "../ui/words.js";
import { botName } from "./seats.js";

/** @import { Happening, Move, Standing, View } from "../sdk.js" */
/** @import { Room } from "../room.js" */
/** @import { Scene } from "./zones.js" */

/** @type {Partial<Record<Mover, string>>} */
const MOVERS = { [Mover.TIMEOUT]: " (out of time)", [Mover.POLICY]: " (played by the server)" };
const YOU = "You";
const DECIDED = [EndReason.COMPLETED, EndReason.FORFEIT];

/** @param {string} code */
const inFull = (code) => `the ${cardName(code)}`;

/** @param {Happening} told @param {(seat: number) => string} nameOf */
export function tell(told, nameOf, spell = inFull) {
  const hidden = told.hiddenCards ? [counted(told.hiddenCards, "card")] : [];
  const [seat, target] = [told.seat, told.target].map((each) =>
    each === undefined ? "" : nameOf(each),
  );
  /** @type {Record<string, string>} */
  const blanks = {
    "{seat}": seat,
    "{target}": target === YOU && !told.sentence.startsWith("{target}") ? "you" : target,
    "{cards}": listed([...told.cards.map(spell), ...hidden]),
  };
  const deed = [
    seat ? `${seat} ${told.verb}` : capital(told.verb),
    blanks["{target}"],
    ...hidden,
    ...details(told, spell),
  ];
  const sentence = told.sentence
    ? told.sentence.replace(/\{\w+\}/g, (blank) => blanks[blank] ?? blank)
    : deed.filter(Boolean).join(" ");
  return `${sentence}${MOVERS[told.by] ?? ""}`.replace(/(?<![.!?])$/, ".");
}

/**
 * For a small space: cards have short names, and seats that did the same in a row share a sentence.
 * @param {Happening[]} happenings
 * @param {(seat: number) => string} nameOf
 */
export function tellBriefly(happenings, nameOf) {
  /** @type {{told: Happening, deed: string, seats: number[]}[]} */
  const runs = [];
  for (const told of happenings) {
    const deed = tell(told, (seat) => (seat === told.seat ? "" : nameOf(seat)));
    const last = runs.at(-1);
    const { seat = -1 } = told;
    if (last?.deed === deed && !last.seats.includes(seat)) last.seats.push(seat);
    else runs.push({ told, deed, seats: [seat] });
  }
  const sentences = runs.map(({ told, seats }) =>
    tell(told, (seat) => listed((seat === told.seat ? seats : [seat]).map(nameOf)), shortName),
  );
  return sentences.join(" ");
}

/** @param {Move} move @param {boolean} isOfZero Whether its amount of 0 was chosen. */
export function tellMove(move, isOfZero) {
  const amount = move.amount || isOfZero ? move.amount : undefined;
  return [move.verb, ...details({ ...move, amount }, inFull)].join(" ");
}

/** @param {Scene} scene @returns {(seat: number) => string} */
export const youOrName =
  ({ view, nameOf }) =>
  (seat) =>
    seat === view.seat ? YOU : nameOf(seat);

/** @param {Scene} scene */
export function tellResult(scene) {
  const { lastResult, seats } = scene.view;
  if (!lastResult) return "";
  if (lastResult.void) return `Round ${lastResult.round} is void.`;
  if (scene.view.terms.teams === 1)
    return `Round ${lastResult.round}: ${signed(Number(lastResult.points[0]))} together.`;
  const scores = lastResult.points.flatMap((points, seat) =>
    seats[seat].playerId || seats[seat].bot
      ? [`${youOrName(scene)(seat)} ${signed(Number(points))}`]
      : [],
  );
  return `Round ${lastResult.round}: ${scores.join(", ")}.`;
}

/**
 * At a cash table several players may have had one seat, so a standing goes by its player.
 * @param {Room} room
 * @param {Standing} standing
 */
export const standingName = ({ names }, { playerId, seat }) =>
  playerId ? names.of(playerId) : botName(seat);

/** @param {Room} room @param {View} view */
export function tellWinner(room, { ending, terms, seat }) {
  if (terms.teams === 1 && ending?.reason === EndReason.COMPLETED)
    return `${seat === undefined ? "They" : "You"} ${ending.wonTogether ? "win together!" : "lose together"}`;
  const winners = ending?.standings.filter(({ place }) => place === 1) ?? [];
  if (!ending || !DECIDED.includes(ending.reason) || winners.length === 0)
    return "The table has ended";
  const how = ending.reason === EndReason.FORFEIT ? " by forfeit" : "";
  if (winners.some(({ playerId }) => playerId === room.hall.id))
    return `${winners.length > 1 ? "You share the win" : "You win"}${how}!`;
  const names = listed(winners.map((standing) => standingName(room, standing)));
  return `${names} ${winners.length > 1 ? "win" : "wins"}${how}`;
}

/**
 * @param {Pick<Happening, "cards" | "positions" | "amount" | "suit" | "word">} what
 * @param {(code: string) => string} spell
 */
function details({ cards, positions, amount, suit, word }, spell) {
  return [
    listed(cards.map(spell)),
    positions.length > 0 && `at ${listed(positions.map((position) => `place ${position + 1}`))}`,
    amount !== undefined && figure(amount),
    suit && `and named ${SUIT_NAMES[suit]}`,
    word && `and named ${word}`,
  ].filter(Boolean);
}
