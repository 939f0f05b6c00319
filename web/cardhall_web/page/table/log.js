// Everything that has happened in this round and the one before.

import { h } from "../ui/dom.js";
import { tell, youOrName } from "./narration.js";

/** @import { Happening, Table } from "../sdk.js" */
/** @import { Scene } from "./zones.js" */

export class RoundLog {
  /**
   * The newest first.
   * @type {{round: number, first: number, history: readonly Happening[]}[]}
   */
  #rounds = [];

  /** @param {Table} table */
  follow({ view, history }) {
    if (!view.deal) return;
    const earlier = this.#rounds.find(({ round }) => round < view.round);
    const current = { round: view.round, first: view.firstHappening, history };
    this.#rounds = earlier ? [current, earlier] : [current];
  }

  /**
   * The newest line is at the top, where it is seen without scrolling.
   * @param {Scene} scene
   */
  lines(scene) {
    if (this.#rounds.length === 0) return h("p", { class: "muted" }, "Nothing has happened yet.");
    return this.#rounds.map(({ round, first, history }) => {
      const lines = history.flatMap((told, at) => [
        told.number > (history[at - 1]?.number ?? first - 1) + 1 &&
          h(
            "li",
            { class: "muted", key: -told.number },
            "Some moves were made while you were not here.",
          ),
        h("li", { key: told.number }, tell(told, youOrName(scene))),
      ]);
      return h(
        "section",
        { key: round },
        h("h3", {}, `Round ${round}`),
        h("ol", { class: "log" }, lines.toReversed()),
      );
    });
  }
}

/** @param {import("../screens/table.js").Visit} visit */
export const openLog = ({ openLive, log }) => openLive("Log", (scene) => log.lines(scene));
