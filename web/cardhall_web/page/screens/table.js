// The one table screen, for every game.

import { withMotion } from "../cards/motion.js";
import { useFaces } from "../cards/own.js";
import { savedChecks } from "../deal/verdicts.js";
import { Phase } from "../sdk.js";
import { announcer } from "../table/announcer.js";
import { banners } from "../table/banners.js";
import { bar } from "../table/bar.js";
import { controls, offerControls } from "../table/controls.js";
import { hearEmotes } from "../table/emotes.js";
import { farewell } from "../table/farewell.js";
import { cardSource, felt, nearHand } from "../table/felt.js";
import { keepingFocus } from "../table/focus.js";
import { ignoreSecondTaps } from "../table/gestures.js";
import { RoundLog } from "../table/log.js";
import { Pace } from "../table/pace.js";
import { endPanel, freeSeats, invitation } from "../table/panels.js";
import { Picker } from "../table/picker.js";
import { Presence } from "../table/presence.js";
import { promptLine } from "../table/prompt.js";
import { seatNames, tickCountdowns } from "../table/seats.js";
import { button, classes, h, redraw } from "../ui/dom.js";
import { openLiveDialog, report, toast } from "../ui/notices.js";
import { every } from "../ui/timers.js";
import { counted } from "../ui/words.js";

/** @import { MoveInit, Table, View } from "../sdk.js" */
/** @import { Proofs } from "../deal/verdicts.js" */
/** @import { Room, Screen } from "../room.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Scene } from "../table/zones.js" */

/**
 * What lasts for as long as the screen is open.
 * @typedef {object} Visit
 * @property {Room} room
 * @property {Table} table
 * @property {Pace} pace
 * @property {Presence} presence
 * @property {RoundLog} log
 * @property {(title: string, content: (scene: Scene) => Child) => void} openLive Opens a dialog that
 *   keeps up with the table.
 * @property {Proofs} proofs
 */

const TICK_MS = 200;
const OFFLINE_REDRAW_MS = 1000;

/** @type {Screen} */
export const playAtTable = async (room, tableId = "", inviteCode = "") =>
  showTable(room, await room.hall.resume(tableId, { inviteCode, signal: room.signal }), true);

/** @type {Screen} */
export const watchTable = async (room, tableId = "", inviteCode = "") =>
  showTable(room, await room.hall.watch(tableId, { inviteCode, signal: room.signal }), false);

/** @param {Room} room @param {Table} table @param {boolean} cameToPlay */
async function showTable(room, table, cameToPlay) {
  const { hall, names, main, signal } = room;
  useFaces(room.games.find(({ name }) => name === table.view.terms.game)?.faces);
  const picker = new Picker(table.view, (...move) => send(table, ...move).catch(report), draw);
  const announce = announcer(room);
  const withFocus = keepingFocus(main);
  // One who comes back to a seat that has gone still has the receipts of their sittings.
  const proofs = table.receipt || !cameToPlay ? table : savedChecks(hall.id, table.id);
  const pace = new Pace(table, draw);
  const presence = new Presence(hall, table, cameToPlay ? proofs.receipts.at(-1)?.seat : undefined);
  const log = new RoundLog();
  const said = hearEmotes(room, table, draw);
  /** @type {Scene} */
  let scene;
  /** @type {Set<() => void>} */
  const dialogs = new Set();
  /** @type {Visit["openLive"]} */
  const openLive = (title, content) =>
    openLiveDialog(
      title,
      () => content(scene),
      (refresh) => {
        dialogs.add(refresh);
        return () => dialogs.delete(refresh);
      },
    );
  const visit = { room, table, pace, presence, log, openLive, proofs };
  const roomTitle = document.title;

  function draw() {
    if (signal.aborted) return;
    log.follow(table);
    presence.follow();
    const view = pace.catchUp();
    names.learn([...view.seats, ...(view.ending?.standings ?? [])].map((each) => each.playerId));
    const { finishedTrick, received } = pace;
    picker.follow(view, !finishedTrick && !table.isReplaced && !table.paused);
    scene = {
      view,
      nameOf: seatNames(names, view),
      picker,
      finishedTrick,
      received,
      formerSeat: presence.formerSeat,
      said,
    };
    withFocus(() =>
      withMotion(main, () => redraw(main, screen(visit, scene, picker)), cardSource(main, view)),
    );
    for (const refresh of dialogs) refresh();
    tickCountdowns(main, hall.now());
    announce(scene);
    const title = [callToTable(table), room.titleOf(view.terms.game), roomTitle];
    document.title = title.filter(Boolean).join(" · ");
  }

  ignoreSecondTaps(signal);
  names.addEventListener("change", draw, { signal });
  signal.addEventListener("abort", () => {
    document.title = roomTitle;
  });
  every(
    TICK_MS,
    signal,
    () => table.paused || table.isReplaced || tickCountdowns(main, hall.now()),
  );
  every(OFFLINE_REDRAW_MS, signal, () => table.isConnected || draw());
  table.onChange(draw);
  draw();
  await table.finished;
  if (table.failure && !table.isReplaced && !presence.isOut) throw table.failure;
}

/** @param {Table} table @param {View} view @param {MoveInit} move @param {boolean} isOptional */
async function send(table, view, move, isOptional) {
  if (!isOptional) await table.play(view.turn, move);
  else if (!(await table.takeOffer(view.offer, move))) toast("Too late: another move came first.");
}

/**
 * What a player who is looking at another tab needs to know.
 * @param {Table} table
 */
function callToTable({ view, isReplaced, isConnected }) {
  if (view.seat === undefined || isReplaced) return "";
  if (view.ending) return "Finished";
  if (!isConnected) return "Offline";
  if (view.seats[view.seat].returnBy) return "Come back to keep your seat";
  return view.turn ? "Your turn" : "";
}

/** @param {Visit} visit @param {Scene} scene @param {Picker} picker */
function screen(visit, scene, picker) {
  const { table, pace } = visit;
  const { view } = scene;
  return h(
    "div",
    {
      class: classes("table-screen live", (table.paused || table.isReplaced) && "stopped"),
      "data-phase": Phase[view.phase],
    },
    bar(visit, scene),
    banners(visit, view),
    felt(
      scene,
      !view.ending && h("p", { class: "notice" }, notice(view)),
      offerControls(scene, picker),
    ),
    h("div", { class: "dock" }, dock(visit, scene, picker)),
    pace.showsResult && endPanel(visit, scene),
  );
}

/** @param {View} view */
function notice(view) {
  if (view.phase !== Phase.WAITING) return "Shuffling…";
  if (view.round > 0) return "Too few are playing\nfor another round";
  return `Waiting for players\n${counted(freeSeats(view), "seat")} free`;
}

/** @param {Visit} visit @param {Scene} scene @param {Picker} picker */
function dock(visit, scene, picker) {
  const { table, pace, presence } = visit;
  const { view } = scene;
  if (presence.isOut && !view.ending) return farewell(visit, view);
  if (view.phase === Phase.WAITING && table.inviteCode && freeSeats(view) > 0)
    return invitation(table.inviteCode);
  const toResult =
    view.ending &&
    !pace.showsResult &&
    button("See the result", () => pace.showResult(true), {
      key: "result",
      class: "button primary",
    });
  return [
    h(
      "div",
      { class: "turn" },
      promptLine(visit, scene, picker),
      h("div", { class: "controls" }, controls(scene, picker), toResult),
    ),
    nearHand(scene),
  ];
}
