// One game of Memory, alone, at a table of its own. Once stopped, it never calls back.

import { FACE_DOWN, HallError, millis, numberIn, Phase } from "../sdk.js";
import { report, toast } from "../ui/notices.js";
import { tabStore } from "../ui/storage.js";

/** @import { Fact, Player, Table } from "../sdk.js" */

export const GAME = "memory";

/** @param {Fact[]} facts @param {string} name */
export const countIn = (facts, name) => numberIn(facts, name) ?? 0;

export class MemoryGame {
  /** @type {Table | undefined} */
  table;
  /**
   * Places that were clicked, and that the hall has yet to turn over.
   * @type {number[]}
   */
  asked = [];
  #life = new AbortController();
  #sentTurn = 0;
  #hall;
  #onChange;

  /**
   * @param {Player} hall
   * @param {string} size Columns by rows, such as "4x4".
   * @param {() => void} onChange
   */
  constructor(hall, size, onChange) {
    this.#hall = hall;
    this.size = size;
    const [columns, rows] = size.split("x").map(Number);
    this.columns = columns;
    this.rows = rows;
    this.#onChange = onChange;
  }

  /** @returns {string[]} */
  get cards() {
    return this.table?.view.zones[0]?.cards ?? Array(this.columns * this.rows).fill(FACE_DOWN);
  }

  get moves() {
    return countIn(this.table?.view.facts ?? [], "moves");
  }

  get pairs() {
    return countIn(this.table?.view.facts ?? [], "pairs");
  }

  get isWon() {
    return this.pairs * 2 === this.cards.length;
  }

  get elapsedMs() {
    const view = this.table?.view;
    if (view?.lastResult) return millis(view.lastResult.duration);
    return view?.roundStartedAt ? this.#hall.now() - millis(view.roundStartedAt) : 0;
  }

  /** False before the deal, after the end, and from a second click until its pair is settled. */
  get takesClicks() {
    const unmatched = this.cards.filter((code) => code !== FACE_DOWN).length - 2 * this.pairs;
    return this.table?.view.phase === Phase.PLAYING && unmatched + this.asked.length < 2;
  }

  /** @param {boolean} resumes Go on with this tab's game, if it has one of this size. */
  async start(resumes) {
    const table = (resumes && (await this.#resume())) || (await this.#deal());
    if (!table) return;
    this.table = table;
    table.onChange(() => this.#advance());
    this.#advance();
    await table.finished;
    if (table.failure && !table.isReplaced) throw table.failure;
  }

  stop() {
    this.#life.abort();
  }

  /** @param {number} position */
  flip(position) {
    if (!this.takesClicks || this.cards[position] !== FACE_DOWN || this.asked.includes(position))
      return;
    this.asked.push(position);
    this.#advance();
  }

  async #resume() {
    const tableId = tabStore.get("memory.table");
    if (!tableId) return undefined;
    const table = await this.#hall.resume(tableId, { signal: this.#life.signal }).catch((error) => {
      if (!(error instanceof HallError) || error.isRetryable) throw error;
    });
    if (!table) return undefined;
    const { ending, lastResult, terms } = table.view;
    if (!ending && terms.options.grid === this.size) return table;
    if (ending && (!lastResult || lastResult.void))
      toast("Your last game ended while you were away.");
    table.close();
    return undefined;
  }

  async #deal() {
    const hall = this.#hall;
    const { signal } = this.#life;
    signal.throwIfAborted();
    forfeit(hall, tabStore.get("memory.table"));
    tabStore.set("memory.table", undefined);
    const request = { game: GAME, seats: 1, options: { grid: this.size } };
    const tableId = (await hall.call("createTable", request)).seat?.tableId ?? "";
    if (signal.aborted) return void forfeit(hall, tableId);
    tabStore.set("memory.table", tableId);
    return hall.resume(tableId, { signal });
  }

  /** A quick second click waits here for the turn that the first one leads to. */
  #advance() {
    if (this.#life.signal.aborted) return;
    this.asked = this.asked.filter((position) => this.cards[position] === FACE_DOWN);
    const turn = this.table?.view.turn ?? 0;
    if (this.asked.length > 0 && turn > this.#sentTurn) {
      this.#sentTurn = turn;
      this.table?.play(turn, { verb: "flip", positions: [this.asked[0]] }).catch((error) => {
        this.asked = [];
        this.#sentTurn = 0;
        report(error);
        this.#advance();
      });
    }
    this.#onChange();
  }
}

/**
 * Ends a table, and with it any flip-back that is due there.
 * @param {Player} hall
 * @param {string | undefined} tableId
 */
function forfeit(hall, tableId) {
  // A table that has ended already refuses, which is as good.
  if (tableId) hall.call("leave", { tableId, forfeit: true }).catch(() => {});
}
