// Whom a player's chips went to and came from.

import { Counterparty_Flag as Flag } from "../sdk.js";
import { h } from "../ui/dom.js";
import { pagedList } from "../ui/pages.js";
import { counted, details, figure } from "../ui/words.js";
import { person, roundLink } from "./links.js";
import { rows, sum, titled, warning } from "./parts.js";

/** @import { Counterparty, RequestOf } from "../sdk.js" */
/** @import { Visit } from "../hall/screens.js" */
/** @import { Zone } from "./times.js" */

const SHOWN_AT_ONCE = 10;

/** @type {Partial<Record<Flag, string>>} */
const FLAGS = {
  [Flag.ONE_WAY]: "One way, beyond chance",
  [Flag.SURRENDERS]: "Keeps giving up stakes",
  [Flag.RING]: "One of a ring",
};

/** @param {Visit} visit @param {Zone} zone @param {RequestOf<"listCounterparties">} asked */
export function flows({ hall, signal }, zone, asked) {
  /** @type {Counterparty[]} */
  let all = [];
  let summary = "";

  /** @param {Counterparty} other */
  function line(other) {
    const { won, lost, transfers, surrenders, flags, tableId, round } = other;
    const about = details(
      counted(transfers, "transfer"),
      surrenders > 0 && `${surrenders} given up`,
    );
    const largest = h("a", { href: roundLink(zone, tableId, round, "public") }, "the largest");
    const marks = flags.map((flag) => warning(FLAGS[flag] ?? "Flagged"));
    return [titled([person(zone, other), " ", ...marks], about, " · ", largest), sum(won - lost)];
  }

  return pagedList({
    async fetch(shown) {
      if (!shown) {
        const found = await hall.call("listCounterparties", asked, { signal });
        const { won, lost, completeSince, foldsPruned } = found;
        all = found.counterparties;
        summary = `In all, won ${figure(won)} and lost ${figure(lost)}.`;
        if (foldsPruned) {
          summary +=
            " Some tables’ records were deleted for their age, so folds there raise no flag.";
        }
        if (completeSince) {
          summary += ` Play before ${zone.dayAndClock(completeSince)} is left out: set “To” to see it.`;
        }
      }
      const end = Number(shown) + SHOWN_AT_ONCE;
      return [all.slice(Number(shown), end), end < all.length ? `${end}` : ""];
    },
    draw: (/** @type {Counterparty[]} */ some) => [h("p", {}, summary), rows(some.map(line))],
    empty: "No chips passed between them and another player in the latest play of those times.",
    more: "Show more",
  });
}
