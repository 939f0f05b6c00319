// A player's stays at tables, with what went wrong there. Each mark opens that moment.

import { stepAt } from "../screens/replay.js";
import { Moment_Kind as Kind } from "../sdk.js";
import { h } from "../ui/dom.js";
import { pagedList } from "../ui/pages.js";
import { details, signed } from "../ui/words.js";
import { person, roundLink, tableLink } from "./links.js";
import { prunedNote, rows, sum, tellOperation, tellOutcome, titled } from "./parts.js";

/** @import { Incident, RequestOf, ReviewedSitting, ScoredRound } from "../sdk.js" */
/** @import { Visit } from "../hall/screens.js" */
/** @import { Zone } from "./times.js" */

/** @type {Partial<Record<Kind, string>>} */
const INCIDENTS = {
  [Kind.TIMED_OUT]: "Timed out",
  [Kind.DROPPED]: "Dropped",
  [Kind.WENT_AWAY]: "Marked away",
  [Kind.RESUMED]: "Failover",
};

/** @param {Visit} visit @param {Zone} zone @param {Omit<RequestOf<"reviewSittings">, "$typeName">} asked */
export const sittings = (visit, zone, asked) =>
  pagedList({
    async fetch(pageToken) {
      const { hall, signal } = visit;
      const page = await hall.call("reviewSittings", { ...asked, pageToken }, { signal });
      return [page.sittings, page.nextPageToken];
    },
    draw: (/** @type {ReviewedSitting[]} */ all) => rows(all.map((one) => stay(visit, zone, one))),
    empty: "They sat at no table at those times.",
    more: "Show older",
  });

/** @param {Visit} visit @param {Zone} zone @param {ReviewedSitting} reviewed */
function stay({ titleOf }, zone, { sitting, incidents, moreIncidents, operations }) {
  if (!sitting?.result) return [];
  const { seat, satAt, rounds, moreRounds, rivals, outcome } = sitting;
  const { tableId, terms, ending, frozen, pruned } = sitting.result;

  /** @param {Incident} incident */
  const mark = ({ kind, at, round, version }) =>
    h(
      "a",
      { class: "alarm", href: roundLink(zone, tableId, round, seat, stepAt(version, kind)) },
      details(`${INCIDENTS[kind] ?? "Trouble"} ${zone.clock(at)}`, round > 0 && `round ${round}`),
    );

  /** @param {ScoredRound} scored */
  function roundButton({ round, startedAt, points, chips, playerIds, void: isVoid }) {
    const change = signed(Number((terms?.cash ? chips : points)[seat] ?? 0));
    const result = isVoid ? "void" : playerIds[seat] ? change : "sat out";
    const href = roundLink(zone, tableId, round, seat);
    return h("a", { href }, details(`Round ${round}`, zone.clock(startedAt), result));
  }

  const title = h("a", { href: tableLink(zone, tableId) }, titleOf(terms?.game ?? ""));
  const company = rivals.flatMap((rival, index) => [index ? ", " : "With ", person(zone, rival)]);
  const body = h(
    "div",
    { class: "stay" },
    h(
      "div",
      { class: "subject" },
      titled(title, details(zone.dayAndClock(satAt), tellOutcome(outcome))),
      outcome?.chips !== undefined && sum(outcome.chips),
    ),
    h("p", { class: "muted" }, company, company.length > 0 && ". ", ending?.message),
    frozen && h("p", { class: "problem" }, "Its result is frozen for an operator."),
    pruned && prunedNote(),
    incidents.length > 0 && h("p", { class: "marks" }, incidents.map(mark)),
    (moreIncidents || moreRounds) &&
      h("p", { class: "problem" }, "Later rounds are left out. Narrow the range to see them."),
    operations.map((operation) => h("p", { class: "staff" }, tellOperation(zone, operation))),
    rounds.length > 0 &&
      h(
        "details",
        { open: rounds.length <= 3 },
        h("summary", {}, "Rounds"),
        h("p", { class: "rounds" }, rounds.map(roundButton)),
      ),
  );
  return [body];
}
