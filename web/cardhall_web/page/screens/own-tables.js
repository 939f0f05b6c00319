// The lobby's "Your tables": each seat that the player has, and a rematch that waits for them.

import { linkToPlace } from "../routes.js";
import { Phase, readView } from "../sdk.js";
import { h } from "../ui/dom.js";
import { tabStore } from "../ui/storage.js";
import { chips, counted, details, listed } from "../ui/words.js";
import { rematchButton, whoWaits } from "./rematch.js";

/** @import { TableSeat, View } from "../sdk.js" */
/** @import { Room } from "../room.js" */
/** @import { Rematch } from "./rematch.js" */

/** @typedef {{seat: TableSeat, view?: View}} OwnTable */

const MOST_VIEWS = 8;
const VIEW_WAIT_MS = 2000;

/**
 * The newest come with their views, if their table servers answer.
 * @param {Room} room
 * @param {TableSeat[]} seats
 * @returns {Promise<OwnTable[]>}
 */
export async function withViews({ hall, names }, seats) {
  const signal = AbortSignal.timeout(VIEW_WAIT_MS);
  const look = (/** @type {TableSeat} */ { tableId }) =>
    hall.call("getView", { tableId }, { signal }).then(readView, () => undefined);
  const views = await Promise.all(seats.slice(0, MOST_VIEWS).map(look));
  names.learn(views.flatMap((view) => view?.seats.map(({ playerId }) => playerId) ?? []));
  return seats.map((seat, at) => ({ seat, view: views[at] })).filter(({ view }) => !view?.ending);
}

/** @param {Room} room @param {OwnTable[]} tables @param {Rematch | undefined} rematch */
export function ownTables(room, tables, rematch) {
  const rows = [
    ...(rematch ? [rematchRow(room, rematch)] : []),
    ...tables.map((table) => seatRow(room, table)),
  ];
  return (
    rows.length > 0 &&
    h(
      "section",
      { class: "panel", key: "own", "aria-label": "Your tables" },
      h("h2", {}, "Your tables"),
      h("ul", { class: "rows" }, rows),
    )
  );
}

/** @param {Room} room @param {Rematch} rematch */
const rematchRow = (room, { after, table }) =>
  h(
    "li",
    { key: "rematch" },
    h("span", {}, h("b", {}, room.titleOf(table.game)), h("small", {}, whoWaits(room, table))),
    rematchButton(room, after, table.yourStake, "button small primary"),
  );

/** @param {Room} room @param {OwnTable} table */
function seatRow(room, { seat, view }) {
  const isMemoryPage = seat.tableId === tabStore.get("memory.table");
  const about = details(
    view && progress(view),
    view && company(room, view),
    seat.stake > 0 && `stake ${chips(seat.stake)}`,
    !isMemoryPage && seat.inviteCode && `code ${seat.inviteCode}`,
  );
  const href = isMemoryPage ? "/memory" : linkToPlace({ seat });
  return h(
    "li",
    { key: seat.tableId },
    h("span", {}, h("b", {}, room.titleOf(seat.game)), h("small", {}, about)),
    h("a", { class: "button small primary", href }, "Return"),
  );
}

/** @param {View} view */
function progress({ phase, round, seat, seats }) {
  if (phase === Phase.WAITING) return "Waiting for players";
  const isYourTurn = seat !== undefined && seats[seat].toAct;
  return `Round ${Math.max(round, 1)}${isYourTurn ? ", your turn" : ""}`;
}

/** @param {Room} room @param {View} view */
function company({ me, names }, { seats }) {
  const others = seats
    .filter(({ playerId }) => playerId && playerId !== me.playerId)
    .map(({ playerId }) => names.of(playerId));
  const bots = seats.filter(({ playerId, bot }) => bot && !playerId).length;
  if (bots > 0) others.push(counted(bots, "bot"));
  return others.length > 0 && `with ${listed(others)}`;
}
