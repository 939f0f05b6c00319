// This browser's guest. Their token is all that there is of them, so it is never dropped unasked.

import { Code, HallError } from "../sdk.js";
import { browserStore } from "../ui/storage.js";

/** @import { Client, Player } from "../sdk.js" */

const SET_ASIDE_KEPT = 5;

/** The hall will not take the stored guest's token. */
export class GuestRefused extends Error {}

/** @returns {string | undefined} */
export const storedGuest = () => browserStore.get("guest");

/**
 * Another tab may have moved on to another guest, whom this one must not overwrite.
 * @param {string} token
 * @param {string} playerId
 */
export function storeRenewed(token, playerId) {
  if (playerIn(storedGuest()) === playerId) browserStore.set("guest", token);
}

/** The token is still kept: an operator can undo a revocation, or put back a key. */
export function setGuestAside() {
  const earlier = browserStore.get("earlier-guests") ?? [];
  browserStore.set("earlier-guests", [storedGuest(), ...earlier].slice(0, SET_ASIDE_KEPT));
  browserStore.set("guest", undefined);
}

/**
 * Tabs that open together may each make a guest. All of them then take the one that is stored.
 * Web Locks would not do, as a page on plain http has none.
 * @param {Client} client
 */
export async function connectAsGuest(client) {
  const guest = await storedOrNewGuest(client);
  const follow = () => {
    const stored = storedGuest();
    if (stored && playerIn(stored) !== guest.id) location.reload();
  };
  addEventListener("storage", follow);
  follow();
  return guest;
}

/** @param {Client} client @returns {Promise<Player>} */
async function storedOrNewGuest(client) {
  const kept = storedGuest();
  if (kept) {
    return client.player(kept).catch((error) => {
      if (!(error instanceof HallError && error.code === Code.UNAUTHENTICATED)) throw error;
      throw new GuestRefused(error.message);
    });
  }
  const guest = await client.guest(`Guest ${1000 + Math.floor(Math.random() * 9000)}`);
  if (storedGuest()) {
    guest.close();
    return storedOrNewGuest(client);
  }
  browserStore.set("guest", guest.token);
  return guest;
}

/**
 * Whom a token says that it names. It is not checked.
 * @param {string | undefined} token
 * @returns {string | undefined}
 */
export function playerIn(token) {
  try {
    const claims = token?.split(".")[1] ?? "";
    return JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/"))).sub;
  } catch {
    return undefined;
  }
}
