// Getting in: with this tab's pasted token, as this browser's guest, or as a new guest.

import { Client, HallError } from "../sdk.js";
import { button, byId, form, h, redraw } from "../ui/dom.js";
import { announce, sentenceOf } from "../ui/notices.js";
import { tabStore } from "../ui/storage.js";
import {
  connectAsGuest,
  GuestRefused,
  playerIn,
  setGuestAside,
  storedGuest,
  storeRenewed,
} from "./guest.js";
import { tokenField, tokenIn, warnBeforeExpiry } from "./pasted.js";

/** @import { Player, ReceiptStorage } from "../sdk.js" */

const GATEWAY = `${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/ws`;

/**
 * A player whom the hall has accepted. Without one it shows the sign-in form, and never
 * returns.
 * @param {ReceiptStorage} receiptStorage
 * @returns {Promise<Player>}
 */
export async function enter(receiptStorage) {
  const client = new Client(GATEWAY, {
    receiptStorage,
    onConnection: showConnection,
    onToken: storeRenewed,
    onSignedOut: () => location.reload(),
  });
  addEventListener("offline", () => client.reconnect());
  addEventListener("online", () => byId("reconnecting").hidden || client.reconnect());
  // A page that Back brings out of the browser's cache has missed all that happened since.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  for (;;) {
    try {
      const pasted = tabStore.get("token");
      if (!pasted) return await connectAsGuest(client);
      const player = await client.player(pasted);
      storeRenewed(pasted, player.id); // Support may have given a lost guest a new token.
      warnBeforeExpiry(player, new Client(GATEWAY));
      return player;
    } catch (error) {
      if (error instanceof HallError && error.reason === "HALL_UNREACHABLE") continue;
      const refusal = error instanceof GuestRefused && refusedGuestPanel(error.message);
      redraw(byId("main"), refusal, signInPanel(refusal ? "" : sentenceOf(error)));
      return new Promise(() => {});
    }
  }
}

/** @param {string} why */
export function signInPanel(why) {
  return form(
    (read) => startAgainWith(tokenIn(read)),
    { class: "panel narrow" },
    h("h1", {}, "Sign in with a token"),
    why && h("p", {}, why),
    tokenField(),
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

/** @param {string} why */
function refusedGuestPanel(why) {
  const startAfresh = () => {
    setGuestAside();
    location.reload();
  };
  return h(
    "div",
    { class: "panel narrow", role: "alert" },
    h("h2", {}, "Your guest cannot sign in"),
    h("p", {}, `The hall refused ${playerIn(storedGuest()) ?? "this browser's guest"}. ${why}`),
    h("p", {}, "A new guest has none of their chips or history. Support can find them by that id."),
    h(
      "div",
      { class: "buttons" },
      button("Try again", () => location.reload()),
      button("Start as a new guest", startAfresh),
    ),
  );
}

/** @param {boolean} isConnected */
function showConnection(isConnected) {
  const banner = byId("reconnecting");
  if (banner.hidden === isConnected) return;
  banner.hidden = isConnected;
  announce(isConnected ? "Connected again." : "The connection is lost. Reconnecting.");
}
