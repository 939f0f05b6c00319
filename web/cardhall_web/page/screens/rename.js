// The player's own name.

import { field, form, h } from "../ui/dom.js";
import { closeDialog, openDialog, report } from "../ui/notices.js";

/** @import { Player } from "../sdk.js" */

/** @param {string} name */
export const nameField = (name) =>
  field(
    "Your name",
    h("input", { name: "name", value: name, maxlength: 40, autocomplete: "nickname" }),
  );

/**
 * Gives the name as the hall stored it. The hall would take a blank one as a wish to have none.
 * @param {Player} hall
 * @param {string} displayName
 * @param {AbortSignal} signal
 */
export async function saveName(hall, displayName, signal) {
  if (!displayName) throw new Error("A name cannot be blank.");
  return (await hall.call("setDisplayName", { displayName }, { signal })).displayName;
}

/** @param {Player} hall @param {string} name @param {(name: string) => void} onSaved */
export function openRename(hall, name, onSaved) {
  const signal = openDialog(
    "Your name",
    form(
      (read) => saveName(hall, read("name"), signal).then(onSaved).then(closeDialog, report),
      {},
      nameField(name),
      h("button", { class: "button primary" }, "Save"),
    ),
  );
}
