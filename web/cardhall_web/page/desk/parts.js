// What the desk's screens are made of.

import { Outcome_Kind as Kind } from "../sdk.js";
import { h } from "../ui/dom.js";
import { pagedList } from "../ui/pages.js";
import { counted, details, figure, ordinal, signed, spaced } from "../ui/words.js";

/** @import { Operation, Outcome } from "../sdk.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Visit } from "../hall/screens.js" */
/** @import { Zone } from "./times.js" */

/** @param {string} title @param {Child[]} children */
export const panel = (title, ...children) =>
  h("section", { class: "panel", "aria-label": title }, h("h2", {}, title), ...children);

/** @param {Child[][]} lines */
export const rows = (lines) =>
  h(
    "ul",
    { class: "rows" },
    lines.map((cells) => h("li", {}, ...cells)),
  );

/** @param {Child} heading @param {Child[]} about */
export const titled = (heading, ...about) =>
  h("span", {}, h("b", {}, heading), h("small", {}, ...about));

/** @param {bigint} amount */
export const sum = (amount) => h("b", { class: amount > 0 && "own" }, signed(Number(amount)));

/** @param {string} words */
export const warning = (words) => h("span", { class: "alarm" }, words);

/** @param {Outcome | undefined} outcome */
export function tellOutcome(outcome) {
  if (!outcome) return "";
  const { kind, seat, place, rounds, stake } = outcome;
  return details(
    `seat ${seat + 1}`,
    place ? ordinal(place) : spaced(Kind[kind] ?? ""),
    rounds > 0 && counted(rounds, "round"),
    stake > 0 && `staked ${figure(stake)}`,
  );
}

/** @param {string} action Such as "LookAtHands". */
export const inWords = (action) =>
  action.replace(/(?<=[a-z])[A-Z]/g, (start) => ` ${spaced(start)}`);

/** @param {Zone} zone @param {Operation} operation */
export const tellOperation = (zone, { at, operatorId, action, detail }) =>
  titled(details(inWords(action), detail), details(zone.dayAndClock(at), `by ${operatorId}`));

/**
 * What staff did to a player or a table.
 * @param {Visit} visit
 * @param {Zone} zone
 * @param {string} subject
 */
export const staffActions = ({ hall, signal }, zone, subject) =>
  pagedList({
    async fetch(pageToken) {
      const request = { subject, pageToken, pageSize: 10 };
      const page = await hall.call("listOperations", request, { signal });
      return [page.operations, page.nextPageToken];
    },
    draw: (/** @type {Operation[]} */ all) => rows(all.map((one) => [tellOperation(zone, one)])),
    empty: "Nothing.",
    more: "Show older",
  });

export const prunedNote = () =>
  h(
    "p",
    { class: "problem" },
    "Its records were deleted for their age, so it has no replay, timeouts or drops.",
  );
