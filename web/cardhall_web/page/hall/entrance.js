// Getting in: with this tab's pasted token, as this browser's guest, or as a new guest.

import { randomBase64 } from "../deal/bytes.js";
import { button, byId, field, form, h, redraw } from "../ui/dom.js";
import { announce, sentenceOf } from "../ui/notices.js";
import { browserStore, tabStore } from "../ui/storage.js";
import { Connection } from "./connection.js";

const MAX_TOKEN_CHARACTERS = 4096;

/**
 * A connection that the hall has accepted. Without one it shows the sign-in form, and never
 * returns.
 * @returns {Promise<Connection>}
 */
export async function enter() {
  try {
    const pasted = tabStore.get("token");
    const hall = await (pasted ? connect(pasted) : connectAsGuest());
    hall.addEventListener("refused", () => location.reload());
    return hall;
  } catch (error) {
    redraw(byId("main"), signInPanel(sentenceOf(error)));
    return new Promise(() => {});
  }
}

/** @param {string} why */
export function signInPanel(why) {
  const token = h("input", {
    name: "token",
    type: "password",
    required: true,
    autocomplete: "off",
    maxlength: MAX_TOKEN_CHARACTERS,
  });
  return form(
    (read) => startAgainWith(read("token").replace(/^bearer\s+/i, "")),
    { class: "panel narrow" },
    h("h1", {}, "Sign in with a token"),
    h("p", {}, why),
    field(
      "Token",
      token,
      "It stays in this tab. An operator makes one with “cardhall token NAME”.",
    ),
    h(
      "div",
      { class: "buttons" },
      h("button", { class: "button primary" }, "Sign in"),
      tabStore.get("token") && button("Forget this tab's token", () => startAgainWith(undefined)),
    ),
  );
}

/** @param {string | undefined} token */
function startAgainWith(token) {
  tabStore.set("token", token);
  if (location.hash === "#/sign-in") history.replaceState(null, "", location.pathname);
  location.reload();
}

async function connectAsGuest() {
  const kept = browserStore.get("guest");
  const returning = kept && (await connect(kept).catch(() => undefined));
  if (returning) return returning;
  const door = showingState(new Connection(""));
  const displayName = `Guest ${1000 + Math.floor(Math.random() * 9000)}`;
  const request = { displayName, requestId: randomBase64(18) };
  const { token } = await door.call("signInAsGuest", request).finally(() => door.close());
  browserStore.set("guest", token);
  return connect(token);
}

/** @param {string} token */
async function connect(token) {
  const hall = showingState(new Connection(token));
  await hall.caller;
  return hall;
}

/** @param {Connection} hall */
function showingState(hall) {
  byId("reconnecting").hidden = true;
  hall.addEventListener("change", () => {
    byId("reconnecting").hidden = !hall.isLost;
    announce(hall.isLost ? "The connection is lost. Reconnecting." : "Connected again.");
  });
  return hall;
}
