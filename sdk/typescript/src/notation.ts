// Moves as people type them.

import { create } from "@bufbuild/protobuf";
import { isOwnCard } from "./cards.js";
import { CardGroupSchema, type Choice, type Move, MoveSchema } from "./gen/cardhall/v1/game_pb.js";

const MAX_MOVE_CHARACTERS = 1000;
const NUMBER = /^-?\d{1,18}$/;
const WORD = /^[\p{L}\p{N}_-]+$/u;
// The hall's sentences have these, and a move should read back as it was told.
const FILLERS = ["place", "naming"];
const SUITS = {
  C: /^(c|clubs?|[♣♧])$/,
  D: /^(d|diamonds?|[♦♢])$/,
  H: /^(h|hearts?|[♥♡])$/,
  S: /^(s|spades?|[♠♤])$/,
};

/** The text is not a move. */
export class NotationError extends Error {
  override name = "NotationError";
}

function refuse(sentence: string): never {
  throw new NotationError(sentence);
}

/**
 * Reads "play QS", "raise 300" or "play 8c hearts". The verb may be cut short, written as its
 * choice's label, or left out where the rest makes it plain. A number is an amount or, where the
 * choice is of places, a place counted from 1. So is "seat 2". A bar begins each group of cards, and
 * "=2" is the second suggestion. The hall judges what is legal.
 */
