// Turning a player's picks into a move that fits one of their choices or offers.

import { FACE_DOWN } from "../sdk.js";
import { isFixed, mostPicks, nextPart, offers, offersCard, offersPlace, picksIn } from "./picks.js";

/** @import { Choice, MoveInit, View } from "../sdk.js" */
/** @import { Parts, Pick } from "./picks.js" */

/** @typedef {(view: View, move: MoveInit, isOptional: boolean) => Promise<unknown>} Send */

export class Picker {
  /** @type {Pick[]} */
  picks = [];
  /** @type {Pick[][]} */
  groups = [];
  /** @type {Parts} */
  parts = {};
  /** What the amount's field holds; empty until it is touched. */
  amount = "";
  #draftKey = "";
  #suggested = 0;
  #mayMove = false;
  #isSending = false;
  #view;
  #send;
  #onChange;

  /** @param {View} view @param {Send} send @param {() => void} onChange */
  constructor(view, send, onChange) {
    this.#view = view;
    this.#send = send;
    this.#onChange = onChange;
  }

  /** The turn's. None while a move is on its way. */
  get choices() {
    return this.#mayMove && !this.#isSending ? this.#view.choices : [];
  }

  /** What may be done besides, in or out of turn. */
  get offers() {
    return this.#mayMove && !this.#isSending ? this.#view.offers : [];
  }

  /** The choice that the player has begun, if it takes several steps. */
  get draft() {
    return [...this.choices, ...this.offers].find((choice) => keyOf(choice) === this.#draftKey);
  }

  /** The choices that have all that is picked so far. */
  get fitting() {
    return this.#open.filter((choice) => this.picks.every((pick) => offers(choice, pick)));
  }

  /** The choice of cards that the prompt asks for, if the turn's all have one verb. */
  get lead() {
    const picking = this.fitting.filter(
      (choice) => mostPicks(choice) > 0 && !isFixed(choice) && this.choices.includes(choice),
    );
    return picking.every(({ verb }) => verb === picking[0].verb) ? picking[0] : undefined;
  }

  /** Cards are put into groups only once that choice has been begun. */
  get #open() {
    if (this.draft) return [this.draft];
    return [...this.choices, ...this.offers].filter(({ maxGroups }) => !maxGroups);
  }

  /** @param {View} view @param {boolean} mayMove */
  follow(view, mayMove) {
    const before = this.#view;
    this.#view = view;
    this.#mayMove = mayMove;
    if (view.turn !== before.turn) this.#isSending = false;
    const hasLapsed = view !== before && !this.#isSending && !this.#isStillOpen;
    if (view.turn !== before.turn || hasLapsed) this.#clear();
    const [only, ...others] = this.choices;
    if (only?.maxGroups && others.length === 0 && !this.draft) this.#begin(only);
  }

