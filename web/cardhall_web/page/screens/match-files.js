// What a player can keep of a match: its receipts, and its export.

import { exportLineToJson, receiptToJson, savedReceipts } from "../sdk.js";
import { action, button, h } from "../ui/dom.js";
import { download } from "../ui/download.js";
import { openDialog, report } from "../ui/notices.js";
import { receiptStorage } from "../ui/storage.js";

/** @import { Player } from "../sdk.js" */

/** @param {Player} hall @param {string} tableId @param {string} look */
export const filesButton = (hall, tableId, look = "button") =>
  button("Save…", () => openFiles(hall, tableId), { key: "files", class: look });

/**
 * @param {Player} hall
 * @param {{tableId: string, playerId?: string}} request
 * @param {AbortSignal} signal
 */
export async function saveTableExport(hall, request, signal) {
  const lines = [];
  for await (const batch of hall.stream("exportTable", request, { signal })) {
    lines.push(...batch.lines.map(exportLineToJson));
  }
  download(`table-${request.tableId}.jsonl`, lines);
}

/** @param {Player} hall @param {string} tableId */
function openFiles(hall, tableId) {
  const receipts = savedReceipts(receiptStorage, hall.id, tableId)
    .toReversed()
    .map(({ receipt }, index, { length }) =>
      button(length > 1 ? `Save the receipt of sitting ${index + 1}` : "Save the receipt", () =>
        download(`receipt-${tableId}.json`, [receiptToJson(receipt)]),
      ),
    );

  const signal = openDialog(
    "Keep this match",
    h(
      "p",
      {},
      "The export is the hall's record of the match. The receipt is what this browser saw of its ",
      "deals. With both, “cardhall verify” checks the match without trusting the hall.",
    ),
    receipts.length === 0 && h("p", { class: "muted" }, "This browser has no receipt for it."),
    h(
      "div",
      { class: "buttons" },
      action("Save the export", () => saveTableExport(hall, { tableId }, signal).catch(report)),
      receipts,
    ),
  );
}