export function readMove(text: string, choices: readonly Choice[]): Move {
  if (text.length > MAX_MOVE_CHARACTERS) refuse("A move is at most 1,000 characters long.");
  const typed = wordsOf(text.replace(/,/g, " ").replace(/\|/g, " | "));
  if (typed.length === 0) refuse("Type a move.");
  const [, suggested] = /^=(\d{1,3})$/.exec(typed.join("")) ?? [];
  if (suggested) {
    const suggestions = choices.flatMap((choice) => choice.suggestions);
    return suggestions[Number(suggested) - 1] ?? refuse(`There is no suggestion ${suggested}.`);
  }
  const [verb, rest] = splitVerb(withCodes(typed, choices), choices);
  const offered = choices.filter((choice) => choice.verb === verb);
  const countsPlaces = offered.some((choice) => choice.positions.length && !hasAmounts(choice));
  const move = create(MoveSchema, { verb });
  let amount: bigint | undefined;
  const plain = rest.filter((each) => !FILLERS.includes(each));
  for (const word of withWord(withTarget(plain, offered), offered)) {
    const [card, suit] = [cardIn(word), suitIn(word)];
    const group = move.groups.at(-1);
    if (word === "|") move.groups.push(create(CardGroupSchema));
    else if (group) group.cards.push(card ?? refuse("Only cards may follow a bar."));
    else if (/^@\d{1,9}$/.test(word)) {
      move.target =
        move.target === undefined ? Number(word.slice(1)) : refuse("That names two seats.");
    } else if (word.startsWith(":") && WORD.test(word.slice(1))) {
      move.word = move.word ? refuse("That has two words.") : word.slice(1);
    } else if (/^#\d{1,9}$/.test(word)) move.positions.push(Number(word.slice(1)));
    else if (NUMBER.test(word) && countsPlaces) move.positions.push(positionOf(word));
    else if (NUMBER.test(word)) {
      amount = amount === undefined ? BigInt(word) : refuse("That has two amounts.");
    } else if (card) move.cards.push(card);
    else if (suit) move.suit = move.suit ? refuse("That names two suits.") : suit;
    else
      refuse(
        `${quoted(word)} is not a card (QS), suit (H), amount, position (#3), seat (@1) or word (:red).`,
      );
  }
  const targets = new Set(
    offered.flatMap<number | undefined>(({ targets }) => (targets.length ? targets : [undefined])),
  );
  if (targets.size === 1) move.target ??= [...targets][0];
  move.amount = amount ?? (offered.length && offered.every(hasAmounts) ? onlyAmount(offered) : 0n);
  return move;
}

/** A phone's keyboard may follow a suit's symbol with a variation selector. */
const wordsOf = (text: string) =>
  text
    .replace(/\ufe0e|\ufe0f/g, "")
    .toLowerCase()
    .match(/\S+/g) ?? [];

const hasAmounts = (choice: Choice) => choice.minAmount !== undefined;

const verbsOf = (choices: readonly Choice[]) => [...new Set(choices.map(({ verb }) => verb))];

const quoted = (word: string) => JSON.stringify(word.slice(0, 40));

const suitIn = (word: string) => Object.entries(SUITS).find(([, spelt]) => spelt.test(word))?.[0];

function cardIn(word: string): string | undefined {
  if (isOwnCard(word)) return word;
  if (/^x[rb]$/.test(word)) return word.toUpperCase();
  const [, rank, suit = ""] = /^(10|[2-9tjqka])(.)$/.exec(word) ?? [];
  return suitIn(suit) && (rank === "10" ? "T" : rank.toUpperCase()) + suitIn(suit);
}

/** Joins "red 3" into the code of a card that is on offer. */
function withCodes(words: string[], choices: readonly Choice[]): string[] {
  const joined: string[] = [];
  for (const word of words) {
    const code = `${joined.at(-1)}-${word}`;
    if (choices.some(({ cards }) => cards.includes(code))) joined[joined.length - 1] = code;
    else joined.push(word);
  }
  return joined;
}

/** Turns "seat 2", or a first number that can be nothing else, into "@1". */
function withTarget(words: string[], offered: Choice[]): string[] {
  if (!offered.some(({ targets }) => targets.length)) return words;
  const text = words.join(" ");
  const seat = /\b(?:seat|bot) (\d{1,3})\b/g;
  const takesMore = offered.some(
    (each) => each.words.length || each.positions.length || hasAmounts(each),
  );
  const isBare = NUMBER.test(words[0] ?? "") && (words.length > 1 || !takesMore);
  const named = isBare && !text.includes("@") && text.search(seat) < 0 ? `seat ${text}` : text;
  const asTarget = (_: string, number: string) =>
    Number(number)
      ? `@${Number(number) - 1}`
      : refuse("There is no seat 0. Seats are numbered from 1.");
  return wordsOf(named.replace(seat, asTarget));
}

/** Marks the last word that a choice offers or, failing that, that could be nothing else. */
function withWord(words: string[], offered: Choice[]): string[] {
  const known = offered.flatMap((choice) => choice.words);
  if (known.length === 0 || words.some((word) => word.startsWith(":"))) return words;
  const takesOthers = offered.some(
    (each) => each.suits.length || each.positions.length || hasAmounts(each),
  );
  const isMeant = words.some((word) => known.includes(word))
    ? (word: string) => known.includes(word)
    : (word: string) => !takesOthers && WORD.test(word) && !cardIn(word);
  const last = words.map(isMeant).lastIndexOf(true);
  return words.map((word, at) => (at === last ? `:${word}` : word));
}

function splitVerb(words: string[], choices: readonly Choice[]): [string, string[]] {
  for (const choice of choices) {
    const label = wordsOf(choice.label.replace(/,/g, " "));
    if (label.length > 0 && label.every((word, at) => word === words[at])) {
      return [choice.verb, words.slice(label.length)];
    }
  }
  const [first, ...rest] = words;
  const verbs = verbsOf(choices);
  if (verbs.includes(first)) return [first, rest];
  const isNamed = cardIn(first) || choices.some((choice) => choice.words.includes(first));
  if (!/^\p{L}/u.test(first) || isNamed) return [impliedVerb(first, choices), words];
  const meant = verbs.filter((verb) => verb.startsWith(first));
  if (meant.length > 1) refuse(`${quoted(first)} could be ${meant.join(" or ")}.`);
  return [meant[0] ?? first, rest];
}

function impliedVerb(word: string, choices: readonly Choice[]): string {
  const fitting = choices.filter((choice) =>
    cardIn(word)
      ? choice.cards.length
      : hasAmounts(choice) || choice.positions.length || choice.words.includes(word),
  );
  const verbs = verbsOf(fitting.length > 0 ? fitting : choices);
  if (fitting.length > 0 && verbs.length === 1) return verbs[0];
  return refuse(verbs.length > 0 ? `You must ${verbs.join(" or ")} now.` : "It is not your turn.");
}

function positionOf(place: string): number {
  const isPlace = Number(place) > 0 && Number(place) < 1e9;
  return isPlace
    ? Number(place) - 1
    : refuse(`There is no place ${place}. Places are numbered from 1.`);
}

/** Without this, a bare "bid" would be a bid of 0. */
function onlyAmount(offered: Choice[]): bigint {
  const [{ verb, minAmount: least = 0n }] = offered;
  const isOne = offered.every((each) => each.minAmount === least && each.maxAmount === least);
  return isOne ? least : refuse(`Say how much, as in '${verb} ${least}'.`);
}
