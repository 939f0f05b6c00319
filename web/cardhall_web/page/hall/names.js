// Players' names, which views leave out.

/** @import { Player } from "../sdk.js" */

/** Dispatches "change" when names arrive. */
export class Names extends EventTarget {
  /** @type {Map<string, string>} */
  #known = new Map();
  #hall;

  /** @param {Player} hall */
  constructor(hall) {
    super();
    this.#hall = hall;
  }

  /** @param {string} playerId */
  of(playerId) {
    return this.#known.get(playerId) || shortId(playerId);
  }

  /**
   * Asks for those that are not known. Until they come, or if scoring is away, ids stand in.
   * @param {string[]} playerIds
   */
  async learn(playerIds) {
    const missing = [...new Set(playerIds)].filter((id) => id && !this.#known.has(id));
    if (missing.length === 0) return;
    for (const id of missing) this.#known.set(id, "");
    try {
      const players = await this.#hall.profiles(missing);
      for (const player of players) this.#known.set(player.playerId, player.displayName);
      this.dispatchEvent(new Event("change"));
    } catch {
      for (const id of missing) this.#known.delete(id);
    }
  }
}

/** @param {string} playerId */
export const shortId = (playerId) =>
  playerId.length > 12 ? `${playerId.slice(0, 11)}…` : playerId;
