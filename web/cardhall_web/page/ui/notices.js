// Telling the player things: the live region, passing messages and dialogs.

import { button, byId, h } from "./dom.js";

const TOAST_MS = 6000;
const LINES_KEPT = 4;

/**
 * Says it to a screen reader.
 * @param {string} sentence
 */
export function announce(sentence) {
  const region = byId("status");
  region.append(h("p", {}, sentence));
  while (region.childElementCount > LINES_KEPT) region.firstElementChild?.remove();
}

/** @param {string} sentence */
export function toast(sentence) {
  const note = h("p", { class: "toast" }, sentence);
  byId("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/**
 * Shows why something failed, unless the player has moved on from it.
 * @param {unknown} error
 */
export function report(error) {
  if (!wasAborted(error)) toast(sentenceOf(error));
}

/** @param {unknown} error */
export const wasAborted = (error) => error instanceof Error && error.name === "AbortError";

/** @param {unknown} error */
export const sentenceOf = (error) => (error instanceof Error ? error.message : `${error}`);

/** @param {string} title @param {import("./dom.js").Child[]} children */
export function openDialog(title, ...children) {
  closeDialog();
  const close = button("×", closeDialog, { class: "button close", "aria-label": "Close" });
  const heading = h("div", { class: "dialog-head" }, h("h2", {}, title), close);
  const dialog = h("dialog", { class: "panel", "aria-label": title }, heading, ...children);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

export function closeDialog() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
