// Telling the player things: the live region, passing messages and dialogs.

import { Code, HallError } from "../sdk.js";
import { button, byId, h, redraw } from "./dom.js";

/** @import { Child } from "./dom.js" */

const TOAST_MS = 6000;
const LINES_KEPT = 4;

/**
 * For refusals whose own sentences are written for programmers, or cannot point to a screen.
 * @type {Record<string, string>}
 */
const PLAINER = {
  ALREADY_PLAYING: "You are in a match already. Finish or leave it first: see Your tables.",
  BAD_REQUEST: "Something in this address or form is not valid. Check it, and try again.",
  BAD_TABLE_ID: "There is no such table. Check the link.",
  UNKNOWN_TICKET: "That place in the queue is gone.",
};
const FAULTS = [TypeError, RangeError, ReferenceError, SyntaxError, URIError, DOMException];

/**
 * Says it to a screen reader.
 * @param {string} sentence
 */
export function announce(sentence) {
  const region = byId("status");
  region.append(h("p", {}, sentence));
  while (region.childElementCount > LINES_KEPT) region.firstElementChild?.remove();
}

/**
 * An open dialog would cover a passing message, so there it is shown inside.
 * @param {string} sentence
 */
export function toast(sentence) {
  const line = document.querySelector("dialog[open] > .dialog-note");
  if (line) {
    line.replaceChildren(sentence);
    return line.scrollIntoView({ block: "nearest" });
  }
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

/**
 * What to tell the player. A fault of the page's own goes to the console instead.
 * @param {unknown} error
 */
export function sentenceOf(error) {
  if (error instanceof HallError) {
    if (error.code === Code.INTERNAL) return "Something went wrong in the hall. Try again.";
    return PLAINER[error.reason] ?? error.message;
  }
  if (error instanceof Error && !FAULTS.some((kind) => error instanceof kind)) return error.message;
  reportError(error);
  return "Something went wrong on this page. Reload it, and try again.";
}

/**
 * Gives a signal that aborts when the dialog closes.
 * @param {string} title
 * @param {Child[]} children
 * @returns {AbortSignal}
 */
export function openDialog(title, ...children) {
  closeDialog();
  const life = new AbortController();
  const close = button("×", closeDialog, { class: "button close", "aria-label": "Close" });
  const heading = h("div", { class: "dialog-head" }, h("h2", {}, title), close);
  const note = h("p", { class: "dialog-note", role: "alert" });
  const dialog = h("dialog", { class: "panel", "aria-label": title }, heading, ...children, note);
  dialog.addEventListener("submit", () => note.replaceChildren(), { capture: true });
  dialog.onclose = () => {
    life.abort();
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
  return life.signal;
}

/**
 * A dialog that is drawn again at each change, for as long as it is open.
 * @param {string} title
 * @param {() => Child} content
 * @param {(onChange: () => void) => () => void} subscribe It gives a function that unsubscribes.
 */
export function openLiveDialog(title, content, subscribe) {
  const body = h("div", { class: "dialog-body" }, content());
  const unsubscribe = subscribe(() => redraw(body, content()));
  openDialog(title, body).addEventListener("abort", unsubscribe);
}

export function closeDialog() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
