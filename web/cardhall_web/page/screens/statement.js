// A statement of the player's chips: the balance, the stakes in play, and every change.

import { LedgerEntry_Kind as Kind, millis, Stake_State as State } from "../sdk.js";
import { h, redraw } from "../ui/dom.js";
import { pagedList } from "../ui/pages.js";
import { chips, dayAndTime, details, figure, signed } from "../ui/words.js";
import { historyTabs } from "./results.js";

/** @import { LedgerEntry, ListLedgerEntriesResponse, Stake } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */

/** @type {Partial<Record<Kind, string>>} */
const HEADINGS = {
  [Kind.GRANT]: "Given to you",
  [Kind.HOLD]: "Stake",
  [Kind.REFUND]: "Stake returned",
  [Kind.PAYOUT]: "Paid out",
  [Kind.SPEND]: "Spent",
  [Kind.LINK]: "Moved from a guest to an account",
  [Kind.TAKE_BACK]: "Taken back by staff",
};

/** @type {Screen} */
export async function statement(room) {
  const { hall, main, signal } = room;
  const totals = h("dl", { class: "totals" });
  const entries = pagedList({
    async fetch(pageToken) {
      const page = await hall.call("listLedgerEntries", { pageToken }, { signal });
      if (!pageToken) redraw(totals, figures(page));
      return [page.entries, page.nextPageToken];
    },
    draw: (/** @type {LedgerEntry[]} */ all) =>
      h(
        "ul",
        { class: "rows" },
        all.map((entry) => row(room, entry)),
      ),
    empty: "You have had no chips yet.",
    more: "Show older",
  });
  redraw(
    main,
    h(
      "div",
      { class: "page slim" },
      h("h1", {}, "Your chips"),
      historyTabs("chips"),
      totals,
      h("div", { class: "panel" }, entries),
    ),
  );
}

/** @param {ListLedgerEntriesResponse} page */
const figures = ({ balance, held }) =>
  Object.entries({ Balance: balance, "In play": held, "In all": balance + held }).map(
    ([label, amount]) => h("div", {}, h("dt", {}, label), h("dd", {}, figure(amount))),
  );

/** @param {Room} room @param {LedgerEntry} entry */
function row({ titleOf }, { kind, amount, at, stake, memo }) {
  const heading = details(HEADINGS[kind] ?? "Change", stake?.game && titleOf(stake.game));
  const about = details(dayAndTime(millis(at)), kind === Kind.HOLD && stake && fate(stake), memo);
  return h(
    "li",
    {},
    h("span", {}, h("b", {}, heading), h("small", {}, about)),
    h("b", { class: amount > 0 ? "own" : undefined }, signed(Number(amount))),
  );
}

/** @param {Stake} stake */
function fate({ state, amount, paid, worth }) {
  /** @type {Partial<Record<State, string>>} */
  const fates = {
    [State.HELD]: "waiting for a seat",
    [State.AT_TABLE]: worth === amount ? "in play" : `in play, now ${chips(worth)}`,
    [State.RETURNED]: "came back",
    [State.PAID]: `paid ${chips(paid)}`,
    [State.LOST]: "lost",
    [State.ADDED_TO_STACK]: "added to your stack",
  };
  return fates[state];
}
