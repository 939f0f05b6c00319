// Turning a player's picks into a move that fits one of the turn's choices.

/** @import { Choice, MoveInit, View } from "../sdk.js" */

/**
 * A card's `id` tells it from its twin.
 * @typedef {{id: string, code: string} | {id: string, position: number}} Pick
 */

export class Picker {
  /** @type {Pick[]} */
  picks = [];
  /** What the amount's field holds; empty until it is touched. */
  amount = "";
  /** @type {Choice[]} */
  #choices = [];
  #turn = 0;
  #isSending = false;
  #send;
  #onChange;

  /** @param {(turn: number, move: MoveInit) => Promise<unknown>} send @param {() => void} onChange */
  constructor(send, onChange) {
    this.#send = send;
    this.#onChange = onChange;
  }

  /** None while a move is on its way. */
  get choices() {
    return this.#isSending ? [] : this.#choices;
  }

  /** @param {View} view @param {boolean} mayMove */
  follow(view, mayMove) {
    this.#choices = mayMove ? view.choices : [];
    if (view.turn === this.#turn) return;
    this.#turn = view.turn;
    this.#isSending = false;
    this.picks = [];
    this.amount = "";
  }

  /** @param {Pick} pick */
  allows(pick) {
    return this.choices.some((choice) => offers(choice, pick));
  }

  /** @param {Pick} pick */
  has(pick) {
    return this.picks.some(({ id }) => id === pick.id);
  }

  /**
   * Whether a pick of this one is the whole move.
   * @param {Pick} pick
   */
  isWholeMove(pick) {
    const [only, ...others] = this.choices.filter((choice) => offers(choice, pick));
    return (
      only?.count === 1 && !others.length && !only.suits.length && only.minAmount === undefined
    );
  }

  /** The choices that have all that is picked so far. */
  get fitting() {
    return this.choices.filter((choice) => this.picks.every((pick) => offers(choice, pick)));
  }

  /** @param {Pick} pick */
  toggle(pick) {
    if (!this.allows(pick)) return;
    const offering = this.choices.filter((choice) => offers(choice, pick));
    if (this.isWholeMove(pick)) {
      this.picks = [pick];
      this.submit(offering[0]);
      return;
    }
    if (this.has(pick)) {
      this.picks = this.picks.filter(({ id }) => id !== pick.id);
    } else {
      // The oldest picks give way to one that they do not go with.
      this.picks.push(pick);
      while (!this.fitting.some(({ count }) => count >= this.picks.length)) this.picks.shift();
    }
    this.#onChange();
  }

  /** @param {string} amount */
  setAmount(amount) {
    this.amount = amount;
    this.#onChange();
  }

  /** @param {Choice} choice @param {{amount?: bigint, suit?: string}} rest */
  async submit(choice, rest = {}) {
    const turn = this.#turn;
    const picks = choice.count ? this.picks : [];
    const cards = picks.flatMap((pick) => ("code" in pick ? [pick.code] : []));
    const positions = picks.flatMap((pick) => ("position" in pick ? [pick.position] : []));
    this.#isSending = true;
    this.#onChange();
    await this.#send(turn, { verb: choice.verb, cards, positions, ...rest });
    if (turn === this.#turn) this.#isSending = false;
    this.#onChange();
  }
}

/** @param {Choice} choice @param {Pick} pick */
const offers = (choice, pick) =>
  "code" in pick ? choice.cards.includes(pick.code) : choice.positions.includes(pick.position);
