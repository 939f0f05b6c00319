// A pasted token: asking for one, and for the next before it runs out.

import { button, byId, field, form, h, redraw } from "../ui/dom.js";
import { announce, closeDialog, openDialog, report } from "../ui/notices.js";
import { tabStore } from "../ui/storage.js";

/** @import { Client, Player } from "../sdk.js" */

const MAX_TOKEN_CHARACTERS = 4096;
const WARNING_MS = 5 * 60_000;
const LAST_WARNING_MS = 60_000;
const CHECK_MS = 1000;

export const tokenField = () =>
  field(
    "Token",
    h("input", {
      name: "token",
      type: "password",
      required: true,
      autocomplete: "off",
      maxlength: MAX_TOKEN_CHARACTERS,
    }),
    "It stays in this tab. An operator makes one with “cardhall token NAME”.",
  );

/** @param {(name: string) => string} read */
export const tokenIn = (read) => read("token").replace(/^bearer\s+/i, "");

/**
 * @param {Player} hall
 * @param {Client} checker Tries a token on a socket of its own, so that a bad one costs no seat.
 */
export function warnBeforeExpiry(hall, checker) {
  const banner = h("section", {
    id: "expiry",
    class: "banner",
    "aria-label": "Your sign-in",
    hidden: true,
  });
  byId("main").before(banner);
  const ask = button("New token", () => askForNext(hall, checker), {
    class: "button small",
  });
  const line = h("span", {});
  // It can cover part of a table, so it may be put off until the last minute.
  let putOffFor = 0;
  const putOff = () => {
    putOffFor = hall.expiresAt;
    banner.hidden = true;
  };
  redraw(banner, line, ask, button("×", putOff, { class: "button small", "aria-label": "Later" }));
  setInterval(() => {
    const leftMs = hall.expiresAt - hall.now();
    const minutes = Math.max(1, Math.ceil(leftMs / 60_000));
    const sentence = `Your sign-in runs out within ${minutes} minute${minutes > 1 ? "s" : ""}.`;
    const isDue = leftMs <= (putOffFor === hall.expiresAt ? LAST_WARNING_MS : WARNING_MS);
    if (banner.hidden && isDue) announce(sentence);
    banner.hidden = !isDue;
    if (!banner.hidden && line.textContent !== sentence) line.textContent = sentence;
  }, CHECK_MS);
}

/** @param {Player} hall @param {Client} checker */
function askForNext(hall, checker) {
  /** @param {string} token */
  async function take(token) {
    const named = await checker.player(token);
    named.close();
    if (named.id !== hall.id || named.role !== hall.role) {
      throw new Error("That token is somebody else's.");
    }
    hall.token = token;
    tabStore.set("token", token);
    closeDialog();
  }
  openDialog(
    "Stay signed in",
    form(
      (read) => take(tokenIn(read)).catch(report),
      {},
      tokenField(),
      h("button", { class: "button primary" }, "Use this token"),
    ),
  );
}
