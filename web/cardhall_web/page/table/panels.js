// The table's panels: the invitation, the scores, leaving, and the end.

import { verdictLine } from "../deal/verdicts.js";
import { go, link, sitDown } from "../routes.js";
import { Phase } from "../sdk.js";
import { button, dataTable, h } from "../ui/dom.js";
import { openDialog, report, toast } from "../ui/notices.js";
import { counted, figure, ordinal, signed } from "../ui/words.js";
import { tellWinner } from "./narration.js";

/** @import { Table, View } from "../sdk.js" */
/** @import { Room } from "../room.js" */
/** @import { Scene } from "./zones.js" */

/** @param {View} view */
export const freeSeats = (view) => view.seats.filter((seat) => !seat.playerId && !seat.bot).length;

/**
 * The code rides in the fragment, which a browser sends to no server.
 * @param {View} view
 * @param {string} code
 */
export function invitation(view, code) {
  const url = new URL(link("join", code, view.tableId), location.href).href;
  const address = h("input", {
    readonly: true,
    value: url,
    "aria-label": "Invite link",
    onclick: (event) => event.target.select(),
  });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(url);
      toast("The link is copied.");
    } catch {
      toast("This browser would not copy it. Select the link, and copy it yourself.");
    }
  };
  return h(
    "div",
    { class: "invitation" },
    h("p", {}, "Send friends this link, or the code ", h("b", { class: "code" }, code)),
    h("div", { class: "inline" }, address, button("Copy link", copy, { class: "button primary" })),
  );
}

/** @param {Scene} scene */
export function openScores({ view, nameOf }) {
  const { lastResult, terms } = view;
  const rows = view.seats
    .map((seat, number) => ({ ...seat, number }))
    .filter((seat) => seat.playerId || seat.bot)
    .sort((a, b) => (Number(b.score) - Number(a.score)) * (terms.lowestWins ? -1 : 1))
    .map(({ number, score }) => [
      h("bdi", {}, nameOf(number)),
      lastResult && !lastResult.void ? signed(Number(lastResult.points[number])) : "",
      figure(score),
    ]);
  openDialog(
    "Scores",
    dataTable("Scores", ["Player", "Last round", "Total"], rows),
    h(
      "p",
      { class: "muted" },
      `After ${counted(lastResult?.round ?? 0, "round")}. The ${terms.lowestWins ? "lowest" : "highest"} score wins.`,
    ),
  );
}

/** @param {Table} table */
export function askToLeave(table) {
  const { view } = table;
  if (view.seat === undefined || view.ending || table.isReplaced) return go();
  const leave = (/** @type {boolean} */ forfeit) => () =>
    table.leave({ forfeit }).then(() => go(), report);
  if (view.phase === Phase.WAITING) return leave(true)();
  const forGood = view.terms.cash
    ? "you take your chips with you after this round"
    : "you are placed last";
  return openDialog(
    "Leave the table?",
    h(
      "p",
      {},
      `Step away, and the server plays for you and keeps your seat a while. Leave for good, and ${forGood}.`,
    ),
    h(
      "div",
      { class: "buttons" },
      button("Step away", leave(false)),
      button("Leave for good", leave(true), { class: "button primary" }),
    ),
  );
}

/** @param {Room} room @param {Table} table @param {Scene} scene @param {() => void} dismiss */
export function endPanel({ hall }, table, scene, dismiss) {
  const { view, nameOf } = scene;
  const { tableId } = view;
  const rows = (view.ending?.standings ?? [])
    .toSorted((a, b) => a.place - b.place)
    .map(({ place, seat, score, left }) => [
      ordinal(place),
      h("bdi", { class: seat === view.seat ? "own" : undefined }, nameOf(seat), left && " (left)"),
      figure(score),
    ]);
  const rematch = () => hall.call("rematch", { tableId }).then(sitDown, report);
  const isSeated = view.seat !== undefined;
  return h(
    "section",
    { class: "ending panel", "aria-label": "Result", tabindex: -1 },
    h(
      "div",
      { class: "dialog-head" },
      h("h2", {}, tellWinner(scene)),
      button("×", dismiss, { class: "button close", "aria-label": "See the table" }),
    ),
    h("p", { class: "muted" }, view.ending?.message),
    rows.length > 0 && dataTable("Standings", ["Place", "Player", "Score"], rows),
    verdictLine(table),
    h(
      "div",
      { class: "buttons" },
      isSeated && button("Rematch", rematch, { class: "button primary" }),
      isSeated &&
        view.round > 0 &&
        h("a", { class: "button", href: link("replay", tableId, view.round) }, "Replay"),
      h("a", { class: "button", href: link() }, "Lobby"),
    ),
  );
}
