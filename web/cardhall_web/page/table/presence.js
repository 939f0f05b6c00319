// Whether the player still has their seat, and for how long.

import { millis, Phase } from "../sdk.js";

/** @import { Player, Table } from "../sdk.js" */

/** A dead link is noticed after this much silence, so a turn may have been open for as long. */
const UNNOTICED_MS = 8000;

export class Presence {
  /** The player asked to leave for good. */
  hasLeft = false;
  /** When last seen in their seat, they were offline or their return window was running. */
  wasAbsent = false;
  #seat;
  #lostAtMs = 0;
  #absentAtVersion = 0;
  #hall;
  #table;

  /** @param {Player} hall @param {Table} table @param {number | undefined} earlierSeat */
  constructor(hall, table, earlierSeat) {
    this.#hall = hall;
    this.#table = table;
    const named = table.view.seats.find((seat) => seat.playerId === hall.id && seat.bot);
    this.#seat = earlierSeat ?? named?.number;
  }

  follow() {
    const { view, isConnected } = this.#table;
    this.#lostAtMs = isConnected ? 0 : this.#lostAtMs || this.#hall.now();
    if (view.seat === undefined) return;
    if (!isConnected) this.#absentAtVersion = view.version;
    this.#seat = view.seat;
    this.wasAbsent =
      this.#absentAtVersion === view.version || Boolean(view.seats[view.seat].returnBy);
  }

  /** The seat that the player had here, and has no more. */
  get formerSeat() {
    return this.#table.view.seat === undefined ? this.#seat : undefined;
  }

  get isOut() {
    return this.formerSeat !== undefined;
  }

  /** While offline: the earliest that the seat can be lost, by the hall's clock. */
  get safeUntilMs() {
    const { seat, seats, terms, ending, phase } = this.#table.view;
    if (!this.#lostAtMs || seat === undefined || ending || seats.length === 1) return undefined;
    const { returnBy, deadline } = seats[seat];
    if (returnBy) return millis(returnBy);
    // The window opens at the first missed turn, or when a round takes the last chip.
    const mayBust = terms.cash && phase === Phase.PLAYING;
    const heardAtMs = this.#lostAtMs - UNNOTICED_MS;
    const opensAtMs = millis(deadline) || heardAtMs + (mayBust ? 0 : millis(terms.turnTimeout));
    return opensAtMs + millis(terms.returnWindow);
  }
}
