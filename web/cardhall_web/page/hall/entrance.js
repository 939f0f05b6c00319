// Getting in: with this tab's pasted token, as this browser's guest, or as a new guest.

import { Client, Code, HallError } from "../sdk.js";
import { button, byId, field, form, h, redraw } from "../ui/dom.js";
import { announce, sentenceOf } from "../ui/notices.js";
import { browserStore, tabStore } from "../ui/storage.js";

/** @import { Player, ReceiptStorage } from "../sdk.js" */

const MAX_TOKEN_CHARACTERS = 4096;

/**
 * A player whom the hall has accepted. Without one it shows the sign-in form, and never
 * returns.
 * @param {ReceiptStorage} receiptStorage
 * @returns {Promise<Player>}
 */
export async function enter(receiptStorage) {
  const client = new Client(
    `${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/ws`,
    { receiptStorage, onConnection: showConnection, onSignedOut: () => location.reload() },
  );
  addEventListener("offline", () => client.reconnect());
  addEventListener("online", () => byId("reconnecting").hidden || client.reconnect());
  // A page that Back brings out of the browser's cache has missed all that happened since.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  for (;;) {
    try {
      const pasted = tabStore.get("token");
      return await (pasted ? client.player(pasted) : connectAsGuest(client));
    } catch (error) {
      if (error instanceof HallError && error.reason === "HALL_UNREACHABLE") continue;
      redraw(byId("main"), signInPanel(sentenceOf(error)));
      return new Promise(() => {});
    }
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

/**
 * Tabs that open together may each make a guest. All of them then take the one that is stored.
 * Web Locks would not do, as a page on plain http has none.
 * @param {Client} client
 */
async function connectAsGuest(client) {
  const guest = await storedOrNewGuest(client);
  const follow = () => {
    const stored = browserStore.get("guest");
    if (stored && stored !== guest.token) location.reload();
  };
  addEventListener("storage", follow);
  follow();
  return guest;
}

/** @param {Client} client @returns {Promise<Player>} */
async function storedOrNewGuest(client) {
  const kept = browserStore.get("guest");
  try {
    if (kept) return await client.player(kept);
  } catch (error) {
    if (!(error instanceof HallError && error.code === Code.UNAUTHENTICATED)) throw error;
  }
  const guest = await client.guest(`Guest ${1000 + Math.floor(Math.random() * 9000)}`);
  if (browserStore.get("guest") !== kept) {
    guest.close();
    return storedOrNewGuest(client);
  }
  browserStore.set("guest", guest.token);
  return guest;
}

/** @param {boolean} isConnected */
function showConnection(isConnected) {
  const banner = byId("reconnecting");
  if (banner.hidden === isConnected) return;
  banner.hidden = isConnected;
  announce(isConnected ? "Connected again." : "The connection is lost. Reconnecting.");
}
