// Showing what the browser found when it checked the deals.

import { button, h } from "../ui/dom.js";
import { openDialog } from "../ui/notices.js";
import { canCheck, NO_WEB_CRYPTO } from "./check.js";

/** @import { Audit } from "./audit.js" */
/** @import { DealCheck } from "./check.js" */

const MARKS = { proved: "✓", "partly proved": "✓", unproved: "?", mismatch: "!" };

/**
 * The latest verdict, unless any was a mismatch.
 * @param {Audit} audit
 */
export function verdictBadge(audit) {
  if (!audit.receipt) return undefined;
  const check = mismatchOf(audit) ?? audit.checks.at(-1);
  const state = canCheck() ? (check?.verdict ?? "not checked yet") : "cannot be checked";
  const label = [
    h("b", { class: "mark", "aria-hidden": true }, check ? MARKS[check.verdict] : "…"),
    "Deal",
    h("span", { class: "wide" }, ` ${state}`),
  ];
  const props = {
    class: "button small verdict",
    "data-verdict": check?.verdict,
    "aria-label": `Deal ${state}`,
  };
  return button(label, () => explain(audit), props);
}

/** @param {Audit} audit */
export function alarm(audit) {
  const check = mismatchOf(audit);
  return (
    check &&
    h(
      "div",
      { class: "banner danger", role: "alert", key: "alarm" },
      h("span", {}, `The deal of round ${check.round} does not match its proof. ${check.notes[0]}`),
      button("Save the receipt", () => save(audit), { class: "button small" }),
    )
  );
}

/**
 * One line, for the end of a match.
 * @param {Audit} audit
 */
export function verdictLine(audit) {
  const check = mismatchOf(audit) ?? audit.checks.at(-1);
  return (
    check && h("p", { class: "muted verdict-line" }, canCheck() ? sentence(check) : NO_WEB_CRYPTO)
  );
}

/** @param {DealCheck} check */
const sentence = ({ round, verdict }) =>
  `This browser checked the deal of round ${round}: ${verdict}.`;

/** @param {Audit} audit */
const mismatchOf = (audit) => audit.checks.find((check) => check.verdict === "mismatch");

/** @param {Audit} audit */
function explain(audit) {
  const lines = audit.checks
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
    !canCheck() && h("p", {}, h("b", {}, NO_WEB_CRYPTO)),
    lines.length > 0
      ? h("ul", { class: "checks" }, lines)
      : h("p", { class: "muted" }, "No round has finished yet."),
    button("Save the receipt", () => save(audit)),
  );
}

/** @param {Audit} audit */
function save({ receipt }) {
  const href = `data:application/json,${encodeURIComponent(JSON.stringify(receipt, null, 2))}`;
  h("a", { href, download: `receipt-${receipt?.tableId}.json` }).click();
}