  get #isStillOpen() {
    return this.#draftKey ? Boolean(this.draft) : this.fitting.length > 0;
  }

  /** @param {Pick} pick */
  allows(pick) {
    return this.#open.some((choice) => offers(choice, pick));
  }

  /** @param {Pick} pick */
  has(pick) {
    return this.picks.some(({ id }) => id === pick.id);
  }

  /**
   * Counted from 1; 0 if it is in none.
   * @param {Pick} pick
   */
  groupOf(pick) {
    return this.groups.findIndex((group) => group.some(({ id }) => id === pick.id)) + 1;
  }

  /**
   * Whether a pick of this one is the whole move. It is not if that would hide the move's label,
   * or play a card unseen from outside the grid.
   * @param {Pick} pick
   */
  isWholeMove(pick) {
    const [only, ...others] = this.#open.filter((choice) => offers(choice, pick));
    if (!only || others.length > 0 || only.maxGroups || nextPart(only, {})) return false;
    const isPlain = only.count === 1 && mostPicks(only) === 1 && familiesOf(only).length === 1;
    const isBlind = only.zone !== "" && pick.code === FACE_DOWN;
    return isPlain && !isBlind && (!only.label || only === this.lead);
  }

  /** @param {Choice} choice */
  hasPicksFor(choice) {
    return (
      isFixed(choice) ||
      ((familiesOf(choice).length === 0 || this.fitting.includes(choice)) &&
        this.#countsIn(choice).every(
          (count) => choice.count <= count && count <= mostPicks(choice),
        ))
    );
  }

  /** @param {Pick} pick */
  toggle(pick) {
    const choice = this.#open.find((each) => offers(each, pick));
    if (!choice) return;
    if (this.isWholeMove(pick)) {
      this.picks = [pick];
      this.answer(choice);
      return;
    }
    const isOther = (/** @type {Pick} */ { id }) => id !== pick.id;
    if (this.has(pick) || this.groupOf(pick)) {
      this.picks = this.picks.filter(isOther);
      this.groups = this.groups
        .map((group) => group.filter(isOther))
        .filter(({ length }) => length);
    } else {
      // The oldest picks give way to one that they do not go with.
      this.picks.push(pick);
      const hasRoom = (/** @type {Choice} */ each) =>
        each.maxGroups > 0 || this.#countsIn(each).every((count) => count <= mostPicks(each));
      while (!this.fitting.some(hasRoom)) this.picks.shift();
    }
    this.#onChange();
  }

  /** Makes a group of what is picked. */
  addGroup() {
    this.groups.push(this.picks);
    this.picks = [];
    this.#onChange();
  }

  /** @param {Choice} choice */
  begin(choice) {
    this.#begin(choice);
    this.#onChange();
  }

  /**
   * Picks the cards of the choice's next suggestion.
   * @param {Choice} choice
   */
  suggest(choice) {
    this.#suggest(choice);
    this.#onChange();
  }

  startAgain() {
    this.#clear();
    this.#onChange();
  }

  /** @param {string} amount */
  setAmount(amount) {
    this.amount = amount;
    this.#onChange();
  }

  /**
   * Names one more part of the move, and sends it once none is missing.
   * @param {Choice} choice
   * @param {Parts} part
   */
  async answer(choice, part = {}) {
    const view = this.#view;
    const parts = { ...this.parts, ...part };
    if (nextPart(choice, parts)) {
      this.#draftKey = keyOf(choice);
      this.parts = parts;
      if (familiesOf(choice).length === 0) this.picks = [];
      return this.#onChange();
    }
    const codes = (/** @type {Pick[]} */ picks) =>
      picks.filter((pick) => offersCard(choice, pick)).map(({ code }) => code);
    const move = {
      verb: choice.verb,
      cards: isFixed(choice) ? choice.cards : codes(this.picks),
      positions: this.picks
        .filter((pick) => offersPlace(choice, pick))
        .map((pick) => pick.position),
      groups: this.groups.map((group) => ({ cards: codes(group) })),
      ...parts,
    };
    this.#isSending = true;
    this.#onChange();
    await this.#send(view, move, view.offers.includes(choice));
    if (view.turn === this.#view.turn) {
      // The cards of a refused move stay picked, to be put right.
      this.#isSending = false;
      this.parts = {};
      if (!choice.maxGroups) this.#draftKey = "";
      if (!this.#isStillOpen) this.#clear();
    }
    this.#onChange();
  }

  /** @param {Choice} choice */
  #countsIn(choice) {
    return familiesOf(choice).map((has) => this.picks.filter((pick) => has(choice, pick)).length);
  }

  /** @param {Choice} choice */
  #begin(choice) {
    this.#clear();
    this.#draftKey = keyOf(choice);
    if (choice.suggestions.length > 0) this.#suggest(choice);
  }

  /** @param {Choice} choice */
  #suggest(choice) {
    const move = choice.suggestions[this.#suggested++ % choice.suggestions.length];
    const all = this.#view.zones.flatMap((zone) => picksIn(this.#view, zone));
    const spare = all.filter((pick) => offersCard(choice, pick));
    const take = (/** @type {string[]} */ codes) =>
      codes.flatMap((code) => {
        const at = spare.findIndex((pick) => pick.code === code);
        return at < 0 ? [] : spare.splice(at, 1);
      });
    const places = all.filter(
      (pick) => offersPlace(choice, pick) && move.positions.includes(pick.position),
    );
    this.picks = [...take(move.cards), ...places];
    this.groups = move.groups.map(({ cards }) => take(cards));
  }

  #clear() {
    this.picks = [];
    this.groups = [];
    this.parts = {};
    this.amount = "";
    this.#draftKey = "";
    this.#suggested = 0;
  }
}

/**
 * What tells a choice from the others, from one view to the next.
 * @param {Choice} choice
 */
export const keyOf = ({ verb, label, cards, positions, zone, zoneSeat, targets, words }) =>
  [verb, label, cards, positions, zone, zoneSeat, targets, words].join("/");

/** @param {Choice} choice */
const familiesOf = ({ cards, positions }) => [
  ...(cards.length > 0 ? [offersCard] : []),
  ...(positions.length > 0 ? [offersPlace] : []),
];
