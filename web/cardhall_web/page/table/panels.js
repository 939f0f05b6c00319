// The table's panels: the invitation, the scores, leaving, and the end.

import { verdictLine } from "../deal/verdicts.js";
import { go, link } from "../routes.js";
import { filesButton } from "../screens/match-files.js";
import { rematchOffer } from "../screens/rematch.js";
import { millis, Phase } from "../sdk.js";
import { button, dataTable, h } from "../ui/dom.js";
import { closeDialog, openDialog, report, toast } from "../ui/notices.js";
import { shareLink } from "../ui/share.js";
import { counted, figure, minutes, ordinal, signed } from "../ui/words.js";
import { whyOut } from "./farewell.js";
import { standingName, tellWinner } from "./narration.js";

/** @import { Table, View } from "../sdk.js" */
/** @import { Visit } from "../screens/table.js" */
/** @import { Scene } from "./zones.js" */

/** @param {View} view */
export const freeSeats = (view) => view.seats.filter((seat) => !seat.playerId && !seat.bot).length;

/**
 * The code rides in the fragment, which a browser sends to no server.
 * @param {string} code
 */
export const invitation = (code) => shareLink(link("join", code), code);

/** @param {Scene} scene */
export function scores({ view, nameOf }) {
  const { lastResult, terms } = view;
  const rows = view.seats
    .filter((seat) => seat.playerId || seat.bot)
    .sort((a, b) => (Number(b.score) - Number(a.score)) * (terms.lowestWins ? -1 : 1))
    .map(({ number, score }) => [
      h("bdi", {}, nameOf(number)),
      lastResult && !lastResult.void ? signed(Number(lastResult.points[number])) : "",
      figure(score),
    ]);
  const aim =
    terms.teams === 1
      ? "All win or lose together."
      : `The ${terms.lowestWins ? "lowest" : "highest"} score wins.`;
  return [
    dataTable("Scores", ["Player", "Last round", "Total"], rows),
    h("p", { class: "muted" }, `After ${counted(lastResult?.round ?? 0, "round")}. ${aim}`),
  ];
}

/** @param {Visit} visit */
export function askToLeave({ table, presence }) {
  const { view } = table;
  const { cash, stake, returnWindow } = view.terms;
  if (view.seat === undefined || view.ending || table.isReplaced) return go();
  const stepAway = () => table.leave().then(() => go(), report);
  if (view.phase === Phase.WAITING && view.round === 0) return leaveBeforeTheDeal(table);
  function leaveForGood() {
    closeDialog();
    presence.hasLeft = true;
    table.leave({ forfeit: true }).catch((error) => {
      presence.hasLeft = false;
      report(error);
    });
  }
  const forGood = cash
    ? "you take your chips with you after this round"
    : `you are placed last${stake ? `, and lose your stake of ${figure(stake)}` : ""}`;
  return openDialog(
    "Leave the table?",
    h(
      "p",
      {},
      `Step away, and the server plays for you and keeps your seat for ${minutes(millis(returnWindow))}. Leave for good, and ${forGood}.`,
    ),
    h(
      "div",
      { class: "buttons" },
      button("Step away", stepAway),
      button("Leave for good", leaveForGood, { class: "button primary" }),
    ),
  );
}

/**
 * Stepping away frees a seat that waits. A forfeit would cost the stake if the table had just filled.
 * @param {Table} table
 */
function leaveBeforeTheDeal(table) {
  return table.leave().then(() => {
    const { seat, phase, ending } = table.view;
    if (seat === undefined || ending || phase === Phase.WAITING) go();
    else toast("The match began before you left, so you still have your seat.");
  }, report);
}

/** @param {Visit} visit @param {Scene} scene */
export function endPanel(visit, scene) {
  const { room, pace, presence, proofs } = visit;
  const { hall } = room;
  const { view } = scene;
  const { tableId } = view;
  const dismiss = () => pace.showResult(false);
  const rows = (view.ending?.standings ?? [])
    .toSorted((a, b) => a.place - b.place)
    .map((standing) => [
      view.terms.teams === 1 ? "–" : ordinal(standing.place),
      h(
        "bdi",
        { class: standing.playerId === hall.id ? "own" : undefined },
        standingName(room, standing),
        standing.left && (view.terms.cash ? " (got up)" : " (left)"),
      ),
      figure(standing.score),
    ]);
  const isSeated = view.seat !== undefined;
  return h(
    "section",
    { class: "ending panel", "aria-label": "Result", tabindex: -1 },
    h(
      "div",
      { class: "dialog-head" },
      h("h2", {}, tellWinner(room, view)),
      button("×", dismiss, { class: "button close", "aria-label": "See the table" }),
    ),
    h("p", { class: "muted" }, view.ending?.message),
    presence.isOut && h("p", {}, whyOut(visit, view)),
    rows.length > 0 && dataTable("Standings", ["Place", "Player", "Score"], rows),
    verdictLine(proofs),
    h(
      "div",
      { class: "buttons" },
      isSeated && rematchOffer(room, view),
      isSeated &&
        view.round > 0 &&
        h("a", { class: "button", href: link("replay", tableId, view.round) }, "Replay"),
      (isSeated || presence.isOut) && view.round > 0 && filesButton(hall, tableId),
      h("a", { class: "button", href: link() }, "Lobby"),
    ),
  );
}
