// Showing what the browser found when it checked the deals.

import { overallVerdict, receiptToJson } from "../sdk.js";
import { button, h } from "../ui/dom.js";
import { openDialog } from "../ui/notices.js";

/** @import { DealCheck, Receipt, Table } from "../sdk.js" */

const MARKS = { proved: "✓", "partly proved": "✓", unproved: "?", mismatch: "!" };

/**
 * One verdict for all the rounds so far.
 * @param {Table} table
 */
export function verdictBadge(table) {
  if (!table.receipt) return undefined;
  const verdict = overallVerdict(table.checks);
  const state = verdict ?? "not checked yet";
  const label = [
    h("b", { class: "mark", "aria-hidden": true }, verdict ? MARKS[verdict] : "…"),
    "Deal",
    h("span", { class: "wide" }, ` ${state}`),
  ];
  const props = {
    class: "button small verdict",
    "data-verdict": verdict,
    "aria-label": `Deal ${state}`,
  };
  return button(label, () => explain(table), props);
}

/** @param {Table} table */
export function alarm(table) {
  const check = mismatchOf(table);
  return (
    check &&
    h(
      "div",
      { class: "banner danger", role: "alert", key: "alarm" },
      h("span", {}, `The deal of round ${check.round} does not match its proof. ${check.notes[0]}`),
      button("Save the receipt", () => save(receiptOf(table, check)), { class: "button small" }),
    )
  );
}

/**
 * One line, for the end of a match.
 * @param {Table} table
 */
export function verdictLine(table) {
  const check = mismatchOf(table) ?? table.checks.at(-1);
  return check && h("p", { class: "muted verdict-line" }, sentence(check));
}

/** @param {DealCheck} check */
const sentence = ({ round, verdict }) =>
  `This browser checked the deal of round ${round}: ${verdict}.`;

/** @param {Table} table */
const mismatchOf = (table) => table.checks.find((check) => check.verdict === "mismatch");

/** @param {Table} table */
function explain(table) {
  const lines = table.checks
    .toReversed()
    .map(({ round, verdict, notes }) =>
      h("li", {}, h("b", {}, `Round ${round}: ${verdict}. `), notes.join(" ")),
    );
  openDialog(
    "Was the deal fair?",
    h(
      "p",
      {},
      "The hall commits to a secret before each deal, and this browser adds randomness of its own. ",
      "After the round the hall reveals the secret, and this browser repeats the shuffle to see ",
      "that it gives the cards you got.",
    ),
    lines.length > 0
      ? h("ul", { class: "checks" }, lines)
      : h("p", { class: "muted" }, "No round has finished yet."),
    h(
      "div",
      { class: "buttons" },
      table.receipts.map((receipt, index, { length }) =>
        button(length > 1 ? `Save the receipt of sitting ${index + 1}` : "Save the receipt", () =>
          save(receipt),
        ),
      ),
    ),
  );
}

/** @param {Table} table @param {DealCheck} check */
const receiptOf = ({ receipts }, { round }) =>
  receipts.find(({ rounds }) => rounds.some((kept) => kept.round === round)) ?? receipts[0];

/** @param {Receipt} receipt */
function save(receipt) {
  const href = `data:application/json,${encodeURIComponent(receiptToJson(receipt))}`;
  h("a", { href, download: `receipt-${receipt.tableId}.json` }).click();
}
