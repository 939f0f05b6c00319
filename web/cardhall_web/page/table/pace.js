// Showing views at a pace that people can follow, and knowing what is new in each.

import { ZoneKind } from "../sdk.js";

/** @import { Table, View, Zone } from "../sdk.js" */

const TRICK_ON_SHOW_MS = 1200;
const LAST_MOVE_ON_SHOW_MS = 3000;

export class Pace {
  /**
   * While it lies on the table, newer views wait.
   * @type {Zone | undefined}
   */
  finishedTrick;
  /**
   * The cards that came into the hand when it last changed, other than by a deal.
   * @type {string[]}
   */
  received = [];
  /** Happenings with higher numbers came with the latest move. */
  toldBefore = 0;
  /** @type {boolean | undefined} */
  #showsResult;
  #view;
  #table;
  #onChange;

  /** @param {Table} table @param {() => void} onChange */
  constructor(table, onChange) {
    this.#table = table;
    this.#onChange = onChange;
    this.#view = table.view;
    if (table.view.ending) this.#showsResult = true;
  }

  get showsResult() {
    return Boolean(this.#showsResult);
  }

  /** @param {boolean} shows */
  showResult(shows) {
    this.#showsResult = shows;
    this.#onChange();
  }

  /** The view to show. */
  catchUp() {
    const [before, view] = [this.#view, this.#table.view];
    if (this.finishedTrick || view === before) return before;
    this.#view = view;
    const hasNews = lastTold(view) > lastTold(before);
    if (hasNews) this.toldBefore = lastTold(before);
    const gained = without(view.hand, before.hand);
    if (view.round !== before.round || view.seat !== before.seat) this.received = [];
    else if (gained.length > 0 || view.hand.length < before.hand.length) this.received = gained;
    this.finishedTrick = trickFinished(before, view);
    if (this.finishedTrick) {
      setTimeout(() => {
        this.finishedTrick = undefined;
        this.#onChange();
      }, TRICK_ON_SHOW_MS);
    }
    if (view.ending) {
      const hasCardsToSee = view.zones.length > 0 && view.lastResult?.round === view.round;
      if (!hasCardsToSee) this.#showsResult = true;
      else setTimeout(() => this.showResult(this.#showsResult ?? true), LAST_MOVE_ON_SHOW_MS);
    }
    return view;
  }
}

/**
 * The first is being played, and the second is the one before.
 * @param {View} view
 */
export const tricksOf = (view) =>
  view.zones.filter((zone) => zone.kind === ZoneKind.TRICK && zone.seat === undefined);

/** @param {View} before @param {View} view */
function trickFinished(before, view) {
  const [, finished] = tricksOf(view);
  return finished?.count && `${tricksOf(before)[1]?.cards}` !== `${finished.cards}`
    ? finished
    : undefined;
}

/** @param {View} view */
const lastTold = (view) => view.happenings.at(-1)?.number ?? 0;

/** @param {string[]} cards @param {string[]} others Each takes away one copy. */
function without(cards, others) {
  return others.reduce(
    (rest, code) => (rest.includes(code) ? rest.toSpliced(rest.indexOf(code), 1) : rest),
    cards,
  );
}
