// Following one table, and playing a seat there.

import { Audit } from "../deal/audit.js";
import { isPassing } from "./connection.js";
import { changed, readView } from "./view.js";

/** @import { Connection } from "./connection.js" */
/** @import { Move, View, WireView } from "./view.js" */

export class LiveTable {
  /** @type {View | undefined} */
  view;
  /** Why play has stopped for now; empty while it goes on. */
  pause = "";
  /**
   * The player has opened this seat elsewhere. Only they may ask for it back, or two tabs would
   * fight.
   */
  isReplaced = false;
  #hall;
  #request;
  #clientId = 1 + Math.floor(Math.random() * 2 ** 31);
  #attempts = 0;
  #signal;
  #onChange;

  /**
   * @param {Connection} hall
   * @param {{tableId: string, inviteCode?: string, spectate?: boolean}} request
   * @param {AbortSignal} signal Once it aborts, `onChange` is never called again.
   * @param {() => void} onChange
   */
  constructor(hall, request, signal, onChange) {
    this.#hall = hall;
    this.#request = request;
    this.#signal = signal;
    this.#onChange = () => signal.aborted || onChange();
    this.audit = new Audit(hall, signal, this.#onChange);
  }

  /** Returns when the table ends or the watch is replaced. */
  watch() {
    /** @type {WireView | undefined} Changes follow from the watch's views, not from a call's. */
    let followed;
    return this.#hall.follow(
      "watchChanges",
      () => ({ ...this.#request, clientId: this.#clientId, attempt: ++this.#attempts }),
      ({ view, change, paused, closed, failure }) => {
        this.pause = (failure && isPassing(failure) ? failure : paused)?.message ?? "";
        this.isReplaced = closed?.reason === "CLOSE_REASON_REPLACED";
        const next = change && followed ? changed(followed, change) : view;
        followed = next ?? followed;
        this.#take(next);
      },
      this.#signal,
    );
  }

  /** @param {number} turn @param {Move} move */
  act(turn, move) {
    return this.#call("act", { turn, move });
  }

  comeBack() {
    return this.#call("comeBack", {});
  }

  /** @param {boolean} forfeit */
  leave(forfeit) {
    return this.#call("leave", { forfeit });
  }

  /** @param {"act" | "comeBack" | "leave"} name @param {object} request */
  async #call(name, request) {
    this.#take(
      await this.#hall.call(name, { tableId: this.#request.tableId, ...request }, this.#signal),
    );
  }

  /** @param {WireView | undefined} wire */
  #take(wire) {
    if (wire && wire.table.version >= (this.view?.version ?? 0)) {
      this.view = readView(wire);
      this.audit.observe(this.view);
    }
    this.#onChange();
  }
}
