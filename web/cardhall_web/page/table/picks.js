// The cards on show as things to pick, and what a choice asks for.

import { FACE_DOWN, ZoneKind, zoneId } from "../sdk.js";
import { capital } from "../ui/words.js";

/** @import { Choice, View, Zone } from "../sdk.js" */

/**
 * @typedef {object} Pick
 * @property {string} id Tells a card from its twin, and lasts while the cards around it change.
 * @property {string} code
 * @property {boolean} isNamed Whether a choice that names this code means this card.
 * @property {number} position
 * @property {Zone} zone
 */

/** @param {Zone} zone @returns {string[]} */
export const facesOf = (zone) =>
  zone.cards.length > 0 ? zone.cards : Array(zone.count).fill(FACE_DOWN);

/** @param {View} view @param {Zone} zone @returns {Pick[]} */
export function picksIn(view, zone) {
  const isGrid = zone.kind === ZoneKind.GRID;
  const isOwn = zone.kind === ZoneKind.HAND && zone.seat === view.seat;
  return facesOf(zone).map((code, position, codes) => {
    const copy = codes.slice(0, position).filter((earlier) => earlier === code).length;
    // With two decks a card on the table can have its twin in the hand, which is the one meant.
    const isNamed = !isGrid && (isOwn || !view.hand.includes(code));
    const id = `${zoneId(zone)} ${isGrid ? position : `${code} ${copy}`}`;
    return { id, code, isNamed, position, zone };
  });
}

/** @param {Choice} choice @param {Pick} pick */
export const offersCard = (choice, pick) => pick.isNamed && choice.cards.includes(pick.code);

/** @param {Choice} choice @param {Pick} pick */
export const offersPlace = (choice, { position, zone }) =>
  choice.positions.includes(position) &&
  (choice.zone
    ? choice.zone === zone.name && choice.zoneSeat === zone.seat
    : zone.kind === ZoneKind.GRID);

/** @param {Choice} choice @param {Pick} pick */
export const offers = (choice, pick) => offersCard(choice, pick) || offersPlace(choice, pick);

/** @param {Choice} choice */
export const mostPicks = ({ count, maxCount }) => Math.max(count, maxCount);

/**
 * Whether it takes all of its cards, so that there is nothing to pick.
 * @param {Choice} choice
 */
export const isFixed = ({ count, cards, positions }) =>
  count > 1 && count === cards.length && positions.length === 0;

/** @typedef {{target?: number, word?: string, suit?: string, amount?: bigint}} Parts */

/**
 * The next thing besides cards that the move must name.
 * @param {Choice} choice
 * @param {Parts} parts
 */
export function nextPart(choice, parts) {
  if (choice.targets.length > 0 && parts.target === undefined) return "target";
  if (choice.words.length > 0 && !parts.word) return "word";
  if (choice.suits.length > 0 && !parts.suit) return "suit";
  return choice.minAmount !== undefined && parts.amount === undefined ? "amount" : undefined;
}

/** @param {Choice} choice */
export const labelOf = (choice) => choice.label || capital(choice.verb);
