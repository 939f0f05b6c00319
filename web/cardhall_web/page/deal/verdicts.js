// Showing what the browser found when it checked the deals.

import { overallVerdict, receiptToJson, savedReceipts } from "../sdk.js";
import { button, h } from "../ui/dom.js";
import { download } from "../ui/download.js";
import { openDialog } from "../ui/notices.js";
import { receiptStorage } from "../ui/storage.js";

/** @import { DealCheck, Receipt, Table } from "../sdk.js" */
/** @typedef {Pick<Table, "checks" | "receipts">} Proofs */

const MARKS = { proved: "✓", "partly proved": "✓", unproved: "?", mismatch: "!" };

/**
 * What this browser has kept of a player's sittings at a table.
 * @param {string} playerId
 * @param {string} tableId
 * @returns {Proofs}
 */
export function savedChecks(playerId, tableId) {
  const saved = savedReceipts(receiptStorage, playerId, tableId).toReversed();
  return {
    receipts: saved.map(({ receipt }) => receipt),
    checks: saved.flatMap(({ checks }) => checks).sort((a, b) => a.round - b.round),
  };
}

/**
 * One verdict for all the rounds so far.
 * @param {Proofs} proofs
 */
export function verdictBadge(proofs) {
  if (proofs.receipts.length === 0) return undefined;
  const verdict = overallVerdict(proofs.checks);
  const state = verdict ?? "not checked yet";
  const label = [
    h("b", { class: "mark", "aria-hidden": true }, verdict ? MARKS[verdict] : "…"),
    h("span", { class: "word" }, "Deal"),
    h("span", { class: "wide" }, ` ${state}`),
  ];
  const props = {
    class: "button small verdict",
    "data-verdict": verdict,
    "aria-label": `Deal ${state}`,
  };
  return button(label, () => explain(proofs), props);
}

/** @param {Proofs} proofs */
export function alarm(proofs) {
  const check = mismatchOf(proofs);
  return (
    check &&
    h(
      "div",
      { class: "banner danger", role: "alert", key: "alarm" },
      h("span", {}, `The deal of round ${check.round} does not match its proof. ${check.notes[0]}`),
      button("Save the receipt", () => save(receiptOf(proofs, check)), {
        class: "button small",
      }),
    )
  );
}

/**
 * One line, for the end of a match.
 * @param {Proofs} proofs
 */
export function verdictLine(proofs) {
  const check = mismatchOf(proofs) ?? proofs.checks.at(-1);
  const overall = overallVerdict(proofs.checks);
  const whole = overall === check?.verdict ? "" : ` Taken together, the rounds are ${overall}.`;
  return check && h("p", { class: "muted verdict-line" }, sentence(check), whole);
}

/** @param {DealCheck} check */
const sentence = ({ round, verdict }) =>
  `This browser checked the deal of round ${round}: ${verdict}.`;

/** @param {Proofs} proofs */
const mismatchOf = (proofs) => proofs.checks.find((check) => check.verdict === "mismatch");

/** @param {Proofs} proofs */
function explain(proofs) {
  const lines = proofs.checks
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
      proofs.receipts.map((receipt, index, { length }) =>
        button(length > 1 ? `Save the receipt of sitting ${index + 1}` : "Save the receipt", () =>
          save(receipt),
        ),
      ),
    ),
  );
}

/** @param {Proofs} proofs @param {DealCheck} check */
const receiptOf = ({ receipts }, { round }) =>
  receipts.find(({ rounds }) => rounds.some((kept) => kept.round === round)) ?? receipts[0];

/** @param {Receipt} receipt */
const save = (receipt) => download(`receipt-${receipt.tableId}.json`, [receiptToJson(receipt)]);
