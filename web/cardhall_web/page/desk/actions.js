// What staff can do from the desk. The hall records each of these.

import { saveTableExport } from "../screens/match-files.js";
import { exportToJson, newRequestId } from "../sdk.js";
import { action, button, field, form, h, select } from "../ui/dom.js";
import { download } from "../ui/download.js";
import { openDialog, report } from "../ui/notices.js";
import { wholeNumber } from "../ui/words.js";

/** @import { Account } from "../sdk.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Visit } from "../hall/screens.js" */

const DAY_S = 86_400;
/** @type {[days: string, label: string][]} */
const BANS = [
  ["1", "A day"],
  ["7", "A week"],
  ["30", "30 days"],
  ["365", "A year"],
  ["36500", "For good"],
];

/**
 * Only what that player may see, so it is safe to send to them.
 * @param {Visit} visit
 * @param {string} tableId
 * @param {string} playerId
 */
export const exportButton = ({ hall, signal }, tableId, playerId) =>
  action(
    "Save their evidence",
    () => saveTableExport(hall, { tableId, playerId }, signal).catch(report),
    { class: "button small" },
  );

/** @param {Visit} visit @param {Account} account */
export function playerActions({ hall, me, signal, reopen }, account) {
  if (me.role !== "operator") return undefined;
  const { playerId, displayName, bannedUntil } = account;

  /**
   * A button that opens a form. The form's own button has the same label.
   * @param {string} label
   * @param {() => Child[]} fields
   * @param {(read: (name: string) => string) => Promise<unknown>} submit
   */
  const change = (label, fields, submit) =>
    button(
      `${label}…`,
      () =>
        openDialog(
          `${label}: ${displayName || playerId}`,
          form(
            (read) => submit(read).then(reopen, report),
            {},
            ...fields(),
            h("button", { class: "button primary" }, label),
          ),
        ),
      { class: "button small" },
    );
  const reason = () =>
    field(
      "Reason",
      h("input", { name: "reason", required: true, maxlength: 500, autocomplete: "off" }),
      "It is in the player's export, and is erased with them.",
    );
  /** @param {number} days @param {string} memo */
  const banFor = (days, memo) =>
    hall.call("banPlayer", { playerId, duration: { seconds: BigInt(days * DAY_S) }, memo });

  const ban = change(
    "Ban",
    () => [field("For", select(BANS, "7", { name: "days" })), reason()],
    (read) => banFor(Number(read("days")), read("reason")),
  );
  const unban = change(
    "Lift the ban",
    () => [reason()],
    (read) => banFor(0, read("reason")),
  );
  const rename = change(
    "Rename",
    () => [
      field("Name", h("input", { name: "name", value: displayName }), "Empty removes it."),
      h(
        "label",
        { class: "check" },
        h("input", { type: "checkbox", name: "lock", checked: true }),
        "They may not change it",
      ),
      reason(),
    ],
    (read) => {
      const named = { displayName: read("name"), lock: Boolean(read("lock")) };
      return hall.call("renamePlayer", { playerId, ...named, memo: read("reason") });
    },
  );
  // One for the page, so that sending the form again after a lost answer takes nothing more.
  const requestId = newRequestId();
  const takeBack = change(
    "Take chips back",
    () => [
      field("Chips", h("input", { name: "amount", inputmode: "numeric", required: true })),
      reason(),
    ],
    async (read) => {
      const amount = wholeNumber(read("amount"));
      if (!amount || amount < 0) throw new Error("Write a whole number of chips, such as 5,000.");
      await hall.call("takeBackChips", { playerId, amount, requestId, reason: read("reason") });
    },
  );
  const erase = change(
    "Erase",
    () => [h("p", {}, "Their name, ratings, solo bests and memos go for good. Chips stay.")],
    () => hall.call("erasePlayer", { playerId }),
  );

  async function saveData() {
    download("player.json", [exportToJson(await hall.export({ playerId, signal }))]);
  }
  const save = action("Save their data", () => saveData().catch(report), { class: "button small" });

  return h("div", { class: "buttons" }, bannedUntil ? unban : ban, rename, takeBack, save, erase);
}
