// The one table screen, for every game.

import { withMotion } from "../cards/motion.js";
import { verdictBadge } from "../deal/verdicts.js";
import { Phase } from "../sdk.js";
import { announcer } from "../table/announcer.js";
import { banners } from "../table/banners.js";
import { controls, prompt } from "../table/controls.js";
import { cardSource, felt, nearHand, trickFinishedSince } from "../table/felt.js";
import { tell, tellResult, youOrName } from "../table/narration.js";
import { askToLeave, endPanel, freeSeats, invitation, openScores } from "../table/panels.js";
import { Picker } from "../table/picker.js";
import { seatNames, tickCountdowns } from "../table/seats.js";
import { button, classes, h, redraw } from "../ui/dom.js";
import { openDialog, report } from "../ui/notices.js";
import { every } from "../ui/timers.js";
import { counted, listed } from "../ui/words.js";

/** @import { Table, View, Zone } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */
/** @import { Scene } from "../table/zones.js" */

const TRICK_ON_SHOW_MS = 1200;
const TICK_MS = 200;

/** @type {Screen} */
export const playAtTable = async (room, tableId = "", inviteCode = "") =>
  showTable(room, await room.hall.resume(tableId, { inviteCode, signal: room.signal }));

/** @type {Screen} */
export const watchTable = async (room, tableId = "", inviteCode = "") =>
  showTable(room, await room.hall.watch(tableId, { inviteCode, signal: room.signal }));

/** @param {Room} room @param {Table} table */
async function showTable(room, table) {
  const { hall, names, main, signal } = room;
  const picker = new Picker((turn, move) => table.play(turn, move).catch(report), draw);
  const announce = announcer();
  /**
   * The view on show, which lags while a finished trick lies on the table.
   * @type {View | undefined}
   */
  let view;
  /** @type {Zone | undefined} */
  let finishedTrick;
  let showsEnding = true;
  /** @type {Element | null} */
  let offeredFocus = null;

  function catchUp() {
    if (finishedTrick || view === table.view) return;
    finishedTrick = trickFinishedSince(view, table.view);
    view = table.view;
    names.learn(view.seats.map((seat) => seat.playerId));
    if (!finishedTrick) return;
    setTimeout(() => {
      finishedTrick = undefined;
      draw();
    }, TRICK_ON_SHOW_MS);
  }

  function draw() {
    catchUp();
    if (!view || signal.aborted) return;
    picker.follow(view, !finishedTrick && !table.isReplaced && !table.paused);
    const scene = { view, nameOf: seatNames(names, view), picker, finishedTrick };
    withMotion(main, () => redraw(main, screen(scene)), cardSource(main, view));
    tickCountdowns(main, hall.now());
    announce(scene);
    rescueFocus();
  }

  /** A button that was pressed has gone with its turn, so the keyboard carries on from the next. */
  function rescueFocus() {
    const next = main.querySelector(".ending, .prompt.yours");
    const isAdrift = document.activeElement === document.body || document.activeElement === main;
    if (next instanceof HTMLElement && next !== offeredFocus && isAdrift)
      next.focus({ preventScroll: true });
    offeredFocus = next;
  }

  /** @param {boolean} shows */
  const showEnding = (shows) => () => {
    showsEnding = shows;
    draw();
  };

  /** @param {Scene} scene */
  function screen(scene) {
    const { view } = scene;
    const isWaiting = view.phase === Phase.WAITING;
    const invite =
      table.inviteCode && !view.ending && freeSeats(view) > 0 && invitation(view, table.inviteCode);
    const notice = isWaiting
      ? `Waiting for players\n${counted(freeSeats(view), "seat")} free`
      : "Shuffling…";
    const small = { class: "button small" };
    return h(
      "div",
      {
        class: classes("table-screen", (table.paused || table.isReplaced) && "stopped"),
        "data-phase": Phase[view.phase],
      },
      h(
        "div",
        { class: "bar" },
        button("‹ Leave", () => askToLeave(table), {
          ...small,
          key: "leave",
          "aria-label": "Leave",
        }),
        h("h1", {}, room.titleOf(view.terms.game), h("small", {}, subtitle(view))),
        invite &&
          !isWaiting &&
          button("Invite", () => openDialog("Invite friends", invite), { ...small, key: "invite" }),
        verdictBadge(table),
        button("Scores", view.ending ? showEnding(true) : () => openScores(scene), {
          ...small,
          key: "scores",
        }),
      ),
      banners(table, view, room.reopen),
      felt(scene, !view.ending && h("p", { class: "notice" }, notice)),
      h(
        "div",
        { class: "dock" },
        isWaiting && invite
          ? invite
          : [
              h(
                "div",
                { class: "turn" },
                promptLine(scene, picker),
                h("div", { class: "controls" }, controls(picker)),
              ),
              nearHand(scene),
            ],
      ),
      view.ending &&
        showsEnding &&
        !finishedTrick &&
        endPanel(room, table, scene, showEnding(false)),
    );
  }

  names.addEventListener("change", draw, { signal });
  every(
    TICK_MS,
    signal,
    () => table.paused || table.isReplaced || tickCountdowns(main, hall.now()),
  );
  table.onChange(draw);
  draw();
  await table.finished;
  if (table.failure && !table.isReplaced) throw table.failure;
}

/** @param {View} view */
function subtitle({ round, seat, terms }) {
  return [
    round > 0 && `Round ${round}`,
    seat === undefined ? "watching" : terms.practice && "practice",
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Scene} scene @param {Picker} picker */
function promptLine(scene, picker) {
  const { view, nameOf } = scene;
  const latest = view.happenings.findLast(({ number }) => number >= view.firstHappening);
  const story = h(
    "span",
    { class: "story" },
    view.deal && latest && tell(latest, youOrName(scene)),
  );
  if (picker.choices.length > 0) {
    return h(
      "p",
      { class: "prompt yours", key: view.turn, tabindex: -1 },
      h("b", {}, prompt(picker)),
      story,
    );
  }
  if (view.phase === Phase.SCORING || view.ending) {
    return h("p", { class: "prompt result" }, h("b", {}, tellResult(scene)));
  }
  const awaited = view.seats.flatMap((seat, number) =>
    seat.toAct && number !== view.seat ? [nameOf(number)] : [],
  );
  return h(
    "p",
    { class: "prompt" },
    h("b", {}, awaited.length > 0 && `Waiting for ${listed(awaited)}`),
    story,
  );
}
