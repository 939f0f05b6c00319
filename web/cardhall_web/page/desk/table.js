// A table's page: who sat there, its rounds, and what staff did.

import { h, redraw } from "../ui/dom.js";
import { pagedList } from "../ui/pages.js";
import { details, figure } from "../ui/words.js";
import { exportButton } from "./actions.js";
import { person, roundLink } from "./links.js";
import { panel, prunedNote, rows, staffActions, sum, tellOutcome, titled } from "./parts.js";
import { ownZone, Zone } from "./times.js";

/** @import { GetResultResponse, Outcome, ScoredRound } from "../sdk.js" */
/** @import { Screen } from "./page.js" */

/** @type {Screen} */
export async function table(visit, tableId = "", zoneName = ownZone()) {
  const { hall, main, signal, titleOf } = visit;
  const zone = new Zone(zoneName);
  const first = await hall.call("getResult", { tableId }, { signal });
  const { terms, openedAt, ending, frozen, frozenReason, pruned } = first.result ?? {};

  /**
   * One call pages through both the rounds and the outcomes, and either may run out first.
   * @template Item
   * @param {(page: GetResultResponse) => Item[]} itemsIn
   * @param {(items: Item[]) => HTMLElement} draw
   */
  const list = (itemsIn, draw) =>
    pagedList({
      async fetch(pageToken) {
        const request = { tableId, pageToken };
        const page = pageToken ? await hall.call("getResult", request, { signal }) : first;
        return [itemsIn(page), itemsIn(page).length > 0 ? page.nextPageToken : ""];
      },
      draw,
      empty: "None.",
      more: "Show more",
    });

  /** @param {Outcome} outcome */
  const stay = (outcome) => [
    titled(person(zone, outcome), tellOutcome(outcome)),
    outcome.chips !== undefined && sum(outcome.chips),
    !pruned && exportButton(visit, tableId, outcome.playerId),
  ];
  /** @param {ScoredRound} scored */
  const round = ({ round, startedAt }) =>
    h(
      "a",
      { href: roundLink(zone, tableId, round, "public") },
      details(`Round ${round}`, zone.clock(startedAt)),
    );

  const about = details(
    tableId,
    `${zone.dayAndClock(openedAt)} (${zone.name})`,
    Boolean(terms?.stake) && `stake ${figure(terms?.stake)}`,
  );
  const players = list(
    (page) => page.outcomes,
    (all) => rows(all.map(stay)),
  );
  const rounds = list(
    (page) => page.rounds,
    (all) => h("p", { class: "rounds" }, all.map(round)),
  );
  redraw(
    main,
    h(
      "div",
      { class: "page slim desk" },
      h("div", {}, h("h1", {}, titleOf(terms?.game ?? "")), h("small", {}, about)),
      h("p", {}, ending?.message ?? "It is still open. A round is listed once it is over."),
      frozen && h("p", { class: "problem" }, `Its result is frozen. ${frozenReason}`),
      pruned && prunedNote(),
      panel("Players", players),
      panel("Rounds", rounds),
      panel("What staff did", staffActions(visit, zone, tableId)),
    ),
  );
}
