// A player's page: their tables, whom their chips went to, their ledger, and what staff did.

import { LedgerEntry_Kind as Kind, Stake_State as State } from "../sdk.js";
import { field, form, h, redraw } from "../ui/dom.js";
import { report } from "../ui/notices.js";
import { pagedList } from "../ui/pages.js";
import { capital, chips, details, spaced } from "../ui/words.js";
import { playerActions } from "./actions.js";
import { flows } from "./flows.js";
import { ANY, playerLink, tableLink } from "./links.js";
import { inWords, panel, rows, staffActions, sum, titled, warning } from "./parts.js";
import { sittings } from "./sittings.js";
import { ownZone, Zone } from "./times.js";

/** @import { Account, LedgerEntry } from "../sdk.js" */
/** @import { Visit } from "../hall/screens.js" */
/** @import { Screen } from "./page.js" */

/** @type {Screen} */
export async function player(visit, playerId = "", zoneName = ownZone(), since = ANY, until = ANY) {
  const { hall, main, signal } = visit;
  const zone = new Zone(zoneName);
  const [from, to] = [since, until].map((time) => (time === ANY ? "" : time));
  const asked = { playerId, ...zone.range(from, to) };
  const { account } = await hall.call("getAccount", { playerId }, { signal });
  if (!account?.known) throw new Error("No player has that id.");
  const reasons = account.memos.map(({ at, operatorId, action, text }) => [
    titled(h("bdi", {}, text), details(zone.dayAndClock(at), inWords(action), `by ${operatorId}`)),
  ]);
  const heading = h(
    "div",
    {},
    h("h1", {}, h("bdi", {}, account.displayName || "No name")),
    h("small", {}, details(playerId, ...account.guestIds.map((id) => `was ${id}`))),
    h("p", { class: "marks" }, standing(zone, account)),
  );
  redraw(
    main,
    h(
      "div",
      { class: "page desk" },
      h("div", { class: "subject" }, heading, playerActions(visit, account)),
      rangeForm(playerId, zone, from, to),
      h(
        "div",
        { class: "columns" },
        h("div", {}, panel("Tables", sittings(visit, zone, asked))),
        h(
          "div",
          {},
          panel("Chips won and lost", flows(visit, zone, asked)),
          panel("Ledger", ...ledger(visit, zone, playerId)),
          panel("What staff did", staffActions(visit, zone, playerId)),
          reasons.length > 0 && panel("Their reasons", rows(reasons)),
        ),
      ),
    ),
  );
}

/** @param {Zone} zone @param {Account} account */
const standing = (zone, { bannedUntil, nameLocked, tokensRevokedAt, erasedAt, linkedTo }) => [
  bannedUntil && warning(`Banned until ${zone.dayAndClock(bannedUntil)}`),
  nameLocked && warning("Name locked"),
  tokensRevokedAt && warning(`Tokens revoked ${zone.dayAndClock(tokensRevokedAt)}`),
  erasedAt && warning(`Erased ${zone.dayAndClock(erasedAt)}`),
  linkedTo && h("a", { href: playerLink(zone, linkedTo) }, `Linked to ${linkedTo}`),
];

/** @param {string} playerId @param {Zone} zone @param {string} from @param {string} to */
function rangeForm(playerId, zone, from, to) {
  const time = (/** @type {string} */ name, /** @type {string} */ value) =>
    h("input", { type: "datetime-local", name, value, max: "9999-01-01T00:00" });
  const zones = Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }));
  return form(
    (read) => {
      try {
        if (read("to") && read("from") > read("to")) throw new Error("“From” is after “To”.");
        location.assign(playerLink(new Zone(read("zone")), playerId, read("from"), read("to")));
      } catch (error) {
        report(error);
      }
    },
    { class: "range" },
    field("Their time zone", h("input", { name: "zone", value: zone.name, list: "zones" })),
    h("datalist", { id: "zones" }, zones),
    field("From", time("from", from)),
    field("To", time("to", to)),
    h("button", { class: "button" }, "Show"),
  );
}

/** @param {Visit} visit @param {Zone} zone @param {string} playerId */
function ledger({ hall, signal, titleOf }, zone, playerId) {
  const totals = h("p", {});

  /** @param {LedgerEntry} entry */
  function line({ kind, amount, at, stake, memo }) {
    const fate = stake?.state === State.PAID ? `paid ${chips(stake.paid)}` : undefined;
    const about = details(
      zone.dayAndClock(at),
      kind === Kind.HOLD && stake && (fate ?? spaced(State[stake.state] ?? "")),
    );
    const table =
      stake?.game && h("a", { href: tableLink(zone, stake.tableId) }, titleOf(stake.game));
    const heading = kind === Kind.HOLD ? "Stake" : capital(spaced(Kind[kind] ?? "change"));
    const more = table || (memo && h("bdi", {}, memo));
    return [titled(heading, about, more && " · ", more), sum(amount)];
  }

  const entries = pagedList({
    async fetch(pageToken) {
      const request = { playerId, pageToken, pageSize: 10 };
      const page = await hall.call("listLedgerEntries", request, { signal });
      redraw(totals, `Balance: ${chips(page.balance)}. In play: ${chips(page.held)}.`);
      return [page.entries, page.nextPageToken];
    },
    draw: (/** @type {LedgerEntry[]} */ all) => rows(all.map(line)),
    empty: "They have had no chips.",
    more: "Show older",
  });
  return [totals, entries];
}
