// What a card's code means.

import { FACE_DOWN } from "../sdk.js";
import { isOwnCard, ownName, ownPlace } from "./own.js";

const RANKS = "23456789TJQKA";
const RANK_NAMES = "two three four five six seven eight nine ten jack queen king ace".split(" ");
const SUITS_IN_A_HAND = "CDSH";

/** @type {Record<string, string>} */
export const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };

/** @type {Record<string, string>} */
const SUIT_SIGNS = { C: "♣", D: "♦", H: "♥", S: "♠" };

/**
 * True of a card or a suit.
 * @param {string} code
 */
export const isRed = (code) => /[DHR]$/.test(code);

/** @param {string} code */
export function cardName(code) {
  if (code === FACE_DOWN) return "face down";
  if (isOwnCard(code)) return ownName(code);
  if (code[0] === "X") return isRed(code) ? "red joker" : "black joker";
  return `${RANK_NAMES[RANKS.indexOf(code[0])]} of ${SUIT_NAMES[code[1]]}`;
}

/**
 * As "10♥". The selector keeps a phone from drawing the suit as an emoji.
 * @param {string} code
 */
export function shortName(code) {
  if (isOwnCard(code)) return ownName(code);
  const sign = SUIT_SIGNS[code[1]];
  return sign ? `${code[0].replace("T", "10")}${sign}\ufe0e` : `the ${cardName(code)}`;
}

/**
 * A card's place in a sorted hand: by suit, in alternating colours, then by rank.
 * @param {string} code
 */
export const placeInHand = (code) =>
  isOwnCard(code)
    ? SUITS_IN_A_HAND.length * RANKS.length + ownPlace(code)
    : SUITS_IN_A_HAND.indexOf(code[1]) * RANKS.length + RANKS.indexOf(code[0]);
