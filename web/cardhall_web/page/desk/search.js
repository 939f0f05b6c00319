// Finding a player by name or id, or a table by its id.

import { go } from "../routes.js";
import { Candidate_Fit as Fit, HallError } from "../sdk.js";
import { field, form, h, redraw } from "../ui/dom.js";
import { details } from "../ui/words.js";
import { person, tableLink } from "./links.js";
import { panel, rows, titled } from "./parts.js";
import { ownZone, Zone } from "./times.js";

/** @import { Candidate } from "../sdk.js" */
/** @import { Visit } from "../hall/screens.js" */
/** @import { Screen } from "./page.js" */

/** @type {Screen} */
export async function search(visit, query = "") {
  const input = h("input", { name: "query", value: query, required: true, maxlength: 256 });
  const box = form(
    (read) => (read("query") === query ? visit.reopen() : go("search", read("query"))),
    { class: "panel", role: "search" },
    h("h1", {}, "Who or what is the ticket about?"),
    h(
      "div",
      { class: "inline" },
      field("Name, player id or table id", input),
      h("button", { class: "button primary" }, "Search"),
    ),
  );
  const found = query && (await results(visit, query));
  redraw(visit.main, h("div", { class: "page slim desk" }, box, found));
  if (!query) input.focus();
}

/** @param {Visit} visit @param {string} query */
async function results({ hall, signal, titleOf }, query) {
  const zone = new Zone(ownZone());
  const [{ candidates, more }, table] = await Promise.all([
    hall.call("findPlayers", { query }, { signal }),
    hall.call("getResult", { tableId: query, pageSize: 1 }, { signal }).catch((error) => {
      if (!(error instanceof HallError && error.reason === "UNKNOWN_TABLE")) throw error;
    }),
  ]);

  /** @param {Candidate} one */
  const candidate = (one) => [
    titled(
      person(zone, one),
      details(
        one.playerId,
        one.lastSatAt
          ? `last played ${titleOf(one.lastGame)}, ${zone.dayAndClock(one.lastSatAt)}`
          : "has not played",
        one.fit === Fit.LOOK_ALIKE && "the name only looks the same",
      ),
    ),
  ];
  const lines = candidates.map(candidate);
  if (table?.result) {
    const { tableId, terms, openedAt } = table.result;
    const title = h("a", { href: tableLink(zone, tableId) }, titleOf(terms?.game ?? ""));
    lines.unshift([titled(title, details(`table ${tableId}`, zone.dayAndClock(openedAt)))]);
  }
  return panel(
    "Found",
    lines.length > 0 ? rows(lines) : h("p", {}, "No player or table has that name or id."),
    more && h("p", { class: "muted" }, "More fit. Add more letters, or a tag such as #4821."),
  );
}
