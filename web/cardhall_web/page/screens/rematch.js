// The offer of a rematch, with its stake and who is waiting there.

import { offerFor } from "../hall/games.js";
import { sitDown } from "../routes.js";
import { TablePreview_State as State } from "../sdk.js";
import { action, h, redraw } from "../ui/dom.js";
import { announce, report, toast } from "../ui/notices.js";
import { tabStore } from "../ui/storage.js";
import { poll } from "../ui/timers.js";
import { chips, listed } from "../ui/words.js";

/** @import { TablePreview, View } from "../sdk.js" */
/** @import { Room } from "../room.js" */

const REFRESH_MS = 2000;

/** @typedef {{after: string, table: TablePreview}} Rematch */

/** @type {WeakMap<Room, {table?: TablePreview}>} */
const offers = new WeakMap();

/**
 * For the end of a match. It keeps itself up to date until the player leaves the screen.
 * @param {Room} room
 * @param {View} view
 */
export function rematchOffer(room, { tableId, terms }) {
  const game = room.games.find(({ name }) => name === terms.game);
  if (!offerFor(game, terms.stake)) return undefined;
  const offer = offers.get(room) ?? {};

  function contents() {
    const { table } = offer;
    if (table && table.state !== State.OPEN && table.yourSeat === undefined) {
      return [h("p", { class: "muted" }, "The rematch has no seat left.")];
    }
    return [
      table && h("p", { class: "own" }, whoWaits(room, table)),
      rematchButton(room, tableId, table?.yourStake ?? terms.stake, "button primary"),
    ];
  }

  async function refresh() {
    const { table } = await room.hall.call("getRematch", { tableId }, { signal: room.signal });
    const isNews = table?.state === State.OPEN && !offer.table;
    offer.table = table;
    const shown = room.main.querySelector(".rematch");
    if (shown) redraw(shown, contents());
    if (isNews) (shown ? announce : toast)(whoWaits(room, table));
  }

  if (!offers.has(room)) {
    offers.set(room, offer);
    tabStore.set("rematch", tableId);
    poll(REFRESH_MS, room.signal, refresh);
  }
  return h("div", { class: "rematch" }, contents());
}

/**
 * The rematch of this tab's last match, if it has a seat for this player.
 * @param {Room} room
 * @returns {Promise<Rematch | undefined>}
 */
export async function waitingRematch({ hall, names, signal }) {
  const tableId = tabStore.get("rematch");
  if (!tableId) return undefined;
  const { table } = await hall.call("getRematch", { tableId }, { signal }).catch((error) => {
    if (error.reason !== "UNKNOWN_TABLE") throw error;
    tabStore.set("rematch", undefined);
    return { table: undefined };
  });
  if (table?.state !== State.OPEN || table.yourSeat !== undefined) return undefined;
  names.learn(table.playerIds);
  return { after: tableId, table };
}

/** @param {Room} room @param {TablePreview} table */
export function whoWaits({ me, names }, { playerIds, yourSeat }) {
  if (yourSeat !== undefined) return "You have a seat at the rematch.";
  const others = playerIds.filter((id) => id !== me.playerId).map((id) => names.of(id));
  return `${listed(others)} ${others.length === 1 ? "is" : "are"} waiting for a rematch.`;
}

/** @param {Room} room @param {string} tableId @param {bigint} stake @param {string} look */
export const rematchButton = ({ hall, signal }, tableId, stake, look) =>
  action(
    stake ? `Rematch for ${chips(stake)}` : "Rematch",
    () => hall.call("rematch", { tableId }, { signal }).then(sitDown, report),
    { class: look },
  );
